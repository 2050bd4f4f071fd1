package actions

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"headroom/data"
	"headroom/policy"
)

// JobOverride asks to change a Cloud Run job's own task timeout.
type JobOverride struct {
	Workflow data.WorkflowRef
	// Job is the job's name, or its stage's.
	Job string
	// Timeout is the new one; zero reverts to the original.
	Timeout time.Duration
}

// slipFactor is how much lower a timeout must be to look like a slip.
const slipFactor = 10

// user is a stage that launches a Cloud Run job.
type user struct {
	pipeline string
	stage    *policy.Stage
}

func (o *Operator) usersOf(job string) (users []user) {
	for _, pipeline := range o.Policy.Pipelines {
		for i := range pipeline.Stages {
			if pipeline.Stages[i].Job == job {
				users = append(users, user{pipeline.Name, &pipeline.Stages[i]})
			}
		}
	}
	return users
}

// PlanJobOverride plans a standing override, or its revert.
func (o *Operator) PlanJobOverride(ctx context.Context, request JobOverride) *Plan {
	pipeline, _ := o.Policy.Pipeline(request.Workflow.Name)
	stage := &policy.Stage{Job: request.Job, Wait: o.Policy.ConnectorWait}
	at := slices.IndexFunc(pipeline.Stages, func(s policy.Stage) bool { return s.Job == request.Job || s.Name == request.Job })
	if at >= 0 {
		stage = &pipeline.Stages[at]
	}
	again := func(ctx context.Context) *Plan { return o.PlanJobOverride(ctx, request) }
	plan := o.newPlan("Change the job", "Change the timeout of "+stage.Job, data.ActionJobOverride, again)
	if request.Timeout == 0 {
		plan = o.newPlan("Revert", "Revert the timeout of "+stage.Job, data.ActionJobRevert, again)
	}
	plan.aboutPipeline(request.Workflow, "")
	plan.record.Job = stage.Job
	switch {
	case at < 0 && len(pipeline.Stages) > 0:
		var jobs []string
		for _, s := range pipeline.Stages {
			jobs = append(jobs, s.Job)
		}
		return plan.refuse("job", fmt.Sprintf("%s does not launch %s: %s", pipeline.Name, request.Job, policy.Suggest(request.Job, jobs)))
	case request.Timeout > o.Policy.MaxJobTimeout:
		return plan.refuse("timeout", "Cloud Run allows at most "+policy.FormatDuration(o.Policy.MaxJobTimeout))
	case request.Timeout > pipeline.Timeout:
		return plan.refuse("timeout", fmt.Sprintf("%s is above the limit of %s for %s", policy.FormatDuration(request.Timeout), policy.FormatDuration(pipeline.Timeout), pipeline.Name))
	case request.Timeout > 0 && stage.Lever == policy.LeverOverride && stage.PassesTimeout:
		return plan.refuse("lever", "the workflow passes its own timeout, which beats the job's: override a run instead")
	case request.Timeout > 0 && (stage.CloudBuild || stage.PassesTimeout):
		plan.Snippet = redeploySnippet(stage, request.Timeout)
		return plan.refuse("lever", fmt.Sprintf("the timeout of %s is written in the workflow, so only a redeploy changes it", stage.Job))
	}
	job, err := o.Cloud.CloudJob(ctx, request.Workflow.Location, stage.Job)
	if err != nil {
		return plan.refuse("job", data.Explain(err))
	}
	timeout, override := request.Timeout, o.nextOverride(job, request.Timeout)
	switch {
	case timeout == 0 && job.Override.Original == 0:
		return plan.refuse("override", job.Name+" has no standing override")
	case timeout == 0:
		if timeout = job.Override.Original; !job.Overridden() {
			plan.Checks = append(plan.Checks, Check{Name: "override", Verdict: Blocked, Detail: "someone changed the timeout after the override, and a revert would undo their change"})
		}
	case timeout == job.Timeout:
		return plan.refuse("timeout", fmt.Sprintf("%s already has a timeout of %s", job.Name, policy.FormatDuration(timeout)))
	case timeout < job.Timeout/slipFactor:
		plan.Checks = append(plan.Checks, Check{Name: "timeout", Verdict: Blocked, Detail: "this is under a tenth of the present timeout, so later launches would fail: is a unit missing?"})
	case timeout < job.Timeout:
		plan.Checks = append(plan.Checks, Check{Name: "timeout", Verdict: Warned, Detail: "this lowers the timeout"})
	}
	plan.basis["the job's timeout"] = policy.FormatDuration(job.Timeout)
	plan.record.Change = fmt.Sprintf("task timeout: %s → %s", policy.FormatDuration(job.Timeout), policy.FormatDuration(timeout))
	plan.fact("Change", fmt.Sprintf("%s, for each of %d attempts", plan.record.Change, job.Retries+1))
	o.describeReach(plan, job, request)
	if request.Timeout > 0 {
		plan.Checks = append(plan.Checks, o.checkWait(ctx, plan, request, stage)...)
	}
	plan.apply = func(ctx context.Context, _ string) Result {
		defer o.Board.Refresh()
		err := o.Cloud.SetJobTimeout(ctx, job, timeout, override)
		if !data.Rejected(err) {
			err = o.awaitJobTimeout(ctx, job, timeout, err)
		}
		return outcomeOf(err, fmt.Sprintf("%s now has a timeout of %s", job.Name, policy.FormatDuration(timeout)))
	}
	return plan
}

