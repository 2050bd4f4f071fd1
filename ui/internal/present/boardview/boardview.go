// Package boardview lays out the rows of Runs and Jobs, and says why each looks as it does.
package boardview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"headroom/alerts"
	"headroom/alerts/board"
	"headroom/data"
	"headroom/policy"
	"headroom/ui/internal/present"
	"headroom/ui/internal/text"
)

// BoardRows words the rows of a board.
type BoardRows struct{ *present.Renderer }

// New keeps the renderer, and so follows its board and its clock.
func New(r *present.Renderer) BoardRows { return BoardRows{r} }

// Shape says what a board holds, which decides its columns.
type Shape struct {
	Jobs, HasScenes, SeveralLocations bool
	// SeveralProjects is set if a column for the project will be added.
	SeveralProjects bool
}

// ShapeOf is the shape of a board.
func ShapeOf(board *board.Table) Shape {
	return Shape{Jobs: board.Jobs, HasScenes: board.HasScenes, SeveralLocations: board.SeveralLocations}
}

type boardColumn = text.Column[alerts.Row]

// Columns are the columns of runs or jobs on screen. At 80 columns, six of them fit.
func (r BoardRows) Columns(shape Shape) []text.Column[alerts.Row] {
	const barWidth = 6
	spills := func(row alerts.Row) bool { return row.Job == nil && r.hasNoBar(row) }
	return slices.Concat(r.leadingColumns(shape), []boardColumn{
		{Title: "STATUS", Width: 20, Grow: 3, Shrink: 2, Cell: r.Status, Spills: spills},
		{Title: "TIMEOUT USED", Width: usedFiguresWidth + 1 + barWidth, Grow: 8, Shrink: barWidth, Cell: r.used},
		{Title: "STARTED", Width: 12, Drop: 4, Cell: r.started},
		{Title: "NOTE", Width: 30, Grow: 200, Shrink: 12, Drop: 2, Cell: r.Note},
	})
}

// CommandColumns are the columns of the commands runs and jobs, which have room for all.
func (r BoardRows) CommandColumns(shape Shape) []text.Column[alerts.Row] {
	return slices.Concat(r.leadingColumns(shape), []boardColumn{
		{Title: "STATUS", Cell: func(row alerts.Row, _ int) text.Line { return outcome(row) }},
		{Title: "TIMEOUT USED", Cell: r.used},
		{Title: "TIME LEFT", Cell: r.left},
		{Title: "STARTED", Cell: r.started},
		{Title: "NOTE", Cell: r.Note},
	})
}

func (r BoardRows) leadingColumns(shape Shape) []boardColumn {
	return append([]boardColumn{
		{Title: "ALERT", Width: len("ALERT"), Cell: func(row alerts.Row, width int) text.Line {
			return present.AlertCell(r.AlertIndex.Worst(row), width)
		}},
		{Title: "RUN", Width: 8, Drop: 3, Cell: func(row alerts.Row, _ int) text.Line { return text.Dim.Of(shortID(row.Run)) }},
	}, r.nameColumns(shape)...)
}

// Usage is the usage that a row shows.
func (r BoardRows) Usage(row alerts.Row) alerts.Usage { return board.Current(r.Policy, row, r.Now) }

// nameColumns say what a row is. Three of them fit in 80 columns.
func (r BoardRows) nameColumns(shape Shape) []boardColumn {
	pipelineColumn := boardColumn{Title: "PIPELINE", Width: 18, Grow: 5, Shrink: 2, Cell: pipelineOf}
	stageColumn := boardColumn{Title: "STAGE", Width: 16, Grow: 1, Shrink: 5, Cell: r.stageOf}
	sceneColumn := boardColumn{
		Title: strings.ToUpper(cmp.Or(r.SubjectName(), data.AnySubject)), Width: 13, Grow: 1, Shrink: 2,
		Cell: func(row alerts.Row, w int) text.Line { return present.SceneCell(row.Scene(), w) },
	}
	regionColumn := boardColumn{
		Title: "REGION", Width: 12, Grow: 3, Shrink: 1, // regions too differ at their ends
		Cell: func(row alerts.Row, w int) text.Line { return present.SceneCell(row.Run.Location, w) },
	}
	// A narrow screen keeps the pipeline's name whole, and two more names at most.
	others := 0
	for _, shown := range []bool{shape.SeveralProjects, shape.HasScenes, shape.SeveralLocations} {
		if shown {
			others++
		}
	}
	switch {
	case others > 2:
		regionColumn.Drop, stageColumn.Drop = 1, 1
	case others == 2 && shape.Jobs: // a job's stage says more than its pipeline
		pipelineColumn.Drop, stageColumn.Shrink = 1, 0
	case others > 0 && !shape.Jobs:
		stageColumn.Drop = 1
	}
	columns := []boardColumn{pipelineColumn}
	if shape.SeveralLocations {
		columns = append(columns, regionColumn)
	}
	if shape.HasScenes {
		columns = append(columns, sceneColumn)
	}
	return append(columns, stageColumn)
}

