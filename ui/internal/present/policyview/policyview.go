// Package policyview lays out the policy, the advice on it, and where the deployment differs from it.
package policyview

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"headroom/alerts/drift"
	"headroom/alerts/trends"
	"headroom/policy"
	"headroom/ui/internal/present"
	"headroom/ui/internal/text"
)

// StageColumns are the columns of the table that sets each stage's timeouts side by side.
func StageColumns() []text.Column[drift.Drift] {
	beside := func(d, want time.Duration) text.Line {
		if d > 0 && d < want {
			return text.Warn.Of(policy.FormatDuration(d))
		}
		return present.DurationCell(d)
	}
	return []text.Column[drift.Drift]{
		{Title: "PIPELINE", Width: 16, Grow: 8, Cell: func(d drift.Drift, w int) text.Line {
			return present.PipelineCell(d.Workflow, w)
		}},
		{Title: "STAGE", Width: 15, Grow: 7, Cell: func(d drift.Drift, w int) text.Line {
			return present.StageCell(d.Workflow, d.Stage, w)
		}},
		{Title: "POLICY", Width: 6, Right: true, Cell: func(d drift.Drift, _ int) text.Line {
			return present.DurationCell(d.Policy)
		}},
		{Title: "LOGGED", Width: 6, Right: true, Cell: func(d drift.Drift, _ int) text.Line {
			return beside(d.Logged, d.Policy)
		}},
		{Title: "ENFORCED", Width: 8, Right: true, Cell: func(d drift.Drift, _ int) text.Line {
			return beside(d.Enforced, d.Policy)
		}},
		{Title: "WAIT", Width: 6, Right: true, Cell: func(d drift.Drift, _ int) text.Line {
			return beside(d.Wait, cmp.Or(d.Policy, d.Logged, d.Enforced))
		}},
	}
}

// AdviceColumns are the columns of the advice table.
func AdviceColumns() []text.Column[trends.Advice] {
	type advice = trends.Advice
	return []text.Column[advice]{
		{Title: "PIPELINE", Width: 14, Grow: 10, Cell: func(a advice, w int) text.Line {
			return present.PipelineCell(a.Workflow, w)
		}},
		{Title: "STAGE", Width: 12, Grow: 10, Cell: func(a advice, _ int) text.Line { return present.OrDash(a.Stage) }},
		{Title: "VERDICT", Width: 8, Cell: func(a advice, _ int) text.Line { return text.Warn.Of(a.Verdict) }},
		{Title: "NOW", Width: 6, Right: true, Cell: func(a advice, _ int) text.Line { return present.DurationCell(a.Budget) }},
		{Title: "PROPOSED", Width: 8, Right: true, Cell: func(a advice, _ int) text.Line {
			return text.Strong.Of(policy.FormatDuration(a.Proposed))
		}},
		{Title: "WOULD AVOID", Width: 22, Grow: 20, Cell: func(a advice, _ int) text.Line {
			return text.Plain.Of(avoided(a))
		}},
	}
}

// avoided gives the timeouts as a range, since the length of a job that timed out is not known.
func avoided(a trends.Advice) string {
	if a.SparedTimeouts > 0 {
		return "0 to " + text.Count(a.SparedTimeouts, "timeout")
	}
	return text.Count(a.SparedWarnings, "warning")
}

// Advice gives the evidence for a proposal, and says where the timeout is set.
func Advice(a trends.Advice) []text.Line {
	gain := text.Count(a.SparedWarnings, "warning")
	if a.SparedTimeouts > 0 {
		gain += " and " + avoided(a)
	}
	return []text.Line{
		text.Plain.Of(fmt.Sprintf("%s: %s.", a.Job, a.Evidence)),
		text.Plain.Of(fmt.Sprintf("%s would have avoided %s.", policy.FormatDuration(a.Proposed), gain)),
		text.Plain.Of("To deploy it, " + a.Lever + "."),
	}
}

// SettingColumns are the columns of the effective policy.
func SettingColumns() []text.Column[policy.Setting] {
	return []text.Column[policy.Setting]{
		{Title: "KEY", Width: 40, Grow: 50, Cell: func(s policy.Setting, _ int) text.Line {
			return text.Plain.Of(s.Key)
		}},
		{Title: "FROM", Width: 14, Grow: 14, Cell: func(s policy.Setting, _ int) text.Line {
			if s.Where() == "built-in" {
				return text.Dim.Of(s.Where())
			}
			return text.Accent.Of(s.Where())
		}},
		{Title: "VALUE", Width: 16, Grow: 200, Cell: func(s policy.Setting, _ int) text.Line {
			return text.Strong.Of(s.Value)
		}},
	}
}

