// Package cancel stops a run, and the jobs that would go on without it.
package cancel

import (
	"context"
	"fmt"
	"slices"

	"headroom/data"
	"headroom/data/actions"
	"headroom/data/actions/internal/blocker"
	"headroom/data/actions/internal/livework"
	"headroom/data/actions/internal/pace"
	"headroom/data/coverage"
	"headroom/data/definition"
	"headroom/policy"
)

// Cloud is where runs and their resources are found and stopped.
type Cloud interface {
	livework.Cloud
	blocker.Cloud
	Execution(ctx context.Context, ref data.WorkflowRef, id string) (data.Execution, error)
	CancelExecution(ctx context.Context, ref data.WorkflowRef, id string) error
	Resource(ctx context.Context, r data.Resource) (data.Resource, error)
	CancelResource(ctx context.Context, r data.Resource) error
}

// Canceller plans cancellations, and stops runs and jobs for other actions.
type Canceller struct {
	*actions.Operator
	cloud Cloud
	// lists is the cloud, or the lists that a batch shares.
	lists   livework.Cloud
	inBatch bool
	// jobStops and pages are shared by all of an operator's cancellations.
	jobStops, pages pace.Limit
}

// New returns an operator's Canceller.
func New(o *actions.Operator, cloud Cloud) *Canceller {
	return &Canceller{
		Operator: o, cloud: cloud, lists: cloud,
		jobStops: pace.PerMinute(o.Policy.Actions.JobStopsPerMinute), pages: pace.PerMinute(o.Policy.Actions.JobPagesPerMinute),
	}
}

// ForBatch returns a Canceller for the members of one batch.
func (c *Canceller) ForBatch() *Canceller {
	member := *c
	member.lists, member.inBatch = livework.Share(c.cloud, c.pages), true
	return &member
}

// refresh leaves it to a batch to read every source again, once.
func (c *Canceller) refresh() {
	if !c.inBatch {
		c.Board.Refresh()
	}
}

const alreadyEnded = "already ended"

// HasNothingToStop reports whether a run has ended, and started nothing that could go on.
func HasNothingToStop(run *data.Run) bool {
	hasChild := slices.ContainsFunc(run.Jobs, func(job data.Job) bool { return job.Provider.Has(definition.StartsRuns) })
	return run.State.Ended() && run.Source.Readable() && len(run.OpenCallees()) == 0 && !hasChild
}

func refuseEnded(plan *actions.Plan) *actions.Plan {
	return plan.RefuseAsMoot("run", fmt.Sprintf("the run has already ended (%s)", plan.Run.State), alreadyEnded)
}

// cancelling is a cancellation being planned.
type cancelling struct {
	*Canceller
	plan *actions.Plan
	run  *data.Run
	// withJobs is set if the run's jobs are to be stopped too, and stopping are those.
	withJobs bool
	stopping []data.Resource
	// found are the checks of its jobs and locks, which the result repeats.
	found []actions.Check
}

// Plan plans to stop a run and, with jobs, its resources,
// which would otherwise go on.
func (c *Canceller) Plan(ctx context.Context, target *data.Run, jobs bool) *actions.Plan {
	newPlan := func(run *data.Run) *actions.Plan {
		again := func(ctx context.Context) *actions.Plan { return c.Plan(ctx, target, jobs) }
		plan := c.NewPlan("Stop the run", "Cancel a run", data.ActionCancel, again)
		c.About(plan, run)
		return plan
	}
	if c.inBatch && HasNothingToStop(target) {
		return refuseEnded(newPlan(target))
	}
	return c.Runs().PlanCurrent(ctx, target, func(run *data.Run, err error) *actions.Plan {
		if err != nil {
			return newPlan(run).Refuse("run", data.Explain(err))
		}
		return c.check(ctx, newPlan(run), run, jobs)
	})
}

func (c *Canceller) check(ctx context.Context, plan *actions.Plan, run *data.Run, jobs bool) *actions.Plan {
	planned := &cancelling{Canceller: c, plan: plan, run: run, withJobs: jobs}
	planned.found = c.RunChecks(ctx,
		actions.RemoteCheck{Name: actions.JobsCheck, Run: planned.checkJobs},
		actions.RemoteCheck{Name: "lock", Run: planned.checkLocks},
	)
	plan.Checks = append(plan.Checks, planned.found...)
	plan.Checks = append(plan.Checks, c.CheckWritable(planned.stopping...)...)
	if run.State.Ended() && len(planned.stopping) == 0 {
		refuseEnded(plan)
		switch { // a batch must not pass in silence over a job that may go on
		case jobs && slices.ContainsFunc(planned.found, actions.Check.MissedJobs):
			plan.Moot = ""
		case slices.ContainsFunc(planned.found, func(c actions.Check) bool { return c.Name == actions.JobsCheck && c.Verdict == actions.Warned }):
			plan.Moot += ", with a job that is left running"
		}
		return plan
	}
	plan.Checks = append(plan.Checks, planned.checkParent()...)
	planned.describe()
	plan.OnApply(planned.apply)
	return plan
}

