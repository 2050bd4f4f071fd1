package sandbox_test

import (
	"fmt"
	"path"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/cloudbuild/apiv1/v2/cloudbuildpb"
	"cloud.google.com/go/logging/apiv2/loggingpb"
	"cloud.google.com/go/run/apiv2/runpb"
	"cloud.google.com/go/workflows/apiv1/workflowspb"
	"cloud.google.com/go/workflows/executions/apiv1/executionspb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"headroom/data/sandbox"
	"headroom/testdata/fixture"
	"headroom/testdata/harness"
)

func TestWorkflowsHaveRevisionsAndLocations(t *testing.T) {
	g := serve(t, sandbox.Options{})
	fixture.Equal(t, "the source in a list", g.listWorkflows().GetWorkflows()[0].GetSourceContents(), "")
	fixture.Equal(t, "the old step", g.read("thumbnails", oldRevision).Calls()[0].Step.Name, "make_thumbnails")
	fixture.Equal(t, "the latest step", g.read("thumbnails", "").Calls()[0].Step.Name, "resize")
	_, err := g.workflows.GetWorkflow(t.Context(),
		&workflowspb.GetWorkflowRequest{Name: home + "/workflows/thumbnails", RevisionId: "000001-aaa"})
	fixture.Equal(t, "an unknown revision", status.Code(err), codes.NotFound)

	fixture.Must(t, g.SetFaults("unreachable="+harness.Location))
	reply := g.listWorkflows()
	fixture.Equal(t, "workflows of an unreachable location", len(reply.GetWorkflows()), 0)
	fixture.Equal(t, "unreachable", path.Base(strings.Join(reply.GetUnreachable(), ",")), harness.Location)
}

func TestStepEntriesNestAsGooglesDo(t *testing.T) {
	g := serve(t, sandbox.Options{})
	run := g.latestRun("nightly-load")
	want := []string{
		"init STEP_ASSIGN STATE_SUCCEEDED under 0",
		"load STEP_TRY_RETRY_EXCEPT STATE_IN_PROGRESS under 0",
		"load STEP_TRY STATE_FAILED under 2",
		"load.try STEP_CALL STATE_FAILED under 3",
		"load STEP_RETRY STATE_IN_PROGRESS under 2",
		"load.try STEP_CALL STATE_IN_PROGRESS under 5",
	}
	steps := g.stepsOf(run)
	fixture.Equal(t, "entries", len(steps), len(want))
	for i, step := range steps {
		got := fmt.Sprintf("%s %s %s under %d", step.Step, step.StepType, step.State, step.NavigationInfo.Parent)
		fixture.Equal(t, step.Name, got, want[i])
		fixture.Equal(t, step.Name+" has an exception", step.Exception != nil, step.EntryId == 4)
	}
	fixture.Equal(t, "the current step", run.GetStatus().GetCurrentSteps()[0].GetStep(), "load.try")
	for filter, count := range map[string]int64{
		"entryId>4": 2, "entryId<10": 6, fmt.Sprintf("updateTime>=%q", steps[3].UpdateTime): 4,
	} {
		reply, err := g.steps.List(run.GetName()).Filter(filter).Context(t.Context()).Do()
		fixture.Must(t, err)
		fixture.Equal(t, filter, reply.TotalSize, count)
	}
}

func TestATaskIsRetriedAfterItsTimeout(t *testing.T) {
	g := serve(t, sandbox.Options{})
	execution := g.atWork("thumbnails-worker")[0]
	fixture.Equal(t, "retried tasks", execution.GetRetriedCount(), 1)
	reply, err := g.tasks.ListTasks(t.Context(), &runpb.ListTasksRequest{Parent: execution.GetName()})
	fixture.Must(t, err)
	task := reply.GetTasks()[0]
	fixture.Equal(t, "retries so far", task.GetRetried(), 1)
	fixture.Equal(t, "retries allowed", task.GetMaxRetries(), 3)
	fixture.Equal(t, "the last attempt", task.GetLastAttemptResult().GetStatus().GetMessage(),
		"The configured timeout was reached.")
	fixture.Equal(t, "executions of an unknown job", len(g.executionsOf(harness.Location, "unknown")), 0)
}

func TestAScheduledJobHasAnotherCreator(t *testing.T) {
	creator := serve(t, sandbox.Options{}).atWork("backup")[0].GetCreator()
	fixture.Equal(t, "creator", creator, "scheduler@demo-project.iam.gserviceaccount.com")
}

func TestOnlyTheAwaitedDuplicateFailsItsRun(t *testing.T) {
	const awaited, abandoned = 0, 1
	for cancelled, want := range map[int]executionspb.Execution_State{
		awaited: executionspb.Execution_FAILED, abandoned: executionspb.Execution_ACTIVE,
	} {
		g := serve(t, sandbox.Options{})
		g.cancelExecution(g.atWork("nightly-load-worker")[cancelled])
		fixture.Equal(t, "the run", g.latestRun("nightly-load").GetState(), want)
		fixture.Equal(t, "executions still at work", len(g.atWork("nightly-load-worker")), 1)
	}
}