// Budgets sums a pipeline's stage timeouts: those of the written policy, and all.
func Budgets(pipeline *policy.Pipeline) (written, all time.Duration, writtenStages int) {
	for _, stage := range pipeline.Stages {
		all += stage.Timeout
		if !stage.Unwritten && stage.Timeout > 0 {
			written += stage.Timeout
			writtenStages++
		}
	}
	return written, all, writtenStages
}

func inBothUnits(d time.Duration) string {
	d = d.Round(time.Millisecond)
	return fmt.Sprintf("%v s (%s)", d.Seconds(), policy.FormatDuration(d))
}

func inSeconds(retry policy.Retry) string {
	var words []string
	for _, delay := range retry.Delays() {
		words = append(words, fmt.Sprint(delay.Round(time.Millisecond).Seconds()))
	}
	if len(words) == 0 {
		return "none"
	}
	total := retry.Overhead().Round(time.Millisecond)
	return fmt.Sprintf("waits of %s s; %v s in all", strings.Join(words, ", "), total.Seconds())
}

// Explain computes what a pipeline's policy comes to.
func Explain(p *policy.Policy, pipeline *policy.Pipeline, width int) []text.Line {
	page := &present.Page{Width: width}
	page.Add(text.Strong.Of(pipeline.Name))
	page.Field("Run", text.Plain.Of(fmt.Sprintf("at most %s, with a warning past %s",
		policy.FormatDuration(pipeline.Timeout), policy.FormatDuration(p.SoftTimeout))))
	written, all, stages := Budgets(pipeline)
	if all != written {
		page.Field("Budget", text.Plain.Of(fmt.Sprintf("%s over %s; %s with those that only the workflow names",
			inBothUnits(written), text.Count(stages, "written stage"), inBothUnits(all))))
	} else if all > 0 {
		page.Field("Budget", text.Plain.Of(inBothUnits(all)+" over "+text.Count(stages, "stage")))
	}
	shared := inSeconds(p.RetryFor(pipeline, nil, ""))
	page.Field("Retries", text.Plain.Of(shared))
	for _, tier := range slices.Sorted(maps.Keys(p.TierRetry)) {
		page.Field("", text.Plain.Of("tier "+tier+": "+inSeconds(p.RetryFor(pipeline, nil, tier))))
	}
	bound := p.LaunchBound()
	plain, jittered := bound.WorstCase()
	page.Field("Launch", text.Plain.Of(fmt.Sprintf(
		"Headroom's call to start a run takes at worst %s, or %s with jitter: %d attempts of %s, and %s",
		inBothUnits(plain), inBothUnits(jittered),
		len(bound.Retry.Delays())+1, policy.FormatDuration(bound.Timeout), inSeconds(bound.Retry))))
	for i := range pipeline.Stages {
		stage := &pipeline.Stages[i]
		page.Section(stage.Name + " (" + stage.Job + ")")
		page.Field("Timeout", text.Plain.Of(stageBudget(p, stage)))
		if own := inSeconds(p.RetryFor(pipeline, stage, "")); own != shared {
			page.Field("Retries", text.Plain.Of(own))
		}
		if stage.Polling.MaxRetries != nil {
			page.Field("Polling", text.Plain.Of("for its marker, with "+inSeconds(stage.Polling.Over(p.Retry))))
		}
		page.Field("To change", text.Plain.Of(pipeline.LeverAdvice(stage, 0)))
	}
	return page.Lines
}

func stageBudget(p *policy.Policy, stage *policy.Stage) string {
	if stage.Timeout == 0 && stage.Unwritten {
		return "none in the policy, so the limit that its service enforces"
	}
	if stage.Timeout == 0 {
		var choices []string
		for _, table := range []map[string]time.Duration{p.BundleTier, p.SceneComplexity} {
			shortestFirst := func(a, b string) int { return cmp.Or(cmp.Compare(table[a], table[b]), cmp.Compare(a, b)) }
			for _, name := range slices.SortedFunc(maps.Keys(table), shortestFirst) {
				choices = append(choices, fmt.Sprintf("%s %v s", name, table[name].Seconds()))
			}
		}
		return "adaptive, by bundle_tier or scene_complexity: " + strings.Join(choices, ", ")
	}
	words := inBothUnits(stage.Timeout)
	if stage.Unwritten {
		words += ", from the workflow and not the written policy"
	}
	if stage.Wait > 0 && stage.Wait < stage.Timeout {
		words += "; the workflow waits only " + policy.FormatDuration(stage.Wait)
	}
	return words
}
