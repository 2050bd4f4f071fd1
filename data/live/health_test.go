package live_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"headroom/data"
	"headroom/data/gcp"
	"headroom/data/live"
	"headroom/data/provider/cloudbuild"
	"headroom/data/provider/cloudrun"
	"headroom/data/sandbox"
	"headroom/testdata/fixture"
	"headroom/testdata/harness"
)

// start does not wait for the first pass.
func start(t *testing.T, fault, overlay string) *live.Feed {
	box, p := harness.Serve(t, sandbox.Options{Faults: []string{fault}}), fixture.Policy(t, harness.Fast, overlay)
	feed := live.Start(t.Context(), box.Dial(gcp.Options{Policy: p}), p, live.Options{
		Locations: []string{harness.Location}, Window: 24 * time.Hour, Follow: true, Alerts: true,
	})
	t.Cleanup(feed.Stop)
	return feed
}

func TestASourceIsMarkedWhileItsCallIsStillBeingTried(t *testing.T) {
	t.Parallel()
	for fault, health := range map[string]func(data.View) data.Health{
		"hang=ListWorkflows": func(v data.View) data.Health { return v.Health[data.Executions] },
		"hang=executions/":   func(v data.View) data.Health { return v.Health[data.Executions] },
		"hang=logging":       func(v data.View) data.Health { return v.Health[data.Logging] },
		"hang=run/":          func(v data.View) data.Health { return v.Health[data.SourceOf(cloudrun.Provider)] },
		"hang=GetWorkflow":   func(v data.View) data.Health { return v.Health[data.WorkflowSource] },
		"hang=StepEntries":   func(v data.View) data.Health { return v.Health[data.StepEntries] },
		"hang=cloudbuild":    func(v data.View) data.Health { return v.Health[data.SourceOf(cloudbuild.Provider)] },
		"hang=monitoring":    func(v data.View) data.Health { return v.Health[data.Monitoring] },
	} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			feed := start(t, fault, "calls: {timeout: 500ms}")
			harness.Eventually(t, func() string {
				err := fmt.Sprint(health(feed.View()).Err)
				return harness.Unless(strings.Contains(err, "still trying"), "the error is "+err)
			})
		})
	}
}

func TestLogsAreFreshAfterASlowFirstRead(t *testing.T) {
	t.Parallel()
	box := harness.Serve(t, sandbox.Options{Recording: withABadEntry(), Faults: []string{"hang=ListExecutions"}})
	p := fixture.Policy(t, harness.Fast, noAudit, "calls: {timeout: 200ms, max_retries: 100}")
	feed := live.Start(t.Context(), box.Dial(gcp.Options{Policy: p}), p, live.Options{
		Locations: []string{harness.Location}, Window: time.Hour, Follow: true,
	})
	t.Cleanup(feed.Stop)
	const lists = "logging/ListLogEntries"
	harness.Eventually(t, func() string { return harness.Unless(box.Calls()[lists] > 0, "nothing was listed") })
	asked, before := feed.Now(), box.Calls()[lists]
	harness.Eventually(t, func() string {
		feed.Refresh()
		return harness.Unless(box.Calls()[lists] > before+4, "no arrivals were listed")
	})
	fixture.Equal(t, "still loading", feed.View().Health[data.Logging].Loading, true)
	box.Break()
	harness.Eventually(t, func() string { return harness.Unless(!feed.View().Health[data.Logging].Loading, "still loading") })
	fixture.Equal(t, "as fresh as the last list of arrivals", feed.View().Health[data.Logging].At.After(asked), true)
}

func TestAWaitForQuotaSaysThatItIsOne(t *testing.T) {
	t.Parallel()
	feed := start(t, harness.FastQuota, "calls: {log_lists_per_minute: 1, log_lists_floor: 1}")
	harness.Eventually(t, func() string {
		logs := feed.View().Health[data.Logging]
		said := strings.Contains(logs.Progress, "waiting for quota") && strings.Contains(logs.Note, "read quota")
		return harness.Unless(said, fmt.Sprintf("the logs' health is %+v", logs))
	})
}

