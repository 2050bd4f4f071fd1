package act

import (
	"context"

	"headroom/alerts"
	"headroom/data/actions"
	"headroom/data/actions/launch"
	"headroom/data/actions/ready"
	"headroom/policy"
	"headroom/ui/internal/dialog"
	"headroom/ui/internal/pane"
	"headroom/ui/internal/present/suggest"
)

// Launches retries runs and submits new ones.
type Launches struct {
	asker
	getenv func(string) string
}

// launching is a launch, with the moves to quarantine that come before it. Each of those has a plan of its own.
type launching struct {
	request           launch.Request
	reason            string
	rollBack, unblock bool
}

// Retry shows the plan at once, since most retries change nothing. The form is a button away.
func (m Launches) Retry(row alerts.Row) pane.Effects {
	change := func() pane.Effects { return pane.Open(m.form(m.retryOf(row), onArgument)) }
	return m.askLaunch(launching{request: launch.Request{Run: row.Run}}, question{change: change})
}

// askLaunch completes a question that has only its way back, or to its form.
func (m Launches) askLaunch(l launching, q question) pane.Effects {
	askAgain := func() pane.Effects { return m.ask(q) }
	q.reason, q.then = l.reason, askAgain
	q.plan = func(ctx context.Context) *actions.Plan { return m.nextPlan(ctx, l) }
	q.alternatives = func(plan *actions.Plan) []dialog.Button { return m.waysThrough(plan, l, askAgain) }
	return m.ask(q)
}

// nextPlan is that of the first move that still has something to do, or else the launch's.
// Nothing is moved for a launch that would fail anyway for what was typed.
func (m Launches) nextPlan(ctx context.Context, l launching) *actions.Plan {
	launchPlan := m.actions.Launch.Plan(ctx, l.request)
	if launch.IsMistyped(launchPlan) {
		return launchPlan
	}
	if l.rollBack {
		if plan := m.actions.Quarantine.PlanRollback(ctx, l.request.Run, ""); plan.Moot == "" {
			return plan
		}
	}
	if l.unblock {
		if plan := m.actions.Quarantine.PlanUnblock(ctx, l.request.Run); plan.Moot == "" {
			return plan
		}
	}
	return launchPlan
}

// launchOptions are the remedies that only change a request, and so serve a batch too.
var launchOptions = []struct {
	remedy actions.Remedy
	label  string
	with   func(launch.Request) launch.Request
}{
	{actions.Reprocess, "Reprocess…", func(r launch.Request) launch.Request { r.Reprocess = true; return r }},
	{actions.UnblockFirst, "Unblock and retry…", func(r launch.Request) launch.Request { r.Unblock = true; return r }},
	{actions.Resume, "Skip finished stages…", func(r launch.Request) launch.Request { r.Resume = true; return r }},
}

// waysThrough offers what would get a launch past its checks. But for the waits, each leads to another plan.
func (m Launches) waysThrough(plan *actions.Plan, l launching, back func() pane.Effects) (buttons []dialog.Button) {
	if !plan.Launches() {
		return nil
	}
	offer := func(label string, change func(*launching)) {
		other := l
		change(&other)
		press := func() pane.Effects { return m.askLaunch(other, question{back: back}) }
		buttons = append(buttons, dialog.Button{Label: label, Press: press})
	}
	if plan.Offers(actions.CancelFirst) {
		offer("Stop and relaunch…", func(l *launching) { l.request.CancelFirst = true })
	}
	isActive, mayWait := plan.Run != nil && !plan.Run.Over(), ready.Awaits(plan) != "" && ready.Never(plan) == ""
	if isActive && (mayWait || l.request.CancelFirst && ready.LastingBlock(plan) == "") {
		buttons = append(buttons, dialog.Button{Label: "Retry only if it fails", Press: func() pane.Effects { return m.arm(plan, l) }})
	}
	if plan.Offers(actions.Unblock) && l.request.Run != nil && !l.unblock {
		offer("Unblock…", func(l *launching) { l.unblock = true })
	}
	if longer, offered := suggest.LongerLaunch(&m.env.Renderer, plan, l.request); offered {
		offer("Raise to "+policy.FormatDuration(longer.Timeout)+"…", func(l *launching) { l.request = longer })
	}
	for _, way := range launchOptions {
		if plan.Offers(way.remedy) {
			offer(way.label, func(l *launching) { l.request = way.with(l.request) })
		}
	}
	if plan.Offers(actions.RetryParent) {
		if parent := m.env.Renderer.Run(plan.Run.Parent); parent != nil {
			offer("Retry the parent…", func(l *launching) { *l = launching{request: launch.Request{Run: parent}, reason: l.reason} })
		}
	}
	if !isActive && mayWait {
		shown := func(context.Context) *actions.Plan { return plan }
		wait := func() pane.Effects { return m.applyWhenReady(plan, l.reason, shown) }
		buttons = append(buttons, dialog.Button{Label: "Retry when ready", Press: wait})
	}
	if plan.Offers(actions.Rollback) && !plan.NeedsForce() && !l.rollBack { // it is no way through a block
		offer("Roll back…", func(l *launching) { l.rollBack = true })
	}
	return buttons
}

// arm leaves an active run alone, and retries it if it fails.
func (m Launches) arm(shown *actions.Plan, l launching) pane.Effects {
	l.request.CancelFirst = false
	return m.applyWhenReady(shown, l.reason, func(ctx context.Context) *actions.Plan {
		plan := m.actions.Launch.Plan(ctx, l.request)
		// A wait that begins after the run's end would launch however the run ended.
		if plan.Run != nil && plan.Run.Over() || ready.Awaits(plan) == "" {
			plan.Refuse("run", "the run has ended since the plan was shown, so nothing was armed or launched")
		}
		return plan
	})
}
