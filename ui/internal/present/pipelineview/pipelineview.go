// Package pipelineview sums up each pipeline in a row.
package pipelineview

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"headroom/alerts"
	"headroom/alerts/fleet"
	"headroom/data"
	"headroom/data/provider/registry"
	"headroom/policy"
	"headroom/ui/internal/present"
	"headroom/ui/internal/present/startview"
	"headroom/ui/internal/text"
)

// Pipelines words pipelines.
type Pipelines struct{ *present.Renderer }

// New keeps the renderer, and so follows its board and its clock.
func New(r *present.Renderer) Pipelines { return Pipelines{r} }

// Row is a pipeline as it stands at one moment.
type Row struct {
	*fleet.PipelineSummary
	// Usage is its worst live one, and UsageOf whose that is, or nil.
	Usage   alerts.Usage
	UsageOf *data.Run
	// Alert is the worst that someone must still look at, or nil.
	Alert *alerts.Alert
	// Silence is zero unless it has gone quiet, and has no schedule to say whether it should have.
	Silence fleet.Silence
	// Starts are its schedules, and then its triggers.
	Starts []startview.Row
	Queues []data.Queue
}

// Rows judges some pipelines at the renderer's time. Their earlier cadences may be nil.
func (r Pipelines) Rows(summaries []*fleet.PipelineSummary, earlier map[string]fleet.Cadence) []Row {
	starts, queues := map[string][]startview.Row{}, map[string][]data.Queue{}
	for _, start := range startview.New(r.Renderer).Rows() {
		starts[start.Workflow.Name] = append(starts[start.Workflow.Name], start)
	}
	for _, queue := range r.Queues {
		queues[queue.Oldest().Workflow] = append(queues[queue.Oldest().Workflow], queue)
	}
	rows := make([]Row, len(summaries))
	for i, summary := range summaries {
		name := summary.Workflow
		rows[i] = r.judged(Row{PipelineSummary: summary, Starts: starts[name], Queues: queues[name]}, earlier[name])
	}
	return rows
}

// Schedules are those of its starts that are.
func (p Row) Schedules() (schedules []*data.Schedule) {
	for _, start := range p.Starts {
		if start.Schedule != nil {
			schedules = append(schedules, start.Schedule)
		}
	}
	return schedules
}

func (r Pipelines) judged(row Row, earlier fleet.Cadence) Row {
	summary := row.PipelineSummary
	row.Alert = r.AlertIndex.WorstOfPipeline(summary.Workflow)
	row.Usage, row.UsageOf = summary.Worst(r.Policy, r.Now)
	// While runs are not being read, a silence says nothing of the pipeline.
	silence, quiet := summary.Quiet(r.Policy.Cadence, earlier, r.Now)
	if quiet && len(row.Schedules()) == 0 && r.Health[data.Executions].Healthy(r.Now) {
		row.Silence = silence
	}
	return row
}

// Level is that of its Alert.
func (p Row) Level() policy.Level {
	if p.Alert == nil {
		return policy.OK
	}
	return p.Alert.Level
}

// Quiet reports whether it usually runs, and has stopped.
func (p Row) Quiet() bool { return p.Silence.For > 0 }

// Failing reports whether the last of its runs to end went wrong, and some failure is still unattended.
func (p Row) Failing() bool {
	for _, run := range slices.Backward(p.Latest) {
		if run.Over() {
			return run.Broken() && p.Unattended > 0
		}
	}
	return false
}

const nextRunTitle = "NEXT RUN"

