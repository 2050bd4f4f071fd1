// Package act leads an operator through every change: the values, the plan, the
// confirmation and the result. No single key changes anything.
package act

import (
	"context"
	"sync"

	tea "charm.land/bubbletea/v2"

	"headroom/data"
	"headroom/data/actions"
	"headroom/ui/internal/dialog"
	"headroom/ui/internal/pane"
	"headroom/ui/internal/present"
	"headroom/ui/internal/text"
)

// Model outlives the dialogs that it opens, since a result may come long after.
type Model struct {
	env      *pane.Env
	operator *actions.Operator
	// inFlight is held for reading by each change that is being made.
	inFlight sync.RWMutex
	batch    *runningBatch
}

// New returns the model that acts through an operator. With a nil one, only
// Wait and the methods about a running batch may be called.
func New(env *pane.Env, operator *actions.Operator) *Model {
	return &Model{env: env, operator: operator}
}

// Wait returns once every change in flight has journalled its result.
func (m *Model) Wait() {
	m.inFlight.Lock()
	defer m.inFlight.Unlock()
}

// question is a change to ask the operator about.
type question struct {
	// plan runs in the background.
	plan   func(context.Context) *actions.Plan
	reason string
	// alternatives gives further buttons, such as the ways through a check that blocks. It may be nil.
	alternatives func(*actions.Plan) []dialog.Button
}

type (
	plannedMsg struct {
		question question
		dialog   *dialog.Dialog
		plan     *actions.Plan
	}
	appliedMsg struct {
		plan   *actions.Plan
		result actions.Result
	}
	verifiedMsg   struct{ verification actions.Verification }
	reconciledMsg struct{ notes []string }
)

// Update implements pane.Receiver.
func (m *Model) Update(msg tea.Msg) pane.Effects {
	switch msg := msg.(type) {
	case plannedMsg:
		m.offerPlan(msg)
	case patchedMsg:
		m.offerPatch(msg)
	case appliedMsg:
		return m.reportResult(msg.plan, msg.result)
	case verifiedMsg:
		return reportVerification(msg.verification)
	case reconciledMsg:
		return warn(msg.notes...)
	case batchPlannedMsg:
		m.offerBatch(msg.dialog, msg.batch, actions.Consent{})
	case waveMsg:
		return m.showWave(msg)
	case batchEndedMsg:
		return m.reportBatch(msg)
	}
	return nil
}

// Reconcile looks up the launches that an earlier Headroom left in doubt.
func (m *Model) Reconcile() pane.Effects {
	return pane.Background(m, func() tea.Msg {
		return reconciledMsg{notes: present.UncertainLaunches(m.operator.Reconcile(m.env.Context))}
	})
}

// ask makes a plan and shows it. It is applied only on the operator's word.
func (m *Model) ask(q question) pane.Effects {
	d := dialog.Waiting("Checking", "Asking "+m.env.Renderer.Project+" what this would do…")
	return pane.All(pane.Open(d), pane.Background(m, func() tea.Msg {
		return plannedMsg{question: q, dialog: d, plan: q.plan(m.env.Context)}
	}))
}

func (m *Model) offerPlan(msg plannedMsg) {
	plan := msg.plan
	consent := actions.Consent{Reason: msg.question.reason, Force: plan.NeedsForce()}
	confirm := func() pane.Effects { return m.apply(plan, consent) }
	var alternatives, buttons []dialog.Button
	if msg.question.alternatives != nil {
		alternatives = msg.question.alternatives(plan)
	}
	switch {
	case plan.NeedsForce(): // forcing comes last, after the gentler ways
		buttons = append(buttons, alternatives...)
		buttons = append(buttons, dialog.Button{Label: "Force it", Press: confirm})
	case plan.Obstacle(consent.Force) == "":
		buttons = append(buttons, dialog.Button{Label: plan.Verb, Press: confirm})
		buttons = append(buttons, alternatives...)
	}
	msg.dialog.Offer(plan.Title, func(width int) []text.Line { return m.env.Renderer.Plan(plan, width) }, buttons)
	msg.dialog.OfferPatch(plan.Snippet)
}

// change is background work that quitting waits for.
func (m *Model) change(work func() tea.Msg) pane.Effects {
	return pane.Background(m, func() tea.Msg {
		m.inFlight.RLock()
		defer m.inFlight.RUnlock()
		return work()
	})
}

func (m *Model) apply(plan *actions.Plan, consent actions.Consent) pane.Effects {
	return pane.All(
		pane.Say(text.Dim, "Checking once more, then sending…"),
		pane.News(pane.ActionSentMsg{Plan: plan}),
		m.change(func() tea.Msg {
			return appliedMsg{plan: plan, result: m.operator.Apply(m.env.Context, plan, consent)}
		}),
	)
}

// reportResult goes on to follow a run that was launched.
func (m *Model) reportResult(plan *actions.Plan, result actions.Result) pane.Effects {
	effects := pane.Report(text.Good, result.Detail)
	if !result.OK() {
		effects = pane.Report(text.Bad, string(result.Status)+": "+result.Detail)
	}
	effects = pane.All(effects, warn(result.Warning))
	if result.Status != data.StatusLaunched {
		return effects
	}
	return pane.All(
		effects,
		pane.News(pane.LaunchedMsg{Plan: plan, Run: result.Launched}),
		m.change(func() tea.Msg { return verifiedMsg{verification: m.operator.Verify(m.env.Context, plan, result)} }),
	)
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

func reportVerification(v actions.Verification) pane.Effects {
	return pane.All(pane.Report(verificationTone(v), v.Detail), warn(v.Warning))
}

func verificationTone(v actions.Verification) text.Tone {
	switch {
	case v.Finding == actions.Unconfirmed || v.Finding == actions.Pending:
		return text.Warn
	case v.Good():
		return text.Good
	}
	return text.Bad
}
