package ui

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"headroom/alerts"
	"headroom/data"
	"headroom/policy"
	"headroom/ui/internal/present"
	"headroom/ui/internal/text"
)

// View implements tea.Model.
func (c *console) View() tea.View {
	view := tea.NewView(c.theme.render(c.frame(), c.width))
	view.AltScreen, view.MouseMode = true, tea.MouseModeCellMotion
	return view
}

func (c *console) frame() []text.Line {
	const leastWidth, leastHeight = 40, 10
	if c.width < leastWidth || c.height < leastHeight {
		return exactly(text.Join(c.countLine(), text.Warn.Of(" The terminal is too small.")).Wrap(c.width), c.height)
	}
	room := c.width - 2
	header := append([]text.Line{c.titleLine(room), c.countLine(), c.tabLine()}, atMost(c.banners(room), c.height/4)...)
	footer := append(atMost(c.notice.lines(room), c.height/5), c.hintLine(room))
	height := c.height - len(header) - len(footer)
	return slices.Concat(indent(header), exactly(c.top().draw(c.width, height), height), indent(footer))
}

func indent(lines []text.Line) []text.Line {
	out := make([]text.Line, len(lines))
	for i, line := range lines {
		out[i] = text.Join(text.Space(1), line)
	}
	return out
}

func atMost(lines []text.Line, n int) []text.Line { return lines[:min(len(lines), max(n, 0))] }

func exactly(lines []text.Line, n int) []text.Line {
	return append(slices.Clip(atMost(lines, n)), make([]text.Line, max(n-len(lines), 0))...)
}

func (c *console) titleLine(room int) text.Line {
	left := text.Strong.Of("headroom ")
	if c.Badge != "" {
		left = text.Join(left, text.Badge.Of(" "+c.Badge+" "), text.Space(1))
	}
	if c.live() && c.Operator.ReadOnly {
		left = text.Join(left, text.Badge.Of(" READ-ONLY "), text.Space(1))
	}
	left = text.Join(left, text.Strong.Of(c.Project))
	right := text.Plain.Of("as of " + c.look.Stamp(c.look.Now))
	if c.live() {
		right = text.Join(c.health(), text.Dim.Of(c.look.Now.In(c.look.Zone).Format("  15:04:05 MST")))
	}
	// The project's name gives way to nothing; the rest is added as it fits.
	if left.Width()+right.Width() >= room {
		right = c.health().Cut(room - left.Width() - 1)
	}
	var window string
	if c.look.Window > 0 {
		window = "last " + policy.FormatDuration(c.look.Window)
	}
	for _, detail := range []string{window, strings.Join(c.Locations, ",")} {
		if more := text.JoinWith(" · ", left, text.Dim.Of(detail)); more.Width()+right.Width()+1 < room {
			left = more
		}
	}
	return text.Spread(left, right, room)
}

// health gives each source's age, so that old data never looks live.
func (c *console) health() text.Line {
	source := func(name string, h data.Health) text.Line {
		switch {
		case h.Err != nil && h.At.IsZero():
			return text.Bad.Of(name + " missing")
		case h.Loading && h.Progress != "":
			return text.Warn.Of(h.Progress)
		case h.Loading:
			return text.Warn.Of(name + " loading")
		case !h.Sound(c.look.Now):
			return text.Bad.Of(name + " " + text.Rough(c.look.Now.Sub(h.At)) + " old")
		case h.Tailing:
			return text.Good.Of(name + " live")
		}
		return text.Good.Of(fmt.Sprintf("%s %3s", name, text.Rough(c.look.Now.Sub(h.At))))
	}
	return text.JoinWith(" · ", source("runs", c.look.Runs), source("logs", c.look.Logs))
}

func (c *console) loading() bool {
	return c.digest == nil || c.look.Runs.Loading || c.look.Logs.Loading
}

