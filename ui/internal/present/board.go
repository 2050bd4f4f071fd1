package present

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"headroom/alerts"
	"headroom/data"
	"headroom/policy"
	"headroom/ui/internal/text"
)

// LegendEntry explains one sign.
type LegendEntry struct{ Sign, Meaning string }

// Legend explains the signs on the board.
func Legend() []LegendEntry {
	return []LegendEntry{
		{Sign: "↑", Meaning: "the timeout is an operator's override"},
		{Sign: "↓", Meaning: "the job's service enforces a shorter timeout than the policy's"},
		{Sign: "»", Meaning: "the run is a retry"},
		{Sign: "▲", Meaning: "history says that the job is likely to time out"},
		{Sign: "?", Meaning: "unconfirmed (it may have ended), unverified (no result seen) or unjudged"},
		{Sign: "!", Meaning: "a job still runs, and its workflow no longer waits for it"},
		{Sign: "(9m)", Meaning: "the workflow stops waiting then, before the job's timeout"},
	}
}

// BoardShape says what a board holds, which decides its columns.
type BoardShape struct{ Jobs, HasScenes bool }

// ShapeOf is the shape of a board.
func ShapeOf(board *alerts.Board) BoardShape {
	return BoardShape{Jobs: board.Jobs, HasScenes: board.HasScenes}
}

// BoardColumns are the columns of the Runs or the Jobs table.
func (r *Renderer) BoardColumns(shape BoardShape) []text.Column[alerts.Row] {
	focus := func(row alerts.Row) alerts.Usage { return alerts.Judge(r.Policy, row, r.Now).Focus }
	outcome, nameWidth := "OUTCOME", 14
	stageDrop := 1
	if shape.Jobs {
		outcome, nameWidth = "STATE", 11
		stageDrop = 0
	}
	stageWidth := nameWidth - 2
	if !shape.HasScenes { // the names get its room
		nameWidth, stageWidth = 15, 17
	}
	columns := []text.Column[alerts.Row]{
		{Title: "LVL", Width: levelWidth, Cell: func(row alerts.Row, w int) text.Line {
			j := alerts.Judge(r.Policy, row, r.Now)
			if j.LiveLevel > policy.OK {
				return level(j.Level, w)
			}
			return text.Dim.Of(level(j.Level, w).String()) // it is too late to save, so it must not shout
		}},
		{Title: "RUN", Width: 8, Drop: 3, Cell: func(row alerts.Row, _ int) text.Line {
			return text.Dim.Of(shortID(row.Run))
		}},
		{Title: "PIPELINE", Width: nameWidth, Grow: 22 - nameWidth, Cell: func(row alerts.Row, w int) text.Line {
			if row.Run.Workflow == "" && row.Run.Detached {
				return runlessName(row, w)
			}
			return pipeline(row.Run.Workflow, w)
		}},
		{Title: "SCENE", Width: 11, Grow: 4, Cell: func(row alerts.Row, w int) text.Line {
			return scene(row.Scene(), w)
		}},
		{Title: "STAGE", Width: stageWidth, Grow: 7, Drop: stageDrop, Cell: func(row alerts.Row, w int) text.Line {
			if job := focus(row).Job; job != nil {
				return stage(row.Run.Workflow, job.Stage, w)
			}
			return orDash("")
		}},
		{Title: outcome, Width: 10, Cell: r.outcome},
		{Title: "USED", Width: 8, Grow: 10, Cell: func(row alerts.Row, w int) text.Line { return used(focus(row), w) }},
		{Title: "OF", Width: 5, Cell: func(row alerts.Row, w int) text.Line { return timeout(focus(row), w) }},
		{Title: "LEFT (WAIT)", Width: 12, Cell: func(row alerts.Row, _ int) text.Line {
			return r.left(row, focus(row))
		}},
		{Title: "STARTED", Width: 12, Drop: 4, Cell: func(row alerts.Row, w int) text.Line {
			if row.Job == nil && row.Run.Start.IsZero() && !row.Run.Detached {
				return orDash("")
			}
			return r.when(row.Began(), w)
		}},
		{Title: "NOTE", Width: 22, Grow: 200, Drop: 2, Cell: r.note},
	}
	return slices.DeleteFunc(columns, func(c text.Column[alerts.Row]) bool {
		return c.Title == "SCENE" && !shape.HasScenes
	})
}