// nextOverride keeps the first original value through any number of changes.
func (o *Operator) nextOverride(job data.CloudJob, timeout time.Duration) data.JobOverride {
	now := o.Cloud.Now()
	next := data.JobOverride{Original: job.Timeout, Timeout: timeout, Since: now, Changed: now, By: o.Who}
	if job.Overridden() {
		next.Original, next.Since = job.Override.Original, job.Override.Since
	}
	if timeout == 0 || timeout == next.Original {
		return data.JobOverride{}
	}
	return next
}

func (o *Operator) describeReach(plan *Plan, job data.CloudJob, request JobOverride) {
	pipelines := []string{request.Workflow.Name}
	for _, u := range o.usersOf(job.Name) {
		if !u.stage.PassesTimeout && !slices.Contains(pipelines, u.pipeline) {
			pipelines = append(pipelines, u.pipeline)
		}
	}
	plan.Checks = append(plan.Checks, Check{Name: "reach", Verdict: Warned, Detail: fmt.Sprintf(
		"this affects every later launch of %s, by every pipeline that uses it (%s); a job that is already running keeps its timeout", job.Name, strings.Join(pipelines, ", "))})
}

// checkWait blocks a timeout that outlasts the workflow's patience.
func (o *Operator) checkWait(ctx context.Context, plan *Plan, request JobOverride, stage *policy.Stage) []Check {
	return o.runProbes(ctx, probe{"wait", func(ctx context.Context) ([]Check, error) {
		workflow, err := o.Cloud.Workflow(ctx, request.Workflow)
		wait := waitOf(stage, workflow.Source)
		for _, u := range o.usersOf(stage.Job) {
			if u.pipeline != request.Workflow.Name && !u.stage.PassesTimeout {
				other, _ := o.Cloud.Workflow(ctx, data.WorkflowRef{Location: request.Workflow.Location, Name: u.pipeline})
				wait = min(wait, waitOf(u.stage, other.Source))
			}
		}
		if request.Timeout <= wait {
			return orPassed(nil, "the workflow waits "+policy.FormatDuration(wait)), err
		}
		plan.Snippet = waitSnippet(stage.Job, request.Timeout)
		return []Check{{Verdict: Blocked, Detail: fmt.Sprintf(
			"the workflow waits only %s; past that it can launch a duplicate job and wipe the outputs. Give it the connector_params change first", policy.FormatDuration(wait))}}, nil
	}})
}

// awaitJobTimeout reads the job back, which also settles a lost reply.
func (o *Operator) awaitJobTimeout(ctx context.Context, job data.CloudJob, timeout time.Duration, sendErr error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), o.Policy.Actions.CheckTimeout)
	defer cancel()
	for {
		if now, err := o.Cloud.CloudJob(ctx, job.Location, job.Name); err == nil && now.Timeout == timeout {
			return nil
		}
		if !o.nextPoll(ctx) {
			if sendErr != nil {
				return sendErr
			}
			return fmt.Errorf("the change was accepted, but %s does not show it yet", job.Name)
		}
	}
}
