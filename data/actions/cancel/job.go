package cancel

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"headroom/data"
	"headroom/data/actions"
	"headroom/data/actions/internal/livework"
	"headroom/data/definition"
	"headroom/policy"
)

// Job is one resource to stop by itself.
type Job struct {
	// Run started it, or may have. It is detached for a job with no run.
	Run      *data.Run
	Resource data.Resource
}

// JobOf returns a run's job as one to stop, and false unless its resource is known and running.
func JobOf(run *data.Run, job *data.Job) (Job, bool) {
	if job == nil || job.Resource == nil || job.State != data.JobRunning {
		return Job{}, false
	}
	return Job{Run: run, Resource: *job.Resource}, true
}

// SpareCopy returns a copy of a duplicated job that its workflow no longer waits for.
func SpareCopy(run *data.Run) (Job, bool) {
	at := slices.IndexFunc(run.Jobs, func(job data.Job) bool { return job.Duplicate && job.LeftBehind })
	if at < 0 {
		return Job{}, false
	}
	return JobOf(run, &run.Jobs[at])
}

// FindJob finds a resource by its name, its whole name or LOCATION/NAME. The run may be nil.
func (c *Canceller) FindJob(ctx context.Context, run *data.Run, name string) (Job, error) {
	name = strings.Trim(strings.TrimSpace(name), "/")
	runs := []*data.Run{run}
	if run == nil {
		runs = slices.SortedFunc(c.Board.View().All(), data.OldestFirst)
	}
	found := jobsCalled(runs, name)
	var err error
	if len(found) == 0 && run != nil {
		found, err = c.listedJobsCalled(ctx, run, name)
	}
	// A name can be used again once its resource has ended.
	if atWork := slices.DeleteFunc(slices.Clone(found), func(j Job) bool { return !j.Resource.AtWork() }); len(atWork) > 0 {
		found = atWork
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return Job{}, fmt.Errorf("%q is ambiguous: it could be %s or %s; name it so, or name its RUN too",
			name, placeOf(found[0].Resource), placeOf(found[1].Resource))
	case err != nil:
		return Job{}, fmt.Errorf("no job %q of run %s was read: %w", name, run.ShortID(), err)
	case run != nil:
		return Job{}, fmt.Errorf("run %s has no job whose resource is %q: %s lists them", run.ShortID(), name, c.Command("show "+run.ShortID()))
	}
	return Job{}, fmt.Errorf("no job's resource is %q: %s lists them. For one whose match is ambiguous, name its RUN too",
		name, c.Command("jobs -o csv"))
}

func placeOf(r data.Resource) string { return path.Join(r.Location, r.Scope, r.Name) }

func isCalled(r data.Resource, name string) bool {
	if _, rest, isWhole := strings.Cut(name, "/locations/"); isWhole {
		inProject := r.Project == "" || !strings.Contains(name, "projects/") || strings.Contains(name, "projects/"+r.Project+"/")
		return inProject && strings.HasPrefix(rest, r.Location+"/") && path.Base(rest) == r.Name
	}
	return strings.EqualFold(name, r.Name) || name == placeOf(r)
}

func jobsCalled(runs []*data.Run, name string) (found []Job) {
	for _, run := range runs {
		for i := range run.Jobs {
			r := run.Jobs[i].Resource
			if r != nil && isCalled(*r, name) && !slices.ContainsFunc(found, func(j Job) bool { return j.Resource.ID() == r.ID() }) {
				found = append(found, Job{Run: run, Resource: *r})
			}
		}
	}
	return found
}

// listedJobsCalled looks among what the board has tied to none of a run's jobs, such as an ambiguous match.
func (c *Canceller) listedJobsCalled(ctx context.Context, run *data.Run, name string) (found []Job, err error) {
	work, err := livework.New(c.Operator, c.lists).Find(ctx, run)
	for _, r := range slices.Concat(work.Own, work.Ambiguous) {
		if isCalled(r, name) {
			found = append(found, Job{Run: run, Resource: r})
		}
	}
	return found, err
}

