package live_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"headroom/data"
	"headroom/data/gcp"
	"headroom/data/live"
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
		"hang=ListWorkflows": func(v data.View) data.Health { return v.Runs },
		"hang=executions/":   func(v data.View) data.Health { return v.Runs },
		"hang=logging":       func(v data.View) data.Health { return v.Logs },
		"hang=run/":          func(v data.View) data.Health { return v.CloudRun },
		"hang=GetWorkflow":   func(v data.View) data.Health { return v.Sources },
		"hang=StepEntries":   func(v data.View) data.Health { return v.Steps },
		"hang=cloudbuild":    func(v data.View) data.Health { return v.Builds },
		"hang=monitoring":    func(v data.View) data.Health { return v.Monitoring },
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
	fixture.Equal(t, "still loading", feed.View().Logs.Loading, true)
	box.Break()
	harness.Eventually(t, func() string { return harness.Unless(!feed.View().Logs.Loading, "still loading") })
	fixture.Equal(t, "as fresh as the last list of arrivals", feed.View().Logs.At.After(asked), true)
}

func TestAWaitForQuotaSaysThatItIsOne(t *testing.T) {
	t.Parallel()
	feed := start(t, harness.FastQuota, "calls: {log_lists_per_minute: 1, log_lists_floor: 1}")
	harness.Eventually(t, func() string {
		logs := feed.View().Logs
		said := strings.Contains(logs.Progress, "waiting for quota") && strings.Contains(logs.Note, "read quota")
		return harness.Unless(said, fmt.Sprintf("the logs' health is %+v", logs))
	})
}

func TestAMuteTailIsNoticedAndReplaced(t *testing.T) {
	t.Parallel()
	w := newWorld(t, []string{"tail-mute"})
	w.work()
	harness.Eventually(t, func() string {
		logs := w.feed.View().Logs
		return harness.Unless(!logs.Tailing && strings.Contains(logs.Note, "silent"), fmt.Sprintf("got %+v", logs))
	})
	w.Break()
	harness.Eventually(t, func() string {
		w.work()
		logs := w.feed.View().Logs
		return harness.Unless(logs.Tailing && logs.Note == "", fmt.Sprintf("got %+v", logs))
	})
}

func TestTheNoteOfABadEntryGoesWhenTheEntryLeavesTheWindow(t *testing.T) {
	t.Parallel()
	w := &world{t: t}
	box, p := harness.Serve(t, sandbox.Options{Recording: withABadEntry(), Clock: w.clock}), fixture.Policy(t, harness.Fast)
	client := box.Dial(gcp.Options{Policy: p, Clock: w.clock})
	feed := harness.Feed(t, client, p, live.Options{Follow: true, Window: time.Hour})
	fixture.Equal(t, "noted at first", strings.Contains(feed.View().Logs.Note, "was skipped"), true)
	w.ahead.Add(int64(2 * time.Hour))
	harness.Eventually(t, func() string { return feed.View().Logs.Note })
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
	lines, err := d.Feed.Logs(t.Context(), d.Scene("kitchen_014"))
	fixture.Must(t, err)
	fixture.Equal(t, "the limit", lines.Limit, d.Policy.Refresh.LogLines)
	for _, line := range lines.Entries {
		if strings.Contains(line.Text, "europe-west1") {
			t.Errorf("a namesake's line is shown: %s", line.Text)
		}
	}
}
