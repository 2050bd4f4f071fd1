package ui

import (
	"time"

	tea "charm.land/bubbletea/v2"

	"headroom/alerts"
	"headroom/ui/internal/text"
)

// pane is a screen, a page or a dialog.
type pane interface {
	// refresh is called when the pane comes into view, and when the data changes.
	refresh() tea.Cmd
	draw(width, height int) []text.Line
	// do carries out a command that is the pane's own, and reports whether it was.
	do(command) (tea.Cmd, bool)
	// hints lists the commands worth showing below the pane.
	hints() []command
}

type screen struct {
	name string
	pane pane
	// seen is when it was last in view.
	seen time.Time
}

// The abilities that a pane may have beyond those.
type (
	ticker   interface{ tick() }
	targeter interface{ target() target }
	// A typist takes keys as text.
	typist interface{ typed(tea.Msg) tea.Cmd }
	// A modal pane keeps every key from the screens below it.
	modal      interface{ modal() }
	filterable interface {
		filter() string
		// setFilter keeps the old filter if it returns an error.
		setFilter(string) (tea.Cmd, error)
	}
)

var (
	_ filterable = (*board)(nil)
	_ filterable = (*logPage)(nil)
	_ filterable = (*alertScreen)(nil)
)

// target is what an action would be applied to.
type target struct {
	rows []alerts.Row
	// many is set for marks and groups, which are acted on as a batch.
	many  bool
	alert *alerts.Alert
}

func targetOf(row alerts.Row) target {
	if row.Run == nil {
		return target{}
	}
	return target{rows: []alerts.Row{row}}
}

// latest runs one piece of background work at a time. A request that comes
// meanwhile is not queued, but runs once, afterwards, on the newest state.
type latest struct{ busy, again bool }

// run calls prepare in Update; what it returns runs in the background.
func (l *latest) run(prepare func() func() step) tea.Cmd {
	if l.busy {
		l.again = true
		return nil
	}
	l.busy = true
	return background(prepare(), func(finish step) tea.Cmd {
		again := l.again
		l.busy, l.again = false, false
		cmd := finish()
		if again {
			cmd = tea.Batch(cmd, l.run(prepare))
		}
		return cmd
	})
}

// moved returns where a movement takes a position, and whether it is one.
func moved(c command, position, page, last int) (int, bool) {
	switch c {
	case down:
		position++
	case up:
		position--
	case pageDown:
		position += max(page-1, 1)
	case pageUp:
		position -= max(page-1, 1)
	case first:
		position = 0
	case final:
		position = last
	default:
		return position, false
	}
	return max(min(position, last), 0), true
}

// cycled returns where next or previous takes a choice among n.
func cycled(c command, at, n int) (int, bool) {
	switch c {
	case next:
		return (at + 1) % n, true
	case previous:
		return (at + n - 1) % n, true
	default:
		return at, false
	}
}

// choices draws a row of tabs or buttons. The brackets show the chosen one
// where there is no colour.
func choices(names []string, chosen int) (line text.Line) {
	for i, name := range names {
		if i == chosen {
			line = append(line, text.Badge.Of("["+name+"]")...)
		} else {
			line = append(line, text.Plain.Of(" "+name+" ")...)
		}
	}
	return line
}