func (c *cancelling) checkJobs(ctx context.Context) (checks []actions.Check, err error) {
	work, err := livework.New(c.Operator, c.lists).Find(ctx, c.run)
	for _, r := range work.Others {
		detail := r.String() + " was started by someone else, so it is left running"
		checks = append(checks, actions.Check{Verdict: actions.Warned, Detail: detail, General: "a job that someone else started is left running"})
	}
	for _, r := range work.Ambiguous {
		detail := r.String() + " may be this run's, but the match is ambiguous, so it is left running"
		checks = append(checks, actions.Check{Verdict: actions.Warned, Detail: detail, General: "a job whose match is ambiguous is left running"})
	}
	for _, r := range work.Own {
		const goesOn = " goes on running unless it is cancelled too"
		check := actions.Check{Verdict: actions.Warned, Remedy: actions.CancelJobs, Detail: r.String() + goesOn, General: "a job" + goesOn}
		if c.withJobs {
			check = actions.Check{Verdict: actions.Passed, Detail: r.String() + " is this run's, and is cancelled too"}
			c.stopping = append(c.stopping, r)
		}
		checks = append(checks, check)
	}
	if len(checks) == 0 && !c.run.Over() && coverage.MayHaveWorkInAnyRegion(c.run, c.Now()) {
		const detail = "its job was not found, and may go on in a region that its source does not name"
		checks = append(checks, actions.Check{Verdict: actions.Warned, Detail: detail})
	}
	return actions.OrPassed(checks, "none is running"), err
}

func (c *cancelling) checkLocks(ctx context.Context) (checks []actions.Check, err error) {
	pipeline, _ := c.Policy.Pipeline(c.run.Workflow)
	standing, err := blocker.Find(ctx, c.Operator, c.cloud, pipeline, data.Argument(c.run.Argument), c.run.Subject().Scene)
	for _, b := range standing {
		if b.Kind == policy.Lock && (b.Owner == c.run.ID || b.Owner == "") {
			const stays = " is left behind, and a retry skips until you unblock it"
			checks = append(checks, actions.Check{Verdict: actions.Warned, Detail: b.Stored.URL() + stays, General: "a lock" + stays})
		}
	}
	return checks, err
}

func (c *cancelling) checkParent() []actions.Check {
	parent := c.Board.View().Run(c.run.Parent)
	if parent == nil || parent.Over() || c.run.Over() {
		return nil
	}
	const takes = " may take the run's end for a failure and clean up, unless it is cancelled first"
	return []actions.Check{{
		Name: "parent", Verdict: actions.Warned, Detail: "its parent " + parent.ShortID() + takes, General: "its parent" + takes,
	}}
}

func (c *cancelling) describe() {
	plan := c.plan
	plan.Stops = c.stopping
	fixed := c.stopping
	if c.inBatch { // a run may reach its next job before its turn comes, but no other run may join the plan
		fixed = slices.DeleteFunc(slices.Clone(fixed), func(r data.Resource) bool { return !r.Provider.Has(definition.StartsRuns) })
	}
	plan.Basis[actions.WhatIsStopped] = "the run" + AndJobs(fixed)
	plan.Record.Change = "cancel the run" + AndJobs(c.stopping)
	jobs := "job"
	if len(c.stopping) > 1 {
		jobs = "jobs"
	}
	switch {
	case c.run.State.Ended():
		plan.Verb = "Stop the " + jobs
		plan.Record.Change = "cancel what the ended run left: " + Names(c.stopping)
	case len(c.stopping) > 0:
		plan.Verb = "Stop run and " + jobs
	}
	plan.AddFact("Change", plan.Record.Change)
}

func (c *cancelling) apply(ctx context.Context, _ string) actions.Result {
	// An interrupt must not leave the run stopped and its jobs running.
	result := c.Stop(context.WithoutCancel(ctx), c.run, c.stopping)
	if !result.OK() {
		return result
	}
	for _, check := range c.found {
		if check.Verdict == actions.Warned {
			result.Detail += "; " + check.Detail
		}
	}
	missed := slices.IndexFunc(c.found, actions.Check.MissedJobs)
	if missed < 0 {
		return result
	}
	result.Detail += "; its job may still be running; " + c.found[missed].Detail
	if c.withJobs {
		result.Status = data.StatusUncertain
	}
	return result
}
