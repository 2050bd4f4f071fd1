package data

import (
	"cmp"
	"slices"
	"time"
)

// event is a JobEvent as the store keeps it: small, since every job has two.
type event struct {
	at, start         int64 // start is 0 where the payload has none
	insertID          uint64
	timeout, duration time.Duration
	kind              *jobKind
	detail            *detail
	scene             string
	state             JobState
	hasDuration       bool
	timedOut          bool
}

// jobKind is shared between events.
type jobKind struct{ name, tier, complexity string }

type detail struct{ err, cloudExecution string }

var noDetail = &detail{}

// began is the best guess at when the event's job began.
func (e *event) began() int64 {
	if e.start != 0 {
		return e.start
	}
	return e.at - int64(e.duration)
}

// compareEvents orders events in time. At one instant, the end of an earlier
// job comes before the start of the next. Duplicates compare as equal.
func compareEvents(a, b event) int {
	if a.at != b.at {
		return cmp.Compare(a.at, b.at)
	}
	return cmp.Or(cmp.Compare(a.began(), b.began()), cmp.Compare(a.state, b.state),
		cmp.Compare(a.insertID, b.insertID), cmp.Compare(a.kind.name, b.kind.name), cmp.Compare(a.scene, b.scene))
}

// draft is a job before the policy is applied to it.
type draft struct {
	Job
	tier, complexity string
	endedAt          int64
	// started is set if a start event was seen, and completed if a complete was.
	started, completed bool
	// supersededAt is when the same job started again.
	supersededAt time.Time
}

// fold turns a run's ordered events into its jobs, in order of their start.
func fold(events []event, drafts []draft) []draft {
	for i := range events {
		e := &events[i]
		last := lastNamed(drafts, e.kind.name)
		if last == nil || !last.continuedBy(e) {
			start := time.Unix(0, cmp.Or(e.start, e.at)).UTC()
			if last != nil && last.State == JobRunning {
				last.supersededAt = start
			}
			drafts = append(drafts, draft{Job: Job{Name: e.kind.name, Start: start}})
			last = &drafts[len(drafts)-1]
		}
		last.absorb(e)
	}
	slices.SortStableFunc(drafts, func(a, b draft) int { return a.Start.Compare(b.Start) })
	return drafts
}

func lastNamed(drafts []draft, name string) *draft {
	for i := len(drafts) - 1; i >= 0; i-- {
		if drafts[i].Name == name {
			return &drafts[i]
		}
	}
	return nil
}

// continuedBy reports whether e belongs to the same launch as d.
func (d *draft) continuedBy(e *event) bool {
	switch {
	case e.state == JobRunning:
		return false
	case d.State == JobRunning:
		return true
	case d.State == JobExhausted:
		return !d.completed && (e.state == JobFailed || e.state == JobTimedOut) && e.start <= d.endedAt
	}
	// A coarse clock gives an exhaustion and its complete the same timestamp.
	return e.state == JobExhausted && d.State.Broken() && d.endedAt == e.at
}

func (d *draft) absorb(e *event) {
	// The earlier event wins, so a start beats its end.
	d.Scene = cmp.Or(d.Scene, e.scene)
	d.Logged = cmp.Or(d.Logged, max(e.timeout, 0))
	d.tier, d.complexity = cmp.Or(d.tier, e.kind.tier), cmp.Or(d.complexity, e.kind.complexity)
	d.Error, d.CloudExecution = cmp.Or(d.Error, e.detail.err), cmp.Or(d.CloudExecution, e.detail.cloudExecution)
	if e.state == JobRunning {
		d.started = true
		return
	}
	if !d.started && e.start != 0 {
		d.Start = time.Unix(0, e.start).UTC()
	}
	switch {
	case e.hasDuration && e.state != JobExhausted:
		d.Duration = e.duration
	case d.State == JobRunning:
		d.Duration = max(time.Unix(0, e.at).Sub(d.Start), 0)
	}
	if d.State != JobExhausted {
		d.State = e.state
	}
	d.endedAt = e.at
	d.completed = d.completed || e.state != JobExhausted
	d.LoggedTimeout = d.LoggedTimeout || e.timedOut || e.state == JobTimedOut
}