// runlessName stands for the pipeline of a job that has none. Among runs it is
// the job's name, since a narrow screen shows no stage there.
func runlessName(row alerts.Row, width int) text.Line {
	if row.Job != nil || width == 0 || len(row.Run.Jobs) == 0 {
		return text.Dim.Of("(no run)")
	}
	return text.Plain.Of("(" + row.Run.Jobs[0].Name + ")")
}

func shortID(run *data.Run) string {
	if run.Detached {
		return "no run"
	}
	return run.ShortID()
}

func used(u alerts.Usage, width int) text.Line {
	const percentWidth, unlimited = 5, 15
	if !u.Known {
		return orDash("")
	}
	if width == 0 {
		width = unlimited
	}
	tone := LevelTone(u.Level)
	bar := text.ThinBar(u.Ratio, width-percentWidth)
	if u.Live {
		bar = text.Bar(u.Ratio, width-percentWidth, cmp.Or(tone, text.Good))
	}
	percent := fmt.Sprintf("%4d%%", min(policy.Percent(u.Ratio), 9999))
	return text.Join(bar, tone.Of(percent))
}

func timeout(u alerts.Usage, width int) text.Line {
	word, sign := policy.FormatDuration(u.Timeout), ""
	if u.Job != nil && u.Job.Source == policy.FromOverride {
		sign = "↑"
	} else if u.Job != nil && isCutShort(u.Job) {
		sign = "↓"
	}
	if width > 0 && len(word) >= width {
		word = text.Rough(u.Timeout)
	}
	return text.Join(text.Plain.Of(word), text.Accent.Of(sign))
}

// isCutShort reports whether a job's service enforces less than somebody expects.
func isCutShort(job *data.Job) bool {
	return job.Source == policy.FromEnforced && max(job.PolicyTimeout, job.Logged) > job.Timeout
}

// left is the time until the row's timeout, or else how long ago it ended.
func (r *Renderer) left(row alerts.Row, u alerts.Usage) text.Line {
	switch running := row.RunningJob(); {
	case u.Live:
		return timeLeft(u)
	case running != nil:
		return timeLeft(alerts.JobUsage(r.Policy, running, r.Now))
	case row.Job == nil && row.Run.Ticking():
		return orDash("")
	}
	return text.Dim.Of(r.Ago(row.Ended()))
}

func timeLeft(u alerts.Usage) text.Line {
	const countdown = 10 * time.Minute
	word := text.Rough(u.Left())
	if u.Left() < 0 {
		word = "-" + text.Rough(-u.Left())
	} else if u.Left() < countdown {
		word = text.Span(u.Left())
	}
	line := LevelTone(u.Level).Of(word)
	wait, endsFirst := u.WaitLeft()
	switch {
	case !endsFirst:
		return line
	case wait > 0:
		return text.Join(line, text.Dim.Of(" ("+text.Rough(wait)+")"))
	}
	return text.Join(line, text.Dim.Of(" (past)"))
}

// outcomeTone is an outcome's colour.
func outcomeTone(outcome data.Outcome) text.Tone {
	switch outcome {
	case data.Failed, data.Partial:
		return text.Bad
	case data.Running, data.Queued:
		return text.Plain
	case data.Unknown, data.Cancelled:
		return text.Warn
	default:
		return text.Dim
	}
}

func stateTone(state data.JobState) text.Tone {
	switch {
	case state.Broken():
		return text.Bad
	case state == data.JobRunning:
		return text.Plain
	}
	return text.Dim
}

