package ui_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"headroom/data"
	"headroom/data/actions"
	"headroom/data/actions/override"
	"headroom/data/sandbox"
	"headroom/testdata/fixture"
	"headroom/testdata/harness"
)

const (
	backspace = "\x7f"
	ctrlO     = "\x0f"
	shiftTab  = "\x1b[Z"
	// fullDay is enough history for odds and advice.
	fullDay = 26 * time.Hour
)

// slowDesk is a jumpable desk whose launched runs take six minutes.
func slowDesk(t *testing.T, history time.Duration) (*harness.Desk, func(time.Duration)) {
	clock := fixture.RunningClock()
	options := sandbox.Options{
		History: history, Clock: clock.Now, LaunchTakes: 6 * time.Minute, Faults: []string{harness.FastQuota},
	}
	return harness.Serve(t, options).Desk("on-call", brisk), clock.Advance
}

// launched waits for the operator's one launch, and returns its run as Google has it.
func launched(t *testing.T, d *harness.Desk) (e data.Execution) {
	t.Helper()
	harness.Eventually(t, func() string {
		records, err := d.History.Records()
		fixture.Must(t, err)
		for _, r := range records {
			if r.Launched != "" {
				workflow := data.WorkflowRef{Location: r.Location, Name: r.Workflow}
				e, err = d.Client.Execution(t.Context(), workflow, r.Launched)
				fixture.Must(t, err)
				return ""
			}
		}
		return "nothing was launched"
	})
	return e
}

func replicatorTimeout(t *testing.T, d *harness.Desk) time.Duration {
	t.Helper()
	job, err := d.Client.CloudJob(t.Context(), harness.Location, "replicator-job")
	fixture.Must(t, err)
	return job.Timeout
}

func standOverride(t *testing.T, d *harness.Desk, timeout, lasts time.Duration) {
	t.Helper()
	usd := data.WorkflowRef{Location: harness.Location, Name: "usd-assembly-pipeline"}
	request := override.Request{Workflow: usd, Job: "replicator-job", Timeout: timeout, For: lasts}
	result := d.Apply(t.Context(), d.Override.Plan(t.Context(), request), actions.Consent{Force: true})
	fixture.Equal(t, result.Detail, result.OK(), true)
}

func TestARetryOfATimeoutOffersTheRaiseAndRestoresIt(t *testing.T) {
	t.Parallel()
	d, jump := slowDesk(t, fullDay)
	term := choose(open(t, d), "warehouse_010")
	term.Press("r").See("timed out at 30m").See("past jobs (").See("finished stages run again").See("partial outputs")
	term.See("Retry", "Raise to 55m…").Press("tab", "tab", "enter").See("task timeout: 30m → 55m")
	term.Press("esc").See("timed out at 30m")
	term.Press("tab", "tab", "enter").See("Skip finished stages…", "Force past the block").Press("tab", "tab", "enter").See("Why force it?")
	term.Press("a large scene", "enter").See("Relaunch of", "the timeout is restored once")
	fixture.Equal(t, "the timeout before the stage", replicatorTimeout(t, d), 55*time.Minute)
	term.Press("q").See("this lives in this console")
	jump(5*time.Minute + 30*time.Second)
	term.See("started with the new timeout of 55m").Lose("Relaunch of")
	fixture.Equal(t, "the timeout afterwards", replicatorTimeout(t, d), 30*time.Minute)
}

func TestTRaisesOnceAndForcingNeedsAReason(t *testing.T) {
	t.Parallel()
	d, _ := slowDesk(t, fullDay)
	t.Run("in the console", func(t *testing.T) {
		term := choose(open(t, d), "warehouse_010")
		term.Press("t").See("for", "once").See("The workflow waits only 30m")
		term.Press("enter").See("Force past the block").See("wipe the outputs")
		term.Press("tab", "tab", "enter").See("Why force it?").Press("enter").See("forcing needs a reason")
		fixture.Equal(t, "writes without a reason", d.Box.Writes(), 0)
		term.Press("a large scene", "enter").See("Relaunch of", "the timeout is restored once")
	})
	fixture.Equal(t, "the timeout once the console has ended", replicatorTimeout(t, d), 30*time.Minute)
	records, err := d.History.Records()
	fixture.Must(t, err)
	for _, record := range records {
		fixture.Equal(t, "the reason of "+string(record.Action), record.Reason, "a large scene")
	}
}

