package alerts_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"headroom/alerts"
	"headroom/data"
	"headroom/data/store"
	"headroom/testdata/fixture"
)

// onTheHour is the first whole hour of the fixtures' time, in its seconds.
var onTheHour = fixture.Zero.Truncate(time.Hour).Add(time.Hour).Sub(fixture.Zero).Seconds()

func atHour(n float64) time.Time { return fixture.At(onTheHour + n*hour) }

func hourly(name string, change func(*data.Schedule)) data.Schedule {
	s := data.Schedule{
		Location: "us-central1", Name: name, Workflow: data.WorkflowRef{Location: "us-central1", Name: "rollup"},
		Expression: "0 * * * *", State: data.ScheduleEnabled, Argument: "{}", HasArgument: true, RunsKnownFrom: atHour(-1),
	}
	if change != nil {
		change(&s)
	}
	return s
}

func ranAt(n float64, argument string) *fixture.Run {
	at := onTheHour + n*hour
	return fixture.Start(fmt.Sprint("run-", n, argument), "rollup", "", at).Succeed(at+1, "1").With(func(e *data.Execution) {
		e.Argument, e.HasArgument = argument, argument != ""
	})
}

// startAlerts words the alerts about runs that do not start.
func startAlerts(view data.View, now time.Time) string {
	var words []string
	for _, alert := range alerts.NewDigest(view.Snapshot, now).Open(view, nil, now) {
		if alert.Kind.IsAboutStarting() {
			words = append(words, alert.Level.String()+" "+alert.Message)
		}
	}
	return strings.Join(words, "\n")
}

