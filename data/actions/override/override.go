// Package override changes a Cloud Run job's own timeout, and reverts it. An override with a
// lease lasts for one launch. One without a lease lasts until someone reverts it.
package override

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"headroom/data"
	"headroom/data/actions"
	"headroom/data/actions/internal/deployment"
	"headroom/policy"
)

// Cloud is where a Cloud Run job is read and changed.
type Cloud interface {
	deployment.Cloud
	CloudJob(ctx context.Context, location, name string) (data.CloudJob, error)
	SetJobTimeout(ctx context.Context, seen data.CloudJob, timeout time.Duration, override data.JobOverride) error
}

// Overrider plans overrides and their reverts.
type Overrider struct {
	*actions.Operator
	cloud Cloud
}

// New returns an operator's Overrider.
func New(o *actions.Operator, cloud Cloud) *Overrider { return &Overrider{Operator: o, cloud: cloud} }

// Request asks to change a Cloud Run job's own task timeout.
type Request struct {
	Workflow data.WorkflowRef
	// Job is the job's name, or its stage's.
	Job string
	// Timeout is the new one; zero reverts to the original.
	Timeout time.Duration
	// For is how long until it should be reverted; zero is the policy's time.
	For time.Duration

	// leased is set for an override that is part of one launch.
	leased bool
}

const (
	// typoFactor is how much lower a timeout must be to look like a typing mistake.
	typoFactor = 10
	// usualGPULimit is Cloud Run's limit for a task with a GPU. Some projects are allowed more.
	usualGPULimit = time.Hour
)

// pipelineStage is a stage, with the name of its pipeline.
type pipelineStage struct {
	pipeline string
	stage    *policy.Stage
}

// otherStagesOf lists the stages of other pipelines that get their timeout from a job.
func (o *Overrider) otherStagesOf(job string, own data.WorkflowRef) (stages []pipelineStage) {
	board := o.Board.View().Snapshot
	var names []string
	for _, pipeline := range o.Policy.Pipelines {
		if !o.Board.View().Lacks(pipeline.Name) {
			names = append(names, pipeline.Name)
		}
	}
	for _, revision := range board.LatestRevisions() {
		if revision.Location == own.Location && !slices.Contains(names, revision.Name) {
			names = append(names, revision.Name)
		}
	}
	for _, name := range names {
		pipeline := deployment.Last(board, data.WorkflowRef{Project: own.Project, Location: own.Location, Name: name}).Pipeline("")
		for i, stage := range pipeline.Stages {
			if name != own.Name && stage.Job == job && !stage.PassesTimeout && !stage.CloudBuild {
				stages = append(stages, pipelineStage{pipeline: name, stage: &pipeline.Stages[i]})
			}
		}
	}
	return stages
}

func (r Request) reverts() bool { return r.Timeout == 0 }

// Plan plans an override without a lease, or its revert.
func (o *Overrider) Plan(ctx context.Context, request Request) *actions.Plan {
	plan, _ := o.plan(ctx, request)
	return plan
}

