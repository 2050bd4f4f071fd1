package actions

import (
	"cmp"
	"context"
	"slices"
	"time"

	"headroom/data"
	"headroom/policy"
)

const succeededReason = "the run succeeded, so there is nothing to retry"

// Awaits says what a launch that is sent when ready would wait for. It is empty if that is nothing.
func (p *Plan) Awaits() string {
	for _, check := range p.Checks {
		if check.Verdict == Blocked || check.awaited != "" {
			return cmp.Or(check.awaited, check.Detail)
		}
	}
	return ""
}

// NeverReady says why no wait would let the plan go ahead. It is empty if one may.
func (p *Plan) NeverReady() string {
	lasting := slices.IndexFunc(p.Checks, func(c Check) bool { return c.Verdict == Blocked && c.lasting })
	switch {
	case p.has(Refused):
		return p.Obstacle(true)
	case p.run == nil:
		return "only a run that is launched again can wait"
	case p.stopsRun():
		return "a launch that stops the run has nothing to wait for"
	case p.run.Outcome == data.Succeeded:
		return succeededReason
	case lasting >= 0:
		return p.Checks[lasting].Detail + "; waiting would not change that"
	}
	return ""
}

// Readiness says how to wait for a launch.
type Readiness struct {
	// Reason is for the journal. A wait takes no Consent, since it never forces.
	Reason string
	// Limit bounds the wait; zero is the policy's.
	Limit time.Duration
	// Report is told what is awaited, whenever that changes.
	Report func(awaited string, until time.Time)
}

// ApplyWhenReady plans a launch again and again until nothing holds it back, and
// then applies it. It returns the last plan that it made.
func (o *Operator) ApplyWhenReady(ctx context.Context, shown *Plan, options Readiness) (*Plan, Result) {
	consent := Consent{Reason: options.Reason}
	switch {
	case o.ReadOnly:
		return shown, refused(ReadOnlyReason)
	case shown.NeverReady() != "":
		return shown, refused(shown.NeverReady())
	case shown.Awaits() == "":
		return shown, o.Apply(ctx, shown, consent)
	}
	options.Limit = cmp.Or(options.Limit, o.Policy.Actions.ReadyWithin)
	record := subjectOf(shown.record)
	record.Change = "retry when ready"
	record.Until = o.Cloud.Now().Add(options.Limit)
	w, err := o.beginWait(ctx, record, consent)
	if err != nil {
		return shown, refused(err.Error())
	}
	r := &readying{Operator: o, options: options, until: record.Until, plan: shown, wasActive: !shown.run.Over()}
	r.retries = len(o.Board.View().Retries(shown.run))
	result := r.launchWhenReady(ctx, consent)
	result.Warning = cmp.Or(result.Warning, w.end(ctx, result), w.warning)
	return r.plan, result
}

// readying is a launch that is being waited for.
type readying struct {
	*Operator
	options Readiness
	until   time.Time
	// plan is the latest.
	plan *Plan
	// wasActive is set if the run had not ended when the wait began, and seenOver once it has.
	wasActive bool
	seenOver  time.Time
	// retries counts those that the run had when the wait began.
	retries int
}

func (r *readying) launchWhenReady(ctx context.Context, consent Consent) Result {
	const unsent = "; nothing was launched"
	var reported string
	for {
		awaited, never := r.judgePlan()
		switch {
		case ctx.Err() != nil:
			return refused("the wait was cancelled" + unsent)
		case never != "":
			return refused(never + unsent)
		case !r.Cloud.Now().Before(r.until): // first, since a machine that slept may find it ready days later
			return refused("it was not ready within " + policy.FormatDuration(r.options.Limit) + ": " +
				cmp.Or(awaited, reported) + unsent)
		case awaited == "":
			return r.carryOut(ctx, r.plan, consent)
		case awaited != reported:
			r.options.Report(awaited, r.until)
			reported = awaited
		}
		if sleep(ctx, r.Policy.Refresh.Poll) {
			r.plan = r.plan.again(ctx)
		}
	}
}

// judgePlan says what the latest plan waits for, or why it will never go ahead.
func (r *readying) judgePlan() (awaited, never string) {
	run := r.plan.run
	if r.plan.unread {
		return "the run cannot be read", ""
	}
	if retries := r.Board.View().Retries(run); len(retries) > r.retries {
		return "", "the run was retried meanwhile, as " + r.withLauncher(retries[len(retries)-1])
	}
	endedMeanwhile := r.wasActive && run.Over()
	if endedMeanwhile && r.seenOver.IsZero() {
		r.seenOver = time.Now()
	}
	switch {
	case endedMeanwhile && time.Since(r.seenOver) < r.Policy.Refresh.Poll:
		// A run's entries can trail its end, and only they show a failed job.
		return "the run has ended, and its last entries may be on their way", ""
	case endedMeanwhile && run.Outcome == data.Succeeded:
		return "", succeededReason
	case endedMeanwhile && !run.Broken():
		return "", "the run did not fail, but ended as " + run.Outcome.String()
	}
	return r.plan.Awaits(), r.plan.NeverReady()
}

// sleep reports whether the whole time passed.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