func TestAStandingOverrideIsWhatTStartsFromUntilItIsOverdueAndReverted(t *testing.T) {
	t.Parallel()
	d, jump := slowDesk(t, fullDay)
	term := open(t, d).Press("3", "tab", "tab").See("replicator", "tight")
	standOverride(t, d.Box.Desk("colleague", unhurried), 55*time.Minute, time.Minute)
	term.See("replicator-job", "has 55m").See("No stage with enough history")
	choose(term.Press("1"), "warehouse_010")
	term.Press("t").See("It is 55m now").Press("esc")
	term.Press("U").See("No override is overdue")
	jump(2 * time.Minute)
	term.Press("esc", "/", "overdue", "enter").See("▸", "WARN", "replicator-job", "still has 55m").See("U revert").Press("U").See("55m → 30m")
	term.Press("tab", "enter").See("now has a timeout of 30m").Lose("still has 55m")
}

func TestAFailedCanarySparesTheBatchWhichThenCountsWork(t *testing.T) {
	t.Parallel()
	d := newDesk(t, time.Second)
	d.Box.Break("run-429")
	term := open(t, d).Press("2").See("▸", "arena-export", "429")
	term.Press("r").See("5 of 5", "one as a canary").See("5 runs: arena-export-job has had no good start")
	fixture.Equal(t, "times that the warning is shown", strings.Count(term.Screen(), "has had no good start"), 1)
	term.Press("tab", "enter").See("Batch: 1 of 5 launched", "the canary failed")
	fixture.Equal(t, "launches", launches(d), 1)
	term.See("▸", "6", "arena-export").Press("r").See("Retry 5 runs").See("1 earlier attempt")
	term.See("Force the 1 blocked").Press(shiftTab, "enter").See("Retry 5 runs, forced")
	term.Press("tab", "enter").See("Why force it?").Press("esc").See("Retry 5 runs, forced")
}

func TestAWaitIsShownCanBeCancelledAndGoesWhenTheRunHasFailed(t *testing.T) {
	t.Parallel()
	d, jump := slowDesk(t, harness.ShortHistory)
	term := choose(open(t, d), "loft_002")
	wait := func() {
		term.Press("r").See("Retry only if it fails")
		term.Press("tab", "tab", "enter").See("Will retry training loft_002 if it fails: keep this console open")
	}
	wait()
	term.Press("q").See("this lives in this console")
	term.Press("X").See("Stop 1").Press("tab", "enter").See("the wait was cancelled").Lose("Will retry")
	fixture.Equal(t, "launches after cancelling", launches(d), 0)
	wait()
	jump(20 * time.Minute)
	fixture.Equal(t, "the run that it retries", launched(t, d).RetryOf, d.Scene("loft_002").ID)
}

func TestNoRetryIsOfferedThatCouldNeverGoAhead(t *testing.T) {
	t.Parallel()
	term := choose(open(t, newDesk(t, time.Minute)), "kitchen_014").Press("t", "enter").See("blocked", "waits only 30m")
	term.See("Stop and relaunch…").Lose("Retry only if it fails").Press("tab", "enter")
	term.See("cancel the run").Lose("Retry only if it fails")
}

func TestAWrongBucketIsEditedInPlace(t *testing.T) {
	t.Parallel()
	d := newDesk(t, time.Minute)
	old := d.Scene("garage_007")
	term := choose(open(t, d), "garage_007")
	term.Press("e").See("▸", "data.bucket", "demo-scenes").Press("other", "enter")
	term.See(`- data.bucket: "demo-scenes"`).See(`+ data.bucket: "other"`)
	term.Press("esc").See("▸", "data.bucket", "other").Press("-2", "enter").See(`+ data.bucket: "other-2"`)
	term.See("blocked", "gs://other-2 does not exist").Press("tab", "enter").See("Why force it?")
	term.Press("it is being made", "enter")
	e := launched(t, d)
	fixture.Equal(t, "the argument", e.Argument, strings.Replace(old.Argument, "demo-scenes", "other-2", 1))
	fixture.Equal(t, "the run that it retries", e.RetryOf, old.ID)
}

func TestInvalidJSONInAFormIsShownWithItsPlaceAndKept(t *testing.T) {
	t.Parallel()
	d := newDesk(t, time.Minute)
	term := choose(open(t, d), "lab_030").Press("e").See("wandb_api_key", "***")
	term.Press("tab", "tab", "tab", "48o", "enter")
	term.See("episode_count: invalid JSON at line 1, column 3").See("▸", "48o")
	term.Press(backspace, "0", "enter").See("+ episode_count: 480").Press("tab", "enter")
	want := strings.Replace(d.Scene("lab_030").Argument, "240", "480", 1)
	fixture.Equal(t, "the argument", launched(t, d).Argument, want)
}

