package store_test

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"headroom/data"
	"headroom/data/coverage"
	"headroom/data/store"
	"headroom/testdata/fixture"
)

const (
	simulatedNow  = 4000
	connectorWait = 1800
	mostFailures  = 3
)

// simulation plays runs that share their Cloud Run jobs, and knows whose each resource is.
type simulation struct {
	project
	t *rapid.T
	// owners gives each resource's run, or "" for a scheduled one.
	owners map[string]string
	// hasFailures lets the attempts of a step with a retry policy fail.
	hasFailures bool
}

// someTime often falls in the same few seconds as another.
func (s *simulation) someTime() float64 {
	burst := rapid.SampledFrom([]float64{0, 40, 900, 1800, 3900}).Draw(s.t, "burst")
	return burst + float64(rapid.IntRange(0, 20).Draw(s.t, "offset"))/2
}

// attempt creates a resource, and returns when it ends and whether it then fails.
func (s *simulation) attempt(e *data.Execution, job string, at float64, mayFail bool) (end float64, fails bool) {
	at += float64(rapid.IntRange(1, 8).Draw(s.t, "delay")) / 2
	end = at + rapid.SampledFrom([]float64{3, 35, 900, 2500, 9000}).Draw(s.t, "takes")
	fails = s.hasFailures && mayFail && rapid.Bool().Draw(s.t, "fails")
	if at > simulatedNow {
		return end, fails
	}
	r := s.create(job, at)
	s.owners[r.Name] = e.ID
	if e.Workflow == "stamping" {
		r.Stamps = e.ID
	}
	switch {
	case end > simulatedNow:
	case fails:
		endResource(r, data.ResourceFailed, end)
	default:
		endResource(r, data.ResourceSucceeded, end)
	}
	return end, fails
}

// call plays one step, and returns when it ends and whether it succeeded.
func (s *simulation) call(e *data.Execution, name, job string, at float64) (end float64, ok bool) {
	step := s.enter(e, name, at)
	if e.Workflow == "logging" {
		s.log(e, at, data.JobEvent{Name: job, Start: fixture.At(at)})
	}
	began, retries := at, e.Workflow == "retrying"
	end, fails := s.attempt(e, job, began, retries)
	for n := 1; retries && (fails || end > began+connectorWait) && began < simulatedNow; n++ {
		began = min(end, began+connectorWait) + 1
		end, fails = s.attempt(e, job, began, n < mostFailures)
	}
	ok = end <= began+connectorWait
	end = min(end+1, began+connectorWait)
	if end > simulatedNow {
		return end, ok
	}
	event := data.JobEvent{Name: job, Start: fixture.At(at), State: data.JobSucceeded}
	endStep(step, end, "")
	if !ok {
		event.State, event.Error = data.JobExhausted, gaveUp
		endStep(step, end, gaveUp)
	}
	if e.Workflow == "logging" {
		s.log(e, end, event)
	}
	return end, ok
}

func (s *simulation) playRun() {
	workflow := rapid.SampledFrom([]string{"plain", "retrying", "stamping", "twice", "logging"}).Draw(s.t, "workflow")
	at, first := s.someTime(), "work"
	e := s.start(workflow, at)
	if workflow == "retrying" {
		first = "work.try"
	}
	end, ok := s.call(e, first, worker, at)
	if workflow == "twice" && ok && end <= simulatedNow {
		end, ok = s.call(e, "more", "finisher", end)
	}
	switch {
	case end > simulatedNow:
	case ok:
		endRun(e, data.StateSucceeded, end)
	default:
		endRun(e, data.StateFailed, end)
		e.ErrorPayload = gaveUp
	}
}

func simulate(t *rapid.T) *simulation {
	s := &simulation{t: t, owners: map[string]string{}, hasFailures: rapid.Bool().Draw(t, "failures")}
	for range rapid.IntRange(1, 6).Draw(t, "runs") {
		s.playRun()
	}
	if rapid.Bool().Draw(t, "a scheduled execution") {
		r := s.create(worker, s.someTime())
		r.Creator = "scheduler@example.com"
		s.owners[r.Name] = ""
	}
	return s
}

func someOf[T any](t *rapid.T, what string, all []T) []T {
	return slices.DeleteFunc(slices.Clone(all), func(T) bool { return rapid.IntRange(0, 3).Draw(t, "keep a "+what) == 0 })
}

// checkTruth fails on a wrong tie, and on more jobs than there were.
func (s *simulation) checkTruth(board *data.Snapshot) (jobs int) {
	created := map[string]int{}
	for _, owner := range s.owners {
		created[owner]++
	}
	listed := map[string]bool{}
	for run := range board.All() {
		jobs += len(run.Jobs)
		if !run.Detached && len(run.Jobs) > created[run.ID] {
			s.t.Fatalf("%s has %d jobs, but created %d: %+v", run.ShortID(), len(run.Jobs), created[run.ID], run.Jobs)
		}
		for _, job := range run.Jobs {
			switch {
			case job.Resource == nil:
				continue
			case listed[job.Resource.Name]:
				s.t.Fatalf("%s is listed twice", job.Resource.Name)
			case !run.Detached && s.owners[job.Resource.Name] != run.ID:
				s.t.Fatalf("%s is tied to %s (%s), but is %q's", job.Resource.Name, run.ShortID(), job.Match, s.owners[job.Resource.Name])
			}
			listed[job.Resource.Name] = true
		}
	}
	return jobs
}

// describe gives all that a user can see of each run.
func describe(board *data.Snapshot) map[string]string {
	runs := map[string]string{}
	for run := range board.All() {
		text := fmt.Sprintf("%s parent=%s unjudged=%q needs steps=%v", run.Outcome, run.Parent,
			coverage.WhyUnaccounted(data.View{Snapshot: board}, run, fixture.At(simulatedNow+100)), run.NeedsSteps)
		for _, shared := range run.Jobs {
			job := fixture.Flat(shared)
			resource := job.Resource
			job.Resource = nil
			text += fmt.Sprintf("\n%+v %v", job, resource)
		}
		runs[run.ID] = text
	}
	return runs
}

func TestEvidenceInAnyOrderAndWithGapsGivesNoJobTwiceAndNoWrongTie(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := simulate(t)
		if rapid.Bool().Draw(t, "gaps") {
			s.steps = someOf(t, "step", s.steps)
			s.entries = someOf(t, "log entry", s.entries)
			if !s.hasFailures { // nothing says when the retry of an unseen failure comes
				s.resources = someOf(t, "resource", s.resources)
			}
		}
		events := s.events()
		store := store.New(builtin)
		store.SetClock(fixture.At(simulatedNow + 100))
		for _, event := range rapid.Permutation(slices.Concat(events, someOf(t, "copy", events))).Draw(t, "order") {
			event(store)
			if rapid.IntRange(0, 4).Draw(t, "publish") == 0 {
				store.Snapshot()
			}
		}
		if jobs := s.checkTruth(store.Snapshot()); jobs > len(s.owners) {
			t.Fatalf("%d jobs are listed, but there were %d", jobs, len(s.owners))
		}
		if got, want := describe(store.Snapshot()), describe(s.board(simulatedNow+100)); !reflect.DeepEqual(got, want) {
			t.Fatalf("the order matters:\n%v\n%v", got, want)
		}
	})
}

func TestWholeEvidenceGivesEveryJobOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := simulate(t)
		if jobs := s.checkTruth(s.board(simulatedNow + 100)); jobs != len(s.owners) {
			t.Fatalf("%d jobs are listed, but there were %d", jobs, len(s.owners))
		}
	})
}
