package data

import (
	"slices"

	"headroom/data/definition"
)

// Withhold keeps a resource that no run fits from being listed as a job of its own
// while a test holds of it, such as that its run may still be loading. The test
// is asked again for each snapshot. A resource that is already listed stays so.
func (s *Store) Withhold(test func(*Resource) bool) { s.work.withholds = test }

// releaseWithheld has resources matched again once one of them may be listed.
func (w *work) releaseWithheld() {
	if slices.ContainsFunc(w.withheld, func(r *Resource) bool { return !w.withholds(r) }) {
		w.markUnmatched(definition.CloudRun)
	}
}
