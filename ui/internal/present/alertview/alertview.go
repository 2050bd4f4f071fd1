// Package alertview words open alerts, and lays out their table.
package alertview

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"headroom/alerts"
	"headroom/ui/internal/present"
	"headroom/ui/internal/text"
)

// Alerts words alerts.
type Alerts struct{ *present.Renderer }

// New keeps the renderer, and so follows its board and its clock.
func New(r *present.Renderer) Alerts { return Alerts{r} }

// CommandColumns are the columns of the alerts command. Its ids are what ack takes.
func (r Alerts) CommandColumns() []text.Column[*alerts.Alert] {
	id := text.Column[*alerts.Alert]{Title: "ID", Width: 26, Drop: 3, Cell: func(a *alerts.Alert, _ int) text.Line {
		return text.Dim.Of(a.ID)
	}}
	return slices.Insert(r.ScreenColumns(), 1, id)
}

// ScreenColumns are the columns of the Alerts screen, where the message needs the room.
func (r Alerts) ScreenColumns() []text.Column[*alerts.Alert] {
	return []text.Column[*alerts.Alert]{
		{Title: "LEVEL", Width: 5, Cell: present.AlertCell},
		{Title: "KIND", Width: 15, Drop: 1, Cell: func(a *alerts.Alert, _ int) text.Line {
			return text.Plain.Of(string(a.Kind))
		}},
		{Title: "PIPELINE", Width: 13, Grow: 5, Cell: r.Pipeline},
		{Title: "AGE", Width: 4, Right: true, Cell: func(a *alerts.Alert, _ int) text.Line {
			return text.Dim.Of(text.Rough(r.Now.Sub(a.Since)))
		}},
		{Title: "MESSAGE", Width: 52, Grow: 200, Cell: r.alertMessage},
	}
}

// Pipeline names what an alert is about. A spike's is that of its jobs.
func (r Alerts) Pipeline(a *alerts.Alert, width int) text.Line {
	if a.Kind != alerts.RetrySpike {
		return present.PipelineCell(cmp.Or(a.Workflow, a.JobName), width)
	}
	names := map[string]bool{}
	for _, member := range r.AlertIndex.Spiked {
		names[member.Workflow] = true
	}
	if len(names) > 1 {
		return text.Plain.Of(text.Count(len(names), "pipeline"))
	}
	return present.PipelineCell(cmp.Or(slices.Collect(maps.Keys(names))...), width)
}

func (r Alerts) alertMessage(a *alerts.Alert, width int) text.Line {
	message := present.Brief(r.Mask(a.Message), width)
	if a.Kind == alerts.RetrySpike && width > 0 {
		message = "retry spike: " + message
	}
	return text.JoinWith(" · ", append([]text.Line{text.Plain.Of(message)}, r.alertCaveats(a)...)...)
}

// Alert words an alert, and who has acknowledged it.
func (r Alerts) Alert(a *alerts.Alert) []text.Line {
	return append([]text.Line{text.Plain.Of(r.Mask(a.Message))}, r.alertCaveats(a)...)
}

func (r Alerts) alertCaveats(a *alerts.Alert) (lines []text.Line) {
	if a.Unconfirmed && a.Job != nil {
		lines = append(lines, text.Warn.Of("unconfirmed: the job may have ended"))
	} else if a.Unconfirmed {
		lines = append(lines, text.Warn.Of("unconfirmed: its source is not current"))
	}
	if a.Retry != nil {
		lines = append(lines, text.Accent.Of(fmt.Sprintf("retry %s: %s", a.Retry.ShortID(), a.Retry.Outcome)))
	}
	if a.Ack != nil {
		ack := fmt.Sprintf("acknowledged by %s until %s", a.Ack.Who, r.Clock(a.Ack.Until))
		if a.Ack.Reason != "" {
			ack += ": " + a.Ack.Reason
		}
		lines = append(lines, text.Good.Of(ack))
	}
	return lines
}
