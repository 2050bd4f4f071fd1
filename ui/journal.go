package ui

import (
	"cmp"

	tea "charm.land/bubbletea/v2"

	"headroom/alerts"
	"headroom/data"
	"headroom/ui/internal/present"
	"headroom/ui/internal/text"
)

func newJournal(c *console) pane {
	runOf := func(r data.Record) *data.Run { return cmp.Or(c.look.View.Run(r.Launched), c.look.View.Run(r.Run)) }
	return &listing[data.Record]{
		console: c, noRows: "Nobody has acted through Headroom in this window.", keys: []command{enter, filter},
		list: list[data.Record]{columns: c.look.JournalColumns(), id: func(r data.Record) string { return r.ID }, preview: present.Record, previewHeight: 4},
		load: func(look *present.Look, _ alerts.Filter) ([]data.Record, []string) { return look.Records, nil },
		open: func(r data.Record) tea.Cmd {
			if run := runOf(r); run != nil {
				return c.openRun(run)
			}
			return c.say(text.Dim, "This action has no run on the board.")
		},
		aim: func(r data.Record) target { return targetOf(alerts.Row{Run: runOf(r)}) },
	}
}

// reconcile looks up the launches that an earlier Headroom left in doubt.
func (c *console) reconcile() tea.Cmd {
	if !c.live() {
		return nil
	}
	return background(func() []string { return present.Doubts(c.Operator.Reconcile(c.ctx)) }, func(notes []string) tea.Cmd {
		for _, note := range notes {
			c.report(text.Warn, note)
		}
		return nil
	})
}
