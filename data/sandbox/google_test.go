package sandbox_test

import (
	"net/http"
	"path"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"cloud.google.com/go/cloudbuild/apiv1/v2/cloudbuildpb"
	"cloud.google.com/go/run/apiv2/runpb"
	"cloud.google.com/go/workflows/apiv1/workflowspb"
	"cloud.google.com/go/workflows/executions/apiv1/executionspb"
	"google.golang.org/api/option"
	"google.golang.org/api/workflowexecutions/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"headroom/data/sandbox"
	"headroom/testdata/fixture"
	"headroom/testdata/harness"
)

const (
	locations = "projects/" + sandbox.Project + "/locations/"
	home      = locations + harness.Location
)

// google reaches a sandbox with Google's own stubs. Its clock stands still until pass moves it.
type google struct {
	*harness.Sandbox
	t         *testing.T
	ahead     atomic.Int64
	workflows workflowspb.WorkflowsClient
	runs      executionspb.ExecutionsClient
	steps     *workflowexecutions.ProjectsLocationsWorkflowsExecutionsStepEntriesService
	jobs      runpb.JobsClient
	cloudRun  runpb.ExecutionsClient
	tasks     runpb.TasksClient
	builds    cloudbuildpb.CloudBuildClient
	conn      *grpc.ClientConn
}

func serve(t *testing.T, options sandbox.Options) *google {
	g := &google{t: t}
	options.Clock = g.now
	g.Sandbox = harness.Serve(t, options)
	conn, err := grpc.NewClient("passthrough:///"+g.Address,
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	fixture.Must(t, err)
	t.Cleanup(func() { fixture.Must(t, conn.Close()) })
	rest, err := workflowexecutions.NewService(t.Context(), option.WithEndpoint("http://"+g.Address),
		option.WithHTTPClient(&http.Client{Transport: &http.Transport{}}))
	fixture.Must(t, err)
	g.conn, g.steps = conn, rest.Projects.Locations.Workflows.Executions.StepEntries
	g.workflows, g.runs = workflowspb.NewWorkflowsClient(conn), executionspb.NewExecutionsClient(conn)
	g.jobs, g.cloudRun = runpb.NewJobsClient(conn), runpb.NewExecutionsClient(conn)
	g.tasks, g.builds = runpb.NewTasksClient(conn), cloudbuildpb.NewCloudBuildClient(conn)
	return g
}

func (g *google) now() time.Time { return fixture.Zero.Add(time.Duration(g.ahead.Load())) }

func (g *google) pass(d time.Duration) { g.ahead.Add(int64(d)) }

func (g *google) listWorkflows() *workflowspb.ListWorkflowsResponse {
	reply, err := g.workflows.ListWorkflows(g.t.Context(), &workflowspb.ListWorkflowsRequest{Parent: locations + "-"})
	fixture.Must(g.t, err)
	return reply
}

// runsOf returns the latest hundred, newest first.
func (g *google) runsOf(workflow string) []*executionspb.Execution {
	reply, err := g.runs.ListExecutions(g.t.Context(), &executionspb.ListExecutionsRequest{
		Parent: home + "/workflows/" + path.Base(workflow), View: executionspb.ExecutionView_FULL,
	})
	fixture.Must(g.t, err)
	return reply.GetExecutions()
}

func (g *google) latestRun(workflow string) *executionspb.Execution { return g.runsOf(workflow)[0] }

func (g *google) cancelRun(run *executionspb.Execution) {
	_, err := g.runs.CancelExecution(g.t.Context(), &executionspb.CancelExecutionRequest{Name: run.GetName()})
	fixture.Must(g.t, err)
}

func (g *google) stepsOf(run *executionspb.Execution) []*workflowexecutions.StepEntry {
	reply, err := g.steps.List(run.GetName()).Context(g.t.Context()).Do()
	fixture.Must(g.t, err)
	return reply.StepEntries
}

// executionsOf returns the latest 500, newest first.
func (g *google) executionsOf(location, job string) []*runpb.Execution {
	request := &runpb.ListExecutionsRequest{Parent: locations + location + "/jobs/" + job, PageSize: 500}
	reply, err := g.cloudRun.ListExecutions(g.t.Context(), request)
	fixture.Must(g.t, err)
	return reply.GetExecutions()
}

func (g *google) atWork(job string) []*runpb.Execution {
	return slices.DeleteFunc(g.executionsOf(harness.Location, job), func(e *runpb.Execution) bool {
		return e.GetConditions()[0].GetState() != runpb.Condition_CONDITION_RECONCILING
	})
}

func (g *google) cancelExecution(e *runpb.Execution) {
	_, err := g.cloudRun.CancelExecution(g.t.Context(), &runpb.CancelExecutionRequest{Name: e.GetName()})
	fixture.Must(g.t, err)
}

func (g *google) buildsIn(location, filter string) []*cloudbuildpb.Build {
	reply, err := g.builds.ListBuilds(g.t.Context(), &cloudbuildpb.ListBuildsRequest{
		ProjectId: sandbox.Project, Parent: locations + location, Filter: filter,
	})
	fixture.Must(g.t, err)
	return reply.GetBuilds()
}

func (g *google) parseTime(text string) time.Time {
	at, err := time.Parse(time.RFC3339Nano, text)
	fixture.Must(g.t, err)
	return at
}
