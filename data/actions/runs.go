package actions

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"headroom/data"
	"headroom/data/internal/crash"
	"headroom/data/store"
)

// Runs reads runs afresh, since the board may be too old to act on.
type Runs struct{ operator *Operator }

// Runs returns the reader of the project's runs.
func (o *Operator) Runs() Runs { return Runs{operator: o} }

// Current returns the board's latest word on a run, with its execution read afresh.
func (r Runs) Current(ctx context.Context, run *data.Run) (*data.Run, error) {
	fresh := r.known(run).Clone()
	e, err := r.operator.Cloud.Execution(ctx, run.Ref(), run.ID)
	if err == nil {
		r.operator.Board.Observe(e)
		if e.State != fresh.State {
			fresh.Outcome = r.judge(e).Outcome
		}
		fresh.SetExecution(&e)
	}
	return fresh, err
}

func (r Runs) known(run *data.Run) *data.Run { return cmp.Or(r.operator.Board.View().Run(run.ID), run) }

// PlanCurrent makes a plan from what Current returns. To spare a round trip it plans from the
// board's word meanwhile, and keeps that plan if Google then says exactly the same.
func (r Runs) PlanCurrent(ctx context.Context, run *data.Run, plan func(*data.Run, error) *Plan) *Plan {
	var fresh *data.Run
	var err error
	var reading crash.Group
	known := r.known(run)
	if !known.HasArgument { // then Google is sure to say more
		return plan(r.Current(ctx, run))
	}
	reading.Go(func() { fresh, err = r.Current(ctx, run) })
	early := plan(known, nil)
	if reading.Wait(); err == nil && fresh.Execution() == known.Execution() {
		return early
	}
	return plan(fresh, err)
}

// judge makes a run of an execution alone.
func (r Runs) judge(e data.Execution) *data.Run {
	store := store.New(r.operator.Policy)
	store.SetProject(r.operator.Project)
	store.AddExecution(&e, time.Time{})
	return store.Snapshot().Run(e.ID)
}

// Recent reads a workflow's runs that are under way, or ended so lately
// that the board may not have them.
func (r Runs) Recent(ctx context.Context, ref data.WorkflowRef) ([]*data.Run, error) {
	return r.Since(ctx, ref, cmp.Or(r.operator.Board.View().Health[data.Executions].At, r.operator.Now()))
}

// Since reads a workflow's runs that are under way or have ended since a
// time. After an error it adds the board's, which can still stop a bad launch.
func (r Runs) Since(ctx context.Context, ref data.WorkflowRef, since time.Time) ([]*data.Run, error) {
	var runs []*data.Run
	query := data.ExecutionQuery{UnderWay: true, EndedSince: since.Add(-r.operator.Policy.Refresh.Overlap)}
	err := r.operator.Cloud.Executions(ctx, ref, query, func(page []data.Execution) {
		for _, e := range page {
			runs = append(runs, r.Of(e))
		}
	})
	if err == nil {
		return runs, nil
	}
	for run := range r.operator.Board.View().UnderWay() {
		if run.Ref() == ref.In(run.Project) {
			runs = append(runs, run)
		}
	}
	return runs, err
}

// Of returns the board's run for an execution, unless the execution tells more.
func (r Runs) Of(e data.Execution) *data.Run {
	known := r.operator.Board.View().Run(e.ID)
	if known != nil && isUpToDate(known, e) {
		return known
	}
	run := r.judge(e)
	if known != nil && known.Scene != "" { // the board has read its log entries too
		subject := known.Subject()
		if !known.HasArgument {
			subject = data.Argument(run.Argument).Subject(r.operator.Policy, run.Workflow, subject.Scene)
		}
		run.SetSubject(subject)
	}
	return run
}

func isUpToDate(known *data.Run, e data.Execution) bool {
	// The log, which comes first, has no labels.
	lacksLabels := known.RetryOf == "" && e.RetryOf != "" || known.LaunchID == "" && e.LaunchID != ""
	return known.State == e.State && known.HasResult == e.HasResult && !lacksLabels
}

// LookUp finds a launch by its label. Finding nothing proves nothing, so an
// error changes nothing either.
func (r Runs) LookUp(ctx context.Context, ref data.WorkflowRef, launchID string) (run data.Execution, found bool) {
	ctx, cancel := context.WithTimeout(ctx, r.operator.Policy.Actions.CheckTimeout)
	defer cancel()
	query := data.ExecutionQuery{Label: data.LabelLaunch, Value: launchID}
	err := r.operator.Cloud.Executions(ctx, ref, query, func(page []data.Execution) {
		for _, e := range page {
			if e.LaunchID == launchID {
				run, found = e, true
			}
		}
	})
	if err != nil {
		slog.DebugContext(ctx, "a launch could not be looked up", "launch", launchID, "error", err)
	}
	return run, found
}

// TimedOutJob returns the first job of a run that timed out, or nil. The run may be nil.
func TimedOutJob(run *data.Run) *data.Job {
	if run == nil {
		return nil
	}
	if i := slices.IndexFunc(run.Jobs, func(job data.Job) bool { return job.State == data.JobTimedOut }); i >= 0 {
		return &run.Jobs[i]
	}
	return nil
}
