package data

import (
	"cmp"
	"maps"
	"slices"

	"headroom/data/definition"
)

// Snapshot judges the runs that changed and returns the whole. It returns the
// same snapshot as before if nothing did.
func (s *Store) Snapshot() *Snapshot {
	s.deriveChanged()
	if len(s.changed) == 0 && !s.asideDirty {
		return s.last
	}
	next := &Snapshot{
		Policy:    s.policy,
		Records:   s.last.Records,
		CloudJobs: s.last.CloudJobs,
		revisions: s.last.revisions,
		shards:    s.last.shards,
	}
	if s.asideDirty {
		next.Records = slices.SortedFunc(maps.Values(s.records), NewestFirst)
		next.CloudJobs = s.sortedCloudJobs()
		next.revisions = maps.Clone(s.revisions)
	}
	s.publishChanged(next)
	s.last, s.changed, s.asideDirty = next, nil, false
	return next
}

// deriveChanged derives each changed run, matches resources to the calls that
// this finds, and derives again the runs whose matches have changed.
func (s *Store) deriveChanged() {
	s.markStale()
	for _, held := range s.changed {
		s.derive(held)
		if held.dropped {
			s.setCalls(held, nil)
		}
		if s.mayBeChild(held.run) {
			s.work.markUnmatched(definition.Workflow)
		}
	}
	for held := range s.matchWork() {
		s.edit(held)
		s.derive(held)
	}
}

func (s *Store) markStale() {
	if len(s.stale.workflows) == 0 && len(s.stale.cloudJobs) == 0 && !s.stale.horizon {
		return
	}
	for _, held := range s.runs {
		if !held.changed && s.isStale(held.run) {
			s.edit(held)
		}
	}
	clear(s.stale.workflows)
	clear(s.stale.cloudJobs)
	s.stale.horizon = false
}

func (s *Store) isStale(run *Run) bool {
	if s.stale.workflows[run.Ref()] || s.stale.horizon && run.calls == nil && s.reachesHorizon(run) {
		return true
	}
	if len(s.stale.cloudJobs) == 0 {
		return false
	}
	// A source can call a job by another name than the one that it logs.
	return len(run.Jobs) > 0 && run.Source != nil ||
		slices.ContainsFunc(run.Jobs, func(job Job) bool { return s.stale.cloudJobs[job.Name] })
}

func (s *Store) publishChanged(next *Snapshot) {
	var touched [shardCount]bool
	var added [shardCount][]*Run
	for _, held := range s.changed {
		shard := shardOf(held.run.ID)
		touched[shard] = true
		if held.dropped || s.outside(held.run) {
			s.remove(held)
			continue
		}
		added[shard] = append(added[shard], held.run)
		if held.run.Ticking() {
			next.Ticking = append(next.Ticking, held.run)
		}
	}
	for shard := range next.shards {
		if touched[shard] {
			next.shards[shard] = s.withUnchanged(added[shard], next.shards[shard])
		}
	}
	next.Ticking = s.withUnchanged(next.Ticking, s.last.Ticking)
	for _, held := range s.changed {
		held.changed = false
	}
}

// remove leaves the run's resources matched until something else changes. They
// ended before the cutoff, so they would not be listed by themselves either.
func (s *Store) remove(held *stored) {
	delete(s.runs, held.run.ID)
	delete(s.work.callers, held)
	delete(s.work.wakeAt, held)
}

// withUnchanged adds to fresh those of the old runs that still stand, by id.
func (s *Store) withUnchanged(fresh, old []*Run) []*Run {
	fresh = slices.Grow(fresh, len(old))
	for _, run := range old {
		if held := s.runs[run.ID]; held != nil && !held.changed {
			fresh = append(fresh, run)
		}
	}
	slices.SortFunc(fresh, func(a, b *Run) int { return cmp.Compare(a.ID, b.ID) })
	return fresh
}
