package ui

import (
	tea "charm.land/bubbletea/v2"

	"headroom/ui/internal/pane"
	"headroom/ui/internal/text"
	"headroom/ui/internal/widget"
)

// prompt edits the filter of the pane in view, and applies it at each key.
type prompt struct {
	input    widget.Input
	filtered pane.Filterable
	// before is the filter that esc goes back to.
	before string
	done   bool
}

func newPrompt(filtered pane.Filterable) *prompt {
	return &prompt{input: widget.NewInput(filtered.Filter()), filtered: filtered, before: filtered.Filter()}
}

func (p *prompt) Type(msg tea.Msg) pane.Effects {
	key, _ := msg.(tea.KeyPressMsg)
	query := p.before
	if key.String() != "esc" {
		p.input.Edit(msg)
		query = p.input.Value()
	}
	effects, err := p.filtered.SetFilter(query)
	if err != nil {
		return pane.Say(text.Warn, err.Error())
	}
	p.done = key.String() == "enter" || key.String() == "esc"
	return effects
}

func (p *prompt) draw(width int) text.Line {
	line := text.Join(text.Accent.Of("/"), p.input.Draw(width-1))
	exampler, hasExample := p.filtered.(pane.FilterExampler)
	if hasExample && p.input.Value() == "" {
		return text.Join(line, text.Dim.Of(" "+exampler.FilterExample()))
	}
	return line
}
