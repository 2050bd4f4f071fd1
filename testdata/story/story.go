// Package story builds runs for tests, in the terms that the rules use.
package story

import (
	"fmt"
	"testing"
	"time"

	"headroom/data"
	"headroom/policy"
)

// Zero is when every story begins.
var Zero = time.Date(2026, 3, 10, 0, 0, 0, 0, time.UTC)

// At is a time so many seconds into the story.
func At(seconds float64) time.Time { return Zero.Add(Seconds(seconds)) }

// Seconds is a duration.
func Seconds(n float64) time.Duration { return time.Duration(n * float64(time.Second)) }

// Policy is the built-in policy under some overlays.
func Policy(t testing.TB, overlays ...string) *policy.Policy {
	t.Helper()
	var files []policy.Overlay
	for _, text := range overlays {
		files = append(files, policy.Overlay{Name: "test.yaml", Text: []byte(text)})
	}
	p, err := policy.Load(func(string) string { return "" }, files...)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// Run is the events of one run.
type Run struct {
	Execution data.Execution
	Entries   []data.Entry
	scene     string
}

// Start begins an active run.
func Start(id, workflow, scene string, at float64) *Run {
	return &Run{scene: scene, Execution: data.Execution{
		ID: id, Workflow: workflow, Location: "us-central1", State: data.StateActive, Start: At(at), HasArgument: true,
		Argument: fmt.Sprintf(`{"data":{"bucket":"b","name":"scenes/%s/trigger"}}`, scene),
	}}
}

// With changes the execution.
func (r *Run) With(change func(*data.Execution)) *Run {
	change(&r.Execution)
	return r
}

// RetryOf labels the run as a retry.
func (r *Run) RetryOf(id string) *Run { return r.With(func(e *data.Execution) { e.RetryOf = id }) }

// Event logs a job event.
func (r *Run) Event(at float64, e data.JobEvent) *Run {
	if e.Scene == "" {
		e.Scene = r.scene
	}
	r.Entries = append(r.Entries, data.Entry{
		Time: At(at), InsertID: fmt.Sprint(r.Execution.ID, len(r.Entries)), Job: &e,
		ExecutionID: r.Execution.ID, Workflow: r.Execution.Workflow, Location: r.Execution.Location,
	})
	return r
}

// Launch logs a job's start.
func (r *Run) Launch(job string, at float64) *Run {
	return r.Event(at, data.JobEvent{Name: job, State: data.JobRunning, Start: At(at)})
}

// Job logs a job's start and its end.
func (r *Run) Job(job string, at, takes float64, state data.JobState) *Run {
	return r.Launch(job, at).Event(at+takes, data.JobEvent{Name: job, State: state, Start: At(at), Duration: Seconds(takes), HasDuration: true})
}

// Exhaust logs a launch that gave up.
func (r *Run) Exhaust(job string, at float64, message string) *Run {
	return r.Launch(job, at-1).Event(at, data.JobEvent{Name: job, State: data.JobExhausted, Error: message})
}

// Succeed ends the run with a result.
func (r *Run) Succeed(at float64, result string) *Run {
	return r.With(func(e *data.Execution) {
		e.State, e.End, e.Result, e.HasResult = data.StateSucceeded, At(at), result, true
	})
}

// Fail ends the run with an error.
func (r *Run) Fail(at float64, payload string) *Run {
	return r.With(func(e *data.Execution) { e.State, e.End, e.ErrorPayload = data.StateFailed, At(at), payload })
}

// Into adds the run to a store.
func (r *Run) Into(store *data.Store) {
	store.AddExecution(&r.Execution, time.Time{})
	for i := range r.Entries {
		store.AddEntry(&r.Entries[i])
	}
}

// Store holds some runs.
func Store(p *policy.Policy, runs ...*Run) *data.Store {
	store := data.NewStore(p)
	for _, run := range runs {
		run.Into(store)
	}
	return store
}

// Board is the snapshot of some runs under the built-in policy.
func Board(runs ...*Run) *data.Snapshot { return Store(policy.Builtin(), runs...).Snapshot() }

// Busy is the nth run of a large fleet: two jobs, and one in twenty failed.
func Busy(n int, at float64, finished bool) *Run {
	const golden = 0x9e3779b97f4a7c15
	scatter := uint64(n) * golden
	id := fmt.Sprintf("%08x-0000-4000-8000-%012d", scatter>>32, n)
	name := []string{"dwm", "dream2flow"}[n%2]
	run := Start(id, workflows[name], fmt.Sprintf("kitchen_%06d", n), at)
	takes := float64(200 + scatter>>40%600)
	if run.Job(jobs[name][0], at+1, takes, data.JobSucceeded); !finished {
		return run.Launch(jobs[name][1], at+2+takes)
	} else if n%20 == 0 {
		return run.Job(jobs[name][1], at+2+takes, 60, data.JobFailed).Succeed(at+70+takes, fmt.Sprintf(`{"status":"FAILED","message":"no mesh in kitchen_%06d"}`, n))
	}
	return run.Job(jobs[name][1], at+2+takes, 60, data.JobSucceeded).Succeed(at+70+takes, fmt.Sprintf(`{"status":"SUCCESS","scene_id":"kitchen_%06d"}`, n))
}

var (
	workflows = map[string]string{"dwm": "dwm-preparation-pipeline", "dream2flow": "dream2flow-preparation-pipeline"}
	jobs      = map[string][2]string{"dwm": {"dwm-preparation-job", "dwm-inference-job"}, "dream2flow": {"dream2flow-preparation-job", "dream2flow-inference-job"}}
)

// Must fails the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal fails the test unless two values are equal.
func Equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
