package live_test

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"headroom/data"
	"headroom/data/gcp"
	"headroom/data/google"
	"headroom/data/live"
	"headroom/data/sandbox"
	"headroom/testdata/fixture"
	"headroom/testdata/harness"
)

func TestMain(m *testing.M) {
	harness.WidenParallel()
	goleak.VerifyTestMain(m)
}

// noAudit leaves only the mechanism under test to bring missed entries.
const noAudit = "refresh: {tail_audit: 1h}"

// facts returns what a board says of its runs and jobs, each under its own name.
func facts(view data.View) map[string]string {
	all := map[string]string{}
	for run := range view.All() {
		name := "run " + run.ID + " of " + run.Workflow
		execution := run.Execution()
		if !run.InQueue() { // only a console that saw a run in its queue knows when it was created
			execution.Created = time.Time{}
		}
		all[name] = fmt.Sprintf("%+v", execution)
		all[name+": scene"] = run.Scene
		all[name+": outcome"] = run.Outcome.String()
		for i, shared := range run.Jobs {
			job := fixture.Flat(shared)
			// A console may have read step entries that a fresh start has no need of. They
			// may name the resource, which must still be the same one.
			if job.Match == data.Named {
				job.Match = data.Inferred
			}
			job.Entry, job.Exception = 0, ""
			value := reflect.ValueOf(job)
			for _, field := range reflect.VisibleFields(value.Type()) {
				if field.IsExported() && !field.Anonymous {
					fact := fmt.Sprintf("%s: %s of job %d", name, field.Name, i)
					all[fact] = fmt.Sprint(value.FieldByIndex(field.Index).Interface())
				}
			}
		}
	}
	return all
}

// world is a sandbox, a console on it, and a clock that a test can push on.
type world struct {
	*harness.Sandbox
	t      *testing.T
	ahead  atomic.Int64
	client *google.Client
	feed   *live.Feed
	scenes int
}

func (w *world) clock() time.Time { return time.Now().Add(time.Duration(w.ahead.Load())) }

func newWorld(t *testing.T, faults []string, overlays ...string) *world {
	w := &world{t: t}
	w.Sandbox = harness.Serve(t, sandbox.Options{Clock: w.clock, History: 8 * time.Hour, LaunchTakes: 300 * time.Millisecond,
		Faults: append(faults, harness.FastQuota)})
	p := fixture.Policy(t, append([]string{harness.Fast, "calls: {timeout: 2s, max_retries: 1}"}, overlays...)...)
	w.client = w.Dial(gcp.Options{Policy: p, Clock: w.clock})
	w.feed = harness.Feed(t, w.client, p, live.Options{Follow: true})
	return w
}

// work makes something happen, and waits until it is over.
func (w *world) work() string {
	ref := data.WorkflowRef{Location: harness.Location, Name: "dwm-preparation-pipeline"}
	w.scenes++
	e, err := w.client.Launch(w.t.Context(), ref, data.Argument(fmt.Sprintf(`{"scene_id":"new_%d"}`, w.scenes)),
		map[string]string{data.LabelRetryOf: "x"})
	fixture.Must(w.t, err)
	harness.Eventually(w.t, func() string {
		e, err = w.client.Execution(w.t.Context(), ref, e.ID)
		return harness.Unless(e.State.Ended(), fmt.Sprint("the run did not end: ", err))
	})
	return e.ID
}

func (w *world) gaps() string { return fmt.Sprint(w.feed.View().Omissions(w.feed.Now())) }

func (w *world) says(text string) {
	w.t.Helper()
	harness.Eventually(w.t, func() string { return harness.Unless(strings.Contains(w.gaps(), text), "the gaps are "+w.gaps()) })
}

// converges waits until the console shows exactly what a fresh start does.
func (w *world) converges() {
	w.t.Helper()
	p := fixture.Policy(w.t, harness.Fast)
	client := w.Dial(gcp.Options{Policy: p, Clock: w.clock})
	harness.Eventually(w.t, func() string {
		if w.gaps() != "[]" { // a fresh start is costly
			return "the gaps are " + w.gaps()
		}
		fresh := live.Start(w.t.Context(), client, p,
			live.Options{Locations: []string{harness.Location}, Window: 24 * time.Hour})
		defer fresh.Stop()
		<-fresh.Loaded()
		want, got := facts(fresh.View()), facts(w.feed.View())
		for _, some := range []map[string]string{want, got} {
			for _, name := range slices.Sorted(maps.Keys(some)) {
				if got[name] != want[name] {
					return fmt.Sprintf("%s: the console has %q, and a fresh start %q", name, got[name], want[name])
				}
			}
		}
		if runs := fresh.View().Len(); runs <= 100 {
			return fmt.Sprintf("the sandbox has only %d runs", runs)
		}
		return harness.Unless(w.gaps() == "[]", "the gaps are "+w.gaps())
	})
}

