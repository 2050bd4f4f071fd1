package ui

import (
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"headroom/alerts"
	"headroom/ui/internal/text"
)

// board is the Runs or the Jobs screen. Sorting and filtering run in the
// background, each by itself, so that a keystroke never waits for a sort.
type board struct {
	list[alerts.Row]
	console     *console
	layout      alerts.Layout
	query       string
	parsed      alerts.Filter
	showSkipped bool

	sorted, selected   *alerts.Board
	sorting, selecting latest
	selectedAt         time.Time
	// toTop sends the cursor to the first row once a new filter or order is in
	// place, unless the user chooses a row before then.
	toTop bool
	// commands counts what the user has done here.
	commands int
	// seeking is a run that was just launched, for the cursor to go to.
	seeking string
}

func newBoard(c *console, jobs bool) *board {
	b := &board{console: c, layout: alerts.Layout{Jobs: jobs, Key: alerts.ByUrgency}}
	b.list = list[alerts.Row]{columns: c.look.BoardColumns(jobs), id: alerts.Row.ID, preview: c.look.Explain, previewHeight: 3}
	if parsed, err := alerts.ParseFilter(c.Filter); err == nil {
		b.query, b.parsed = c.Filter, parsed
	}
	return b
}

func (b *board) refresh() tea.Cmd {
	// A filter on age changes its mind about finished rows too.
	const reselectAfter = 20 * time.Second
	if b.console.digest == nil {
		return nil
	}
	if b.sorted != nil && b.sorted.Snapshot == b.console.look.Snapshot && b.sorted.Layout == b.layout {
		if b.tick(); b.query != "" && b.console.look.Now.Sub(b.selectedAt) > reselectAfter {
			return b.reselect()
		}
		return nil
	}
	return b.sorting.run(func() func() step {
		snapshot, layout := b.console.look.Snapshot, b.layout
		return func() step {
			sorted := alerts.NewBoard(snapshot, layout)
			return func() tea.Cmd {
				b.sorted = sorted
				return b.reselect()
			}
		}
	})
}

func (b *board) reselect() tea.Cmd {
	if b.sorted == nil {
		return nil
	}
	return b.selecting.run(func() func() step {
		sorted, query, parsed, hide, now := b.sorted, b.query, b.parsed, !b.showSkipped, b.console.look.Now
		b.selectedAt = now
		return func() step {
			selected := sorted.Select(parsed, hide, now)
			return func() tea.Cmd {
				b.selected = selected
				if b.tick(); b.toTop {
					b.cursor, b.toTop = 0, sorted.Layout != b.layout || query != b.query
				}
				return nil
			}
		}
	})
}

func (b *board) tick() {
	if b.selected != nil {
		marked := len(b.marks)
		if b.set(b.selected.At(b.console.look.Now, b.console.look.History), b.console.settling()); len(b.marks) < marked {
			b.console.report(text.Warn, "Unmarked "+text.Count(marked-len(b.marks), "row")+" that left the list")
		}
		if at := b.rows.Index(b.seeking); at >= 0 {
			b.cursor, b.seeking, b.toTop = at, "", false
		}
	}
}

func (b *board) park() {
	b.list.park()
	b.sorted, b.selected = nil, nil
}

func (b *board) filter() string { return b.query }

func (b *board) setFilter(query string) (tea.Cmd, error) {
	parsed, err := alerts.ParseFilter(query)
	if err != nil || query == b.query {
		return nil, err
	}
	b.query, b.parsed, b.toTop = query, parsed, query != ""
	return b.reselect(), nil
}

func (b *board) do(c command) (tea.Cmd, bool) {
	if c != back { // the user has moved on, unless to clear a filter that hides it
		b.commands++
		b.seeking, b.toTop = "", false
	}
	switch c {
	case enter:
		if row, ok := b.list.selected(); ok {
			return b.console.openRun(row.Run), true
		}
	case mark:
		b.toggleMark()
	case back:
		had := len(b.marks) > 0
		b.marks = nil
		return nil, had
	case sortBy:
		keys := alerts.SortKeys()
		b.layout.Key, b.layout.Reversed, b.toTop = keys[(slices.Index(keys, b.layout.Key)+1)%len(keys)], false, true
		return b.refresh(), true
	case reverse:
		b.layout.Reversed, b.toTop = !b.layout.Reversed, true
		return b.refresh(), true
	case showSkipped:
		b.showSkipped = !b.showSkipped
		return b.reselect(), true
	default:
		return nil, b.move(c)
	}
	return nil, true
}

// expect returns what sends the cursor to a run that is being launched, unless
// the user has moved on by then.
func (b *board) expect() func(id string) {
	before := b.commands
	return func(id string) {
		if b.commands == before {
			b.seeking = id
		}
	}
}

func (b *board) target() target {
	if len(b.marks) > 0 && b.rows != nil {
		return target{rows: b.marked(), many: true}
	}
	row, _ := b.list.selected()
	return targetOf(row)
}

func (b *board) hints() []command {
	return []command{enter, retry, timeout, logs, filter, mark, cancel, sortBy, newRun, acknowledge, showSkipped, copyID, browse, quit}
}

func (b *board) draw(width, height int) []text.Line {
	order, nothing := "by "+string(b.layout.Key), "No run in this window."
	if b.layout.Reversed {
		order += ", reversed"
	}
	if b.layout.Jobs {
		nothing = "No job in this window: no workflow logged a bp_metric entry."
	} else if !b.showSkipped && !b.parsed.WantsSkipped && b.console.counts.Skipped > 0 {
		order, nothing = "skipped hidden · "+order, "Every run in this window skipped; h shows them."
	}
	caption := text.JoinWith(" · ", filterCaption(b.query), text.Dim.Of(order))
	return b.list.draw(width, height, caption, b.console.emptiness(b.rows == nil, b.query, nothing))
}
