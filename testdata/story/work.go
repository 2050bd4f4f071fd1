package story

import (
	"testing"

	"headroom/data"
	"headroom/data/definition"
	"headroom/policy"
)

// Location is where every story takes place.
const Location = "us-central1"

// Sources of workflows that log nothing. Each has one long call, in the step launch.
const (
	// RunsJob starts the Cloud Run job worker, which keeps its own timeout.
	RunsJob = `main:
  steps:
    - launch:
        call: googleapis.run.v2.projects.locations.jobs.run
        args:
          name: projects/p/locations/us-central1/jobs/worker
`
	// RetriesJob gives worker two hours, waits half an hour, and then starts it again.
	RetriesJob = `main:
  steps:
    - launch:
        try:
          call: googleapis.run.v2.projects.locations.jobs.run
          args:
            name: projects/p/locations/us-central1/jobs/worker
            body:
              overrides:
                timeout: 7200s
        retry: ${http.default_retry}
`
	// TakesTimeout gives worker the seconds in the argument's field limit.
	TakesTimeout = `main:
  params: [args]
  steps:
    - launch:
        call: googleapis.run.v2.projects.locations.jobs.run
        args:
          name: projects/p/locations/us-central1/jobs/worker
          body:
            overrides:
              timeout: ${string(default(map.get(args, "limit"), 600)) + "s"}
`
	// Builds starts a build of twenty minutes.
	Builds = `- launch:
    call: googleapis.cloudbuild.v1.projects.builds.create
    args:
      projectId: p
      body: {timeout: 1200s}
`
	// RunsChild waits for a run of the workflow child.
	RunsChild = `- launch:
    call: googleapis.workflowexecutions.v1.projects.locations.workflows.executions.run
    args: {workflow_id: child}
`
	// Sleeps has no long call.
	Sleeps = `- rest:
    call: sys.sleep
    args: {seconds: 60}
`
)

// GaveUpWaiting is the error of a connector whose wait has ended.
const GaveUpWaiting = `{"message":"Timeout of 1800 seconds exceeded.","tags":["TimeoutError","OSError"]}`

// Project is a store to which a test adds sources, steps and resources.
type Project struct {
	*data.Store
	t testing.TB
}

// NewProject returns an empty project under the built-in policy and some overlays.
func NewProject(t testing.TB, overlays ...string) *Project {
	return &Project{Store: data.NewStore(Policy(t, overlays...)), t: t}
}

// Deploy gives a workflow its source, for every revision.
func (p *Project) Deploy(workflow, source string) *Project {
	p.AddRevision(&data.Revision{WorkflowRef: data.WorkflowRef{Location: Location, Name: workflow}, Source: source})
	return p
}

// Add adds runs.
func (p *Project) Add(runs ...*Run) *Project {
	for _, run := range runs {
		run.Into(p.Store)
	}
	return p
}

// Enter has a run be at its first step, which is a call, from a time on.
func (p *Project) Enter(run *Run, step string, at float64) *Project {
	e := run.Execution
	p.AddStepEntry(&data.StepEntry{
		ExecutionID: e.ID, Workflow: e.Workflow, Location: e.Location,
		Step: data.Step{
			ID: 1, Routine: "main", Name: step, Kind: data.CallStep,
			State: data.StepInProgress, Created: At(at), Updated: At(at),
		},
	})
	return p
}

// Work adds resources.
func (p *Project) Work(resources ...data.Resource) *Project {
	for _, resource := range resources {
		p.AddResource(resource)
	}
	return p
}

// ViewAt is the project at a time.
func (p *Project) ViewAt(seconds float64) data.View {
	p.SetClock(At(seconds))
	return data.View{Snapshot: p.Snapshot()}
}

// Policy is the policy that the project is judged by.
func (p *Project) Policy() *policy.Policy { return p.Snapshot().Policy }

// Bare begins an active run that has no scene.
func Bare(id, workflow string, at float64) *Run {
	return Start(id, workflow, "", at).With(func(e *data.Execution) { e.Argument = "{}" })
}

// Execution is a running Cloud Run execution of the job worker, with one attempt.
func Execution(name string, at, timeout float64) data.Resource {
	return data.Resource{
		Provider: definition.CloudRun, Name: name, Location: Location, Callee: "worker", Created: At(at),
		TaskLimit: data.TaskLimit{Timeout: Seconds(timeout)},
		Progress:  data.Progress{State: data.ResourceRunning, Started: At(at), Tasks: 1},
	}
}

// Ended returns a resource as it is once it has ended.
func Ended(r data.Resource, state data.ResourceState, at float64) data.Resource {
	r.State, r.Ended = state, At(at)
	return r
}

// QueuedBuild is a build that has not started.
func QueuedBuild(name string, at, timeout float64) data.Resource {
	return data.Resource{
		Provider: definition.CloudBuild, Name: name, Location: "global", Created: At(at),
		TaskLimit: data.TaskLimit{Timeout: Seconds(timeout)},
		Progress:  data.Progress{State: data.ResourceQueued},
	}
}
