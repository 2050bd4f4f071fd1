package alerts

import (
	"slices"
	"time"

	"headroom/data"
	"headroom/policy"
)

// Counts sums up a board. Levels count only what can still be saved, and
// failures only those that are neither mended nor retried.
type Counts struct {
	Critical, Warning, Failed, Exhausted, Running, Queued, Skipped, Unverified, Unknown int
}

// Digest is what a snapshot's finished runs contribute to counts and alerts.
// It is made once, so that the passing of time costs only the active runs.
type Digest struct {
	snapshot    *data.Snapshot
	counts      Counts
	settled     []*Alert
	exhaustions []exhaustion
}

type exhaustion struct {
	at     time.Time
	mended bool
}

// NewDigest digests a snapshot, for use from the given time on.
func NewDigest(s *data.Snapshot, now time.Time) *Digest {
	d := &Digest{snapshot: s}
	longestKept := max(s.Policy.Alerts.KeepFailures, s.Policy.Alerts.KeepUsage)
	for run := range s.All() {
		for i := range run.Jobs {
			if job := &run.Jobs[i]; job.State == data.JobExhausted {
				d.exhaustions = append(d.exhaustions, exhaustion{job.End(), s.MendedBy(run, job) != nil})
			}
		}
		if run.Ticking() {
			continue
		}
		d.counts.add(s, run, now)
		if now.Sub(run.Latest()) <= longestKept {
			d.settled = appendAlerts(d.settled, s, run, now)
		}
	}
	slices.SortFunc(d.exhaustions, func(a, b exhaustion) int { return a.at.Compare(b.at) })
	slices.SortFunc(d.settled, worstFirst)
	return d
}

// Counts sums up the board at a time.
func (d *Digest) Counts(now time.Time) Counts {
	counts := d.counts
	for _, run := range d.snapshot.Ticking {
		counts.add(d.snapshot, run, now)
	}
	return counts
}

func count(n *int, yes bool) {
	if yes {
		*n++
	}
}

func (c *Counts) add(s *data.Snapshot, run *data.Run, now time.Time) {
	if run.Ticking() {
		level := Judge(s.Policy, Row{Run: run}, now).LiveLevel
		count(&c.Critical, level == policy.Critical)
		count(&c.Warning, level == policy.Warning)
	}
	if unattended(s, Row{Run: run}) {
		exhausted := slices.ContainsFunc(run.Jobs, func(j data.Job) bool { return j.State == data.JobExhausted })
		count(&c.Exhausted, exhausted)
		count(&c.Failed, !exhausted)
	}
	count(&c.Running, run.Outcome == data.Running)
	count(&c.Queued, run.Outcome == data.Queued)
	count(&c.Skipped, run.Outcome == data.Skipped)
	count(&c.Unknown, run.Outcome == data.Unknown && !run.Detached)
	count(&c.Unverified, run.Unverified)
}
