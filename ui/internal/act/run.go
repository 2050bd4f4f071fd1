package act

import (
	"context"

	"headroom/alerts"
	"headroom/data"
	"headroom/data/actions"
	"headroom/ui/internal/dialog"
	"headroom/ui/internal/pane"
)

// Retry asks to launch a run again.
func (m *Model) Retry(row alerts.Row) pane.Effects {
	return m.askLaunch(actions.Launch{Run: row.Run}, "")
}

func (m *Model) askLaunch(request actions.Launch, reason string) pane.Effects {
	return m.ask(question{
		plan:         func(ctx context.Context) *actions.Plan { return m.operator.PlanLaunch(ctx, request) },
		reason:       reason,
		alternatives: func(plan *actions.Plan) []dialog.Button { return m.waysThrough(plan, request, reason) },
	})
}

// waysThrough offers what would get a launch past its checks. Each leads to a plan of its own.
func (m *Model) waysThrough(plan *actions.Plan, request actions.Launch, reason string) []dialog.Button {
	var buttons []dialog.Button
	offerInstead := func(label string, other actions.Launch) {
		press := func() pane.Effects { return m.askLaunch(other, reason) }
		buttons = append(buttons, dialog.Button{Label: label, Press: press})
	}
	if plan.Offers(actions.CancelFirst) {
		other := request
		other.CancelFirst = true
		offerInstead("Stop and relaunch…", other)
	}
	if plan.Offers(actions.Reprocess) {
		other := request
		other.Reprocess = true
		offerInstead("Reprocess…", other)
	}
	if plan.Offers(actions.Unblock) && request.Run != nil {
		press := func() pane.Effects { return m.Unblock(alerts.Row{Run: request.Run}) }
		buttons = append(buttons, dialog.Button{Label: "Unblock…", Press: press})
	}
	return buttons
}

// Unblock asks to set aside what would make a retry of a run skip.
func (m *Model) Unblock(row alerts.Row) pane.Effects {
	plan := func(ctx context.Context) *actions.Plan { return m.operator.PlanUnblock(ctx, row.Run) }
	return m.ask(question{plan: plan})
}

// Rollback asks to quarantine the outputs of the row's stage, or else of its run's failed one.
func (m *Model) Rollback(row alerts.Row) pane.Effects {
	var stage string
	if row.Job != nil {
		stage = row.Job.Stage
	}
	plan := func(ctx context.Context) *actions.Plan { return m.operator.PlanRollback(ctx, row.Run, stage) }
	return m.ask(question{plan: plan})
}

// cancelScope is how much a cancellation stops.
type cancelScope uint8

const (
	runAndJobs cancelScope = iota
	runOnly
)

// Cancel asks to cancel a run and its jobs, and offers to leave a running job alone.
func (m *Model) Cancel(row alerts.Row) pane.Effects {
	run := row.Run
	q := m.cancellation(run, runAndJobs)
	if !run.Over() && run.RunningJob() != nil {
		leaveJob := func() pane.Effects { return m.ask(m.cancellation(run, runOnly)) }
		q.alternatives = func(*actions.Plan) []dialog.Button {
			return []dialog.Button{{Label: "Leave its job running…", Press: leaveJob}}
		}
	}
	return m.ask(q)
}

func (m *Model) cancellation(run *data.Run, scope cancelScope) question {
	return question{plan: func(ctx context.Context) *actions.Plan {
		return m.operator.PlanCancel(ctx, run, scope == runAndJobs)
	}}
}
