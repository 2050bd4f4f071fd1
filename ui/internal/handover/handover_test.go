package handover

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"headroom/alerts"
	"headroom/data"
	"headroom/data/store"
	"headroom/testdata/fixture"
	"headroom/ui/internal/present"
)

const (
	arena   = "arena-export-pipeline"
	refusal = "HTTP server responded with error code 429"
)

func shiftOf(store *store.Store, seconds float64) Shift {
	view, now := data.View{Snapshot: fixture.Deploy(store).Snapshot()}, fixture.At(seconds)
	digest := alerts.NewDigest(view.Snapshot, now)
	return Shift{
		Title: "project", Renderer: &present.Renderer{View: view, Now: now, Zone: time.UTC},
		Counts: digest.Counts(), Open: digest.Open(view, view.Records, now), Records: view.Records,
	}
}

// part is the text under one heading.
func part(t *testing.T, shift Shift, heading string) string {
	t.Helper()
	_, rest, found := strings.Cut(shift.Write().Markdown(), "## "+heading+"\n\n")
	if !found {
		t.Fatalf("there is no section %q", heading)
	}
	body, _, _ := strings.Cut(rest, "\n## ")
	return strings.TrimSpace(body)
}

// spike is five refused starts, of the runs r0 to r4, in the first five minutes.
func spike(t *testing.T) *store.Store {
	store := store.New(fixture.Policy(t))
	for n := range 5 {
		at := float64(n*60 + 10)
		fixture.Start(fmt.Sprint("r", n), arena, fmt.Sprint("s", n), at-5).
			Exhaust("arena-export-job", at, refusal).Fail(at+1, `{"message":"`+refusal+`"}`).Into(store)
	}
	return store
}

func TestASpikeLeadsAndStaysInTheTimelineOnceItIsOver(t *testing.T) {
	lines := strings.Split(part(t, shiftOf(spike(t), 300), "Do next"), "\n")
	fixture.Contains(t, "the hand-over", lines[0], "1. **Find the cause of the retry spike:** 5 jobs failed to start")
	fixture.Contains(t, "the hand-over", lines[1], "2. **Retry** s0, s1 and 3 more in arena-export")
	fixture.Contains(t, "the hand-over", lines[1], "`headroom retry r0 r1 r2 r3 r4`")

	later := shiftOf(spike(t), 8*3600)
	fixture.Lacks(t, "the hand-over", part(t, later, "Do next"), "spike")
	fixture.Contains(t, "the hand-over", part(t, later, "Do next"), "`headroom retry r0 r1 r2 r3 r4`")
	fixture.Contains(t, "the hand-over", part(t, later, "Timeline"),
		"- **00:00** Retry spike: 5 jobs could not start, until 00:04")
}

func TestWorkThatIsInHandIsNotToDo(t *testing.T) {
	store := spike(t)
	fixture.Start("retry", arena, "s0", 900).RetryOf("r0").Launch("arena-export-job", 901).Into(store)
	fixture.Start("by-hand", arena, "s1", 910).Launch("arena-export-job", 911).Into(store)
	fixture.Start("good", arena, "s2", 920).Job("arena-export-job", 921, 9, data.JobSucceeded).
		Succeed(931, "{}").Into(store)
	fixture.Start("skip", arena, "s4", 940).RetryOf("r4").Succeed(941, `{"status":"SKIPPED"}`).Into(store)
	alert, err := alerts.Find(shiftOf(store, 1000).Open, "r3")
	fixture.Must(t, err)
	store.AddRecord(data.Record{
		ID: "ack", Time: fixture.At(950), Who: "night", Action: data.ActionAck, Status: data.StatusDone,
		Alert: alert.ID, Level: "critical", Until: fixture.At(3600), Reason: "quota asked for",
	})

	shift := shiftOf(store, 1000)
	fixture.Equal(t, "what is left to do", part(t, shift, "Do next"),
		"1. **Retry** s4 in arena-export: "+refusal+". `headroom retry r4`")
	inHand := part(t, shift, "In hand")
	fixture.Contains(t, "the hand-over", inHand, "**Relaunched** 2 runs of arena-export, under way: s0, s1")
	fixture.Contains(t, "the hand-over", inHand, "**Acknowledged** by night until 01:00 (quota asked for): s3")
	fixture.Contains(t, "the hand-over", inHand, "**Recovered** 1 failed run")
}

func TestAnArmedRetryIsInHandUntilItLapsesOrIsLate(t *testing.T) {
	armed := func(run *store.Store) *store.Store {
		run.AddRecord(data.Record{
			ID: "wait", Time: fixture.At(1700), Who: "night", Action: data.ActionWait, Status: data.StatusWaiting,
			Run: "slow", Workflow: arena, Scene: "kitchen", Until: fixture.At(1830),
		})
		return run
	}
	running, failed := store.New(fixture.Policy(t)), store.New(fixture.Policy(t))
	fixture.Start("slow", arena, "kitchen", 0).Launch("arena-export-job", 60).Into(running)
	fixture.Start("slow", arena, "kitchen", 0).Fail(1750, `{"message":"no"}`).Into(failed)

	shift := shiftOf(armed(running), 1800)
	fixture.Contains(t, "in hand", part(t, shift, "In hand"), "**Retry armed** by night until 00:30: kitchen in arena-export is retried if it fails")
	fixture.Lacks(t, "to do", part(t, shift, "Do next"), "kitchen")
	lapsed := shiftOf(running, 1840)
	fixture.Lacks(t, "in hand once it has lapsed", part(t, lapsed, "In hand"), "armed")
	fixture.Contains(t, "to do once it has lapsed", part(t, lapsed, "Do next"), "kitchen")
	fixture.Contains(t, "to do, while no retry follows the failure", part(t, shiftOf(armed(failed), 1800), "Do next"), "kitchen")
}

