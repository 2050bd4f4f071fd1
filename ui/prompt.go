package ui

import (
	"charm.land/bubbles/v2/textinput"
	tea "charm.land/bubbletea/v2"

	"headroom/ui/internal/text"
)

// input is a line of text being edited. It is drawn here, not by its model,
// so that what is pasted passes through text.Line like everything else.
type input struct{ model textinput.Model }

func newInput(value string) input {
	model := textinput.New()
	model.SetVirtualCursor(false)
	model.KeyMap.Paste.SetEnabled(false) // the terminal's own paste works over SSH too
	model.SetValue(value)
	model.Focus()
	return input{model}
}

func (i *input) edit(msg tea.Msg) { i.model, _ = i.model.Update(msg) }

func (i *input) value() string { return i.model.Value() }

func (i *input) draw(width int, focused bool) text.Line {
	if !focused {
		return text.Plain.Of(i.value()).Cut(width)
	}
	runes, at := []rune(i.value()), i.model.Position()
	from := max(at-width, 0)
	for from < at && text.Plain.Of(string(runes[from:at])).Width() >= width {
		from++
	}
	return text.Join(text.Strong.Of(string(runes[from:at])), text.Accent.Of("▏"), text.Strong.Of(string(runes[at:]))).Cut(width)
}

// prompt edits the filter of the pane in view, applying it at each key.
type prompt struct {
	input
	console *console
	pane    filterable
	before  string
}

func (c *console) openPrompt() tea.Cmd {
	pane, ok := c.top().(filterable)
	if !ok {
		return c.say(text.Dim, "There is nothing to filter here.")
	}
	c.prompt = &prompt{newInput(pane.filter()), c, pane, pane.filter()}
	return nil
}

func (p *prompt) typed(msg tea.Msg) tea.Cmd {
	key, _ := msg.(tea.KeyPressMsg)
	if key.String() == "esc" {
		p.console.prompt = nil
		cmd, _ := p.pane.setFilter(p.before)
		return cmd
	}
	p.edit(msg)
	cmd, err := p.pane.setFilter(p.value())
	if err != nil {
		return p.console.say(text.Warn, err.Error())
	}
	if key.String() == "enter" {
		p.console.prompt = nil
	}
	return cmd
}

func (p *prompt) draw(width int) text.Line {
	line := text.Join(text.Accent.Of("/"), p.input.draw(width-1, true))
	if _, isBoard := p.pane.(*board); isBoard && p.value() == "" {
		line = text.Join(line, text.Dim.Of(" text, level:critical, pipeline:usd, outcome:failed, ratio>0.8, !term"))
	}
	return line
}
