package alerts_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"headroom/alerts"
	"headroom/data"
	"headroom/data/gcp"
	"headroom/data/live"
	"headroom/data/sandbox"
	"headroom/policy"
	"headroom/testdata/rig"
	"headroom/testdata/story"
)

const week = 7 * 24 * time.Hour

// history loads a window of the sandbox, with its clock stopped.
func history(t *testing.T, seed uint64, window time.Duration, faults ...string) *live.Feed {
	clock := func() time.Time { return story.Zero }
	box := rig.Serve(t, sandbox.Options{Seed: seed, Clock: clock, History: window - time.Hour, Faults: faults})
	return rig.Feed(t, box.Dial(gcp.Options{Policy: policy.Builtin(), Clock: clock}), policy.Builtin(), live.Options{Window: window})
}

func past(state data.JobState, takes ...float64) (runs []*story.Run) {
	for i, took := range takes {
		runs = append(runs, story.Start(fmt.Sprint(state, i), arena, fmt.Sprint(state, i), 0).Job(arenaJob, 0, took, state).Succeed(took, success))
	}
	return runs
}

func TestPercentilesAreNearestRank(t *testing.T) {
	var takes []float64
	for i := range 18 {
		takes = append(takes, float64(10+i*10))
	}
	board := story.Board(slices.Concat(past(data.JobSucceeded, takes...), past(data.JobFailed, 1440), past(data.JobTimedOut, 1801), past(data.JobSubmitted, 9999), exhaustions(50))...)
	trend := alerts.Trends(board, alerts.Filter{}, story.At(1e4))[0]
	story.Equal(t, "figures", fmt.Sprint(*trend.Count, *trend.P50, *trend.P95, *trend.Max, *trend.Timeouts, *trend.Exhaustions), "20 1m40s 24m0s 30m1s 1 1")
	story.Equal(t, "histogram", fmt.Sprint(trend.Histogram), "[9 9 0 0 0 0 0 0 0 0 0 0 0 0 0 1 0 0 0 0 1]")
}

func TestMonitoringAgreesWithTheJobsToWithinABucket(t *testing.T) {
	const growth = 1.15
	feed := history(t, 1, week)
	metrics, err := feed.Metrics(t.Context(), week)
	story.Must(t, err)
	story.Equal(t, "missing", len(alerts.MissingMetrics(metrics)), 0)
	compared := 0
	for _, long := range alerts.MetricTrends(feed.View().Policy, metrics) {
		// The metrics cannot tell an exhaustion's FAILED complete from a failed job.
		for _, exact := range alerts.Trends(feed.View().Snapshot, alerts.Filter{}, story.Zero) {
			if exact.ID() != long.ID() || exact.P50 == nil {
				continue
			}
			story.Equal(t, long.ID()+" counters", fmt.Sprint(*long.Timeouts, *long.Exhaustions), fmt.Sprint(*exact.Timeouts, *exact.Exhaustions))
			if extra := *long.Count - *exact.Count; extra < 0 || extra > *exact.Exhaustions {
				t.Errorf("%s: %d jobs against %d", long.ID(), *long.Count, *exact.Count)
			}
			for _, pair := range [][2]time.Duration{{*long.P50, *exact.P50}, {*long.P95, *exact.P95}, {*long.Max, *exact.Max}} {
				if ratio := float64(pair[0]) / float64(pair[1]); ratio < 1/growth || ratio > growth {
					t.Errorf("%s: %v against %v", long.ID(), pair[0], pair[1])
				}
			}
			compared++
		}
	}
	story.Equal(t, "enough stages compared", compared >= 20, true)
}

func TestAnAbsentMetricIsNoDataAndNeverZero(t *testing.T) {
	feed := history(t, 1, 2*week/7, "upstream-metrics")
	metrics, err := feed.Metrics(t.Context(), week)
	story.Must(t, err)
	story.Equal(t, "remedies", strings.Count(strings.Join(alerts.MissingMetrics(metrics), ""), "gcloud logging metrics create"), 2)
	trends := alerts.MetricTrends(feed.View().Policy, metrics)
	replicator := trends[slices.IndexFunc(trends, func(t *alerts.Trend) bool { return t.Stage == "replicator" })]
	story.Equal(t, "unknown and known", fmt.Sprint(replicator.P95 == nil, replicator.Histogram == nil, *replicator.Timeouts > 0), "true true true")
}

