package boardview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"headroom/alerts"
	"headroom/alerts/board"
	"headroom/data/diagnose"
	"headroom/ui/internal/present"
	"headroom/ui/internal/present/alertview"
	"headroom/ui/internal/text"
)

// EntryColumns are Columns for a board that also has the alerts about no run.
func (r BoardRows) EntryColumns(shape Shape) (columns []text.Column[board.Entry]) {
	for _, c := range r.Columns(shape) {
		columns = append(columns, text.Column[board.Entry]{
			Title: c.Title, Width: c.Width, Grow: c.Grow, Shrink: c.Shrink, Drop: c.Drop,
			Cell: func(e board.Entry, width int) text.Line {
				if e.Runless != nil {
					return r.runlessCell(c.Title, e.Runless, width)
				}
				return c.Cell(e.Row, width)
			},
			Spills: func(e board.Entry) bool { return c.Spills != nil && (e.Runless != nil || c.Spills(e.Row)) },
		})
	}
	return columns
}

func (r BoardRows) runlessCell(title string, alert *alerts.Alert, width int) text.Line {
	isSpike := alert.Kind == alerts.RetrySpike
	switch {
	case title == "ALERT":
		return present.AlertCell(alert, width)
	case title == "PIPELINE":
		return alertview.New(r.Renderer).Pipeline(alert, width)
	case title == "STATUS" && isSpike:
		return r.spikeStatus(alert, width)
	case title == "STATUS":
		what, why, _ := strings.Cut(strings.TrimPrefix(r.Mask(alert.Message), cmp.Or(alert.Workflow, alert.JobName)+" "), ": ")
		return text.JoinWith(": ", present.AlertTone(alert).Of(what), text.Dim.Of(why))
	}
	return present.OrDash("")
}

// spikeStatus gives the latest of its causes. Triage has them all.
func (r BoardRows) spikeStatus(spike *alerts.Alert, width int) text.Line {
	members := r.AlertIndex.Spiked
	if len(members) == 0 {
		return present.AlertTone(spike).Of(spike.Message)
	}
	waiting := slices.DeleteFunc(slices.Clone(members), func(a *alerts.Alert) bool { return a.Retry != nil })
	if len(waiting) == 0 {
		return present.AlertTone(spike).Of(fmt.Sprintf("%d failed starts, all retried", len(members)))
	}
	members = waiting
	what := present.AlertTone(spike).Of(fmt.Sprintf("%d failed to start", len(members)))
	why := present.Brief(r.Mask(diagnose.FailureOf(members[0].Run, members[0].Job).Message), width)
	return text.JoinWith(": ", what, text.Dim.Of(why))
}

// SpikeAdvice is the advice for the latest of a spike's causes, or else that cause.
func (r BoardRows) SpikeAdvice() text.Line {
	if len(r.AlertIndex.Spiked) == 0 {
		return nil
	}
	latest := r.AlertIndex.Spiked[0]
	failure := diagnose.FailureOf(latest.Run, latest.Job)
	return text.Plain.Of(cmp.Or(failure.Advice(), r.Mask(failure.Message)))
}
