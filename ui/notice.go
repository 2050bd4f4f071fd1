package ui

import (
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"headroom/ui/internal/text"
)

// notice holds the messages above the hints.
type notice struct {
	// remark answers a key, and goes with the next one.
	remark  text.Line
	reports []report
}

// report tells of something that happened by itself. It stays until a key is
// pressed, and long enough to be read even by someone who is typing.
type report struct {
	line text.Line
	at   time.Time
}

func (n *notice) keyPressed() {
	const readingTime = 4 * time.Second
	n.remark = nil
	n.reports = slices.DeleteFunc(n.reports, func(r report) bool { return time.Since(r.at) > readingTime })
}

func (n *notice) lines(width int) (lines []text.Line) {
	for _, r := range n.reports {
		lines = append(lines, r.line.Wrap(width)...)
	}
	if len(n.remark) > 0 {
		lines = append(lines, n.remark.Wrap(width)...)
	}
	return lines
}

func (c *console) say(tone text.Tone, message string) tea.Cmd {
	c.notice.remark = tone.Of(message)
	return nil
}

func (c *console) report(tone text.Tone, message string) tea.Cmd {
	const mostKept = 2
	line := text.Join(text.Dim.Of(c.look.Clock(c.look.Now)+" "), tone.Of(c.look.Mask(message)))
	n := &c.notice
	n.reports = append(n.reports, report{line, time.Now()})
	n.reports, n.remark = n.reports[max(len(n.reports)-mostKept, 0):], nil
	return nil
}