func TestTheEditorSeesNoSecretAndLosesNoText(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	editor, seen := filepath.Join(folder, "editor"), filepath.Join(folder, "seen")
	// The first go leaves a comma too many, and the second takes it away.
	script := "#!/bin/sh\ncp \"$1\" " + seen + "\nsed -e 's/480,,/480,/' -e 's/240,/480,,/' " + seen + " >\"$1\"\n"
	fixture.Must(t, os.WriteFile(editor, []byte(script), 0o700))
	d := newDesk(t, time.Minute)
	term := choose(openWith(t, d, map[string]string{"EDITOR": editor}), "lab_030")
	term.Press("e").See("opens $EDITOR").Press(ctrlO).See("invalid JSON at line 5, column 24").See("5", "480,,")
	term.Press("enter").See("+ episode_count: 480")
	given, err := os.ReadFile(seen)
	fixture.Must(t, err)
	fixture.Equal(t, "the editor saw the secret", strings.Contains(string(given), "demo-not-a-real-key"), false)
	term.Press("esc").See("opens $EDITOR").See("episode_count", "480").Press("enter").See("+ episode_count: 480").Press("tab", "enter")
	want := strings.Replace(d.Scene("lab_030").Argument, "240", "480", 1)
	fixture.Equal(t, "the argument", launched(t, d).Argument, want)
}

func TestANewRunFromAnEarlierOneTakesSixKeys(t *testing.T) {
	t.Parallel()
	d := newDesk(t, time.Minute)
	term := choose(open(t, d), "lab_030")
	term.Press("n", "8", "h", "enter").See("Launch").Press("tab", "enter")
	e := launched(t, d)
	want := strings.TrimSuffix(d.Scene("lab_030").Argument, "}") + `,"timeout_override_seconds":28800}`
	fixture.Equal(t, "the argument", e.Argument, want)
	fixture.Equal(t, "the run that it retries", e.RetryOf, "")
}

func TestOneFormChangesTheTimeoutAndTheArgumentTogether(t *testing.T) {
	t.Parallel()
	d := newDesk(t, time.Minute)
	term := choose(open(t, d), "lab_030").Press("r").See("Change…").Press(shiftTab, "enter").See("▸ job_id")
	term.Press(shiftTab, shiftTab, shiftTab, shiftTab).See("▸ timeout")
	term.Press("5h", "tab", "more data", "tab", "tab", "tab", "tab", "tab", "tab").See("▸ episode_count")
	term.Press("480", "enter").See("+ episode_count: 480").See("Relaunch").Press("tab", "enter")
	e := launched(t, d)
	fixture.Equal(t, "the timeout", data.Argument(e.Argument).Seconds("timeout_override_seconds"), 5*time.Hour)
	fixture.Equal(t, "the edit", data.Argument(e.Argument).Get("episode_count"), "480")
	fixture.Equal(t, "the run that it retries", e.RetryOf, d.Scene("lab_030").ID)
}

func TestAMoveThatIsTickedInTheFormHasItsOwnPlanBeforeTheRetry(t *testing.T) {
	t.Parallel()
	d := newDesk(t, time.Minute)
	term := choose(open(t, d), "office_005").Press("e").See("Retry with changes")
	term.Press(shiftTab, "space", shiftTab, "space").See("unblock", "[x]").See("roll back", "[x]")
	term.Press("tab", "space").See("roll back", "[ ]").Press("enter").See("Unblock a retry").See("Set aside")
	fixture.Equal(t, "writes before the button", d.Box.Writes(), 0)
	term.Press("tab", "enter").See("moved 1 object").See("[ Go back ]", "Retry")
	fixture.Equal(t, "launches before the retry's button", launches(d), 0)
	term.Press("tab", "enter")
	fixture.Equal(t, "the run that it retries", launched(t, d).RetryOf, d.Scene("office_005").ID)
}

func TestNothingIsMovedForARetryWhoseEditIsBlocked(t *testing.T) {
	t.Parallel()
	d := newDesk(t, time.Minute)
	term := choose(open(t, d), "office_005").Press("e").See("▸ data.bucket")
	term.Press("no-such-bucket", shiftTab, shiftTab, "space").See("unblock", "[x]")
	term.Press("enter").See("blocked", "no-such-bucket").Lose("Unblock a retry")
	fixture.Equal(t, "writes", d.Box.Writes(), 0)
}

func TestAnOverrideThatRelaunchesNothingDropsNoChoice(t *testing.T) {
	t.Parallel()
	term := choose(open(t, newDesk(t, time.Minute)), "warehouse_010")
	term.Press("t", "tab", "2h", "tab", "tab", "space", "enter").See("relaunches nothing, so it cannot also")
	term.Press("space", "enter").See("Revert by", "2h from now")
}

func TestARunThatEndsUnderTheDialogIsNotRetriedAsIfItHadFailed(t *testing.T) {
	t.Parallel()
	d := newDesk(t, time.Minute)
	term := choose(open(t, d), "loft_002").Press("t", "8h", "enter").See("Retry only if it fails")
	result := d.Apply(t.Context(), d.Cancel.Plan(t.Context(), d.Scene("loft_002"), true), actions.Consent{})
	fixture.Equal(t, result.Detail, result.OK(), true)
	term.Press("tab", "tab", "enter").See("the run has ended since the plan was shown")
	fixture.Equal(t, "launches", launches(d), 0)
}

