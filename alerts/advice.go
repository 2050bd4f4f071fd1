package alerts

import (
	"cmp"
	"fmt"
	"strings"
	"time"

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
	p, rules, history := s.Policy, s.Policy.History, NewHistory(s)
	for _, t := range Trends(s, Filter{}, now) {
		proposed, enough := history.Propose(t.Workflow, t.Jobs[0].Job)
		if !enough {
			continue
		}
		pipeline, _ := p.Pipeline(t.Workflow)
		stage := pipeline.Stage(t.Stage)
		a := Advice{Trend: t, Proposed: min(proposed, pipeline.Timeout)}
		warnings, timeouts := a.countSpared(p, now)
		a.Evidence = fmt.Sprintf("of %d jobs, %d timed out and %d more went above %d%%; p95 %s, longest %s", *t.Count, timeouts, warnings,
			policy.Percent(p.Thresholds.Warning), policy.FormatDuration(t.P95.Round(time.Second)), policy.FormatDuration(t.Max.Round(time.Second)))
		switch {
		case float64(warnings+timeouts) >= rules.TightShare*float64(*t.Count) && a.Proposed > t.Budget:
			a.Verdict = "tight"
		case warnings+timeouts == 0 && *t.Count >= rules.WastefulCount && float64(*t.Max) < rules.WastefulBelow*float64(t.Budget):
			// Lowering can kill a job, so it keeps twice the usual room.
			if a.Verdict, a.Proposed = "wasteful", Comfortable(p, 2**t.Max); a.Proposed >= t.Budget {
				continue
			}
		default:
			continue
		}
		a.Lever = LeverAdvice(pipeline, stage, a.Proposed)
		if logged := t.Jobs[0].Job.Logged; logged > 0 && logged < a.Proposed && stage != nil && stage.Lever == policy.LeverJob {
			a.Lever += fmt.Sprintf(", and raise the %s that the workflow sends", policy.FormatDuration(logged))
		}
		if stage != nil && !stage.FieldSetsWait && a.Proposed > stage.Wait {
			a.Lever += fmt.Sprintf("; the workflow waits only %s, so it also needs connector_params", policy.FormatDuration(stage.Wait))
		}
		all = append(all, a)
	}
	return all
}

// countSpared returns how many jobs warned or timed out, and notes how many would not have.
func (a *Advice) countSpared(p *policy.Policy, now time.Time) (warnings, timeouts int) {
	for _, row := range a.Jobs {
		job := row.Job
		switch {
		case job.State == data.JobTimedOut:
			if timeouts++; a.Proposed > max(job.Duration, job.Timeout) {
				a.SparedTimeouts++
			}
		case measured(job) && JobUsage(p, job, now).Level > policy.OK:
			if warnings++; p.Thresholds.Level(float64(job.Duration)/float64(a.Proposed)) == policy.OK {
				a.SparedWarnings++
			}
		}
	}
	return warnings, timeouts
}

// Overlay writes advice as a policy file.
func Overlay(all []Advice) string {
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
