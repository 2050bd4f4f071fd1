package ui

import (
	tea "charm.land/bubbletea/v2"

	"headroom/alerts"
	"headroom/data"
	"headroom/ui/internal/text"
)

// triageScreen is where a retry spike leads.
const triageScreen = 2

// alertScreen lists the open alerts, which the console judges at every tick.
type alertScreen struct{ listing[*alerts.Alert] }

func newAlerts(c *console) pane {
	return &alertScreen{listing[*alerts.Alert]{
		console: c, noRows: "No alert is open.", keys: []command{enter, acknowledge, retry, timeout, logs, filter},
		list: list[*alerts.Alert]{columns: c.look.AlertColumns(), id: func(a *alerts.Alert) string { return a.ID }, preview: c.look.Alert, previewHeight: 3},
		open: func(a *alerts.Alert) tea.Cmd {
			switch {
			case a.Run != nil:
				return c.openRun(a.Run)
			case a.Kind == alerts.RetrySpike:
				return c.show(triageScreen)
			}
			return c.say(text.Dim, "This incident is Cloud Monitoring's, and names no run.")
		},
		aim: func(a *alerts.Alert) target {
			t := targetOf(a.Row)
			t.alert = a
			return t
		},
	}}
}

func (a *alertScreen) tick() {
	if a.notes = nil; a.console.look.Monitoring.Err != nil && a.console.live() {
		a.notes = []string{"Cloud Monitoring's incidents are not shown: " + data.Explain(a.console.look.Monitoring.Err)}
	}
	a.take(a.console.open)
}

func (a *alertScreen) refresh() tea.Cmd {
	a.tick()
	return nil
}

func (a *alertScreen) setFilter(query string) (tea.Cmd, error) {
	a.query = query
	return a.refresh(), nil
}
