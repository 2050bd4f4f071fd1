package live

import (
	"cmp"
	"context"
	"slices"
	"time"

	"headroom/data"
	"headroom/data/definition"
)

type revisionKey struct {
	data.WorkflowRef
	id string
}

// fetch is a try at reading a revision.
type fetch struct {
	revisionKey
	at  time.Time
	err error
}

// sourceReader reads each revision once, and again only if that failed.
type sourceReader struct {
	*Feed
	failed map[revisionKey]*fetch
}

// watchSources reads the revisions that are deployed, and those that runs use.
func (f *Feed) watchSources(ctx context.Context) {
	reader := sourceReader{Feed: f}
	passed := func() { close(f.sourcesRead) }
	f.inRounds([]chan struct{}{f.activeListed, f.historyListed}, passed, func(r round) { reader.read(ctx, r) })
}

func (sr *sourceReader) read(ctx context.Context, r round) {
	all, due := sr.choose(r)
	unchanged := len(due) == 0 && len(all) == len(sr.failed)
	if unchanged && !r.endsLoading {
		return
	}
	done := inParallel(ctx, sr.Feed, workflowSource, due, func(ctx context.Context, try *fetch) {
		revision, err := sr.fetchRevision(ctx, try.revisionKey)
		try.at, try.err = time.Now(), err
		callees := calleesOf(revision, nil)
		sr.update(func(s *state) { s.addRevision(revision, callees) })
	})
	defer done()
	sr.failed = map[revisionKey]*fetch{}
	for _, try := range all {
		if try.err != nil {
			sr.failed[try.revisionKey] = try
		}
	}
	health := data.Health{Loading: r.loading && !r.endsLoading, At: sr.Now(), Err: whySourcesAreMissing(all)}
	sr.update(func(s *state) { s.sources = health })
	sr.Flush() // or the next round would find the same revisions missing
}

// choose returns the revisions that are missing, and those of them to fetch now.
func (sr *sourceReader) choose(r round) (all, due []*fetch) {
	if sr.work == nil {
		return nil, nil
	}
	for _, key := range missingRevisions(r.view) {
		try := cmp.Or(sr.failed[key], &fetch{revisionKey: key})
		all = append(all, try)
		mayRetry := sr.Follow && (r.refreshed || time.Since(try.at) >= sr.retryDelay(try.err))
		if try.err == nil || mayRetry {
			due = append(due, try)
		}
	}
	return all, due
}

// missingRevisions lists those that have not been fetched, the active runs' first.
func missingRevisions(view data.View) (missing []revisionKey) {
	seen := map[revisionKey]bool{}
	add := func(key revisionKey, held *data.Revision) {
		fetched := held != nil && held.Source != ""
		if !fetched && key.id != "" && !seen[key] {
			seen[key] = true
			missing = append(missing, key)
		}
	}
	for _, run := range view.Ticking {
		add(revisionKey{WorkflowRef: run.Ref(), id: run.Revision}, run.Source)
	}
	for _, w := range view.Workflows {
		add(revisionKey{WorkflowRef: w.WorkflowRef, id: w.Revision}, view.Revision(w.WorkflowRef, w.Revision))
	}
	for run := range view.All() {
		add(revisionKey{WorkflowRef: run.Ref(), id: run.Revision}, run.Source)
	}
	return missing
}

// fetchRevision returns a parsed revision. With an error it returns one that holds it.
func (f *Feed) fetchRevision(ctx context.Context, key revisionKey) (*data.Revision, error) {
	revision, err := f.work.Revision(ctx, key.WorkflowRef, key.id)
	if err == nil && revision.Source == "" {
		err = &data.Fault{Kind: data.NotFound, Service: "Workflows", Message: "the revision came with no source"}
	}
	revision.WorkflowRef, revision.ID = key.WorkflowRef, key.id
	revision.Err = f.outOfPatience(ctx, "Workflows", err)
	return revision.Parsed(), revision.Err
}

// whySourcesAreMissing leaves out what no longer exists, since nothing can be done about that.
func whySourcesAreMissing(tries []*fetch) (err error) {
	var names []string
	for _, try := range tries {
		if try.err != nil && !data.IsFault(try.err, data.NotFound) {
			err, names = cmp.Or(err, try.err), append(names, try.Name)
		}
	}
	slices.Sort(names)
	return blame(slices.Compact(names), err)
}

func (s *state) addRevision(revision *data.Revision, callees []data.Callee) {
	s.store.AddRevision(revision)
	if revision.Err != nil {
		s.calledJobs[anyJob] = true
	}
	for _, callee := range callees {
		if callee.Provider == definition.CloudRun {
			s.calledJobs[callee.Name] = true
		}
	}
}
