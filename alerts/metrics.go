package alerts

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"headroom/data"
	"headroom/policy"
)

// wholeRun is the stage of a trend that Workflows' own metrics give for a
// pipeline whose jobs log no durations, such as a maintenance one.
const wholeRun = "(whole run)"

// MetricTrends computes trends from Cloud Monitoring. A percentile is the upper
// edge of its bucket, so it errs on the slow side. The metrics have no stage
// label, so stages that share a job share a row.
func MetricTrends(p *policy.Policy, m data.Metrics) []*Trend {
	stages := map[stageKey]*Trend{}
	of := func(s data.Series) *Trend {
		key := stageKey{workflow: s.Workflow, job: s.Job}
		if stages[key] == nil {
			stages[key] = newMetricTrend(p, s)
		}
		return stages[key]
	}
	for _, metric := range []data.Metric{m.Duration, m.Usage, m.Timeouts, m.Exhaustions, m.Invocations} {
		for _, series := range metric.Series {
			of(series)
		}
	}
	for _, t := range stages {
		ended := func(s data.Series) bool { return s.Status != "SUBMITTED" && s.Event != "start" }
		t.Timeouts, t.Exhaustions = t.total(m.Timeouts, nil), t.total(m.Exhaustions, nil)
		t.Launches = t.total(m.Invocations, func(s data.Series) bool { return s.Event == "start" || s.Status == "SUBMITTED" })
		if t.Source = m.Duration.Type; m.Duration.Err == nil {
			t.summarise(t.points(m.Duration, ended), m)
		} else {
			t.Count, t.Source = t.total(m.Invocations, ended), m.Invocations.Type
		}
		if m.Usage.Err == nil {
			t.Histogram = make([]int, histogramBins)
			for _, bucket := range merged(t.points(m.Usage, nil)) {
				t.Histogram[int(min(max(math.Ceil(bucket.High/HistogramStep-1e-9)-1, 0), histogramBins-1))] += int(bucket.Count)
			}
		}
	}
	timed := map[string]bool{}
	for _, t := range stages {
		timed[t.Workflow] = timed[t.Workflow] || t.P50 != nil
	}
	for _, series := range slices.Concat(m.RunTimes.Series, m.Finished.Series) {
		if _, done := stages[stageKey{workflow: series.Workflow}]; !timed[series.Workflow] && !done {
			t := of(series)
			t.Count, t.Source = t.total(m.Finished, nil), m.Finished.Type
			if m.RunTimes.Err == nil {
				t.Source = m.RunTimes.Type
				t.summarise(t.points(m.RunTimes, nil), m)
			}
		}
	}
	return sortTrends(p, slices.Collect(maps.Values(stages)))
}

func newMetricTrend(p *policy.Policy, s data.Series) *Trend {
	t := &Trend{Workflow: s.Workflow, Job: s.Job}
	pipeline, _ := p.Pipeline(s.Workflow)
	var names []string
	for _, stage := range pipeline.Stages {
		if stage.Job == s.Job || s.Job == "" && len(pipeline.Stages) == 1 {
			names, t.Budget = append(names, stage.Name), max(t.Budget, stage.Timeout)
		}
	}
	if t.Stage = cmp.Or(strings.Join(names, "+"), strings.TrimSuffix(s.Job, "-job")); s.Job == "" {
		t.Stage, t.Budget = wholeRun, cmp.Or(t.Budget, pipeline.Timeout)
	}
	return t
}

func (t *Trend) points(metric data.Metric, keep func(data.Series) bool) (points []data.Point) {
	for _, s := range metric.Series {
		if s.Workflow == t.Workflow && s.Job == t.Job && (keep == nil || keep(s)) {
			points = append(points, s.Points...)
		}
	}
	return points
}

// total is nil, not zero, if the metric is absent.
func (t *Trend) total(metric data.Metric, keep func(data.Series) bool) *int {
	if metric.Err != nil {
		return nil
	}
	sum := 0
	for _, point := range t.points(metric, keep) {
		sum += int(point.Count)
	}
	return &sum
}

func merged(points []data.Point) (buckets []data.Bucket) {
	for _, point := range points {
		buckets = append(buckets, point.Buckets...)
	}
	slices.SortFunc(buckets, func(a, b data.Bucket) int { return cmp.Compare(a.High, b.High) })
	return buckets
}

func bucketRank(buckets []data.Bucket, share float64) (at *time.Duration, count int) {
	for _, bucket := range buckets {
		count += int(bucket.Count)
	}
	left := rank(count, share)
	for _, bucket := range buckets {
		if left -= int(bucket.Count); left <= 0 {
			if math.IsInf(bucket.High, 1) {
				bucket.High = bucket.Low
			}
			return new(time.Duration(bucket.High * float64(time.Second)).Round(time.Millisecond)), count
		}
	}
	return nil, 0
}

func (t *Trend) summarise(points []data.Point, m data.Metrics) {
	buckets, count := merged(points), 0
	t.P50, count = bucketRank(buckets, 0.5)
	t.P95, _ = bucketRank(buckets, 0.95)
	t.Max, _ = bucketRank(buckets, 1)
	t.Count, t.Medians = &count, make([]time.Duration, data.TrendPeriods)
	var periods [data.TrendPeriods][]data.Point
	for _, point := range points {
		at := period(point.End.Add(-time.Second), m.From, m.To, data.TrendPeriods)
		periods[at] = append(periods[at], point)
	}
	for i, some := range periods {
		if median, _ := bucketRank(merged(some), 0.5); median != nil {
			t.Medians[i] = *median
		}
	}
}

// MissingMetrics says of each absent metric why, with the remedy.
func MissingMetrics(m data.Metrics) (notes []string) {
	for _, metric := range []data.Metric{m.Duration, m.Usage, m.Timeouts, m.Exhaustions, m.Invocations, m.Finished, m.RunTimes} {
		if metric.Err != nil && !slices.Contains(notes, "No data: "+data.Explain(metric.Err)) {
			notes = append(notes, "No data: "+data.Explain(metric.Err))
		}
	}
	return notes
}
