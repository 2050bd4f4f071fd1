// Package ready sends a launch once nothing holds it back.
package ready

import (
	"cmp"
	"context"
	"slices"
	"time"

	"headroom/data"
	"headroom/data/actions"
	"headroom/data/history"
	"headroom/policy"
)

const succeededReason = "the run succeeded, so there is nothing to retry"

// Awaits says what a launch that is sent when ready would wait for. It is empty if that is nothing.
func Awaits(p *actions.Plan) string {
	for _, check := range p.Checks {
		if check.Verdict == actions.Blocked || check.Awaited != "" {
			return cmp.Or(check.Awaited, check.Detail)
		}
	}
	return ""
}

// Never says why no wait would let the plan go ahead. It is empty if one may.
func Never(p *actions.Plan) string {
	switch {
	case p.Has(actions.Refused):
		return p.Obstacle(true)
	case p.Run == nil:
		return "only a run that is launched again can wait"
	case p.Basis[actions.WhatIsStopped] != "":
		return "a launch that stops the run has nothing to wait for"
	case p.Run.Outcome == data.Succeeded:
		return succeededReason
	}
	return LastingBlock(p)
}

// LastingBlock words the first block that no wait would end. It is empty if there is none.
func LastingBlock(p *actions.Plan) string {
	at := slices.IndexFunc(p.Checks, func(c actions.Check) bool { return c.Verdict == actions.Blocked && c.Lasting })
	if at < 0 {
		return ""
	}
	return p.Checks[at].Detail + "; waiting would not change that"
}

// Options says how to wait for a launch.
type Options struct {
	// Reason is for the journal. A wait takes no Consent, since it never forces.
	Reason string
	// Limit bounds the wait; zero is the policy's.
	Limit time.Duration
	// Report is told what is awaited, whenever that changes.
	Report func(awaited string, until time.Time)
}

// Apply plans a launch again and again until nothing holds it back, and
// then applies it. It returns the last plan that it made.
func Apply(ctx context.Context, o *actions.Operator, shown *actions.Plan, options Options) (*actions.Plan, actions.Result) {
	consent := actions.Consent{Reason: options.Reason}
	switch {
	case o.ReadOnly:
		return shown, actions.Refusal(actions.ReadOnlyReason)
	case Never(shown) != "":
		return shown, actions.Refusal(Never(shown))
	case Awaits(shown) == "":
		return shown, o.Apply(ctx, shown, consent)
	}
	options.Limit = cmp.Or(options.Limit, o.Policy.Actions.ReadyWithin)
	record := actions.SubjectOf(shown.Record)
	record.Change = "retry when ready"
	if !shown.Run.Over() {
		record.Change = "retry if it fails"
	}
	record.Until = o.Now().Add(options.Limit)
	w, err := o.BeginWait(ctx, record, consent)
	if err != nil {
		return shown, actions.Refusal(err.Error())
	}
	r := &readying{Operator: o, options: options, until: record.Until, plan: shown, wasActive: !shown.Run.Over()}
	r.retries = len(history.Retries(o.Board.View().Snapshot, shown.Run))
	result := r.launchWhenReady(ctx, consent)
	result.Warning = cmp.Or(result.Warning, w.End(ctx, result), w.Warning)
	return r.plan, result
}

// readying is a launch that is being waited for.
type readying struct {
	*actions.Operator
	options Options
	until   time.Time
	// plan is the latest.
	plan *actions.Plan
	// wasActive is set if the run had not ended when the wait began, and seenOver once it has.
	wasActive bool
	seenOver  time.Time
	// retries counts those that the run had when the wait began.
	retries int
}

func (r *readying) launchWhenReady(ctx context.Context, consent actions.Consent) actions.Result {
	const unsent = "; nothing was launched"
	var reported string
	for {
		awaited, never := r.judgePlan()
		switch {
		case ctx.Err() != nil:
			return actions.Refusal("the wait was cancelled" + unsent)
		case never != "":
			return actions.Refusal(never + unsent)
		case !r.Now().Before(r.until): // first, since a machine that slept may find it ready days later
			return actions.Refusal("it was not ready within " + policy.FormatDuration(r.options.Limit) + ": " +
				cmp.Or(awaited, reported) + unsent)
		case awaited == "":
			return r.CarryOut(ctx, r.plan, consent)
		case awaited != reported:
			r.options.Report(awaited, r.until)
			reported = awaited
		}
		if actions.Sleep(ctx, r.Policy.Refresh.Poll) {
			r.plan = r.plan.Again(ctx)
		}
	}
}

// judgePlan says what the latest plan waits for, or why it will never go ahead.
func (r *readying) judgePlan() (awaited, never string) {
	run := r.plan.Run
	if r.plan.RunUnread {
		return "the run cannot be read", ""
	}
	if retries := history.Retries(r.Board.View().Snapshot, run); len(retries) > r.retries {
		return "", "the run was retried meanwhile, as " + r.WithLauncher(retries[len(retries)-1])
	}
	endedMeanwhile := r.wasActive && run.Over()
	if endedMeanwhile && r.seenOver.IsZero() {
		r.seenOver = time.Now()
	}
	switch broken := run.BrokenJob(); {
	case broken != nil && !run.Over() && Never(r.plan) == "":
		return broken.Stage + " has failed and the run goes on, so the retry waits for its end", ""
	case endedMeanwhile && time.Since(r.seenOver) < r.Policy.Refresh.Poll:
		// A run's entries can trail its end, and only they show a failed job.
		return "the run has ended, and its last entries may be on their way", ""
	case endedMeanwhile && run.Outcome == data.Succeeded:
		return "", succeededReason
	case endedMeanwhile && !run.Broken():
		return "", "the run did not fail, but ended as " + run.Outcome.String()
	}
	return Awaits(r.plan), Never(r.plan)
}
