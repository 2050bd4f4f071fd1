package ui

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	tea "charm.land/bubbletea/v2"

	"headroom/data"
	"headroom/policy"
	"headroom/testdata/fixture"
)

const (
	arenaPipeline, arenaExportJob = "arena-export-pipeline", "arena-export-job"
	tooManyRequests               = "HTTP server responded with error code 429"
)

// night is judged at second 20,000.
func night() []*fixture.Run {
	start := func(id string, at float64) *fixture.Run { return fixture.Start(id, arenaPipeline, id, at) }
	return []*fixture.Run{
		start("calm", 19900).Launch(arenaExportJob, 19900),
		start("hot", 18250).Launch(arenaExportJob, 18250),
		start("refused", 19800).Exhaust(arenaExportJob, 19830, tooManyRequests).Fail(19831, "x"),
		start("stale", 100).Job(arenaExportJob, 100, 1800, data.JobTimedOut).Fail(1900, "x"),
		start("close", 18000).Job(arenaExportJob, 18000, 1790, data.JobSucceeded).Succeed(19800, `{}`),
		start("idle", 19000).Succeed(19001, `{"status":"SKIPPED","reason":"already exported"}`),
	}
}

// settled is a console on some runs at second 20,000.
func settled(t *testing.T, width, height int, runs ...*fixture.Run) (driver, *fakeSource) {
	source := newSource(fixture.DeployedBoard(runs...), 20000)
	return newDriver(t.Context(), source, width, height), source
}

// mustShowLines takes a pattern for each of some lines that follow each other.
func (h driver) mustShowLines(t *testing.T, patterns ...string) {
	t.Helper()
	if !regexp.MustCompile(strings.Join(patterns, ".*\n.*")).MatchString(h.screen()) {
		t.Errorf("no lines match %q:\n%s", patterns, h.screen())
	}
}

func (h driver) targetID() string { return h.target().Rows[0].Run.ID }

func TestRunsAndJobsHaveSectionsWhoseRowsAgreeWithTheHeaderAndAlerts(t *testing.T) {
	for screen, key := range map[string][]string{"runs": {"1"}, "jobs": {"1", "tab"}} {
		h, _ := settled(t, 80, 24, night()...)
		h.pressKeys(key...)
		h.mustMatch(t, screen)
		h.pressKeys("2", "tab")
		h.mustMatch(t, "alerts")
	}
}

func TestARunningRowShowsItsRunningJob(t *testing.T) {
	run := fixture.Start("a", "usd-assembly-pipeline", "s", 18000).
		Job("simready-job", 16000, 3600, data.JobTimedOut).Launch("replicator-job", 19940)
	h, _ := settled(t, 160, 45, run)
	h.mustMatch(t, "runs-wide")
}

func TestASectionFolds(t *testing.T) {
	h, _ := settled(t, 80, 24, night()...)
	h.pressKeys("-")
	h.mustShowLines(t, `▸ \+ Problems 3  folded`, `Running with no alert 1`)
	fixture.Equal(t, "the targets on a heading", len(h.target().Rows), 0)
	h.newView()
	h.pressKeys("j")
	fixture.Equal(t, "the row below the folded section", h.targetID(), "calm")
	h.pressKeys("k", "enter")
	fixture.Equal(t, "the row once it is unfolded", h.targetID(), "hot")
	h.pressKeys("G", "k")
	fixture.Equal(t, "the row above a heading", h.targetID(), "calm")
}

func TestTheCursorFollowsARunThatBecomesAProblem(t *testing.T) {
	h, source := settled(t, 80, 24, crowd()...)
	h.pressKeys("j", "j")
	source.clock.Advance(443 * time.Second)
	h.tick()
	h.mustShowLines(t, `Problems 3`, ` r00 `, ` r01 `, `▸ WARN .* r02 `, `Running with no alert 37`)
}

