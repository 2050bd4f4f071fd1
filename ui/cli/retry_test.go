package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"headroom/data/actions"
	"headroom/data/actions/launch"
	"headroom/data/sandbox"
	"headroom/testdata/fixture"
)

const (
	arenaPipeline    = "arena-export-pipeline"
	trainingPipeline = "training-pipeline"
	retryTheSpike    = "retry @garage_007 @garage_008 @kitchen_503 @loft_011 @studio_004"
)

func TestARetryOfATimeoutSaysWhatItWouldWaste(t *testing.T) {
	t.Parallel()
	s := newShiftWith(t, sandbox.Options{})
	s.run(0, "retry @warehouse_010 --dry-run").says(t,
		"replicator-job timed out at 30m, and the retry gets the same timeout", "past jobs (",
		" 55m --once --endpoint ", "gives replicator more time",
		"finished stages run again: convert, simready, interactive, assembly, isaac-lab",
		"replicator left partial outputs in gs://demo-scenes/scenes/warehouse_010/replicator/")
	s.run(0, "retry @lab_030 --dry-run").says(t, "training-job timed out at 6h, and the retry gets the same timeout")
	s.run(0, "retry @lab_030 --dry-run --set timeout_override_seconds=28800 -o json").says(t, "and now gets 8h")

	s.run(0, "policy advise").says(t, "replicator", "is not known").omits(t, "up to")
	s.run(0, "override usd-assembly 55m --job replicator-job --force --yes")
	s.run(0, "retry @warehouse_010 --dry-run -o json").says(t, "and now gets 55m").omits(t, "same timeout", "not retryable")
	s.run(0, "policy advise").omits(t, "replicator")
}

func TestOneCanarySparesABatchFromAnOutage(t *testing.T) {
	t.Parallel()
	s := newShift(t, 400*time.Millisecond)
	s.desk.Box.Break("run-429")
	plan := s.run(1, retryTheSpike+" --yes").
		says(t, "5 runs: arena-export-job has had no good start", "the canary failed")
	fixture.Equal(t, "times that the shared warning is shown", strings.Count(plan.stderr, "so a retry may fail"), 1)
	fixture.Equal(t, "launches", s.launches(), 1)

	s.run(1, "retry --filter pipeline:arena+category:retryable+age<1h --dry-run").says(t, "Retry 5 runs", "4 of 5")

	s.run(1, "retry @garage_008 @kitchen_503 --parallel 2 --yes --wait").omits(t, "canary")
	fixture.Equal(t, "launches with --parallel", s.launches(), 3)
}

func TestTheWavesAfterAGoodCanaryFollowTheUsualRule(t *testing.T) {
	t.Parallel()
	s := newShift(t, 400*time.Millisecond)
	s.run(0, retryTheSpike+" --yes").says(t, "a canary first", "wave 1, 4 at a time: 1 of 5 done")
	fixture.Equal(t, "launches", s.launches(), 5)
}

func TestWhenReadyGoesOnceTheRunHasFailed(t *testing.T) {
	t.Parallel()
	s := newShift(t, time.Minute)
	waiting := s.start("retry @loft_002 --when-ready --yes --reason overnight").await("at most: the run is still")
	s.elsewhere().run(1, "retry @loft_002 --dry-run").says(t, "is waiting to retry if it fails: overnight")
	s.elsewhere().run(0, "runs --filter scene:loft_002").says(t, "is waiting to retry if it fails")
	fixture.Equal(t, "launches while the run is active", s.launches(), 0)
	s.clock.Advance(20 * time.Minute)
	waiting.exits(0, "launched ").says(t, "lives in this process", "It was ready, with this plan")
	fixture.Equal(t, "launches", s.launches(), 1)
}

func TestWhenReadySaysThatARunGoesOnPastAFailedJob(t *testing.T) {
	t.Parallel()
	s := newShift(t, time.Minute)
	waiting := s.start("retry @kitchen_014 --when-ready --yes").await("at most: the run is still")
	s.clock.Advance(7 * time.Minute)
	waiting.await("replicator has failed and the run goes on")
	fixture.Equal(t, "launches while the run is active", s.launches(), 0)
	s.clock.Advance(time.Hour)
	waiting.exits(0, "launched ")
}

