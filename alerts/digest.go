package alerts

import (
	"cmp"
	"slices"
	"time"

	"headroom/data"
	"headroom/data/history"
	"headroom/data/parallel"
	"headroom/policy"
)

// Counts sums up a board's runs. Failures are only those that have ended, and are neither recovered nor retried.
type Counts struct {
	Failed, Exhausted, Running, Queued, Skipped, Unverified, Unknown int
}

// Plus sums up two boards.
func (c Counts) Plus(o Counts) Counts {
	return Counts{
		Failed:    c.Failed + o.Failed,
		Exhausted: c.Exhausted + o.Exhausted, Running: c.Running + o.Running, Queued: c.Queued + o.Queued,
		Skipped: c.Skipped + o.Skipped, Unverified: c.Unverified + o.Unverified, Unknown: c.Unknown + o.Unknown,
	}
}

// Digest is what a snapshot's finished runs contribute to counts and alerts.
// It is made once, so that the passing of time costs only the active runs.
// It never changes.
type Digest struct {
	snapshot *data.Snapshot
	// from is the earliest time for which the digest holds.
	from   time.Time
	counts Counts
	// finished holds the alerts about finished runs, worst first.
	finished []*Alert
	// exhaustions are oldest first.
	exhaustions []exhaustion
	rhythms     rhythms
}

// exhaustion is a job that its workflow gave up trying to start.
type exhaustion struct {
	Row
	at        time.Time
	recovered bool
}

func oldestExhaustionFirst(a, b exhaustion) int {
	if order := a.at.Compare(b.at); order != 0 {
		return order
	}
	return cmp.Compare(a.subject(), b.subject())
}

// NewDigest digests a snapshot, for use from the given time on.
func NewDigest(s *data.Snapshot, now time.Time) *Digest {
	d := &Digest{snapshot: s, from: now, rhythms: rhythmsOf(s)}
	for _, part := range parallel.Parts(slices.Collect(s.All()), func(runs []*data.Run) *Digest {
		part := &Digest{snapshot: s, from: now}
		for _, run := range runs {
			part.add(run)
		}
		return part
	}) {
		d.counts = d.counts.Plus(part.counts)
		d.finished, d.exhaustions = append(d.finished, part.finished...), append(d.exhaustions, part.exhaustions...)
	}
	slices.SortFunc(d.exhaustions, oldestExhaustionFirst)
	slices.SortFunc(d.finished, worstFirst)
	return d
}

// Next returns what NewDigest would for a later snapshot and time, but judges
// only the runs that the differences bear on.
func (d *Digest) Next(s *data.Snapshot, now time.Time) *Digest {
	if now.Before(d.from) || s.Policy != d.snapshot.Policy {
		return NewDigest(s, now)
	}
	closing := d.withClosingAlerts(now)
	if s == d.snapshot && len(closing) == 0 {
		return d
	}
	next := &Digest{snapshot: s, from: now, counts: d.counts}
	withdrawn := map[*data.Run]bool{}
	replace := func(old, run *data.Run) {
		if old != nil {
			withdrawn[old] = true
			if !old.Ticking() {
				next.counts.add(d.snapshot, old, -1)
			}
		}
		if run != nil {
			next.add(run)
		}
	}
	changes := slices.Collect(history.Since(s, d.snapshot).All())
	for _, change := range changes {
		replace(change.Before, change.After)
	}
	next.rhythms = d.rhythms.after(s, changes)
	for _, run := range closing {
		if !withdrawn[run] {
			replace(run, run)
		}
	}
	next.finished = merge(d.finished, next.finished, worstFirst,
		func(alert *Alert) bool { return withdrawn[alert.Run] })
	next.exhaustions = merge(d.exhaustions, next.exhaustions, oldestExhaustionFirst,
		func(e exhaustion) bool { return withdrawn[e.Run] })
	return next
}

// withClosingAlerts lists runs to judge again, since an alert that closes may have been muting another of its run.
func (d *Digest) withClosingAlerts(now time.Time) (runs []*data.Run) {
	for _, alert := range d.finished {
		if !now.Before(alert.until) {
			runs = append(runs, alert.Run)
		}
	}
	return runs
}

// merge returns a sorted list without its dropped items, and with some more.
func merge[T any](sorted, more []T, compare func(a, b T) int, dropped func(T) bool) []T {
	merged := make([]T, 0, len(sorted)+len(more))
	keep := func(items []T) {
		for _, item := range items {
			if !dropped(item) {
				merged = append(merged, item)
			}
		}
	}
	slices.SortFunc(more, compare)
	for _, item := range more {
		at, _ := slices.BinarySearchFunc(sorted, item, compare)
		keep(sorted[:at])
		merged = append(merged, item)
		sorted = sorted[at:]
	}
	keep(sorted)
	return merged
}

// add takes in one run, and leaves the sorting to its caller.
func (d *Digest) add(run *data.Run) {
	s := d.snapshot
	for i := range run.Jobs {
		if job := &run.Jobs[i]; job.State == data.JobExhausted {
			d.exhaustions = append(d.exhaustions, exhaustion{
				Row: Row{Run: run, Job: job}, at: job.End(), recovered: history.MendedBy(s, run, job) != nil,
			})
		}
	}
	if run.Ticking() {
		return
	}
	d.counts.add(s, run, 1)

	forgotten := ForgottenAt(s.Policy, run)
	if !d.from.Before(forgotten) {
		return
	}
	for _, alert := range OfRun(s, run, d.from) {
		if alert.until.After(forgotten) {
			alert.until = forgotten
		}
		if d.from.Before(alert.until) {
			d.finished = append(d.finished, alert)
		}
	}
}

// Counts sums up the board.
func (d *Digest) Counts() Counts {
	counts := d.counts
	for _, run := range d.snapshot.Ticking {
		counts.add(d.snapshot, run, 1)
	}
	for _, queue := range d.snapshot.Queues {
		counts.Queued += len(queue.Runs)
	}
	return counts
}

// add counts a run in with a weight of 1, or out again with -1.
func (c *Counts) add(s *data.Snapshot, run *data.Run, weight int) {
	if (Row{Run: run}).NeedsSomeone(s) {
		if slices.ContainsFunc(run.Jobs, func(job data.Job) bool { return job.State == data.JobExhausted }) {
			c.Exhausted += weight
		} else {
			c.Failed += weight
		}
	}
	switch {
	case run.Outcome == data.Running || RunsWithoutWorkflow(run):
		c.Running += weight
	case run.Outcome == data.Queued:
		c.Queued += weight
	case run.Outcome == data.Skipped:
		c.Skipped += weight
	case run.Outcome == data.Unknown && !run.Detached:
		c.Unknown += weight
	}
	if run.Unverified {
		c.Unverified += weight
	}
}

// RunsWithoutWorkflow reports whether a job is running that has no run, or whose run has ended.
func RunsWithoutWorkflow(run *data.Run) bool {
	return (run.Detached || run.Over()) && run.RunningJob() != nil
}

// ForgottenAt is when the last alert about a run that has ended closes.
func ForgottenAt(p *policy.Policy, run *data.Run) time.Time {
	return run.Latest().Add(max(p.Alerts.KeepFailures, p.Alerts.KeepUsage))
}

// ExhaustionTimes says when each job's workflow gave up starting it, oldest first.
func (d *Digest) ExhaustionTimes() []time.Time {
	times := make([]time.Time, len(d.exhaustions))
	for i, e := range d.exhaustions {
		times[i] = e.at
	}
	return times
}
