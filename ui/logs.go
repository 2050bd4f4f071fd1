package ui

import (
	"context"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"headroom/alerts"
	"headroom/data"
	"headroom/ui/internal/text"
)

// logPage shows the merged log of a run and its jobs.
type logPage struct {
	scroller
	console *console
	run     *data.Run
	lines   data.Lines
	err     error
	loaded  bool

	query, severity string
	wrap, following bool
	// laidOut caches the lines at layoutWidth; it is nil when out of date.
	laidOut     []text.Line
	layoutWidth int
	stop        context.CancelFunc
}

func (c *console) openLogs(run *data.Run) tea.Cmd {
	ctx, stop := context.WithCancel(c.ctx)
	l := &logPage{console: c, run: run, stop: stop, severity: "DEFAULT", following: true}
	type loaded struct {
		lines data.Lines
		more  <-chan []data.Entry
		err   error
	}
	return tea.Batch(c.push(l), background(func() (got loaded) {
		if got.lines, got.err = c.Source.Logs(ctx, run); got.err == nil && ctx.Err() == nil {
			got.more = c.Source.FollowLogs(ctx, run, got.lines)
		}
		return got
	}, func(got loaded) tea.Cmd {
		l.lines, l.err, l.loaded, l.laidOut = got.lines, got.err, true, nil
		return l.await(got.more)
	}))
}

func (l *logPage) await(more <-chan []data.Entry) tea.Cmd {
	if more == nil {
		return nil
	}
	return background(func() []data.Entry { return <-more }, func(entries []data.Entry) tea.Cmd {
		if entries == nil {
			return nil
		}
		if len(l.lines.Add(entries)) > 0 {
			l.lines.Entries = l.lines.Entries[max(len(l.lines.Entries)-l.console.look.Policy.Refresh.LogLines, 0):]
			l.laidOut = nil
		}
		return l.await(more)
	})
}

func (l *logPage) close()         { l.stop() }
func (l *logPage) filter() string { return l.query }
func (l *logPage) target() target { return targetOf(alerts.Row{Run: l.run}) }

func (l *logPage) refresh() tea.Cmd { return nil }

func (l *logPage) setFilter(query string) (tea.Cmd, error) {
	l.query, l.laidOut = query, nil
	return nil, nil
}

func (l *logPage) do(c command) (tea.Cmd, bool) {
	switch c {
	case follow:
		l.following = !l.following
	case widen:
		l.wrap, l.laidOut = !l.wrap, nil
	case sortBy:
		steps := []string{"DEFAULT", "INFO", "WARNING", "ERROR"}
		l.severity, l.laidOut = steps[(slices.Index(steps, l.severity)+1)%len(steps)], nil
	case back:
		had := l.query != ""
		l.query, l.laidOut = "", nil
		return nil, had
	case logs:
	case reveal, toggleUTC:
		l.laidOut = nil
		return nil, false
	default:
		if !l.move(c) {
			return nil, false
		}
		l.following = l.top == l.last
	}
	return nil, true
}

func (l *logPage) hints() []command { return nil }

func (l *logPage) ownHints() [][2]string {
	return [][2]string{{"esc", "back"}, {"/", "search"}, {"f", "follow"}, {"w", "wrap"}, {"s", "severity"}, {"v", "secrets"}, {"?", "help"}}
}

func (l *logPage) layOut(width int) []text.Line {
	if l.laidOut != nil && l.layoutWidth == width {
		return l.laidOut
	}
	words := strings.Fields(strings.ToLower(l.query))
	l.laidOut, l.layoutWidth = []text.Line{}, width
	for i := range l.lines.Entries {
		entry := &l.lines.Entries[i]
		if !entry.AtLeast(l.severity) {
			continue
		}
		switch label, body := l.console.look.LogLine(entry, "15:04:05 "); {
		case len(words) > 0 && !hasWords(label.String()+body.String(), words):
		case l.wrap:
			l.laidOut = append(l.laidOut, text.Hang(label, body, width)...)
		default:
			l.laidOut = append(l.laidOut, text.Join(label, body))
		}
	}
	return l.laidOut
}

func (l *logPage) draw(width, height int) []text.Line {
	head := []text.Line{text.JoinWith("  ", text.Strong.Of("Logs of "+l.run.ShortID()), text.Plain.Of(l.run.Workflow), text.Plain.Of(l.run.Scene))}
	for _, note := range l.lines.Notes {
		head = append(head, text.Warn.Of(note).Wrap(width-2)...)
	}
	lines := l.layOut(width - 2)
	switch {
	case l.err != nil:
		head = append(head, text.Bad.Of("The log could not be read: "+data.Explain(l.err)).Wrap(width-2)...)
	case !l.loaded:
		head = append(head, text.Dim.Of("Loading…"))
	case len(lines) == 0:
		head = append(head, text.Plain.Of("No line to show."))
	}
	head = atMost(head, max(height/3, 1))
	room := height - len(head) - 1
	state := text.Warn.Of("paused")
	if l.following {
		l.top, state = len(lines), text.Good.Of("following")
	}
	shown, position := l.window(lines, room)
	if !l.console.live() || l.err != nil {
		state = nil
	}
	if l.severity != "DEFAULT" {
		state = text.JoinWith(" · ", text.Warn.Of(l.severity+" and above"), state)
	}
	return append(indent(append(head, exactly(shown, room)...)), rule(text.JoinWith(" · ", filterCaption(l.query), position, state), width))
}
