package data

// Diff says how a snapshot differs from an earlier one.
type Diff struct {
	// Changed lists the ids of the runs that were added, replaced or dropped.
	Changed []string
	// Linked lists the ids of other runs that the changes may have recovered
	// or retried, or may have ceased to.
	Linked []string
}

// runChange is two versions of one run. Either is nil if the run is absent.
type runChange struct{ before, after *Run }

func (c runChange) id() string {
	if c.after == nil {
		return c.before.ID
	}
	return c.after.ID
}

// Since compares the snapshot with an earlier one. If both come from one
// store, it reads only the shards that changed between them.
func (s *Snapshot) Since(earlier *Snapshot) Diff {
	var changes []runChange
	for i := range s.shards {
		changes = appendChanges(changes, earlier.shards[i], s.shards[i])
	}
	// Updating the earlier links is much cheaper than finding them all again.
	earlierLinks := earlier.linked() // outside Do, since the two may be one snapshot
	s.linksOnce.Do(func() { s.links = earlierLinks.with(changes) })

	var diff Diff
	listed := make(map[string]bool, len(changes))
	for _, change := range changes {
		listed[change.id()] = true
		diff.Changed = append(diff.Changed, change.id())
	}
	for _, run := range append(s.brokenInScenes(changes), s.inChains(changes)...) {
		if !listed[run.ID] {
			listed[run.ID] = true
			diff.Linked = append(diff.Linked, run.ID)
		}
	}
	return diff
}

// appendChanges compares two versions of a shard, each sorted by id.
func appendChanges(changes []runChange, before, after []*Run) []runChange {
	shared := len(before) == len(after) && len(before) > 0 && &before[0] == &after[0]
	if shared {
		return changes
	}
	for len(before) > 0 || len(after) > 0 {
		switch {
		case len(before) > 0 && len(after) > 0 && before[0] == after[0]:
			before, after = before[1:], after[1:]
		case len(after) == 0 || len(before) > 0 && before[0].ID < after[0].ID:
			changes = append(changes, runChange{before: before[0]})
			before = before[1:]
		case len(before) == 0 || after[0].ID < before[0].ID:
			changes = append(changes, runChange{after: after[0]})
			after = after[1:]
		default:
			changes = append(changes, runChange{before: before[0], after: after[0]})
			before, after = before[1:], after[1:]
		}
	}
	return changes
}

// brokenInScenes lists the broken runs that share a workflow and a scene with a change.
func (s *Snapshot) brokenInScenes(changes []runChange) []*Run {
	var broken []*Run
	visited := map[groupKey]bool{}
	for _, change := range changes {
		for _, version := range [...]*Run{change.before, change.after} {
			if version == nil || visited[sceneKey(version)] {
				continue
			}
			visited[sceneKey(version)] = true
			for _, peer := range s.linked().byScene.group(sceneKey(version)) {
				if peer.Broken() {
					broken = append(broken, peer)
				}
			}
		}
	}
	return broken
}

// inChains lists the runs of each chain of retries that a change is or was part of.
func (s *Snapshot) inChains(changes []runChange) []*Run {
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
		if change.after != nil && change.after.RetryOf != "" {
			visit(change.after)
		}
		if change.before != nil && change.before.RetryOf != "" {
			visit(s.Run(change.before.RetryOf))
		}
		for _, retry := range s.linked().retriesOf(change.id()) {
			visit(retry)
		}
	}
	return members
}
