// Package openalerts is the screen that lists the open alerts.
package openalerts

import (
	"headroom/alerts"
	"headroom/data"
	"headroom/ui/internal/page/detail"
	"headroom/ui/internal/pane"
	"headroom/ui/internal/present"
	"headroom/ui/internal/screen/triage"
	"headroom/ui/internal/text"
	"headroom/ui/internal/widget"
)

// Screen is the Alerts screen.
var Screen = pane.Screen{Name: "Alerts", New: newModel}

type model struct{ widget.Listing[*alerts.Alert] }

func newModel(env *pane.Env) pane.Pane {
	m := &model{}
	m.Listing = widget.Listing[*alerts.Alert]{
		List: widget.List[*alerts.Alert]{
			Env: env, Columns: env.Renderer.AlertColumns(), ID: func(alert *alerts.Alert) string { return alert.ID },
			Preview: env.Renderer.Alert, PreviewHeight: 3,
		},
		Empty:     "No alert is open.",
		Commands:  []pane.Command{pane.Enter, pane.Acknowledge, pane.Retry, pane.Timeout, pane.Logs, pane.Filter},
		Load:      m.load,
		Immediate: true,
		OnEnter:   m.open,
		TargetOf:  targetOf,
	}
	return m
}

// Tick refreshes, since alerts open and close with the time.
func (m *model) Tick() pane.Effects { return m.Refresh() }

func (m *model) load(renderer *present.Renderer, _ alerts.Filter) (open []*alerts.Alert, notes []string) {
	if renderer.Monitoring.Err != nil && m.Env.Live {
		notes = []string{"Cloud Monitoring's incidents are not shown: " + data.Explain(renderer.Monitoring.Err)}
	}
	return m.Env.Open, notes
}

func (m *model) open(alert *alerts.Alert) pane.Effects {
	switch {
	case alert.Run != nil:
		return pane.Open(detail.New(m.Env, alert.Run))
	case alert.Kind == alerts.RetrySpike:
		return pane.Show(triage.Screen)
	}
	return pane.Say(text.Dim, "This incident is Cloud Monitoring's, and names no run.")
}

func targetOf(alert *alerts.Alert) pane.Target {
	target := pane.TargetOf(alert.Row)
	target.Alert = alert
	return target
}
