package trends

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"headroom/alerts"
	"headroom/alerts/filters"
	"headroom/data"
	"headroom/policy"
)

// Advice proposes another timeout for a stage that is tight or wasteful.
type Advice struct {
	*Trend
	// Verdict is "tight" or "wasteful".
	Verdict  string
	Proposed time.Duration
	Evidence string
	// SparedWarnings counts past jobs above the warning line that would have
	// been below it. SparedTimeouts is an upper bound: how much longer a job
	// that timed out needed is not known.
	SparedWarnings, SparedTimeouts int
	// Lever says what changes the deployment, which the policy alone does not.
	Lever string
}

// Advise looks at each stage that has enough history.
func Advise(s *data.Snapshot, now time.Time) (all []Advice) {
	history := NewHistory(s)
	for _, trend := range Of(s, filters.Filter{}, now) {
		if advice, ok := AdviseOn(s, history, trend, now); ok {
			all = append(all, advice)
		}
	}
	return all
}

// AdviseOn returns false if the stage's timeout fits, or too little is known of it.
func AdviseOn(s *data.Snapshot, history *History, t *Trend, now time.Time) (Advice, bool) {
	p := s.Policy
	if t.Jobs[0].Job == nil { // nothing enforces the budget of a whole run
		return Advice{}, false
	}
	proposed, enough := history.Propose(t.Workflow, t.Jobs[0].Job)
	if !enough {
		return Advice{}, false
	}
	pipeline, _ := p.Pipeline(t.Workflow)
	// Once an override stands, that is what the next job gets.
	latest := t.Jobs[0]
	if standing := s.OverriddenTimeout(latest.Run.Location, latest.Job.Name); standing > t.Budget {
		overridden := *t
		overridden.Budget = standing
		t = &overridden
	}
	a := Advice{Trend: t, Proposed: min(proposed.Timeout, pipeline.Timeout)}
	warnings, timeouts := a.countSpared(p, now)
	a.Evidence = fmt.Sprintf("of %d jobs, %d timed out and %d more used over %d%% (p95 %s, longest %s)",
		*t.Count, timeouts, warnings, policy.Percent(p.Thresholds.Warning), policy.FormatSeconds(*t.P95), policy.FormatSeconds(*t.Max))
	if timeouts > 0 {
		a.Evidence += ". How long those that timed out needed is not known, so the proposal is a guess"
	}

	rules, troubled := p.History, warnings+timeouts
	oftenTroubled := float64(troubled) >= rules.TightShare*float64(*t.Count)
	alwaysShort := *t.Count >= rules.WastefulCount && float64(*t.Max) < rules.WastefulBelow*float64(t.Budget)
	// Lowering can kill a job, so it keeps twice the usual room.
	lowered := Comfortable(p, *t.Max*2)
	switch {
	case oftenTroubled && a.Proposed > t.Budget:
		a.Verdict = "tight"
	case troubled == 0 && alwaysShort && lowered < t.Budget:
		a.Verdict = "wasteful"
		a.Proposed = lowered
	default:
		return Advice{}, false
	}
	a.Lever = a.deployment(alerts.PipelineOf(s, t.Jobs[0].Run.Ref()))
	return a, true
}

// deployment says all that must change for the proposal to take effect.
func (a *Advice) deployment(pipeline *policy.Pipeline) string {
	stage := pipeline.Stage(a.Stage)
	steps := pipeline.LeverAdvice(stage, a.Proposed)
	if stage == nil {
		return steps
	}
	logged := a.Jobs[0].Job.Logged
	if stage.Lever == policy.LeverJob && logged > 0 && logged < a.Proposed {
		steps += ", and raise the " + policy.FormatDuration(logged) + " that the workflow sends"
	}
	if !stage.FieldSetsWait && stage.Wait > 0 && a.Proposed > stage.Wait {
		steps += ". The workflow waits only " + policy.FormatDuration(stage.Wait) + ", so raise connector_params.timeout too"
	}
	return steps
}

// countSpared returns how many jobs warned or timed out, and notes how many would not have.
func (a *Advice) countSpared(p *policy.Policy, now time.Time) (warnings, timeouts int) {
	for _, row := range a.Jobs {
		job := row.Job
		switch {
		case job.State == data.JobTimedOut:
			timeouts++
			count(&a.SparedTimeouts, a.Proposed > max(job.Duration, job.Timeout))
		case measured(job) && alerts.JobUsage(p, job, now).Level > policy.OK:
			warnings++
			count(&a.SparedWarnings, p.Thresholds.Level(float64(job.Duration)/float64(a.Proposed)) == policy.OK)
		}
	}
	return warnings, timeouts
}

// Overlay writes advice as a policy file.
func Overlay(all []Advice) string {
	// A job with no run is in no pipeline.
	all = slices.DeleteFunc(slices.Clone(all), func(a Advice) bool { return a.Workflow == "" })
	if len(all) == 0 {
		return "pipelines: {}\n"
	}
	var out strings.Builder
	out.WriteString("# This changes what Headroom judges by, not what is deployed.\npipelines:\n")
	comment := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	for i, a := range all {
		if i == 0 || a.Workflow != all[i-1].Workflow {
			fmt.Fprintf(&out, "  %q:\n    stages:\n", a.Workflow)
		}
		fmt.Fprintf(&out, "      # %s: %s\n      # To deploy it, %s\n      %q: {job: %q, timeout: %s}\n",
			a.Verdict, a.Evidence, comment(a.Lever), cmp.Or(a.Stage, a.Job), a.Job, policy.FormatDuration(a.Proposed))
	}
	return out.String()
}
