package ui

import (
	"context"
	"fmt"
	"slices"

	tea "charm.land/bubbletea/v2"

	"headroom/alerts"
	"headroom/data"
	"headroom/data/actions"
	"headroom/ui/internal/present"
	"headroom/ui/internal/text"
)

// runningBatch goes on behind the screens, with its progress in a banner.
type runningBatch struct {
	progress string
	stop     context.CancelFunc
}

func (c *console) askBatch(rows []alerts.Row) tea.Cmd {
	if c.batch != nil {
		return c.say(text.Warn, "A batch is already running: wait for it, or stop it with X.")
	}
	var requests []actions.Launch
	for _, row := range rows {
		if !row.Run.Detached && !slices.ContainsFunc(requests, func(l actions.Launch) bool { return l.Run.ID == row.Run.ID }) {
			requests = append(requests, actions.Launch{Run: row.Run})
		}
	}
	d := c.waiting("Retry "+text.Count(len(requests), "run"), "Checking each against "+c.Project+"…")
	return background(func() *actions.Batch { return c.Operator.PlanBatch(c.ctx, requests) }, func(batch *actions.Batch) tea.Cmd {
		c.offerBatch(d, batch, false)
		return nil
	})
}

// offerBatch shows a batch as it would run. Forcing shows it again first.
func (c *console) offerBatch(d *dialog, batch *actions.Batch, force bool) {
	d.compose = func(width int) []text.Line { return c.look.Batch(batch, force, width) }
	if ready := batch.Ready(force); ready > 0 {
		d.buttons = append(d.buttons, button{fmt.Sprintf("Retry %d", ready), func() tea.Cmd { return c.runBatch(batch, force) }})
	}
	if blocked := batch.Ready(true) - batch.Ready(force); blocked > 0 {
		d.buttons = append(d.buttons, button{fmt.Sprintf("Force the %d blocked…", blocked), func() tea.Cmd {
			c.offerBatch(c.waiting(d.title+", forced", ""), batch, true)
			return nil
		}})
	}
}

func (c *console) runBatch(batch *actions.Batch, force bool) tea.Cmd {
	ctx, stop := context.WithCancel(c.ctx)
	running := &runningBatch{progress: "starting", stop: stop}
	c.batch = running
	if board, ok := c.top().(*board); ok {
		board.marks = nil
	}
	waves := make(chan string, len(batch.Plans))
	var awaitWave func() tea.Cmd
	awaitWave = func() tea.Cmd {
		return background(func() string { return <-waves }, func(progress string) tea.Cmd {
			if running.progress = progress; progress == "" {
				return nil
			}
			return awaitWave()
		})
	}
	options := actions.BatchOptions{
		Consent: actions.Consent{Force: force}, Parallel: c.look.Policy.Actions.Parallel, Wait: true,
		Report: func(p actions.Progress) { waves <- present.Progress(p) },
	}
	var stopped string
	return tea.Batch(awaitWave(), background(acted(c, func() (outcomes []actions.Outcome) {
		defer close(waves)
		defer stop()
		outcomes, stopped = c.Operator.RunBatch(ctx, batch, options)
		return outcomes
	}), func(outcomes []actions.Outcome) tea.Cmd {
		c.batch = nil
		return c.reportBatch(outcomes, batch.Ready(force), stopped)
	}))
}

func (c *console) reportBatch(outcomes []actions.Outcome, planned int, stopped string) tea.Cmd {
	launched, started, trouble := 0, 0, stopped
	for _, outcome := range outcomes {
		if outcome.OK() {
			launched++
		}
		switch {
		case outcome.Verification.Good():
			started++
		case trouble == "" && outcome.OK():
			trouble = outcome.Verification.Detail
		case trouble == "" && outcome.Status != data.StatusRefused:
			trouble = outcome.Detail
		}
	}
	summary := fmt.Sprintf("Batch: %d of %d launched, %d seen to start", launched, planned, started)
	if started == planned {
		return c.report(text.Good, summary)
	}
	if trouble == "" {
		trouble = "the others no longer passed their checks"
	}
	return c.report(text.Warn, summary+"; "+trouble)
}

func (c *console) interruptBatch() tea.Cmd {
	if c.batch == nil {
		return c.say(text.Dim, "No batch is running.")
	}
	c.batch.stop()
	return c.say(text.Warn, "Stopping the batch; what it has launched goes on.")
}
