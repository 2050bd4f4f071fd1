package data

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"

	"headroom/policy"
)

// ErrNoSuchRun says that a reference matches no run in a snapshot.
var ErrNoSuchRun = errors.New("no such run")

// Snapshot is the store at one moment. It never changes.
type Snapshot struct {
	// Project is that of all that it holds. It is empty for files that do not give one.
	Project string
	Policy  *policy.Policy
	// Ticking holds the runs whose judgement changes with the time, but for the queued ones.
	// Those can be very many, and are judged together.
	Ticking []*Run
	Queues  []Queue
	// Schedules and Triggers start the workflows. Both are in the order of their ids.
	Schedules []Schedule
	Triggers  []Trigger
	// Records are the operators' actions, newest first.
	Records   []Record
	CloudJobs []CloudJob

	Revisions Revisions
	// Providers are those of which resources are held.
	Providers []*Provider
	subjects  []subjectCount
	shards    [shardCount]shard
	memos     sync.Map
}

// All yields every run, and every detached holder of jobs, in no order.
func (s *Snapshot) All() iter.Seq[*Run] {
	return func(yield func(*Run) bool) {
		for _, shard := range &s.shards {
			for _, held := range shard {
				if !yield(held.run) {
					return
				}
			}
		}
	}
}

// Len counts what All yields.
func (s *Snapshot) Len() (n int) {
	for _, shard := range &s.shards {
		n += len(shard)
	}
	return n
}

// Run returns the run with an id, or nil.
func (s *Snapshot) Run(id string) *Run {
	key := keyOf(id)
	shard := s.shards[key.shard()]
	if at, found := shard.search(key, id); found {
		return shard[at].run
	}
	return nil
}

func compareID(run *Run, id string) int { return strings.Compare(run.ID, id) }

// Find resolves an id or a unique prefix of one, as ParseReference reads them.
func (s *Snapshot) Find(reference string) (*Run, error) {
	_, reference, _ = ParseReference(reference)
	if run := s.Run(reference); run != nil && !run.Detached {
		return run, nil
	}
	var found []string
	for run := range s.All() {
		if reference != "" && !run.Detached && strings.HasPrefix(strings.ToLower(run.ID), reference) {
			found = append(found, run.ID)
		}
	}
	switch len(found) {
	case 0:
		return nil, fmt.Errorf("%w: %q", ErrNoSuchRun, reference)
	case 1:
		return s.Run(found[0]), nil
	}
	slices.Sort(found)
	return nil, fmt.Errorf("%q is ambiguous: it begins %d runs, such as %s and %s; give more of the id",
		reference, len(found), found[0], found[1])
}

// ParseName splits projects/P/locations/L/workflows/W/executions/ID.
func ParseName(name string) (ref WorkflowRef, id string, ok bool) {
	_, rest, hasLocation := strings.Cut(name, "/locations/")
	location, rest, hasWorkflow := strings.Cut(rest, "/workflows/")
	workflow, id, hasID := strings.Cut(rest, "/executions/")
	ok = hasLocation && hasWorkflow && hasID && id != "" && !strings.Contains(id, "/")
	return WorkflowRef{Location: location, Name: workflow}, id, ok
}

// OldestFirst orders runs by their beginning.
func OldestFirst(a, b *Run) int {
	if order := a.Began().Compare(b.Began()); order != 0 {
		return order
	}
	return compareID(a, b.ID)
}
