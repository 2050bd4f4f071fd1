package cli

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"headroom/data"
	"headroom/data/sandbox"
	"headroom/testdata/fixture"
	"headroom/testdata/harness"
)

const usd = "usd-assembly-pipeline"

// badDeploy starts runs that each take a lock, for the scenes bad_0 and so on.
func badDeploy(t testing.TB, desk *harness.Desk, runs int) (ids []string) {
	for i := range runs {
		argument := fmt.Sprintf(`{"data":{"bucket":"demo-scenes","name":"scenes/bad_%d/assets/.stage1_complete"}}`, i)
		e, err := desk.Client.Launch(t.Context(), data.WorkflowRef{Location: harness.Location, Name: usd}, data.Argument(argument), nil)
		fixture.Must(t, err)
		ids = append(ids, e.ID)
	}
	return ids
}

// column returns one field of the rows that a command printed as JSON, sorted.
func (r result) column(field string) (values []string) {
	for _, value := range gjson.Get(r.stdout, "#."+field).Array() {
		values = append(values, value.String())
	}
	slices.Sort(values)
	return values
}

var batchFilter = regexp.MustCompile(`action:[0-9a-f]{8}`)

func TestCancelTheseAndLaterRetryExactlyThose(t *testing.T) {
	t.Parallel()
	s := newShiftWith(t, sandbox.Options{LaunchTakes: time.Hour, History: harness.ShortHistory})
	ids := badDeploy(t, s.desk, 4)
	s.clock.Advance(4 * time.Minute)
	s.run(0, "cancel "+ids[3]+" --jobs --yes")
	ids = ids[:3]
	slices.Sort(ids)

	writes := s.desk.Box.Writes()
	s.run(0, "cancel --filter scene:bad_ --dry-run").says(t, "Cancel 3 runs", "1 run already ended", "3 runs: a lock is left", "Hint: --jobs")
	s.run(1, "cancel --filter state:active+!pipeline:trainng --yes").says(t, "would not leave it out")
	s.run(2, "cancel "+ids[0]+" --filter scene:bad_")
	fixture.Equal(t, "writes so far", s.desk.Box.Writes(), writes)

	cancelled := s.run(0, "cancel --filter scene:bad_ --jobs --yes -o json").says(t, "with their jobs (3 now)", "3 of 3 runs cancelled")
	fixture.Equal(t, "cancelled", fmt.Sprint(cancelled.column("execution_id")), fmt.Sprint(ids))
	fixture.Equal(t, "jobs stopped", s.desk.Box.Calls()["run/CancelExecution"], 4)
	s.run(0, "cancel "+strings.Join(ids, " ")+" --jobs --yes").says(t, "3 runs already ended")
	fixture.Equal(t, "runs stopped", s.desk.Box.Calls()["executions/CancelExecution"], 4)

	those := batchFilter.FindString(cancelled.stderr)
	fixture.Equal(t, "a colleague's listing", fmt.Sprint(s.elsewhere().run(0, "runs -o json --filter "+those).column("execution_id")), fmt.Sprint(ids))
	s.run(1, "retry --dry-run --filter "+those).says(t, "0 of 3", "Hint: --unblock")
	retried := s.run(0, "retry --unblock --yes -o json --filter "+those)
	fixture.Equal(t, "retried", fmt.Sprint(retried.column("retry_of")), fmt.Sprint(ids))
	fixture.Equal(t, "locks moved", s.desk.Box.Calls()["storage/MoveObject"], 3)

	s.clock.Advance(4 * time.Minute)
	fixture.Equal(t, "outcomes", fmt.Sprint(s.run(0, "runs -o json --filter scene:bad_+is:retry").column("outcome")), "[running running running]")
	s.run(1, "retry --unblock --force --yes --filter "+those).says(t, "launches nothing twice")
	fixture.Equal(t, "locks moved in all", s.desk.Box.Calls()["storage/MoveObject"], 3)
}

func TestFiltersByAnActionAndByTheEnd(t *testing.T) {
	t.Parallel()
	s := newShift(t, time.Hour)
	s.run(0, "cancel @loft_002 --yes")
	fixture.Equal(t, "by its age", len(s.run(0, "runs -o json --filter scene:loft_002+age<1h").column("scene_id")), 0)
	fixture.Equal(t, "by its end", fmt.Sprint(s.run(0, "runs -o json --filter outcome:cancelled+ended<1m").column("scene_id")), "[loft_002]")
	fixture.Equal(t, "active runs", len(s.run(0, "runs -o json --filter state:active+ended<1h").column("scene_id")), 0)
	s.run(2, "runs --filter action:5d").says(t, "at least 8 characters")
	s.run(0, "runs --filter action:00000000").says(t, `no action matches "00000000"`)
}