// Columns are the columns of the Pipelines table. The next run is left out where nothing has a schedule.
func (r Pipelines) Columns() []text.Column[Row] {
	columns := []text.Column[Row]{
		{Width: 5, Cell: pipelineFlag},
		{Title: "PIPELINE", Width: 16, Grow: 8, Cell: func(p Row, w int) text.Line {
			return present.PipelineCell(p.Workflow, w)
		}},
		{Title: "LAST RUNS", Width: 9, Grow: 21, Right: true, Cell: strip},
		{Title: "RUNNING", Width: 7, Right: true, Cell: func(p Row, _ int) text.Line {
			return blankIfZero(p.Running)
		}},
		{Title: "QUEUED", Width: 6, Right: true, Drop: 1, Cell: func(p Row, _ int) text.Line {
			return blankIfZero(p.Queued)
		}},
		{Title: "USED", Width: 5, Grow: 7, Right: true, Cell: liveUsage},
		{Title: "SUCCESS", Width: 7, Right: true, Cell: successRate},
		{Title: "LAST OK", Width: 7, Grow: 1, Right: true, Drop: 2, Cell: r.lastSuccess},
		{Title: nextRunTitle, Width: 8, Right: true, Cell: r.nextRun},
		{Title: "OVERRIDE", Width: 8, Drop: 3, Cell: r.overrideCell},
		{Title: "NOTE", Width: 40, Grow: 60, Drop: 4, Cell: func(p Row, _ int) text.Line {
			return r.pipelineNote(p)
		}},
	}
	if r.Snapshot == nil || len(r.Schedules) == 0 {
		return slices.DeleteFunc(columns, func(c text.Column[Row]) bool { return c.Title == nextRunTitle })
	}
	return columns
}

func pipelineFlag(p Row, _ int) text.Line {
	switch {
	case p.Alert != nil:
		return present.AlertCell(p.Alert, present.LevelWidth)
	case p.Quiet():
		return text.Warn.Of("QUIET")
	case p.Failing():
		return text.Bad.Of("FAIL")
	}
	return nil
}

// strip draws the latest runs that fit, the newest at the right.
func strip(p Row, width int) (line text.Line) {
	for _, run := range p.Latest[max(len(p.Latest)-width, 0):] {
		sign := present.SignOf(run)
		line = append(line, sign.Tone.Of(sign.Glyph)...)
	}
	if len(line) == 0 {
		return text.Dim.Of("none")
	}
	return line
}

func blankIfZero(n int) text.Line {
	if n == 0 {
		return nil
	}
	return text.Plain.Of(strconv.Itoa(n))
}

func liveUsage(p Row, width int) text.Line {
	if p.UsageOf == nil {
		return nil
	}
	tone := present.LevelTone(p.Usage.Level)
	percent := tone.Of(fmt.Sprintf("%4d%%", min(policy.Percent(p.Usage.Ratio), 9999)))
	return text.Join(text.Bar(p.Usage.Ratio, width-percent.Width(), tone), percent)
}

// successRate rounds down, so that only a pipeline with no failure reads 100%.
func successRate(p Row, _ int) text.Line {
	if p.Succeeded+p.Failed == 0 {
		return present.OrDash("")
	}
	tone := text.Dim
	if p.Failed > 0 {
		tone = text.Warn
	}
	return tone.Of(fmt.Sprintf("%d%%", 100*p.Succeeded/(p.Succeeded+p.Failed)))
}

func (r Pipelines) lastSuccess(p Row, width int) text.Line {
	if p.LastSuccess.IsZero() {
		return present.OrDash("")
	}
	word := r.Ago(p.LastSuccess)
	if width > 0 && len(word) > width {
		word = policy.FormatDuration(r.Now.Sub(p.LastSuccess).Truncate(time.Hour)) + " ago"
	}
	if p.Quiet() {
		return text.Warn.Of(word)
	}
	return text.Dim.Of(word)
}

// nextRun is that of the schedule that is due first.
func (r Pipelines) nextRun(p Row, _ int) text.Line {
	var first startview.Row
	for _, start := range p.Starts {
		if !start.Next.IsZero() && (first.Next.IsZero() || start.Next.Before(first.Next)) {
			first = start
		}
	}
	if schedules := p.Schedules(); first.Next.IsZero() && len(schedules) > 0 && schedules[0].State == data.SchedulePaused {
		return text.Warn.Of("paused")
	}
	return text.Dim.Of(startview.New(r.Renderer).NextRun(first))
}

func (r Pipelines) overrideCell(p Row, _ int) text.Line {
	switch {
	case len(p.Overrides) > 1:
		return text.Warn.Of(text.Count(len(p.Overrides), "job"))
	case len(p.Overrides) == 1:
		return text.Warn.Of(policy.FormatDuration(p.Overrides[0].Override.Timeout))
	case r.Health[data.SourceOf(registry.Logged)].Err != nil:
		return text.Dim.Of("unknown")
	}
	return nil
}

