package ui_test

import (
	"context"
	"encoding/base64"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"headroom/data"
	"headroom/data/actions"
	"headroom/data/actions/launch"
	"headroom/data/diagnose"
	"headroom/data/sandbox"
	"headroom/testdata/fixture"
	"headroom/testdata/harness"
	"headroom/ui"
)

// open shows the console on a real screen of 80 by 24.
func open(t testing.TB, d *harness.Desk) *harness.Terminal { return openWith(t, d, nil) }

func openWith(t testing.TB, d *harness.Desk, environment map[string]string) *harness.Terminal {
	return openAdjusted(t, d, func(options *ui.Options) {
		options.Getenv = func(name string) string { return environment[name] }
	})
}

func openAdjusted(t testing.TB, d *harness.Desk, adjust func(*ui.Options)) *harness.Terminal {
	term := harness.NewTerminal(t, 80, 24)
	ctx, stop := context.WithCancel(context.Background())
	done := make(chan error)
	go func() {
		options := ui.Options{Projects: []ui.Project{{Name: sandbox.Project, Source: d.Feed.Reader, Actions: d.Actions}}, Badge: "DEMO", UTC: true}
		adjust(&options)
		done <- ui.Run(ctx, options, tea.WithInput(term.TTY), tea.WithOutput(term.TTY),
			tea.WithoutSignalHandler(), tea.WithEnvironment([]string{"TERM=xterm-256color"}))
	}()
	t.Cleanup(func() {
		stop()
		fixture.Must(t, <-done)
	})
	return term.See("DEMO", sandbox.Project).See("▸")
}

// The harness polls about fifty times faster than a real console. Most tests
// here need none of those rounds, which take a whole core under the race detector.
const (
	// unhurried suits a test whose changes come through the log's tail or its own actions.
	unhurried = "refresh: {publish: 50ms, sweep: 10s, discover: 5m, poll: 2s, tail_audit: 10s, slow: 10s}"
	// brisk suits a test that waits for a poll to find a change.
	brisk = "refresh: {publish: 50ms, sweep: 2s, discover: 5m, poll: 500ms, tail_audit: 5s, slow: 2s}"
)

func newDesk(t *testing.T, launchTakes time.Duration, overlays ...string) *harness.Desk {
	return harness.NewDesk(t, launchTakes, append([]string{unhurried}, overlays...)...)
}

// jumpable is a desk whose cloud can be moved on in time.
func jumpable(t *testing.T, faults ...string) (*harness.Desk, func(time.Duration)) {
	clock := fixture.RunningClock()
	options := sandbox.Options{History: harness.ShortHistory, Clock: clock.Now, Faults: append(faults, harness.FastQuota)}
	return harness.Serve(t, options).Desk("on-call", brisk), clock.Advance
}

func choose(term *harness.Terminal, scene string) *harness.Terminal {
	return term.Press("/", "scene:"+scene, "enter").See("/scene:"+scene, "1 of").See("▸", scene)
}

func launches(d *harness.Desk) int { return d.Box.Calls()["executions/CreateExecution"] }

func TestFindACriticalRunOverrideItAndSeeTheNewBudget(t *testing.T) {
	t.Parallel()
	d, jump := jumpable(t)
	term := open(t, d)
	fixture.Equal(t, "a bell for history", strings.Contains(term.Raw(), "\a\x1b]9;"), false)
	jump(30 * time.Second)
	term.See("CRIT", "training", "loft_002", "96%", "6h").See("CRITICAL:")
	harness.Eventually(t, func() string {
		rang := strings.Contains(term.Raw(), "\a\x1b]9;Headroom demo-project: ")
		return harness.Unless(rang, "no bell and notification")
	})

	term.Press("/", "level:critical pipeline:training outcome:running", "enter").See("1 of 1").See("▸", "loft_002")
	term.Press("t").See("A running job's timeout cannot be changed")
	term.Press("8h", "enter").See("timeout_override_seconds: unset → 28800").See("Project", sandbox.Project)
	term.See("[ Go back ]", "Stop and relaunch")
	term.Press("tab", "enter").See("started with the new timeout of 8h")
	term.Press("esc").See("training", "loft_002", "retry,", "of 8h")
	fixture.Equal(t, "launches", launches(d), 1)
}