// Name names a row in a sentence.
func (r BoardRows) Name(row alerts.Row) string {
	const roomy = 40
	name := pipelineOf(row, roomy).String()
	if row.Job != nil {
		name = row.Job.Name
	}
	return name + " " + cmp.Or(row.Scene(), shortID(row.Run))
}

func pipelineOf(row alerts.Row, width int) text.Line {
	if row.Run.Workflow == "" && row.Run.Detached {
		return runlessName(row, width)
	}
	return present.PipelineCell(row.Run.Workflow, width)
}

func (r BoardRows) stageOf(row alerts.Row, width int) text.Line {
	if job := r.Usage(row).Job; job != nil {
		return present.StageCell(row.Run.Workflow, job.StageTitle(), width)
	}
	return present.OrDash("")
}

func (r BoardRows) started(row alerts.Row, width int) text.Line {
	if row.Job == nil && row.Run.Start.IsZero() && !row.Run.Detached {
		return present.OrDash("")
	}
	return r.When(row.Began(), width)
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

// usedFiguresWidth is the width of "100% of 30m".
const usedFiguresWidth = 11

// used is a bar, and a share of a timeout. Where room is short, the timeout gives way to the bar.
func (r BoardRows) used(row alerts.Row, width int) text.Line {
	const usualBar, leastBar, mostPercent = 10, 3, 999
	u := r.Usage(row)
	if !u.Known {
		return present.OrDash("")
	}
	timeout := policy.FormatDuration(u.Timeout)
	percent := policy.Percent(u.Ratio)
	if width > 0 {
		percent = min(percent, mostPercent)
	}
	if width > 0 && len(timeout) > len("4h30m") {
		timeout = "~" + text.Rough(u.Timeout)
	}
	share := present.LevelTone(u.Level).Of(fmt.Sprintf("%3d%%", percent))
	figures, barWidth := text.Join(share, text.Dim.Of(" of "), text.Plain.Of(timeout)), usualBar
	if width > 0 {
		barWidth = width - max(figures.Width(), usedFiguresWidth) - 1
	}
	if barWidth < leastBar {
		figures, barWidth = share, width-share.Width()-1
	}
	return text.Join(present.UsageBar(u, barWidth), text.Space(1), figures)
}

// left is the time until the row's timeout, or else how long ago it ended.
func (r BoardRows) left(row alerts.Row, width int) text.Line {
	switch usage := r.Usage(row); {
	case usage.Live:
		return text.Plain.Of(timeLeft(usage, width))
	case row.Run.InQueue() && !row.Run.Created.IsZero():
		return text.Plain.Of("queued for " + text.Rough(r.Now.Sub(row.Run.Created)))
	case row.InProgress():
		return present.OrDash("")
	}
	return text.Dim.Of("ended " + r.Ago(row.Ended()))
}

// timeLeft is until the first deadline: the timeout, or the end of the workflow's wait.
func timeLeft(u alerts.Usage, width int) string {
	wait, waitEndsFirst := u.WaitLeft()
	switch {
	case u.Left() < 0:
		return text.Rough(-u.Left()) + " past timeout"
	case waitEndsFirst && wait > 0:
		words := "gives up in " + countdown(wait)
		if width > 0 && len("run "+words) > width { // or the figure would be cut
			return words
		}
		return "run " + words
	case u.Level > policy.OK:
		return "times out in " + countdown(u.Left())
	}
	return countdown(u.Left()) + " to timeout"
}

func countdown(d time.Duration) string {
	if d < 10*time.Minute {
		return text.Span(d)
	}
	return text.Rough(d)
}
