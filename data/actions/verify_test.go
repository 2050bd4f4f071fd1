package actions_test

import (
	"context"
	"testing"
	"time"

	"headroom/data"
	"headroom/data/actions"
	"headroom/testdata/rig"
	"headroom/testdata/story"
)

// lagging is a board whose log entries have stopped coming.
type lagging struct {
	actions.Board
	view data.View
}

func (l lagging) View() data.View { return l.view }

func TestALateExhaustionIsNotTakenForAStart(t *testing.T) {
	const job = "arena-export-job"
	longAgo := time.Since(story.Zero).Seconds() - 60 // past every retry of the launch
	for name, test := range map[string]struct {
		ended, inCloudRun bool
		want              actions.Finding
	}{
		"the run's end came first":          {ended: true, inCloudRun: true, want: actions.Failed},
		"Cloud Run has no execution":        {inCloudRun: true, want: actions.Pending},
		"time alone tells of any other job": {want: actions.Started},
	} {
		t.Run(name, func(t *testing.T) {
			d := rig.NewDesk(t, slow)
			d.Box.Break("run-429")
			plan := retry(t, d, exhausted429)
			result := does(t, d, plan, yes)
			run := story.Start(result.Launched, "arena-export-pipeline", exhausted429, longAgo).Launch(job, longAgo)
			if test.ended {
				run.Fail(longAgo+32, `{"code":429,"message":"throttled"}`)
			}
			store := story.Store(d.Policy, run)
			if test.inCloudRun {
				store.SetCloudJobs(rig.Location, []data.CloudJob{{Name: job, Location: rig.Location}})
			}
			d.Board = lagging{d.Board, data.View{Snapshot: store.Snapshot()}}
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			if test.want == actions.Pending {
				time.AfterFunc(time.Second, cancel)
			}
			story.Equal(t, "finding", d.Verify(ctx, plan, result).Finding, test.want)
		})
	}
}