// plan also returns the job as it was read, unless the plan is refused.
func (o *Overrider) plan(ctx context.Context, request Request) (plan *actions.Plan, job data.CloudJob) {
	deployed, readErr := deployment.Read(ctx, o.cloud, o.Board.View().Snapshot, request.Workflow)
	pipeline := deployed.Pipeline("")
	written, _ := o.Policy.Pipeline(pipeline.Name)
	stage, named := o.stageOfJob(pipeline, request.Job)
	plan = o.newJobPlan(request, stage.Job)
	project, location := deployed.PlaceOf(stage)
	switch {
	case !named && (len(written.Stages) > 0 || deployed.NamesEveryJob()):
		return plan.Refuse("job", unknownJob(pipeline, request.Job)), job
	case data.ProjectsDiffer(project, o.Project):
		return plan.Refuse("job", fmt.Sprintf("the workflow starts %s in the project %s", stage.Job, project)), job
	case request.reverts():
	case request.Timeout > o.Policy.MaxJobTimeout:
		return plan.Refuse("timeout", "Cloud Run allows at most "+policy.FormatDuration(o.Policy.MaxJobTimeout)), job
	case request.Timeout > pipeline.Timeout:
		return plan.Refuse("timeout", fmt.Sprintf("%s is above the limit of %s for %s",
			policy.FormatDuration(request.Timeout), policy.FormatDuration(pipeline.Timeout), pipeline.Name)), job
	case pipeline.TimeoutField(stage) != "" && stage.PassesTimeout:
		return plan.Refuse("lever",
			"the workflow passes its own timeout, which beats the job's: override a run instead"), job
	case stage.CloudBuild || stage.PassesTimeout:
		deployed.ShowPatch(plan, stage, request.Timeout)
		return plan.Refuse("lever",
			"the timeout of "+stage.Job+" is written in the workflow, so only a redeploy changes it"), job
	}

	job, err := o.cloud.CloudJob(ctx, location, stage.Job)
	switch {
	case err != nil:
		return plan.Refuse("job", data.Explain(err)), job
	case request.reverts():
		return o.revert(plan, job, request.Workflow), job
	case request.Timeout == job.Timeout && !request.keepsOverride(job):
		return plan.Refuse("timeout", job.Name+" already has a timeout of "+policy.FormatDuration(job.Timeout)), job
	}

	if location != request.Workflow.Location {
		plan.AddFact("Job", job.Name+" in "+location)
	}
	others := o.otherStagesOf(job.Name, request.Workflow)
	reach := everyLaterExecution
	if request.leased {
		reach = "until it is restored, this affects every new execution of"
		changesTimeout(plan, job, timeoutUnder(job, append(job.Overrides(o.Policy), o.newOverride("", request.Timeout, 0))))
	} else {
		o.withoutLease(plan, job, request)
	}
	plan.Checks = append(plan.Checks, checkNewTimeout(job, request)...)
	if job.GPU && request.Timeout > usualGPULimit {
		detail := "Cloud Run may refuse more than " + policy.FormatDuration(usualGPULimit) +
			" for a job with a GPU; if it does, nothing changes"
		plan.Checks = append(plan.Checks, actions.Check{Name: "timeout", Verdict: actions.Warned, Detail: detail})
	}
	plan.Checks = append(plan.Checks, checkReach(job, request.Workflow, others, reach))
	wait := shortestWait(stage, others)
	withRetries := data.TaskLimit{Timeout: request.Timeout, Retries: job.Retries}.Total()
	switch {
	case wait > 0 && request.Timeout > wait:
		deployed.ShowPatch(plan, stage, request.Timeout)
		plan.Checks = append(plan.Checks, waitTooShort(wait, plan.Snippet))
	case wait > 0 && withRetries > wait:
		plan.Checks = append(plan.Checks, waitMissesRetries(wait, withRetries))
	default:
		plan.Checks = append(plan.Checks, waitSuffices(wait, cmp.Or(readErr, deployed.Err)))
	}
	return plan, job
}

// keepsOverride reports whether a request for the timeout that a job has would make it last longer.
func (r Request) keepsOverride(job data.CloudJob) bool {
	return job.Overridden() && (r.leased || r.For > 0)
}

// withoutLease makes a plan set the override that lasts until it is reverted. One at the original timeout ends it.
func (o *Overrider) withoutLease(plan *actions.Plan, job data.CloudJob, request Request) {
	lasts := cmp.Or(request.For, o.Policy.Actions.OverrideFor)
	override := o.newOverride("", request.Timeout, lasts)
	overrides := with(override)(job.Overrides(o.Policy))
	ends := request.Timeout == job.OriginalTimeout()
	if ends {
		overrides = without(override.ID)(overrides)
	}
	timeout := timeoutUnder(job, overrides)
	changesTimeout(plan, job, timeout)
	done := job.Name + " now has a timeout of " + policy.FormatDuration(timeout)
	if !ends {
		plan.Record.Until = override.RevertBy
		within := policy.FormatDuration(lasts)
		plan.AddFact("Revert by", within+" from now; after that every console warns, until it is reverted")
		done += ", to revert by " + within + " from now; " + o.RevertCommand(job.Name) + " reverts it"
	}
	plan.OnApply(func(ctx context.Context, _ string) actions.Result {
		return actions.OutcomeOf(o.set(ctx, job, timeout, overrides), done)
	})
}

// changesTimeout says that a plan gives a job a timeout.
func changesTimeout(p *actions.Plan, job data.CloudJob, timeout time.Duration) {
	before := policy.FormatDuration(job.Timeout)
	p.Basis["the job's timeout"] = before
	p.Record.Change = fmt.Sprintf("task timeout: %s → %s", before, policy.FormatDuration(timeout))
	p.AddFact("Change", p.Record.Change+attemptsNote(job))
}

