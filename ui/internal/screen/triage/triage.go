// Package triage is the screen that groups failures by their cause.
package triage

import (
	"headroom/alerts"
	"headroom/ui/internal/page/rows"
	"headroom/ui/internal/pane"
	"headroom/ui/internal/present"
	"headroom/ui/internal/text"
	"headroom/ui/internal/widget"
)

// Screen is the Triage screen.
var Screen = pane.Screen{Name: "Triage", New: newModel}

func newModel(env *pane.Env) pane.Pane {
	return &widget.Listing[*alerts.Group]{
		List: widget.List[*alerts.Group]{
			Env: env, Columns: env.Renderer.TriageColumns(), ID: (*alerts.Group).ID,
			Preview: env.Renderer.Group, PreviewHeight: 5,
		},
		Empty:          "Nothing failed in this window.",
		Commands:       []pane.Command{pane.Enter, pane.Retry, pane.Filter},
		Load:           load,
		FiltersByField: true,
		OnEnter: func(group *alerts.Group) pane.Effects {
			return pane.Open(rows.New(env, text.Strong.Of(group.Cause), members(group)))
		},
		TargetOf: stillBroken,
	}
}

func load(renderer *present.Renderer, filter alerts.Filter) ([]*alerts.Group, []string) {
	return alerts.Triage(renderer.Snapshot, filter, renderer.Now), nil
}

func members(group *alerts.Group) []alerts.Row {
	all := make([]alerts.Row, len(group.Members))
	for i, member := range group.Members {
		all[i] = member.Row
	}
	return all
}

func stillBroken(group *alerts.Group) pane.Target {
	const brokenOnly = true
	target := pane.Target{Batch: true}
	for _, run := range group.Runs(brokenOnly) {
		target.Rows = append(target.Rows, alerts.Row{Run: run})
	}
	return target
}
