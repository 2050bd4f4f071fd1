package actions

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"headroom/data"
	"headroom/policy"
)

// Finding is what a launched run turned out to do.
type Finding string

// The findings.
const (
	// Started means that the stage at issue was launched, or the run is done.
	Started Finding = "started"
	// Confirmed means that the Cloud Run execution has the new timeout.
	Confirmed   Finding = "confirmed"
	Unconfirmed Finding = "unconfirmed"
	Ignored     Finding = "ignored"
	Skipped     Finding = "skipped"
	Failed      Finding = "failed"
	// Pending means that the run showed nothing in time.
	Pending Finding = "pending"
)

// Verification says what became of a launch.
type Verification struct {
	Finding Finding
	Detail  string

	exhausted bool
	category  policy.Category
}

// Good reports whether the launch did what was asked, as far as can be told.
func (v Verification) Good() bool {
	return v.Finding == Started || v.Finding == Confirmed || v.Finding == Unconfirmed
}

// expectation is what a launch should lead to.
type expectation struct {
	// stage is the one to reach; empty is any.
	stage    string
	timeout  time.Duration
	setsWait bool
}

func (o *Operator) nextPoll(ctx context.Context) bool {
	select {
	case <-time.After(o.Policy.Actions.VerifyPoll):
		return true
	case <-ctx.Done():
		return false
	}
}

// Verify follows a launched run until it shows what happened, and journals that.
func (o *Operator) Verify(ctx context.Context, plan *Plan, launched Result) Verification {
	return o.verifyWithin(ctx, plan, launched, o.Policy.Actions.VerifyTimeout)
}

func (o *Operator) verifyWithin(ctx context.Context, plan *Plan, launched Result, patience time.Duration) Verification {
	v := o.follow(ctx, plan, launched.Launched, patience)
	if v.Finding != Pending {
		launched.Detail = v.Detail
		o.conclude(ctx, launched.record, launched) // the launch itself is already recorded
	}
	return v
}

func (o *Operator) follow(ctx context.Context, plan *Plan, id string, patience time.Duration) Verification {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	ref := data.WorkflowRef{Location: plan.record.Location, Name: plan.record.Workflow}
	var asked, over time.Time
	for more := true; more; more = o.nextPoll(ctx) {
		view := o.Board.View()
		run := view.Run(id)
		// While the tail is open, it brings the run's end by itself.
		if run == nil || !run.Over() && time.Since(asked) > o.Policy.Refresh.Poll && !view.Logs.Tailing {
			if e, err := o.Cloud.Execution(ctx, ref, id); err == nil {
				o.Board.Observe(e)
			}
			asked = time.Now()
		}
		if run == nil {
			continue
		}
		if run.Over() && over.IsZero() {
			over = time.Now()
		}
		// A run's entries can trail its end, and only they show a failed job.
		settled := !over.IsZero() && (run.Outcome == data.Skipped || view.Logs.Err != nil ||
			len(run.Jobs) > 0 && run.Jobs[len(run.Jobs)-1].State != data.JobUnreported || time.Since(over) > o.Policy.Refresh.Poll)
		if v, known := o.examine(ctx, run, plan.expect, settled); known {
			return v
		}
	}
	v := Verification{Finding: Pending, Detail: fmt.Sprintf("%s had not launched %s when the wait ended", data.Short(id), cmp.Or(plan.expect.stage, "a job"))}
	if plan.expect.timeout > 0 {
		v.Detail += ": the timeout is requested, unconfirmed"
	}
	return v
}

func (o *Operator) examine(ctx context.Context, run *data.Run, expect expectation, settled bool) (Verification, bool) {
	if broken := run.BrokenJob(); broken != nil || settled && (run.Broken() || run.Outcome == data.Cancelled) {
		failure := run.Failure(nil)
		return Verification{
			Finding: Failed, Detail: fmt.Sprintf("%s failed: %s", run.ShortID(), failure.Message),
			category: failure.Category, exhausted: broken != nil && broken.State == data.JobExhausted,
		}, true
	}
	if run.Outcome == data.Skipped {
		return Verification{Finding: Skipped, Detail: fmt.Sprintf("%s skipped: %s", run.ShortID(), data.ParseFailure(run.Result).Message)}, true
	}
	if run.Over() && !settled {
		return Verification{}, false
	}
	at := slices.IndexFunc(run.Jobs, func(job data.Job) bool { return expect.stage == "" || job.Stage == expect.stage })
	var job *data.Job
	pipeline, _ := o.Policy.Pipeline(run.Workflow)
	if at >= 0 {
		job = &run.Jobs[at]
	} else if stage := pipeline.Stage(expect.stage); stage != nil && stage == &pipeline.Stages[0] && !run.Start.IsZero() {
		// With no entry, Cloud Run may still show a first stage.
		job = &data.Job{Name: stage.Job, Stage: stage.Name, Start: run.Start}
	}
	var got *data.CloudExecution
	absent := false
	if job != nil {
		candidates, err := o.Cloud.CloudExecutions(ctx, run.Location, job.Name, job.Start.Add(-o.Policy.Refresh.Overlap))
		if ctx.Err() != nil {
			return Verification{}, false
		}
		absent = err == nil && len(candidates) == 0 && slices.ContainsFunc(o.Board.View().CloudJobs, func(j data.CloudJob) bool {
			return j.Name == job.Name && j.Location == run.Location
		})
		if matches := data.MatchCloudExecutions(o.Policy, run, job, candidates); len(matches) == 1 && (at >= 0 || run.Scene != "") {
			got = &matches[0]
		}
	}
	// A start event comes before the launch, so it proves one only in time,
	// and not against Cloud Run's word: the exhaustion's entry may be late.
	launched := at >= 0 && (job.State != data.JobRunning || !absent && job.Elapsed(o.Cloud.Now()) > data.LaunchWindow(o.Policy, run, job))
	if got == nil && !launched && !settled {
		return Verification{}, false
	}
	return conclusion(run, job, got, expect), true
}

// conclusion words a launch that got through. Only the Cloud Run execution's
// own timeout confirms an override.
func conclusion(run *data.Run, job *data.Job, got *data.CloudExecution, expect expectation) Verification {
	id, want := run.ShortID(), policy.FormatDuration(expect.timeout)
	switch {
	case expect.timeout == 0 && run.Over():
		return Verification{Finding: Started, Detail: fmt.Sprintf("%s ran: %s", id, run.Outcome)}
	case expect.timeout == 0:
		return Verification{Finding: Started, Detail: fmt.Sprintf("%s started %s", id, job.Name)}
	case expect.setsWait:
	case got != nil && got.Timeout == expect.timeout:
		return Verification{Finding: Confirmed, Detail: fmt.Sprintf("%s started with the new timeout of %s, as Cloud Run confirms", id, want)}
	case got != nil:
		return Verification{Finding: Ignored, Detail: fmt.Sprintf("override ignored: %s started, but Cloud Run gave %s %s, not %s", id, job.Name, policy.FormatDuration(got.Timeout), want)}
	case job != nil && job.Logged > 0 && job.Logged != expect.timeout:
		return Verification{Finding: Ignored, Detail: fmt.Sprintf("override ignored: %s started with %s, not %s", id, policy.FormatDuration(job.Logged), want)}
	}
	return Verification{Finding: Unconfirmed, Detail: fmt.Sprintf("%s started; the timeout of %s is requested, unconfirmed", id, want)}
}
