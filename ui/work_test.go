package ui

import (
	"errors"
	"strings"
	"testing"
	"time"

	"headroom/data"
	"headroom/data/lint"
	"headroom/data/provider/cloudbuild"
	"headroom/testdata/fixture"
)

// smallConsole shows a project at a time, on a screen of 80 by 24.
func smallConsole(t *testing.T, view data.View, seconds float64) driver {
	source := newSource(view.Snapshot, seconds)
	source.view = view
	return newDriver(t.Context(), source, 80, 24)
}

func TestAJobWithNoRunIsOnTheOpeningScreen(t *testing.T) {
	h := smallConsole(t, fixture.NewProject(t).Work(fixture.Execution("nightly", 0, 600)).ViewAt(590), 590)
	h.mustMatch(t, "runs-job-without-run")
	h.mustNotShow(t, "SCENE")
	h.pressKeys("enter")
	h.mustMatch(t, "run-job-without-run")
}

func TestTheDetailNamesAJobsResourceAndDoubtsNoSureMatch(t *testing.T) {
	project := fixture.NewProject(t).Deploy("load", fixture.RunsJob).
		Add(fixture.Bare("a", "load", 0).Fail(1802, fixture.GaveUpWaiting)).Work(fixture.Execution("left", 2, 7200))
	h := smallConsole(t, project.ViewAt(2000), 2000)
	h.mustMatch(t, "runs-left-behind")
	h.pressKeys("enter")
	h.mustShow(t, "warning: job left behind · warning: failed 3m ago")
	h.pressKeys("j", "j")
	h.mustShow(t, "worker · Cloud Run execution left · step launch")
	h.mustNotShow(t, "inferred")
	h.mustMatch(t, "run-inferred-job")
	h.pressKeys("G")
	h.mustNotShow(t, "Failure marker")
}

func TestARowSaysWhichOfTwoFailuresItsErrorIsOf(t *testing.T) {
	run := fixture.Start("a", "usd-assembly-pipeline", "s", 0).
		Exhaust("simready-job", 10, "no quota").
		Job("replicator-job", 20, 1800, data.JobTimedOut).
		Succeed(1830, `{"status":"SUCCESS"}`)
	h := newDriver(t.Context(), newSource(fixture.Board(run), 2000), 160, 24)
	h.mustShow(t, "simready: no quota")
}

func TestTheHeaderCountsADuplicateHoweverLittleTimeItHasUsed(t *testing.T) {
	run := fixture.Bare("a", "load", 0)
	project := fixture.NewProject(t).Deploy("load", fixture.RetriesJob).Add(run).Enter(run, "launch.try", 1).
		Work(fixture.Execution("first", 2, 7200))
	smallConsole(t, project.ViewAt(2000), 2000).mustShow(t, "0 critical")
	project.Work(fixture.Execution("second", 1803, 7200))
	h := smallConsole(t, project.ViewAt(2000), 2000)
	h.mustShow(t, "1 critical")
	h.mustShowLines(t, `CRIT .* job running twice`)
	h.pressKeys("1", "tab")
	h.mustShowLines(t, `CRIT .* job running twice`, `CRIT .* job running twice`)
}

func TestTimeLeftIsTheWorkflowsIfItStopsWaitingFirst(t *testing.T) {
	run := fixture.Bare("a", "load", 0)
	project := fixture.NewProject(t).Deploy("load", fixture.RetriesJob).Add(run).Enter(run, "launch.try", 1).
		Work(fixture.Execution("first", 2, 7200))
	h := smallConsole(t, project.ViewAt(590), 590)
	h.mustShowOnLine(t, "of 2h", "run gives up in 20m")
	h.mustShow(t, "stops waiting first, in 20m")
	smallConsole(t, project.ViewAt(1300), 1300).mustShowOnLine(t, "of 2h", "gives up in 8m2")
	h.pressKeys("3")
	h.mustShow(t, "worker has 20m until the workflow stops waiting")
	h = newDriver(t.Context(), newSource(project.Snapshot(), 1900), 200, 24)
	h.mustShow(t, "the time that its workflow waits is over")
}

func TestATimeoutBelowThePolicysIsNotReadAsAnEarlyEnd(t *testing.T) {
	source := strings.ReplaceAll(fixture.RunsJob, "worker", "training-job")
	project := fixture.NewProject(t).Deploy("training-pipeline", source)
	execution := fixture.Execution("first", 2, 600)
	execution.Callee = "training-job"
	project.Add(fixture.Bare("a", "training-pipeline", 0)).Work(execution)
	h := newDriver(t.Context(), newSource(project.Snapshot(), 60), 160, 24)
	h.mustShow(t, "timeout 10m, not the expected 6h")
}

func TestAnEmptyTriageDoesNotDenyAPartialRun(t *testing.T) {
	run := fixture.Start("a", "fan-out", "", 0).Succeed(60, `{"status":"PARTIAL_SUCCESS"}`)
	h := newDriver(t.Context(), newSource(fixture.Board(run), 100), 80, 24)
	h.pressKeys("2")
	h.mustShow(t, "Runs lists any that were partial")
}

