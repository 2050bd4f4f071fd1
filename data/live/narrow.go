package live

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"headroom/data"
	"headroom/data/internal/crash"
)

// narrowLoad is the first pass of a feed that has a scope. It works in waves. Each looks at what has
// been read, and reads side by side all that this calls for, until nothing more is called for.
// Log entries go last, so that few lists bring them all.
//
// Only the reads of a wave run concurrently. They touch nothing but the feed, the pool and what mu guards.
type narrowLoad struct {
	*Feed
	data.Scope
	// began is when the load did, and cutoff where the window then began. What has ended since from is asked about.
	began, cutoff, from time.Time
	// horizon is how far back the work of a whole pipeline is listed.
	horizon time.Time

	pool  *pool
	index logIndex
	// targets has the workflow of each run that a reference names, by the run's id.
	targets map[string]data.WorkflowRef
	// ambiguous has the error of each prefix that begins several runs.
	ambiguous map[string]error
	// roles says why each run was taken from the pool to the board.
	roles map[string]role
	// hasWorker holds the workflows whose runs under way are listed.
	hasWorker map[data.WorkflowRef]bool
	// logWindows are the lists of entries by time, and fetched the runs whose entries were listed by id.
	logWindows []data.LogQuery
	fetched    map[string]bool

	// listedSpans are those in which each workflow's runs have been listed.
	listedSpans map[data.WorkflowRef][]span
	callees     map[*data.Revision][]data.Callee

	// waves counts those that are over.
	waves   int
	planned map[readKey]bool
	reads   []func(context.Context)
	taken   []data.Execution

	mu sync.Mutex
	// logErr is that of the first list of entries that failed.
	logErr error
}

// role is why a run is on the board. A later one needs more evidence.
type role uint8

const (
	// A startOnly run shows its pipeline's rhythm, and needs no entries.
	startOnly role = iota + 1
	// A sample shows what is usual, and needs no step entries.
	sample
	// A rival may have started work that would otherwise seem to be an asked run's.
	rival
	// A relative of an asked run is asked about too.
	relative
)

// readKey names a read, so that it is made once.
type readKey struct {
	purpose string
	data.WorkflowRef
	subject string
}

func newNarrowLoad(f *Feed, scope data.Scope) *narrowLoad {
	return &narrowLoad{
		Feed: f, Scope: scope, pool: newPool(f),
		index:   logIndex{searched: map[string]bool{}, starts: map[string]string{}, entries: map[string][]data.Entry{}},
		targets: map[string]data.WorkflowRef{}, ambiguous: map[string]error{}, roles: map[string]role{},
		hasWorker: map[data.WorkflowRef]bool{}, fetched: map[string]bool{}, planned: map[readKey]bool{},
		listedSpans: map[data.WorkflowRef][]span{}, callees: map[*data.Revision][]data.Callee{},
	}
}

// load calls awaitWorkflows once it can do no more without the list of those that are deployed.
func (n *narrowLoad) load(ctx context.Context, awaitWorkflows func()) {
	n.getNamedRuns(ctx)
	awaitWorkflows()
	n.began = n.Now()
	n.cutoff, n.from = n.began.Add(-n.Window), n.began.Add(-n.Within)
	n.horizon = n.Feed.horizon()
	n.findOtherRuns(ctx)
	for more := true; more && ctx.Err() == nil; {
		more = n.wave(ctx) || n.readOwners(ctx) || n.readEntriesByRun(ctx)
	}
	concerns, failure := n.concerns, n.pool.failure()
	n.updateNow(func(s *state) {
		s.narrowing, s.narrowErr = false, failure
		s.logs.Loading, s.narrowLogErr = false, n.logErr
		if n.logErr == nil {
			s.logs.At = latest(s.logs.At, n.began)
		}
		s.isOutOfScope = func(r *data.Resource) bool { return !concerns(r) }
	})
}