func TestAdviceRaisesReplicatorAloneAndDriftFindsConvert(t *testing.T) {
	feed := history(t, 1, week)
	advice := alerts.Advise(feed.View().Snapshot, story.Zero)
	if len(advice) != 1 || advice[0].Stage != "replicator" || advice[0].SparedTimeouts == 0 || !strings.Contains(advice[0].Lever, "--job replicator-job") {
		t.Fatalf("got %+v", advice)
	}
	usd, _ := story.Policy(t, alerts.Overlay(advice)).Pipeline("usd-assembly-pipeline")
	story.Equal(t, "through --policy", usd.Stage("replicator").Timeout, 55*time.Minute)

	conditions, err := feed.AlertConditions(t.Context())
	story.Must(t, err)
	findings := map[string]string{}
	for _, drift := range append(alerts.Drifts(feed.View()), alerts.AlertDrifts(feed.View().Policy, conditions)...) {
		findings[drift.Workflow+" "+drift.Stage] = strings.Join(drift.Findings, "; ")
	}
	for about, want := range map[string]string{
		"usd-assembly-pipeline convert": "logs 30m, the policy says 1h", "genie-sim-export-pipeline genie-sim-export": "enforces 30m, not 45m",
		"training-pipeline training": "waits 30m of the 6h", "canary-pipeline ": "does not name", " usage critical": "no alert policy", " retry spike": "every 1m",
	} {
		story.Equal(t, about+": "+findings[about], strings.Contains(findings[about], want), true)
	}
	story.Equal(t, "a stage in agreement", findings["arena-export-pipeline arena-export"], "")
}

func TestAWastefulBudgetNeedsManySamples(t *testing.T) {
	for samples, want := range map[int]string{49: "", 50: "wasteful 5m0s"} {
		var got string
		for _, a := range alerts.Advise(story.Board(past(data.JobSucceeded, slices.Repeat([]float64{60}, samples)...)...), story.At(100)) {
			got += fmt.Sprint(a.Verdict, " ", a.Proposed)
		}
		story.Equal(t, fmt.Sprint(samples), got, want)
	}
}

func TestTimedOutJobsAreLowerBounds(t *testing.T) {
	forecast := func(at float64, runs ...[]*story.Run) (alerts.Forecast, bool) {
		board := story.Board(append(slices.Concat(runs...), story.Start("now", arena, "s", 0).Launch(arenaJob, 0))...)
		return alerts.NewHistory(board).Forecast(alerts.Row{Run: board.Run("now")}, story.At(at))
	}
	_, said := forecast(10, past(data.JobSucceeded, 1, 2, 3, 4, 5, 6, 7, 8, 9))
	story.Equal(t, "with too few samples", said, false)
	f, _ := forecast(1000, past(data.JobSucceeded, 100, 200, 300, 1500), past(data.JobTimedOut, slices.Repeat([]float64{1800}, 7)...))
	story.Equal(t, "forecast", fmt.Sprint(f.Typical, f.AtLeast, f.Peers, math.Round(f.InTime*1000), f.Likely), "30m0s true 8 125 true")
	f, _ = forecast(1500, past(data.JobSucceeded, 100, 200, 300), past(data.JobTimedOut, slices.Repeat([]float64{1800}, 7)...))
	story.Equal(t, "no hint once the level says it", f.Likely, false)
}

// The figures in docs/trends.md are this test's log.
func TestForecastRatesOnHistoryThatItDidNotLearnFrom(t *testing.T) {
	learned := alerts.NewHistory(history(t, 1, week).View().Snapshot)
	var timedOut, hits, inTime, falseAlarms int
	for run := range history(t, 2, week).View().All() {
		for _, job := range run.Jobs {
			state, flagged := job.State, false
			job.State = data.JobRunning
			for elapsed := time.Duration(0); elapsed < job.Duration; elapsed += 10 * time.Second {
				flagged = flagged || learned.Likely(alerts.Row{Run: run, Job: &job}, job.Start.Add(elapsed))
			}
			count := map[bool]int{true: 1}[flagged]
			switch state {
			case data.JobTimedOut:
				timedOut, hits = timedOut+1, hits+count
			case data.JobSucceeded:
				inTime, falseAlarms = inTime+1, falseAlarms+count
			default:
			}
		}
	}
	t.Logf("flagged %d of %d timeouts, and %d of %d jobs that finished in time", hits, timedOut, falseAlarms, inTime)
	story.Equal(t, "hits above 80%, false alarms below 3%", fmt.Sprint(hits*100 > timedOut*80, falseAlarms*100 < inTime*3), "true true")
}
