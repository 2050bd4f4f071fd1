// Package preflight checks whether a launch would skip, fail again, or ignore its timeout.
package preflight

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"headroom/data"
	"headroom/data/actions"
	"headroom/data/actions/internal/blocker"
	"headroom/data/actions/internal/deployment"
	"headroom/data/actions/launch/internal/draft"
	"headroom/data/diagnose"
	"headroom/policy"
)

// Cloud is what the checks read.
type Cloud interface {
	deployment.Cloud
	blocker.Cloud
	CloudJob(ctx context.Context, location, name string) (data.CloudJob, error)
	Objects(ctx context.Context, bucket, prefix string) ([]data.Object, error)
	HeldPermissions(ctx context.Context, permissions []string) ([]string, error)
}

type checker struct {
	*draft.Draft
	cloud Cloud
}

// Run makes every check of a launch, in the order that a plan shows them. The
// checks for duplicates run beside its own remote ones, so that they share one deadline.
func Run(ctx context.Context, launch *draft.Draft, cloud Cloud, duplicates []actions.RemoteCheck) []actions.Check {
	c := &checker{Draft: launch, cloud: cloud}
	remote := c.RunChecks(ctx, slices.Concat(duplicates, []actions.RemoteCheck{
		{Name: BucketCheck, Run: c.checkBucket},
		{Name: "would skip", Run: c.checkBlockers},
		{Name: "deployment", Run: c.checkDeployment},
		{Name: "timeout", Run: c.checkEnforced},
		{Name: "timeout", Run: c.checkSameTimeout},
		{Name: "outputs", Run: c.checkPartialOutputs},
		{Name: "outputs", Run: c.checkFinishedOutputs},
		{Name: "permission", Run: c.checkMayLaunch},
	})...)
	return slices.Concat(c.local(), remote, c.checkRepeatedStages())
}

// local makes the checks that need no call.
func (c *checker) local() []actions.Check {
	if c.Run == nil {
		return slices.Concat(c.checkGates(), c.checkRequiredFields())
	}
	return slices.Concat(c.checkGates(), c.checkRequiredFields(), c.checkOutcome(), c.checkNewTimeout(),
		c.checkInputs(), c.checkProvider(), c.checkParent())
}

// checkGates blocks an argument on which the pipeline skips.
func (c *checker) checkGates() (checks []actions.Check) {
	for _, gate := range c.Pipeline.Gates {
		value := c.Argument.Get(gate.Field)
		if !skips(gate, value) {
			continue
		}
		checks = append(checks, actions.Check{Name: "would skip", Verdict: actions.Blocked, Lasting: true, Detail: fmt.Sprintf(
			"the run would skip, because %s is %s: %s",
			fieldName(gate.Field), cmp.Or(value, "not set"), cmp.Or(gate.Advice, "change the argument"))})
	}
	return checks
}

func skips(gate policy.Gate, value string) bool {
	if gate.When != nil && gate.When.MatchString(value) {
		return true
	}
	return gate.Unless != nil && !gate.Unless.MatchString(value)
}

// fieldName words the policy's a|b, which is either of two argument paths.
func fieldName(paths string) string { return strings.ReplaceAll(paths, "|", " or ") }

// checkRequiredFields lets a retry lack what its run lacked.
func (c *checker) checkRequiredFields() (checks []actions.Check) {
	for _, paths := range c.Pipeline.Required {
		lackedBefore := c.Run != nil && data.Argument(c.Run.Argument).Get(paths) == ""
		if c.Argument.Get(paths) == "" && !lackedBefore {
			detail := fmt.Sprintf("%s needs %s in its argument", c.Workflow.Name, fieldName(paths))
			checks = append(checks, actions.Check{Name: "argument", Verdict: actions.Blocked, Detail: detail, Lasting: true})
		}
	}
	return checks
}

