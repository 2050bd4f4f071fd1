package actions_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"headroom/data"
	"headroom/data/actions"
	"headroom/data/actions/launch"
	"headroom/data/google"
	"headroom/data/history"
	"headroom/data/sandbox"
	"headroom/testdata/fixture"
	"headroom/testdata/harness"
)

const (
	arena       = "arena-export-pipeline"
	shortChecks = "actions: {check_timeout: 1s}"
	withClaims  = "storage: {claims: gs://demo-scenes/claims}"
)

// laggingLists is a cloud whose listings do not yet show Headroom's launches.
type laggingLists struct{ *google.Client }

func (c laggingLists) Executions(
	ctx context.Context, ref data.WorkflowRef, query data.ExecutionQuery, each func([]data.Execution),
) error {
	return c.Client.Executions(ctx, ref, query, func(page []data.Execution) {
		var shown []data.Execution
		for _, e := range page {
			if e.LaunchID == "" {
				shown = append(shown, e)
			}
		}
		each(shown)
	})
}

// blind leaves an operator with no board, and with listings that lag.
func blind(d *harness.Desk) *harness.Desk {
	d.UseCloud(laggingLists{d.Client})
	d.Board = noBoard{d.Policy}
	return d
}

func arenaArgument(scene string) data.Argument {
	return data.Argument(fmt.Sprintf(`{"data":{"bucket":%q,"name":"scenes/%s/usd/.usd_complete"}}`, bucket, scene))
}

func submitAgain(t *testing.T, d *harness.Desk, scene string) *actions.Plan {
	return d.Launch.Plan(t.Context(), launch.Request{Workflow: ref(arena), Argument: arenaArgument(scene)})
}

func claims(t *testing.T, d *harness.Desk) []data.Object {
	t.Helper()
	objects, err := d.Client.Objects(t.Context(), bucket, "claims/")
	fixture.Must(t, err)
	return objects
}

func TestALaunchIsBlockedWhileRunsCannotBeListed(t *testing.T) {
	t.Parallel()
	d := harness.NewCalmDesk(t, slow, shortChecks)
	run := d.Scene(exhausted429)
	for _, fault := range []string{"hang=ListExecutions", "429=ListExecutions", "503=ListExecutions", "deny=ListExecutions"} {
		d.Box.Break(fault)
		stops(t, d, retry(t, d, exhausted429), yes, "could not be checked")
		stops(t, d, submitAgain(t, d, "new"), yes, "could not be checked")
		stops(t, d, planRetries(t, d, run).Plans[0], forced, "launches nothing twice")
	}
}

func TestForcePassesAnUnreadCheckWhateverItsErrorHasBecome(t *testing.T) {
	t.Parallel()
	d := harness.NewCalmDesk(t, slow, shortChecks)
	d.Box.Break("429=executions/ListExecutions")
	shown := retry(t, d, exhausted429)
	d.Box.Break("503=executions/ListExecutions")
	does(t, d, shown, forced)
}

func TestForceDoesNotPassAJournalledLaunchThatThePlanDidNotShow(t *testing.T) {
	t.Parallel()
	d := harness.NewCalmDesk(t, slow, shortChecks)
	d.Box.Break("429=executions/ListExecutions")
	first, second := retry(t, d, exhausted429), retry(t, d, exhausted429)
	does(t, d, first, forced)
	stops(t, d, second, forced, "since the plan was shown")
}

func TestAJournalledLaunchBlocksUntilItIsKnownToHaveEnded(t *testing.T) {
	t.Parallel()
	d := blind(harness.NewCalmDesk(t, slow, shortChecks))
	launched := does(t, d, retry(t, d, exhausted429), yes).Launched
	stops(t, d, submitAgain(t, d, exhausted429), yes, data.Short(launched)+", which is still active")

	d.Box.Break("503=GetExecution")
	stops(t, d, submitAgain(t, d, exhausted429), yes, "is not known to have ended")

	d.Box.Break()
	fixture.Must(t, d.Client.CancelExecution(t.Context(), ref(arena), launched))
	does(t, d, submitAgain(t, d, exhausted429), yes)
}

