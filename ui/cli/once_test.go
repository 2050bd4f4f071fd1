package cli

import (
	"os"
	"strings"
	"testing"
	"time"

	"headroom/data"
	"headroom/data/actions"
	"headroom/data/sandbox"
	"headroom/testdata/fixture"
	"headroom/testdata/harness"
)

const (
	replicatorJob = "replicator-job"
	// The replicator is the fifth of six stages, so a run that takes six minutes starts it after four.
	slowLaunch = 6 * time.Minute
	raiseOnce  = "override @warehouse_010 55m --once --force --yes"
)

func (s *shift) replicator() data.CloudJob {
	s.t.Helper()
	job, err := s.desk.Client.CloudJob(s.t.Context(), harness.Location, replicatorJob)
	fixture.Must(s.t, err)
	return job
}

func (s *shift) expectTimeout(when string, want time.Duration) {
	s.t.Helper()
	job := s.replicator()
	fixture.Equal(s.t, "the job's timeout "+when, job.Timeout, want)
	fixture.Equal(s.t, "an override is kept "+when, job.Override != data.JobOverride{}, want != 30*time.Minute)
}

func TestOnceOverridesRelaunchesAndRestores(t *testing.T) {
	t.Parallel()
	s := newShift(t, slowLaunch)
	s.run(1, "override @warehouse_010 55m --once --yes").
		says(t, "wipe the outputs", "Other launches in between get it too")
	fixture.Equal(t, "writes without force", s.desk.Box.Writes(), 0)

	once := s.start(raiseOnce).await("Following")
	s.expectTimeout("before the stage", 55*time.Minute)
	s.clock.Advance(5*time.Minute + 30*time.Second)
	once.exits(0, "replicator-job is back at 30m").says(t, "started with the new timeout of 55m, as Cloud Run confirms")
	s.expectTimeout("afterwards", 30*time.Minute)
	s.run(0, "journal -o json").says(t, `"action":"job_override","status":"done"`,
		`"action":"override","status":"launched"`,
		`"action":"job_revert","status":"done"`, `"action":"wait","status":"done"`)
}

// otherReplicatorFailure is a run whose replicator timed out, other than that of raiseOnce.
func (s *shift) otherReplicatorFailure() (other *data.Run) {
	for run := range s.desk.Feed.View().All() {
		job := actions.TimedOutJob(run)
		if job != nil && job.Name == replicatorJob && run.Scene != "warehouse_010" && run.Over() {
			other = run
		}
	}
	return other
}

func TestTwoAtOnceRestoreTheOriginalOnce(t *testing.T) {
	t.Parallel()
	s := newShiftWith(t, sandbox.Options{LaunchTakes: slowLaunch})
	other := s.otherReplicatorFailure()
	first, second := s.start(raiseOnce), s.elsewhere().start("override "+other.ID+" 45m --once --force --yes")
	first.await("Following")
	second.await("Following")
	s.expectTimeout("under both", 55*time.Minute)
	s.clock.Advance(5*time.Minute + 30*time.Second)
	both := first.exits(0, "Cloud Run confirms").stdout + second.exits(0, "Cloud Run confirms").stdout
	fixture.Equal(t, "times that the original was restored", strings.Count(both, "is back at 30m"), 1)
	s.expectTimeout("afterwards", 30*time.Minute)
}

func TestOnceLeavesAnOverrideWithoutALeaseInPlace(t *testing.T) {
	t.Parallel()
	s := newShift(t, slowLaunch)
	s.run(0, "override usd-assembly 40m --job replicator-job --force --yes")
	once := s.start(raiseOnce).await("Following")
	s.clock.Advance(5*time.Minute + 30*time.Second)
	once.exits(0, "keeps 40m under its other override")
	s.run(0, "override --revert --job replicator-job --yes")
	s.expectTimeout("after the revert", 30*time.Minute)
}