// pipelineNote says what stands out, most pressing first.
func (r Pipelines) pipelineNote(p Row) text.Line {
	var notes []text.Line
	if p.Quiet() && (p.Alert == nil || p.Alert.Kind != alerts.MissedSchedule) {
		notes = append(notes, text.Warn.Of(Silence(p.Silence)))
	}
	if p.Alert != nil && p.Alert.Kind != alerts.TimeoutUsage {
		notes = append(notes, present.LevelTone(p.Alert.Level).Of(present.Brief(r.Mask(p.Alert.Message), 1)))
	}
	if p.UsageOf != nil {
		notes = append(notes, cmp.Or(present.LevelTone(p.Usage.Level), text.Dim).Of(timeLeftOf(p.UsageOf, p.Usage)))
	}
	if p.Unattended > 0 {
		notes = append(notes, text.Plain.Of(text.Count(p.Unattended, "failure")+" not retried"))
	}
	if len(p.Latest) == 0 && p.Skipped > 0 {
		notes = append(notes, text.Dim.Of("every run skipped"))
	}
	return text.JoinWith(" · ", notes...)
}

// Silence words how long a pipeline has been quiet.
func Silence(s fleet.Silence) string {
	return fmt.Sprintf("no run for %s; usually one every %s", text.Rough(s.For), text.Rough(s.Usual.Round(time.Minute)))
}

func timeLeftOf(run *data.Run, u alerts.Usage) string {
	subject := run.Scene
	if subject == "" && u.Job != nil {
		subject = u.Job.Stage
	}
	subject = cmp.Or(subject, run.ShortID())
	if u.Left() < 0 {
		return subject + " is " + text.Rough(-u.Left()) + " past its timeout"
	}
	if wait, endsFirst := u.WaitLeft(); endsFirst && wait > 0 {
		return subject + " has " + text.Rough(wait) + " until the workflow stops waiting"
	}
	return subject + " has " + text.Rough(u.Left()) + " left"
}

// Preview says in words what a pipeline's row shows in signs.
func (r Pipelines) Preview(p Row) []text.Line {
	var notes []text.Line
	for _, job := range p.Overrides {
		notes = append(notes, text.Warn.Of(fmt.Sprintf("%s has %s in place of %s", job.Name,
			policy.FormatDuration(job.Override.Timeout), policy.FormatDuration(job.Override.Original))))
	}
	starts := r.StartLines(p)
	if p.Alert != nil && p.Alert.Kind.IsAboutStarting() && len(starts) > 0 { // which say the same
		p.Alert = nil
	}
	lines := slices.Concat([]text.Line{
		text.JoinWith(": ", text.Strong.Of(strings.TrimSuffix(p.Workflow, "-pipeline")), tally(p)),
		text.JoinWith(" · ", append(notes, r.pipelineNote(p))...),
	}, starts)
	return slices.DeleteFunc(lines, func(line text.Line) bool { return len(line) == 0 })
}

// StartLines word a pipeline's queues, and then its schedules and triggers, with the failing ones first.
func (r Pipelines) StartLines(p Row) (lines []text.Line) {
	view := startview.New(r.Renderer)
	for _, queue := range p.Queues {
		lines = append(lines, present.LevelTone(r.AlertIndex.Level(alerts.Row{Run: queue.Oldest()})).Of(view.Queue(queue)))
	}
	for _, failing := range []bool{true, false} {
		for _, start := range p.Starts {
			if (start.Problem != "") == failing {
				lines = append(lines, view.Sentence(start))
			}
		}
	}
	return lines
}

// tally counts the window's runs by their signs.
func tally(p Row) text.Line {
	var parts []text.Line
	add := func(n int, sign present.RunSign) {
		if n > 0 {
			words := text.Plain.Of(fmt.Sprintf(" %d %s", n, sign.Word))
			parts = append(parts, text.Join(sign.Tone.Of(sign.Glyph), words))
		}
	}
	add(p.Succeeded, present.SignSucceeded)
	add(p.Failed, present.SignFailed)
	add(p.Running, present.SignRunning)
	add(p.Queued, present.SignQueued)
	add(p.Cancelled, present.SignCancelled)
	add(p.Unknown, present.SignUnknown)
	if p.Skipped > 0 {
		parts = append(parts, text.Dim.Of(fmt.Sprintf("%d skipped", p.Skipped)))
	}
	if len(parts) == 0 {
		return text.Dim.Of("no run was seen in this window")
	}
	return text.JoinWith("  ", parts...)
}
