package notify_test

import (
	"testing"
	"time"

	"headroom/data"
	"headroom/policy"
	"headroom/testdata/fixture"
)

func TestLosingASourceIsToldWithin90Seconds(t *testing.T) {
	p := policy.Builtin()
	for name, c := range map[string]struct {
		health func(*data.View) *data.Health
		// unnoticed is the longest that the feed can take to report a loss: a round, and a call that hangs.
		unnoticed time.Duration
	}{
		"Executions": {func(v *data.View) *data.Health { return &v.Runs }, p.Refresh.Sweep + p.Calls.Timeout},
		"Logging":    {func(v *data.View) *data.Health { return &v.Logs }, p.Refresh.TailAudit + p.Calls.Timeout},
	} {
		watching(t, 0, func(t *testing.T, w *watcher) {
			w.filter("pipeline:nothing") // no filter hides it
			w.start()
			w.until(c.unnoticed.Seconds())
			fixture.Equal(t, "health before", w.get("/healthz").Code, 200)
			w.change(func(view *data.View) { c.health(view).Err = errDenied })
			w.until(89)
			blind := w.webhook.expect(t, "without "+name, "opened blind")[0]
			fixture.Contains(t, "the text", blind.Message, name)
			fixture.Contains(t, "the text", *blind.Cause, "permission denied. Grant it")
			fixture.Equal(t, "health", w.get("/healthz").Code, 503)
			fixture.Equal(t, "the gauge", w.metric("blind"), 1)

			w.change(func(view *data.View) { c.health(view).Err = nil })
			w.webhook.expect(t, "on recovery", "closed blind")
			w.log.expect(t, "the log", "opened blind", "closed blind")
			fixture.Equal(t, "health after", w.get("/healthz").Code, 200)
		})
	}
}

func TestSilenceWithNoErrorIsBlindness(t *testing.T) {
	watching(t, 0, func(t *testing.T, w *watcher) {
		w.change(func(view *data.View) { view.Logs = data.Health{At: fixture.Zero, Lasts: 150 * time.Second} })
		w.start()
		w.until(89)
		w.webhook.expect(t, "with nothing read", "opened blind")
		fixture.Equal(t, "age", w.metric(`source_age_seconds{project="prod",source="logging"}`), 89)
		fixture.Equal(t, "up", w.metric(`source_up{project="prod",source="logging"}`), 0)
	})
}

func TestAPlaceWithNoWorkflowIsBlindness(t *testing.T) {
	watching(t, 0, func(t *testing.T, w *watcher) {
		w.change(func(view *data.View) { view.Runs.Note = "No workflow is deployed" })
		w.start()
		w.until(89)
		fixture.Contains(t, "the text", *w.webhook.expect(t, "with no workflow", "opened blind")[0].Cause,
			"No workflow is deployed")
	})
}

func TestOneFailedRoundPagesNobody(t *testing.T) {
	watching(t, 0, func(t *testing.T, w *watcher) {
		w.start()
		w.change(func(view *data.View) { view.Runs.Err, view.Logs.Err = errDenied, errDenied })
		w.until(11)
		w.change(func(view *data.View) { view.Logs.Err = nil })
		w.until(32)
		w.change(func(view *data.View) { view.Runs.Err = nil })
		w.until(120)
		w.webhook.expect(t, "after a hiccup")
	})
}

func TestNothingIsResolvedWhileBlind(t *testing.T) {
	watching(t, 1720, func(t *testing.T, w *watcher) {
		w.add(hotJob("run-1"))
		w.start()
		w.webhook.expect(t, "at first", "opened timeout_usage")
		w.log.take()
		w.change(func(view *data.View) { view.Logs.Err, view.Snapshot = errDenied, fixture.Board() })
		w.until(1800)
		w.webhook.expect(t, "while blind", "opened blind")
		w.log.expect(t, "the log while blind", "opened blind")
		fixture.Equal(t, "the gauge holds", w.metric("job_unattended_usage_ratio") > 0.95, true)

		w.stop()
		w.start()
		w.until(1900)
		w.webhook.expect(t, "after a restart, still blind")
		w.change(func(view *data.View) { view.Logs.Err = nil })
		fixture.Equal(t, "closings on recovery", len(w.webhook.take()), 2)
	})
}

func TestAnAlertIsNotResolvedWhileItsOwnSourceIsLost(t *testing.T) {
	watching(t, 0, func(t *testing.T, w *watcher) {
		w.change(func(view *data.View) { view.Incidents = []data.Incident{{ID: "1", Severity: "CRITICAL"}} })
		w.start()
		w.change(func(view *data.View) { view.Incidents, view.Monitoring.Err = nil, errDenied })
		w.webhook.expect(t, "without Monitoring", "opened incident")
		w.change(func(view *data.View) { view.Monitoring.Err = nil })
		w.webhook.expect(t, "with it", "closed incident")
	})
}

func TestARunThatCannotBeJudgedIsAWarning(t *testing.T) {
	watching(t, 0, func(t *testing.T, w *watcher) {
		w.add(fixture.Start("run-1", "other", "loft", 0).With(func(e *data.Execution) { e.Start = time.Time{} }))
		w.start()
		w.until(125)
		fixture.Equal(t, "level", w.log.expect(t, "the log", "opened blind")[0].Level, "warning")
		w.webhook.expect(t, "the webhook")
		fixture.Equal(t, "health", w.get("/healthz").Code, 200)
	})
}

func TestADuplicateWaitsWhileItsResourceMayBeAnUnseenRuns(t *testing.T) {
	watching(t, 2000, func(t *testing.T, w *watcher) {
		run := fixture.Bare("a", "load", 0)
		twice := fixture.NewProject(t).Deploy("load", fixture.RetriesJob).Add(run).Enter(run, "launch.try", 1).
			Work(fixture.Execution("first", 2, 7200), fixture.Execution("second", 1803, 7200))
		w.change(func(view *data.View) { view.Snapshot, view.Runs.Err = twice.ViewAt(2000).Snapshot, errDenied })
		w.start()
		w.until(2030)
		w.webhook.expect(t, "while runs are missing")
		w.change(func(view *data.View) { view.Runs.Err = nil })
		w.webhook.expect(t, "once all are known", "opened duplicate_job")
	})
}