func (c *console) countLine() text.Line {
	n := c.counts
	var parts []text.Line
	// Counts from a partial board must not read as a calm one.
	if len(c.look.Gaps(c.look.Now)) > 0 {
		parts = append(parts, text.Alarm.Of(" INCOMPLETE "))
	} else if c.loading() {
		parts = append(parts, text.Warn.Of("so far:"))
	}
	count := func(n int, tone text.Tone, word string) text.Line {
		if n == 0 {
			tone = text.Dim
		}
		return tone.Of(fmt.Sprintf("%d %s", n, word))
	}
	// The levels are of the running ones only; Alerts counts the finished too.
	levels := text.JoinWith(", ", count(n.Critical, text.Bad, "critical"), count(n.Warning, text.Warn, "warning"))
	if c.look.Logs.Err != nil && n.Critical+n.Warning == 0 {
		levels = text.Warn.Of("levels unknown")
	}
	parts = append(parts, text.JoinWith(": ", count(n.Running, text.Plain, "running"), levels), count(n.Failed, text.Bad, "failed"), count(n.Exhausted, text.Bad, "exhausted"))
	for _, more := range []struct {
		n    int
		tone text.Tone
		word string
	}{{n.Unverified, text.Warn, "unverified"}, {n.Unknown, text.Warn, "unknown"}, {n.Skipped, text.Dim, "skipped"}, {n.Queued, text.Dim, "queued"}} {
		part := count(more.n, more.tone, more.word)
		if fits := text.JoinWith("  ", parts...).Width()+part.Width()+4 <= c.width; more.n > 0 && (fits || more.tone != text.Dim) {
			parts = append(parts, part)
		}
	}
	return text.JoinWith("  ", parts...)
}

func (c *console) tabLine() text.Line {
	var names []string
	for i, s := range c.screens {
		names = append(names, strconv.Itoa(i+1)+" "+s.name)
	}
	tabs := []text.Line{choices(names, c.current)}
	waiting, worst := 0, policy.OK
	for _, alert := range c.open {
		if alert.Ack == nil {
			waiting, worst = waiting+1, max(worst, alert.Level)
		}
	}
	if waiting > 0 {
		tabs = append(tabs, present.LevelTone(worst).Of(" "+strconv.Itoa(waiting)+" open"))
	}
	return text.Join(tabs...)
}

// banners say what is missing, and what stands that would surprise.
func (c *console) banners(room int) (lines []text.Line) {
	const noticeableSkew = 30 * time.Second
	add := func(tone text.Tone, sign, message string, most int) {
		wrapped := text.Hang(tone.Of(sign+" "), tone.Of(message), room)
		if len(wrapped) > most {
			wrapped[most-1] = text.Join(wrapped[most-1], wrapped[most]).Cut(room)
		}
		lines = append(lines, atMost(wrapped, most)...)
	}
	for _, gap := range c.look.Gaps(c.look.Now) {
		add(text.Bad, "!", gap.String(), 3)
	}
	if c.batch != nil {
		add(text.Accent, "·", "Batch: "+c.batch.progress+"; X stops it", 1)
	}
	if at := slices.IndexFunc(c.open, func(a *alerts.Alert) bool { return a.Kind == alerts.RetrySpike && a.Ack == nil }); at >= 0 {
		add(text.Bad, "!", "Retry spike: "+c.open[at].Message+"; press 3 for the cause", 1)
	}
	for _, note := range []string{c.look.Runs.Note, c.look.Logs.Note} {
		if note != "" {
			add(text.Warn, "!", note, 2)
		}
	}
	if err := c.look.CloudRun.Err; err != nil && c.live() {
		add(text.Warn, "!", "Enforced timeouts and overrides are not shown: "+data.Explain(err), 1)
	}
	if overrides := c.look.Overrides(); len(overrides) > 0 {
		add(text.Accent, "↑", strings.Join(overrides, "; "), 2)
	}
	if c.look.Skew.Abs() > noticeableSkew {
		add(text.Dim, "·", "This machine's clock is "+text.Span(c.look.Skew.Abs())+" off; times are Google's", 1)
	}
	return lines
}

func (c *console) hintLine(room int) text.Line {
	if c.prompt != nil {
		return c.prompt.draw(room)
	}
	hint := func(key, word string) text.Line { return text.Join(text.Accent.Of(key), text.Dim.Of(" "+word)) }
	if pane, ok := c.top().(interface{ ownHints() [][2]string }); ok {
		var line text.Line
		for _, own := range pane.ownHints() {
			line = text.JoinWith("  ", line, hint(own[0], own[1]))
		}
		return line
	}
	var line text.Line
	last := hint("?", "help")
	for _, command := range c.top().hints() {
		b := bindingOf(command)
		if more := text.JoinWith("  ", line, hint(b.keys[0], b.hint)); c.disabled(b) == "" && more.Width()+last.Width()+2 <= room {
			line = more
		}
	}
	return text.JoinWith("  ", line, last)
}

// ruleMargin is what a rule keeps for itself around a caption.
const ruleMargin = 6

// rule is a line across the screen, with a caption at its right.
func rule(caption text.Line, width int) text.Line {
	if len(caption) > 0 {
		caption = text.Join(text.Space(1), caption.Cut(width-ruleMargin), text.Dim.Of(" ─"))
	}
	return text.Join(text.Space(1), text.Dim.Of(strings.Repeat("─", max(width-2-caption.Width(), 0))), caption)
}
