// Package store takes evidence in any order, and gives snapshots of the present or of an earlier time.
package store

import (
	"time"

	"headroom/data"
	"headroom/data/derive"
	"headroom/data/internal/intern"
	"headroom/policy"
)

// Store folds events into runs. The result depends only on the set of events,
// not on their order or number. One goroutine owns it; others read Snapshots.
type Store struct {
	project   string
	policy    *policy.Policy
	deriver   *derive.Deriver
	runs      map[string]*stored
	changed   []*stored
	facts     intern.Pool[data.RunFacts]
	revisions data.Revisions
	work      work
	records   records
	schedules schedules
	triggers  []data.Trigger
	cutoff    time.Time

	last  *data.Snapshot
	stale staleRuns
	// asideDirty is set when a snapshot's cloud jobs, revisions or triggers have changed.
	asideDirty bool
}

// staleRuns says which runs must be derived again, for a change outside them.
type staleRuns struct {
	workflows map[data.WorkflowRef]bool
	cloudJobs map[string]bool
	// horizon is set when resources reach further back than they did.
	horizon bool
}

type stored struct {
	// run is shared with snapshots, and its facts with other runs, unless changed is set.
	run    *data.Run
	events []derive.Event
	// work is nil for a run that only log entries tell of.
	work    *runWork
	ranks   ranks
	seen    data.Traces
	changed bool
	dropped bool
}

// New returns an empty store.
func New(p *policy.Policy) *Store {
	return &Store{
		policy:    p,
		deriver:   derive.New(p),
		runs:      map[string]*stored{},
		revisions: data.Revisions{},
		work:      newWork(),
		records:   records{byID: map[string]*data.Record{}},
		last:      &data.Snapshot{Policy: p},
		stale:     staleRuns{workflows: map[data.WorkflowRef]bool{}, cloudJobs: map[string]bool{}},
	}
}

// SetProject says whose the evidence is, and puts that in every id. Call it before the
// first snapshot, and before any revision, resource or Cloud Run job is added.
func (s *Store) SetProject(id string) {
	s.project, s.last.Project = id, id
	for _, held := range s.runs {
		held.run.Project = id
	}
}

func (s *Store) find(id string) *stored {
	held := s.runs[id]
	if held == nil {
		held = &stored{run: data.NewRun(data.Execution{ID: id, Project: s.project, State: data.StateUnknown}), changed: true}
		s.runs[id] = held
		s.changed = append(s.changed, held)
	}
	return held
}

// edit returns a run that no snapshot shares.
func (s *Store) edit(held *stored) *data.Run {
	if !held.changed {
		held.run, held.changed = held.run.Clone(), true
		s.changed = append(s.changed, held)
	}
	return held.run
}

func (s *Store) merge(held *stored, from *data.Execution, source trust, seen time.Time) {
	before := held.run.Execution()
	merged := before
	held.ranks.merge(&merged, from, source, seen)
	if merged != before {
		s.edit(held).SetExecution(&merged)
	}
	if held.run.Seen != nil && held.run.IsDated() {
		s.edit(held).Seen = nil
	}
}

// place notes the workflow that an entry gives its run.
func (s *Store) place(held *stored, workflow, location string) {
	if workflow != held.run.Workflow || location != held.run.Location {
		s.merge(held, &data.Execution{Workflow: workflow, Location: location}, fromEntry, time.Time{})
	}
}

// AddExecution takes a row of the Executions API, read at the time seen.
func (s *Store) AddExecution(e *data.Execution, seen time.Time) {
	held := s.find(e.ID)
	s.merge(held, e, fromAPI, seen)
	for _, at := range [...]time.Time{e.Created, e.Start, e.End} {
		s.trace(held, at)
	}
}

// AddEntry takes a log entry.
func (s *Store) AddEntry(e *data.Entry) {
	if e.Record != nil {
		s.AddRecord(*e.Record)
		return
	}
	if e.Verdict != nil {
		s.addVerdict(e)
		return
	}
	id := e.ExecutionID
	if id == "" && e.Job == nil {
		return
	}
	if id == "" {
		id = "~" + e.Workflow + "/" + e.Job.Scene
	}
	held := s.find(id)
	if e.ExecutionID == "" && !held.run.Detached {
		s.edit(held).Detached = true
	}
	s.place(held, e.Workflow, e.Location)
	seen := held.seen.WidenedTo(e.Time)
	seen.InLog = true
	s.setTraces(held, seen)
	if e.System != nil {
		s.merge(held, e.System, fromSystemLog, time.Time{})
	}
	if e.Job == nil {
		return
	}
	var isNews bool
	if held.events, isNews = s.deriver.AddEvent(held.events, e); isNews {
		s.edit(held)
	}
}

// AddRecord takes a record of an operator's action.
func (s *Store) AddRecord(record data.Record) { s.records.add(record) }

// SetStartAttempts takes what a run's step entries say of the attempts to start its latest job.
func (s *Store) SetStartAttempts(id string, launch data.StartAttempts) {
	if held := s.runs[id]; held != nil {
		s.edit(held).StartAttempts = &launch
	}
}

// Forget drops a run that no longer exists.
func (s *Store) Forget(id string) {
	if held := s.runs[id]; held != nil {
		s.edit(held)
		held.dropped = true
	}
}

func (s *Store) trace(held *stored, at time.Time) { s.setTraces(held, held.seen.WidenedTo(at)) }

func (s *Store) setTraces(held *stored, seen data.Traces) {
	if seen == held.seen {
		return
	}
	held.seen = seen
	if !held.run.IsDated() {
		s.edit(held).Seen = new(seen)
	}
}