func TestAnyWordOrColumnNameOnScreenIsAFilter(t *testing.T) {
	for query, want := range map[string]string{
		"critical": "hot refused", "CRIT": "hot refused", "warning": "close", "running": "hot calm", "problems": "hot refused close",
		"times out": "hot", "nearly": "close", "failed to start": "refused", "429": "refused", "to timeout": "calm", "finished": "refused close stale",
		"status:failed": "refused stale", "status:exhausted": "refused", "already": "", "status:skipped already": "idle",
		"run:sta": "stale", "region:central used>90% running": "hot", "started<5m": "refused calm", "note:nearly": "close", "timeout<10%": "refused calm",
	} {
		h, _ := settled(t, 160, 45, night()...)
		h.filter(query)
		var ids []string
		for h.pressKeys("g"); len(h.target().Rows) > 0 && !slices.Contains(ids, h.targetID()); h.pressKeys("j") {
			ids = append(ids, h.targetID())
		}
		fixture.Equal(t, query, strings.Join(ids, " "), want)
	}
}

func TestFailedFindsWhatTheBoardCountsAsFailed(t *testing.T) {
	start := func(id, scene string, at float64) *fixture.Run { return fixture.Start(id, arenaPipeline, scene, at) }
	h, _ := settled(t, 80, 24,
		start("partial", "a", 100).Job(arenaExportJob, 100, 1800, data.JobTimedOut).Succeed(1900, `{}`),
		start("crashed", "b", 100).Job(arenaExportJob, 100, 60, data.JobFailed).Fail(200, "x"),
		start("mended", "c", 100).Job(arenaExportJob, 100, 60, data.JobFailed).Fail(200, "x"),
		start("later", "c", 300).Job(arenaExportJob, 300, 60, data.JobSucceeded).Succeed(400, `{}`))
	h.mustShow(t, "Failed earlier 2")
	for query, want := range map[string]string{"failed": "of 2", "status:failed": "of 2", "timed out": "of 1", "outcome:failed !recovered": "of 1"} {
		h.filter(query)
		h.mustShow(t, "1 "+want)
		h.mustNotShow(t, "recovered:")
		h.pressKeys("esc")
	}
}

func TestProblemsThatHaveScrolledAwayAreCounted(t *testing.T) {
	h, _ := settled(t, 80, 24, append(crowd(), night()...)...)
	h.mustNotShow(t, "above:")
	h.pressKeys("G")
	h.mustShow(t, "above: 3 with alerts")
}

func TestATimeoutIsNeverShownShorterThanItIs(t *testing.T) {
	for seconds, want := range map[float64]string{16200: "of 4h30m", 16230: "of ~4h"} {
		run := fixture.Bare("a", "load", 0)
		project := fixture.NewProject(t).Deploy("load", fixture.RunsJob).Add(run).Enter(run, "launch", 1).Work(fixture.Execution("first", 2, seconds))
		smallConsole(t, project.ViewAt(590), 590).mustShowOnLine(t, "▸", want)
	}
}

func TestTheRowsBelowAreNeverCalledCalmOnAPartialBoard(t *testing.T) {
	h, source := settled(t, 80, 24, crowd()...)
	h.mustShow(t, "all under")
	source.view.Health = data.HealthTable{data.Logging: {Err: errors.New("denied")}}
	h.newView()
	h.mustShow(t, "more running")
	h.mustNotShow(t, "all under")
}

func TestAProjectWithNoWorkflowsHasNoAge(t *testing.T) {
	h, source := settled(t, 80, 24)
	h.env.Live = true
	source.view.Health = data.HealthTable{data.Executions: {Note: "No workflow is deployed"}, data.Logging: {At: source.Now()}}
	h.newView()
	h.mustShow(t, "no runs to read")
}

// crowd is forty running runs, of which r00 is the worst, above sixty that have ended.
func crowd() (runs []*fixture.Run) {
	for i := range 100 {
		id, at := fmt.Sprintf("r%02d", i), float64(19000+i)
		run := fixture.Start(id, arenaPipeline, id, at).Launch(arenaExportJob, at)
		if i >= 40 {
			run.Succeed(19990, `{}`)
		}
		runs = append(runs, run)
	}
	return runs
}

