package act

import (
	"context"
	"fmt"

	tea "charm.land/bubbletea/v2"

	"headroom/alerts"
	"headroom/data/actions"
	"headroom/ui/internal/dialog"
	"headroom/ui/internal/pane"
	"headroom/ui/internal/present"
	"headroom/ui/internal/text"
)

// runningBatch goes on behind the screens, with its progress in a banner.
type runningBatch struct {
	progress string
	// waves is closed when the batch ends.
	waves chan actions.Progress
	stop  context.CancelFunc
}

type (
	batchPlannedMsg struct {
		dialog *dialog.Dialog
		batch  *actions.Batch
	}
	waveMsg struct {
		batch    *runningBatch
		progress actions.Progress
		ended    bool
	}
	batchEndedMsg struct {
		summary present.BatchSummary
		planned int
		// stopped says why the batch ended early, if it did.
		stopped string
	}
)

// BatchProgress says how far the running batch has come. It is empty if none is running.
func (m *Model) BatchProgress() string {
	if m.batch == nil {
		return ""
	}
	return m.batch.progress
}

// RetryBatch asks to launch the runs of some rows again.
func (m *Model) RetryBatch(rows []alerts.Row) pane.Effects {
	if m.batch != nil {
		return pane.Say(text.Warn, "A batch is already running: wait for it, or stop it with X.")
	}
	var requests []actions.Launch
	listed := map[string]bool{}
	for _, row := range rows {
		if !row.Run.Detached && !listed[row.Run.ID] {
			listed[row.Run.ID] = true
			requests = append(requests, actions.Launch{Run: row.Run})
		}
	}
	d := dialog.Waiting(batchTitle(len(requests)), "Checking each against "+m.env.Renderer.Project+"…")
	return pane.All(pane.Open(d), pane.Background(m, func() tea.Msg {
		return batchPlannedMsg{dialog: d, batch: m.operator.PlanBatch(m.env.Context, requests)}
	}))
}

func batchTitle(runs int) string { return "Retry " + text.Count(runs, "run") }

// offerBatch shows a batch as it would run. Forcing shows it again first.
func (m *Model) offerBatch(d *dialog.Dialog, batch *actions.Batch, consent actions.Consent) {
	forced := actions.Consent{Force: true}
	ready := batch.Ready(consent.Force)
	var buttons []dialog.Button
	if ready > 0 {
		run := func() pane.Effects { return m.runBatch(batch, consent) }
		buttons = append(buttons, dialog.Button{Label: fmt.Sprintf("Retry %d", ready), Press: run})
	}
	if blocked := batch.Ready(forced.Force) - ready; blocked > 0 {
		showForced := func() pane.Effects {
			again := dialog.Waiting("", "")
			m.offerBatch(again, batch, forced)
			return pane.Open(again)
		}
		label := fmt.Sprintf("Force the %d blocked…", blocked)
		buttons = append(buttons, dialog.Button{Label: label, Press: showForced})
	}
	title := batchTitle(len(batch.Plans))
	if consent.Force {
		title += ", forced"
	}
	d.Offer(title, func(width int) []text.Line { return m.env.Renderer.Batch(batch, consent.Force, width) }, buttons)
}

func (m *Model) runBatch(batch *actions.Batch, consent actions.Consent) pane.Effects {
	ctx, stop := context.WithCancel(m.env.Context)
	// There are no more waves than plans, so reporting one never waits.
	running := &runningBatch{progress: "starting", waves: make(chan actions.Progress, len(batch.Plans)), stop: stop}
	m.batch = running
	options := actions.BatchOptions{
		Consent: consent, Parallel: m.env.Renderer.Policy.Actions.Parallel, Wait: true,
		Report: func(progress actions.Progress) { running.waves <- progress },
	}
	planned := batch.Ready(consent.Force)
	run := m.change(func() tea.Msg {
		defer close(running.waves)
		defer stop()
		outcomes, stopped := m.operator.RunBatch(ctx, batch, options)
		return batchEndedMsg{summary: present.SummarizeBatch(outcomes, options), planned: planned, stopped: stopped}
	})
	return pane.All(pane.News(pane.BatchSentMsg{}), run, m.awaitWave(running))
}

func (m *Model) awaitWave(running *runningBatch) pane.Effects {
	return pane.Background(m, func() tea.Msg {
		progress, open := <-running.waves
		return waveMsg{batch: running, progress: progress, ended: !open}
	})
}

func (m *Model) showWave(msg waveMsg) pane.Effects {
	if msg.ended {
		return nil
	}
	msg.batch.progress = present.Progress(msg.progress)
	return m.awaitWave(msg.batch)
}

func (m *Model) reportBatch(msg batchEndedMsg) pane.Effects {
	m.batch = nil
	tone := text.Warn
	if msg.summary.Started == msg.planned {
		tone = text.Good
	}
	return pane.All(pane.Report(tone, msg.summary.Sentence(msg.planned, msg.stopped)), warn(msg.summary.Warning))
}

// StopBatch keeps the running batch from launching more.
func (m *Model) StopBatch() pane.Effects {
	if m.batch == nil {
		return pane.Say(text.Dim, "No batch is running.")
	}
	m.batch.stop()
	return pane.Say(text.Warn, "Stopping the batch; what it has launched goes on.")
}