func TestCancellingABuildFailsItsRunAndThatRunsParent(t *testing.T) {
	g := serve(t, sandbox.Options{})
	build := g.buildsIn(harness.Location, `status="WORKING"`)[0]
	queued := build.GetStartTime().AsTime().Sub(build.GetCreateTime().AsTime())
	fixture.Equal(t, "time in the queue", queued, 4*time.Minute)
	_, err := g.builds.GetBuild(t.Context(),
		&cloudbuildpb.GetBuildRequest{ProjectId: sandbox.Project, Id: build.GetId()})
	fixture.Equal(t, "a regional build, by its id alone", status.Code(err), codes.NotFound)

	request := &cloudbuildpb.CancelBuildRequest{Name: build.GetName()}
	cancelled, err := g.builds.CancelBuild(t.Context(), request)
	fixture.Must(t, err)
	fixture.Equal(t, "the build", cancelled.GetStatus(), cloudbuildpb.Build_CANCELLED)
	fixture.Equal(t, "writes", g.Writes(), 1)
	fixture.Equal(t, "its run", g.latestRun("publish").GetState(), executionspb.Execution_FAILED)
	fixture.Equal(t, "the parent", g.latestRun("release").GetState(), executionspb.Execution_FAILED)
	_, err = g.builds.CancelBuild(t.Context(), request)
	fixture.Equal(t, "a second cancellation", status.Code(err), codes.FailedPrecondition)

	logging := loggingpb.NewLoggingServiceV2Client(g.conn)
	logs, err := logging.ListLogEntries(t.Context(), &loggingpb.ListLogEntriesRequest{
		ResourceNames: []string{"projects/" + sandbox.Project},
		Filter:        fmt.Sprintf(`resource.type="build" resource.labels.build_id=%q`, build.GetId()),
	})
	fixture.Must(t, err)
	fixture.Equal(t, "the build has a log", len(logs.GetEntries()) > 0, true)
}

func TestCancellationDoesNotCascade(t *testing.T) {
	g := serve(t, sandbox.Options{})
	g.cancelRun(g.latestRun("release"))
	line := g.read("release", "").Calls()[0].Line - 1 // the step begins just above its call
	fixture.Equal(t, "where it was cancelled", g.latestRun("release").GetError().GetContext(),
		fmt.Sprintf("Execution cancelled\nin step \"run_publish\", routine \"main\", line: %d", line))
	fixture.Equal(t, "the child of a cancelled run", g.latestRun("publish").GetState(), executionspb.Execution_ACTIVE)

	g = serve(t, sandbox.Options{})
	g.cancelRun(g.latestRun("publish"))
	fixture.Equal(t, "the parent of a cancelled run", g.latestRun("release").GetState(), executionspb.Execution_FAILED)
	fixture.Equal(t, "its builds at work", len(g.buildsIn(harness.Location, `status="WORKING"`)), 1)
}

func TestALaunchedRunOfEachPlainWorkflowPlays(t *testing.T) {
	g := serve(t, sandbox.Options{})
	plain := []string{"thumbnails", "nightly-load", "transcode", "mailer", "approval", "release", "publish"}
	for _, name := range plain {
		run, err := g.runs.CreateExecution(t.Context(),
			&executionspb.CreateExecutionRequest{Parent: home + "/workflows/" + name})
		fixture.Must(t, err)
		g.pass(time.Minute)
		fixture.Equal(t, name+": long calls made", len(g.checkRun(name, g.read(name, ""), run)), 1)
		fixture.Equal(t, name, g.latestRun(name).GetState(), executionspb.Execution_SUCCEEDED)
	}
}

func TestARecordingIsServedAsItStands(t *testing.T) {
	const run = home + "/workflows/w/executions/e"
	g := serve(t, sandbox.Options{Recording: &sandbox.Recording{
		Workflows: []byte(`[
			{"name":"` + home + `/workflows/w","revisionId":"000002-b","sourceContents":"- b: {return: 2}"},
			{"name":"` + home + `/workflows/w","revisionId":"000001-a","sourceContents":"- a: {return: 1}"}]`),
		Executions:   []byte(`[{"name":"` + run + `","state":"ACTIVE"}]`),
		StepEntries:  []byte(`[{"name":"` + run + `/stepEntries/1","entryId":"1","step":"b"}]`),
		CloudRunJobs: []byte(`[{"name":"` + home + `/jobs/j","etag":"recorded"}]`),
		CloudRunExecutions: []byte(`[{"name":"` + home + `/jobs/j/executions/j-1",
			"conditions":[{"type":"Completed","state":"CONDITION_RECONCILING"}]}]`),
		Builds: []byte(`[{"name":"` + locations + `global/builds/b","id":"b","status":"WORKING","tags":["x","y"]}]`),
	}})
	fixture.Equal(t, "workflows", len(g.listWorkflows().GetWorkflows()), 1)
	fixture.Equal(t, "the latest source", g.read("w", "").Text(), "- b: {return: 2}")
	fixture.Equal(t, "the step", g.stepsOf(g.latestRun("w"))[0].Step, "b")
	fixture.Equal(t, "builds with the second tag", len(g.buildsIn("global", `tags="y"`)), 1)
	job, err := g.jobs.GetJob(t.Context(), &runpb.GetJobRequest{Name: home + "/jobs/j"})
	fixture.Must(t, err)
	fixture.Equal(t, "the job's etag", job.GetEtag(), "recorded")
	g.cancelExecution(g.atWork("j")[0])
	fixture.Equal(t, "executions at work after the cancellation", len(g.atWork("j")), 0)
}