// wave reports whether it has come to anything new.
func (n *narrowLoad) wave(ctx context.Context) bool {
	view := n.Flush()
	relatives := n.countRelatives()
	n.plan(view)
	reads, taken, before := n.reads, n.taken, n.workReads.Load()
	n.reads, n.taken = nil, nil
	var group crash.Group
	for _, read := range reads {
		group.Go(func() { read(ctx) })
	}
	if len(taken) > 0 {
		n.runs.storePage(taken)
		view = n.Flush()
	}
	// By now the asked runs' work has been listed, so what is left to read will call for no more runs.
	if n.waves >= 2 && len(reads) == 0 && len(n.owners.unsettledWork(view)) == 0 {
		for _, read := range n.entryReads(view) {
			reads = append(reads, read)
			group.Go(func() { read(ctx) })
		}
	}
	patient, cancel := context.WithTimeout(ctx, n.pace.Patience)
	defer cancel()
	r := round{view: view, loading: true, narrow: n.workPlan(view)}
	group.Go(func() { n.sources.read(patient, r) })
	for _, reader := range n.resources {
		group.Go(func() { reader.read(patient, r) })
	}
	group.Wait()
	n.waves++
	return n.waves == 1 || len(reads) > 0 || len(taken) > 0 || n.workReads.Load() > before || n.countRelatives() > relatives
}

func (n *narrowLoad) countRelatives() (count int) {
	for _, as := range n.roles {
		if as == relative {
			count++
		}
	}
	return count
}

// plan chooses the next wave's reads, and the runs to take from the pool.
func (n *narrowLoad) plan(view data.View) {
	n.pool.settle()
	n.noteTargets(view)
	n.addPipelinesOfSameJobs(view)
	n.planWorkers(view)
	n.planWindows(view)
	n.planSearch(view)
	n.planLeases(view)
	asked := n.askedRuns(view)
	n.planRelatives(view, asked)
	n.planRivals(view, asked)
	n.planHiddenWork(view)
	n.planSamples(view, asked)
	if n.Alerts {
		n.planRhythms(view)
	}
}

// once adds a read to the next wave, unless an earlier one has made it.
func (n *narrowLoad) once(key readKey, read func(context.Context)) {
	if !n.planned[key] {
		n.planned[key], n.reads = true, append(n.reads, read)
	}
}

// take puts a run of the pool on the board. One that only the log tells of is first read from the Executions API.
func (n *narrowLoad) take(run *data.Run, as role) {
	if !n.pool.isListed(run.ID) && !run.Detached {
		n.getRun(run.Ref(), run.ID)
	}
	n.roles[run.ID] = max(n.roles[run.ID], as)
	if key := (readKey{purpose: "take", subject: run.ID}); !n.planned[key] && n.pool.isListed(run.ID) {
		n.planned[key], n.taken = true, append(n.taken, run.Execution())
	}
	if entries := n.index.takeEntries(run.ID); len(entries) > 0 {
		n.logs.store(data.LogBatch{Entries: entries})
	}
}

func (n *narrowLoad) getRun(ref data.WorkflowRef, id string) {
	n.once(readKey{purpose: "get", subject: id}, func(ctx context.Context) { n.pool.get(ctx, ref, id) })
}

// isTargetsPipeline takes a name, since a pipeline may be deployed in several locations, on one bucket.
func (n *narrowLoad) isTargetsPipeline(name string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(n.targets)), func(ref data.WorkflowRef) bool { return ref.Name == name })
}

// watchesWorkOf reports whether all of a pipeline's work that goes on must be found.
func (n *narrowLoad) watchesWorkOf(name string) bool {
	return n.Running || n.hasPipeline(name) || n.SameWork && n.isTargetsPipeline(name)
}

// askedFrom is from when a pipeline's ended runs are asked about.
func (n *narrowLoad) askedFrom(name string) time.Time {
	if n.hasPipeline(name) {
		return n.cutoff
	}
	return n.from
}

// planWorkers starts the usual listing of the workflows in the scope, over their part of the window.
func (n *narrowLoad) planWorkers(view data.View) {
	for _, workflow := range view.Workflows {
		if n.watchesWorkOf(workflow.Name) || n.isTargetsPipeline(workflow.Name) {
			n.planWorker(workflow.WorkflowRef)
		}
	}
}

func (n *narrowLoad) planWorker(ref data.WorkflowRef) {
	if n.hasWorker[ref] {
		return
	}
	n.hasWorker[ref] = true
	from := latest(n.cutoff, n.askedFrom(ref.Name).Add(-n.pace.Overlap))
	n.pool.noteOnBoard(ref, from)
	n.reads = append(n.reads, func(ctx context.Context) { n.runs.addWorker(ctx, ref, from) })
}

