package alerts_test

import (
	"strings"
	"testing"
	"time"

	"headroom/alerts"
	"headroom/data"
	"headroom/policy"
	"headroom/testdata/story"
)

func alertsByKind(project *story.Project, seconds float64) map[alerts.Kind][]*alerts.Alert {
	view, now := project.ViewAt(seconds), story.At(seconds)
	byKind := map[alerts.Kind][]*alerts.Alert{}
	for _, alert := range alerts.NewDigest(view.Snapshot, now).Open(view, nil, now) {
		byKind[alert.Kind] = append(byKind[alert.Kind], alert)
	}
	return byKind
}

func onlyAlert(t *testing.T, project *story.Project, seconds float64, kind alerts.Kind) *alerts.Alert {
	t.Helper()
	open := alertsByKind(project, seconds)[kind]
	if len(open) != 1 {
		t.Fatalf("%d %s alerts are open at %vs, want 1", len(open), kind, seconds)
	}
	return open[0]
}

func mustHold(t *testing.T, what, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Errorf("%s is %q, which lacks %q", what, text, want)
	}
}

func startedTwice(t *testing.T) *story.Project {
	run := story.Bare("a", "load", 0)
	return story.NewProject(t).Deploy("load", story.RetriesJob).Add(run).Enter(run, "launch.try", 1).
		Work(story.Execution("first", 2, 7200), story.Execution("second", 1803, 7200))
}

func TestDuplicatesHaveOneCriticalAlertUntilOneIsLeft(t *testing.T) {
	project := startedTwice(t)
	alert := onlyAlert(t, project, 2000, alerts.DuplicateJob)
	story.Equal(t, "level", alert.Level, policy.Critical)
	story.Equal(t, "since", alert.Since, story.At(1803))
	mustHold(t, "the message", alert.Message, "first, second")
	story.Equal(t, "left_behind alerts beside it", len(alertsByKind(project, 2000)[alerts.LeftBehind]), 0)

	project.Work(story.Execution("third", 3604, 7200))
	story.Equal(t, "the id with a third", onlyAlert(t, project, 3700, alerts.DuplicateJob).ID, alert.ID)
	project.Work(story.Ended(story.Execution("first", 2, 7200), data.ResourceSucceeded, 3800))
	story.Equal(t, "the id without the first", onlyAlert(t, project, 3900, alerts.DuplicateJob).ID, alert.ID)
	project.Work(story.Ended(story.Execution("second", 1803, 7200), data.ResourceCancelled, 4000))
	story.Equal(t, "alerts once one is left", len(alertsByKind(project, 4100)[alerts.DuplicateJob]), 0)
}

func leftBehind(t *testing.T) *story.Project {
	return story.NewProject(t).Deploy("load", story.RunsJob).
		Add(story.Bare("a", "load", 0).Fail(1802, story.GaveUpWaiting)).Work(story.Execution("left", 2, 7200))
}

func TestAJobLeftBehindWarnsAndItsRunsFailureIsStillTold(t *testing.T) {
	project := leftBehind(t)
	alert := onlyAlert(t, project, 2000, alerts.LeftBehind)
	story.Equal(t, "level", alert.Level, policy.Warning)
	story.Equal(t, "since", alert.Since, story.At(1802))
	mustHold(t, "the run's alert", onlyAlert(t, project, 2000, alerts.RunFailed).Message, "Timeout of 1800 seconds")
	counts := alerts.NewDigest(project.Snapshot(), story.At(2000)).Counts(story.At(2000))
	story.Equal(t, "counts", counts, alerts.Counts{Running: 1, Failed: 1})

	project.Work(story.Ended(story.Execution("left", 2, 7200), data.ResourceSucceeded, 2100))
	story.Equal(t, "alerts once it has ended", len(alertsByKind(project, 2200)[alerts.LeftBehind]), 0)
}

func TestARunThatLeftAJobMayBeRunningWhateverItsError(t *testing.T) {
	for _, failure := range []string{story.GaveUpWaiting, `{"code":503,"message":"unavailable"}`} {
		project := story.NewProject(t).Deploy("load", story.RunsJob).
			Add(story.Bare("a", "load", 0).Fail(900, failure)).Work(story.Execution("left", 2, 7200))
		groups := alerts.Triage(project.ViewAt(2000).Snapshot, alerts.Filter{}, story.At(2000))
		if len(groups) != 1 {
			t.Fatalf("%d groups for %s, want 1", len(groups), failure)
		}
		story.Equal(t, "category of "+failure, groups[0].Category, policy.MayBeRunning)
		mustHold(t, "the advice", groups[0].Advice, "is still running")
	}
}