func TestWhenAScheduleIsMissed(t *testing.T) {
	const missed = "critical rollup did not start"
	attempt := func(at float64, code string) func(*data.Schedule) {
		return func(s *data.Schedule) { s.LastAttempt, s.Refusal.Code = atHour(at), code }
	}
	english := func(expression string, last, next float64, code string) func(*data.Schedule) {
		return func(s *data.Schedule) {
			s.Expression, s.LastAttempt, s.NextAttempt, s.Refusal.Code = expression, atHour(last), atHour(next), code
		}
	}
	for _, test := range []struct {
		name   string
		change func(*data.Schedule)
		run    *fixture.Run
		now    float64
		want   string
	}{
		{name: "within the grace", now: 1 + 299.0/hour},
		{name: "after the grace", now: 1 + 300.5/hour, want: "Cloud Scheduler made no attempt"},
		{name: "through the next due time's grace", now: 2.01, want: missed},
		{name: "on time", run: ranAt(1, "{}"), now: 1.5},
		{name: "a second early", run: ranAt(1-1.0/hour, "{}"), now: 1.5},
		{name: "a later run by hand", run: ranAt(1.4, "null"), now: 1.5},
		{name: "a run of unknown argument", run: ranAt(1, ""), now: 1.5},
		{name: "a run of other work", run: ranAt(1.4, `{"day":3}`), now: 1.5, want: missed},
		{name: "denied", change: attempt(1, "PERMISSION_DENIED"), now: 1.5, want: "was denied (PERMISSION_DENIED)"},
		{name: "a deleted target", change: attempt(1, "NOT_FOUND"), now: 1.5, want: "has been deleted"},
		{name: "another failure", change: attempt(1, "RESOURCE_EXHAUSTED"), now: 1.5, want: "failed with RESOURCE_EXHAUSTED"},
		{name: "an older denial", change: attempt(0, "PERMISSION_DENIED"), now: 1.5, want: "made no attempt"},
		{name: "paused", change: func(s *data.Schedule) { s.State = data.SchedulePaused }, now: 1.5},
		{name: "disabled by Google", change: func(s *data.Schedule) { s.State = "DISABLED" }, now: 1.5, want: "warning rollup did not start"},
		{name: "edited since", change: func(s *data.Schedule) { s.Edited = atHour(1.2) }, now: 1.5},
		{name: "before the known runs", change: func(s *data.Schedule) { s.RunsKnownFrom = atHour(1.2) }, now: 1.5},
		{name: "English, on time", change: english("every 2 hours", 0, 2, ""), now: 1.5},
		{name: "English, with its next attempt past", change: english("2nd monday of month 01:00", 0, 1, ""), now: 1.5, want: missed},
		{name: "English, with attempts left out", change: english("every 1 hours", 0, 2, ""), now: 1.5, want: missed},
		{name: "English, denied each minute", change: english("every 1 minutes", 1.49, 1.51, "PERMISSION_DENIED"), now: 1.5, want: "denied"},
		{name: "unreadable, on time", change: english("0 25 * * *", 0, 2, ""), now: 1.5},
		{name: "unreadable, late", change: english("0 25 * * *", 0, 1, ""), now: 1.5, want: missed},
	} {
		held := fixture.Store(fixture.Policy(t), ranAt(0, "{}"))
		held.SetSchedules([]data.Schedule{hourly("start", test.change)})
		if test.run != nil {
			test.run.Into(held)
		}
		got := startAlerts(data.View{Snapshot: held.Snapshot()}, atHour(test.now))
		if !strings.Contains(got, test.want) || test.want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func TestTwoSchedulesOfAWorkflowAreToldApart(t *testing.T) {
	held := fixture.Store(fixture.Policy(t), ranAt(1, `{ "b": 2, "region": "eu" }`))
	held.SetSchedules([]data.Schedule{
		hourly("europe", func(s *data.Schedule) { s.Argument = `{"region":"eu","b":2}` }),
		hourly("america", func(s *data.Schedule) { s.Argument = `{"region":"us","b":2}` }),
		hourly("bare", func(s *data.Schedule) { s.Argument, s.HasArgument = "", false }),
	})
	got := startAlerts(data.View{Snapshot: held.Snapshot()}, atHour(1.5))
	fixture.Contains(t, "the alerts", got, "missed every run since 01:00 UTC: Cloud Scheduler made no attempt (schedule america)")
	fixture.Contains(t, "the alerts", got, "missed every run since 01:00 UTC: Cloud Scheduler made no attempt (schedule bare)")
	fixture.Lacks(t, "the alerts", got, "europe")
}

func TestASchedulesRunIsRememberedOutsideTheWindow(t *testing.T) {
	held := fixture.Store(fixture.Policy(t), ranAt(1, "{}"))
	held.SetSchedules([]data.Schedule{hourly("start", nil)})
	held.KeepSince(atHour(1.4))
	fixture.Equal(t, "runs on the board", held.Snapshot().Len(), 0)
	held.SetSchedules([]data.Schedule{hourly("start", nil)})
	fixture.Equal(t, "the alerts", startAlerts(data.View{Snapshot: held.Snapshot()}, atHour(1.5)), "")
}

func TestAMissNeedsTheRunsToHaveBeenListed(t *testing.T) {
	held := fixture.Store(fixture.Policy(t), ranAt(0, "{}"))
	held.SetSchedules([]data.Schedule{hourly("start", func(s *data.Schedule) { s.LastAttempt, s.Refusal.Code = atHour(1), "NOT_FOUND" })})
	view := data.View{Snapshot: held.Snapshot()}
	ref := view.Schedules[0].Workflow
	for listed, missed := range map[time.Time]bool{{}: false, atHour(0.9): false, atHour(1.1): true} {
		view.Listed = map[data.WorkflowRef]time.Time{ref: listed}
		fixture.Equal(t, fmt.Sprint("missed, as listed at ", listed), startAlerts(view, atHour(1.5)) != "", missed)
	}
	view.Listed = map[data.WorkflowRef]time.Time{}
	fixture.Contains(t, "with no such workflow", startAlerts(view, atHour(1.5)), "has been deleted")
}

func TestASteadyPipelineThatStopsWarns(t *testing.T) {
	for _, test := range []struct {
		name  string
		hours []float64
		now   float64
		warns bool
	}{
		{name: "steady and recent", hours: []float64{0, 1, 2, 3, 4}, now: 6.9},
		{name: "steady and quiet", hours: []float64{0, 1, 2, 3, 4}, now: 7.1, warns: true},
		{name: "with a run by hand", hours: []float64{0, 1, 2, 3, 4, 4.3, 5, 6, 7, 8}, now: 12, warns: true},
		{name: "too few", hours: []float64{1, 2, 3, 4}, now: 20},
		{name: "started by events", hours: []float64{0, 0.3, 1.5, 2.1, 4, 4.9}, now: 20},
		{name: "one burst", hours: []float64{0, 0.01, 0.02, 0.03, 0.04, 0.05}, now: 20},
	} {
		held := store.New(fixture.Policy(t))
		for _, n := range test.hours {
			ranAt(n, "{}").Into(held)
		}
		got := startAlerts(data.View{Snapshot: held.Snapshot()}, atHour(test.now))
		fixture.Equal(t, test.name, strings.HasPrefix(got, "warning rollup has not started"), test.warns)
		held.SetSchedules([]data.Schedule{hourly("start", func(s *data.Schedule) { s.State = data.SchedulePaused })})
		fixture.Equal(t, test.name+", with a paused schedule", startAlerts(data.View{Snapshot: held.Snapshot()}, atHour(test.now)), "")
	}
}

func queuedAt(id, workflow string, at float64) *fixture.Run {
	return fixture.Start(id, workflow, "", 0).With(func(e *data.Execution) {
		e.State, e.Start, e.Created = data.StateQueued, time.Time{}, fixture.At(at)
	})
}

func TestAQueueHasOneAlert(t *testing.T) {
	view := data.View{Snapshot: fixture.Board(queuedAt("b", "uploads", 60), queuedAt("a", "uploads", 0), fixture.Start("c", "other", "", 0))}
	fixture.Equal(t, "before 15 minutes", startAlerts(view, fixture.At(899)), "")
	fixture.Equal(t, "after them", startAlerts(view, fixture.At(900)),
		"warning 2 runs of uploads are queued, the oldest for 15m; 1 of at most 10000 active in us-central1")
	fixture.Contains(t, "after an hour", startAlerts(view, fixture.At(hour)), "critical 2 runs")
}

func TestTheBellRingsEachTimeThatAQueueBacksUp(t *testing.T) {
	bell := alerts.Bell{From: fixture.Zero}
	ring := func(queued, now float64) int {
		s := fixture.Board(queuedAt("a", "uploads", queued))
		return len(bell.Ring(alerts.NewDigest(s, fixture.At(now)).Open(data.View{Snapshot: s}, nil, fixture.At(now)), fixture.At(now)))
	}
	fixture.Equal(t, "at first", ring(0, hour), 1)
	fixture.Equal(t, "as it drains", ring(600, 2*hour), 0)
	fixture.Equal(t, "the next time", ring(5*hour, 6*hour), 1)
}

// Queues and rhythms are kept up by their changes alone.
func TestQueuesAndRhythmsEqualThoseOfAFreshStart(t *testing.T) {
	p := fixture.Policy(t)
	rapid.Check(t, func(t *rapid.T) {
		now, runs, held := atHour(200), map[string]*fixture.Run{}, store.New(p)
		for n := range rapid.IntRange(0, 60).Draw(t, "steady runs") {
			run := ranAt(float64(n), "{}")
			runs[run.Execution.ID] = run
			run.Into(held)
		}
		digest := alerts.NewDigest(held.Snapshot(), now)
		for range 20 {
			for _, n := range rapid.SliceOfN(rapid.IntRange(0, 60), 1, 12).Draw(t, "changed") {
				run := ranAt(float64(n), "{}")
				id := run.Execution.ID
				switch {
				case runs[id] != nil && runs[id].Execution.State != data.StateQueued:
					held.Forget(id)
					held.Snapshot()
					delete(runs, id)
					continue
				case runs[id] == nil && rapid.Bool().Draw(t, "queued"):
					id = fmt.Sprint("queued-", n)
					run = queuedAt(id, fmt.Sprint("uploads-", n%2), float64(n%7))
					if runs[id] != nil {
						run = fixture.Start(id, run.Execution.Workflow, "", 10).Succeed(11, "1")
					}
				}
				runs[id] = run
				run.Into(held)
			}
			fresh := store.New(p)
			for _, run := range runs {
				run.Into(fresh)
			}
			got, want := data.View{Snapshot: held.Snapshot()}, data.View{Snapshot: fresh.Snapshot()}
			digest = digest.Next(got.Snapshot, now)
			var words []string
			for _, alert := range digest.Open(got, nil, now) {
				words = append(words, alert.Level.String()+" "+alert.Message)
			}
			if strings.Join(words, "\n") != startAlerts(want, now) || !reflect.DeepEqual(idsUnderWay(got), idsUnderWay(want)) {
				t.Fatalf("got %q and %v, want %q and %v", words, idsUnderWay(got), startAlerts(want, now), idsUnderWay(want))
			}
		}
	})
}

func idsUnderWay(view data.View) (ids []string) {
	for _, run := range slices.Collect(view.UnderWay()) {
		ids = append(ids, run.ID)
	}
	return ids
}