// outcome has room for one word and one sign on screen, so it picks the most telling.
func (r *Renderer) outcome(row alerts.Row, width int) text.Line {
	run := row.Run
	word, tone := run.Outcome.String(), outcomeTone(run.Outcome)
	broken := run.Broken() && run.Over()
	if row.Job != nil {
		word, tone = row.Job.State.String(), stateTone(row.Job.State)
		broken = row.Job.State.Broken()
	} else if job := cmp.Or(run.RunningJob(), run.BrokenJob()); run.Detached && job != nil {
		word, tone = job.State.String(), stateTone(job.State)
	}
	if row.Job != nil && row.Job.Queued {
		word = jobState(row.Job)
	}
	running := row.RunningJobs()
	switch job := run.BrokenJob(); {
	case width == 0:
		return tone.Of(word)
	case slices.ContainsFunc(running, isDuplicate):
		return text.Bad.Of("duplicate")
	case broken && r.MendedBy(run, row.Job) != nil:
		word, tone = "recovered", text.Good
	case broken && r.Retried(run):
		word, tone = "retried", text.Warn
	case broken && row.Job == nil && job != nil && job.State == data.JobExhausted:
		word = job.State.String()
	}
	var sign text.Line
	switch {
	case slices.ContainsFunc(running, isLeftBehind):
		sign = text.Warn.Of("!")
	case r.unconfirmed(row) || row.Job == nil && (run.Unverified || run.Unjudged != ""):
		sign = text.Warn.Of("?")
	case r.History.Likely(row, r.Now):
		sign = text.Warn.Of("▲")
	case run.RetryOf != "":
		sign = text.Accent.Of("»")
	}
	if len(sign) == 0 {
		return tone.Of(word)
	}
	return text.Join(tone.Of(word).Fit(min(len(word)+1, width-1)), sign)
}

func (r *Renderer) unconfirmed(row alerts.Row) bool {
	return row.RunningJob() != nil && r.Unconfirmed(row.Run, r.Now)
}

// note gives a row's links and doubts, and why it failed.
func (r *Renderer) note(row alerts.Row, width int) text.Line {
	run := row.Run
	notes := r.workNotes(row)
	if row.Job == nil && run.Unjudged != "" {
		notes = append(notes, text.Warn.Of("unjudged: "+r.Mask(run.Unjudged)))
	}
	if r.unconfirmed(row) {
		notes = append(notes, text.Warn.Of("unconfirmed"))
	}
	if row.Job == nil && run.Unverified {
		notes = append(notes, text.Warn.Of("unverified"))
	}
	if r.History.Likely(row, r.Now) {
		notes = append(notes, text.Warn.Of("likely to time out"))
	}
	if run.RetryOf != "" {
		notes = append(notes, text.Accent.Of("retry of "+data.Short(run.RetryOf)))
	}
	if run.Parent != "" {
		notes = append(notes, text.Accent.Of("child of "+data.Short(run.Parent)))
	}
	broken := run.Broken() && (row.Job == nil || row.Job.State.Broken())
	recovery, retries := r.MendedBy(run, row.Job), r.Retries(run)
	if broken && recovery != nil {
		notes = append(notes, text.Good.Of("recovered by "+recovery.ShortID()))
	} else if len(retries) > 0 {
		notes = append(notes, text.Accent.Of("retried as "+retries[len(retries)-1].ShortID()))
	}
	if broken {
		notes = append(notes, text.Dim.Of(whichFailure(row)+brief(r.Mask(run.Failure(row.Job).Message), width)))
	}
	return text.JoinWith(" · ", notes...)
}

// whichFailure names the stage that a run's error is of, if several broke: the
// row may show another.
func whichFailure(row alerts.Row) string {
	first := row.Run.BrokenJob()
	if row.Job != nil || first == nil {
		return ""
	}
	brokeToo := func(job data.Job) bool { return job.State.Broken() && job.Stage != first.Stage }
	if !slices.ContainsFunc(row.Run.Jobs, brokeToo) {
		return ""
	}
	return first.Stage + ": "
}

// Overrides words each standing override of a Cloud Run job, with its age.
func (r *Renderer) Overrides() (lines []string) {
	severalLocations := slices.ContainsFunc(r.CloudJobs, func(job data.CloudJob) bool {
		return job.Location != r.CloudJobs[0].Location
	})
	for _, job := range r.CloudJobs {
		if !job.Overridden() {
			continue
		}
		name, override := job.Name, job.Override
		if severalLocations {
			name += " in " + job.Location
		}
		lines = append(lines, fmt.Sprintf("%s has %s in place of %s, set %s by %s",
			name, policy.FormatDuration(override.Timeout), policy.FormatDuration(override.Original),
			r.Ago(override.Since), override.By))
	}
	return lines
}