func TestWhenReadyGoesOnceTheJobHasStopped(t *testing.T) {
	t.Parallel()
	s := newShift(t, time.Minute)
	waiting := s.start("retry @warehouse_003 --when-ready --yes").await("at most: ")
	s.run(0, "cancel @warehouse_003 --jobs --yes")
	waiting.exits(0, "launched ").says(t, "is still at work")
	fixture.Equal(t, "launches", s.launches(), 1)
}

func TestWhenReadyGoesOnceTheProviderIsBack(t *testing.T) {
	t.Parallel()
	for name, comeBack := range map[string]func(*shift){
		"another run starts the job": func(s *shift) { s.run(0, "retry @garage_008 --yes") },
		"nothing fails for a while":  func(s *shift) { s.clock.Advance(5 * time.Minute) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newShift(t, time.Second)
			waiting := s.start("retry @garage_007 --when-ready --yes").await("at most: arena-export-job has yet to")
			fixture.Equal(t, "launches meanwhile", s.launches(), 0)
			comeBack(s)
			waiting.exits(0, "It was ready")
		})
	}
}

func TestWhenReadyLaunchesNothingUnlessTheRunFailsInTime(t *testing.T) {
	t.Parallel()
	for lastWords, test := range map[string]struct {
		line string
		then func(*shift, *process)
		// launches are those that then makes.
		launches int
	}{
		"the run succeeded, so there is nothing to retry": {
			line: "@café_017", then: func(s *shift, _ *process) { s.clock.Advance(3 * time.Minute) },
		},
		"it was not ready within 1m": {
			line: "@loft_002 --within 1m", then: func(s *shift, _ *process) { s.clock.Advance(2 * time.Minute) },
		},
		"the run did not fail, but ended as cancelled": {
			line: "@loft_002", then: func(s *shift, _ *process) { s.run(0, "cancel @loft_002 --jobs --yes") },
		},
		"the run was retried meanwhile": {
			line:     "@loft_002",
			then:     func(s *shift, _ *process) { s.elsewhere().run(0, "retry @loft_002 --force --yes") },
			launches: 1,
		},
		"the wait was cancelled": {
			line: "@loft_002", then: func(s *shift, p *process) { fixture.Must(s.t, p.Process.Signal(os.Interrupt)) },
		},
	} {
		t.Run(lastWords, func(t *testing.T) {
			s := newShift(t, time.Minute)
			waiting := s.start("retry --when-ready --yes " + test.line).await("at most: ")
			test.then(s, waiting)
			waiting.exits(1, lastWords)
			fixture.Equal(t, "launches", s.launches(), test.launches)
			s.run(0, "journal").says(t, lastWords).omits(t, "waiting ")
		})
	}
}

func TestWhenReadyNeverForces(t *testing.T) {
	t.Parallel()
	s := newShift(t, time.Minute)
	s.run(2, "retry @loft_002 --when-ready --force --yes").says(t, "never forces")
	s.run(1, "retry @atrium_018 --when-ready --yes").says(t, "waiting would not change that")
	s.run(0, "retry @loft_002 --when-ready --dry-run")
	s.run(1, "retry @loft_002 --when-ready --yes --read-only")
	fixture.Equal(t, "writes", s.desk.Box.Writes(), 0)
}

func TestAKilledWaitLaunchesNothingAndIsKnownToBeLost(t *testing.T) {
	t.Parallel()
	s := newShift(t, time.Minute)
	waiting := s.start("retry @loft_002 --when-ready --yes").await("at most: ")
	s.run(0, "journal").says(t, "waiting").omits(t, "was lost")
	waiting.kill()
	s.clock.Advance(20 * time.Minute)
	s.run(0, "runs --filter scene:loft_002").says(t, "was lost", "launched nothing").omits(t, "is waiting")
	fixture.Equal(t, "launches", s.launches(), 0)

	s.run(0, "retry @loft_002 --yes").omits(t, "is waiting")
	s.run(0, "runs --filter scene:loft_002").omits(t, "was lost")
	s.elsewhere().run(0, "journal").says(t, "the Headroom that was waiting has ended, and launched nothing")
}

