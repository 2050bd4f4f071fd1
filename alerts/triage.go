package alerts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"headroom/data"
	"headroom/policy"
)

// Failed is the kind of a triage group whose members neither timed out nor gave up.
const Failed Kind = "failed"

// Group is the failures of one pipeline, job and cause.
type Group struct {
	// Job is empty for runs that failed outside any job.
	Workflow, Job string
	Kind          Kind
	Category      policy.Category
	Cause, Advice string
	// Members are oldest first.
	Members []Member
	Mended  int
	// Spark counts the members in each period of the window.
	Spark []int

	// recent counts those within the spike window that are still broken.
	recent int
}

// Member is one failure.
type Member struct {
	Row
	MendedBy *data.Run
}

// ID identifies the group across snapshots.
func (g *Group) ID() string {
	return strings.Join([]string{g.Workflow, g.Job, string(g.Kind), string(g.Category), g.Cause}, "\x00")
}

// First is when the first member failed.
func (g *Group) First() time.Time { return g.Members[0].Ended() }

// Last is when the last member failed.
func (g *Group) Last() time.Time { return g.Members[len(g.Members)-1].Ended() }

// Scenes lists the scenes affected.
func (g *Group) Scenes() []string {
	scenes := []string{}
	for _, member := range g.Members {
		if member.Scene() != "" {
			scenes = append(scenes, member.Scene())
		}
	}
	slices.Sort(scenes)
	return slices.Compact(scenes)
}

// Runs lists the members' runs, each once; with brokenOnly, not the mended ones.
func (g *Group) Runs(brokenOnly bool) (runs []*data.Run) {
	seen := map[*data.Run]bool{}
	for _, member := range g.Members {
		if !member.Run.Detached && !seen[member.Run] && (!brokenOnly || member.MendedBy == nil) {
			runs, seen[member.Run] = append(runs, member.Run), true
		}
	}
	return runs
}

// Triage groups the failures among the rows' runs: an outage in progress first,
// then by the latest failure, and wholly mended groups last.
func Triage(s *data.Snapshot, filter Filter, now time.Time) []*Group {
	const sparkPeriods = 12
	groups := map[string]*Group{}
	var all []*Group
	earliest := now
	add := func(row Row, kind Kind, job string) {
		if !filter.match(&subject{row, s, now}) {
			return
		}
		failure := row.Run.Failure(row.Job)
		g := &Group{Workflow: row.Run.Workflow, Job: job, Kind: kind, Category: failure.Category, Cause: failure.Cause(s.Policy, row.Scene())}
		if id := g.ID(); groups[id] == nil {
			g.Advice, g.Spark = advise(s.Policy, row, kind, failure), make([]int, sparkPeriods)
			groups[id], all = g, append(all, g)
		} else {
			g = groups[id]
		}
		member := Member{row, s.MendedBy(row.Run, row.Job)}
		if g.Members = append(g.Members, member); member.MendedBy != nil {
			g.Mended++
		} else if now.Sub(row.Ended()) < s.Policy.Alerts.SpikeWindow {
			g.recent++
		}
		if row.Ended().Before(earliest) {
			earliest = row.Ended()
		}
	}
	kinds := map[data.JobState]Kind{data.JobExhausted: RetryExhausted, data.JobTimedOut: TimedOut, data.JobFailed: Failed}
	for run := range s.All() {
		for i := range run.Jobs {
			if job := &run.Jobs[i]; job.State.Broken() {
				add(Row{run, job}, kinds[job.State], job.Name)
			}
		}
		if run.Outcome == data.Failed && run.BrokenJob() == nil {
			add(Row{Run: run}, Failed, "")
		}
	}
	for _, g := range all {
		slices.SortFunc(g.Members, func(a, b Member) int { return cmp.Or(a.Ended().Compare(b.Ended()), cmp.Compare(a.Run.ID, b.Run.ID)) })
		for _, member := range g.Members {
			g.Spark[period(member.Ended(), earliest, now, sparkPeriods)]++
		}
		if g.Mended == len(g.Members) {
			g.recent, g.Advice = -1, "Mended by a later run: nothing to do."
		}
	}
	slices.SortFunc(all, func(a, b *Group) int {
		return cmp.Or(cmp.Compare(b.recent, a.recent), b.Last().Compare(a.Last()), cmp.Compare(a.ID(), b.ID()))
	})
	return all
}

// period returns which of n equal periods of a span a time falls in.
func period(at, from, to time.Time, n int) int {
	return min(max(int(float64(at.Sub(from))/float64(max(to.Sub(from), 1))*float64(n)), 0), n-1)
}

func advise(p *policy.Policy, row Row, kind Kind, failure data.Failure) string {
	switch {
	case failure.Category == policy.MayBeRunning:
		return "The workflow stopped waiting, but the job may still be running: check Cloud Run before you retry, and raise connector_params.timeout."
	case kind == TimedOut:
		pipeline, _ := p.Pipeline(row.Run.Workflow)
		return "A plain retry is likely to time out again; to raise the timeout, " + LeverAdvice(pipeline, pipeline.Stage(row.Job.Stage), 0) + "."
	case kind == RetryExhausted && failure.Category == policy.NonRetryable && failure.Code != 0:
		return fmt.Sprintf("This launch was never retried, as Workflows gives up at once on a %d: mend the permission or the request first, or a retry fails too.", failure.Code)
	case kind == RetryExhausted && failure.Category == policy.Retryable && failure.Code != 0 && !policy.WorkflowsRetries(failure.Code):
		return fmt.Sprintf("Workflows does not retry a %d, although the written policy says so: this was a single attempt, and a retry may well help.", failure.Code)
	case kind == RetryExhausted && failure.Category == policy.Retryable:
		return "The error is transient, and outlasted the workflow's own retries: a retry should help once the service has recovered."
	case failure.Category == policy.Retryable:
		return "The error is transient: a retry should help."
	case failure.Category == policy.NonRetryable:
		return "The same input will fail the same way: read the logs and mend the cause before you retry."
	}
	return "The error does not say whether a retry will help: read the logs and the .failed marker first."
}

// LeverAdvice says what really changes a stage's timeout. The stage may be nil,
// and the timeout zero.
func LeverAdvice(pipeline *policy.Pipeline, stage *policy.Stage, timeout time.Duration) string {
	return pipeline.LeverAdvice(stage, timeout)
}
