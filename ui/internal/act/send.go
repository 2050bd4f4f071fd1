package act

import (
	"cmp"
	"context"
	"time"

	"headroom/data"
	"headroom/data/actions"
	"headroom/data/actions/ready"
	"headroom/data/actions/verify"
	"headroom/ui/internal/pane"
	"headroom/ui/internal/present"
	"headroom/ui/internal/text"
)

// applied is a plan that was sent, or refused.
type applied struct {
	plan   *actions.Plan
	result actions.Result
	// then follows a success that launched nothing. It may be nil.
	then func() pane.Effects
}

// apply carries out the plan that a question led to.
func (m asker) apply(q question, plan *actions.Plan, consent actions.Consent) pane.Effects {
	send := func(ctx context.Context) applied {
		return applied{plan: plan, result: m.actions.Apply(ctx, plan, consent), then: q.then}
	}
	var t *task
	if plan.Restores() {
		t = &task{title: "Relaunch of " + data.Short(plan.Target()), ifStopped: "the job's timeout is restored at once"}
	}
	return pane.All(
		pane.Say(text.Dim, "Checking once more, then sending…"),
		pane.News(pane.ActionSentMsg{Plan: plan}),
		m.sendAndFollow(t, send),
	)
}

// applyWhenReady waits until nothing holds a launch back.
// The plan to wait with is the one that was shown, or is made from it in the background.
func (m asker) applyWhenReady(plan *actions.Plan, reason string, toWait func(context.Context) *actions.Plan) pane.Effects {
	run, when := plan.Run, " when ready"
	if !run.Over() {
		when = " if it fails"
	}
	name := present.ShortName(run.Workflow) + " " + cmp.Or(run.Scene, run.ShortID())
	t := &task{title: "Will retry " + name + when, ifStopped: "nothing more is launched"}
	if plan.Restores() {
		t.ifStopped += ", and an overridden timeout is restored"
	}
	renderer := m.env.Renderer
	options := ready.Options{Reason: reason, Report: func(awaited string, until time.Time) {
		t.report("keep this console open; " + awaited + "; until " + renderer.Clock(until) + " at most")
	}}
	return m.sendAndFollow(t, func(ctx context.Context) applied {
		last, result := ready.Apply(ctx, m.actions.Operator, toWait(ctx), options)
		return applied{plan: last, result: result}
	})
}

// sendAndFollow follows a launch without going back to the Update loop, which
// may have ended by then: an overridden timeout must still be restored. The task may be nil.
func (m asker) sendAndFollow(t *task, send func(context.Context) applied) pane.Effects {
	results := make(chan applied, 1)
	work := func(ctx context.Context) next {
		sent := send(ctx)
		results <- sent
		if sent.result.Status != data.StatusLaunched {
			t.report(sent.result.Detail)
			return nil
		}
		t.report(followingWords(sent))
		verification := m.actions.Verifier.Verify(ctx, sent.plan, sent.result)
		t.report(verification.Detail)
		return func() pane.Effects { return reportVerification(verification) }
	}
	report := background(func() next { return (<-results).report })
	if t != nil {
		return pane.All(m.tasks.start(t, work), report)
	}
	return pane.All(m.tasks.change(func() next { return work(m.env.Context) }), report)
}

func followingWords(sent applied) string {
	launched := data.Short(sent.result.Launched)
	if sent.plan.Restores() {
		return "the timeout is restored once " + launched + " has started the job"
	}
	return "launched " + launched + ", and following it"
}

func (a applied) report() pane.Effects {
	result := a.result
	if !result.OK() {
		return pane.All(pane.Report(text.Bad, string(result.Status)+": "+result.Detail), warn(result.Warning))
	}
	effects := pane.All(pane.Report(text.Good, result.Detail), warn(result.Warning))
	if result.Status == data.StatusLaunched {
		effects = pane.All(effects, pane.News(pane.LaunchedMsg{Plan: a.plan, Run: result.Launched}))
	} else if a.then != nil {
		effects = pane.All(effects, a.then())
	}
	return effects
}

// warn reports each warning that is not empty.
func warn(warnings ...string) (effects pane.Effects) {
	for _, warning := range warnings {
		if warning != "" {
			effects = append(effects, pane.Report(text.Warn, warning)...)
		}
	}
	return effects
}

func reportVerification(v verify.Verification) pane.Effects {
	return pane.All(pane.Report(verificationTone(v), v.Detail), warn(v.Warning))
}

func verificationTone(v verify.Verification) text.Tone {
	switch {
	case v.Outcome == verify.Unconfirmed || v.Outcome == verify.Pending:
		return text.Warn
	case v.Good():
		return text.Good
	}
	return text.Bad
}