func TestUndoFromTheJournal(t *testing.T) {
	t.Parallel()
	d := newDesk(t, time.Minute)
	term := choose(open(t, d), "office_005")
	term.Press("u").See("Set aside").Press("tab", "enter").See("moved 1 object")
	term.Press("4").See("▸", "unblock").See("U undo").Press("U").See("Put back").Press("tab", "enter")
	term.See("undo", "done").See("put back 1 object") // the plan has those words too, so they alone do not show the end
	term.Press("g").See("▸", "undo").Lose("U undo").Press("U").See("This cannot be undone")
	standOverride(t, d, 20*time.Minute, time.Hour)
	term.See("job_override", "done").Press("g").See("▸", "job_override")
	term.Press("U").See("20m → 30m").Press("tab", "enter").See("now has a timeout of 30m")
}

func TestAColleaguesAcknowledgementAndLaunchAreNamed(t *testing.T) {
	t.Parallel()
	d := newDesk(t, time.Minute)
	theirs := choose(open(t, d.Box.Desk("colleague", unhurried)), "warehouse_010")
	theirs.Press("a", "mine now", "enter").See("acknowledged")
	term := choose(open(t, d), "warehouse_010").See("acknowledged by colleague", "mine now")
	term.Press("r").See("warning", "acknowledged by colleague: mine now").See("Retry", "Go back")
	theirs.Press("r").See("Retry", "Go back").Press("tab", "enter").See("launched")
	harness.Eventually(t, func() string {
		return harness.Unless(len(d.Feed.View().Records) == 2, "the colleague's launch is not mirrored")
	})
	term.Press("tab", "enter").See("refused: since the plan was shown").See("colleague, is already active")
}

func TestALongerTimeoutCanWaitForTheRunToFail(t *testing.T) {
	t.Parallel()
	d, jump := slowDesk(t, harness.ShortHistory)
	term := choose(open(t, d), "loft_002").Press("t", "8h", "enter").See("Stop and relaunch", "Retry only if it fails")
	term.Press("tab", "tab", "enter").See("Will retry training loft_002 if it fails: keep this console open")
	term.Press("H").See("Do next").Press("ctrl+f").See("Retry armed", "loft_002")
	jump(20 * time.Minute)
	argument := data.Argument(launched(t, d).Argument)
	fixture.Equal(t, "the timeout", argument.Seconds("timeout_override_seconds"), 8*time.Hour)
	fixture.Equal(t, "cancellations", d.Box.Calls()["executions/CancelExecution"], 0)
}

func TestTwoConsolesRaiseOneJobAndTheLastRestoresIt(t *testing.T) {
	t.Parallel()
	d, _ := slowDesk(t, fullDay)
	raise := func(d *harness.Desk, filter string) *harness.Terminal {
		term := open(t, d).Press("/", filter, "enter").See("1 of").See("▸", "usd-assembly")
		term.Press("t").See("timeout of replicator-job").Press("tab", "tab", "large", "enter").See("Force past the block")
		return term.Press("tab", "tab", "enter").See("the timeout is restored once")
	}
	stop := func(term *harness.Terminal) { term.Press("X").See("Stop 1").Press("tab", "enter").Lose("Relaunch of") }
	mine := raise(d, "scene:warehouse_010")
	theirs := raise(d.Box.Desk("colleague", unhurried), "stage:replicator outcome:timed_out !scene:warehouse_010")
	stop(mine)
	fixture.Equal(t, "the timeout while one needs it", replicatorTimeout(t, d), 55*time.Minute)
	stop(theirs)
	fixture.Equal(t, "the timeout after both", replicatorTimeout(t, d), 30*time.Minute)
}

func TestALaunchThatWasNotReadBackCanBeForcedFromTheNextPlan(t *testing.T) {
	t.Parallel()
	d := newDesk(t, time.Minute, "actions: {agree_within: 300ms}")
	term := choose(open(t, d), "garage_007")
	d.Box.Break("late=90s")
	term.Press("r").See("[ Go back ]", "Retry").Lose("Force past the block").Press("tab", "enter").See("could not be read back")
	term.Press("r").See("Retry when ready", "Force past the block").Press("tab", "tab", "tab", "enter").See("This passes: the last launch")
	term.Press("Logging is down", "enter")
	harness.Eventually(t, func() string {
		return harness.Unless(d.Box.Calls()["executions/CreateExecution"] == 1, "nothing was launched:\n"+term.Screen())
	})
}
