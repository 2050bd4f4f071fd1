package data

import (
	"fmt"
	"slices"

	"headroom/data/definition"
	"headroom/policy"
)

// needsSteps reports whether step entries would decide something about a run
// that its source, its log entries and the resources leave open.
func (f *callFinder) needsSteps(calls []call, jobs []draft, matches []matched) bool {
	if len(f.source) == 0 || f.run.Start.IsZero() || f.run.Outcome == Skipped {
		return false
	}
	if !f.run.Over() {
		return f.activeRunNeedsSteps(calls, jobs, matches)
	}
	if f.steps.upToDate(f.run) {
		return false
	}
	readWhileActive := len(f.steps) > 0
	failedUnexplained := f.run.Outcome == Failed && len(f.logged) == 0 &&
		!slices.ContainsFunc(jobs, func(d draft) bool { return d.State.Broken() })
	return readWhileActive || failedUnexplained || f.hasCallsOnlyStepsShow() || isUndecided(calls, matches)
}

func (f *callFinder) activeRunNeedsSteps(calls []call, jobs []draft, matches []matched) bool {
	// Only its step entry will tell when such a job ends.
	timedByStep := slices.ContainsFunc(jobs, func(d draft) bool { return d.Unlogged && d.State == JobRunning && d.Resource == nil })
	atHTTPCall := slices.ContainsFunc(f.currentCalls(), func(c *definition.Call) bool { return c.Provider == definition.HTTP })
	switch {
	case timedByStep || f.unseenCall(jobs) != "" || isUndecided(calls, matches):
		return true
	case len(f.logged) > 0:
		return f.hasUnplacedJob(calls) && !f.steps.upToDate(f.run) || f.hasCallsOnlyStepsShow()
	}
	return atHTTPCall || f.branches()
}

// hasCallsOnlyStepsShow leaves out HTTP calls, which nearly every run makes and few make long.
func (f *callFinder) hasCallsOnlyStepsShow() bool {
	return slices.ContainsFunc(f.source, func(source sourceCall) bool {
		t := f.targetOf(source)
		return source.Provider != definition.HTTP && (!t.hasResource() || t.calleeUnknown() && len(f.logged) == 0)
	})
}

// branches reports whether the run can be at several long calls at once.
func (f *callFinder) branches() bool {
	return slices.ContainsFunc(f.source, func(c sourceCall) bool { return c.InParallel && c.Provider != definition.HTTP })
}

// isUndecided reports whether the run's span was too coarse to match by.
func isUndecided(calls []call, matches []matched) bool {
	for i, m := range matches {
		atWork := 0
		for _, t := range m.ties {
			if t.resource.atWork() {
				atWork++
			}
		}
		if !calls[i].timed && (len(m.rivals) > 0 || atWork > 1) {
			return true
		}
	}
	return false
}

// unseenCall names the long call that an active run is at, if no job shows it.
func (f *callFinder) unseenCall(jobs []draft) (step string) {
	if f.run.State != StateActive || slices.ContainsFunc(jobs, func(d draft) bool { return d.State == JobRunning }) {
		return ""
	}
	current := f.currentCalls()
	if f.run.Step == "" && len(f.steps) == 0 && len(f.logged) == 0 {
		for _, source := range f.source {
			current = append(current, source.Call)
		}
	}
	for _, source := range current {
		hasEnded := func(d draft) bool { return d.endIsKnown() && (d.call.step == source.Step || !d.Unlogged) }
		if source.Provider != definition.HTTP && (source.InLoop || !slices.ContainsFunc(jobs, hasEnded)) {
			return source.Step.Name
		}
	}
	return ""
}

// endIsKnown is false for work that was only handed over.
func (d *draft) endIsKnown() bool {
	return d.call != nil && d.State != JobRunning && (d.State != JobSubmitted || !d.Unlogged)
}

// whyUnjudged says why work of an active run may be near a timeout unseen.
func (f *callFinder) whyUnjudged(jobs []draft, workflowIsKnown bool) string {
	source := f.run.Source
	switch {
	case f.run.State != StateActive:
		return ""
	case len(f.logged) == 0 && source != nil && source.Err != nil:
		return "its source cannot be read, so its jobs are not known: " + source.Err.Error()
	case len(f.logged) == 0 && source == nil && workflowIsKnown:
		return "the source of its revision was not read, so its jobs are not known"
	}
	if step := f.unseenCall(jobs); step != "" && !f.isBetweenTurns(jobs) {
		return fmt.Sprintf("neither a step entry nor a resource shows the work of step %s", step)
	}
	for i := range jobs {
		if jobs[i].limitIsUnknown() {
			return fmt.Sprintf("nothing that was read gives the timeout of %s", jobs[i].Name)
		}
	}
	if f.branches() && len(f.steps) == 0 && len(f.logged) == 0 {
		return "it has parallel branches, and their step entries were not read"
	}
	return ""
}

// isBetweenTurns reports whether a loop's work is known to have ended for now.
func (f *callFinder) isBetweenTurns(jobs []draft) bool {
	allEnded := len(jobs) > 0 && !slices.ContainsFunc(jobs, func(d draft) bool { return !d.endIsKnown() })
	return allEnded && (len(f.logged) > 0 || f.steps.upToDate(f.run))
}

// limitIsUnknown reports whether a running job is judged only by its wait,
// although its service has a limit of its own.
func (d *draft) limitIsUnknown() bool {
	hasOwnLimit := d.Provider == definition.CloudRun || d.Provider == definition.CloudBuild
	guessed := d.Source == policy.FromDefault || d.Source == policy.FromWait && hasOwnLimit
	return d.Unlogged && d.State == JobRunning && guessed
}
