package data

import (
	"cmp"
	"hash/fnv"
	"maps"
	"slices"
	"time"

	"headroom/policy"
)

// Store folds events into runs. The result depends only on the set of events,
// not on their order or number. One goroutine owns it; others read Snapshots.
type Store struct {
	policy  *policy.Policy
	runs    map[string]*stored
	changed []*stored
	kinds   map[jobKind]*jobKind
	cloud   cloudRun
	records map[string]Record
	cutoff  time.Time

	last       *Snapshot
	asideDirty bool
}

type stored struct {
	// run is shared with snapshots unless changed is set.
	run     *Run
	events  []event
	ranks   ranks
	changed bool
	dropped bool
}

// NewStore returns an empty store.
func NewStore(p *policy.Policy) *Store {
	return &Store{
		policy: p, runs: map[string]*stored{}, kinds: map[jobKind]*jobKind{}, records: map[string]Record{},
		cloud: newCloudRun(p), last: &Snapshot{Policy: p},
	}
}

func (s *Store) find(id string) *stored {
	held := s.runs[id]
	if held == nil {
		held = &stored{run: &Run{Execution: Execution{ID: id, State: StateUnknown}}, changed: true}
		s.runs[id], s.changed = held, append(s.changed, held)
	}
	return held
}

// edit returns a run that no snapshot shares.
func (s *Store) edit(held *stored) *Run {
	if !held.changed {
		held.run, held.changed = new(*held.run), true
		s.changed = append(s.changed, held)
	}
	return held.run
}

func (s *Store) merge(held *stored, from *Execution, source trust, seen time.Time) {
	merged := held.run.Execution
	held.ranks.merge(&merged, from, source, seen)
	if merged != held.run.Execution {
		s.edit(held).Execution = merged
	}
}

func (s *Store) trace(held *stored, at time.Time) {
	if at.IsZero() {
		return
	}
	if nanos := at.UnixNano(); held.run.firstSeen == 0 || nanos < held.run.firstSeen || nanos > held.run.lastSeen {
		run := s.edit(held)
		run.firstSeen, run.lastSeen = min(cmp.Or(run.firstSeen, nanos), nanos), max(run.lastSeen, nanos)
	}
}

// AddExecution takes a row of the Executions API, read at the time seen.
func (s *Store) AddExecution(e *Execution, seen time.Time) {
	held := s.find(e.ID)
	s.merge(held, e, fromAPI, seen)
	for _, at := range [...]time.Time{e.Created, e.Start, e.End} {
		s.trace(held, at)
	}
}

// AddEntry takes a log entry.
func (s *Store) AddEntry(e *Entry) {
	if e.Record != nil {
		s.AddRecord(*e.Record)
		return
	}
	id := e.ExecutionID
	if id == "" && e.Job == nil {
		return
	} else if id == "" {
		id = "~" + e.Workflow + "/" + e.Job.Scene
	}
	held := s.find(id)
	if e.ExecutionID == "" && !held.run.Detached {
		s.edit(held).Detached = true
	}
	if !held.run.hasEntries {
		s.edit(held).hasEntries = true
	}
	if e.Workflow != held.run.Workflow || e.Location != held.run.Location {
		s.merge(held, &Execution{Workflow: e.Workflow, Location: e.Location}, fromEntry, time.Time{})
	}
	s.trace(held, e.Time)
	if e.System != nil {
		s.merge(held, e.System, fromSystemLog, time.Time{})
	}
	if e.Job != nil {
		s.addEvent(held, e)
	}
}

func (s *Store) addEvent(held *stored, entry *Entry) {
	job := entry.Job
	kind := jobKind{job.Name, job.Tier, job.Complexity}
	if s.kinds[kind] == nil {
		s.kinds[kind] = new(kind)
	}
	insertID := fnv.New32a()
	_, _ = insertID.Write([]byte(entry.InsertID))
	e := event{
		at: entry.Time.UnixNano(), insertID: insertID.Sum32(), timeout: job.Timeout, duration: job.Duration,
		kind: s.kinds[kind], detail: noDetail, state: job.State, hasDuration: job.HasDuration, timedOut: job.TimedOut,
	}
	if !job.Start.IsZero() {
		e.start = job.Start.UnixNano()
	}
	if job.Error != "" || job.CloudExecution != "" {
		e.detail = &detail{job.Error, job.CloudExecution}
	}
	if len(held.events) > 0 && *held.events[0].scene == job.Scene {
		e.scene = held.events[0].scene // one copy serves the run
	} else {
		e.scene = new(job.Scene)
	}
	if held.events == nil {
		held.events = make([]event, 0, 2) // a start and its end
	}
	if at, duplicate := slices.BinarySearchFunc(held.events, e, compareEvents); !duplicate {
		held.events = slices.Insert(held.events, at, e)
		s.edit(held)
	} else if whole := held.events[at].union(e); whole != held.events[at] {
		held.events[at] = whole
		s.edit(held)
	}
}

