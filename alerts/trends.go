package alerts

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"headroom/data"
	"headroom/policy"
)

// A usage histogram has bins of five points, and a last one for all above 100%.
const (
	HistogramStep = 0.05
	histogramBins = 21
)

// fromJobs is the source of figures that were computed exactly.
const fromJobs = "loaded jobs"

// Trend is the history of one stage. A figure that is nil is not known.
type Trend struct {
	Workflow, Job, Stage string
	Budget               time.Duration
	// Source says where the durations came from.
	Source string
	// Count is the number of durations that the percentiles rest on.
	Count         *int
	P50, P95, Max *time.Duration
	Timeouts      *int
	Exhaustions   *int
	// Launches counts the launches that ended, exhausted or not.
	Launches *int
	// Retries counts this stage's ended jobs in operators' retries.
	Retries, RetriesSucceeded *int
	Categories                map[policy.Category]int
	Histogram                 []int
	// Medians holds each period's median, or zero where it had no job.
	Medians []time.Duration
	// Jobs are those behind the figures, newest first.
	Jobs []Row
}

// ID identifies the stage.
func (t *Trend) ID() string { return t.Workflow + "/" + t.Stage + "/" + t.Job }

// Change is the later half's typical duration against the earlier half's: 0.1
// is a tenth slower. It is false without enough periods in both.
func (t *Trend) Change() (float64, bool) {
	const leastPeriods = 2
	var halves [2]float64
	for i, half := range [][]time.Duration{t.Medians[:len(t.Medians)/2], t.Medians[len(t.Medians)/2:]} {
		seen := slices.DeleteFunc(slices.Sorted(slices.Values(half)), func(d time.Duration) bool { return d == 0 })
		if len(seen) < leastPeriods {
			return 0, false
		}
		halves[i] = float64(nearestRank(seen, 0.5))
	}
	return halves[1]/halves[0] - 1, true
}

func rank(count int, share float64) int { return max(int(math.Ceil(share*float64(count)-1e-9)), 1) }

func nearestRank(sorted []time.Duration, share float64) time.Duration {
	return sorted[rank(len(sorted), share)-1]
}

func measured(job *data.Job) bool {
	return job.State == data.JobSucceeded || job.State == data.JobFailed || job.State == data.JobTimedOut
}

type stageKey struct{ workflow, job, stage string }

// Trends computes each stage's history exactly, from the loaded jobs.
func Trends(s *data.Snapshot, filter Filter, now time.Time) []*Trend {
	stages := map[stageKey]*Trend{}
	earliest := now
	about := &subject{snapshot: s, now: now}
	for run := range s.All() {
		for i := range run.Jobs {
			job := &run.Jobs[i]
			if about.Row = (Row{run, job}); !filter.match(about) {
				continue
			}
			key := stageKey{run.Workflow, job.Name, job.Stage}
			if stages[key] == nil {
				stages[key] = &Trend{Workflow: run.Workflow, Job: job.Name, Stage: job.Stage, Source: fromJobs}
			}
			if stages[key].Jobs = append(stages[key].Jobs, about.Row); job.Start.Before(earliest) {
				earliest = job.Start
			}
		}
	}
	for _, t := range stages {
		t.measure(s.Policy, earliest, now)
	}
	return sortTrends(s.Policy, slices.Collect(maps.Values(stages)))
}

func (t *Trend) measure(p *policy.Policy, from, now time.Time) {
	slices.SortFunc(t.Jobs, func(a, b Row) int { return cmp.Or(b.Job.Start.Compare(a.Job.Start), cmp.Compare(a.Run.ID, b.Run.ID)) })
	t.Timeouts, t.Exhaustions, t.Launches, t.Retries, t.RetriesSucceeded = new(0), new(0), new(0), new(0), new(0)
	t.Categories, t.Histogram, t.Medians = map[policy.Category]int{}, make([]int, histogramBins), make([]time.Duration, data.TrendPeriods)
	var durations []time.Duration
	var periods [data.TrendPeriods][]time.Duration
	for _, row := range t.Jobs {
		job := row.Job
		if t.Budget == 0 && job.Source != policy.FromOverride {
			t.Budget = job.Timeout
		}
		good := job.State == data.JobSucceeded || job.State == data.JobSubmitted
		count(t.Timeouts, job.LoggedTimeout)
		count(t.Exhaustions, job.State == data.JobExhausted)
		count(t.Launches, good || job.State.Broken())
		count(t.Retries, row.Run.RetryOf != "" && (good || job.State.Broken()))
		count(t.RetriesSucceeded, row.Run.RetryOf != "" && good)
		if job.State.Broken() {
			t.Categories[row.Run.Failure(job).Category]++
		}
		if measured(job) {
			durations = append(durations, job.Duration)
			at := period(job.End(), from, now, data.TrendPeriods)
			periods[at] = append(periods[at], job.Duration)
			// A bin holds its upper edge, as a level does.
			t.Histogram[min(max(policy.Percent(JobUsage(p, job, now).Ratio)-1, 0)/5, histogramBins-1)]++
		}
	}
	t.Budget = cmp.Or(t.Budget, t.Jobs[0].Job.Timeout)
	if t.Count = new(len(durations)); len(durations) > 0 {
		slices.Sort(durations)
		t.P50, t.P95, t.Max = new(nearestRank(durations, 0.5)), new(nearestRank(durations, 0.95)), new(nearestRank(durations, 1))
	}
	for i, some := range periods {
		if slices.Sort(some); len(some) > 0 {
			t.Medians[i] = nearestRank(some, 0.5)
		}
	}
}

// sortTrends orders by pipeline, and within one as its stages run.
func sortTrends(p *policy.Policy, trends []*Trend) []*Trend {
	position := func(t *Trend) int {
		pipeline, _ := p.Pipeline(t.Workflow)
		return slices.IndexFunc(pipeline.Stages, func(s policy.Stage) bool { return s.Name == t.Stage })
	}
	slices.SortFunc(trends, func(a, b *Trend) int {
		return cmp.Or(cmp.Compare(a.Workflow, b.Workflow), cmp.Compare(position(a), position(b)), cmp.Compare(a.ID(), b.ID()))
	})
	return trends
}
