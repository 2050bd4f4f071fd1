package act

import (
	"context"

	"headroom/data"
	"headroom/data/actions"
	"headroom/data/actions/override"
	"headroom/ui/internal/pane"
	"headroom/ui/internal/text"
)

// Undoer takes actions back.
type Undoer struct{ asker }

// Ask asks to undo the target's action, or to revert the override that its
// alert is about. With neither, it takes the first override that is overdue.
func (m Undoer) Ask(target pane.Target) pane.Effects {
	if target.Record != nil {
		return m.undo(*target.Record)
	}
	if target.Alert != nil && target.Alert.CloudJob != nil {
		return m.revert(target.Alert.CloudJob.Location, target.Alert.CloudJob.Name)
	}
	for _, alert := range m.env.Open {
		if alert.CloudJob != nil {
			return m.revert(alert.CloudJob.Location, alert.CloudJob.Name)
		}
	}
	return pane.Say(text.Dim, "No override is overdue. To undo an action, choose it in the Journal.")
}

func (m Undoer) undo(record data.Record) pane.Effects {
	switch {
	case !record.CanBeUndone():
		return pane.Say(text.Dim, "This cannot be undone. Only an unblock, a rollback, a pause or a Cloud Run job's new timeout can.")
	case record.RaisesJob():
		request := override.Request{
			Workflow: data.WorkflowRef{Location: record.Location, Name: record.Workflow}, Job: record.Job,
		}
		return m.ask(question{plan: func(ctx context.Context) *actions.Plan {
			return m.actions.Override.Plan(ctx, request)
		}})
	case record.Action == data.ActionPause:
		return Schedules(m).undoPause(record)
	}
	return m.ask(question{plan: func(ctx context.Context) *actions.Plan {
		return m.actions.Quarantine.PlanUndo(ctx, record.Action, record.ID)
	}})
}

func (m Undoer) revert(location, job string) pane.Effects {
	return m.ask(question{plan: func(ctx context.Context) *actions.Plan {
		return m.actions.Override.PlanRevert(ctx, location, job)
	}})
}
