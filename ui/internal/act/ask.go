package act

import (
	"context"

	"headroom/data"
	"headroom/data/actions"
	"headroom/data/actions/catalog"
	"headroom/ui/internal/dialog"
	"headroom/ui/internal/pane"
	"headroom/ui/internal/present"
	"headroom/ui/internal/present/planview"
	"headroom/ui/internal/text"
)

// asker shows a plan, and applies it on the operator's word. Every action is built on it.
type asker struct {
	env     *pane.Env
	actions *catalog.Actions
	tasks   *tasks
}

// question is a change to ask the operator about.
type question struct {
	// plan runs in the background.
	plan   func(context.Context) *actions.Plan
	reason string
	// alternatives gives further buttons, such as the ways through a check that blocks. It may be nil.
	alternatives func(*actions.Plan) []dialog.Button
	// back follows leaving the plan, and change opens its form. Either may be nil.
	back, change func() pane.Effects
	// then follows the success of a plan that launches nothing. It may be nil.
	then func() pane.Effects
}

// These name the argument of Obstacle and Ready.
const forced, unforced = true, false

func (m asker) ask(q question) pane.Effects {
	d := dialog.Waiting("Checking", "Asking "+m.env.Renderer.Project+" what this would do…")
	d.Back = q.back
	return fill(d, func() func() {
		plan := q.plan(m.env.Context)
		return func() { m.offerPlan(d, q, plan) }
	})
}

func (m asker) offerPlan(d *dialog.Dialog, q question, plan *actions.Plan) {
	var buttons []dialog.Button
	if plan.Obstacle(unforced) == "" {
		confirm := func() pane.Effects { return m.apply(q, plan, actions.Consent{Reason: q.reason}) }
		buttons = append(buttons, dialog.Button{Label: plan.Verb, Press: confirm})
	}
	if q.alternatives != nil && plan.Obstacle(forced) == "" {
		buttons = append(buttons, q.alternatives(plan)...)
	}
	mayBeUnread := plan.Offers(actions.SkipReadBack) && plan.Obstacle(forced) == ""
	if plan.NeedsForce() || mayBeUnread { // forcing comes after the gentler ways
		f := forcing{reason: q.reason, passes: plan.Checks, back: func() pane.Effects { return m.ask(q) }}
		f.force = func(consent actions.Consent) pane.Effects { return m.apply(q, plan, consent) }
		buttons = append(buttons, dialog.Button{Label: "Force past the block", Press: func() pane.Effects { return m.force(f) }})
	}
	if q.change != nil {
		buttons = append(buttons, dialog.Button{Label: "Change…", Press: q.change})
	}
	d.Offer(plan.Title, func(width int) []text.Line { return planview.New(&m.env.Renderer).Plan(plan, width) }, buttons)
	d.OfferPatch(plan.Snippet)
}

func subjectOf(renderer *present.Renderer, run *data.Run) text.Line {
	return text.JoinWith(" · ", text.Plain.Of(renderer.Project),
		text.Plain.Of(run.Workflow), text.Plain.Of(run.Scene), text.Plain.Of(run.ShortID()))
}