func TestTheViewStaysWhenTheSelectedRunLeavesItsSection(t *testing.T) {
	runs := crowd()
	h, source := settled(t, 80, 24, runs...)
	h.mustShow(t, "below: 25 more running, all under 55%; 60 finished")
	h.pressKeys(slices.Repeat([]string{"j"}, 20)...)
	h.pressKeys("space", "k")
	h.mustShowLines(t, `Running with no alert 40`, ` r06 `)
	runs[20].Succeed(19999, `{}`)
	source.view.Snapshot = fixture.DeployedBoard(runs...)
	h.newView()
	h.mustShow(t, `arena-export r20 has moved to "Finished"`)
	h.mustShowLines(t, `Running with no alert 39`, ` r06 `)
	h.mustShowLines(t, ` r19 `, `▸ .* r21 `)
	fixture.Equal(t, "the marked run", h.targetID(), "r20")
	h.pressKeys("j")
	h.mustNotShow(t, "has moved")
}

func TestAFilterThatHidesTheSelectedRunIsNoNews(t *testing.T) {
	h, _ := settled(t, 80, 24, night()...)
	h.pressKeys("h", "G")
	fixture.Equal(t, "the selected run", h.targetID(), "idle")
	h.pressKeys("h")
	h.mustNotShow(t, "has left")
}

func TestASkippedRowGivesItsReason(t *testing.T) {
	h, _ := settled(t, 80, 24, night()...)
	h.pressKeys("h")
	h.mustShowLines(t, `idle +skipped 16m ago: already exported`)
}

func TestARegionColumnAppearsWhenThereAreTwo(t *testing.T) {
	h, _ := settled(t, 80, 24, night()...)
	h.mustNotShow(t, "REGION")
	runs := night()
	runs[0] = fixture.Start("far", arenaPipeline, "far", 19990).
		With(func(e *data.Execution) { e.Location = "asia-east1" })
	h, _ = settled(t, 80, 24, runs...)
	h.mustMatch(t, "runs-two-regions")
	h.pressKeys("1", "tab")
	h.mustMatch(t, "jobs-two-regions")
}

func TestASpikeIsOneRowThatOpensToItsExhaustions(t *testing.T) {
	var runs []*fixture.Run
	for _, id := range []string{"a", "b", "c", "d"} {
		runs = append(runs, fixture.Start(id, arenaPipeline, "scene_"+id, 19900).
			Exhaust(arenaExportJob, 19930, tooManyRequests).Fail(19931, "x"))
	}
	h, _ := settled(t, 80, 24, runs...)
	h.pressKeys("2", "tab")
	h.mustMatch(t, "alerts-spike")
	h.pressKeys("enter")
	h.mustMatch(t, "alerts-spike-opened")
}

func TestThePreviewReadsALogLineOnlyOnceTheCursorRests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := newSource(fixture.Store(policy.Builtin(), crowd()...).Snapshot(), 20000)
		source.text = "batch 6 of 8"
		h := newDriver(t.Context(), source, 160, 45)
		h.env.Live = true
		source.reads = 0
		var waits []tea.Cmd
		for range 10 {
			_, wait := h.Update(keyMsg("j"))
			waits = append(waits, wait)
			h.tick()
		}
		h.mustShow(t, "Last log line: loading…")
		fixture.Equal(t, "reads while the cursor moves", source.reads, 0)
		h.run(tea.Batch(waits...))
		h.mustShowLines(t, `runs out at .* arena-export +running +█`)
		h.mustShowLines(t, `Last log line, .* ago: batch 6 of 8`)
		h.pressKeys("g", "g")
		h.tick()
		fixture.Equal(t, "reads once it has rested", source.reads, 1)

		source.clock.Advance(time.Minute)
		source.text = "batch 7 of 8"
		h.tick()
		h.mustShow(t, "batch 7 of 8")
		h.pressKeys("P", "j")
		fixture.Equal(t, "reads with the preview off", source.reads, 2)
		h.pressKeys("enter")
		h.mustShow(t, "batch 7 of 8")
	})
}