// AddRecord takes a record of an operator's action.
func (s *Store) AddRecord(record Record) {
	if old, ok := s.records[record.ID]; !ok || record.Supersedes(old) {
		s.records[record.ID], s.asideDirty = record, true
	}
}

// SetLaunch takes what a run's step entries say of its latest launch.
func (s *Store) SetLaunch(id string, launch Launch) {
	if held := s.runs[id]; held != nil {
		s.edit(held).Launch = &launch
	}
}

// Forget drops a run that no longer exists.
func (s *Store) Forget(id string) {
	if held := s.runs[id]; held != nil {
		s.edit(held)
		held.dropped = true
	}
}

// KeepSince drops what ended before the cutoff, now and when it comes again.
func (s *Store) KeepSince(cutoff time.Time) {
	s.cutoff = cutoff
	for _, held := range s.runs {
		if !held.changed && (held.run.Detached || s.outside(held.run)) {
			s.edit(held)
		}
	}
	count := len(s.records)
	maps.DeleteFunc(s.records, func(_ string, r Record) bool { return r.Time.Before(cutoff) && r.Until.Before(cutoff) })
	s.asideDirty = s.asideDirty || count != len(s.records)
	s.cloud.prune(cutoff, s.last)
}

func (s *Store) outside(run *Run) bool {
	switch {
	case s.cutoff.IsZero():
		return false
	case !run.Ticking():
		return run.Latest().Before(s.cutoff)
	}
	// With no state, nothing would ever end it.
	return run.State == StateUnknown && run.Latest().Add(run.Timeout).Before(s.cutoff)
}

// eventsInWindow drops the events of a holder's jobs that have left the window.
// With no run to keep them together, each job leaves by itself.
func (s *Store) eventsInWindow(held *stored) []event {
	if s.cutoff.IsZero() {
		return held.events
	}
	pipeline, _ := s.policy.Pipeline(held.run.Workflow)
	keepFrom := map[string]int64{}
	for _, d := range fold(held.events, nil) {
		_, seen := keepFrom[d.Name]
		if !seen && !d.lastRelevant(pipeline.Timeout).Before(s.cutoff) {
			keepFrom[d.Name] = d.firstEvent
		}
	}
	return slices.DeleteFunc(held.events, func(e event) bool {
		from, kept := keepFrom[e.kind.name]
		return !kept || e.at < from
	})
}

// Snapshot judges the runs that changed and returns the whole. It returns the
// same snapshot as before if nothing did.
func (s *Store) Snapshot() *Snapshot {
	if len(s.changed) == 0 && !s.asideDirty {
		return s.last
	}
	next := &Snapshot{Policy: s.policy, shards: s.last.shards, Records: s.last.Records, CloudJobs: s.last.CloudJobs}
	if s.asideDirty {
		next.Records = slices.SortedFunc(maps.Values(s.records), NewestFirst)
		next.CloudJobs = s.cloud.list()
	}
	var touched [shardCount]bool
	var added [shardCount][]*Run
	for _, held := range s.changed {
		if held.run.Detached {
			held.events = s.eventsInWindow(held)
		}
		s.derive(held.run, held.events)
		shard := shardOf(held.run.ID)
		touched[shard] = true
		if held.dropped || s.outside(held.run) {
			delete(s.runs, held.run.ID)
			continue
		}
		added[shard] = append(added[shard], held.run)
		if held.run.Ticking() {
			next.Ticking = append(next.Ticking, held.run)
		}
	}
	for shard := range next.shards {
		if touched[shard] {
			next.shards[shard] = s.withUnchanged(added[shard], next.shards[shard])
		}
	}
	next.Ticking = s.withUnchanged(next.Ticking, s.last.Ticking)
	for _, held := range s.changed {
		held.changed = false
	}
	s.last, s.changed, s.asideDirty = next, nil, false
	return next
}

// withUnchanged adds to fresh those of the old runs that still stand, by id.
func (s *Store) withUnchanged(fresh, old []*Run) []*Run {
	fresh = slices.Grow(fresh, len(old))
	for _, run := range old {
		if held := s.runs[run.ID]; held != nil && !held.changed {
			fresh = append(fresh, run)
		}
	}
	slices.SortFunc(fresh, func(a, b *Run) int { return cmp.Compare(a.ID, b.ID) })
	return fresh
}