func TestTriageCallsATimeoutThatOnlyAnErrorTellsOfTimedOut(t *testing.T) {
	run := fixture.Start("a", "fan-out", "", 0).Fail(60, `{"message":"The configured timeout was reached"}`)
	h := newDriver(t.Context(), newSource(fixture.Board(run), 100), 80, 24)
	h.pressKeys("2")
	h.mustShowOnLine(t, "fan-out", "timed out")
}

func TestAQueuedBuildUsesNoneOfItsTime(t *testing.T) {
	project := fixture.NewProject(t).Deploy("ship", fixture.Builds).
		Add(fixture.Bare("a", "ship", 0)).Work(fixture.QueuedBuild("b1", 1, 1200))
	h := smallConsole(t, project.ViewAt(301), 301)
	h.pressKeys("1", "tab")
	h.mustShow(t, "has been queued for 5m")
	h.mustNotShow(t, "runs out at")
}

func TestKeysStepBetweenAParentAndItsChild(t *testing.T) {
	project := fixture.NewProject(t).Deploy("parent", fixture.RunsChild).Deploy("child", fixture.Sleeps).
		Add(fixture.Bare("aaaa", "parent", 0), fixture.Bare("bbbb", "child", 2))
	h := smallConsole(t, project.ViewAt(600), 600)
	h.pressKeys("enter")
	h.mustShow(t, "Child runs")
	h.pressKeys("c")
	h.mustShow(t, "Parent    aaaa  parent  running")
	h.pressKeys("p")
	h.mustShow(t, "Run       aaaa")
	h.pressKeys("p")
	h.mustShow(t, "No run on the board is known to have started this one")
}

func TestWorkThatCannotBeSeenIsNeverCalm(t *testing.T) {
	project := fixture.NewProject(t).Deploy("load", "main: [").Add(fixture.Bare("a", "load", 0))
	h := smallConsole(t, project.ViewAt(600), 600)
	h.mustShow(t, "INCOMPLETE")
	h.mustShow(t, "1 active run cannot be judged")
	h.mustShow(t, "The source of load cannot be read")
	h.mustShowLines(t, `load .* not known`)
}

func TestADeniedServiceMakesTheBoardIncompleteIfItIsUsed(t *testing.T) {
	denied := data.Health{Err: errors.New("denied")}
	for source, buildsMatter := range map[string]bool{fixture.Builds: true, fixture.Sleeps: false} {
		view := fixture.NewProject(t).Deploy("ship", source).ViewAt(0)
		view.Health = data.HealthTable{data.SourceOf(cloudbuild.Provider): denied}
		h := smallConsole(t, view, 0)
		h.env.Live = true
		h.tick()
		h.mustShow(t, "Builds are missing: denied")
		if buildsMatter {
			h.mustShow(t, "INCOMPLETE")
		} else {
			h.mustNotShow(t, "INCOMPLETE")
		}
	}
}

func TestARedeployShowsItsPatchAtOnceAndCopiesIt(t *testing.T) {
	project := fixture.NewProject(t).Deploy("load", fixture.RetriesJob).
		Add(fixture.Bare("a", "load", 0)).Work(fixture.Execution("e", 2, 7200))
	h := smallConsole(t, project.ViewAt(600), 600)
	var copied string
	h.env.Live = true
	h.desktop.clipboard = func(content string) error {
		copied = content
		return nil
	}
	h.pressKeys("t")
	h.mustShow(t, "-                timeout: 7200s")
	h.mustShow(t, "y copy the patch")
	h.pressKeys("tab", "enter", "4", "h", "enter", "y")
	want, err := lint.TimeoutPatch(
		lint.Source{Workflow: "load", Text: []byte(fixture.RetriesJob)}, project.Policy(), "worker", 4*time.Hour)
	fixture.Must(t, err)
	fixture.Equal(t, "the clipboard", copied, want)
}

func TestPolicyShowsOnlyThisProjectsWorkflows(t *testing.T) {
	h := smallConsole(t, fixture.NewProject(t).Deploy("load", fixture.RetriesJob).ViewAt(0), 0)
	h.pressKeys("3", "tab", "tab", "tab")
	h.mustMatch(t, "policy-drift")
	h.pressKeys("tab", "tab", "G")
	h.mustNotShow(t, "pipelines.")
	h.pressKeys("left")
	h.mustMatch(t, "policy-stages")
}

func TestTheSuggestedTimeoutIsForOneAttempt(t *testing.T) {
	execution := fixture.Execution("e", 2, 1200)
	execution.Retries = 3
	project := fixture.NewProject(t).Deploy("load", fixture.RunsJob).Add(fixture.Bare("a", "load", 0)).Work(execution)
	h := smallConsole(t, project.ViewAt(600), 600)
	h.env.Live = true
	h.pressKeys("t")
	h.mustShow(t, "Each attempt has 20m now")
	h.mustShow(t, "timeout           30m")
}
