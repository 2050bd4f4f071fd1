package live

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"headroom/data"
)

// workers holds a goroutine for each workflow, so that one that is denied or
// hangs delays no other.
type workers struct {
	mu      sync.Mutex
	byRef   map[data.WorkflowRef]*worker
	slots   chan struct{}
	unknown signal
}

type worker struct {
	ref  data.WorkflowRef
	wake chan struct{}
	stop context.CancelFunc
	// through is when the last whole sweep began, and underWay what it found.
	through  time.Time
	underWay map[string]bool
}

// discover keeps a worker running for each deployed workflow.
func (f *Feed) discover(ctx context.Context, passed func()) {
	var found, active, history sync.WaitGroup
	setClock := sync.OnceFunc(func() {
		cutoff := f.cutoff()
		f.update(func(s *state) { s.store.KeepSince(cutoff) })
		f.setClock()
		close(f.clockSet)
	})
	for _, location := range f.Locations {
		found.Add(1)
		f.routines.Go(func() {
			listing, done := f.showStalls(ctx, runsSource, location)
			defer done()
			workflows, err := f.cloud.Workflows(listing, location)
			setClock()
			f.deploy(ctx, location, workflows, err, &active, &history)
			found.Done()
			for f.pauseDiscovery(ctx, err) {
				workflows, err = f.cloud.Workflows(listing, location)
				f.deploy(ctx, location, workflows, err, new(sync.WaitGroup), new(sync.WaitGroup))
			}
		})
	}
	found.Wait()
	active.Wait()
	close(f.activeListed)
	history.Wait()
	close(f.historyListed)
	passed()
}

func (f *Feed) pauseDiscovery(ctx context.Context, err error) bool {
	if err != nil {
		return f.pause(f.pace.Poll, nil)
	}
	return f.pause(f.pace.Discover, f.workers.unknown.next()) && f.extras.Wait(ctx) == nil
}

func (f *Feed) deploy(
	ctx context.Context, location string, workflows []data.Workflow, err error, active, history *sync.WaitGroup,
) {
	f.workers.mu.Lock()
	defer f.workers.mu.Unlock()
	for ref, w := range f.workers.byRef {
		deployed := slices.ContainsFunc(workflows, func(w data.Workflow) bool { return w.WorkflowRef == ref })
		if err == nil && (ref.Location == location || location == data.EveryLocation) && !deployed {
			w.stop()
			delete(f.workers.byRef, ref)
			f.update(func(s *state) { s.undeploy(ref) })
		}
	}
	for _, workflow := range workflows {
		if f.workers.byRef[workflow.WorkflowRef] != nil {
			continue
		}
		ctx, stop := context.WithCancel(ctx)
		w := &worker{ref: workflow.WorkflowRef, wake: make(chan struct{}, 1), stop: stop}
		f.workers.byRef[w.ref] = w
		f.update(func(s *state) { s.workflows[w.ref] = &part{} })
		active.Add(1)
		history.Add(1)
		f.routines.Go(func() { f.watch(ctx, w, active.Done, history.Done) })
	}
	f.update(func(s *state) {
		*s.locations[location] = part{err: err, tried: true}
		if err == nil || len(workflows) > 0 {
			s.deployed[location] = workflows
		}
	})
}

// undeploy drops a workflow, whose executions Google deletes with it.
func (s *state) undeploy(ref data.WorkflowRef) {
	delete(s.workflows, ref)
	for _, run := range s.store.Snapshot().Ticking {
		if run.Ref() == ref {
			s.store.Forget(run.ID)
		}
	}
}

