package ui

import (
	"slices"
	"strings"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"

	"headroom/alerts"
	"headroom/data"
	"headroom/policy"
	"headroom/ui/internal/present"
	"headroom/ui/internal/text"
)

// trendWindows are the loaded jobs, then Cloud Monitoring's longer windows.
var trendWindows = []time.Duration{0, 7 * 24 * time.Hour, 42 * 24 * time.Hour}

type trendScreen struct {
	listing[*alerts.Trend]
	window int
}

func newTrends(c *console) pane {
	t := &trendScreen{listing: listing[*alerts.Trend]{
		console: c, noRows: "No job in this window.", keys: []command{enter, widen, filter},
		list: list[*alerts.Trend]{columns: c.look.TrendColumns(), id: (*alerts.Trend).ID, preview: c.look.Trend, previewHeight: 4},
		open: func(trend *alerts.Trend) tea.Cmd { return c.push(newTrendPage(c, trend)) },
	}}
	t.choose(0)
	return t
}

func (t *trendScreen) choose(window int) {
	c, span := t.console, trendWindows[window]
	t.window, t.rows, t.notes = window, nil, nil
	if span == 0 {
		t.title = text.Dim.Of("Exact, from the loaded jobs")
		t.load = func(look *present.Look, _ alerts.Filter) ([]*alerts.Trend, []string) {
			return alerts.Trends(look.Snapshot, alerts.Filter{}, look.Now), nil
		}
		return
	}
	t.title = text.Dim.Of("The last " + policy.FormatDuration(span) + ", from Cloud Monitoring, rounded up to its buckets")
	// Monitoring charges by the series, so it is read once for each choice.
	read := sync.OnceValues(func() (data.Metrics, error) { return c.Source.Metrics(c.ctx, span) })
	t.load = func(look *present.Look, _ alerts.Filter) ([]*alerts.Trend, []string) {
		metrics, err := read()
		if err != nil {
			return nil, []string{"No data: " + data.Explain(err)}
		}
		return alerts.MetricTrends(look.Policy, metrics), alerts.MissingMetrics(metrics)
	}
}

func (t *trendScreen) do(c command) (tea.Cmd, bool) {
	switch c {
	case widen:
		t.choose((t.window + 1) % len(trendWindows))
	case refresh:
		t.choose(t.window)
	default:
		return t.listing.do(c)
	}
	return t.refresh(), true
}

// trendPage is one stage's history in full.
type trendPage struct {
	page
	console *console
	trend   *alerts.Trend
}

func newTrendPage(c *console, t *alerts.Trend) pane {
	return &trendPage{console: c, trend: t, page: page{compose: func(width int) []text.Line {
		p := &present.Page{Width: width}
		p.Add(text.Strong.Of(strings.TrimSpace(t.Workflow + "  " + t.Stage)))
		table := text.Fit(c.look.TrendColumns()[2:9], width)
		p.Lines = append(p.Lines, table.Header(), table.Row(t))
		for _, line := range c.look.Trend(t) {
			p.Add(line)
		}
		p.Section("Usage of the timeout")
		return slices.Concat(p.Lines, c.look.Histogram(t, width))
	}}}
}

func (t *trendPage) do(c command) (tea.Cmd, bool) {
	switch {
	case c != enter:
		return t.page.do(c)
	case len(t.trend.Jobs) == 0:
		return t.console.say(text.Dim, "Cloud Monitoring keeps sums, not the runs behind them."), true
	}
	return t.console.push(newRowList(t.console, text.Strong.Of("The jobs behind "+t.trend.Stage), t.trend.Jobs)), true
}

func (t *trendPage) ownHints() [][2]string {
	return [][2]string{{"esc", "back"}, {"j", "down"}, {"enter", "the runs behind it"}, {"?", "help"}}
}