func TestFromARetrySpikeToTheRetryableRuns(t *testing.T) {
	t.Parallel()
	d := newDesk(t, 2*time.Second)
	term := open(t, d).See("CRIT", "failed to start")
	term.Press("2").See("▸", "5", "arena-export", "retryable", "HTTP 429")
	term.See("1", "arena-export", "non_retryable", "HTTP 403").See("a retry")
	term.Press("r").See("Launches", "5 of 5")
	term.Press("tab", "enter").See("Batch: 5 of 5 launched, 5 seen to start")
	records, err := d.History.Records()
	fixture.Must(t, err)
	for _, record := range records {
		fixture.Equal(t, "the status of what was retried", diagnose.FailureOf(d.Feed.View().Run(record.Run), nil).Code, 429)
	}
	fixture.Equal(t, "retries", len(records), 5)
	term.Lose("Retry spike")
}

func TestNoSingleKeyChangesAnythingAndDialogsDefaultToGoingBack(t *testing.T) {
	t.Parallel()
	d := newDesk(t, time.Minute)
	term := choose(open(t, d), "garage_007")
	term.Press("r").See("[ Go back ]", "Retry").Press("y", "r", "enter").Lose("Go back")
	term.Press("x").See("already ended").Press("enter").Lose("Go back")
	fixture.Equal(t, "writes", d.Box.Writes(), 0)

	viewer := d.Box.Desk("viewer", unhurried)
	viewer.ReadOnly = true
	term = open(t, viewer).See("READ-ONLY")
	for _, key := range []string{"r", "e", "t", "n", "N", "x", "u", "b", "U", "a"} {
		term.Press(key).See("read-only", key+" is refused")
	}
}

func TestTheCursorAndMarksFollowTheirRows(t *testing.T) {
	t.Parallel()
	d := newDesk(t, time.Minute)
	term := open(t, d).Press("/", "arena category:retryable is:broken", "enter").See("/arena", "1 of 5")
	term.See("▸", "studio_004")
	term.Press("space", "space").See("▸", "kitchen_503").See("2 marked", "3 of 5")
	// A colleague's retry takes the first marked row out of the list.
	colleague := d.Box.Desk("colleague", unhurried)
	plan := colleague.Launch.Plan(t.Context(), launch.Request{Run: d.Scene("studio_004")})
	fixture.Equal(t, "launched", colleague.Apply(t.Context(), plan, actions.Consent{}).OK(), true)
	term.See("Unmarked 1 row").See("▸", "kitchen_503").See("*", "loft_011")
	term.Press("r").See("Retry 1 run").See("launch", "loft_011")
	term.Press("esc", "wheel").See("▸", "garage_007")
	term.Press("4").See("colleague", "retry", "launched")
}

func TestAWayThroughABlockedRetry(t *testing.T) {
	t.Parallel()
	d := newDesk(t, time.Minute)
	term := choose(open(t, d), "office_005")
	term.Press("r").See("blocked", "the run would skip").See("Unblock…", "Force past the block")
	term.Press("tab", "enter").See("Set aside").See("dwm/.dwm_complete")
	term.Press("tab", "enter").See("moved 1 object")
	term.See("[ Go back ]", "Retry").Press("tab", "enter").See("▸", "office_005", "retry,")
}