func TestAnEditChangesOnlyWhatItNames(t *testing.T) {
	t.Parallel()
	s := newShift(t, time.Minute)
	old := s.desk.Scene("lab_030")
	e, printed := s.launch(trainingPipeline,
		"retry @lab_030 --set episode_count=480 --set wandb_api_key=another-secret --set note.by=me --unset scene_id")
	want := strings.NewReplacer("240", "480", `"demo-not-a-real-key"`, `"another-secret","note":{"by":"me"}`,
		`"scene_id":"lab_030",`, "").Replace(old.Argument)
	fixture.Equal(t, "the argument", e.Argument, want)
	fixture.Equal(t, "the run that it retries", e.RetryOf, old.ID)
	printed.says(t, "- episode_count: 240", "+ episode_count: 480", `- scene_id: "lab_030"`, `+ wandb_api_key: "***"`).
		omits(t, "another-secret", "demo-not-a-real-key")
	s.run(0, "journal -o json").says(t, `"change":"edited scene_id, episode_count, wandb_api_key, note"`).
		omits(t, "another-secret")
}

func TestDataThatWasShownMaskedKeepsItsSecrets(t *testing.T) {
	t.Parallel()
	s := newShift(t, time.Minute)
	old := s.desk.Scene("lab_030").Argument
	shown := strings.NewReplacer("demo-not-a-real-key", "***", ",", ",\n  ", "240", "480").Replace(old)
	file := filepath.Join(s.home, "argument.json")
	fixture.Must(t, os.WriteFile(file, []byte(shown), 0o600))
	e, _ := s.launch(trainingPipeline, "retry @lab_030 --data=@"+file)
	fixture.Equal(t, "the argument", e.Argument, strings.Replace(old, "240", "480", 1))

	s.run(1, `retry @lab_030 --dry-run --data {"renamed_key":"***"}`).
		says(t, "still has *** in place of a secret, so give its whole value")
	s.run(2, `retry @lab_030 --dry-run --data {"a":1,}`).says(t, "line 1, column 8")
	s.run(2, "retry @lab_030 --dry-run --set bucket").says(t, "is not PATH=VALUE")
	s.run(1, "retry @garage_007 --dry-run --unset data.buckett").says(t, "has no data.buckett to unset")
	s.run(1, "retry @garage_007 --dry-run --unset data.bucket").says(t, "needs data.bucket")
}

func TestAnEditToAnotherSceneRecoversNothing(t *testing.T) {
	t.Parallel()
	s := newShift(t, time.Minute)
	e, printed := s.launch(arenaPipeline, "retry @garage_007 --set data.name=scenes/other/usd/.usd_complete")
	fixture.Equal(t, "the run that it retries", e.RetryOf, "")
	printed.says(t, "the scene changes, so this is a new run")
}

func TestSubmitStartsAnyWorkflow(t *testing.T) {
	t.Parallel()
	s := newShift(t, time.Minute)
	e, _ := s.launch("mailer", `submit mailer --data {"n":9007199254740993}`)
	fixture.Equal(t, "the argument", e.Argument, `{"n":9007199254740993}`)
	e, _ = s.launch("blueprint-healthcheck", "submit blueprint-healthcheck")
	fixture.Equal(t, "the argument when none is given", e.Argument, "{}")

	e, _ = s.launch(trainingPipeline, "submit training --like @lab_030 --timeout 8h")
	want := strings.TrimSuffix(s.desk.Scene("lab_030").Argument, "}") + `,"timeout_override_seconds":28800}`
	fixture.Equal(t, "the argument from an earlier run", e.Argument, want)
	fixture.Equal(t, "the run that it retries", e.RetryOf, "")
	s.run(1, "submit trainning --yes").says(t, "there is no pipeline")
}

