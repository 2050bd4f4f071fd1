package ui

import (
	"slices"
	"time"

	"headroom/ui/internal/pane"
	"headroom/ui/internal/present"
	"headroom/ui/internal/text"
	"headroom/ui/internal/widget"
)

// notices holds the messages above the hints.
type notices struct {
	// remark answers a key, and goes with the next one.
	remark  pane.SayEffect
	reports []report
}

// report tells of something that happened by itself. It stays until a key is
// pressed, and long enough to be read even by someone who is typing.
type report struct {
	line text.Line
	at   time.Time
}

func (n *notices) say(said pane.SayEffect) { n.remark = said }

func (n *notices) report(reported pane.ReportEffect, renderer *present.Renderer) {
	const mostKept = 2
	line := text.Join(text.Dim.Of(renderer.Clock(renderer.Now)+" "), reported.Tone.Of(renderer.Mask(reported.Text)))
	n.reports = append(n.reports, report{line: line, at: time.Now()})
	n.reports = n.reports[max(len(n.reports)-mostKept, 0):]
	// A report ends a word of progress, but must not hide why a key did nothing.
	if n.remark.Tone != text.Warn {
		n.remark = pane.SayEffect{}
	}
}

func (n *notices) keyPressed() {
	const readingTime = 4 * time.Second
	n.remark = pane.SayEffect{}
	n.reports = slices.DeleteFunc(n.reports, func(r report) bool { return time.Since(r.at) > readingTime })
}

func (n *notices) hasRemark() bool {
	return n.remark.Text != "" && (n.remark.While == nil || n.remark.While())
}

// draw gives the room to the newest message first, so that an old report never hides why a key did nothing.
func (n *notices) draw(width, height int) (lines []text.Line) {
	if n.hasRemark() {
		lines = widget.AtMost(n.remark.Tone.Of(n.remark.Text).Wrap(width), height)
	}
	for _, r := range slices.Backward(n.reports) {
		if room := height - len(lines); room > 0 {
			lines = append(r.line.Abridge(width, room), lines...)
		}
	}
	return lines
}