func TestASuccessIsFoundWhenTheBoardCouldNotListIt(t *testing.T) {
	t.Parallel()
	d := harness.NewCalmDesk(t, slow)
	failed := d.Scene(recovered)
	later := history.Retries(d.Feed.View().Snapshot, failed)[0]
	// A second failure of the scene has no retry of its own to give it away.
	twin := failed.Clone()
	twin.ID = "twin"
	d.UseCloud(withRun{d.Client, twin.Execution()})
	d.Board = noBoard{d.Policy}
	stops(t, d, d.Launch.Plan(t.Context(), launch.Request{Run: twin}), yes, "recovered by run "+later.ShortID())
}

// withRun is a cloud that holds one more run.
type withRun struct {
	*google.Client
	run data.Execution
}

func (c withRun) Execution(ctx context.Context, ref data.WorkflowRef, id string) (data.Execution, error) {
	if id == c.run.ID {
		return c.run, nil
	}
	return c.Client.Execution(ctx, ref, id)
}

func TestAnUnreadCloudRunBlocksOnlyAJobThatMayBeRunning(t *testing.T) {
	t.Parallel()
	d := harness.NewCalmDesk(t, slow, shortChecks)
	d.Box.Break("deny=run/")
	stops(t, d, retry(t, d, jobOutlivedRun), yes, "could not be checked")
	hasCheck(t, retry(t, d, exhausted429), actions.Unchecked, "Cloud Run")
	does(t, d, retry(t, d, exhausted429), yes)
}

func TestAJobThatMayBeRunningBlocksWhileItsEntriesAreLate(t *testing.T) {
	t.Parallel()
	d := harness.NewCalmDesk(t, slow)
	withoutJobs := data.NewRun(d.Scene(jobOutlivedRun).Execution())
	withoutJobs.Scene, withoutJobs.Outcome = jobOutlivedRun, data.Failed
	d.Board = noBoard{d.Policy}
	plan := d.Launch.Plan(t.Context(), launch.Request{Run: withoutJobs})
	if plan.Obstacle(false) == "" {
		t.Errorf("nothing blocks the retry: %+v", plan.Checks)
	}
}

func TestAJobLeftByAnotherRunOfTheSceneBlocksASubmission(t *testing.T) {
	t.Parallel()
	d := harness.NewCalmDesk(t, slow)
	run := d.Scene(jobOutlivedRun)
	plan := d.Launch.Plan(t.Context(), launch.Request{Workflow: run.Ref(), Argument: data.Argument(run.Argument)})
	stops(t, d, plan, yes, "still at work")
}

func TestOfSeveralMachinesOnlyTheClaimsHolderLaunches(t *testing.T) {
	t.Parallel()
	box := harness.Serve(t, sandbox.Options{History: harness.ShortHistory, LaunchTakes: slow, Faults: []string{harness.FastQuota}})
	var group sync.WaitGroup
	var confirmations []func()
	for _, who := range []string{"first", "second", "third"} {
		d := blind(box.Desk(who, harness.Calm, withClaims))
		plan := retry(t, d, exhausted429)
		confirmations = append(confirmations, func() { d.Apply(t.Context(), plan, yes) })
	}
	box.Break("latency=20ms")
	for _, confirm := range confirmations {
		group.Go(confirm)
	}
	group.Wait()
	fixture.Equal(t, "launches", box.Calls()["executions/CreateExecution"], 1)
}

