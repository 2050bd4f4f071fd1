package data

import (
	"cmp"
	"slices"
	"time"

	"headroom/data/definition"
)

// Callee is where a run's resources can be looked for.
type Callee struct {
	Provider Provider
	// Name is the Cloud Run job or the workflow. It is empty for a build, and
	// where the source does not decide it.
	Name, Location string
	// Since is when the first call began.
	Since time.Time
	// Readable is false for work that Headroom cannot see.
	Readable bool
}

// OpenCallees lists where the run may have work that goes on.
func (r *Run) OpenCallees() (callees []Callee) {
	for i := range r.calls {
		c := &r.calls[i]
		if !c.mayHaveWorkGoingOn() {
			continue
		}
		callee := Callee{Provider: c.provider, Location: c.location, Readable: c.hasResource()}
		if c.provider != definition.CloudBuild {
			callee.Name, callee.Location = c.callee, cmp.Or(c.location, r.Location)
		}
		known := slices.ContainsFunc(callees, func(other Callee) bool {
			other.Since = time.Time{}
			return other == callee
		})
		if !known {
			callee.Since = cmp.Or(r.Start, c.from)
			callees = append(callees, callee)
		}
	}
	return callees
}

func (c *call) mayHaveWorkGoingOn() bool {
	switch {
	case c.provider == definition.HTTP || c.provider == definition.Callback:
		return false
	case c.hasResource():
		// A call that succeeded may have given up on an earlier attempt.
		return c.state != StepSucceeded || c.detaches || c.until.Sub(c.from) > c.wait
	}
	return c.until.IsZero() || c.mayBeOutlived()
}

// IsAheadOfItsJobs reports whether a run is at a step that starts work, of which
// no entry has been read yet. That can be so once its execution is read afresh.
func (r *Run) IsAheadOfItsJobs() bool {
	if r.Over() || !r.Source.readable() {
		return false
	}
	step := r.currentStep()
	startsWork := func(c *definition.Call) bool { return createsResources(c.Provider) }
	mayBeThatStep := func(c call) bool {
		return c.until.IsZero() && (c.step == step || c.knownStep() == "")
	}
	return slices.ContainsFunc(r.Source.Definition.Find(step), startsWork) && !slices.ContainsFunc(r.calls, mayBeThatStep)
}

// AtWork matches resources that have just been read, and returns those of a run
// that are still at work. Those that may as well be another run's are ambiguous.
// The runs were last listed at listedAt, so a later resource may be of one unseen.
func (s *Snapshot) AtWork(run *Run, resources []Resource, listedAt time.Time) (certain, ambiguous []Resource) {
	for _, provider := range resourceProviders {
		own := ofProvider(resources, provider)
		if len(own) == 0 {
			continue
		}
		m := matchResources(s.callsAround(run, provider), own, listing{old: s.cutoff, young: listedAt})
		for _, c := range m.claimants {
			if c.run != run.ID {
				continue
			}
			result := c.result()
			for _, t := range result.ties {
				certain = appendAtWork(certain, t.resource)
			}
			for _, r := range append(result.rivals, m.undecidedFor(c)...) {
				ambiguous = appendAtWork(ambiguous, r)
			}
		}
	}
	return certain, ambiguous
}

func ofProvider(resources []Resource, provider Provider) []*Resource {
	byKey := map[resourceKey]bool{}
	var own []*Resource
	for i := range resources {
		if r := &resources[i]; r.Provider == provider && !byKey[r.key()] {
			byKey[r.key()] = true
			own = append(own, r)
		}
	}
	slices.SortFunc(own, oldestResourceFirst)
	return own
}

// callsAround returns a run's calls to a provider, and those of every other run.
func (s *Snapshot) callsAround(run *Run, provider Provider) (calls []*call) {
	add := func(r *Run) {
		for i := range r.calls {
			if c := &r.calls[i]; c.provider == provider && c.hasResource() {
				calls = append(calls, c)
			}
		}
	}
	add(run)
	for other := range s.All() {
		if other.ID != run.ID {
			add(other)
		}
	}
	slices.SortStableFunc(calls, firstCallFirst)
	return calls
}

// undecidedFor returns the resources that are too young or too old to be tied to a call.
func (m *matcher) undecidedFor(c *claimant) (resources []*Resource) {
	for _, t := range m.unclaimed {
		mayBeOfUnlistedRun := m.isYoung(t.resource) || m.isOld(t.resource)
		if mayBeOfUnlistedRun && c.retried && c.fits(t.resource) {
			resources = append(resources, t.resource)
		}
	}
	return resources
}

func appendAtWork(resources []Resource, r *Resource) []Resource {
	if !r.atWork() || slices.Contains(resources, *r) {
		return resources
	}
	return append(resources, *r)
}
