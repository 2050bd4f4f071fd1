// Package trendview lays out the history of each stage in figures and charts.
package trendview

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"headroom/alerts/trends"
	"headroom/policy"
	"headroom/ui/internal/present"
	"headroom/ui/internal/text"
)

// Trends words trends.
type Trends struct{ *present.Renderer }

// New keeps the renderer, and so follows its board and its clock.
func New(r *present.Renderer) Trends { return Trends{r} }

func noData() text.Line { return text.Dim.Of("no data") }

func number(n *int, tone text.Tone) text.Line {
	if n == nil {
		return noData()
	}
	if *n == 0 {
		tone = text.Dim
	}
	return tone.Of(strconv.Itoa(*n))
}

func (r Trends) against(d *time.Duration, budget time.Duration) text.Line {
	if d == nil {
		return noData()
	}
	if budget == 0 {
		return text.Plain.Of(text.Span(*d))
	}
	return present.LevelTone(r.Policy.Thresholds.Level(float64(*d) / float64(budget))).Of(text.Span(*d))
}

type trend = *trends.Trend

// Columns are the columns of the Trends table.
func (r Trends) Columns() []text.Column[trend] {
	names := []text.Column[trend]{
		{Title: "PIPELINE", Width: 12, Grow: 10, Cell: func(t trend, w int) text.Line {
			return present.PipelineCell(t.Workflow, w)
		}},
		{Title: "STAGE", Width: 10, Grow: 12, Cell: func(t trend, w int) text.Line {
			if len(t.Jobs) > 0 && t.Jobs[0].Job != nil {
				return present.StageCell(t.Workflow, t.Jobs[0].Job.StageTitle(), w)
			}
			return present.StageCell(t.Workflow, t.Stage, w)
		}},
	}
	charts := []text.Column[trend]{
		{Title: "USAGE 0–100%", Width: 23, Drop: 2, Cell: func(t trend, _ int) text.Line { return r.histogram(t) }},
		{Title: "MEDIAN OVER TIME", Width: 20, Drop: 1, Cell: func(t trend, _ int) text.Line { return overTime(t) }},
	}
	return slices.Concat(names, r.Figures(), charts)
}

// Figures are the columns of the Trends table that hold numbers.
func (r Trends) Figures() []text.Column[trend] {
	figure := func(title string, width int, cell func(trend) text.Line) text.Column[trend] {
		return text.Column[trend]{
			Title: title, Width: width, Right: true, Cell: func(t trend, _ int) text.Line { return cell(t) },
		}
	}
	count := figure("JOBS", 4, func(t trend) text.Line { return number(t.Count, text.Plain) })
	count.Grow = 3
	return []text.Column[trend]{
		count,
		figure("P50", 7, func(t trend) text.Line { return r.against(t.P50, t.Budget) }),
		figure("P95", 7, func(t trend) text.Line { return r.against(t.P95, t.Budget) }),
		figure("MAX", 7, func(t trend) text.Line { return r.against(t.Max, t.Budget) }),
		figure("BUDGET", 6, trendBudget),
		figure("TIMEOUTS", 8, func(t trend) text.Line { return number(t.Timeouts, text.Bad) }),
		figure("NO START", 8, func(t trend) text.Line { return number(t.Exhaustions, text.Bad) }),
	}
}

// trendBudget gives both budgets where stages that share a row differ.
func trendBudget(t trend) text.Line {
	if t.LeastBudget == 0 {
		return present.DurationCell(t.Budget)
	}
	return text.JoinWith("/", present.DurationCell(t.LeastBudget), present.DurationCell(t.Budget))
}

// edgeAfter returns the level that begins above a bin, if one does.
func (r Trends) edgeAfter(bin int) (begins policy.Level, ok bool) {
	at := func(bin int) policy.Level {
		return r.Policy.Thresholds.Level((float64(bin) + 0.5) * trends.HistogramStep)
	}
	return at(bin + 1), at(bin+1) != at(bin)
}

