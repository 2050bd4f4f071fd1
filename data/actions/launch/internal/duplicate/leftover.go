package duplicate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"headroom/data"
	"headroom/data/actions"
	"headroom/data/actions/internal/livework"
	"headroom/data/coverage"
	"headroom/data/diagnose"
)

// leftovers finds the jobs of a launch's work that have outlived their run.
type leftovers struct{ *Guard }

// check looks for jobs of this work that have outlived their run.
// Their services are optional, unless the board says that there may be one.
func (l leftovers) check() actions.RemoteCheck {
	runs := l.runsThatMayHaveLeftJobs()
	if l.windowMayHideWork() {
		return l.Required(actions.RemoteCheck{Name: actions.JobsCheck, Run: func(ctx context.Context) ([]actions.Check, error) {
			earlier, err := l.runBeforeWindow(ctx)
			checks, failed := l.checkJobsOf(ctx, slices.Concat(runs, earlier))
			return checks, cmp.Or(err, failed)
		}}, "whether an earlier run's job would go on beside the new one")
	}
	optional := actions.RemoteCheck{Name: actions.JobsCheck, Run: func(ctx context.Context) ([]actions.Check, error) {
		return l.checkJobsOf(ctx, runs)
	}}
	if slices.ContainsFunc(runs, diagnose.GaveUpWaiting) {
		return l.Required(optional, "whether the job that the workflow gave up on is still running")
	}
	if slices.ContainsFunc(runs, l.hasJobWithNoEnd) {
		return l.Required(optional, "whether the run's job would go on beside the new one")
	}
	return optional
}

// windowMayHideWork reports whether a run from before the board's window may have left work
// going on. The board finds the run of a resource by itself, but not that of unread work.
func (l leftovers) windowMayHideWork() bool {
	view := l.Board.View()
	return view.Window > 0 && view.Window < l.Policy.RunTimeout && slices.ContainsFunc(view.LatestRevisions(),
		func(r *data.Revision) bool {
			return r.WorkflowRef == l.Workflow.In(r.Project) && r.MayStartUnreadWork()
		})
}

// runBeforeWindow returns the last run of this work that the board does not reach, if it may have left work going on.
func (l leftovers) runBeforeWindow(ctx context.Context) ([]*data.Run, error) {
	runs, err := l.Runs().Since(ctx, l.Workflow, l.Now().Add(-l.Policy.RunTimeout))
	view := l.Board.View()
	runs = slices.DeleteFunc(runs, func(run *data.Run) bool {
		return !run.Over() || run.Outcome == data.Skipped || view.Run(run.ID) != nil || !l.SameWork(run)
	})
	if len(runs) == 0 {
		return nil, err
	}
	last := slices.MaxFunc(runs, func(a, b *data.Run) int { return a.Began().Compare(b.Began()) })
	if run := l.Board.Reread(ctx, last.Execution()); l.hasJobWithNoEnd(run) {
		return []*data.Run{run}, err
	}
	return nil, err
}

// hasJobWithNoEnd reports whether a run has a job that is running, or may have started one that nothing shows the end of.
func (l leftovers) hasJobWithNoEnd(run *data.Run) bool {
	return run.RunningJob() != nil || coverage.MayHaveUnseenWork(run, l.Now()) || isUnreadAndCancelled(run)
}

// isUnreadAndCancelled reports whether a run was stopped at a point that nothing tells of.
func isUnreadAndCancelled(run *data.Run) bool {
	return run.Outcome == data.Cancelled && (run.Source == nil || run.Source.Err != nil)
}

func (l leftovers) runsThatMayHaveLeftJobs() (runs []*data.Run) {
	if l.Run != nil && (l.CancelFirst || !l.Run.State.UnderWay()) {
		runs = append(runs, l.Run)
	}
	for _, other := range l.Survey().MayHaveLeftJobs() {
		if l.SameWork(other) {
			runs = append(runs, other)
		}
	}
	slices.SortFunc(runs, func(a, b *data.Run) int { return cmp.Compare(a.ID, b.ID) })
	return runs
}

func (l leftovers) checkJobsOf(ctx context.Context, runs []*data.Run) (checks []actions.Check, err error) {
	if len(runs) == 0 {
		return nil, nil
	}
	for _, run := range runs {
		work, failed := livework.New(l.Operator, l.cloud).Find(ctx, run)
		err = cmp.Or(err, failed, unseenJob(run))
		if l.CancelFirst && l.IsTarget(run.ID) {
			l.stopping, work.Own = work.Own, nil
			checks = append(checks, l.CheckWritable(l.stopping...)...)
		}
		for _, e := range work.Own {
			checks = append(checks, actions.Check{Verdict: actions.Blocked, Detail: fmt.Sprintf(
				"%s outlived the run %s and is still at work: wait for it, or cancel it",
				e, run.ShortID())})
		}
		for _, e := range work.Ambiguous {
			checks = append(checks, actions.Check{Verdict: actions.Blocked, Detail: fmt.Sprintf(
				"%s is at work and may be run %s's; the match is ambiguous, so it is left alone",
				e, run.ShortID())})
		}
	}
	return actions.OrPassed(checks, "none would run beside the new one"), err
}

// unseenJob is an error if a run gave up on a job that the board does not know,
// as when its entries are late.
func unseenJob(run *data.Run) error {
	if diagnose.GaveUpWaiting(run) && len(run.OpenCallees()) == 0 {
		return fmt.Errorf("nothing says yet which job run %s was waiting for", run.ShortID())
	}
	return nil
}
