package data

import (
	"time"

	"headroom/policy"
)

// Outcome is what happened to a run's work, whatever Google calls its state.
type Outcome uint8

// The outcomes.
const (
	Unknown Outcome = iota
	Queued
	Running
	Cancelled
	Failed
	Skipped
	Partial
	Succeeded
)

func (o Outcome) String() string {
	return [...]string{"unknown", "queued", "running", "cancelled", "failed", "skipped", "partial", "succeeded"}[o]
}

// Run is one execution, merged from every source. It is immutable once it is in a
// Snapshot. Make one with NewRun, and change only a Clone, since RunFacts are shared.
type Run struct {
	*RunFacts
	// These are as in Execution.
	ID                  string
	Created, Start, End time.Time
	Argument, Result    string
	// Scene is the label of its Subject.
	Scene string
	// ownSubject is nil for a scene, and for no subject.
	ownSubject *Subject
	Jobs       []Job
	// Calls are kept only where a resource may be matched to them.
	Calls []Call
}

// RunFacts is the part of a run that is the same for most runs of a workflow. Those
// share one copy, so that a large board takes less than half the memory.
type RunFacts struct {
	// These are as in Execution.
	Project, Workflow, Location string
	State                       State
	ErrorPayload, ErrorContext  string
	Step, Revision, Routine     string
	RetryOf, LaunchID, Stamps   string
	HasArgument, HasResult      bool

	Outcome Outcome
	// NeedsSteps is set while its step entries would decide something.
	NeedsSteps bool
	// Unverified marks a SUCCEEDED run whose result was never seen.
	Unverified bool
	// PollFailed marks a run that failed in asking after a job, whose end was not seen.
	PollFailed bool
	// Detached marks a holder of jobs with no run: their entries name none, or
	// none fits their resource. It is not a run, and its ID is only a key.
	Detached bool
	// Timeout is the budget of the whole run.
	Timeout time.Duration
	// Source is the run's own revision, or nil if that has not been read.
	Source *Revision
	// Parent is the id of the run that started this one.
	Parent string
	// StartAttempts holds the attempts to start its latest job, where they were read.
	StartAttempts *StartAttempts
	// Seen is nil for a dated run, so that its entries need not change it.
	Seen *Traces
	// Doubt is set while something that an active run does is not accounted for.
	Doubt *Doubt
	// Policy has the rules that its errors are read by. If nil, they are the built-in ones.
	Policy *policy.Policy
}

// NewRun returns a run of which nothing but its execution is known.
func NewRun(e Execution) *Run {
	r := &Run{RunFacts: &RunFacts{}}
	r.SetExecution(&e)
	return r
}

// Clone returns a run whose own fields and facts may be changed. Its jobs are still shared.
func (r *Run) Clone() *Run {
	clone := *r
	clone.RunFacts = new(*r.RunFacts)
	return &clone
}

// Execution returns what Google's records say of the run.
func (r *Run) Execution() Execution {
	return Execution{
		ID: r.ID, Project: r.Project, Workflow: r.Workflow, Location: r.Location, State: r.State,
		Created: r.Created, Start: r.Start, End: r.End,
		Argument: r.Argument, Result: r.Result, HasArgument: r.HasArgument, HasResult: r.HasResult,
		ErrorPayload: r.ErrorPayload, ErrorContext: r.ErrorContext,
		Step: r.Step, Revision: r.Revision, Routine: r.Routine,
		RetryOf: r.RetryOf, LaunchID: r.LaunchID, Stamps: r.Stamps,
	}
}

// SetExecution is for a run that is not yet in a snapshot.
func (r *Run) SetExecution(e *Execution) {
	r.ID, r.Project, r.Workflow, r.Location, r.State = e.ID, e.Project, e.Workflow, e.Location, e.State
	r.Created, r.Start, r.End = e.Created, e.Start, e.End
	r.Argument, r.Result, r.HasArgument, r.HasResult = e.Argument, e.Result, e.HasArgument, e.HasResult
	r.ErrorPayload, r.ErrorContext = e.ErrorPayload, e.ErrorContext
	r.Step, r.Revision, r.Routine = e.Step, e.Revision, e.Routine
	r.RetryOf, r.LaunchID, r.Stamps = e.RetryOf, e.LaunchID, e.Stamps
}

// Ref names the run's workflow.
func (r *Run) Ref() WorkflowRef {
	return WorkflowRef{Project: r.Project, Location: r.Location, Name: r.Workflow}
}

// ShortID is enough of the id to tell runs apart by eye.
func (r *Run) ShortID() string { return Short(r.ID) }

// Over reports whether the run has ended.
func (r *Run) Over() bool { return r.State.Ended() || !r.End.IsZero() }

// Ticking reports whether the run's judgement changes with the time: it is under
// way, or a job of it is running, even one that it has left behind.
func (r *Run) Ticking() bool {
	return !r.Over() && r.State != StateUnknown || r.RunningJob() != nil
}

// RunningJob returns the job that started last of those running, or nil.
func (r *Run) RunningJob() *Job {
	for i := len(r.Jobs) - 1; i >= 0; i-- {
		if r.Jobs[i].State == JobRunning {
			return &r.Jobs[i]
		}
	}
	return nil
}

// LeftBehindJob returns the first running job that the run no longer waits for, or nil.
func (r *Run) LeftBehindJob() *Job {
	for i := range r.Jobs {
		if r.Jobs[i].LeftBehind {
			return &r.Jobs[i]
		}
	}
	return nil
}

// BrokenJob returns the first job that went wrong, or nil.
func (r *Run) BrokenJob() *Job {
	for i := range r.Jobs {
		if r.Jobs[i].State.Broken() {
			return &r.Jobs[i]
		}
	}
	return nil
}

// Broken reports whether the run or any of its jobs went wrong.
func (r *Run) Broken() bool {
	return r.Outcome == Failed || r.Outcome == Partial || r.BrokenJob() != nil
}

// Elapsed is the run's own time, and false if its start is not known.
func (r *Run) Elapsed(now time.Time) (time.Duration, bool) {
	if r.Start.IsZero() {
		return 0, r.State == StateQueued
	}
	if r.Over() {
		now = r.Latest()
	}
	return max(now.Sub(r.Start), 0), true
}

// Began is the run's start, else the earliest trace of it.
func (r *Run) Began() time.Time {
	if !r.Start.IsZero() {
		return r.Start
	}
	return time.Unix(0, r.traces().First)
}

// Latest is the run's end, else the latest trace of it.
func (r *Run) Latest() time.Time {
	if !r.End.IsZero() {
		return r.End
	}
	return time.Unix(0, r.traces().Last)
}

// LocationOf is where a job was seen to run, else where the run is.
func (r *Run) LocationOf(job *Job) string {
	if job.Resource != nil {
		return job.Resource.Location
	}
	return r.Location
}

// JustStarted is how long a run is too young for any work of it to be late. Its
// evidence may still be on its way, and to say so would make the board flicker.
const JustStarted = 5 * time.Second

// HasJustStarted reports whether a run is that young.
func (r *Run) HasJustStarted(now time.Time) bool {
	return !r.Over() && now.Sub(r.Start).Abs() < JustStarted
}