func TestAMuteTailIsNoticedAndReplaced(t *testing.T) {
	t.Parallel()
	w := newWorld(t, []string{"tail-mute"})
	// A tail that opens only after the work has missed nothing.
	harness.Eventually(t, func() string {
		logs := w.feed.View().Health[data.Logging]
		return harness.Unless(logs.Tailing || strings.Contains(logs.Note, "silent"), "no tail has opened")
	})
	w.work()
	harness.Eventually(t, func() string {
		logs := w.feed.View().Health[data.Logging]
		return harness.Unless(!logs.Tailing && strings.Contains(logs.Note, "silent"), fmt.Sprintf("got %+v", logs))
	})
	w.Break()
	harness.Eventually(t, func() string {
		w.work()
		logs := w.feed.View().Health[data.Logging]
		return harness.Unless(logs.Tailing && logs.Note == "", fmt.Sprintf("got %+v", logs))
	})
}

func TestTheNoteOfABadEntryGoesWhenTheEntryLeavesTheWindow(t *testing.T) {
	t.Parallel()
	w := &world{t: t}
	box, p := harness.Serve(t, sandbox.Options{Recording: withABadEntry(), Clock: w.clock}), fixture.Policy(t, harness.Fast)
	client := box.Dial(gcp.Options{Policy: p, Clock: w.clock})
	feed := harness.Feed(t, client, p, live.Options{Follow: true, Window: time.Hour})
	fixture.Equal(t, "noted at first", strings.Contains(feed.View().Health[data.Logging].Note, "was skipped"), true)
	w.ahead.Add(int64(2 * time.Hour))
	harness.Eventually(t, func() string { return feed.View().Health[data.Logging].Note })
}

func TestAPastedRunIsFoundOutsideTheWindow(t *testing.T) {
	t.Parallel()
	d := harness.NewDayDesk(t, time.Minute)
	old := d.Scene("warehouse_010")
	feed := harness.Feed(t, d.Client, d.Policy, live.Options{Window: time.Minute})
	found, err := feed.Find(t.Context(), " "+strings.ToUpper(old.ID)+" ")
	fixture.Must(t, err)
	fixture.Equal(t, "the run", found.ID, old.ID)
}

func TestARunsLogIsBoundedAndKeepsToItsRegion(t *testing.T) {
	t.Parallel()
	d := harness.NewDayDesk(t, time.Minute)
	lines, err := d.Feed.Reader.Logs(t.Context(), d.Scene("kitchen_014"))
	fixture.Must(t, err)
	fixture.Equal(t, "the limit", lines.Limit, d.Policy.Refresh.LogLines)
	for _, line := range lines.Entries {
		if strings.Contains(line.Text, "europe-west1") {
			t.Errorf("a namesake's line is shown: %s", line.Text)
		}
	}
}

func TestADeniedReadIsTriedAgainAtOnce(t *testing.T) {
	t.Parallel()
	for fault, source := range map[string]data.Source{
		"deny=ListLogEntries": data.Logging, "deny=run/": data.SourceOf(cloudrun.Provider), "deny=executions/ListExecutions": data.Executions,
		"deny=GetWorkflow": data.WorkflowSource, "deny=StepEntries": data.StepEntries,
	} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			box := harness.Serve(t, sandbox.Options{History: harness.ShortHistory, Faults: []string{fault, harness.FastQuota}})
			// Only the retry after a first failure can come within the test.
			p := fixture.Policy(t, harness.Fast, "refresh: {poll: 3s, sweep: 1h, slow: 1h, tail_audit: 1h, tail_retry: 1h}")
			feed := live.Start(t.Context(), box.Dial(gcp.Options{Policy: p}), p, live.Options{
				Locations: []string{harness.Location}, Window: time.Hour, Follow: true,
			})
			t.Cleanup(feed.Stop)
			isLost := func() bool { return feed.View().Health[source].Err != nil }
			harness.Eventually(t, func() string { return harness.Unless(isLost(), "the read did not fail") })
			box.Break()
			harness.Eventually(t, func() string { return harness.Unless(!isLost(), "the source is still lost") })
		})
	}
}
