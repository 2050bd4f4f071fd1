// Package suggest proposes a longer timeout for a stage, and gives the reason in words.
package suggest

import (
	"cmp"
	"fmt"
	"time"

	"headroom/alerts/trends"
	"headroom/data"
	"headroom/data/actions"
	"headroom/data/actions/launch"
	"headroom/data/actions/timeout"
	"headroom/policy"
	"headroom/ui/internal/present"
)

// Suggestion is a timeout to offer, with what an operator should know of it.
type Suggestion struct {
	Timeout time.Duration
	Basis   string
	// Warning tells of a wait that limits the timeout. It may be empty.
	Warning string
}

// Timeout goes by the stage's history if it can. It stays within the workflow's
// wait, unless the present timeout has used that up and only a patch can help.
func Timeout(r *present.Renderer, run *data.Run, planner *timeout.Planner) Suggestion {
	rules, stage := r.Policy, planner.Stage
	job := latestJob(rules, run, stage)
	if stage.FieldSetsWait {
		wait := max(job.Wait, stage.Wait)
		longer := trends.Comfortable(rules, wait)
		return Suggestion{
			Timeout: min(longer, cmp.Or(stage.Timeout, longer)),
			Basis:   "The workflow now waits " + policy.FormatDuration(wait) + ".",
		}
	}
	present, subject := cmp.Or(planner.Override, job.Timeout), "It is "
	var proposal trends.Proposal
	// A job's timeout covers all of Cloud Run's attempts, but an override sets that of each.
	if resource := job.Resource; resource != nil && resource.Limit() > resource.Timeout {
		present, subject = cmp.Or(planner.Override, resource.Timeout), "Each attempt has "
	} else if r.History != nil {
		proposal, _ = r.History.Propose(run.Workflow, job)
	}
	s := Suggestion{Timeout: proposal.Timeout}
	if proposal.Timeout <= present {
		s.Timeout = trends.Comfortable(rules, present)
	}
	wait := planner.Wait(s.Timeout)
	waitsOnly := "The workflow waits only " + policy.FormatDuration(wait)
	switch {
	case wait == 0 || s.Timeout <= wait || stage.Lever == policy.LeverRedeploy: // its patch sets the wait too
	case wait > present:
		s.Timeout, s.Warning = wait, waitsOnly+", so the suggestion stops there. More needs a longer wait in its source."
	case stage.Lever == policy.LeverJob:
		s.Warning = waitsOnly + ". For more, its source must change; the plan shows how."
	default:
		s.Warning = waitsOnly + ", so more needs a longer wait in its source."
	}
	s.Basis = subject + policy.FormatDuration(present) + " now. " + basisOf(r, s.Timeout, proposal)
	return s
}

// basisOf claims a fit only where the length of every past job is known.
func basisOf(r *present.Renderer, offered time.Duration, proposal trends.Proposal) string {
	switch {
	case proposal.TimedOut > 0:
		return fmt.Sprintf("%d of %d past jobs timed out, and how long they needed is not known, "+
			"so the suggestion is a guess.", proposal.TimedOut, proposal.Jobs)
	case offered == proposal.Timeout:
		return fmt.Sprintf("Nearly all of %d past jobs would have used at most %d%% of the suggestion.",
			proposal.Jobs, policy.Percent(r.Policy.History.TargetUsage))
	}
	return "The suggestion is more than that, and does not come from past jobs."
}

// LongerLaunch returns a launch with more time for the stage that timed out in
// its run, and false if its plan offers none.
func LongerLaunch(r *present.Renderer, plan *actions.Plan, request launch.Request) (launch.Request, bool) {
	if !plan.Offers(actions.RaiseTimeout) {
		return request, false
	}
	planner, err := timeout.NewPlanner(r.Snapshot, request.Run, actions.TimedOutJob(request.Run))
	if err != nil {
		return request, false
	}
	request.Timeout = Timeout(r, request.Run, planner).Timeout
	request.Stage, request.Once = planner.Stage.Name, planner.Stage.Lever == policy.LeverJob
	return request, true
}

// latestJob is the run's last job of a stage, or else what the policy expects of one.
func latestJob(rules *policy.Policy, run *data.Run, stage *policy.Stage) *data.Job {
	for i := len(run.Jobs) - 1; i >= 0; i-- {
		if run.Jobs[i].Stage == stage.Name || run.Jobs[i].Unlogged && run.Jobs[i].Name == stage.Job {
			return &run.Jobs[i]
		}
	}
	return data.NewJob(data.JobFacts{Name: stage.Job, Stage: stage.Name, Timeout: max(stage.Timeout, rules.DefaultTimeout)}, data.JobCourse{})
}
