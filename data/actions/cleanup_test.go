package actions_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"headroom/data"
	"headroom/data/actions"
	"headroom/testdata/rig"
	"headroom/testdata/story"
)

func names(t *testing.T, d *rig.Desk, prefix string) (all []string) {
	t.Helper()
	objects, err := d.Client.Objects(t.Context(), bucket, prefix)
	story.Must(t, err)
	for _, object := range objects {
		all = append(all, strings.TrimPrefix(object.Name, prefix))
	}
	return all
}

func TestUnblockFreesARetry(t *testing.T) {
	d := rig.NewDesk(t, quick)
	for _, scene := range []string{leakedLock, markedComplete, breakerOpen} {
		does(t, d, d.PlanUnblock(t.Context(), d.Scene(scene)), yes)
		story.Equal(t, scene, awaitEnd(t, d, does(t, d, retry(t, d, scene), yes).Launched).Outcome, data.Succeeded)
	}
	story.Equal(t, "kept in quarantine", len(names(t, d, "headroom-quarantine/")), 3)
	stops(t, d, retry(t, d, leakedLock), yes, "already recovered")
	stops(t, d, d.PlanUnblock(t.Context(), d.Scene(exhausted429)), forced, "no marker, lock or breaker")
}

func TestALockIsSetAsideOnlyOnProofThatItsOwnerEnded(t *testing.T) {
	d := rig.NewDesk(t, slow)
	stops(t, d, d.PlanUnblock(t.Context(), d.Scene(usdActive)), forced, "still active")
	d.Box.Break("503=GetExecution")
	stops(t, d, d.PlanUnblock(t.Context(), d.Scene(leakedLock)), forced, "may be active")
}

func TestCancelNamesWhatItLeavesBehind(t *testing.T) {
	d := rig.NewDesk(t, slow)
	run := d.Scene(usdActive)
	detail := does(t, d, d.PlanCancel(t.Context(), run, false), yes).Detail
	if !strings.Contains(detail, "goes on running") || !strings.Contains(detail, "usd-assembly.lock is left behind") {
		t.Errorf("got %q", detail)
	}
	awaitEnd(t, d, run.ID)
	stops(t, d, d.PlanRollback(t.Context(), run, ""), forced, "may be writing there")
	does(t, d, d.PlanCancel(t.Context(), run, true), yes)
	stops(t, d, d.PlanCancel(t.Context(), run, true), forced, "already ended")

	d.Box.Break("deny=run/")
	result := d.Apply(t.Context(), d.PlanCancel(t.Context(), d.Scene(trainingActive), true), yes)
	story.Equal(t, "a job that cannot be seen", fmt.Sprint(result.Status, " ", strings.Contains(result.Detail, "may still be running")), "uncertain true")
}

func TestAnAmbiguousJobIsLeftAlone(t *testing.T) {
	d := rig.NewDesk(t, 8*time.Second)
	request := actions.Launch{Workflow: ref("arena-export-pipeline"), Argument: data.Argument(d.Scene(exhausted429).Argument)}
	first := does(t, d, d.PlanLaunch(t.Context(), request), yes).Launched
	second := does(t, d, d.PlanLaunch(t.Context(), request), forced).Launched
	rig.Eventually(t, func() string {
		run := d.Feed.View().Run(second)
		return rig.Unless(run != nil && len(run.Jobs) > 0, "no job started")
	})
	plan := d.PlanCancel(t.Context(), d.Feed.View().Run(first), true)
	hasCheck(t, plan, actions.Warned, "ambiguous")
	does(t, d, plan, yes)
	story.Equal(t, "jobs cancelled", d.Box.Calls()["run/CancelExecution"], 0)
}

func TestRollbackMovesEveryPageAndCanBeUndone(t *testing.T) {
	d := rig.NewDesk(t, slow)
	run, prefix := d.Scene(replicatorOver), "scenes/"+replicatorOver+"/replicator/"
	shown := d.PlanRollback(t.Context(), run, "")
	story.Equal(t, "obstacle", shown.Obstacle(false), "")
	for i := range 1100 {
		story.Must(t, d.Client.CreateObject(t.Context(), bucket, fmt.Sprint(prefix, "frame-", i), "x"))
	}
	before := names(t, d, prefix)
	stops(t, d, shown, forced, "since the plan was shown")

	plan := d.PlanRollback(t.Context(), run, "")
	stops(t, d, plan, yes, "written after the run ended")
	result := does(t, d, plan, forced)
	story.Equal(t, "left", fmt.Sprint(names(t, d, prefix)), "[.failed]")
	story.Equal(t, "in quarantine", fmt.Sprint(names(t, d, "headroom-quarantine/"+result.ID+"/"+prefix)), fmt.Sprint(before))
	stops(t, d, d.PlanRollback(t.Context(), run, ""), forced, "is empty")

	stops(t, d, d.PlanUndo(t.Context(), data.ActionUnblock, run.ID), forced, "no unblock matches")
	does(t, d, d.PlanUndo(t.Context(), data.ActionRollback, run.ID), yes)
	story.Equal(t, "put back", fmt.Sprint(names(t, d, prefix)), fmt.Sprint(before))
	story.Equal(t, "Headroom's marker is kept too", len(names(t, d, "headroom-quarantine/")), 1)
}

func TestRollbackRefusesWhatIsNotPartialOutput(t *testing.T) {
	d := rig.NewDesk(t, slow, "pipelines: {arena-export-pipeline: {stages: {arena-export: {outputs: 'scenes/{scene}/'}}}}")
	for scene, reason := range map[string]string{deletesInputs: "holds the run's inputs", exhausted429: "holds the run's inputs", usdActive: "still active"} {
		stops(t, d, d.PlanRollback(t.Context(), d.Scene(scene), ""), forced, reason)
	}
	stops(t, d, d.PlanRollback(t.Context(), d.Scene(replicatorOver), "simready"), yes, "the stage succeeded")
	does(t, d, retry(t, d, replicatorOver), yes)
	stops(t, d, d.PlanRollback(t.Context(), d.Scene(replicatorOver), ""), forced, "is active on these objects")
}

func TestAMoveNeverOverwritesOrTakesANewerGeneration(t *testing.T) {
	d := rig.NewDesk(t, slow)
	for _, name := range []string{"x/a", "x/b"} {
		story.Must(t, d.Client.CreateObject(t.Context(), bucket, name, name))
	}
	a, _, err := d.Client.ReadObject(t.Context(), bucket, "x/a")
	story.Must(t, err)
	story.Equal(t, "onto another", data.IsFault(d.Client.MoveObject(t.Context(), a, "x/b"), data.Conflict), true)
	a.Generation--
	story.Equal(t, "an old generation", data.IsFault(d.Client.MoveObject(t.Context(), a, "x/c"), data.Conflict), true)
	story.Equal(t, "objects", fmt.Sprint(names(t, d, "x/")), "[a b]")
}