func TestOnceRestoresWhateverGoesWrong(t *testing.T) {
	t.Parallel()
	s := newShift(t, slowLaunch)
	s.desk.Box.Break("deny=CreateExecution")
	s.run(1, raiseOnce).says(t, "is back at 30m")
	s.expectTimeout("after a denied launch", 30*time.Minute)

	s.desk.Box.Break("no-act-as")
	before := s.launches()
	s.run(1, raiseOnce).says(t, "nothing was launched")
	fixture.Equal(t, "launches after a denied override", s.launches(), before)

	s.desk.Box.Break()
	once := s.start(raiseOnce).await("Following")
	fixture.Must(t, once.Process.Signal(os.Interrupt))
	once.exits(1, "is back at 30m").says(t, "so it may not get the new timeout")
	s.expectTimeout("after an interrupt", 30*time.Minute)
}

func TestARestoreThatFailsIsOverdueAtOnce(t *testing.T) {
	t.Parallel()
	s := newShift(t, slowLaunch)
	once := s.start(raiseOnce).await("Following")
	s.desk.Box.Break("no-act-as")
	s.clock.Advance(5*time.Minute + 30*time.Second)
	once.exits(1, "was not restored").says(t, "headroom override --revert --job replicator-job --endpoint")
	s.elsewhere().run(0, "alerts").says(t, "override_overdue")
}

func TestALiveHeadroomKeepsRenewingItsLease(t *testing.T) {
	t.Parallel()
	s := newShift(t, time.Hour)
	short := strings.Replace(harness.Fast, "actions: {", "actions: {once_lease: 2s, ", 1)
	fixture.Must(t, os.WriteFile(s.policy, []byte(short), 0o600))
	once := s.start(raiseOnce).await("Following")
	first := s.replicator()
	harness.Eventually(t, func() string {
		due := s.replicator().Overrides(s.desk.Policy)[0].RevertBy
		return harness.Unless(due.After(first.Overrides(s.desk.Policy)[0].RevertBy), "the lease was not renewed")
	})
	fixture.Equal(t, "when the timeout last changed", s.replicator().Override.Changed, first.Override.Changed)
	fixture.Must(t, once.Process.Signal(os.Interrupt))
	once.exits(1, "is back at 30m")
}

func TestAKilledOnceIsOverdueEverywhereAndOneActionRevertsIt(t *testing.T) {
	t.Parallel()
	s := newShift(t, time.Hour)
	other := s.elsewhere()
	once := s.start(raiseOnce).await("Following")
	s.run(0, "alerts").omits(t, "override_overdue")
	once.kill()
	s.expectTimeout("after the kill", 55*time.Minute)
	s.run(0, "alerts").says(t, "override_overdue", "replicator-job still has 55m in place of 30m", "was lost")

	s.clock.Advance(3*time.Minute + time.Second)
	other.run(0, "alerts").says(t, "override_overdue")
	other.run(0, "override --revert --job replicator-job --yes").says(t, "now has a timeout of 30m")
	s.expectTimeout("after the revert", 30*time.Minute)
	s.run(0, "alerts").omits(t, "override_overdue")
	fixture.Equal(t, "launches", s.launches(), 1)
}

func TestAKilledOncePagesAndTheNextActionRestoresItOnceItIsNotNeeded(t *testing.T) {
	t.Parallel()
	const anyAction = "cancel @loft_002 --yes"
	for why, passes := range map[string]func(s *shift, relaunch data.Execution){
		"has started the job": func(s *shift, _ data.Execution) { s.clock.Advance(150 * time.Second) },
		"has ended": func(s *shift, relaunch data.Execution) {
			fixture.Must(t, s.desk.Client.CancelExecution(t.Context(), relaunch.Ref(), relaunch.ID))
		},
	} {
		s := newShift(t, slowLaunch)
		other := s.elsewhere()
		s.start(raiseOnce).await("Following").kill()
		s.clock.Advance(3*time.Minute + 2*time.Second)
		other.run(0, "alerts -o json").says(t, `"kind":"override_overdue","level":"critical"`)
		other.run(0, "unblock @office_022 --yes")
		s.expectTimeout("while the relaunch needs it", 55*time.Minute)

		failed := s.desk.Scene("warehouse_010")
		query := data.ExecutionQuery{Label: data.LabelRetryOf, Value: failed.ID}
		fixture.Must(t, s.desk.Client.Executions(t.Context(), failed.Ref(), query, func(page []data.Execution) { passes(s, page[0]) }))
		writes := s.desk.Box.Writes()
		other.run(0, "alerts")
		other.run(0, anyAction+" --dry-run")
		other.run(1, anyAction+" --read-only")
		other.run(1, "cancel @loft_002")
		fixture.Equal(t, "writes of commands that may not write", s.desk.Box.Writes(), writes)

		other.run(0, anyAction).says(t, "replicator-job is back at 30m", why)
		s.expectTimeout("once the run "+why, 30*time.Minute)
	}
}

