package data_test

import (
	"testing"
	"time"

	"headroom/data"
	"headroom/policy"
	"headroom/testdata/story"
)

func TestEventsOfJobsWithNoRunLeaveWithTheWindow(t *testing.T) {
	const hour, window = 3600, 24
	store := data.NewStore(policy.Builtin())
	add := func(run *story.Run) {
		for i := range run.Entries {
			store.AddEntry(&run.Entries[i])
		}
	}
	add(story.Start("", arena, "s", 0).Launch("never-ends-job", 0))
	for n := range 10 * window {
		now := float64(n * hour)
		add(story.Start("", arena, "s", now).Job(arenaJob, now, 60, data.JobSucceeded))
		store.KeepSince(story.At(now + 30 - window*hour))
		store.Snapshot()
	}
	for holder := range store.Snapshot().All() {
		story.Equal(t, "jobs", len(holder.Jobs), window+1)
		story.Equal(t, "the job that straddles the cutoff", holder.Jobs[0].Duration, time.Minute)
	}
	story.Equal(t, "events", store.Events(), 2*(window+1))
}

func TestARunsBudgetIsNeverLessThanAnOverrideThatItsPipelineReads(t *testing.T) {
	p := story.Policy(t, `pipelines:
  reads: {timeout: 30s, override: {field: timeout_override_seconds}}
  stage-reads: {timeout: 30s, stages: {only: {field: timeout_override_seconds}}}
  ignores: {timeout: 30s}`)
	for _, c := range []struct {
		workflow, seconds string
		want              time.Duration
	}{
		{workflow: "reads", seconds: "1800", want: 30 * time.Minute},
		{workflow: "reads", seconds: "10", want: 30 * time.Second},
		{workflow: "stage-reads", seconds: "1800", want: 30 * time.Minute},
		{workflow: "ignores", seconds: "1800", want: 30 * time.Second},
	} {
		run := story.Start("a", c.workflow, "s", 0).Succeed(120, success)
		run.Execution.Argument = `{"timeout_override_seconds":` + c.seconds + `}`
		story.Equal(t, c.workflow+" given "+c.seconds, story.Store(p, run).Snapshot().Run("a").Timeout, c.want)
	}
}

func TestResourcesPastTheLimitAreDroppedAndToldOf(t *testing.T) {
	var p project
	for at := 100.0; at <= 400; at += 100 {
		r := p.create("scheduled", at)
		endResource(r, data.ResourceSucceeded, at+50)
		r.Seen = story.At(500)
	}
	store := data.NewStore(story.Policy(t, "refresh: {cloud_run_limit: 2}"))
	for _, event := range p.events() {
		event(store)
	}
	store.Snapshot()
	store.KeepSince(story.At(0))
	story.Equal(t, "jobs", len(jobsWithNoRun(store.Snapshot())), 2)
	until, dropped := store.DroppedWork()
	story.Equal(t, "dropped", dropped, true)
	story.Equal(t, "until", until, story.At(250))

	store.KeepSince(story.At(260))
	_, dropped = store.DroppedWork()
	story.Equal(t, "dropped, once the window has moved past them", dropped, false)
}
