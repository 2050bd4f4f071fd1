package derive

import (
	"cmp"
	"hash/crc32"
	"slices"
	"time"

	"headroom/data"
)

// Event is a JobEvent as the store keeps it: small, since every job has two.
type Event struct {
	At, start   int64 // start is 0 where the payload has none
	duration    time.Duration
	facts       *eventFacts
	scene       *string
	insertID    uint32 // a hash
	State       data.JobState
	hasDuration bool
	timedOut    bool
}

// eventFacts are shared between the events that have the same.
type eventFacts struct {
	name, tier, complexity string
	timeout                time.Duration
	err, cloudExecution    string
}

// Job is the name of the event's job.
func (e *Event) Job() string { return e.facts.name }

// compareEvents orders events in time, and at one instant puts a start before
// an exhaustion before a complete. Copies of one entry compare as equal.
func compareEvents(a, b Event) int {
	if a.At != b.At {
		return cmp.Compare(a.At, b.At)
	}
	return cmp.Or(
		cmp.Compare(a.State, b.State), cmp.Compare(a.insertID, b.insertID), cmp.Compare(a.Job(), b.Job()))
}

// union merges two copies of an entry, since a CSV may hold fewer of its fields.
func (e Event) union(other Event) Event {
	e.start = max(e.start, other.start)
	e.duration = max(e.duration, other.duration)
	e.hasDuration = e.hasDuration || other.hasDuration
	e.timedOut = e.timedOut || other.timedOut
	if *other.scene > *e.scene {
		e.scene = other.scene
	}
	merged := *e.facts
	if cmp.Or(cmp.Compare(other.facts.tier, merged.tier), cmp.Compare(other.facts.complexity, merged.complexity)) > 0 {
		merged.tier, merged.complexity = other.facts.tier, other.facts.complexity
	}
	merged.timeout = max(merged.timeout, other.facts.timeout)
	merged.err = max(merged.err, other.facts.err)
	merged.cloudExecution = max(merged.cloudExecution, other.facts.cloudExecution)
	if merged != *e.facts {
		e.facts = new(merged)
	}
	return e
}

// AddEvent puts a job entry among a run's events, which it keeps in order. It reports whether that is news.
func (dr *Deriver) AddEvent(events []Event, entry *data.Entry) (_ []Event, isNews bool) {
	e := dr.eventOf(entry)
	if len(events) > 0 && *events[0].scene == entry.Job.Scene {
		e.scene = events[0].scene // one copy serves the run
	} else {
		e.scene = new(entry.Job.Scene)
	}
	if events == nil {
		events = make([]Event, 0, 2) // a start and its end
	}
	at, duplicate := slices.BinarySearchFunc(events, e, compareEvents)
	if !duplicate {
		return slices.Insert(events, at, e), true
	}
	before := events[at]
	events[at] = before.union(e)
	return events, events[at] != before
}

// eventOf leaves the scene to its caller.
func (dr *Deriver) eventOf(entry *data.Entry) Event {
	job := entry.Job
	e := Event{
		At:       entry.Time.UnixNano(),
		insertID: crc32.ChecksumIEEE([]byte(entry.InsertID)),
		duration: job.Duration,
		facts: dr.eventFacts.Of(&eventFacts{
			name: job.Name, tier: job.Tier, complexity: job.Complexity,
			timeout: job.Timeout, err: job.Error, cloudExecution: job.CloudExecution,
		}),
		State:       job.State,
		hasDuration: job.HasDuration,
		timedOut:    job.TimedOut,
	}
	if !job.Start.IsZero() {
		e.start = job.Start.UnixNano()
	}
	return e
}

// EventsSince drops the events of a holder's jobs that have left the window.
// With no run to keep them together, each job leaves by itself.
func (dr *Deriver) EventsSince(holder *data.Run, events []Event, cutoff time.Time) []Event {
	pipeline := dr.pipeline(holder.Workflow)
	keepFrom := map[string]int64{}
	for _, d := range fold(events, nil) {
		_, seen := keepFrom[d.Name]
		if !seen && !d.lastRelevant(pipeline.Timeout).Before(cutoff) {
			keepFrom[d.Name] = d.firstEvent
		}
	}
	return slices.DeleteFunc(events, func(e Event) bool {
		from, kept := keepFrom[e.Job()]
		return !kept || e.At < from
	})
}
