package derive

import (
	"cmp"
	"slices"
	"time"

	"headroom/data"
	"headroom/policy"
)

// draft is a job before the policy is applied to it.
type draft struct {
	data.JobCourse
	data.JobFacts
	tier, complexity string
	// stage and call are nil where the policy, or the run, tells of none.
	stage *policy.Stage
	call  *data.Call
	// rivals are the resources that may be an ambiguous job's.
	rivals []*data.Resource
	// started is set if a start event was seen, and completed if a complete was.
	started, completed bool
	// heldToItsRun is set if nothing gives it a limit but its run's budget.
	heldToItsRun bool
	// supersededAt is when the same job started again.
	supersededAt time.Time
	// firstEvent is the timestamp of its first event.
	firstEvent int64
}

// lastRelevant is when the job ended. One that logged no end is given up on
// after the longest that a run can take.
func (d *draft) lastRelevant(runTimeout time.Duration) time.Time {
	if d.State == data.JobRunning {
		return cmp.Or(d.supersededAt, d.Start.Add(runTimeout))
	}
	return d.End()
}

// fold turns a run's ordered events into its jobs, in order of their start.
func fold(events []Event, drafts []draft) []draft {
	for i := range events {
		if j := earlierEnd(events[i:], lastNamed(drafts, events[i].Job())); j > 0 {
			events = slices.Clone(events) // they are the store's
			end := events[i+j]
			copy(events[i+1:], events[i:i+j])
			events[i] = end
		}
		e := &events[i]
		last := lastNamed(drafts, e.Job())
		if last == nil || !last.continuedBy(e) {
			start := time.Unix(0, cmp.Or(e.start, e.At)).UTC()
			if last != nil && last.State == data.JobRunning {
				last.supersededAt = start
			}
			drafts = append(drafts, draft{JobFacts: data.JobFacts{Name: e.Job()}, JobCourse: data.JobCourse{Start: start}, firstEvent: e.At})
			last = &drafts[len(drafts)-1]
		}
		last.absorb(e)
	}
	slices.SortStableFunc(drafts, func(a, b draft) int { return a.Start.Compare(b.Start) })
	return drafts
}

// earlierEnd finds, where the first event is a start, an end of the same
// instant that belongs to the job before it. It returns 0 if there is none.
func earlierEnd(events []Event, last *draft) int {
	start := &events[0]
	if start.State != data.JobRunning {
		return 0
	}
	for i := 1; i < len(events) && events[i].At == start.At; i++ {
		if events[i].endsJobBefore(start, last) {
			return i
		}
	}
	return 0
}

func (e *Event) endsJobBefore(start *Event, last *draft) bool {
	switch {
	case e.State == data.JobRunning || e.Job() != start.Job():
		return false
	case e.start == 0:
		return last != nil && last.State == data.JobRunning
	}
	return e.start < cmp.Or(start.start, start.At)
}

func lastNamed(drafts []draft, name string) *draft {
	for i := len(drafts) - 1; i >= 0; i-- {
		if drafts[i].Name == name {
			return &drafts[i]
		}
	}
	return nil
}

// continuedBy reports whether e belongs to the same job as d.
func (d *draft) continuedBy(e *Event) bool {
	if e.State == data.JobRunning || d.State == data.JobRunning {
		return e.State != data.JobRunning
	}
	awaitsComplete := d.State == data.JobExhausted && !d.completed
	isFailure := e.State == data.JobFailed || e.State == data.JobTimedOut
	return awaitsComplete && isFailure && e.start <= d.EndedAt
}

func (d *draft) absorb(e *Event) {
	// The earlier event wins, so a start beats its end.
	d.Scene = cmp.Or(d.Scene, *e.scene)
	d.Logged = cmp.Or(d.Logged, max(e.facts.timeout, 0))
	d.tier = cmp.Or(d.tier, e.facts.tier)
	d.complexity = cmp.Or(d.complexity, e.facts.complexity)
	d.Error = cmp.Or(d.Error, e.facts.err)
	d.CloudExecution = cmp.Or(d.CloudExecution, e.facts.cloudExecution)
	if e.State == data.JobRunning {
		d.started = true
		return
	}
	if !d.started && e.start != 0 {
		d.Start = time.Unix(0, e.start).UTC()
	}
	switch {
	case e.hasDuration && e.State != data.JobExhausted:
		d.Duration = e.duration
	case d.State == data.JobRunning:
		d.Duration = max(time.Unix(0, e.At).Sub(d.Start), 0)
	}
	if d.State != data.JobExhausted {
		d.State = e.State
	}
	d.EndedAt = e.At
	d.completed = d.completed || e.State != data.JobExhausted
	d.LoggedTimeout = d.LoggedTimeout || e.timedOut || e.State == data.JobTimedOut
}
