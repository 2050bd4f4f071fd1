package fleet_test

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"headroom/alerts/fleet"
	"headroom/data"
	"headroom/data/store"
	"headroom/testdata/fixture"
)

const chainPolicy = `
pipelines:
  first: {stages: {cut: {}, polish: {}}}
  early: {after: [first/cut]}
  second: {after: [first]}
  third: {after: [second]}
`

func trace(t testing.TB, now float64, runs ...*fixture.Run) *fleet.Scene {
	s := fixture.Store(fixture.Policy(t, chainPolicy), runs...).Snapshot()
	return fleet.TraceScene(data.View{Snapshot: s}, "k", fleet.SceneRuns(s, "k"), nil, fixture.At(now))
}

func succeeded(id, workflow string, from, to float64) *fixture.Run {
	return fixture.Start(id, workflow, "k", from).Succeed(to, `{"status":"SUCCESS"}`)
}

func skipped(id, workflow string, at float64) *fixture.Run {
	return fixture.Start(id, workflow, "k", at).Succeed(at+1, `{"status":"SKIPPED"}`)
}

func TestWhichPipelineShouldHaveComeNext(t *testing.T) {
	type states = map[string]fleet.DownstreamState
	cut := func() *fixture.Run {
		return fixture.Start("a", "first", "k", 0).Job("cut-job", 1, 99, data.JobSucceeded)
	}
	done, early := succeeded("a", "first", 0, 200), succeeded("e", "early", 110, 150)
	for name, test := range map[string]struct {
		now  float64
		runs []*fixture.Run
		want states
	}{
		"nothing has succeeded yet": {
			now: 50, runs: []*fixture.Run{fixture.Start("a", "first", "k", 0).Launch("cut-job", 1)},
			want: states{"early": fleet.DownstreamWaiting, "second": fleet.DownstreamWaiting},
		},
		"a stage has just succeeded": {
			now: 399, runs: []*fixture.Run{cut()},
			want: states{"early": fleet.DownstreamDue, "second": fleet.DownstreamWaiting},
		},
		"a stage succeeded and a later one failed": {
			now: 400, runs: []*fixture.Run{cut().Job("polish-job", 101, 9, data.JobFailed).Fail(120, "{}")},
			want: states{"early": fleet.DownstreamMissing, "second": fleet.DownstreamBlocked},
		},
		"the next has only skipped": {
			now: 900, runs: []*fixture.Run{done, early, skipped("b", "second", 210)},
			want: states{"second": fleet.DownstreamSkipped},
		},
		"the next has run": {
			now: 900, runs: []*fixture.Run{done, early, succeeded("b", "second", 210, 300)},
			want: states{"third": fleet.DownstreamMissing},
		},
		"the first ran again, and one downstream pipeline found its work done": {
			now: 900, runs: []*fixture.Run{
				done, early, succeeded("b", "second", 210, 300), succeeded("c", "third", 300, 310),
				succeeded("again", "first", 400, 500), skipped("e2", "early", 450),
			},
			want: states{"second": fleet.DownstreamMissing},
		},
		"a skip triggers nothing": {now: 900, runs: []*fixture.Run{skipped("a", "first", 0)}},
	} {
		t.Run(name, func(t *testing.T) {
			next := trace(t, test.now, test.runs...).Next
			fixture.Equal(t, "downstream pipelines", len(next), len(test.want))
			for _, pipeline := range next {
				fixture.Equal(t, pipeline.Workflow, pipeline.State, test.want[pipeline.Workflow])
			}
		})
	}
}

func TestNoPipelineIsMissingThatMayHaveRunBeforeTheWindow(t *testing.T) {
	run := succeeded("a", "first", 0, 5000).Job("cut-job", 1, 99, data.JobSucceeded)
	view := data.View{Snapshot: fixture.Store(fixture.Policy(t, chainPolicy), run).Snapshot(), Window: time.Hour}
	next := fleet.TraceScene(view, "k", fleet.SceneRuns(view.Snapshot, "k"), nil, fixture.At(6000)).Next
	fixture.Equal(t, "downstream pipelines", len(next), 1)
	fixture.Equal(t, "the one whose trigger is in the window", next[0].Workflow, "second")
}

