package ui

import (
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"headroom/ui/internal/text"
)

func (c *console) typist() typist {
	if c.prompt != nil {
		return c.prompt
	}
	typist, _ := c.top().(typist)
	return typist
}

func (c *console) press(key tea.KeyPressMsg) tea.Cmd {
	name := key.String()
	if name == "ctrl+c" {
		return tea.Quit
	}
	c.notice.keyPressed()
	if typist := c.typist(); typist != nil {
		return typist.typed(key)
	}
	b := findBinding(func(b binding) bool { return slices.Contains(b.keys, name) })
	if cmd, done := c.top().do(b.command); done || b.command == none {
		return cmd
	}
	if len(c.layers) > 0 && (b.command == back || b.command == quit) {
		return c.pop()
	}
	if _, isModal := c.top().(modal); isModal && b.command != reveal {
		return c.say(text.Dim, "Choose a button with tab and enter, or leave with esc.")
	}
	if why := c.disabled(b); why != "" {
		return c.say(text.Warn, why)
	}
	if b.command == switchScreen {
		return c.show(slices.Index(b.keys, name))
	}
	return c.general(b)
}

// disabled says why a key cannot act here at all.
func (c *console) disabled(b binding) string {
	switch {
	case b.changes && !c.live():
		return "An export is read-only: " + b.label() + " needs the project itself."
	case b.changes && c.Operator.ReadOnly:
		return "Headroom is read-only (--read-only), so " + b.label() + " is refused."
	case b.command == refresh && !c.live():
		return "Files are read once: start Headroom again to reread them."
	}
	return ""
}

// general carries out the commands that no pane owns.
func (c *console) general(b binding) tea.Cmd {
	switch b.command {
	case quit:
		if c.batch != nil {
			return c.say(text.Warn, "A batch is running: X stops it, and ctrl+c quits at once.")
		}
		return tea.Quit
	case help:
		return c.push(newHelp())
	case filter:
		return c.openPrompt()
	case back:
		if pane, ok := c.top().(filterable); ok {
			cmd, _ := pane.setFilter("")
			return cmd
		}
	case refresh:
		c.Source.Refresh()
		return c.say(text.Dim, "Reading every source now.")
	case reveal:
		c.look.Reveal = !c.look.Reveal
		return c.top().refresh()
	case toggleUTC:
		if c.look.Zone == time.UTC {
			c.look.Zone = time.Local
		} else {
			c.look.Zone = time.UTC
		}
		return c.top().refresh()
	case newRun:
		return c.pickPipeline()
	case stopBatch:
		return c.interruptBatch()
	case logs, copyID, copyCommand, browse, retry, timeout, cancel, unblock, rollback, acknowledge:
		return c.onTarget(b)
	default:
		return c.say(text.Dim, b.label()+" does nothing here; ? lists the keys.")
	}
	return nil
}

func (c *console) scroll(button tea.MouseButton) {
	const rowsPerNotch = 3
	direction := map[tea.MouseButton]command{tea.MouseWheelDown: down, tea.MouseWheelUp: up}[button]
	for range rowsPerNotch {
		c.top().do(direction)
	}
}
