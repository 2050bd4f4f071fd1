package actions

import (
	"context"
	"fmt"
	"strings"

	"headroom/data"
	"headroom/policy"
)

// PlanCancel plans to stop a run and, with jobs, its Cloud Run executions,
// which would otherwise go on.
func (o *Operator) PlanCancel(ctx context.Context, target *data.Run, jobs bool) *Plan {
	plan := o.newPlan("Stop the run", "Cancel a run", data.ActionCancel, func(ctx context.Context) *Plan { return o.PlanCancel(ctx, target, jobs) })
	run, err := o.current(ctx, target)
	if plan.about(run); err != nil {
		return plan.refuse("run", data.Explain(err))
	}
	var live []data.CloudExecution
	plan.Checks = o.runProbes(ctx, probe{cloudJobCheck, func(ctx context.Context) (checks []Check, err error) {
		var ambiguous []data.CloudExecution
		live, ambiguous, err = o.liveJobs(ctx, run)
		for _, e := range ambiguous {
			checks = append(checks, Check{Verdict: Warned, Detail: e.Name + " may be this run's, but the match is ambiguous, so it is left running"})
		}
		for _, e := range live {
			if jobs {
				checks = append(checks, Check{Verdict: Passed, Detail: e.Name + " is this run's, and is cancelled too"})
			} else {
				checks = append(checks, Check{Verdict: Warned, Way: CancelJobs, Detail: e.Name + " goes on running unless it is cancelled too"})
			}
		}
		return orPassed(checks, "none is running"), err
	}}, probe{"lock", func(ctx context.Context) (checks []Check, err error) {
		pipeline, _ := o.Policy.Pipeline(run.Workflow)
		standing, err := o.blockers(ctx, pipeline, data.Argument(run.Argument), run.Scene)
		for _, b := range standing {
			if b.Kind == policy.Lock && (b.owner == run.ID || b.owner == "") {
				checks = append(checks, Check{Verdict: Warned, Detail: fmt.Sprintf("%s is left behind, and a retry skips until you unblock it", b.object.URL())})
			}
		}
		return checks, err
	}})
	if run.State.Ended() && (len(live) == 0 || !jobs) {
		return plan.refuse("run", fmt.Sprintf("the run has already ended (%s)", run.State))
	}
	if !jobs {
		live = nil
	}
	if len(live) > 0 {
		plan.Verb = "Stop run and job"
	}
	plan.basis["what would be stopped"] = "the run" + andJobs(live)
	plan.record.Change = "cancel the run" + andJobs(live)
	if run.State.Ended() {
		plan.Verb, plan.record.Change = "Stop the job", "cancel what the ended run left: "+jobNames(live)
	}
	plan.fact("Change", plan.record.Change)
	plan.apply = func(ctx context.Context, _ string) Result {
		result := o.stop(ctx, run, live)
		if result.OK() {
			result.Detail += plan.leftOver(Warned, "")
			if unseen := plan.leftOver(Unchecked, cloudJobCheck); unseen != "" {
				if result.Detail += "; its job may still be running" + unseen; jobs {
					result.Status = data.StatusUncertain
				}
			}
		}
		return result
	}
	return plan
}

// leftOver words the checks of a verdict, and of a name if one is given, for a result.
func (p *Plan) leftOver(verdict Verdict, name string) (details string) {
	for _, check := range p.Checks {
		if check.Verdict == verdict && (name == "" || check.Name == name) {
			details += "; " + check.Detail
		}
	}
	return details
}

func jobNames(executions []data.CloudExecution) string {
	names := make([]string, len(executions))
	for i, e := range executions {
		names[i] = e.Name
	}
	return strings.Join(names, ", ")
}

func andJobs(executions []data.CloudExecution) string {
	if len(executions) == 0 {
		return ""
	}
	return " and Cloud Run execution " + jobNames(executions)
}

// stop cancels the workflow first, or it would treat its job's end as a failure
// and delete the outputs.
func (o *Operator) stop(ctx context.Context, run *data.Run, jobs []data.CloudExecution) Result {
	if !run.State.Ended() {
		err := o.Cloud.CancelExecution(ctx, run.Ref(), run.ID)
		e, readErr := o.Cloud.Execution(ctx, run.Ref(), run.ID)
		if readErr == nil {
			o.Board.Observe(e)
		}
		switch {
		case e.State == data.StateCancelled:
		case e.State.Ended():
			return Result{Status: data.StatusFailed, Detail: fmt.Sprintf("the run ended by itself first (%s)", e.State)}
		case err != nil:
			return outcomeOf(err, "")
		}
	}
	for _, job := range jobs {
		// A conflict means that it has ended meanwhile.
		if err := o.Cloud.CancelCloudExecution(ctx, job); err != nil && !data.IsFault(err, data.Conflict) {
			return outcomeOf(fmt.Errorf("the run is stopped, but not %s: %w", job.Name, err), "")
		}
	}
	if run.State.Ended() {
		return outcomeOf(nil, "cancelled "+jobNames(jobs))
	}
	return outcomeOf(nil, "cancelled "+run.ShortID()+andJobs(jobs))
}