// checkOutcome warns where the way the run ended makes a retry doubtful.
func (c *checker) checkOutcome() (checks []actions.Check) {
	warn := func(name, detail string) { checks = append(checks, actions.RiskWarning(name, detail)) }
	failure := diagnose.FailureOf(c.Run, nil)
	timedOut := actions.TimedOutJob(c.Run)
	firstTimedOut := timedOut != nil && timedOut == c.Run.BrokenJob() // checkSameTimeout judges it
	switch {
	case c.Run.Outcome == data.Skipped:
		warn("outcome", "the run skipped, and with the same argument it may skip again")
	case c.Run.Outcome == data.Succeeded:
		warn("outcome", "the run succeeded, so its work would be done again")
	case c.Run.Broken() && failure.Category == policy.NonRetryable && !firstTimedOut:
		const recurs = "the error is not retryable, so it will recur unless its cause was fixed: "
		check := actions.RiskWarning("error", recurs+failure.Message)
		check.General = recurs + failure.Cause(c.Policy, c.Run.Subject())
		checks = append(checks, check)
	case failure.OfPoll:
		warn("error", "only a request for its job's state failed, so the job may have gone on working")
	case c.Run.Broken() && failure.Category == policy.MayBeRunning:
		warn("error", "the workflow gave up waiting, so its job may have gone on working")
	}
	coolOff := c.Policy.Actions.CoolOff
	if c.Run.RetryOf != "" && c.Run.Broken() && c.Now().Sub(c.Run.Began()) < coolOff {
		warn("outcome", "the run is itself a retry that failed within the last "+policy.FormatDuration(coolOff))
	}
	return checks
}

// checkParent warns that a child's retry is no part of its parent's run.
func (c *checker) checkParent() []actions.Check {
	parent := c.Board.View().Run(c.Run.Parent)
	if parent == nil {
		return nil
	}
	name := fmt.Sprintf("its parent, run %s of %s,", parent.ShortID(), parent.Workflow)
	check := actions.Check{Name: "parent", Verdict: actions.Warned}
	if !parent.Over() {
		const gist = " is active, but will not wait for the new run, and may start this work again itself"
		check.Detail, check.General = name+gist, "its parent"+gist
		return []actions.Check{check}
	}
	const gist = "so nothing takes up the new run's result"
	check.Detail, check.General = fmt.Sprintf("%s has ended (%s), %s", name, parent.Outcome, gist), "its parent has ended, "+gist
	check.Remedy, check.Risky = actions.RetryParent, parent.Broken() || parent.Outcome == data.Cancelled
	return []actions.Check{check}
}

// checkNewTimeout compares an override with the timeout that the stage had.
func (c *checker) checkNewTimeout() (checks []actions.Check) {
	if c.Stage == nil || c.Stage.FieldSetsWait {
		return nil
	}
	for _, job := range c.Run.Jobs {
		if job.Stage != c.Stage.Name || c.Timeout > job.Timeout {
			continue
		}
		check := actions.Check{Name: "timeout", Verdict: actions.Warned}
		check.Detail = fmt.Sprintf("this is no more than the %s that the job had", policy.FormatDuration(job.Timeout))
		if c.CancelFirst && c.Timeout <= job.Elapsed(c.Now()) {
			check.Verdict, check.Lasting = actions.Blocked, true
			check.Detail = fmt.Sprintf("the job has already run for longer than %s, so the new one would time out",
				policy.FormatDuration(c.Timeout))
		}
		checks = append(checks, check)
	}
	return checks
}

// checkInputs warns where the failure may have deleted what a retry reads.
func (c *checker) checkInputs() (checks []actions.Check) {
	const advice = "deletes its own inputs: check that they are still there"
	for _, job := range c.Run.Jobs {
		stage := c.Pipeline.Stage(job.Stage)
		if stage != nil && stage.DeletesInputs && job.State.Broken() {
			checks = append(checks, actions.RiskWarning("inputs", fmt.Sprintf("when %s fails, the workflow %s", job.Name, advice)))
		}
	}
	anyDeletes := slices.ContainsFunc(c.Pipeline.Stages, func(s policy.Stage) bool { return s.DeletesInputs })
	if anyDeletes && len(c.Run.Jobs) == 0 && c.Run.Broken() {
		checks = append(checks, actions.RiskWarning("inputs", "this pipeline's failure path "+advice))
	}
	return checks
}

// checkMayLaunch keeps a run from being stopped for a launch that is then denied.
func (c *checker) checkMayLaunch(ctx context.Context) ([]actions.Check, error) {
	const permission = "workflows.executions.create"
	if !c.CancelFirst {
		return nil, nil
	}
	held, err := c.cloud.HeldPermissions(ctx, []string{permission})
	if err == nil && len(held) == 0 {
		detail := "you lack " + permission + ", so the run would be stopped and nothing launched"
		return []actions.Check{{Verdict: actions.Blocked, Detail: detail}}, nil
	}
	return actions.OrPassed(nil, "you may launch"), err
}
