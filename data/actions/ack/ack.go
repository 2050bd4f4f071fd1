// Package ack acknowledges an alert.
package ack

import (
	"context"
	"fmt"
	"strings"
	"time"

	"headroom/data"
	"headroom/data/actions"
	"headroom/policy"
)

// Request asks to acknowledge an alert at its present level, for a while.
type Request struct {
	Alert, Message string
	Level          policy.Level
	// Run is the run that the alert is about, or nil.
	Run *data.Run
	For time.Duration
	// Standing is the acknowledgement in force, or nil.
	Standing *data.Record
}

// Acknowledger plans acknowledgements.
type Acknowledger struct{ *actions.Operator }

// New returns an operator's Acknowledger.
func New(o *actions.Operator) *Acknowledger { return &Acknowledger{Operator: o} }

// Plan plans an acknowledgement. Its record is all that it changes.
func (a *Acknowledger) Plan(request Request) *actions.Plan {
	again := func(context.Context) *actions.Plan { return a.Plan(request) }
	plan := a.NewPlan("Acknowledge", "Acknowledge an alert", data.ActionAck, again)
	if request.Run != nil && !request.Run.Detached {
		a.About(plan, request.Run)
	}
	plan.Record.Alert = request.Alert
	plan.Record.Level = request.Level.String()
	plan.Record.Until = a.Now().Add(request.For)
	plan.Record.Change = fmt.Sprintf("acknowledge %s for %s", request.Alert, policy.FormatDuration(request.For))
	plan.AddFact("Alert", request.Message)
	plan.AddFact("Change", plan.Record.Change+"; an escalation reopens it")
	plan.OnApply(func(context.Context, string) actions.Result {
		done := "acknowledged " + request.Alert
		if plan.Run != nil {
			done += " of " + strings.TrimSpace(plan.Run.Workflow+" "+plan.Run.Scene)
		}
		return actions.OutcomeOf(nil, done)
	})
	return plan
}