func TestWhereASceneSpentItsTime(t *testing.T) {
	scene := trace(t, 9000,
		fixture.Start("a", "first", "k", 0).Fail(100, "{}"),
		succeeded("b", "first", 1100, 1400).RetryOf("a"),
		succeeded("c", "early", 1200, 1300),
		succeeded("d", "second", 1900, 2100),
		succeeded("e", "third", 2100, 2150),
		fixture.Start("other", "third", "elsewhere", 0),
	)
	want := []fleet.Spending{
		{Use: fleet.UseRetryWait, Workflow: "first", Took: 1000 * time.Second},
		{Use: fleet.UseIdle, Took: 500 * time.Second},
		{Use: fleet.UseWork, Workflow: "first", Took: 300 * time.Second},
		{Use: fleet.UseWork, Workflow: "second", Took: 200 * time.Second},
		{Use: fleet.UseLost, Workflow: "first", Took: 100 * time.Second},
		{Use: fleet.UseWork, Workflow: "third", Took: 50 * time.Second},
	}
	if len(scene.Spent) != len(want) {
		t.Fatalf("got %v, want %v", scene.Spent, want)
	}
	for i := range want {
		fixture.Equal(t, fmt.Sprint("share ", i), scene.Spent[i], want[i])
	}
	fixture.Equal(t, "a finished scene's end", scene.To, fixture.At(2150))
}

func TestAQueuedRunWithNoTimeIsTheNewest(t *testing.T) {
	queued := fixture.Start("q", "second", "k", 0).With(func(e *data.Execution) {
		e.State, e.Start = data.StateQueued, time.Time{}
	})
	scene := trace(t, 900, queued, succeeded("a", "first", 10, 200), succeeded("e", "early", 110, 150))
	fixture.Equal(t, "the scene's start", scene.From, fixture.At(10))
	fixture.Equal(t, "the last run", scene.Runs[2].ID, "q")
	fixture.Equal(t, "the only downstream pipeline", scene.Next[0].Workflow, "third")
}

func TestAParentGetsOnlyTheTimeBetweenItsChildren(t *testing.T) {
	s := fixture.Board(succeeded("p", "parent", 0, 1000), succeeded("c", "child", 200, 900))
	child := s.Run("c").Clone()
	child.Parent = "p"
	runs := []*data.Run{s.Run("p"), child}
	scene := fleet.TraceScene(data.View{Snapshot: s}, "k", runs, nil, fixture.At(2000))
	fixture.Equal(t, "the child", scene.Spent[0],
		fleet.Spending{Use: fleet.UseWork, Workflow: "child", Took: 700 * time.Second})
	fixture.Equal(t, "the parent", scene.Spent[1],
		fleet.Spending{Use: fleet.UseWork, Workflow: "parent", Took: 300 * time.Second})
}

func TestEveryMomentOfASceneIsCountedOnceAndNoGapHoldsARun(t *testing.T) {
	const now = 3000
	p := fixture.Policy(t, chainPolicy)
	rapid.Check(t, func(t *rapid.T) {
		store := store.New(p)
		for n := range rapid.IntRange(1, 8).Draw(t, "runs") {
			from := float64(rapid.IntRange(0, 2000).Draw(t, "start"))
			to := from + float64(rapid.IntRange(1, 600).Draw(t, "length"))
			workflow := rapid.SampledFrom([]string{"first", "third"}).Draw(t, "workflow")
			run := fixture.Start(fmt.Sprint(n), workflow, "k", from)
			switch rapid.IntRange(0, 4).Draw(t, "end") {
			case 0:
			case 1:
				run.Fail(to, "{}")
			default:
				run.Succeed(to, "{}")
			}
			run.Into(store)
		}
		s := store.Snapshot()
		runs := fleet.SceneRuns(s, "k")
		for i, run := range runs {
			adopted := run.Clone()
			adopted.Parent = rapid.SampledFrom([]string{"", "", "0", "1"}).Draw(t, "parent")
			runs[i] = adopted
		}
		scene := fleet.TraceScene(data.View{Snapshot: s}, "k", runs, nil, fixture.At(now))
		var total time.Duration
		for _, spent := range scene.Spent {
			total += spent.Took
		}
		if span := scene.To.Sub(scene.From); total != span {
			t.Fatalf("the shares add up to %v of %v", total, span)
		}
		for _, gap := range scene.Steps {
			for _, run := range scene.Steps {
				overlap := run.From.Before(gap.To) && run.To.After(gap.From)
				if gap.Kind == fleet.StepGap && run.Kind == fleet.StepRun && overlap {
					t.Fatalf("run %s is at work in the gap from %v", run.Run.ID, gap.From)
				}
			}
		}
	})
}
