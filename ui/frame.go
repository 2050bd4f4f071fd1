package ui

import (
	"cmp"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"headroom/ui/internal/header"
	"headroom/ui/internal/pane"
	"headroom/ui/internal/text"
	"headroom/ui/internal/widget"
)

// View implements tea.Model.
func (c *console) View() tea.View {
	began := time.Now()
	c.turnToView()
	view := tea.NewView(c.theme.Render(c.frame(), c.env.Width))
	c.pacer.spend(time.Since(began))
	view.AltScreen = true
	view.MouseMode = tea.MouseModeCellMotion
	return view
}

func (c *console) frame() []text.Line {
	const leastWidth, leastHeight = 40, 10
	width, height := c.env.Width, c.env.Height
	room := width - 2
	if width < leastWidth || height < leastHeight {
		return widget.Exactly(text.Join(header.Counts(c.envs), text.Warn.Of(" The terminal is too small.")).Wrap(width), height)
	}
	status := header.Activity{Tasks: c.tasks(), StopKey: c.keys.byCommand[pane.StopBatch].label()}
	above := append([]text.Line{header.Title(c.envs, c.window(), room)}, header.CountsAndTabs(c.envs, c.keys.tabs(screens[c.stack.current]), room)...)
	above = append(above, header.Replay(c.env, c.latest, room)...)
	above = append(above, widget.AtMost(header.Banners(c.envs, status, room), height/4)...)
	above = append(above, c.screenChoices()...)
	below := append(c.notices.draw(room, height/5), c.lastLine(room))

	bodyHeight := height - len(above) - len(below)
	body := widget.Exactly(c.stack.top().Draw(width, bodyHeight), bodyHeight)
	return slices.Concat(widget.Indent(above), body, widget.Indent(below))
}

// window is how far back the current screen reaches.
func (c *console) window() time.Duration {
	if windowed, ok := c.stack.screens[c.stack.current].pane.(pane.Windowed); ok {
		return windowed.Window()
	}
	return c.env.Renderer.Window
}

// lastLine is the prompt, or else as many of the pane's hints as fit and can act.
func (c *console) lastLine(room int) text.Line {
	const gap = "  "
	if c.prompt != nil {
		return c.prompt.draw(room)
	}
	var help text.Line
	if _, modal := c.stack.top().(pane.Modal); !modal {
		help = c.drawHint(pane.Hint{Command: pane.Help})
	}
	var hints []text.Line
	room -= help.Width()
	for _, hint := range c.stack.top().Hints() {
		if c.keys.byCommand[hint.Command].whyDisabled(c.env) != "" {
			continue
		}
		drawn := c.drawHint(hint)
		if needs := drawn.Width() + len(gap); len(drawn) > 0 && needs <= room {
			hints, room = append(hints, drawn), room-needs
		}
	}
	return text.JoinWith(gap, append(hints, help)...)
}

func (c *console) drawHint(hint pane.Hint) text.Line {
	b, applies := c.keys.byCommand[hint.Command].worded(c.env.Renderer.SubjectName())
	if !applies {
		return nil
	}
	if _, isTyping := c.stack.top().(pane.Typist); isTyping { // a rebound letter would be text there
		b = typingKeys()[hint.Command]
	}
	return text.Join(text.Accent.Of(b.keys[0]), text.Dim.Of(" "+cmp.Or(hint.Word, b.hint)))
}
