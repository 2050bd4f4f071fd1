package store

import (
	"cmp"
	"time"

	"headroom/data"
	"headroom/data/definition"
	"headroom/data/derive"
	"headroom/data/match"
	"headroom/data/provider/registry"
)

// runWork is what the store holds of a run beyond its log entries.
type runWork struct {
	steps derive.Steps
	// matches has an element for each of the run's calls, or none at all.
	matches []match.Result
	// parent is the run that started this one, and child this one as a resource.
	parent string
	child  *data.Resource
	// unclaimed is set on the holder of a resource that has no run.
	unclaimed *match.Tie
}

// work is what the store knows of resources, and of the runs that call for them.
type work struct {
	ledgers map[*data.Provider]*match.Ledger
	// logged holds what Cloud Run's own entries say of some of them. Only files have such entries.
	logged map[data.ResourceID]*logged
	// droppedUntil is the latest end of those that were dropped for the policy's limit.
	droppedUntil time.Time
	// childWorkflows names the workflows that runs have started, and may hold anyWorkflow.
	childWorkflows      map[string]bool
	hasNewChildWorkflow bool
	// holders are the resources that are listed with no run.
	holders map[data.ResourceID]bool
	// withheld are the resources with no run that withholds keeps from being listed.
	withheld  map[data.ResourceID]*data.Resource
	withholds func(*data.Resource) bool
	claims    *Claims

	// wakeAt is when the clock alone will change a run.
	wakeAt map[*stored]time.Time
}

func newWork() work {
	return work{
		ledgers:        map[*data.Provider]*match.Ledger{},
		logged:         map[data.ResourceID]*logged{},
		childWorkflows: map[string]bool{},
		holders:        map[data.ResourceID]bool{},
		withheld:       map[data.ResourceID]*data.Resource{},
		claims:         &Claims{},
		wakeAt:         map[*stored]time.Time{},
		withholds:      func(*data.Resource) bool { return false },
	}
}

func (w *work) of(provider *data.Provider) *match.Ledger {
	if w.ledgers[provider] == nil {
		w.ledgers[provider] = &match.Ledger{}
	}
	return w.ledgers[provider]
}

// providers lists those of which resources are held.
func (w *work) providers() (providers []*data.Provider) {
	for _, provider := range registry.Providers {
		if len(w.of(provider).Resources()) > 0 {
			providers = append(providers, provider)
		}
	}
	return providers
}

// readResources lists the resources that were read, and so not the project's own child runs.
func (w *work) readResources() (all []*data.Resource) {
	for _, provider := range registry.Providers {
		for _, r := range w.of(provider).Resources() {
			if r.InOtherProject || !provider.Has(definition.StartsRuns) {
				all = append(all, r)
			}
		}
	}
	return all
}

// Resources lists those that were read.
func (s *Store) Resources() []*data.Resource { return s.work.readResources() }

// AddResource takes a resource that was read.
func (s *Store) AddResource(r data.Resource) {
	r.Project = cmp.Or(r.OtherProject(), s.project)
	old, entries := s.work.of(r.Provider).Resource(r.ID()), s.work.logged[r.ID()]
	if entries != nil {
		old = entries.read
	}
	switch {
	case old != nil && !resourceSupersedes(&r, old):
	case entries == nil:
		s.setResource(&r)
	default:
		entries.read = &r
		s.setResource(entries.resource())
	}
}

func (s *Store) setResource(r *data.Resource) {
	s.work.of(r.Provider).SetResource(r)
	if s.deriver.Horizon.IsZero() || r.Created.Before(s.deriver.Horizon) {
		s.deriver.Horizon = r.Created
		s.stale.horizon = true
	}
}

// ForgetResource drops a resource that no longer exists.
func (s *Store) ForgetResource(r data.Resource) { s.work.of(r.Provider).ForgetResource(r.ID()) }

// SetClock tells the store the time, since a request is a job only once it has lasted a while.
func (s *Store) SetClock(now time.Time) {
	s.deriver.Now = now
	for held, at := range s.work.wakeAt {
		if !now.Before(at) {
			s.edit(held)
		}
	}
}

// takeDerived notes when the clock will change a run, and has its new calls matched in place of the old.
func (w *work) takeDerived(d derived) {
	if d.changesAt.IsZero() {
		delete(w.wakeAt, d.stored)
	} else {
		w.wakeAt[d.stored] = d.changesAt
	}
	if !d.hasNewCalls {
		return
	}
	for _, c := range callsForResources(d.oldCalls) {
		w.of(c.Provider).WithdrawCall(c)
	}
	for _, c := range callsForResources(d.run.Calls) {
		w.of(c.Provider).AddCall(c)
		if c.Provider.Has(definition.StartsRuns) && c.OtherProject == "" {
			w.expectChildren(c.Callee)
		}
	}
}

// setMatched reports whether the result is news.
func (held *stored) setMatched(index int, result match.Result) bool {
	if held.matchedAt(index).Equal(result) {
		return false
	}
	work := held.ownWork()
	if work.matches == nil {
		work.matches = make([]match.Result, len(held.run.Calls))
	}
	work.matches[index] = result
	return true
}

func (held *stored) matchedAt(index int) match.Result {
	if held.work == nil || index >= len(held.work.matches) {
		return match.Result{}
	}
	return held.work.matches[index]
}

func (held *stored) ownWork() *runWork {
	if held.work == nil {
		held.work = &runWork{}
	}
	return held.work
}

func callsForResources(all []data.Call) (calls []*data.Call) {
	for i := range all {
		if c := &all[i]; c.HasResource() {
			calls = append(calls, c)
		}
	}
	return calls
}

// matchWork matches what has changed, and returns the runs that this changed.
func (s *Store) matchWork() map[*stored]bool {
	changed := map[*stored]bool{}
	s.work.releaseWithheld()
	s.takeClaims()
	for _, provider := range registry.Providers {
		found := s.work.of(provider).Rematch()
		for i, c := range found.Calls {
			if held := s.runs[c.Run]; held.setMatched(c.Index, found.Results[i]) {
				changed[held] = true
			}
		}
		switch {
		case provider.Has(definition.StartsRuns):
			s.setParents(found, changed)
		case !provider.Has(definition.MostlyOthers | definition.RunsBuilds): // most builds are a repository's triggers'
			s.listUnclaimed(found.Resources, found.Unclaimed, changed)
		}
	}
	return changed
}
