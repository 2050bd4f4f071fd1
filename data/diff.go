package data

import (
	"cmp"
	"iter"
)

// Diff says how a snapshot differs from an earlier one. It lists no run twice.
type Diff struct {
	// Changed has the runs that were added, replaced or dropped.
	Changed []RunChange
	// Linked has other runs that the changes may have recovered
	// or retried, or may have ceased to.
	Linked []*Run
}

// RunChange is two versions of one run. Either is nil if the run is absent.
type RunChange struct{ Before, After *Run }

// ID is the run's.
func (c RunChange) ID() string { return cmp.Or(c.After, c.Before).ID }

// All yields the changed runs, and then each linked one as both of its versions.
func (d Diff) All() iter.Seq[RunChange] {
	return func(yield func(RunChange) bool) {
		for _, change := range d.Changed {
			if !yield(change) {
				return
			}
		}
		for _, run := range d.Linked {
			if !yield(RunChange{Before: run, After: run}) {
				return
			}
		}
	}
}

// Since compares the snapshot with an earlier one. If both come from one
// store, it reads only the shards that changed between them.
func (s *Snapshot) Since(earlier *Snapshot) Diff {
	var changes []RunChange
	for i := range s.shards {
		changes = appendChanges(changes, earlier.shards[i], s.shards[i])
	}
	// Updating the earlier links is much cheaper than finding them all again.
	earlierLinks := earlier.linked() // outside Do, since the two may be one snapshot
	s.linksOnce.Do(func() { s.links = earlierLinks.with(changes) })

	diff, listed := Diff{Changed: changes}, map[*Run]bool{}
	for _, run := range append(s.brokenInScenes(changes), s.inChains(changes)...) {
		if isUnchanged := earlier.Run(run.ID) == run; isUnchanged && !listed[run] {
			listed[run] = true
			diff.Linked = append(diff.Linked, run)
		}
	}
	return diff
}

// appendChanges compares two versions of a shard, each sorted by id.
func appendChanges(changes []RunChange, before, after []*Run) []RunChange {
	shared := len(before) == len(after) && len(before) > 0 && &before[0] == &after[0]
	if shared {
		return changes
	}
	for len(before) > 0 || len(after) > 0 {
		switch {
		case len(before) > 0 && len(after) > 0 && before[0] == after[0]:
			before, after = before[1:], after[1:]
		case len(after) == 0 || len(before) > 0 && before[0].ID < after[0].ID:
			changes = append(changes, RunChange{Before: before[0]})
			before = before[1:]
		case len(before) == 0 || after[0].ID < before[0].ID:
			changes = append(changes, RunChange{After: after[0]})
			after = after[1:]
		default:
			changes = append(changes, RunChange{Before: before[0], After: after[0]})
			before, after = before[1:], after[1:]
		}
	}
	return changes
}

// brokenInScenes lists the broken runs that share a workflow and a scene with a change.
func (s *Snapshot) brokenInScenes(changes []RunChange) []*Run {
	var broken []*Run
	visited := map[groupKey]bool{}
	for _, change := range changes {
		for _, version := range [...]*Run{change.Before, change.After} {
			if version == nil {
				continue
			}
			scene := sceneKey(version)
			if scene.name == "" || visited[scene] {
				continue
			}
			visited[scene] = true
			for _, peer := range s.linked().byScene.group(scene) {
				if peer.Broken() {
					broken = append(broken, peer)
				}
			}
		}
	}
	return broken
}

// inChains lists the runs of each chain of retries that a change is or was part of.
func (s *Snapshot) inChains(changes []RunChange) []*Run {
	var members []*Run
	visited := map[*Run]bool{}
	visit := func(run *Run) {
		if run == nil || visited[run] {
			return
		}
		for _, member := range s.Chain(run) {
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
		for _, retry := range s.linked().retriesOf(change.ID()) {
			visit(retry)
		}
	}
	return members
}
