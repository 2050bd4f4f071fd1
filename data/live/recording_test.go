package live_test

import (
	"fmt"
	"strings"
	"time"

	"headroom/data/sandbox"
)

const (
	recordedProject = "projects/demo-project/locations/"
	recordedJob     = recordedProject + "us-east1/jobs/worker"
)

// recordedCalls are by the name of their step, which is also their workflow's.
var recordedCalls = map[string]string{
	"launch":  "call: googleapis.run.v2.projects.locations.jobs.run, args: {name: " + recordedJob + "}",
	"build":   "call: googleapis.cloudbuild.v1.projects.builds.create, args: {projectId: demo-project, body: {}}",
	"approve": "call: events.await_callback, args: {callback: door}",
}

func runID(i int) string { return fmt.Sprintf("00000000-0000-4000-8000-%012d", i) }

// unloggedRuns records a workflow for each of some recordedCalls, with active runs a minute apart.
func unloggedRuns(each int, newest time.Time, calls ...string) *sandbox.Recording {
	var workflows, runs, steps, executions, builds []string
	add := func(list *[]string, format string, values ...any) {
		*list = append(*list, fmt.Sprintf(format, values...))
	}
	for _, step := range calls {
		workflow := recordedProject + "us-central1/workflows/" + step
		source := fmt.Sprintf("- %s: {%s}", step, recordedCalls[step])
		add(&workflows, `{"name":%q,"revisionId":"000001-a","sourceContents":%q}`, workflow, source)
		for i := range each {
			run := workflow + "/executions/" + runID(len(runs))
			at := newest.Add(-time.Duration(i) * time.Minute).Format(time.RFC3339)
			add(&runs, `{"name":%q,"state":"ACTIVE","startTime":%q,"workflowRevisionId":"000001-a",`+
				`"status":{"currentSteps":[{"routine":"main","step":%q}]}}`, run, at, step)
			add(&steps, `{"name":"%s/stepEntries/1","entryId":"1","routine":"main","step":%q,"stepType":"STEP_CALL",`+
				`"state":"STATE_IN_PROGRESS","createTime":%q,"updateTime":%[3]q}`, run, step, at)
			switch step {
			case "launch":
				add(&executions, `{"name":"%s/executions/worker-%05d","job":"worker","createTime":%q,`+
					`"startTime":%[3]q,"template":{"timeout":"600000s","maxRetries":0}}`, recordedJob, i, at)
			case "build":
				add(&builds, `{"name":"%sglobal/builds/b%d","id":"b%[2]d","status":"WORKING","createTime":%[3]q,`+
					`"startTime":%[3]q,"timeout":"3600s"}`, recordedProject, i, at)
			}
		}
	}
	return &sandbox.Recording{
		Workflows:          jsonArray(workflows),
		Executions:         jsonArray(runs),
		StepEntries:        jsonArray(steps),
		CloudRunExecutions: jsonArray(executions),
		Builds:             jsonArray(builds),
	}
}

func jsonArray(items []string) []byte { return []byte("[" + strings.Join(items, ",") + "]") }
