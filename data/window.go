package data

import (
	"slices"
	"time"
)

// KeepSince drops what ended before the cutoff, now and when it comes again.
func (s *Store) KeepSince(cutoff time.Time) {
	s.cutoff = cutoff
	for _, held := range s.runs {
		if !held.changed && (held.run.Detached && len(held.events) > 0 || s.outside(held.run)) {
			s.edit(held)
		}
	}
	s.records.keepSince(cutoff)
	s.dropOldResources(cutoff)
	s.dropUnusedRevisions()
}

func (s *Store) outside(run *Run) bool {
	running := run.RunningJob()
	switch {
	case s.cutoff.IsZero():
		return false
	case !run.Ticking():
		return run.Latest().Before(s.cutoff) && !slices.ContainsFunc(run.Jobs, s.workEndedInWindow)
	case run.State != StateUnknown || running.Resource != nil:
		return false
	}
	// With no state and no resource, nothing would ever end it.
	return run.Latest().Add(run.Timeout).Before(s.cutoff)
}

// workEndedInWindow asks the resource too, which can go on long after its run has logged a failure.
func (s *Store) workEndedInWindow(job Job) bool {
	return job.Resource != nil && !latest(job.End(), job.Resource.Ended).Before(s.cutoff)
}

// eventsInWindow drops the events of a holder's jobs that have left the window.
// With no run to keep them together, each job leaves by itself.
func (s *Store) eventsInWindow(held *stored) []event {
	if s.cutoff.IsZero() {
		return held.events
	}
	pipeline, _ := s.policy.Pipeline(held.run.Workflow)
	keepFrom := map[string]int64{}
	for _, d := range fold(held.events, nil) {
		_, seen := keepFrom[d.Name]
		if !seen && !d.lastRelevant(pipeline.Timeout).Before(s.cutoff) {
			keepFrom[d.Name] = d.firstEvent
		}
	}
	return slices.DeleteFunc(held.events, func(e event) bool {
		from, kept := keepFrom[e.kind.name]
		return !kept || e.at < from
	})
}
