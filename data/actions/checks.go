package actions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"headroom/data"
	"headroom/policy"
)

// ownChecks are those that need no call.
func (l *launching) ownChecks() (checks []Check) {
	for _, gate := range l.pipeline.Gates {
		value := l.Argument.Get(gate.Field)
		if gate.When != nil && gate.When.MatchString(value) || gate.Unless != nil && !gate.Unless.MatchString(value) {
			checks = append(checks, Check{Name: "would skip", Verdict: Blocked, Detail: fmt.Sprintf(
				"the run would skip, because %s is %s: %s", gate.Field, cmp.Or(value, "not set"), cmp.Or(gate.Advice, "change the argument"))})
		}
	}
	if l.Run == nil {
		for _, paths := range l.pipeline.Required {
			if l.Argument.Get(paths) == "" {
				checks = append(checks, Check{Name: "argument", Verdict: Blocked, Detail: fmt.Sprintf("%s needs %s in its argument", l.Workflow.Name, paths)})
			}
		}
		return checks
	}
	warn := func(name, detail string) {
		checks = append(checks, Check{Name: name, Verdict: Warned, Detail: detail, risky: true})
	}
	switch failure := l.Run.Failure(nil); {
	case l.Run.Outcome == data.Skipped:
		warn("outcome", "the run skipped, and with the same argument it may skip again")
	case l.Run.Outcome == data.Succeeded:
		warn("outcome", "the run succeeded, so its work would be done again")
	case l.Run.Broken() && failure.Category == policy.NonRetryable:
		warn("error", "the error is not retryable, so unless its cause was mended it will recur: "+failure.Message)
	case l.Run.Broken() && failure.Category == policy.MayBeRunning:
		warn("error", "the workflow gave up waiting, so its job may have gone on working")
	}
	if since := l.Cloud.Now().Sub(l.Run.Began()); l.Run.RetryOf != "" && l.Run.Broken() && since < l.Policy.Actions.CoolOff {
		warn("outcome", fmt.Sprintf("the run is itself a retry that failed within the last %s", policy.FormatDuration(l.Policy.Actions.CoolOff)))
	}
	for _, job := range l.Run.Jobs {
		if l.stage != nil && job.Stage == l.stage.Name && !l.stage.FieldSetsWait && l.Timeout <= job.Timeout {
			check := Check{Name: "timeout", Verdict: Warned, Detail: "this is no more than the " + policy.FormatDuration(job.Timeout) + " that the job had"}
			if l.CancelFirst && l.Timeout <= job.Elapsed(l.Cloud.Now()) {
				check.Verdict, check.Detail = Blocked, "the job has already run for longer than "+policy.FormatDuration(l.Timeout)+", so the new one would time out"
			}
			checks = append(checks, check)
		}
		if stage := l.pipeline.Stage(job.Stage); stage != nil && stage.DeletesInputs && job.State.Broken() {
			warn("inputs", fmt.Sprintf("when %s fails, the workflow deletes its own inputs: check that they are still there", job.Name))
		}
	}
	if len(l.Run.Jobs) == 0 && l.Run.Broken() && slices.ContainsFunc(l.pipeline.Stages, func(s policy.Stage) bool { return s.DeletesInputs }) {
		warn("inputs", "this pipeline's failure path deletes its own inputs: check that they are still there")
	}
	return checks
}

// sameWork reports whether another run does what this launch would do.
func (l *launching) sameWork(other *data.Run) bool {
	if l.Run != nil && other.RetryOf == l.Run.ID {
		return true
	}
	if l.scene == "" {
		return other.Scene == "" && other.Argument == string(l.Argument)
	}
	return other.Scene == l.scene
}

// recentRuns reads a workflow's runs that are under way, or ended so lately
// that the board may not have them.
func (o *Operator) recentRuns(ctx context.Context, ref data.WorkflowRef) (runs []*data.Run, err error) {
	view := o.Board.View()
	since := cmp.Or(view.Runs.At, o.Cloud.Now()).Add(-o.Policy.Refresh.Overlap)
	err = o.Cloud.Executions(ctx, ref, data.ExecutionQuery{UnderWay: true, EndedSince: since}, func(page []data.Execution) {
		for _, e := range page {
			known := view.Run(e.ID)
			if known != nil && known.State == e.State && known.HasResult == e.HasResult {
				runs = append(runs, known)
				continue
			}
			run := o.judge(e)
			if known != nil {
				run.Scene = cmp.Or(known.Scene, run.Scene)
			}
			runs = append(runs, run)
		}
	})
	if err != nil { // what the board knows can still stop a bad launch
		for _, run := range view.Ticking {
			if run.Ref() == ref {
				runs = append(runs, run)
			}
		}
	}
	return runs, err
}

func (l *launching) checkUnderWay(ctx context.Context) (checks []Check, err error) {
	block := func(detail string, way Way) {
		if check := (Check{Verdict: Blocked, Detail: detail, Way: way}); !slices.Contains(checks, check) {
			checks = append(checks, check)
		}
	}
	view := l.Board.View()
	var mender *data.Run
	if l.Run != nil {
		if l.Run.State.UnderWay() && !l.CancelFirst {
			why := "the run is still active, so the work would be done twice"
			if l.Timeout > 0 {
				why = "the run is still active, and a running job's timeout cannot be changed"
			}
			block(why+": cancel it and relaunch", CancelFirst)
		}
		mender = view.MendedBy(view.Run(l.Run.ID), nil)
		if mender == nil && (l.Run.Outcome == data.Cancelled || l.Run.Broken() && view.Run(l.Run.ID) == nil) {
			mender = laterSuccess(view.SameScene(l.Run), l.Run)
		}
	}
	others, err := l.recentRuns(ctx, l.Workflow)
	for _, other := range others {
		switch {
		case l.Run != nil && other.ID == l.Run.ID || !l.sameWork(other):
		case other.State.UnderWay() && l.Run != nil && other.RetryOf == l.Run.ID:
			block(fmt.Sprintf("a retry of this run, %s, is already active", other.ShortID()), NoWay)
		case other.State.UnderWay():
			block(fmt.Sprintf("run %s of this pipeline and scene is active", other.ShortID()), NoWay)
		case l.Run != nil && l.Run.Broken() && other.Outcome == data.Succeeded && len(other.Jobs) == 0 && other.Began().After(l.Run.Began()):
			mender = cmp.Or(mender, other) // the board has not seen its jobs yet
		}
	}
	if mender != nil {
		block(fmt.Sprintf("the failure is already mended by run %s", mender.ShortID()), NoWay)
	}
	if err == nil && l.Run != nil && mender == nil && view.Run(l.Run.ID) == nil {
		err = errors.New("the run is older than the window, so a later run may have mended it unseen")
	}
	return orPassed(checks, "no other run is doing this work, and none has done it"), err
}

// laterSuccess finds a run that has since done the work of one that did not.
func laterSuccess(sameScene []*data.Run, run *data.Run) *data.Run {
	for _, other := range sameScene {
		if other.Workflow == run.Workflow && other.Outcome == data.Succeeded && other.Began().After(run.Began()) {
			return other
		}
	}
	return nil
}