func TestRecoveryFromFaultsThatMustBeShown(t *testing.T) {
	t.Parallel()
	for faults, gap := range map[string]string{
		"429=List 429=Tail": "over quota", "503=List 503=Tail": "unavailable", "hang=ListExecutions": "Runs are",
		"deny=logging":                  "roles/logging.viewer",
		"deny=workflows/arena-export":   "arena-export-pipeline: Workflow Executions: permission denied",
		"hang=ListLogEntries tail-mute": "Logged jobs and their timeouts are",
	} {
		t.Run(faults, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, nil)
			rows := w.feed.View().Len()
			w.Break(strings.Fields(faults)...)
			w.work()
			w.says(gap)
			fixture.Equal(t, "the old rows stay", w.feed.View().Len() >= rows-2, true)
			w.Break()
			w.converges()
		})
	}
}

func TestFaultsThatLoseNothing(t *testing.T) {
	t.Parallel()
	for _, faults := range []string{"tail-lifetime=250ms", "tail-full", "tail-suppress", "duplicates late=400ms",
		"shift-rows", "no-or", "skew=3m"} {
		t.Run(faults, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, strings.Fields(faults), noAudit)
			w.work()
			w.work()
			w.converges()
		})
	}
}

func TestPollingFindsEntriesLaterThanItsOverlap(t *testing.T) {
	t.Parallel()
	w := newWorld(t, []string{"tail-full", "late=900ms"}, "refresh: {overlap: 100ms}")
	id := w.work()
	harness.Eventually(t, func() string {
		run := w.feed.View().Run(id)
		return harness.Unless(run != nil && len(run.Jobs) == 2 && run.Jobs[1].State == data.JobSucceeded,
			"late entries were missed")
	})
}

func TestStartingWithoutLoggingStillShowsTheRuns(t *testing.T) {
	t.Parallel()
	w := newWorld(t, []string{"deny=logging"})
	fixture.Equal(t, "the runs are shown", w.feed.View().Len() > 100, true)
	w.says("Logged jobs and their timeouts are missing")
	w.Break()
	w.converges()
}

func withABadEntry() *sandbox.Recording {
	const bad = `[{"timestamp":%q,"jsonPayload":{"bp_metric":"job_invocation"},` +
		`"resource":{"type":"workflows.googleapis.com/Workflow","labels":{"location":"us-central1"}}}]`
	return &sandbox.Recording{Entries: fmt.Appendf(nil, bad, time.Now().Format(time.RFC3339))}
}

func TestABadEntryIsToldOfAndSilencesNothing(t *testing.T) {
	t.Parallel()
	box, p := harness.Serve(t, sandbox.Options{Recording: withABadEntry()}), fixture.Policy(t, harness.Fast)
	client := box.Dial(gcp.Options{Policy: p})
	console := harness.Feed(t, client, p, live.Options{Follow: true}).View()
	listing := harness.Feed(t, client, p, live.Options{}).View()
	fixture.Equal(t, "the console notes it", strings.Contains(console.Health[data.Logging].Note, "was skipped"), true)
	fixture.Must(t, console.Health[data.Logging].Err)
	fixture.Equal(t, "a listing is incomplete", listing.Health[data.Logging].Err != nil, true)
}

func TestOneDeniedLocationHidesNoOther(t *testing.T) {
	t.Parallel()
	box, p := harness.Serve(t, sandbox.Options{Faults: []string{"deny=europe-west1"}}), fixture.Policy(t, harness.Fast)
	feed := harness.Feed(t, box.Dial(gcp.Options{Policy: p}), p,
		live.Options{Locations: []string{"europe-west1", harness.Location}})
	fixture.Equal(t, "the other location's runs are shown", feed.View().Len() > 100, true)
	fixture.Contains(t, "the runs' error", fmt.Sprint(feed.View().Health[data.Executions].Err),
		"europe-west1: Workflows: permission denied")
}