// PlanJob plans to stop one job, and to leave its run.
func (c *Canceller) PlanJob(ctx context.Context, target Job) *actions.Plan {
	again := func(ctx context.Context) *actions.Plan { return c.PlanJob(ctx, target) }
	plan := c.NewPlan("Stop the job", "Cancel one job", data.ActionCancel, again)
	run, r := cmp.Or(c.Board.View().Run(target.Run.ID), target.Run), target.Resource
	plan.Record.Job, plan.Record.Location, plan.Record.Change = r.Callee, r.Location, "cancel "+r.String()+" alone"
	if !run.Detached {
		var err error
		run, err = c.Runs().Current(ctx, run)
		c.About(plan, run)
		if err != nil {
			return plan.Refuse("run", data.Explain(err))
		}
	}
	plan.AddFact("Job", r.String()+" in "+path.Join(r.Location, r.Scope))
	plan.Checks = append(plan.Checks, c.CheckWritable(r)...)
	fresh, err := c.cloud.Resource(ctx, r)
	switch {
	case data.IsFault(err, data.NotFound), err == nil && (fresh.State.Ended() || fresh.UID != r.UID):
		return plan.RefuseAsMoot(actions.JobsCheck, r.String()+" has already ended", alreadyEnded)
	case err != nil:
		return plan.Refuse(actions.JobsCheck, data.Explain(err))
	}
	plan.Stops = []data.Resource{r}
	for i := range run.Jobs {
		if job := &run.Jobs[i]; job.Duplicate && job.Resource.Callee == r.Callee {
			label := map[bool]string{true: "Stops", false: "Keeps"}[job.Resource.ID() == r.ID()]
			plan.AddFact(label, job.Resource.Name+", which has run for "+policy.FormatDuration(job.Elapsed(c.Now()).Truncate(time.Minute)))
		}
	}
	plan.AddFact("Change", plan.Record.Change+"; its progress is lost")
	plan.Checks = append(plan.Checks, c.checkOneJob(ctx, run, fresh)...)
	plan.OnApply(func(ctx context.Context, _ string) actions.Result {
		defer c.refresh()
		err := c.stopJob(context.WithoutCancel(ctx), r)
		if hasEndedMeanwhile(err) {
			return actions.Result{Status: data.StatusFailed, Detail: r.String() + " ended by itself first"}
		}
		return actions.OutcomeOf(err, "cancelled "+r.String())
	})
	return plan
}

func (c *Canceller) checkOneJob(ctx context.Context, run *data.Run, r data.Resource) (checks []actions.Check) {
	if r.Provider.Has(definition.StartsRuns) {
		const detail = "it is a run, whose own jobs go on unless you cancel it with them"
		checks = append(checks, actions.Check{Name: actions.JobsCheck, Verdict: actions.Warned, Detail: detail})
	}
	if run.Detached {
		detail := "no run is known to have started it"
		if r.Creator != "" {
			detail += "; " + r.Creator + " did, and may be waiting for it"
		}
		return append(checks, actions.Check{Name: "run", Verdict: actions.Warned, Detail: detail})
	}
	whose := actions.RemoteCheck{Name: "match", Run: func(ctx context.Context) ([]actions.Check, error) {
		work, err := livework.New(c.Operator, c.lists).Find(ctx, run)
		if !slices.ContainsFunc(work.Ambiguous, func(other data.Resource) bool { return other.ID() == r.ID() }) {
			return nil, err
		}
		detail := r.String() + " may be this run's, but the match is ambiguous, so another run may be waiting for it"
		return []actions.Check{{Verdict: actions.Blocked, Detail: detail}}, nil
	}}
	return slices.Concat(checks, c.RunChecks(ctx, whose), []actions.Check{c.checkWaiting(run, r)})
}

// checkWaiting says what the workflow will make of a job's end.
func (c *Canceller) checkWaiting(run *data.Run, r data.Resource) actions.Check {
	job := data.NewJob(data.JobFacts{}, data.JobCourse{})
	if at := slices.IndexFunc(run.Jobs, func(j data.Job) bool { return j.Resource != nil && j.Resource.ID() == r.ID() }); at >= 0 {
		job = &run.Jobs[at]
	}
	check := actions.Check{Name: "workflow", Verdict: actions.Passed}
	switch {
	case run.Over():
		check.Detail = "the run has ended, so nothing waits for this job"
	case job.LeftBehind:
		check.Detail = "it has already given up on this job, and goes on without it"
	case slices.ContainsFunc(run.Calls, func(call data.Call) bool { return job.Step != "" && call.Step.Name == job.Step && !call.AwaitsWork() }):
		check.Detail = "it does not wait for this job, and goes on"
	default:
		check.Verdict, check.General = actions.Warned, "the workflow waits for the job, and will take its end for a failure"
		check.Detail = check.General + ": it may start the job again, or clean up and delete the stage's outputs"
		pipeline, _ := c.Policy.Pipeline(run.Workflow)
		if stage := pipeline.Stage(job.Stage); stage != nil && stage.DeletesInputs {
			check.Detail += ". This stage's clean-up deletes its inputs too"
		}
		if spare, exists := SpareCopy(run); exists {
			check.Remedy = actions.CancelSpare
			check.Detail += ". The copy that it no longer waits for is " + spare.Resource.Name
		}
	}
	return check
}
