package ui

import (
	"cmp"
	"context"

	tea "charm.land/bubbletea/v2"

	"headroom/alerts"
	"headroom/data"
	"headroom/ui/internal/present"
	"headroom/ui/internal/text"
)

// detail is one run's page. Each piece of evidence loads, and fails, by itself.
type detail struct {
	page
	console  *console
	run      *data.Run
	evidence present.Evidence
	// fetchedFor is the run's progress when the evidence was last asked for.
	fetchedFor progress
	relating   latest
	ctx        context.Context
	stop       context.CancelFunc
}

type progress struct {
	state   data.State
	jobs    int
	running bool
}

func (c *console) openRun(run *data.Run) tea.Cmd {
	d := &detail{console: c, run: run}
	d.ctx, d.stop = context.WithCancel(c.ctx)
	d.compose = func(width int) []text.Line { return c.look.Run(d.run, d.evidence, width) }
	return c.push(d)
}

func (d *detail) close() { d.stop() }

func (d *detail) refresh() tea.Cmd {
	c := d.console
	d.run = cmp.Or(c.look.View.Run(d.run.ID), d.run)
	related := d.relating.run(func() func() step {
		snapshot, run := c.look.Snapshot, d.run
		return func() step {
			others := snapshot.SameScene(run)
			return func() tea.Cmd {
				d.evidence.Related = others
				return nil
			}
		}
	})
	now := progress{d.run.State, len(d.run.Jobs), d.run.RunningJob() != nil}
	if now == d.fetchedFor || d.run.Detached {
		return related
	}
	d.fetchedFor = now
	return tea.Batch(related, fetch(d, &d.evidence.Markers, c.Source.Markers), fetch(d, &d.evidence.Launches, c.Source.Launches))
}

func fetch[T any](d *detail, into *present.Fetched[T], get func(context.Context, *data.Run) ([]T, error)) tea.Cmd {
	run, askedAt := d.run, d.fetchedFor
	return background(func() present.Fetched[T] { return present.Got(get(d.ctx, run)) }, func(fetched present.Fetched[T]) tea.Cmd {
		if askedAt == d.fetchedFor {
			*into = fetched
		}
		return nil
	})
}

func (d *detail) do(c command) (tea.Cmd, bool) {
	if c == refresh && d.console.live() {
		d.fetchedFor, d.evidence.Markers.Done, d.evidence.Launches.Done = progress{}, false, false
		return d.refresh(), true
	}
	return d.page.do(c)
}

func (d *detail) target() target { return targetOf(alerts.Row{Run: d.run}) }

func (d *detail) hints() []command {
	return []command{back, down, logs, retry, timeout, cancel, copyID, browse, unblock, rollback, reveal}
}