func TestALaptopsSleep(t *testing.T) {
	t.Parallel()
	for _, asleep := range []time.Duration{3 * time.Hour, 30 * time.Hour} {
		w := newWorld(t, nil, noAudit)
		w.Break("tail-mute")
		w.Break()
		w.ahead.Add(int64(asleep))
		w.converges()
		w.work() // only a new tail can bring this
		w.converges()
	}
}

func TestNowIsGooglesTime(t *testing.T) {
	t.Parallel()
	for _, skew := range []time.Duration{3 * time.Minute, -7 * time.Minute, 0} {
		w := newWorld(t, []string{fmt.Sprint("skew=", skew)})
		if off := time.Until(w.feed.Now()) - skew; off.Abs() > 2*time.Second {
			t.Errorf("with a skew of %v, now is %v off", skew, off)
		}
	}
}

func TestARunThatBeganBeforeTheWindowHasAllItsJobs(t *testing.T) {
	t.Parallel()
	box, p := harness.Serve(t, sandbox.Options{}), fixture.Policy(t, harness.Fast)
	for _, follow := range []bool{false, true} {
		feed := harness.Feed(t, box.Dial(gcp.Options{Policy: p}), p, live.Options{Window: time.Minute, Follow: follow})
		view := feed.View()
		at := slices.IndexFunc(view.Ticking, func(run *data.Run) bool { return run.Scene == "kitchen_014" })
		fixture.Equal(t, "jobs", len(view.Ticking[at].Jobs), 5)

		old := box.Desk("other").Scene("warehouse_010")
		found, err := feed.Find(t.Context(), old.ID)
		fixture.Must(t, err)
		fixture.Equal(t, "the old run is outside the window", view.Run(old.ID) == nil, true)
		fixture.Equal(t, "the old run's jobs", len(found.Jobs), 6)
	}
}

func TestFollowingALogSharesTheOneTail(t *testing.T) {
	t.Parallel()
	d := harness.NewDayDesk(t, 4*time.Second, noAudit)
	e, err := d.Client.Launch(t.Context(), data.WorkflowRef{Location: harness.Location, Name: "dwm-preparation-pipeline"},
		`{"scene_id":"followed"}`, nil)
	fixture.Must(t, err)
	run := data.NewRun(e)
	lines, err := d.Feed.Reader.Logs(t.Context(), run)
	fixture.Must(t, err)
	ctx, stop := context.WithTimeout(t.Context(), 30*time.Second)
	defer stop()
	for entries := range d.Feed.Reader.FollowLogs(ctx, run, lines) {
		lines.Add(entries)
		finished := slices.DeleteFunc(slices.Clone(lines.Entries),
			func(e data.Entry) bool { return e.Text != "The task finished" })
		if len(finished) == 2 && strings.HasPrefix(lines.Entries[len(lines.Entries)-1].Text, "execution SUCCEEDED") {
			return
		}
	}
	t.Errorf("the lines of both jobs and the run's end did not come: %+v", lines.Entries)
}

func TestActiveRunsDoNotWaitForALongHistory(t *testing.T) {
	t.Parallel()
	box, p := harness.Serve(t, sandbox.Options{}), fixture.Policy(t, harness.Fast)
	feed := live.Start(t.Context(), endlessHistory{box.Dial(gcp.Options{Policy: p})}, p,
		live.Options{Locations: []string{harness.Location}, Window: 24 * time.Hour, Follow: true})
	t.Cleanup(feed.Stop)
	harness.Eventually(t, func() string { return harness.Unless(shows(feed, true), "the active run has no job") })
	fixture.Equal(t, "the runs are loading", feed.View().Health[data.Executions].Loading, true)
}

// endlessHistory gives each window a full page of ended runs, and never the next.
// It lists log entries only by run.
type endlessHistory struct{ *google.Client }

func (c endlessHistory) Executions(
	ctx context.Context, ref data.WorkflowRef, query data.ExecutionQuery, each func([]data.Execution),
) error {
	if query.EndedSince.IsZero() {
		return c.Client.Executions(ctx, ref, query, each)
	}
	ended := data.Execution{ID: runID(0), Workflow: ref.Name, State: data.StateSucceeded, Start: c.Now(), End: c.Now()}
	each(slices.Repeat([]data.Execution{ended}, 100))
	<-ctx.Done()
	return ctx.Err()
}

func (c endlessHistory) Entries(ctx context.Context, query data.LogQuery, each func(data.LogBatch) bool) error {
	if len(query.OnlyRuns) > 0 {
		return c.Client.Entries(ctx, query, each)
	}
	<-ctx.Done()
	return ctx.Err()
}
