// Package journal is the screen that lists what operators have done.
package journal

import (
	"cmp"

	"headroom/alerts"
	"headroom/alerts/filters"
	"headroom/data"
	"headroom/ui/internal/page/detail"
	"headroom/ui/internal/pane"
	"headroom/ui/internal/present"
	"headroom/ui/internal/present/journalview"
	"headroom/ui/internal/text"
	"headroom/ui/internal/widget"
)

// Screen is the Journal screen.
var Screen = pane.Screen{Name: "Journal", New: newModel}

func newModel(env *pane.Env) pane.Pane {
	runOf := func(record data.Record) *data.Run {
		return cmp.Or(env.Renderer.Run(record.Launched), env.Renderer.Run(record.Run))
	}
	var listing *widget.Listing[data.Record]
	listing = &widget.Listing[data.Record]{
		List: widget.List[data.Record]{
			Env: env, Columns: journalview.Columns(&env.Renderer, nil), ID: func(record data.Record) string { return record.ID },
			Preview: journalview.Record, PreviewHeight: 4, Rank: journalview.Rank,
		},
		Empty:     "Nobody has acted through Headroom in this window.",
		Immediate: true,
		Load: func(renderer *present.Renderer, _ filters.Filter) ([]data.Record, []string) {
			listing.Columns = journalview.Columns(&env.Renderer, renderer.Records)
			return renderer.Records, nil
		},
		OnEnter: func(record data.Record) pane.Effects {
			if run := runOf(record); run != nil {
				return pane.Open(detail.New(env, run))
			}
			return pane.Say(text.Dim, "This action has no run on the board.")
		},
		TargetOf: func(record data.Record) pane.Target {
			target := pane.TargetOf(alerts.Row{Run: runOf(record)})
			target.Record = &record
			return target
		},
	}
	return journalScreen{listing}
}

type journalScreen struct{ *widget.Listing[data.Record] }

// Hints offers to undo only what can be.
func (m journalScreen) Hints() []pane.Hint {
	if record, _ := m.Selected(); record.CanBeUndone() {
		return pane.Hints(pane.Enter, pane.Undo, pane.HandOver, pane.Filter)
	}
	return pane.Hints(pane.Enter, pane.HandOver, pane.Filter)
}