func TestUnblockRollbackAndAckTakeManyTargets(t *testing.T) {
	t.Parallel()
	s := newShift(t, time.Hour)
	s.run(0, "unblock @office_022 @office_005 @garage_007 --yes").says(t, "2 of 2 runs unblocked", "1 run with nothing in the way")
	s.run(1, "unblock --filter scene:atrium_018+pipeline:dwm --yes").says(t, "the marker")
	fixture.Equal(t, "objects moved", s.desk.Box.Calls()["storage/MoveObject"], 2)

	s.run(0, "rollback @warehouse_010 @loft_027 --yes").says(t, "2 of 2 runs rolled back")
	s.run(0, "rollback @warehouse_010 @loft_027 --yes").says(t, "2 runs with nothing to roll back")
	s.run(0, "rollback @loft_027 --undo --yes")

	const arena = "--filter pipeline:arena+kind:retry_exhausted"
	open := s.run(0, "alerts -o json "+arena).column("id")
	fixture.Equal(t, "acknowledged", fmt.Sprint(s.run(0, "ack --yes -o json "+arena).column("alert_id")), fmt.Sprint(open))
	s.run(0, "ack --yes "+arena).says(t, fmt.Sprintf("%d alerts already acknowledged", len(open)))
}

func TestOneJobIsStoppedAlone(t *testing.T) {
	t.Parallel()
	s := newShift(t, time.Hour)
	resource := func(filter string) string {
		return s.run(0, "jobs -o json --filter state:running+"+filter).column("resource")[0]
	}
	spare, awaited := resource("is:duplicate+is:left_behind"), resource("is:duplicate+!is:left_behind")
	s.run(0, "cancel --dry-run --resource "+awaited).says(t, "take its end for a failure", "--resource "+spare)
	s.run(0, "cancel --yes --resource "+spare).says(t, "already given up on this job").omits(t, "for a failure")
	fixture.Equal(t, "the copy that is left", resource("pipeline:nightly-load"), awaited)
	s.run(1, "cancel --yes --resource "+spare).says(t, "has already ended")
	s.run(1, "cancel @loft_002 --yes --resource "+awaited).says(t, "has no job whose resource")

	s.run(0, "cancel --yes --resource "+resource("job:backup")).says(t, "no run is known to have started it")

	mailer := s.desk.Active("mailer")[0].ID
	rival := regexp.MustCompile(`mailer-worker-\w+`).FindString(s.run(0, "cancel --jobs --dry-run "+mailer).stdout)
	s.run(1, "cancel "+mailer+" --yes --resource "+rival).says(t, "the match is ambiguous")
	calls := s.desk.Box.Calls()
	fixture.Equal(t, "jobs stopped", calls["run/CancelExecution"], 2)
	fixture.Equal(t, "runs stopped", calls["executions/CancelExecution"], 0)
}

func TestARetryResumesAtTheStageThatDidNotFinish(t *testing.T) {
	t.Parallel()
	s := newShift(t, 2*time.Second)
	s.run(1, "retry @office_022 --dry-run").says(t, "Hint: --resume", "Hint: --unblock")
	s.run(1, "retry @garage_007 --resume --yes").says(t, "cannot resume")
	e, printed := s.launch(usd, "retry @office_022 --resume --unblock --wait-for-end")
	printed.says(t, "at simready, passing over convert", "did not run convert again", "ended: succeeded")
	fixture.Equal(t, "the field", gjson.Get(e.Argument, "start_at").Raw, `"simready"`)
	stages := s.run(0, "jobs -o json --filter id:"+e.ID).column("stage")
	fixture.Equal(t, "its stages", fmt.Sprint(stages), "[assembly interactive isaac-lab replicator simready]")
}

func TestARetryOfAChildOffersItsParent(t *testing.T) {
	t.Parallel()
	s := newShift(t, time.Hour)
	parent, child := s.desk.Active("release")[0], s.desk.Active("publish")[0]
	s.run(0, "cancel "+child.ID+" "+parent.ID+" --jobs --yes").says(t, "1 run stopped with a parent")
	s.run(0, "retry --dry-run "+child.ID).says(t, "of release, has ended (cancelled)", "headroom retry "+parent.ShortID())
}

func TestWaitForEndExitsZeroOnlyOnSuccess(t *testing.T) {
	t.Parallel()
	s := newShift(t, 2*time.Second)
	submit := "submit arena-export --like @garage_007 --wait-for-end --yes -o json --set data.name=scenes/ci_%d/x"
	good := s.run(0, fmt.Sprintf(submit, 1)).says(t, "is running arena-export-job")
	fixture.Equal(t, "the outcome", fmt.Sprint(good.column("outcome")), "[succeeded]")
	s.run(0, "schedules run usage-rollup --wait-for-end --yes").says(t, "ended: succeeded")
	s.run(1, "submit source-orchestrator --like @garage_007 --wait-for-end --yes").says(t, "ended: skipped")
	s.desk.Box.Break("run-429")
	fixture.Equal(t, "a failure", fmt.Sprint(s.run(1, fmt.Sprintf(submit, 2)).column("outcome")), "[failed]")
	s.desk.Box.Break()
	both := s.run(0, "retry @garage_008 @loft_011 --parallel 2 --wait-for-end --yes -o json")
	fixture.Equal(t, "a batch", fmt.Sprint(both.column("outcome")), "[succeeded succeeded]")
}