func TestAClaimNamesItsHolderAndExpires(t *testing.T) {
	t.Parallel()
	clock := fixture.RunningClock()
	box := harness.Serve(t, sandbox.Options{
		Clock: clock.Now, History: harness.ShortHistory, LaunchTakes: slow, Faults: []string{harness.FastQuota},
	})
	holder, colleague := blind(box.Desk("holder", harness.Calm, withClaims)), blind(box.Desk("colleague", harness.Calm, withClaims))
	colleague.Feed.Stop() // a late reply to one of its reads would set the client's clock back
	box.Break("launch=lose-request")
	fixture.Equal(t, "status", holder.Apply(t.Context(), submitAgain(t, holder, "new"), yes).Status, data.StatusUncertain)
	box.Break()

	_, body, err := holder.Client.ReadObject(t.Context(), bucket, claims(t, holder)[0].Name)
	fixture.Must(t, err)
	fixture.Equal(t, "the holder", gjson.Get(body, "holder").Str, "holder")
	stops(t, colleague, submitAgain(t, colleague, "new"), yes, "holder has claimed this work")

	clock.Set(gjson.Get(body, "expires").Time().Add(5 * time.Second))
	_, err = colleague.Client.Workflow(t.Context(), ref(arena)) // a reply sets the client's clock
	fixture.Must(t, err)
	does(t, colleague, submitAgain(t, colleague, "new"), yes)
	fixture.Equal(t, "claims", len(claims(t, colleague)), 1)
}

func TestAClaimGivesWayOnceItsRunHasEnded(t *testing.T) {
	t.Parallel()
	d := harness.NewCalmDesk(t, slow, withClaims)
	colleague := d.Box.Desk("colleague", harness.Calm, withClaims)
	launched := does(t, d, submitAgain(t, d, "new"), yes).Launched
	fixture.Must(t, d.Client.CancelExecution(t.Context(), ref(arena), launched))
	colleague.Board = noBoard{d.Policy}
	does(t, colleague, submitAgain(t, colleague, "new"), yes)
}

func TestAClaimDoesNotBlockTheRelaunchOfItsOwnRun(t *testing.T) {
	t.Parallel()
	d := harness.NewCalmDesk(t, slow, withClaims)
	launched := does(t, d, submitAgain(t, d, "new"), yes).Launched
	run := data.NewRun(data.Execution{ID: launched, Workflow: arena, Location: harness.Location})
	run.Scene = "new"
	does(t, d, d.Launch.Plan(t.Context(), launch.Request{Run: run, CancelFirst: true}), yes)
}

func TestARejectedLaunchLeavesNoClaim(t *testing.T) {
	t.Parallel()
	d := harness.NewCalmDesk(t, slow, withClaims)
	d.Box.Break("deny=CreateExecution")
	fixture.Equal(t, "status", d.Apply(t.Context(), retry(t, d, exhausted429), yes).Status, data.StatusFailed)
	fixture.Equal(t, "claims", len(claims(t, d)), 0)
}

func TestWithClaimsOnNothingIsLaunchedWithoutOneUnlessForced(t *testing.T) {
	t.Parallel()
	d := harness.NewCalmDesk(t, slow, withClaims)
	d.Box.Break("deny=CreateObject")
	result := d.Apply(t.Context(), retry(t, d, exhausted429), yes)
	fixture.Equal(t, "status", result.Status, data.StatusRefused)
	fixture.Equal(t, "the remedy is given", strings.Contains(result.Detail, "roles/storage.objectUser"), true)
	fixture.Equal(t, "launches", d.Box.Calls()["executions/CreateExecution"], 0)

	d.Box.Break("deny=storage")
	stops(t, d, retry(t, d, exhausted429), yes, "could not be checked")
	does(t, d, retry(t, d, exhausted429), forced)
}

func TestClaimsAreOffUnlessThePolicyNamesThem(t *testing.T) {
	t.Parallel()
	d := harness.NewCalmDesk(t, slow)
	does(t, d, retry(t, d, exhausted429), yes)
	fixture.Equal(t, "objects written", d.Box.Calls()["storage/CreateObject"], 0)
}
