package data

import "time"

// traces is the span in which anything was seen of a run, in Unix nanoseconds.
// It stands in for the start and the end that no source has given.
type traces struct {
	first, last int64
	// inLog is set once any log entry of the run was seen.
	inLog bool
}

func (t traces) widenedTo(at time.Time) traces {
	if at.IsZero() {
		return t
	}
	nanos := at.UnixNano()
	if t.first == 0 || nanos < t.first {
		t.first = nanos
	}
	t.last = max(t.last, nanos)
	return t
}

func (r *Run) isDated() bool { return !r.Start.IsZero() && !r.End.IsZero() }

func (r *Run) traces() traces {
	if r.seen == nil {
		return traces{}
	}
	return *r.seen
}

func (s *Store) trace(held *stored, at time.Time) { s.setTraces(held, held.seen.widenedTo(at)) }

func (s *Store) setTraces(held *stored, seen traces) {
	if seen == held.seen {
		return
	}
	held.seen = seen
	if !held.run.isDated() {
		s.edit(held).seen = new(seen)
	}
}
