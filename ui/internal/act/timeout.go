package act

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"headroom/alerts"
	"headroom/data"
	"headroom/data/actions"
	"headroom/policy"
	"headroom/ui/internal/dialog"
	"headroom/ui/internal/pane"
	"headroom/ui/internal/present"
	"headroom/ui/internal/text"
)

// Timeout asks for another timeout for the row's stage.
func (m *Model) Timeout(row alerts.Row) pane.Effects {
	renderer, run := &m.env.Renderer, row.Run
	planner, err := actions.NewTimeoutPlanner(renderer.Snapshot, run, row.Job)
	if err != nil {
		return pane.Say(text.Warn, "The timeout cannot be changed: "+err.Error()+".")
	}
	suggestion, basis := suggestTimeout(renderer, run, planner.Stage)

	subject := text.JoinWith(" · ", text.Plain.Of(renderer.Project),
		text.Plain.Of(run.Workflow), text.Plain.Of(run.Scene), text.Plain.Of(run.ShortID()))
	if planner.Stage.Lever == policy.LeverRedeploy {
		intro := []text.Line{subject, text.Plain.Of(planner.Explain() + " Only later runs get the new one.")}
		return m.showPatch(redeploy{planner: planner, intro: intro, timeout: suggestion, basis: basis})
	}
	intro := []text.Line{subject, nil}
	if run.State.UnderWay() {
		const warning = "A running job's timeout cannot be changed; only a new launch gets the new one."
		intro = append(intro, text.Warn.Of(warning))
	}
	intro = append(intro, text.Plain.Of(planner.Explain()), text.Dim.Of(basis))

	form := &dialog.Form{Title: "Change the timeout of " + planner.Stage.Job, Intro: intro}
	form.Add("timeout", policy.FormatDuration(suggestion))
	form.Add("reason", "")
	form.Submit = func(values map[string]string) (pane.Effects, error) {
		request, err := planner.Request(values["timeout"])
		if err != nil {
			return nil, err
		}
		return m.askTimeout(request, values["reason"]), nil
	}
	return pane.Open(form)
}

func (m *Model) askTimeout(request actions.TimeoutRequest, reason string) pane.Effects {
	if launch, ok := request.(actions.Launch); ok { // it may need a way through its checks
		return m.askLaunch(launch, reason)
	}
	plan := func(ctx context.Context) *actions.Plan { return m.operator.PlanTimeout(ctx, request) }
	return m.ask(question{plan: plan, reason: reason})
}

// suggestTimeout goes by the stage's history if it can, and says on what basis.
func suggestTimeout(
	renderer *present.Renderer, run *data.Run, stage *policy.Stage,
) (timeout time.Duration, basis string) {
	rules := renderer.Policy
	job := latestJob(rules, run, stage)
	if stage.FieldSetsWait {
		wait := max(job.Wait, stage.Wait)
		basis = "The workflow now waits " + policy.FormatDuration(wait) + "."
		longer := alerts.Comfortable(rules, wait)
		return min(longer, cmp.Or(stage.Timeout, longer)), basis
	}
	// A job's timeout covers all of Cloud Run's attempts, but a lever sets that of each.
	if resource := job.Resource; resource != nil && resource.Limit() > resource.Timeout {
		basis = "Each attempt has " + policy.FormatDuration(resource.Timeout) + " now. The one below only adds room."
		return alerts.Comfortable(rules, resource.Timeout), basis
	}
	basis = "It is " + policy.FormatDuration(job.Timeout) + " now. "
	if renderer.History != nil {
		proposal, enough := renderer.History.Propose(run.Workflow, job)
		if enough && proposal > job.Timeout {
			basis += fmt.Sprintf("Nearly all past jobs would have used at most %d%% of the timeout below.",
				policy.Percent(rules.History.TargetUsage))
			return proposal, basis
		}
	}
	basis += "Past jobs suggest no better value, so the one below only adds room."
	return alerts.Comfortable(rules, job.Timeout), basis
}

// latestJob is the run's last job of a stage, or else what the policy expects of one.
func latestJob(rules *policy.Policy, run *data.Run, stage *policy.Stage) *data.Job {
	for i := len(run.Jobs) - 1; i >= 0; i-- {
		if run.Jobs[i].Stage == stage.Name || run.Jobs[i].Unlogged && run.Jobs[i].Name == stage.Job {
			return &run.Jobs[i]
		}
	}
	return &data.Job{Name: stage.Job, Stage: stage.Name, Timeout: max(stage.Timeout, rules.DefaultTimeout)}
}
