package ui

import (
	"slices"
	"time"

	"headroom/ui/internal/pane"
	"headroom/ui/internal/present"
	"headroom/ui/internal/text"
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

func (n *notices) draw(width int) []text.Line {
	var lines []text.Line
	for _, r := range n.reports {
		lines = append(lines, r.line.Wrap(width)...)
	}
	if n.hasRemark() {
		lines = append(lines, n.remark.Tone.Of(n.remark.Text).Wrap(width)...)
	}
	return lines
}
