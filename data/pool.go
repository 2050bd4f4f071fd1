package data

import (
	"cmp"
	"slices"
	"time"
)

// pool is some calls and some resources that cannot be told apart.
type pool struct {
	claimants []*claimant
	resources []*Resource
	// owed is how many more resources its calls were expected to create. A retry expects another.
	owed int
	// outlived is set if more of the resources are at work than calls wait for them.
	outlived bool
}

// settled reports whether each attempt of the pool's calls can have had its resource.
func (p *pool) settled() bool { return p.owed == 0 }

// joinPools puts some calls, and all that share a pool with them, in one pool.
func joinPools(claimants []*claimant) *pool {
	joined := &pool{}
	for _, c := range claimants {
		if c.pool != nil && len(c.pool.claimants) > len(joined.claimants) {
			joined = c.pool // growing the largest keeps a long chain linear
		}
	}
	for _, c := range claimants {
		other := cmp.Or(c.pool, &pool{claimants: []*claimant{c}})
		if other == joined {
			continue
		}
		joined.resources = append(joined.resources, other.resources...)
		joined.claimants = append(joined.claimants, other.claimants...)
		joined.owed += other.owed
		for _, member := range other.claimants {
			member.pool = joined
		}
	}
	return joined
}

// close sorts the pool's resources, and returns those that no job stands for.
func (p *pool) close() (surplus []*Resource) {
	slices.SortFunc(p.resources, oldestResourceFirst)
	var jobs, waiting, abandoned int
	for _, c := range p.claimants {
		if !c.keepsOwnJob() {
			continue
		}
		jobs++
		if c.until.IsZero() {
			waiting++
		}
		if c.mayBeOutlived() {
			abandoned++
		}
	}
	var atWork, ended []*Resource
	for _, r := range p.resources {
		if r.atWork() {
			atWork = append(atWork, r)
		} else {
			ended = append(ended, r)
		}
	}
	p.outlived = len(atWork) > waiting
	shownAtWork := min(len(atWork), waiting+abandoned)
	shownEnded := min(len(ended), jobs-shownAtWork)
	return slices.Concat(atWork[shownAtWork:], ended[shownEnded:])
}

// keepsOwnJob reports whether a call of a pool has a job that is timed by its
// step. One that has a resource for certain as well is shown by that.
func (c *claimant) keepsOwnJob() bool { return c.timed && len(c.ties) == 0 }

// rivalsOf returns the resources of a closed pool that a call may have created.
func (p *pool) rivalsOf(c *call) (rivals []*Resource) {
	const mostRivals = 50
	from, _ := slices.BinarySearchFunc(p.resources, c.from.Add(-clockSlack), func(r *Resource, at time.Time) int {
		return r.Created.Compare(at)
	})
	for _, r := range p.resources[from:] {
		if len(rivals) == mostRivals || !c.openAt(r.Created) {
			break
		}
		if c.fits(r) {
			rivals = append(rivals, r)
		}
	}
	return rivals
}
