// Package dialog has the boxes that ask before a change: one for a plan with
// its buttons, and one for values.
package dialog

import (
	"slices"
	"strings"

	"headroom/ui/internal/pane"
	"headroom/ui/internal/text"
	"headroom/ui/internal/widget"
)

// Dialog asks before a change. Its first button is always Cancel, and is the
// one chosen at first.
type Dialog struct {
	title    string
	compose  func(width int) []text.Line
	buttons  []Button
	chosen   int
	scroller widget.Scroller
	// patch is what the copy key copies. It may be empty.
	patch string
}

// Button is a choice other than Cancel. It is pressed as the dialog closes.
type Button struct {
	Label string
	Press func() pane.Effects
}

// Waiting returns a dialog that has nothing to confirm yet.
func Waiting(title, message string) *Dialog {
	return &Dialog{
		title:   title,
		compose: func(int) []text.Line { return []text.Line{text.Dim.Of(message)} },
		buttons: []Button{{Label: "Cancel", Press: func() pane.Effects { return nil }}},
	}
}

// Offer gives a waiting dialog what it asks about, and its buttons after Cancel.
func (d *Dialog) Offer(title string, compose func(width int) []text.Line, buttons []Button) {
	d.title = title
	d.compose = compose
	d.buttons = append(d.buttons, buttons...)
}

// OfferPatch lets the copy key copy a patch, unless it is empty.
func (d *Dialog) OfferPatch(patch string) { d.patch = patch }

// Modal implements pane.Modal.
func (d *Dialog) Modal() {}

// Refresh does nothing: a dialog's targets are frozen.
func (d *Dialog) Refresh() pane.Effects { return nil }

// Hints implements pane.Pane.
func (d *Dialog) Hints() []pane.Hint {
	hints := []pane.Hint{
		{Command: pane.Next, Word: "choose"}, {Command: pane.Enter, Word: "press"},
		{Command: pane.Down, Word: "scroll"}, {Command: pane.Back, Word: "cancel"},
	}
	if d.patch != "" {
		return slices.Insert(hints, 0, pane.Hint{Command: pane.CopyID, Word: "copy the patch"})
	}
	return hints
}

// Do implements pane.Pane.
func (d *Dialog) Do(command pane.Command) (pane.Effects, bool) {
	if at, ok := widget.Cycle(command, d.chosen, len(d.buttons)); ok {
		d.chosen = at
		return nil, true
	}
	if command == pane.CopyID && d.patch != "" {
		return pane.Copy(d.patch, "Copied the patch. Apply it with patch -p1, then deploy."), true
	}
	if command == pane.Enter {
		return pane.All(pane.Close(), d.buttons[d.chosen].Press()), true
	}
	return nil, d.scroller.Move(command)
}

// Draw implements pane.Pane.
func (d *Dialog) Draw(width, height int) []text.Line {
	const edgesAndButtons = 3
	inner, room := innerWidth(width), height-edgesAndButtons
	labels := make([]string, len(d.buttons))
	for i, button := range d.buttons {
		labels[i] = " " + button.Label + " "
	}
	lines := d.compose(inner)
	if len(lines) < room {
		lines = append(lines, nil)
	}
	shown, position := d.scroller.Window(lines, room)
	buttons := text.Spread(widget.Choices(labels, d.chosen), position, inner)
	return boxed(d.title, append(slices.Clip(shown), buttons), width, height)
}

// A box is at most widest, of which its edges and their padding take edgesWidth.
const widest, edgesWidth = 104, 4

func innerWidth(screenWidth int) int { return min(screenWidth, widest) - edgesWidth }

// boxed frames lines, and centres the frame.
func boxed(title string, lines []text.Line, width, height int) []text.Line {
	inner := innerWidth(width)
	margin := text.Space((width - inner - edgesWidth) / 2)
	edge := text.Accent.Of
	heading := text.Strong.Of(" " + title + " ").Cut(inner)

	box := make([]text.Line, max(height-len(lines)-2, 0)/3)
	box = append(box, text.Join(margin, edge("╭─"), heading, edge(strings.Repeat("─", inner+1-heading.Width())+"╮")))
	for _, line := range lines {
		box = append(box, text.Join(margin, edge("│ "), line.Fit(inner), edge(" │")))
	}
	return append(box, text.Join(margin, edge("╰"+strings.Repeat("─", inner+2)+"╯")))
}