// planWindows lists entries by time: for the runs that are asked about by pipeline or by time, and where
// runs cannot be listed, since the log is then all that tells of them.
func (n *narrowLoad) planWindows(view data.View) {
	if n.Alerts && n.spikeMayBeOlder(view) || n.index.overflowed && len(n.Scenes) > 0 {
		n.from = n.cutoff
	}
	unlisted, noWorkflows := n.pool.failedWorkflows(), false
	n.updateNow(func(s *state) {
		for ref, w := range s.workflows {
			if w.err != nil {
				unlisted = append(unlisted, ref.Name)
			}
		}
		for _, location := range s.locations {
			noWorkflows = noWorkflows || location.err != nil
		}
	})
	switch {
	case isClosed(n.stopped):
		return
	case noWorkflows:
		n.planLogWindow(n.cutoff, nil)
	case n.from.Before(n.began):
		n.planLogWindow(n.from, nil)
	}
	if names := slices.DeleteFunc(slices.Concat(unlisted, n.Pipelines), func(name string) bool { return n.isLoggedSince(name, n.cutoff) }); len(names) > 0 {
		n.planLogWindow(n.cutoff, slices.Compact(slices.Sorted(slices.Values(names))))
	}
	for _, workflow := range view.Workflows {
		if n.askedFrom(workflow.Name).Equal(n.cutoff) { // which it may have come to since its worker began
			n.planListing(workflow.WorkflowRef, n.cutoff)
			for _, run := range n.pool.runsOf(workflow.WorkflowRef) {
				n.take(run, relative)
			}
		}
	}
}

// spikeMayBeOlder reports whether a spike of exhaustions may have begun before the scope. Its id, which
// an acknowledgement names, is that of its beginning.
func (n *narrowLoad) spikeMayBeOlder(view data.View) bool {
	rules, early, recent := n.policy.Alerts, 0, 0
	for run := range view.All() {
		for i := range run.Jobs {
			job := &run.Jobs[i]
			if job.State == data.JobExhausted && job.End().Sub(n.from).Abs() < rules.SpikeWindow {
				early++
			}
			if job.State == data.JobExhausted && n.began.Sub(job.End()) < rules.SpikeWindow {
				recent++
			}
		}
	}
	return early > 0 && recent > rules.SpikeCount
}

// planListing has the pool hold a workflow's runs that have ended since a time.
func (n *narrowLoad) planListing(ref data.WorkflowRef, since time.Time) {
	since = latest(since, n.cutoff)
	if until, isMissing := n.pool.extend(ref, since); isMissing {
		n.reads = append(n.reads, func(ctx context.Context) { n.pool.listEnded(ctx, ref, span{first: since, last: until}) })
	}
}

// askedRuns are those that the board must hold as a whole load would. It leaves out those that
// need nothing more: the queued ones, and those that began while a followed board was loading.
func (n *narrowLoad) askedRuns(view data.View) (asked []*data.Run) {
	for run := range view.All() {
		if n.isAsked(run) && !run.Detached && (n.isTarget(run) || !run.InQueue() && run.Began().Before(n.began)) {
			asked = append(asked, run)
		}
	}
	slices.SortFunc(asked, data.OldestFirst)
	return asked
}

func (n *narrowLoad) isTarget(run *data.Run) bool {
	_, is := n.targets[run.ID]
	return is
}

func (n *narrowLoad) isAsked(run *data.Run) bool {
	switch {
	case n.isTarget(run), n.roles[run.ID] == relative, n.hasPipeline(run.Workflow), n.hasScene(run.Scene):
		return true
	case !n.Running:
		return false
	}
	return run.Ticking() || !run.Latest().Before(n.from) || slices.ContainsFunc(run.Jobs, func(job data.Job) bool {
		return n.hasScene(job.Scene) || job.Resource != nil && n.concerns(job.Resource)
	})
}

// concerns reports whether a resource is asked about, whichever run it has or lacks.
func (n *narrowLoad) concerns(r *data.Resource) bool {
	return n.Running && (!r.State.Ended() || !r.Ended.Before(n.from) || n.hasScene(r.Scene))
}

// skipsStepsOf reports whether a run is on the board only as background.
func (n *narrowLoad) skipsStepsOf(run *data.Run) bool {
	as := n.roles[run.ID]
	return (as == startOnly || as == sample) && !n.isAsked(run)
}

// readOwners reads the runs from before the window whose work goes on, and reports whether it looked for any.
func (n *narrowLoad) readOwners(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, n.pace.Patience)
	defer cancel()
	return n.owners.err == nil && n.owners.read(ctx, n.Flush())
}

func (n *narrowLoad) noteLogErr(err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.logErr = cmp.Or(n.logErr, err)
}