// watch lists a workflow's active runs, then its history, then what changes.
func (f *Feed) watch(ctx context.Context, w *worker, activeListed, historyListed func()) {
	ctx, done := f.showStalls(ctx, runsSource, w.ref.Name)
	defer done()
	if f.Follow {
		if _, err := f.list(ctx, w, data.ExecutionQuery{UnderWay: true}); err != nil {
			slog.DebugContext(ctx, "leaving the active runs to the sweep", "workflow", w.ref.Name, "error", err)
		}
	}
	activeListed()
	err := f.sweep(ctx, w)
	historyListed()
	for {
		interval := f.pace.Sweep
		if data.IsFault(err, data.Unauthenticated) {
			interval = f.pace.Poll // these cost no quota, and someone is waiting
		}
		due := time.Now().Add(interval)
		refreshed := f.refresh.next()
		if !f.pause(interval, w.wake) || ctx.Err() != nil {
			return
		}
		select {
		case <-refreshed:
		default:
			if time.Until(due) > 0 && !f.awaitExtraCall(ctx, due) {
				f.pause(time.Until(due), nil)
			}
		}
		err = f.sweep(ctx, w)
	}
}

// awaitExtraCall waits for room for an extra call, unless that would take past a time.
func (f *Feed) awaitExtraCall(ctx context.Context, before time.Time) bool {
	ctx, cancel := context.WithDeadline(ctx, before)
	defer cancel()
	return f.extras.Wait(ctx) == nil
}

func (f *Feed) list(ctx context.Context, w *worker, query data.ExecutionQuery) (states map[string]bool, err error) {
	select {
	case f.workers.slots <- struct{}{}:
		defer func() { <-f.workers.slots }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	states = map[string]bool{}
	pages := 0
	err = f.cloud.Executions(ctx, w.ref, query, func(page []data.Execution) {
		// In a flood a sweep has several pages, and they count as extra calls.
		pages++
		if pages > 1 && !w.through.IsZero() && f.extras.Tokens() > -float64(f.extras.Burst()) {
			f.extras.Reserve()
		}
		for i := range page {
			if underWay := page[i].State.UnderWay(); underWay || w.underWay[page[i].ID] {
				states[page[i].ID] = underWay
			}
		}
		seen := f.Now()
		f.update(func(s *state) {
			for i := range page {
				s.store.AddExecution(&page[i], seen)
			}
		})
	})
	return states, err
}

// sweep lists what is under way or has ended since the last sweep. No row ever
// leaves that set, so rows that shift between pages repeat but are not missed.
func (f *Feed) sweep(ctx context.Context, w *worker) error {
	began, since := f.Now(), f.cutoff()
	if resume := w.through.Add(-f.pace.Overlap); resume.After(since) {
		since = resume
	}
	states, err := f.list(ctx, w, data.ExecutionQuery{UnderWay: true, EndedSince: since})
	if err == nil {
		for id := range w.underWay {
			if _, listed := states[id]; !listed {
				states[id] = f.recheck(ctx, w.ref, id)
			}
		}
		w.through, w.underWay = began, map[string]bool{}
		for id, underWay := range states {
			if underWay {
				w.underWay[id] = true
			}
		}
	}
	through := w.through
	f.update(func(s *state) {
		if p := s.workflows[w.ref]; p != nil {
			*p = part{at: through, err: err, tried: true}
		}
	})
	if data.IsFault(err, data.NotFound) {
		f.workers.unknown.fire()
	}
	return err
}

// recheck asks after a run that dropped out of the listing, and reports
// whether it may still be under way.
func (f *Feed) recheck(ctx context.Context, ref data.WorkflowRef, id string) bool {
	e, err := f.cloud.Execution(ctx, ref, id)
	if data.IsFault(err, data.NotFound) {
		f.update(func(s *state) { s.store.Forget(id) })
		return false
	}
	if err != nil {
		slog.DebugContext(ctx, "could not recheck a run", "run", id, "error", err)
		return true
	}
	f.Observe(e)
	return e.State.UnderWay()
}

// listEarly has a workflow listed early, because a log entry says that it changed.
func (f *Feed) listEarly(ref data.WorkflowRef) {
	f.workers.mu.Lock()
	defer f.workers.mu.Unlock()
	if w := f.workers.byRef[ref]; w != nil {
		notify(w.wake)
	} else {
		f.workers.unknown.fire()
	}
}