func TestALaterAttemptWarnsAndSaysOnlyWhatIsKnown(t *testing.T) {
	for want, progress := range map[string]data.Progress{
		"attempt 2 of 4; the first timed out":                  {Retried: 1, LastFailure: data.CloudRunTimeoutMessage},
		"attempt 2 of 4; it is not known why the first failed": {Retried: 1},
		"attempt 3 of 4; the one before failed: exit code 1":   {Retried: 2, LastFailure: "exit code 1"},
		"5 tasks, retries so far: 2; an attempt timed out": {
			Tasks: 5, Retried: 2, LastFailure: data.CloudRunTimeoutMessage,
		},
	} {
		execution := story.Execution("e", 2, 600)
		execution.Retries, execution.Tasks = 3, progress.Tasks
		execution.Retried, execution.LastFailure = progress.Retried, progress.LastFailure
		project := story.NewProject(t).Deploy("load", story.RunsJob).Add(story.Bare("a", "load", 0)).Work(execution)
		story.Equal(t, "message", onlyAlert(t, project, 700, alerts.TaskRetried).Message, "worker: "+want)
		usage := alerts.JobUsage(project.Policy(), project.Snapshot().Run("a").RunningJob(), story.At(700))
		story.Equal(t, "the level at under a third", usage.Level, policy.Warning)
	}
}

func TestAnAlertKeepsItsIDWhenItsJobIsMatchedAndLogged(t *testing.T) {
	unnamed := strings.Replace(story.RunsJob, "projects/p/locations/us-central1/jobs/worker", "${uuid.generate()}", 1)
	for name, source := range map[string]string{"named by the source": story.RunsJob, "unnamed": unnamed} {
		run := story.Bare("12345678-0000-4000-8000-000000000000", "load", 0)
		project := story.NewProject(t).Deploy("load", source).Add(run).Enter(run, "launch", 1)
		id := onlyAlert(t, project, 1700, alerts.TimeoutUsage).ID
		execution := story.Execution("e", 2, 1800)
		execution.Stamps = run.Execution.ID
		project.Work(execution)
		matched := onlyAlert(t, project, 1700, alerts.TimeoutUsage)
		story.Equal(t, name+": the resource", matched.Job.CloudExecution, "e")
		story.Equal(t, name+": the id once matched", matched.ID, id)
		logged := onlyAlert(t, project.Add(run.Launch("worker", 0.5)), 1700, alerts.TimeoutUsage)
		story.Equal(t, name+": unlogged", logged.Job.Unlogged, false)
		story.Equal(t, name+": the id once logged", logged.ID, id)
	}
}

func TestAJobWithNoRunIsCountedAndListedAmongRuns(t *testing.T) {
	snapshot, now := story.NewProject(t).Work(story.Execution("nightly", 0, 600)).ViewAt(590).Snapshot, story.At(590)
	story.Equal(t, "counts", alerts.NewDigest(snapshot, now).Counts(now), alerts.Counts{Running: 1, Critical: 1})
	for layout, want := range map[alerts.Layout]int{{}: 0, {WithDetached: true}: 1} {
		story.Equal(t, "rows", alerts.NewBoard(snapshot, layout).At(now, nil).Len(), want)
	}
}

func TestFiltersOnWork(t *testing.T) {
	build := story.Bare("b", "ship", 3000)
	project := startedTwice(t).Deploy("ship", story.Builds).Add(build).Work(story.QueuedBuild("b1", 3001, 1200))
	board := alerts.NewBoard(project.ViewAt(3100).Snapshot, alerts.Layout{Jobs: true})
	for query, want := range map[string]int{
		"provider:cloud_run": 2, "provider:cloud_b": 1, "provider:callback": 0,
		"match:inferred": 3, "match:named": 0, "resource:SEC": 1,
		"state:queued": 1, "state:cancelled": 0, "is:duplicate": 2, "is:left_behind": 1, "is:logged": 0,
	} {
		filter, err := alerts.ParseFilter(query)
		story.Must(t, err)
		story.Equal(t, query, board.Select(filter, false, story.At(3100)).At(story.At(3100), nil).Len(), want)
	}
}

func TestUnloggedJobsAndPlainRunsHaveAHistory(t *testing.T) {
	project := story.NewProject(t).Deploy("load", story.RunsJob).Deploy("tidy", story.Sleeps)
	for i := range 12 {
		at, id := float64(i*1000), string(rune('a'+i))
		project.Add(story.Bare(id, "load", at).Fail(at+605, `"failed"`),
			story.Bare("t"+id, "tidy", at).Succeed(at+60, "1"))
		project.Work(story.Ended(story.Execution("e"+id, at+2, 600), data.ResourceTimedOut, at+602))
	}
	snapshot, now := project.ViewAt(20000).Snapshot, story.At(20000)
	trends := alerts.Trends(snapshot, alerts.Filter{}, now)
	if len(trends) != 2 {
		t.Fatalf("%d trends, want those of load and tidy", len(trends))
	}
	story.Equal(t, "load's timeouts", *trends[0].Timeouts, 12)
	story.Equal(t, "tidy's runs", *trends[1].Count, 12)
	story.Equal(t, "tidy's median", *trends[1].P50, time.Minute)
	story.Equal(t, "triage's kind", alerts.Triage(snapshot, alerts.Filter{}, now)[0].Kind, alerts.TimedOut)
	advice := alerts.Advise(snapshot, now)
	if len(advice) != 1 {
		t.Fatalf("%d pieces of advice, want one for load", len(advice))
	}
	story.Equal(t, "verdict", advice[0].Verdict, "tight")
}
