package ui

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"headroom/alerts"
	"headroom/data"
	"headroom/data/actions"
	"headroom/policy"
	"headroom/ui/internal/text"
)

// askTimeout asks for a timeout, and plans it by the lever that the stage has.
func (c *console) askTimeout(row alerts.Row) tea.Cmd {
	run := row.Run
	pipeline, _ := c.look.Policy.Pipeline(run.Workflow)
	stage := actions.StageAtIssue(pipeline, run, row.Job)
	if stage == nil {
		return c.say(text.Warn, "The policy names no lever for "+run.Workflow+", so an override would be ignored.")
	}
	proposal, basis := c.propose(run, stage)
	f := &form{console: c, title: "Change the timeout of " + stage.Job, intro: []text.Line{
		text.JoinWith(" · ", text.Plain.Of(c.Project), text.Plain.Of(run.Workflow), text.Plain.Of(run.Scene), text.Plain.Of(run.ShortID())), nil,
	}}
	if run.State.UnderWay() {
		f.intro = append(f.intro, text.Warn.Of("A running job's timeout cannot be changed; only a new launch gets the new one."))
	}
	f.intro = append(f.intro, text.Plain.Of(c.leverSentence(run, pipeline, stage)), text.Dim.Of(basis))
	f.add("timeout", policy.FormatDuration(proposal))
	f.add("reason", "")
	f.submit = func(values map[string]string) (step, error) {
		timeout, err := policy.ParseTimeout(values["timeout"])
		if stage.Lever == policy.LeverJob && strings.EqualFold(values["timeout"], "revert") {
			err = nil
		}
		return func() tea.Cmd {
			if stage.Lever != policy.LeverJob {
				return c.askLaunch(actions.Launch{Run: run, Stage: stage.Name, Timeout: timeout, CancelFirst: run.State.UnderWay()}, values["reason"])
			}
			request := actions.JobOverride{Workflow: run.Ref(), Job: stage.Job, Timeout: timeout}
			return c.ask(func(ctx context.Context) *actions.Plan { return c.Operator.PlanJobOverride(ctx, request) }, values["reason"], nil)
		}, err
	}
	return c.push(f)
}

func (c *console) leverSentence(run *data.Run, pipeline *policy.Pipeline, stage *policy.Stage) string {
	switch stage.Lever {
	case policy.LeverRedeploy:
		return "This timeout is written in the workflow, so only a redeploy changes it. The next step shows the change to make."
	case policy.LeverJob:
		sentence := "This pipeline ignores an override in its argument, so the lever is the Cloud Run job's own timeout. Afterwards, r relaunches the run."
		if slices.ContainsFunc(c.look.CloudJobs, func(j data.CloudJob) bool { return j.Name == stage.Job && j.Overridden() }) {
			sentence += " An override stands: type revert to end it."
		}
		return sentence
	default:
		field := stage.Field
		if stage.Lever == policy.LeverOverride {
			field = pipeline.Override.Field
		}
		if run.State.UnderWay() {
			return "The next step offers to cancel the run and relaunch it with " + field + " set."
		}
		return "The run is relaunched with " + field + " set."
	}
}

// propose suggests a timeout from the stage's history, and says on what basis.
func (c *console) propose(run *data.Run, stage *policy.Stage) (time.Duration, string) {
	p := c.look.Policy
	job := &data.Job{Name: stage.Job, Stage: stage.Name, Timeout: max(stage.Timeout, p.DefaultTimeout)}
	for i := range run.Jobs {
		if run.Jobs[i].Stage == stage.Name {
			job = &run.Jobs[i]
		}
	}
	now := job.Timeout
	if stage.FieldSetsWait {
		return min(alerts.Comfortable(p, max(job.Wait, stage.Wait)), stage.Timeout), fmt.Sprintf("The workflow now waits %s.", policy.FormatDuration(max(job.Wait, stage.Wait)))
	}
	if c.look.History != nil {
		if proposal, ok := c.look.History.Propose(run.Workflow, job); ok && proposal > now {
			return proposal, fmt.Sprintf("It is %s now. The stage's history would sit at %d%% of the value below.", policy.FormatDuration(now), policy.Percent(p.History.TargetUsage))
		}
	}
	return alerts.Comfortable(p, now), fmt.Sprintf("It is %s now. History has no better value, so the one below only adds room.", policy.FormatDuration(now))
}
