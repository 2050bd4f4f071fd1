package ui

import (
	tea "charm.land/bubbletea/v2"

	"headroom/alerts"
	"headroom/ui/internal/present"
	"headroom/ui/internal/text"
)

func newTriage(c *console) pane {
	return &listing[*alerts.Group]{
		console: c, fields: true, noRows: "Nothing failed in this window.", keys: []command{enter, retry, filter},
		list: list[*alerts.Group]{columns: c.look.TriageColumns(), id: (*alerts.Group).ID, preview: c.look.Group, previewHeight: 5},
		load: func(look *present.Look, filter alerts.Filter) ([]*alerts.Group, []string) {
			return alerts.Triage(look.Snapshot, filter, look.Now), nil
		},
		open: func(g *alerts.Group) tea.Cmd {
			var rows []alerts.Row
			for _, member := range g.Members {
				rows = append(rows, member.Row)
			}
			return c.push(newRowList(c, text.Strong.Of(g.Cause), rows))
		},
		aim: func(g *alerts.Group) target {
			t := target{many: true}
			for _, run := range g.Runs(true) {
				t.rows = append(t.rows, alerts.Row{Run: run})
			}
			return t
		},
	}
}

// newRowList lists some runs or jobs, kept current as the board changes.
func newRowList(c *console, title text.Line, rows []alerts.Row) *listing[alerts.Row] {
	return &listing[alerts.Row]{
		console: c, title: title, noRows: "These runs have left the window.", keys: []command{back, enter, logs, retry, timeout},
		list: list[alerts.Row]{columns: c.look.BoardColumns(true), id: alerts.Row.ID, preview: c.look.Explain, previewHeight: 3},
		load: func(look *present.Look, _ alerts.Filter) (current []alerts.Row, _ []string) {
			for _, old := range rows {
				run := look.View.Run(old.Run.ID)
				if run != nil && old.Job == nil {
					current = append(current, alerts.Row{Run: run})
				}
				for i := 0; run != nil && old.Job != nil && i < len(run.Jobs); i++ {
					if run.Jobs[i].Key() == old.Job.Key() {
						current = append(current, alerts.Row{Run: run, Job: &run.Jobs[i]})
					}
				}
			}
			return current, nil
		},
		open: func(row alerts.Row) tea.Cmd { return c.openRun(row.Run) },
		aim:  targetOf,
	}
}