func TestColleaguesAreNamed(t *testing.T) {
	t.Parallel()
	s := newShift(t, time.Minute)
	run := s.desk.Scene("lab_023")
	s.run(0, "ack "+run.ID+" --note mine-now --yes")
	other := s.elsewhere()
	other.run(0, "runs --filter scene:lab_023").says(t, "acknowledged by ", "mine-now")
	other.run(1, "retry @lab_023 --dry-run").says(t, "acknowledged by ", "mine-now")
	other.run(0, "unblock @lab_023 --dry-run").says(t, "acknowledged by ", "mine-now")
	s.run(0, "ack retry_spike --note quota-asked --yes")
	other.run(0, "retry @garage_008 --dry-run").says(t, "acknowledged by ", "quota-asked")

	plan := s.desk.Launch.Plan(t.Context(), launch.Request{Run: s.desk.Scene("garage_007")})
	fixture.Equal(t, "the colleague launched", s.desk.Apply(t.Context(), plan, actions.Consent{}).OK(), true)
	s.run(1, "retry @garage_007 --yes").says(t, " by colleague, is already active")
}

func TestAPrintedUndoCommandReachesTheSameProject(t *testing.T) {
	t.Parallel()
	s := newShift(t, time.Minute)
	for _, line := range []string{"unblock @office_005", "override arena-export 20m --job arena-export-job"} {
		printed := strings.Split(s.run(0, line+" --yes").stdout, "`")
		command := strings.Fields(printed[1])
		undone := invoke(t, &app{}, s.home, append(command[1:], "--yes")...)
		fixture.Equal(t, printed[1]+": "+undone.stderr, undone.status, 0)
	}
}

func TestAnEditToABucketThatDoesNotExistIsBlocked(t *testing.T) {
	t.Parallel()
	s := newShift(t, time.Minute)
	const missing = "the bucket gs://typo does not exist"
	s.run(1, "retry @garage_007 --set data.bucket=typo --yes").says(t, missing, "--force passes this")
	s.run(1, "retry @garage_007 --set data.bucket=typo --when-ready --yes").says(t, "waiting would not change that")
	fixture.Equal(t, "launches", s.launches(), 0)
	s.run(0, `submit mailer --data {"bucket":"typo"} --dry-run`).says(t, "warning", missing)
	s.run(0, `submit mailer --data {"bucket":"demo-scenes"} --dry-run -o json`).says(t, "gs://demo-scenes exists")

	s.desk.Box.Break("deny=storage")
	s.run(0, "retry @garage_007 --set data.bucket=typo --dry-run").says(t, "unchecked").omits(t, missing)
}

func TestARetryOfATimeoutKnowsHowLongTheWorkflowWaits(t *testing.T) {
	t.Parallel()
	s := newShift(t, time.Minute)
	s.run(0, "retry @warehouse_010 --dry-run").says(t, "The workflow waits only 30m, so a longer timeout needs a patch, or force")
	s.run(0, "override usd-assembly 55m --job replicator-job --force --yes")
	s.run(0, "retry @warehouse_010 --dry-run").
		says(t, "warning   replicator-job timed out at 30m, and now gets 55m, but the workflow waits only 30m")
}

func TestAHintCanBeTypedAsItIsAndDropsNoEdit(t *testing.T) {
	t.Parallel()
	s := newShift(t, time.Minute)
	id := s.desk.Scene("warehouse_010").ShortID()
	s.run(0, "retry @warehouse_010 --dry-run").says(t, "`headroom rollback "+id+" --endpoint ")
	s.run(0, "retry @warehouse_010 --set note=x --dry-run").says(t, "--once --set … --endpoint ", "repeat the edit")
}

func TestAPlanToWaitSaysForWhatAndHowLong(t *testing.T) {
	t.Parallel()
	s := newShift(t, time.Minute)
	s.run(0, "retry @loft_002 --when-ready --within 2h --dry-run").
		says(t, "It waits, for at most 2h, because the run is still active").omits(t, "--cancel")
}

func TestNobodyWaitsForAMarkerToGo(t *testing.T) {
	t.Parallel()
	s := newShift(t, time.Minute)
	s.run(1, "retry @office_005 --dry-run").says(t, "the marker").omits(t, "--when-ready")
	s.run(1, "retry @office_005 --when-ready --dry-run").says(t, "waiting would not change that")
}

func TestABatchDoesNotChangeScenes(t *testing.T) {
	t.Parallel()
	s := newShift(t, time.Minute)
	s.run(1, "retry @garage_007 @garage_008 --set data.name=scenes/other/usd/.usd_complete --force --yes").
		says(t, "Retry 2 runs", "a batch only retries")
	fixture.Equal(t, "launches", s.launches(), 0)
}
