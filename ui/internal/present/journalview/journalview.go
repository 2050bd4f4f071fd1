// Package journalview lays out the journal of actions.
package journalview

import (
	"strings"

	"headroom/alerts/rank"
	"headroom/data"
	"headroom/ui/internal/present"
	"headroom/ui/internal/text"
)

// Status is a record's status as a reader should take it: an intent with no
// later word is a doubt.
func Status(record data.Record) data.Status {
	if record.Status.Open() {
		return data.StatusUncertain
	}
	return record.Status
}

// Columns are the columns of the Journal table.
func Columns(r *present.Renderer, records []data.Record) []text.Column[data.Record] {
	tones := map[data.Status]text.Tone{
		data.StatusUncertain: text.Warn,
		data.StatusFailed:    text.Bad,
		data.StatusLaunched:  text.Good,
		data.StatusDone:      text.Good,
	}
	columns := []text.Column[data.Record]{
		{Title: "WHEN", Width: 12, Cell: func(entry data.Record, w int) text.Line { return r.When(entry.Time, w) }},
		{Title: "ID", Width: 8, Drop: 3, Cell: func(entry data.Record, _ int) text.Line {
			return text.Dim.Of(data.Short(entry.ID))
		}},
		{Title: "WHO", Width: 9, Grow: 15, Cell: func(entry data.Record, _ int) text.Line {
			return present.OrDash(entry.Who)
		}},
		{Title: "ACTION", Width: len(data.ActionInPlace), Cell: func(entry data.Record, _ int) text.Line {
			return present.OrDash(string(entry.Action))
		}},
		{Title: "STATUS", Width: 9, Cell: func(entry data.Record, _ int) text.Line {
			return tones[Status(entry)].Of(string(Status(entry)))
		}},
		{Title: "PIPELINE", Width: 13, Grow: 8, Cell: func(entry data.Record, w int) text.Line {
			return present.PipelineCell(entry.Workflow, w)
		}},
	}
	if name := subjectName(r, records); name != "" {
		columns = append(columns, text.Column[data.Record]{
			Title: strings.ToUpper(name), Width: 12, Grow: 3,
			Cell: func(entry data.Record, w int) text.Line { return present.SceneCell(entry.Subject().Label, w) },
		})
	}
	return append(columns, text.Column[data.Record]{
		Title: "WHAT", Width: 30, Grow: 200, Drop: 2,
		Cell: func(entry data.Record, _ int) text.Line { return text.JoinWith(" · ", Record(entry)...) },
	})
}

// subjectName is the board's word for a subject, else that of the newest action that has one.
func subjectName(r *present.Renderer, records []data.Record) string {
	if name := r.SubjectName(); name != "" {
		return name
	}
	for i := range records {
		if subject := records[i].Subject(); subject.Label != "" {
			return subject.Name
		}
	}
	return ""
}

// Record words what an action did.
func Record(r data.Record) []text.Line {
	var forced text.Line
	if r.Forced {
		forced = text.Warn.Of("forced")
	}
	return []text.Line{
		text.JoinWith(" · ", forced, present.Labelled("batch ", data.Short(r.Batch)), present.Labelled("run ", data.Short(r.Run)),
			text.Plain.Of(r.Job), text.Plain.Of(r.Change)),
		text.Plain.Of(r.Result), present.Labelled("reason: ", r.Reason),
	}
}

// Rank puts the newest record first.
func Rank(record data.Record) rank.Rank { return rank.Rank{Place: rank.NewestFirst(record.Time)} }
