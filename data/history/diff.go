package history

import (
	"iter"

	"headroom/data"
)

// Diff says how a snapshot differs from an earlier one. It lists no run twice.
type Diff struct {
	// Changed has the runs that were added, replaced or dropped.
	Changed []data.RunChange
	// Linked has other runs that the changes may have recovered
	// or retried, or may have ceased to.
	Linked []*data.Run
}

// All yields the changed runs, and then each linked one as both of its versions.
func (d Diff) All() iter.Seq[data.RunChange] {
	return func(yield func(data.RunChange) bool) {
		for _, change := range d.Changed {
			if !yield(change) {
				return
			}
		}
		for _, run := range d.Linked {
			if !yield(data.RunChange{Before: run, After: run}) {
				return
			}
		}
	}
}

// Since lists the changes from an earlier snapshot, and the runs that they bear on.
func Since(s *data.Snapshot, earlier *data.Snapshot) Diff {
	changes := s.ChangesSince(earlier)
	// Updating the earlier links is much cheaper than finding them all again.
	earlierLinks := linked(earlier) // outside Of, since the two may be one snapshot
	linksMemo.Of(s, func() *links { return earlierLinks.with(changes) })

	diff, listed := Diff{Changed: changes}, map[*data.Run]bool{}
	for _, run := range append(brokenInScenes(s, changes), inChains(s, changes)...) {
		if isUnchanged := earlier.Run(run.ID) == run; isUnchanged && !listed[run] {
			listed[run] = true
			diff.Linked = append(diff.Linked, run)
		}
	}
	return diff
}

// brokenInScenes lists the broken runs that share a workflow and a scene with a change.
func brokenInScenes(s *data.Snapshot, changes []data.RunChange) []*data.Run {
	var broken []*data.Run
	index, visited := linked(s).brokenByScene, map[groupKey]bool{}
	for _, change := range changes {
		for _, version := range [...]*data.Run{change.Before, change.After} {
			if version == nil {
				continue
			}
			scene := sceneKey(version)
			if peers := index.group(scene); len(peers) > 0 && !visited[scene] {
				visited[scene] = true
				broken = append(broken, peers...)
			}
		}
	}
	return broken
}

// inChains lists the runs of each chain of retries that a change is or was part of.
func inChains(s *data.Snapshot, changes []data.RunChange) []*data.Run {
	var members []*data.Run
	visited := map[*data.Run]bool{}
	visit := func(run *data.Run) {
		if run == nil || visited[run] {
			return
		}
		for _, member := range Chain(s, run) {
			visited[member] = true
			members = append(members, member)
		}
	}
	for _, change := range changes {
		if change.After != nil && change.After.RetryOf != "" {
			visit(change.After)
		}
		if change.Before != nil && change.Before.RetryOf != "" {
			visit(s.Run(change.Before.RetryOf))
		}
		for _, retry := range linked(s).retriesOf(change.ID()) {
			visit(retry)
		}
	}
	return members
}