func TestAJobOverrideShowsOnTheBoard(t *testing.T) {
	t.Parallel()
	d := harness.NewDayDesk(t, time.Minute, unhurried)
	term := choose(open(t, d), "kitchen_014")
	term.Press("t").See("set on the Cloud Run job").See("past jobs timed out").Lose("Nearly all")
	term.Press("45m", "tab").See("once: relaunch this run").Press("2h", "tab", "large scenes", "enter").See("Revert by", "2h from now").See("blocked", "waits only 30m")
	term.Press("G").See("connector_params:").Press("tab", "enter")
	term.See("↑ replicator-job in us-central1 has 45m in place of 30m", "ago by").See("on-call")
}

func TestAManualSubmission(t *testing.T) {
	t.Parallel()
	d := newDesk(t, time.Minute)
	term := open(t, d).Press("N").See("which pipeline").Press("/", "upsell", "enter").See("1 of 1")
	term.Press("enter").See("bucket", "demo-scenes")
	term.Press("tab", "厨房_1", "enter").See("bundle_tier is required")
	term.Press("tab", "pro", "tab", "40m", "enter").See("scene 厨").See("Launch")
	term.Press("tab", "enter").See("▸", "upsell", "厨", "of 40m")
}

func TestARunsEvidence(t *testing.T) {
	t.Parallel()
	d := newDesk(t, time.Minute)
	term := choose(open(t, d), "garage_007")
	term.Press("enter").See("HTTP 429").See("(retryable)").See("arena-export", "exhausted", "of 30m")
	// The page grows as its evidence arrives, so one press may not scroll far enough.
	for _, evidence := range []string{"arena/.failed", "5 of the policy's 5 retries", "after 4s, policy 4s"} {
		harness.Eventually(t, func() string {
			if strings.Contains(term.Screen(), evidence) {
				return ""
			}
			term.Press("j")
			return "the page does not show " + evidence
		})
	}
	term.Press("y").See("Copied")
	harness.Eventually(t, func() string {
		id := base64.StdEncoding.EncodeToString([]byte(d.Scene("garage_007").ID))
		return harness.Unless(strings.Contains(term.Raw(), "]52;c;"+id), "nothing was copied")
	})

	d.Box.Break("deny=storage")
	term.Press("ctrl+r").See("roles/storage.objectViewer").See("5 of the policy's 5 retries")
	choose(term.Press("esc", "esc"), "lab_030").Press("enter").Press("ctrl+f").See("run_training_job").Press("ctrl+f").See("Failure marker")
	term.Press("G").See(`"wandb_api_key": "***"`).Press("v").See("demo-not-a-real-key")
	term.Press("l").See("training", "processed batch 3 of 8").See("workflow", "training-job timed_out")
	term.Press("s", "s").See("WARNING and above").Lose("processed batch")
	term.Press("/", "configured", "enter").Lose("timed_out").See("The configured timeout")
}

func TestThePreviewTheDetailAndTheTimeoutDialogShowAJobsLastLogLine(t *testing.T) {
	t.Parallel()
	term := choose(open(t, newDesk(t, time.Minute)), "kitchen_014")
	term.Press("P").See("Last log line", "processed batch").See("replicator", "running", "█")
	term.Press("P").Lose("Last log line").Press("enter").See("Last log line", "processed batch")
	term.Press("t").See("Change the timeout of").See("│ Last log line", "processed batch")
	choose(term.Press("esc", "esc", "esc"), "café_017")
	term.Press("t").See("Give genie-sim-import-job a timeout").See("│ Last log line", "processed batch")
}

func TestAnAcknowledgementReachesColleagues(t *testing.T) {
	t.Parallel()
	d := newDesk(t, time.Minute)
	term := open(t, d).Press("2", "tab", "/", "spike", "enter").See("▸", "CRIT", "retry spike")
	term.Press("a", "quota asked for", "enter").See("acknowledged by on-call").Lose("Retry spike")
	open(t, d.Box.Desk("colleague", unhurried)).Press("2", "tab", "/", "spike", "enter").See("acknowledged by on-call", "quota asked for")
}

