package data

import (
	"cmp"
	"slices"
)

// RunChange is two versions of one run. Either is nil if the run is absent.
type RunChange struct{ Before, After *Run }

// ID is the run's.
func (c RunChange) ID() string { return cmp.Or(c.After, c.Before).ID }

// With returns the snapshot after some changes, each to another run. Of a change's
// Before it reads only the id. The two snapshots share every shard that stays the same.
func (s *Snapshot) With(changes []RunChange) *Snapshot {
	next := &Snapshot{
		Project: s.Project, Policy: s.Policy, Records: s.Records, CloudJobs: s.CloudJobs,
		Revisions: s.Revisions, Providers: s.Providers, shards: s.shards,
		Schedules: s.Schedules, Triggers: s.Triggers, Queues: s.queuesAfter(changes),
		subjects: s.subjectsAfter(changes),
	}
	var byShard [shardCount][]keyedChange
	for _, change := range changes {
		key := keyOf(change.ID())
		byShard[key.shard()] = append(byShard[key.shard()], keyedChange{key: key, RunChange: change})
		if change.After != nil && change.After.Ticking() && !change.After.InQueue() {
			next.Ticking = append(next.Ticking, change.After)
		}
	}
	for i, changes := range byShard {
		if len(changes) > 0 {
			next.shards[i] = next.shards[i].with(changes)
		}
	}
	for _, run := range s.Ticking {
		if isUnchanged := next.Run(run.ID) == run; isUnchanged {
			next.Ticking = append(next.Ticking, run)
		}
	}
	slices.SortFunc(next.Ticking, func(a, b *Run) int { return compareID(a, b.ID) })
	next.Ticking = slices.Compact(next.Ticking) // a change may give a run as it was
	return next
}

// ChangesSince compares the snapshot with an earlier one. If both come from one
// store, it reads only the shards that changed between them.
func (s *Snapshot) ChangesSince(earlier *Snapshot) (changes []RunChange) {
	for i := range s.shards {
		changes = s.shards[i].appendChangesSince(earlier.shards[i], changes)
	}
	return changes
}
