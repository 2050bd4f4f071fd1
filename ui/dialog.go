package ui

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"headroom/ui/internal/text"
)

const widestDialog = 104

// dialog asks before a change. It holds its targets frozen, and its first
// button, which is always Cancel, is the one chosen at first.
type dialog struct {
	scroller
	console *console
	title   string
	compose func(width int) []text.Line
	buttons []button
	chosen  int
}

type button struct {
	label string
	press func() tea.Cmd
}

// waiting opens a dialog that has nothing to confirm yet.
func (c *console) waiting(title, message string) *dialog {
	d := &dialog{console: c, title: title, buttons: []button{{label: "Cancel"}}}
	d.compose = func(int) []text.Line { return []text.Line{text.Dim.Of(message)} }
	c.push(d)
	return d
}

func (d *dialog) modal()           {}
func (d *dialog) refresh() tea.Cmd { return nil }
func (d *dialog) hints() []command { return nil }

func (d *dialog) ownHints() [][2]string {
	return [][2]string{{"tab", "choose"}, {"enter", "press"}, {"j", "scroll"}, {"esc", "cancel"}}
}

func (d *dialog) do(c command) (tea.Cmd, bool) {
	if at, ok := cycled(c, d.chosen, len(d.buttons)); ok {
		d.chosen = at
		return nil, true
	}
	if c != enter {
		return nil, d.move(c)
	}
	closed := d.console.pop()
	if press := d.buttons[d.chosen].press; press != nil {
		return tea.Batch(closed, press()), true
	}
	return closed, true
}

func (d *dialog) draw(width, height int) []text.Line {
	const frameHeight = 3
	inner := min(width, widestDialog) - 4
	labels := make([]string, len(d.buttons))
	for i, b := range d.buttons {
		labels[i] = " " + b.label + " "
	}
	lines := d.compose(inner)
	if len(lines) < height-frameHeight {
		lines = append(lines, nil)
	}
	shown, position := d.window(lines, height-frameHeight)
	return boxed(d.title, append(slices.Clip(shown), text.Spread(choices(labels, d.chosen), position, inner)), width, height)
}

// boxed frames lines, and centres the frame.
func boxed(title string, lines []text.Line, width, height int) []text.Line {
	inner := min(width, widestDialog) - 4
	margin, edge := text.Space((width-inner-4)/2), text.Accent.Of
	heading := text.Strong.Of(" " + title + " ").Cut(inner)
	out := make([]text.Line, max(height-len(lines)-2, 0)/3)
	out = append(out, text.Join(margin, edge("╭─"), heading, edge(strings.Repeat("─", inner+1-heading.Width())+"╮")))
	for _, line := range lines {
		out = append(out, text.Join(margin, edge("│ "), line.Fit(inner), edge(" │")))
	}
	return append(out, text.Join(margin, edge("╰"+strings.Repeat("─", inner+2)+"╯")))
}