func TestTenLinesAccountForEverything(t *testing.T) {
	store := store.New(fixture.Policy(t))
	for n := range 30 {
		fixture.Start(fmt.Sprint("f", n), fmt.Sprint("w", n), "", 0).Fail(float64(n+1), `{"message":"no"}`).Into(store)
	}
	fixture.Start("slow", arena, "kitchen", 0).Launch("arena-export-job", 60).Into(store)
	shift := shiftOf(store, 1800)
	shift.Renderer.Health = shift.Renderer.Health.WithError(data.Logging, os.ErrPermission)

	lines := strings.Split(part(t, shift, "Do next"), "\n")
	if len(lines) != 10 {
		t.Fatalf("got %d lines: %q", len(lines), lines)
	}
	fixture.Contains(t, "the hand-over", lines[0], "this report is incomplete")
	fixture.Contains(t, "the hand-over", lines[1],
		"kitchen: arena-export-job has used 97% of its 30m timeout, and runs out at 00:31")
	fixture.Contains(t, "the hand-over", lines[9], "23 more failed runs")
	fixture.Contains(t, "the hand-over", part(t, shift, "This report is incomplete"), "permission denied")
	fixture.Contains(t, "the hand-over", part(t, shift, "Timeline"), "6 earlier lines of alerts left out")
}

func TestTheLastLineSaysThatSomeOfItIsCritical(t *testing.T) {
	store := store.New(fixture.Policy(t))
	for n := range 12 {
		workflow := fmt.Sprint("w", n)
		fixture.Start(workflow, workflow, "", 0).Job("a-job", 1, 60, data.JobTimedOut).Fail(70, "").Into(store)
	}
	fixture.Contains(t, "the hand-over", part(t, shiftOf(store, 100), "Do next"),
		"**Also open, some of it critical:** 3 more failed runs")
}

func TestAPartialRunWithNoBrokenJobIsToDo(t *testing.T) {
	store := fixture.Store(fixture.Policy(t), fixture.Start("aaaa", "fan-out", "", 0).
		Succeed(60, `["ok",{"message":"KeyError: key not found: rows","tags":["KeyError","LookupError"]}]`))
	fixture.Contains(t, "the hand-over", part(t, shiftOf(store, 100), "Do next"),
		"in fan-out: KeyError: key not found: rows")
}

func TestABatchIsOneLineAndADoubtIsToDo(t *testing.T) {
	store := store.New(fixture.Policy(t))
	for n, status := range []data.Status{data.StatusLaunched, data.StatusLaunched, data.StatusIntent} {
		store.AddRecord(data.Record{
			ID: fmt.Sprint(n), Time: fixture.At(float64(60 + n)), Who: "night", Action: data.ActionRetry,
			Status: status, Workflow: arena, Scene: fmt.Sprint("s", n), Reason: "quota is back",
		})
	}
	shift := shiftOf(store, 600)
	fixture.Contains(t, "the hand-over", part(t, shift, "Timeline"),
		"**00:01** night: retry for s0, s1 in arena-export (launched; quota is back)")
	fixture.Contains(t, "the hand-over", part(t, shift, "Do next"),
		"**Check** whether this took effect: night: retry for s2")
}

func TestUsersTextStaysText(t *testing.T) {
	shift := shiftOf(fixture.Store(fixture.Policy(t), fixture.Start("$(x)`y`", "w", "s", 0).Fail(1, "{}")), 60)
	shift.Note = "first\n# second <b>\ntoken=hunter2hunter2"
	markdown := shift.Write().Markdown()
	fixture.Contains(t, "the hand-over", markdown, "\n> first\n> \\# second &lt;b&gt;\n")
	fixture.Lacks(t, "the hand-over", markdown, "hunter2")
	fixture.Lacks(t, "the hand-over", markdown, "headroom show")
}

func TestARecordThatSaysNothingStillHasALine(t *testing.T) {
	store := store.New(fixture.Policy(t))
	store.AddRecord(data.Record{ID: "anyone may write one to the mirror"})
	fixture.Contains(t, "the hand-over", part(t, shiftOf(store, 10), "Timeline"), "Jan 1 00:00")
}

func TestTheDeadlineIsTheWorkflowsWaitWhereThatComesFirst(t *testing.T) {
	p := fixture.Policy(t, "pipelines: {arena-export-pipeline: {stages: {arena-export: {timeout: 32m, wait: 30m}}}}")
	store := fixture.Store(p, fixture.Start("a", arena, "s", 0).Launch("arena-export-job", 0))
	fixture.Contains(t, "the hand-over", part(t, shiftOf(store, 1700), "Do next"),
		"its workflow stops waiting at 00:30")
}

func TestARaisedDeadlineIsAnOverrideWhileItsRunGoesOn(t *testing.T) {
	run := fixture.Start("a", arena, "s", 0).Launch("arena-export-job", 0)
	store := fixture.Store(fixture.Policy(t), run)
	store.AddRecord(data.Record{
		ID: "r", Action: data.ActionInPlace, Status: data.StatusDone, Time: fixture.At(60),
		Run: "a", Scene: "s", Who: "on-call", Change: "raise 30m → 1h",
	})
	fixture.Contains(t, "the hand-over", part(t, shiftOf(store, 100), "Overrides"), "s, by on-call at 00:01: raise 30m → 1h.")
	run.Succeed(200, "{}").Into(store)
	store.AddEntry(&data.Entry{Time: fixture.At(199), ExecutionID: "a", Job: &data.JobEvent{Name: "arena-export-job", State: data.JobSucceeded}})
	fixture.Equal(t, "the overrides once it has ended", part(t, shiftOf(store, 300), "Overrides"), "None.")
}
