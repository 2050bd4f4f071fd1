package runview

import (
	"cmp"
	"fmt"
	"slices"

	"headroom/alerts"
	"headroom/data"
	"headroom/data/provider/registry"
	"headroom/policy"
	"headroom/ui/internal/present"
	"headroom/ui/internal/text"
)

func (r Details) stages(p *present.Page, run *data.Run) {
	p.Section("Stages")
	r.stageBars(p, run)
}

// stageBars draws each job's usage, as its row in Jobs does.
func (r Details) stageBars(p *present.Page, run *data.Run) {
	const unlimited, stateWidth, figuresWidth, leastBar, longestBar = 120, 11, 24, 10, 30
	if len(run.Jobs) == 0 {
		p.Add(text.Dim.Of("No job was seen."))
		return
	}
	toCome, nameWidth := stagesToCome(r.Policy, run), 0
	for i := range run.Jobs {
		nameWidth = max(nameWidth, len(stageName(&run.Jobs[i])))
	}
	for _, stage := range toCome {
		nameWidth = max(nameWidth, len(stage.Name))
	}
	room := cmp.Or(p.Width, unlimited) - 1 - stateWidth - figuresWidth
	nameWidth = min(nameWidth, max(room-leastBar, leastBar))
	named := func(name string) text.Line { return present.SceneCell(name, nameWidth).Fit(nameWidth + 1) }
	for i := range run.Jobs {
		job := &run.Jobs[i]
		state := present.StateTone(job.State).Of(present.JobStateWord(job)).Fit(stateWidth)
		p.Lines = append(p.Lines, text.Join(named(stageName(job)), state, usageOf(alerts.JobUsage(r.Policy, job, r.Now), min(room-nameWidth, longestBar))))
	}
	for _, stage := range toCome {
		p.Lines = append(p.Lines, text.Join(named(stage.Name), text.Dim.Of("to come")))
	}
}

// stageName tells duplicates apart by their resources.
func stageName(job *data.Job) string {
	if job.Duplicate {
		return job.Resource.Name
	}
	return job.StageTitle()
}

func usageOf(u alerts.Usage, barWidth int) text.Line {
	if !u.Known {
		return text.Dim.Of(text.Span(u.Elapsed) + ", with no timeout")
	}
	return text.Join(present.UsageBar(u, barWidth), present.LevelTone(u.Level).Of(fmt.Sprintf("%4d%%", policy.Percent(u.Ratio))),
		text.Plain.Of(fmt.Sprintf("  %s of %s", text.Span(u.Elapsed), policy.FormatDuration(u.Timeout))))
}

func stagesToCome(p *policy.Policy, run *data.Run) []policy.Stage {
	if run.Over() || !run.Ticking() {
		return nil
	}
	pipeline, _ := p.Pipeline(run.Workflow)
	reached := -1
	for i := range run.Jobs {
		isItsStage := func(s policy.Stage) bool { return s.Name == run.Jobs[i].Stage }
		reached = max(reached, slices.IndexFunc(pipeline.Stages, isItsStage))
	}
	return pipeline.Stages[reached+1:]
}

// timeoutOrigin explains a timeout that is not simply the policy's.
func timeoutOrigin(job *data.Job) string {
	own, said := policy.FormatDuration(job.Timeout), "the policy names none"
	if job.PolicyTimeout > 0 {
		said = "the policy says " + policy.FormatDuration(job.PolicyTimeout)
	}
	switch job.Source {
	case policy.FromLogged:
		return fmt.Sprintf("The workflow logged %s; %s.", own, said)
	case policy.FromOverride:
		return fmt.Sprintf("An operator set %s; %s.", own, said)
	case policy.FromEnforced:
		enforcer := cmp.Or(job.Provider, registry.Logged).Title
		return fmt.Sprintf("%s enforces %s%s; %s.", enforcer, own, overAttempts(job), said)
	case policy.FromWait:
		return fmt.Sprintf("Its only known limit is the workflow's wait of %s.", own)
	case policy.FromDefault:
		return "Nothing that was read names a timeout, so the default applies."
	default:
		if job.Logged > job.Timeout {
			return fmt.Sprintf("The workflow logged %s, but %s.", policy.FormatDuration(job.Logged), said)
		}
	}
	return ""
}

func overAttempts(job *data.Job) string {
	if _, most := job.Attempt(); most > 1 {
		return fmt.Sprintf(" over %d attempts of %s", most, policy.FormatDuration(job.Resource.Timeout))
	}
	return ""
}
