package widget

import (
	"charm.land/bubbles/v2/textinput"
	tea "charm.land/bubbletea/v2"

	"headroom/ui/internal/text"
)

// Input is a line of text being edited. It is drawn here, not by its model,
// so that what is pasted passes through text.Line like everything else.
type Input struct{ model textinput.Model }

// NewInput returns an input with the cursor after a value.
func NewInput(value string) Input {
	model := textinput.New()
	model.SetVirtualCursor(false)
	model.KeyMap.Paste.SetEnabled(false) // the terminal's own paste works over SSH too
	model.SetValue(value)
	model.Focus()
	return Input{model: model}
}

// Edit takes a key or a paste.
func (i *Input) Edit(msg tea.Msg) { i.model, _ = i.model.Update(msg) }

// Value is the text.
func (i *Input) Value() string { return i.model.Value() }

// Draw shows the part of the text that holds the cursor.
func (i *Input) Draw(width int) text.Line {
	runes, cursor := []rune(i.Value()), i.model.Position()
	from := max(cursor-width, 0)
	for from < cursor && text.Plain.Of(string(runes[from:cursor])).Width() >= width {
		from++
	}
	before, after := string(runes[from:cursor]), string(runes[cursor:])
	return text.Join(text.Strong.Of(before), text.Accent.Of("▏"), text.Strong.Of(after)).Cut(width)
}
