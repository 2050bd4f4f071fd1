package ui

import (
	"fmt"

	tea "charm.land/bubbletea/v2"

	"headroom/ui/internal/text"
)

// scroller shows a window of a document.
type scroller struct{ top, page, last int }

func (s *scroller) move(c command) (ok bool) {
	s.top, ok = moved(c, s.top, s.page, s.last)
	return ok
}

// window returns the lines in view, and says so if there are more.
func (s *scroller) window(lines []text.Line, height int) (shown []text.Line, position text.Line) {
	s.page, s.last = max(height, 1), max(len(lines)-height, 0)
	if s.top = min(s.top, s.last); s.top < s.last {
		position = text.Warn.Of(fmt.Sprintf("↓ %d more", s.last-s.top))
	}
	return atMost(lines[min(s.top, len(lines)):], height), position
}

// page is a document to scroll through.
type page struct {
	scroller
	compose func(width int) []text.Line
}

func (p *page) refresh() tea.Cmd             { return nil }
func (p *page) do(c command) (tea.Cmd, bool) { return nil, p.move(c) }
func (p *page) hints() []command             { return []command{back, down, pageDown} }

func (p *page) draw(width, height int) []text.Line {
	shown, position := p.window(p.compose(width-2), height-2)
	return append(append([]text.Line{rule(nil, width)}, exactly(indent(shown), height-2)...), rule(position, width))
}
