package data

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strings"
)

// A change copies one shard, so a snapshot is never a full copy.
const shardCount = 256

// runKey is a hash of a run's id. Runs lie all over memory, so a shard is searched without reading them.
type runKey uint64

var keySeed = maphash.MakeSeed()

func keyOf(id string) runKey { return runKey(maphash.String(keySeed, id)) }

func (k runKey) shard() int { return int(k % shardCount) }

type keyedRun struct {
	key runKey
	run *Run
}

func (k keyedRun) compare(key runKey, id string) int {
	if k.key != key {
		return cmp.Compare(k.key, key)
	}
	return strings.Compare(k.run.ID, id)
}

type keyedChange struct {
	key runKey
	RunChange
}

// shard is some of a snapshot's runs, in the order of their keys and then their ids. It never changes.
type shard []keyedRun

func (s shard) search(key runKey, id string) (at int, found bool) {
	return slices.BinarySearchFunc(s, id, func(held keyedRun, id string) int { return held.compare(key, id) })
}

// with returns the shard as it is after some changes, which it sorts.
func (s shard) with(changes []keyedChange) shard {
	slices.SortFunc(changes, func(a, b keyedChange) int {
		if a.key != b.key {
			return cmp.Compare(a.key, b.key)
		}
		return strings.Compare(a.ID(), b.ID())
	})
	next := make(shard, 0, len(s)+len(changes))
	for _, change := range changes {
		at, wasThere := s.search(change.key, change.ID())
		next = append(next, s[:at]...)
		if change.After != nil {
			next = append(next, keyedRun{key: change.key, run: change.After})
		}
		if wasThere {
			at++
		}
		s = s[at:]
	}
	return append(next, s...)
}

func (s shard) appendChangesSince(before shard, changes []RunChange) []RunChange {
	shared := len(before) == len(s) && len(before) > 0 && &before[0] == &s[0]
	if shared {
		return changes
	}
	for len(before) > 0 || len(s) > 0 {
		switch order := compareFirst(before, s); {
		case order < 0:
			changes, before = append(changes, RunChange{Before: before[0].run}), before[1:]
		case order > 0:
			changes, s = append(changes, RunChange{After: s[0].run}), s[1:]
		default:
			if before[0].run != s[0].run {
				changes = append(changes, RunChange{Before: before[0].run, After: s[0].run})
			}
			before, s = before[1:], s[1:]
		}
	}
	return changes
}

// compareFirst puts the end of a shard after every run.
func compareFirst(a, b shard) int {
	switch {
	case len(a) == 0 || len(b) == 0:
		return len(b) - len(a)
	case a[0] == b[0]:
		return 0
	}
	return a[0].compare(b[0].key, b[0].run.ID)
}