// histogram draws usage in one line, with a rule at each threshold.
func (r Trends) histogram(t *trends.Trend) (line text.Line) {
	if t.Histogram == nil {
		return noData()
	}
	tone := text.Accent
	for bin, height := range []rune(text.Spark(t.Histogram)) {
		if t.Histogram[bin] == 0 {
			line = append(line, text.Dim.Of("·")...)
		} else {
			line = append(line, tone.Of(string(height))...)
		}
		if begins, ok := r.edgeAfter(bin); ok {
			tone = present.LevelTone(begins)
			line = append(line, tone.Of("│")...)
		}
	}
	return line
}

func overTime(t *trends.Trend) text.Line {
	if t.P50 == nil {
		return noData()
	}
	line := text.Accent.Of(text.Spark(t.Medians))
	if change, ok := t.Change(); ok {
		line = text.Join(line, text.Plain.Of(fmt.Sprintf(" %+d%%", int(math.Round(change*100)))))
	}
	return line
}

// StartRate is the share of jobs that their workflow managed to start, or nil.
func StartRate(t *trends.Trend) *float64 {
	if t.Launches == nil || t.Exhaustions == nil || *t.Launches == 0 {
		return nil
	}
	return new(max(1-float64(*t.Exhaustions)/float64(*t.Launches), 0))
}

// Preview gives the figures of a stage that its row has no room for.
func (r Trends) Preview(t *trends.Trend) []text.Line {
	started, retries, errors := noData(), noData(), noData()
	if rate := StartRate(t); rate != nil {
		started = text.Plain.Of(fmt.Sprintf("%.0f%% of %d", *rate*100, *t.Launches))
	}
	if t.Retries != nil {
		retries = text.Plain.Of(fmt.Sprintf("%d of %d", *t.RetriesSucceeded, *t.Retries))
	}
	if t.Categories != nil {
		var words []string
		for _, category := range slices.Sorted(maps.Keys(t.Categories)) {
			words = append(words, fmt.Sprintf("%d %s", t.Categories[category], category))
		}
		errors = text.Plain.Of(cmp.Or(strings.Join(words, ", "), "none"))
	}
	return []text.Line{
		text.Join(text.Dim.Of("usage "), r.histogram(t), text.Dim.Of("  median over time "), overTime(t)),
		text.JoinWith(" · ",
			text.Join(text.Dim.Of("jobs started: "), started),
			text.Join(text.Dim.Of("retries succeeded: "), retries),
			text.Join(text.Dim.Of("errors: "), errors),
		),
		text.Join(text.Dim.Of("durations: "), number(t.Count, text.Plain), text.Dim.Of(", from "+t.Source)),
	}
}

// Histogram draws a stage's usage in full, with the threshold lines.
func (r Trends) Histogram(t *trends.Trend, width int) (lines []text.Line) {
	const labels, longest = 18, 60
	if t.Histogram == nil {
		return []text.Line{noData()}
	}
	room, tone := min(max(width-labels, 1), longest), text.Accent
	for bin, count := range t.Histogram {
		label := fmt.Sprintf("%3d–%3d%% ", bin*5, bin*5+5)
		if bin == len(t.Histogram)-1 {
			label = "over 100% "
		}
		if count > 0 {
			bar := strings.Repeat("█", max(count*room/slices.Max(t.Histogram), 1))
			figure := text.Plain.Of(" " + strconv.Itoa(count))
			lines = append(lines, text.Join(text.Dim.Of(label).Fit(10), tone.Of(bar), figure))
		}
		if begins, ok := r.edgeAfter(bin); ok {
			tone = present.LevelTone(begins)
			lines = append(lines, tone.Of(fmt.Sprintf("%s %s above %d%%", strings.Repeat("╌", 9), begins, bin*5+5)))
		}
	}
	return lines
}