func TestALeaseWhoseRunNeverStartsTheStageIsRestoredAfterItsTime(t *testing.T) {
	t.Parallel()
	s := newShift(t, 24*time.Hour)
	short := strings.Replace(harness.Fast, "actions: {", "actions: {override_for: 10m, ", 1)
	fixture.Must(t, os.WriteFile(s.policy, []byte(short), 0o600))
	s.start(raiseOnce).await("Following").kill()
	s.clock.Advance(10*time.Minute + 2*time.Second)
	s.desk.Box.Break("no-act-as")
	s.elsewhere().run(0, "unblock @office_022 --yes").says(t, "was not restored", "roles/iam.serviceAccountUser")
	s.desk.Box.Break()
	s.elsewhere().run(0, "cancel @loft_002 --yes").says(t, "is back at 30m", "its time has passed")
}

func TestALeaseThatAnEarlierReleaseLeftIsRestoredAfterItsTime(t *testing.T) {
	t.Parallel()
	s := newShift(t, time.Minute)
	then := s.clock.Now().Add(-4*time.Hour + time.Minute)
	holds := `[{"id":"w","timeout_seconds":3300,"by":"earlier","due":"` + then.Format(time.RFC3339) + `"}]`
	written := data.JobOverride{Original: 30 * time.Minute, Since: then, Changed: then, By: "earlier", Overrides: holds}
	fixture.Must(t, s.desk.Client.SetJobTimeout(t.Context(), s.replicator(), 55*time.Minute, written))
	s.run(0, "unblock @office_022 --yes")
	s.expectTimeout("within its time", 55*time.Minute)
	s.clock.Advance(2 * time.Minute)
	s.run(0, "cancel @loft_002 --yes").says(t, "is back at 30m")
}

func TestARevertOfALeaseThatIsNoLongerNeededSucceeds(t *testing.T) {
	t.Parallel()
	s := newShift(t, slowLaunch)
	s.start(raiseOnce).await("Following").kill()
	s.clock.Advance(slowLaunch)
	s.run(0, "override --revert --job replicator-job --yes").says(t, "now has a timeout of 30m")
}

func TestAnOpenConsoleRestoresAKilledOnceWhenItsStageStarts(t *testing.T) {
	t.Parallel()
	s := newShift(t, slowLaunch)
	s.start(raiseOnce).await("Following").kill()
	s.clock.Advance(3*time.Minute + 2*time.Second)
	screen := harness.NewTerminal(t, 120, 30)
	console := onTerminal(t, screen, "HOME="+s.elsewhere().home, append([]string{"headroom"}, s.arguments("")...)...)
	screen.See("replicator-job", "still has 55m")
	s.expectTimeout("before the stage", 55*time.Minute)
	s.clock.Advance(150 * time.Second)
	screen.See("replicator-job is back at 30m").Press("q")
	fixture.Must(t, console.Wait())
	s.expectTimeout("afterwards", 30*time.Minute)
}

func TestAnOverrideHasATimeToRevertBy(t *testing.T) {
	t.Parallel()
	s := newShift(t, time.Minute)
	const override = "override arena-export 20m --job arena-export-job --yes"
	s.run(0, override).says(t, "revert by 4h from now")
	s.run(0, override+" --for 2m").says(t, "revert by 2m from now")
	s.elsewhere().run(0, "alerts").omits(t, "override_overdue")
	s.clock.Advance(2*time.Minute + 2*time.Second)
	s.elsewhere().run(0, "alerts -o json").says(t, `"kind":"override_overdue","level":"warning"`, "it is past its time")
	s.run(2, "override @lab_030 8h --for 1h").says(t, "goes with a DURATION and --job")
}

