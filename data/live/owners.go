package live

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"headroom/data"
	"headroom/data/provider/childrun"
)

// ownerReader reads the runs that ended before the window, but may have started work that
// still goes on. Without its run such work would be held to another timeout, or not be listed.
type ownerReader struct {
	*Feed
	// settled names the resources whose possible owners have been read.
	settled map[string]bool
	attempt
	tried time.Time
}

// span is when some resources were created.
type span struct{ first, last time.Time }

func (f *Feed) watchOwners(ctx context.Context) {
	reader := f.owners
	passed := func() { close(f.ownersRead) }
	f.inRounds([]chan struct{}{f.resourcesRead}, passed, func(r round) time.Duration {
		if !r.stillLoading() && time.Since(reader.tried) >= f.retryDelay(reader.attempt) && reader.read(ctx, r.view) {
			reader.readEntriesOfOwners(ctx)
		}
		return f.pace.Poll
	})
}

// read reports whether it has listed runs, which then lack their entries.
func (o *ownerReader) read(ctx context.Context, view data.View) bool {
	o.tried = time.Now()
	work := o.unsettledWork(view)
	if len(work) == 0 && o.err == nil {
		return false
	}
	spans := o.spansByCaller(view, work)
	refs := slices.Collect(maps.Keys(spans))
	failures := make([]error, len(refs))
	done := inParallel(ctx, o.Feed, data.Executions, refs, func(ctx context.Context, ref data.WorkflowRef) {
		failures[slices.Index(refs, ref)] = o.readRuns(ctx, ref, spans[ref])
	})
	defer done()
	err := o.outOfPatience(ctx, "Workflow Executions", cmp.Or(failures...))
	o.record(err)
	o.update(func(s *state) { s.ownersErr = err })
	if err != nil {
		return false
	}
	for _, r := range work {
		o.settled[r.Name] = true
	}
	return len(refs) > 0
}

// unsettledWork leaves out what was created since the feed's first window began, since its runs were seen.
func (o *ownerReader) unsettledWork(view data.View) (work []data.Resource) {
	var held []*data.Resource
	o.updateNow(func(s *state) { held = s.store.OldWork() })
	if isClosed(o.stopped) {
		return nil
	}
	for _, r := range held {
		work = append(work, *r)
	}
	for _, run := range view.Ticking {
		if child, possible := childrun.Of(new(run.Execution())); possible && !run.Over() {
			work = append(work, child)
		}
	}
	firstCutoff := o.cutoff().Add(-time.Since(o.began))
	return slices.DeleteFunc(work, func(r data.Resource) bool {
		return o.settled[r.Name] || r.Created.After(firstCutoff.Add(o.pace.Overlap)) || r.Created.After(o.cutoff())
	})
}

// spansByCaller says, for each workflow that may start some of the work, when that was created.
func (o *ownerReader) spansByCaller(view data.View, work []data.Resource) map[data.WorkflowRef]span {
	spans := map[data.WorkflowRef]span{}
	for _, workflow := range view.Workflows {
		revision := view.LatestRevision(workflow.WorkflowRef)
		callees := withPolicysCallees(calleesOf(revision, nil), o.policy, workflow.Name)
		for i := range work {
			// Nothing says what a workflow called before its latest deploy, or calls if its source is unread.
			r := &work[i]
			isUnknown := revision == nil || revision.Definition == nil || revision.Deployed.After(r.Created)
			if isUnknown || slices.ContainsFunc(callees, func(c data.Callee) bool { return mayStart(c, r) }) {
				s := spans[workflow.WorkflowRef]
				spans[workflow.WorkflowRef] = span{first: earlier(s.first, r.Created), last: latest(s.last, r.Created)}
			}
		}
	}
	return spans
}

// readRuns stores a workflow's runs of a time together with their sources, since
// the store keeps a run from before the window only for the calls that it may have made.
func (o *ownerReader) readRuns(ctx context.Context, ref data.WorkflowRef, s span) error {
	const clockSlack = time.Second
	var runs []data.Execution
	query := data.ExecutionQuery{EndedSince: s.first.Add(-clockSlack), StartedBy: s.last.Add(clockSlack)}
	err := o.cloud.Executions(ctx, ref, query, func(page []data.Execution) { runs = append(runs, page...) })
	if data.IsFault(err, data.NotFound) {
		return nil
	}
	revisions := map[string]*data.Revision{}
	for _, e := range runs {
		if revisions[e.Revision] == nil && o.View().Revision(ref, e.Revision) == nil {
			revision, failed := o.fetchRevision(ctx, revisionKey{WorkflowRef: ref, id: e.Revision})
			if revisions[e.Revision] = revision; !data.IsFault(failed, data.NotFound) {
				err = cmp.Or(err, failed)
			}
		}
	}
	seen := o.Now()
	o.updateNow(func(s *state) {
		for _, revision := range revisions {
			s.store.AddRevision(revision)
		}
		for i := range runs {
			o.runs.addExecution(s, &runs[i], seen)
		}
	})
	return err
}

// readEntriesOfOwners reads the log of the runs that the store has kept.
func (o *ownerReader) readEntriesOfOwners(ctx context.Context) {
	if o.Follow { // the backfill goes on trying, where this reader must not wait
		o.Flush()
		notify(o.logs.olderRuns)
		return
	}
	var owners []*data.Run
	for run := range o.Flush().All() {
		if run.Over() && run.Latest().Before(o.cutoff()) {
			owners = append(owners, run)
		}
	}
	b := &backfiller{Feed: o.Feed, fetched: map[string]bool{}, passed: func() {}}
	b.readRuns(ctx, owners, time.Time{})
}