func TestWithoutLoggingTheBoardIsNeverCalm(t *testing.T) {
	t.Parallel()
	d, _ := jumpable(t, "deny=logging")
	term := open(t, d).See("INCOMPLETE").See("Logged jobs and their timeouts are missing")
	term.See("logs missing")
	term.Press("1", "tab").See("CRIT", "café_017") // Cloud Run still shows the work
	d.Box.Break()
	term.Lose("Logged jobs and their timeouts are missing").See("CRIT", "café_017")
}

func TestWithoutLoggingOrCloudRunNoLevelIsClaimed(t *testing.T) {
	t.Parallel()
	d, _ := jumpable(t, "deny=logging", "deny=run/", "deny=cloudbuild", "deny=container/", "deny=ListStepEntries", "deny=cloudscheduler")
	term := open(t, d).See("INCOMPLETE").Lose("critical").See("Cloud Run's executions and timeouts are missing")
	d.Box.Break()
	term.Press("ctrl+r").Lose("INCOMPLETE").See("CRIT", "café_017")
}

func TestTextFromAnArgumentNeverReachesTheTerminal(t *testing.T) {
	t.Parallel()
	d := newDesk(t, time.Minute, brisk)
	ref := data.WorkflowRef{Location: harness.Location, Name: "objects-pipeline"}
	_, err := d.Client.Launch(t.Context(), ref, `{"scene_id":"evil\u001b]0;owned\u0007\u009b2J"}`, nil)
	fixture.Must(t, err)
	term := choose(open(t, d), "evil").Press("enter").See("evil", "owned").Press("l").See("loading scene evil")
	fixture.Equal(t, "a title sequence reached the terminal", strings.Contains(term.Raw(), "\x1b]0;"), false)
	fixture.Equal(t, "an 8-bit control reached the terminal", strings.Contains(term.Raw(), "\u009b"), false)
}

func TestTheConsoleFollowsARunToItsCallbackAndAnswersIt(t *testing.T) {
	t.Parallel()
	d := newDesk(t, time.Minute)
	term := open(t, d).Press("/", "approval", "enter").See("▸", "approval", "to timeout").Press("enter")
	term.See("Step await_approval has awaited a callback for 35m").Press("enter").See("▸ ► await_approval")
	term.Press("A").See("Copy URL").Press("tab", "tab", "enter").See("Copied: https://workflowexecutions")
	term.Press("A").See("Answer…").Press("tab", "enter", "{no", "enter").See("invalid JSON")
	term.Press(backspace, backspace, `"approved": true}`, "enter").See("Body", `{"approved":true}`)
	fixture.Equal(t, "answers before the button", d.Box.Calls()["executions/SendCallback"], 0)
	term.Press("tab", "enter").See("answered the callback").See("✓ await_approval").See("▸ ✓ done")
	term.Press("enter").See("work =", `"body":{"approved":true}`)
	fixture.Equal(t, "answers", d.Box.Calls()["executions/SendCallback"], 1)
}

func TestAMissedScheduleIsPausedResumedAndRun(t *testing.T) {
	t.Parallel()
	options := sandbox.Options{History: 2 * time.Hour, Faults: []string{harness.FastQuota}}
	d := harness.Serve(t, options).Desk("on-call", unhurried)
	term := open(t, d).See("CRIT", "usage-rollup", "missed every run since")
	term.Press("3", "/", "usage-rollup", "enter").See("▸", "CRIT", "usage-rollup").See("r run now", "e pause")
	term.Press("r").See("Run a schedule now").See("[ Go back ]", "Run now")
	term.Press("tab", "enter").Lose("CRIT")
	term.Press("e").See("Pause a schedule").Press("tab", "enter").See("Schedule start-usage-rollup", "paused")
	term.See("e resume").Press("e").See("Resume a schedule").Press("tab", "enter").Lose("paused")
	fixture.Equal(t, "attempts", d.Box.Calls()["cloudscheduler/RunJob"], 1)
}
