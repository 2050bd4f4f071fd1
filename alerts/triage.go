package alerts

import (
	"cmp"
	"fmt"
	"maps"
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
	// Mended counts the members that a later run has recovered.
	Mended int
	// Spark counts the members in each period of the window.
	Spark []int

	// recent counts those within the spike window that are still broken. It is
	// -1 if every member is recovered, which sorts the group last.
	recent int
}

// Member is one failure.
type Member struct {
	Row
	// MendedBy is the run that recovered it, or nil.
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

// Runs lists the members' runs, each once; with brokenOnly, not the recovered ones.
func (g *Group) Runs(brokenOnly bool) (runs []*data.Run) {
	listed := map[*data.Run]bool{}
	for _, member := range g.Members {
		unwanted := member.Run.Detached || brokenOnly && member.MendedBy != nil
		if !unwanted && !listed[member.Run] {
			listed[member.Run] = true
			runs = append(runs, member.Run)
		}
	}
	return runs
}

// Triage groups the failures that pass a filter: an outage in progress first,
// then by the latest failure, and wholly recovered groups last.
func Triage(s *data.Snapshot, filter Filter, now time.Time) []*Group {
	byID := map[string]*Group{}
	earliest := now
	for _, row := range failures(s) {
		if !filter.match(&subject{Row: row, snapshot: s, now: now}) {
			continue
		}
		group := groupOf(s.Policy, row)
		id := group.ID()
		if byID[id] == nil {
			group.Advice = retryAdvice(s, row, group.Kind)
			byID[id] = group
		}
		byID[id].Members = append(byID[id].Members, Member{Row: row, MendedBy: s.MendedBy(row.Run, row.Job)})
		if row.Ended().Before(earliest) {
			earliest = row.Ended()
		}
	}
	for _, group := range byID {
		group.measure(s.Policy, earliest, now)
	}
	return slices.SortedFunc(maps.Values(byID), func(a, b *Group) int {
		return cmp.Or(cmp.Compare(b.recent, a.recent), b.Last().Compare(a.Last()), cmp.Compare(a.ID(), b.ID()))
	})
}

// failures lists the broken jobs, and the runs that failed outside any job.
func failures(s *data.Snapshot) []Row {
	var rows []Row
	for run := range s.All() {
		for i := range run.Jobs {
			if job := &run.Jobs[i]; job.State.Broken() {
				rows = append(rows, Row{Run: run, Job: job})
			}
		}
		failed := run.Outcome == data.Failed || run.Outcome == data.Partial && run.LeftBehindJob() != nil
		if failed && run.BrokenJob() == nil {
			rows = append(rows, Row{Run: run})
		}
	}
	return rows
}

// groupOf returns the group that a failure belongs in, with no members yet.
func groupOf(p *policy.Policy, row Row) *Group {
	failure := row.Run.Failure(row.Job)
	g := &Group{
		Workflow: row.Run.Workflow, Kind: Failed,
		Category: failure.Category, Cause: failure.Cause(p, row.Scene()),
	}
	if row.Job == nil {
		return g
	}
	g.Job = row.Job.Name
	switch row.Job.State {
	case data.JobExhausted:
		g.Kind = RetryExhausted
	case data.JobTimedOut:
		g.Kind = TimedOut
	default:
	}
	return g
}

// measure sorts and counts the members, over the span of all the groups.
func (g *Group) measure(p *policy.Policy, from, now time.Time) {
	const sparkPeriods = 12
	slices.SortFunc(g.Members, func(a, b Member) int {
		return cmp.Or(a.Ended().Compare(b.Ended()), cmp.Compare(a.Run.ID, b.Run.ID))
	})
	g.Spark = make([]int, sparkPeriods)
	for _, member := range g.Members {
		g.Spark[period(member.Ended(), from, now, sparkPeriods)]++
		if member.MendedBy != nil {
			g.Mended++
		} else if now.Sub(member.Ended()) < p.Alerts.SpikeWindow {
			g.recent++
		}
	}
	if g.Mended == len(g.Members) {
		g.recent = -1
		g.Advice = "Recovered by a later run: nothing to do."
	}
}

// period returns which of n equal periods of a span a time falls in.
func period(at, from, to time.Time, n int) int {
	share := float64(at.Sub(from)) / float64(max(to.Sub(from), 1))
	return min(max(int(share*float64(n)), 0), n-1)
}

// retryAdvice says whether a retry will help a failure.
func retryAdvice(s *data.Snapshot, row Row, kind Kind) string {
	failure := row.Run.Failure(row.Job)
	rejectedStart := kind == RetryExhausted && failure.Code != 0
	switch {
	case failure.Category == policy.MayBeRunning && row.Run.LeftBehindJob() != nil:
		return "The run has ended, but its job is still running: let it finish, or cancel it, before you retry."
	case failure.Category == policy.MayBeRunning:
		return "The workflow stopped waiting, but the job may still be running: " +
			"check Cloud Run before you retry, and raise connector_params.timeout."
	case kind == TimedOut:
		pipeline := PipelineOf(s, row.Run.Ref())
		lever := pipeline.LeverAdvice(pipeline.Stage(row.Job.Stage), 0)
		return "A plain retry is likely to time out again; to raise the timeout, " + lever + "."
	case rejectedStart && failure.Category == policy.NonRetryable:
		return fmt.Sprintf("Starting the job was never retried, as Workflows gives up at once on a %d: "+
			"fix the permission or the request first, or a retry fails too.", failure.Code)
	case rejectedStart && failure.Category == policy.Retryable && !policy.WorkflowsRetries(failure.Code):
		return fmt.Sprintf("Workflows does not retry a %d, although the written policy says so: "+
			"this was a single attempt, and a retry may well help.", failure.Code)
	case kind == RetryExhausted && failure.Category == policy.Retryable:
		return "The error is transient, and outlasted the workflow's own retries: " +
			"a retry should help once the service has recovered."
	case failure.Category == policy.Retryable:
		return "The error is transient: a retry should help."
	case failure.Category == policy.NonRetryable:
		return "The same input will fail the same way: read the logs and fix the cause before you retry."
	}
	return "The error does not say whether a retry will help: read the logs and the .failed marker first."
}

// LeverAdvice says what really changes a stage's timeout. The stage may be nil,
// and the timeout zero.
func LeverAdvice(pipeline *policy.Pipeline, stage *policy.Stage, timeout time.Duration) string {
	return pipeline.LeverAdvice(stage, timeout)
}
