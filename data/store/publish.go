package store

import (
	"maps"
	"slices"
	"time"

	"headroom/data"
	"headroom/data/derive"
	"headroom/data/match"
	"headroom/data/parallel"
)

// deriveChanged derives each changed run, matches resources to the calls that
// this finds, and derives again the runs whose matches have changed.
func (s *Store) deriveChanged() {
	s.markStale()
	s.deriveAll(s.changed)
	s.listChildren()
	rematched := slices.Collect(maps.Keys(s.matchWork()))
	for _, held := range rematched {
		s.edit(held)
	}
	s.deriveAll(rematched)
}

// derived is what the rest of the store must learn of a run that was worked out.
type derived struct {
	*stored
	// oldCalls were the run's, if hasNewCalls is set.
	oldCalls    []data.Call
	hasNewCalls bool
	changesAt   time.Time
}

// deriveAll works out runs on every core, since none depends on another until they are matched.
func (s *Store) deriveAll(runs []*stored) {
	parts := parallel.Parts(runs, func(part []*stored) (news []derived) {
		deriver := s.deriver
		if len(part) < len(runs) {
			deriver = deriver.Fork()
		}
		for _, held := range part {
			if d := s.derive(deriver, held); d.hasNewCalls || !d.changesAt.Equal(s.work.wakeAt[held]) {
				news = append(news, d)
			}
		}
		return news
	})
	for _, news := range parts {
		for _, d := range news {
			s.work.takeDerived(d)
		}
	}
}

// derive works out a run from all that is held of it. It changes nothing but that run.
func (s *Store) derive(deriver *derive.Deriver, held *stored) derived {
	d, work := derived{stored: held}, held.work
	if work == nil {
		work = &runWork{}
	}
	if work.unclaimed != nil {
		deriver.Unclaimed(held.run, *work.unclaimed)
		return d
	}
	if held.run.Detached && !s.cutoff.IsZero() {
		held.events = deriver.EventsSince(held.run, held.events, s.cutoff)
	}
	held.run.Source, held.run.Parent = s.revisions.Of(held.run), work.parent
	d.changesAt = deriver.Derive(held.run, held.events, work.steps, func(calls []data.Call) []match.Result {
		if held.dropped {
			calls = nil
		}
		if !slices.Equal(calls, held.run.Calls) { // what was matched to the old ones is void
			d.oldCalls, d.hasNewCalls = held.run.Calls, true
			held.run.Calls, work.matches = calls, nil
		}
		return work.matches
	})
	return d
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

func (s *Store) isStale(run *data.Run) bool {
	if s.stale.workflows[run.Ref()] || s.stale.horizon && run.Calls == nil && s.deriver.ReachesHorizon(run) {
		return true
	}
	if len(s.stale.cloudJobs) == 0 {
		return false
	}
	// A source can call a job by another name than the one that it logs.
	return len(run.Jobs) > 0 && run.Source != nil ||
		slices.ContainsFunc(run.Jobs, func(job data.Job) bool { return s.stale.cloudJobs[job.Name] })
}

// remove leaves the run's resources matched until something else changes. They
// ended before the cutoff, so they would not be listed by themselves either.
func (s *Store) remove(held *stored) {
	delete(s.runs, held.run.ID)
	delete(s.work.wakeAt, held)
	for _, c := range callsForResources(held.run.Calls) {
		s.work.of(c.Provider).DropCall(c)
	}
	s.unlistChild(held)
}

// Snapshot judges the runs that changed and returns the whole. It returns the
// same snapshot as before if nothing did.
func (s *Store) Snapshot() *data.Snapshot {
	s.deriveChanged()
	s.matchSchedules()
	if len(s.changed) == 0 && !s.asideDirty && !s.records.changed && !s.schedules.changed && slices.Equal(s.work.providers(), s.last.Providers) {
		return s.last
	}
	next := s.last.With(s.takeChanges())
	next.Providers = s.work.providers()
	if s.records.changed {
		next.Records = s.records.newestFirst()
	}
	if s.asideDirty {
		next.CloudJobs = s.sortedCloudJobs()
		next.Revisions, next.Triggers = maps.Clone(s.revisions), s.triggers
	}
	if s.schedules.changed {
		next.Schedules = slices.Clone(s.schedules.list)
	}
	s.last, s.asideDirty, s.records.changed, s.schedules.changed = next, false, false, false
	return next
}

// takeChanges lists the runs that have changed, and removes those that have left the window.
func (s *Store) takeChanges() []data.RunChange {
	changes, oldWork := make([]data.RunChange, len(s.changed)), s.OldWork()
	for i, held := range s.changed {
		held.changed = false
		if held.dropped || s.outside(held.run, oldWork) {
			changes[i].Before = held.run
			s.remove(held)
		} else {
			held.run.RunFacts = s.facts.Of(held.run.RunFacts)
			changes[i].After = held.run
		}
	}
	s.changed = nil
	return changes
}
