package store

import (
	"maps"
	"slices"
	"time"

	"headroom/data"
	"headroom/data/derive"
	"headroom/data/diagnose"
	"headroom/policy"
)

// Recording is a copy of the evidence in a store. It gives the board as it stood
// at any earlier time, for files, a project and the console alike. It is safe
// for concurrent use once its fields are set.
type Recording struct {
	// From and Until bound what it tells of. From is zero if it has no limit.
	From, Until time.Time
	// View is the board when it was recorded. Its snapshot is not used.
	View data.View
	// Withhold is as for Store.Withhold. It may be nil.
	Withhold func(*data.Resource) bool

	project       string
	otherProjects []string
	policy        *policy.Policy
	runs          []recordedRun
	resources     []*data.Resource
	revisions     data.Revisions
	cloudJobs     map[data.CloudJobID]data.CloudJob
	records       []data.Record
	schedules     []data.Schedule
	triggers      []data.Trigger
}

type recordedRun struct {
	data.Execution
	detached bool
	seen     data.Traces
	events   []derive.Event
	steps    derive.Steps
}

// Recording copies what the store holds, which is current as of a time.
func (s *Store) Recording(until time.Time) *Recording {
	r := &Recording{
		From:          s.cutoff,
		Until:         until,
		Withhold:      s.work.claims.has,
		project:       s.project,
		otherProjects: s.deriver.OtherProjects,
		policy:        s.policy,
		runs:          make([]recordedRun, 0, len(s.runs)),
		resources:     s.work.readResources(),
		revisions:     maps.Clone(s.revisions),
		cloudJobs:     maps.Clone(s.deriver.CloudJobs),
		records:       s.records.newestFirst(),
		schedules:     slices.Clone(s.schedules.list),
		triggers:      s.triggers,
	}
	for _, held := range s.runs {
		holdsResource := held.work != nil && held.work.unclaimed != nil // matching makes those anew
		if !held.dropped && !holdsResource {
			r.runs = append(r.runs, held.recorded())
		}
	}
	return r
}

func (held *stored) recorded() recordedRun {
	run := held.run
	recorded := recordedRun{
		Execution: run.Execution(),
		detached:  run.Detached,
		seen:      held.seen,
		events:    slices.Clone(held.events),
	}
	if held.work != nil {
		recorded.steps = slices.Clone(held.work.steps)
	}
	return recorded
}

// ViewAt returns the board as it stood at a time: what happened later has not
// happened yet. It looks back for a window, or for zero as far as it can.
func (r *Recording) ViewAt(at time.Time, window time.Duration) data.View {
	if reach := at.Sub(r.From); !r.From.IsZero() && (window == 0 || window > reach) {
		window = max(reach.Truncate(time.Minute), time.Minute)
	}
	view := r.View
	view.Snapshot, view.Window, view.Skew = r.snapshotAt(at, window), window, 0
	view.Health = data.HealthTable{}
	for source, health := range r.View.Health {
		view.Health[source] = healthAsOf(health, at)
	}
	openedLater := func(incident data.Incident) bool { return incident.Opened.After(at) }
	view.Incidents = slices.DeleteFunc(slices.Clone(view.Incidents), openedLater)
	return view
}

// healthAsOf keeps what is missing. A source that was last read before the time stays as old as it was.
func healthAsOf(h data.Health, at time.Time) data.Health {
	h.Tailing = false
	if h.At.After(at) {
		h.At = at
	}
	return h
}

func (r *Recording) snapshotAt(at time.Time, window time.Duration) *data.Snapshot {
	s := New(r.policy)
	s.SetProject(r.project)
	s.deriver.OtherProjects = r.otherProjects
	if r.Withhold != nil {
		s.Withhold(r.Withhold)
	}
	s.revisions, s.asideDirty = maps.Clone(r.revisions), true
	for key, job := range r.cloudJobs {
		s.deriver.CloudJobs[key] = cloudJobAsOf(job, at)
	}
	for _, record := range r.records {
		if !record.Time.After(at) {
			s.AddRecord(record)
		}
	}
	var schedules []data.Schedule
	for _, schedule := range r.schedules {
		schedules = append(schedules, scheduleAsOf(schedule, at, r.From))
	}
	s.SetSchedules(schedules)
	s.SetTriggers(slices.DeleteFunc(slices.Clone(r.triggers), func(t data.Trigger) bool { return t.Updated.After(at) }))
	for _, resource := range r.resources {
		if then, existed := resource.AsOf(at); existed {
			s.AddResource(then)
		}
	}
	for i := range r.runs {
		r.addRun(s, &r.runs[i], at)
	}
	s.SetClock(at)
	if window > 0 {
		s.KeepSince(at.Add(-window))
	}
	return s.Snapshot()
}

// cloudJobAsOf takes back an override that was made later.
func cloudJobAsOf(j data.CloudJob, at time.Time) data.CloudJob {
	if j.Overridden() && j.Override.Since.After(at) {
		j.Timeout, j.Override = j.Override.Original, data.JobOverride{}
	}
	return j
}

func (r *Recording) addRun(s *Store, recorded *recordedRun, at time.Time) {
	execution, existed := recorded.AsOf(at)
	isEarlier := at.Before(r.Until)
	isUndated := recorded.seen.First == 0 // a queued run, which may have come at any time
	if !existed || recorded.seen.First > at.UnixNano() || isEarlier && isUndated {
		return
	}
	if isEarlier && !execution.State.Ended() { // its step is known only for when it was read
		execution.Step, execution.Routine = "", ""
	}
	s.AddExecution(&execution, time.Time{})
	held := s.find(execution.ID)
	held.run.Detached = recorded.detached
	s.setTraces(held, data.Traces{First: held.seen.First, Last: held.seen.Last, InLog: recorded.seen.InLog})
	for _, seen := range [...]int64{recorded.seen.First, recorded.seen.Last} {
		if seen != 0 && seen <= at.UnixNano() {
			s.trace(held, time.Unix(0, seen))
		}
	}
	for _, e := range recorded.events {
		if e.At <= at.UnixNano() {
			held.events = append(held.events, e)
			s.trace(held, time.Unix(0, e.At))
		}
	}
	entries := recorded.stepsAt(at)
	for i := range entries {
		s.AddStepEntry(&entries[i])
	}
	if launches := diagnose.StartAttemptsIn(entries); len(launches) > 0 {
		s.SetStartAttempts(execution.ID, launches[len(launches)-1])
	}
}

func (run *recordedRun) stepsAt(at time.Time) (entries []data.StepEntry) {
	for _, step := range run.steps {
		entry := data.StepEntry{
			ExecutionID: run.ID, Workflow: run.Workflow, Location: run.Location,
			Step: step,
		}
		if then, existed := entry.AsOf(at); existed {
			entries = append(entries, then)
		}
	}
	return entries
}

// LaunchesAt returns the attempts to start a run's jobs up to a time, and false
// if its step entries were not read.
func (r *Recording) LaunchesAt(id string, at time.Time) ([]data.StartAttempts, bool) {
	index := slices.IndexFunc(r.runs, func(run recordedRun) bool { return run.ID == id })
	if index < 0 || len(r.runs[index].steps) == 0 {
		return nil, false
	}
	return diagnose.StartAttemptsIn(r.runs[index].stepsAt(at)), true
}
