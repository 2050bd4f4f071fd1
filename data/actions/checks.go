package actions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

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
	for _, job := range l.Run.Jobs {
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
			run := o.judge(e)
			if known := view.Run(e.ID); known != nil && known.State == e.State && known.HasResult == e.HasResult {
				run = known
			} else if known != nil {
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

// sameLaunch reports whether a journal record is a launch of the same work.
func sameLaunch(a, b data.Record) bool {
	return a.ArgumentHash != "" && a.Workflow == b.Workflow && a.Location == b.Location && a.Run == b.Run &&
		(a.Run != "" || a.ArgumentHash == b.ArgumentHash)
}

// superseded reports whether an operator has launched again over a doubt.
func superseded(open data.Record, records []data.Record) bool {
	return slices.ContainsFunc(records, func(r data.Record) bool {
		return sameLaunch(r, open) && r.Status == data.StatusLaunched && r.Time.After(open.Time)
	})
}

// checkEarlierLaunches finds earlier retries, by label and in the journal, and
// sets the guard that keeps two processes from both launching.
func (l *launching) checkEarlierLaunches(ctx context.Context) (checks []Check, err error) {
	contents, err := l.Journal.Read()
	if err != nil {
		return []Check{{Verdict: Refused, Detail: err.Error()}}, nil
	}
	mine := l.plan.record
	l.plan.guard = func(records []data.Record) error {
		for _, r := range records {
			known := slices.ContainsFunc(contents.Records, func(old data.Record) bool { return old.ID == r.ID })
			if !known && sameLaunch(r, mine) && r.Status != data.StatusFailed {
				return errors.New("another Headroom on this machine has just launched the same work")
			}
		}
		return nil
	}
	earlier := map[string]data.Execution{}
	if l.Run != nil {
		err = l.Cloud.Executions(ctx, l.Workflow, data.ExecutionQuery{Label: data.LabelRetryOf, Value: l.Run.ID}, func(page []data.Execution) {
			for _, e := range page {
				if e.RetryOf == l.Run.ID {
					earlier[e.LaunchID+e.ID] = e
				}
			}
		})
	}
	for _, r := range contents.Records {
		if !sameLaunch(r, mine) || r.Status == data.StatusFailed {
			continue
		}
		var e data.Execution
		if r.Status.Open() {
			var found bool
			if e, found = l.lookUp(ctx, l.Workflow, r.ID); !found {
				if !superseded(r, contents.Records) {
					checks = append(checks, Check{Verdict: Blocked, repeat: true, Detail: fmt.Sprintf(
						"launch %s of %s is uncertain and may still start: sending again could run the work twice", data.Short(r.ID), r.Time.Format(time.RFC3339))})
				}
				continue
			}
		} else if e = earlier[r.ID+r.Launched]; e.ID == "" { // a listing may lag behind a launch
			var failed error
			if e, failed = l.Cloud.Execution(ctx, l.Workflow, r.Launched); data.IsFault(failed, data.NotFound) {
				continue
			} else if failed != nil {
				e = data.Execution{ID: r.Launched, LaunchID: r.ID, State: data.StateUnknown}
			}
		}
		earlier[e.LaunchID+e.ID] = e
	}
	for _, e := range earlier {
		check := Check{Verdict: Warned, repeat: true, Detail: fmt.Sprintf("this was launched before, as %s (%s)", e.ShortID(), l.judge(e).Outcome)}
		if e.State.UnderWay() {
			check.Verdict = Blocked
		}
		checks = append(checks, check)
	}
	slices.SortFunc(checks, func(a, b Check) int { return cmp.Compare(a.Detail, b.Detail) })
	return orPassed(checks, "it has not been launched before"), err
}

// liveJobs finds the Cloud Run executions of a run that are still at work.
// Those that it cannot tell from another run's are ambiguous.
func (o *Operator) liveJobs(ctx context.Context, run *data.Run) (certain, ambiguous []data.CloudExecution, err error) {
	pipeline, _ := o.Policy.Pipeline(run.Workflow)
	view := o.Board.View()
	for i := range run.Jobs {
		job := &run.Jobs[i]
		if job.State == data.JobSucceeded {
			continue
		}
		if stage := pipeline.Stage(job.Stage); stage != nil && stage.CloudBuild {
			if job.State != data.JobFailed {
				err = cmp.Or(err, fmt.Errorf("%s runs on Cloud Build, which Headroom cannot see or stop: look at `gcloud builds list --ongoing`", job.Name))
			}
			continue
		}
		candidates, failed := o.Cloud.CloudExecutions(ctx, run.Location, job.Name, job.Start.Add(-o.Policy.Refresh.Overlap))
		if !data.IsFault(failed, data.NotFound) {
			err = cmp.Or(err, failed)
		}
		matches := data.MatchCloudExecutions(o.Policy, run, job, candidates)
		sure := len(matches) == 1 && (job.CloudExecution != "" || !o.claimedElsewhere(view, run, matches))
		if matches = slices.DeleteFunc(matches, func(e data.CloudExecution) bool { return !e.Running }); sure {
			certain = append(certain, matches...)
		} else {
			ambiguous = append(ambiguous, matches...)
		}
	}
	if err == nil && len(run.Jobs) == 0 && view.Logs.Err != nil {
		err = fmt.Errorf("the run's jobs are not known: %w", view.Logs.Err)
	}
	return certain, ambiguous, err
}

// claimedElsewhere reports whether an execution also matches another run's job.
func (o *Operator) claimedElsewhere(view data.View, run *data.Run, match []data.CloudExecution) bool {
	for other := range view.All() {
		for i := range other.Jobs {
			if other.ID != run.ID && other.Jobs[i].Name == match[0].Job && len(data.MatchCloudExecutions(o.Policy, other, &other.Jobs[i], match)) > 0 {
				return true
			}
		}
	}
	return false
}

func (l *launching) checkCloudJobs(ctx context.Context) (checks []Check, err error) {
	if l.Run == nil || l.Run.State.UnderWay() && !l.CancelFirst {
		return nil, nil
	}
	certain, ambiguous, err := l.liveJobs(ctx, l.Run)
	if l.CancelFirst {
		l.stopping, certain = certain, nil
	}
	for _, e := range certain {
		checks = append(checks, Check{Verdict: Blocked, Detail: fmt.Sprintf("Cloud Run execution %s outlived the run and is still at work: wait for it, or cancel it", e.Name)})
	}
	for _, e := range ambiguous {
		checks = append(checks, Check{Verdict: Blocked, Detail: fmt.Sprintf("Cloud Run execution %s is at work and may be this run's; the match is ambiguous, so it is left alone", e.Name)})
	}
	return orPassed(checks, "none would run beside the new one"), err
}
