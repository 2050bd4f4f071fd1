package boardview

import (
	"fmt"
	"slices"
	"strings"

	"headroom/alerts"
	"headroom/data"
	"headroom/data/diagnose"
	"headroom/data/history"
	"headroom/policy"
	"headroom/ui/internal/present"
	"headroom/ui/internal/present/startview"
	"headroom/ui/internal/text"
)

// Note is a row's notes, and in brief what Explain says in sentences.
func (r BoardRows) Note(row alerts.Row, width int) text.Line {
	var notes []text.Line
	if width == 0 { // the status is then only the outcome
		notes = append(notes, workStatus(row))
	}
	if r.History.Likely(row, r.Now) && (width == 0 || r.AlertIndex.Worst(row) != nil) {
		notes = append(notes, text.Warn.Of("likely to time out"))
	}
	notes = append(notes, r.notes(row)...)
	if running := len(row.RunningJobs()); row.Job == nil && running > 1 {
		notes = append(notes, text.Dim.Of(fmt.Sprintf("%d jobs running", running)))
	}
	notes = append(notes, r.whyEnded(row, width))
	return text.JoinWith(" · ", append(notes, r.timeNotes(row)...)...)
}

// notes give what is amiss with a row's work, its doubts, who is seeing to it, and its links.
func (r BoardRows) notes(row alerts.Row) []text.Line {
	return slices.Concat(r.workNotes(row), r.queueNotes(row), r.doubts(row), r.alertNotes(row), r.attention(row), r.links(row))
}

// queueNotes tell of a queue, in the row of its oldest run.
func (r BoardRows) queueNotes(row alerts.Row) []text.Line {
	if r.depthBehind(row) == 0 {
		return nil
	}
	queue, _ := r.QueueOf(row.Run.Ref())
	return []text.Line{present.LevelTone(r.AlertIndex.Level(row)).Of(startview.New(r.Renderer).Queue(queue))}
}

func (r BoardRows) doubts(row alerts.Row) (notes []text.Line) {
	if why := r.whyNotKnown(row); why != "" {
		notes = append(notes, text.Warn.Of("not known: "+r.Mask(why)))
	}
	if r.HasUnconfirmedJob(row) {
		notes = append(notes, text.Warn.Of("unconfirmed: the job may have ended"))
	}
	if row.Job == nil && row.Run.Unverified {
		notes = append(notes, text.Warn.Of("unverified: its result was not seen"))
	}
	return notes
}

// alertNotes say what the row's alert does, where nothing else in the row would.
func (r BoardRows) alertNotes(row alerts.Row) []text.Line {
	alert := r.AlertIndex.Worst(row)
	if alert == nil || alert.Kind != alerts.RetryStreak && alert.Kind != alerts.SoftTimeout {
		return nil
	}
	return []text.Line{text.Warn.Of(r.Mask(strings.TrimPrefix(alert.Message, alert.Scene()+": ")))}
}

// attention says who is seeing to the row's run.
func (r BoardRows) attention(row alerts.Row) (notes []text.Line) {
	worst := r.AlertIndex.Worst(row)
	for _, record := range r.Attention(row.Run, r.Now) {
		escalated := worst != nil && worst.ID == record.Alert && worst.Ack == nil
		if !escalated {
			notes = append(notes, text.Good.Of(r.Mask(record.AttentionNote())))
		}
	}
	return notes
}

func (r BoardRows) links(row alerts.Row) (notes []text.Line) {
	run := row.Run
	if run.RetryOf != "" {
		notes = append(notes, text.Accent.Of("retry of "+data.Short(run.RetryOf)))
	}
	if run.Parent != "" {
		notes = append(notes, text.Accent.Of("child of "+data.Short(run.Parent)))
	}
	recovery, retries := history.MendedBy(r.Snapshot, run, row.Job), history.Retries(r.Snapshot, run)
	if row.WentWrong() && recovery != nil {
		notes = append(notes, text.Good.Of("recovered by "+recovery.ShortID()))
	} else if len(retries) > 0 {
		notes = append(notes, text.Accent.Of("retried as "+retries[len(retries)-1].ShortID()))
	}
	return notes
}

// whyEnded says why a row failed or skipped.
func (r BoardRows) whyEnded(row alerts.Row, width int) text.Line {
	switch {
	case row.WentWrong():
		failure := diagnose.FailureOf(row.Run, row.Job)
		if job := failure.Job; width > 0 && row.Job == nil && job != nil && failure.Message == diagnose.TimeoutMessage { // the status says that much
			return text.Dim.Of(job.Stage + " at " + policy.FormatDuration(job.Timeout))
		}
		return text.Dim.Of(whichFailure(row) + present.Brief(r.Mask(failure.Message), width))
	case isSkipped(row):
		return text.Dim.Of(r.skipReason(row.Run))
	}
	return nil
}

// whichFailure names the stage that a run's error is of, if the row may show another.
func whichFailure(row alerts.Row) string {
	first := row.Run.BrokenJob()
	if row.Job != nil || first == nil {
		return ""
	}
	brokeToo := func(job data.Job) bool { return job.State.Broken() && job.Stage != first.Stage }
	switch {
	case row.InProgress():
		return "earlier, " + first.Stage + ": "
	case slices.ContainsFunc(row.Run.Jobs, brokeToo):
		return first.Stage + ": "
	}
	return ""
}

// timeNotes tell of a timeout that is not the usual one, and of a level that a success reached.
func (r BoardRows) timeNotes(row alerts.Row) (notes []text.Line) {
	usage := r.Usage(row)
	if !usage.Live && !row.WentWrong() && usage.Level > policy.OK {
		notes = append(notes, text.Dim.Of("reached the "+usage.Level.String()+" level"))
	}
	job := usage.Job
	switch {
	case job == nil:
	case job.Source == policy.FromOverride:
		notes = append(notes, text.Accent.Of("timeout set by an operator"))
	case isCutShort(job):
		expected := policy.FormatDuration(max(job.PolicyTimeout, job.Logged))
		enforced := policy.FormatDuration(job.Timeout)
		notes = append(notes, text.Accent.Of("timeout "+enforced+", not the expected "+expected))
	}
	if wait, endsFirst := usage.WaitLeft(); endsFirst && wait <= 0 {
		notes = append(notes, text.Warn.Of("the time that its workflow waits is over"))
	}
	return notes
}

// isCutShort reports whether a job's service enforces less than somebody expects.
func isCutShort(job *data.Job) bool {
	return job.Source == policy.FromEnforced && max(job.PolicyTimeout, job.Logged) > job.Timeout
}

// workNotes tell of what is amiss with a row's running jobs, apart from their time.
func (r BoardRows) workNotes(row alerts.Row) (notes []text.Line) {
	running := row.RunningJobs()
	switch {
	case slices.ContainsFunc(running, isDuplicate):
		notes = append(notes, text.Bad.Of("the same work runs more than once"))
	case slices.ContainsFunc(running, isLeftBehind):
		notes = append(notes, text.Warn.Of("its workflow no longer waits, and the job still runs"))
	}
	for _, job := range running {
		if note := alerts.AttemptNote(job); note != "" {
			notes = append(notes, text.Warn.Of(r.Mask(note)))
		}
		if note := alerts.WaitingNote(job); note != "" {
			notes = append(notes, text.Warn.Of(r.Mask(note)))
		}
	}
	return notes
}