func TestAnOpenConsoleSeesAKilledOnceAndRevertsIt(t *testing.T) {
	t.Parallel()
	s := newShift(t, time.Hour)
	screen := harness.NewTerminal(t, 120, 30)
	console := onTerminal(t, screen, "HOME="+s.home, append([]string{"headroom"}, s.arguments("")...)...)
	once := s.start(raiseOnce).await("Following")
	screen.See("replicator-job", "for a relaunch")
	once.kill()
	screen.See("replicator-job", "still has 55m")
	s.elsewhere().run(0, "alerts").says(t, "override_overdue") // well before its lease has run out
	screen.Press("U").See("55m → 30m").Press("tab", "enter").See("now has a timeout of 30m").Press("q")
	fixture.Must(t, console.Wait())
	s.expectTimeout("after the revert", 30*time.Minute)
}

func TestQuittingTheConsoleSaysWhatBecameOfItsWait(t *testing.T) {
	t.Parallel()
	s := newShift(t, time.Hour)
	screen := harness.NewTerminal(t, 120, 30)
	program := append([]string{"headroom"}, s.arguments("--filter scene:loft_002")...)
	console := onTerminal(t, screen, "TZ=UTC", program...)
	screen.See("▸", "loft_002").Press("r").See("Retry only if it fails")
	screen.Press("tab", "tab", "enter").See("the run is still active;")
	screen.Press("\x03")
	fixture.Must(t, console.Wait())
	screen.See("headroom: Will retry", "the wait was cancelled; nothing was launched")
}

func TestAnOverrideThatTheFirstReleaseWroteFallsDueAndReverts(t *testing.T) {
	t.Parallel()
	s := newShift(t, time.Minute)
	then := s.clock.Now().Add(-5 * time.Hour)
	written := data.JobOverride{Original: 30 * time.Minute, Since: then, Changed: then, By: "earlier"}
	fixture.Must(t, s.desk.Client.SetJobTimeout(t.Context(), s.replicator(), 55*time.Minute, written))
	s.run(0, "alerts").says(t, "override_overdue", "set by earlier")
	s.run(0, "override usd-assembly --revert --job replicator-job --yes")
	s.expectTimeout("after the revert", 30*time.Minute)
}

func TestARevertSparesALeaseThatIsStillNeeded(t *testing.T) {
	t.Parallel()
	s := newShift(t, time.Hour)
	s.run(0, "override usd-assembly 40m --job replicator-job --force --yes")
	once := s.start(raiseOnce).await("Following")
	const revert = "override --revert --job replicator-job --yes"
	s.run(0, revert).says(t, "it keeps that until then", "this ends the override of 40m")
	s.expectTimeout("after the first revert", 55*time.Minute)
	s.run(0, revert).says(t, "it would lose that")
	s.expectTimeout("after the second", 30*time.Minute)
	fixture.Must(t, once.Process.Signal(os.Interrupt))
	once.exits(1, "has 30m, and nothing to restore")
}

func TestAKilledConsolesWaitLaunchesNothing(t *testing.T) {
	t.Parallel()
	s := newShift(t, time.Hour)
	screen := harness.NewTerminal(t, 120, 30)
	program := append([]string{"headroom"}, s.arguments("--filter scene:loft_002")...)
	console := onTerminal(t, screen, "HOME="+s.home, program...)
	screen.See("▸", "loft_002").Press("r").See("Retry only if it fails")
	screen.Press("tab", "tab", "enter").See("the run is still active;")
	fixture.Must(t, console.Process.Kill())
	fixture.Equal(t, "it ended well", console.Wait() == nil, false)
	s.clock.Advance(20 * time.Minute)

	screen = harness.NewTerminal(t, 120, 30)
	console = onTerminal(t, screen, "HOME="+s.home, program...)
	screen.See("The wait for run", "was lost", "launched nothing").Press("q")
	fixture.Must(t, console.Wait())
	fixture.Equal(t, "launches", s.launches(), 0)
}

func TestNoOtherPlanCountsOnALeaseForOneLaunch(t *testing.T) {
	t.Parallel()
	s := newShiftWith(t, sandbox.Options{LaunchTakes: slowLaunch})
	other := s.otherReplicatorFailure()
	s.start(raiseOnce).await("Following")
	s.run(0, "retry "+other.ID+" --dry-run").says(t, "the retry gets the same timeout").omits(t, "now gets 55m")
	s.run(0, "override "+other.ID+" 50m --once --force --dry-run").says(t, "restore 30m once")
}