// stageOfJob finds a stage by its name or its job's, and makes one up if the policy names none.
func (o *Overrider) stageOfJob(pipeline *policy.Pipeline, name string) (stage *policy.Stage, named bool) {
	for i, s := range pipeline.Stages {
		if s.Job == name || s.Name == name {
			return &pipeline.Stages[i], true
		}
	}
	return &policy.Stage{Job: name, Wait: o.Policy.ConnectorWait}, false
}

func (o *Overrider) newJobPlan(request Request, job string) *actions.Plan {
	again := func(ctx context.Context) *actions.Plan { return o.Plan(ctx, request) }
	plan := o.NewPlan("Change the job", "Change the timeout of "+job, data.ActionJobOverride, again)
	if request.reverts() {
		plan = o.NewPlan("Revert", "Revert the timeout of "+job, data.ActionJobRevert, again)
	}
	plan.AboutPipeline(request.Workflow, data.Subject{})
	plan.Record.Job = job
	return plan
}

func unknownJob(pipeline *policy.Pipeline, name string) string {
	var jobs []string
	for _, stage := range pipeline.Stages {
		jobs = append(jobs, stage.Job)
	}
	return fmt.Sprintf("%s does not start %s: %s", pipeline.Name, name, policy.Suggest(name, jobs))
}

func attemptsNote(job data.CloudJob) string {
	if job.Retries == 0 {
		return ""
	}
	return fmt.Sprintf("; Cloud Run tries a task up to %d times, and each try gets this long", job.Retries+1)
}

func checkNewTimeout(job data.CloudJob, request Request) []actions.Check {
	switch {
	case request.Timeout < job.Timeout/typoFactor:
		const detail = "this is under a tenth of the present timeout, so the job would fail from now on: " +
			"is a unit missing?"
		return []actions.Check{{Name: "timeout", Verdict: actions.Blocked, Detail: detail, Lasting: true}}
	case request.Timeout < job.Timeout && request.leased && job.Overridden():
		const detail = "another override is longer, and the longest applies"
		return []actions.Check{{Name: "timeout", Verdict: actions.Warned, Detail: detail}}
	case request.Timeout < job.Timeout:
		return []actions.Check{{Name: "timeout", Verdict: actions.Warned, Detail: "this lowers the timeout"}}
	}
	return nil
}

const everyLaterExecution = "this affects every later execution of"

// checkReach warns of the pipelines that share the job. The workflow's name may be empty.
func checkReach(job data.CloudJob, own data.WorkflowRef, others []pipelineStage, reach string) actions.Check {
	pipelines := strings.Fields(own.Name)
	for _, other := range others {
		pipelines = append(pipelines, other.pipeline)
	}
	return actions.Check{Name: "reach", Verdict: actions.Warned, Detail: fmt.Sprintf(
		"%s %s, by every pipeline that uses it (%s); one that is already running keeps its timeout",
		reach, job.Name, cmp.Or(strings.Join(slices.Compact(pipelines), ", "), "none is known"))}
}

// shortestWait is the least that any pipeline waits for a stage's job, or zero if none waits.
func shortestWait(stage *policy.Stage, others []pipelineStage) time.Duration {
	wait := stage.Wait
	for _, other := range others {
		if other.stage.Wait > 0 {
			wait = min(cmp.Or(wait, other.stage.Wait), other.stage.Wait)
		}
	}
	return wait
}

func waitTooShort(wait time.Duration, patch string) actions.Check {
	detail := "the workflow waits only " + policy.FormatDuration(wait) + "; " + deployment.PastTheWait +
		". Raise its connector_params.timeout first"
	if patch != "" {
		detail += ", or deploy the patch, which sets both the timeout and the wait"
	}
	return actions.Check{Name: "wait", Verdict: actions.Blocked, Detail: detail, Lasting: true}
}

func waitMissesRetries(wait, withRetries time.Duration) actions.Check {
	return actions.Check{Name: "wait", Verdict: actions.Warned, Detail: fmt.Sprintf(
		"the workflow waits %s, but with its retries the job can take %s, and would then be left behind",
		policy.FormatDuration(wait), policy.FormatDuration(withRetries))}
}

// waitSuffices passes a wait only if the source could be read.
func waitSuffices(wait time.Duration, unread error) actions.Check {
	switch {
	case unread != nil:
		return actions.Check{Name: "wait", Verdict: actions.Unchecked, Detail: data.Explain(unread)}
	case wait == 0:
		return actions.Check{Name: "wait", Verdict: actions.Passed, Detail: "the workflow's call does not wait for the job"}
	}
	return actions.Check{Name: "wait", Verdict: actions.Passed, Detail: "the workflow waits " + policy.FormatDuration(wait)}
}
