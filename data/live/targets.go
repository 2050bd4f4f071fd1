package live

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"headroom/data"
	"headroom/data/internal/crash"
	"headroom/data/store"
)

// idLength is that of a run's whole id.
const idLength = 36

// getNamedRuns reads the runs whose references give their workflow. One that fails is looked for by its id.
func (n *narrowLoad) getNamedRuns(ctx context.Context) {
	var group crash.Group
	for _, reference := range n.Runs {
		if ref, id, named := data.ParseReference(reference); named {
			group.Go(func() { _ = n.pool.fetch(ctx, ref, id) })
		}
	}
	group.Wait()
}

// missingIDs lists the ids, and the prefixes, for which no run has been read.
func (n *narrowLoad) missingIDs() (ids []string) {
	for _, reference := range n.Runs {
		_, id, _ := data.ParseReference(reference)
		isFound := n.ambiguous[reference] != nil || id == ""
		for target := range n.targets {
			isFound = isFound || strings.HasPrefix(strings.ToLower(target), id)
		}
		if !isFound {
			ids = append(ids, id)
		}
	}
	return ids
}

// findOtherRuns looks in every workflow for the runs that are given by an id or a prefix.
func (n *narrowLoad) findOtherRuns(ctx context.Context) {
	const mostAskedOneByOne = 4
	view := n.Flush()
	n.noteWholeIDs()
	isPrefix := func(id string) bool { return len(id) != idLength }
	if ids := n.missingIDs(); len(ids) > mostAskedOneByOne || slices.ContainsFunc(ids, isPrefix) {
		n.findInWindow(ctx, view.Workflows, ids)
	}
	var group crash.Group
	for _, id := range slices.DeleteFunc(n.missingIDs(), isPrefix) {
		for _, workflow := range view.Workflows {
			group.Go(func() { _ = n.pool.fetch(ctx, workflow.WorkflowRef, id) }) // Find tells of a failure
		}
	}
	group.Wait()
	n.noteWholeIDs()
	// A prefix may be that of a run from before the window, which is on the board while its work goes on.
	n.Running = n.Running || slices.ContainsFunc(n.missingIDs(), isPrefix)
}

func (n *narrowLoad) noteWholeIDs() {
	n.pool.settle()
	for _, id := range n.missingIDs() {
		if run := n.pool.Run(id); run != nil {
			n.targets[id] = run.Ref()
		}
	}
}

// findInWindow lists the ids of all the window's runs, since a prefix must begin only one.
func (n *narrowLoad) findInWindow(ctx context.Context, workflows []data.Workflow, ids []string) {
	found := store.New(n.policy)
	found.SetProject(n.cloud.Project())
	var adding sync.Mutex
	var group crash.Group
	query := data.ExecutionQuery{UnderWay: true, EndedSince: n.cutoff, Brief: true}
	for _, workflow := range workflows {
		group.Go(func() {
			n.pool.scan(ctx, workflow.WorkflowRef, query, func(page []data.Execution) {
				adding.Lock()
				defer adding.Unlock()
				for i := range page {
					if beginsWithAny(page[i].ID, ids) {
						found.AddExecution(&page[i], n.began)
					}
				}
			})
		})
	}
	group.Wait()
	for _, reference := range n.Runs {
		switch run, err := found.Snapshot().Find(reference); {
		case err == nil:
			n.targets[run.ID] = run.Ref()
			group.Go(func() { n.pool.get(ctx, run.Ref(), run.ID) })
		case !errors.Is(err, data.ErrNoSuchRun):
			n.ambiguous[reference] = err
			n.showAmbiguity(found.Snapshot(), reference)
		}
	}
	group.Wait()
}

// showAmbiguity puts two of a prefix's runs on the board, so that it is ambiguous there too.
func (n *narrowLoad) showAmbiguity(found *data.Snapshot, reference string) {
	_, prefix, _ := data.ParseReference(reference)
	shown := 0
	for run := range found.All() {
		if shown < 2 && beginsWithAny(run.ID, []string{prefix}) {
			shown++
			n.roles[run.ID], n.taken = startOnly, append(n.taken, run.Execution())
		}
	}
}

func beginsWithAny(id string, prefixes []string) bool {
	id = strings.ToLower(id)
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(id, prefix) })
}

// noteTargets puts the targets on the board. It adds those that only the log, or their work, has led to.
func (n *narrowLoad) noteTargets(view data.View) {
	if missing := n.missingIDs(); len(missing) > 0 {
		for _, runs := range []*data.Snapshot{view.Snapshot, n.pool.Snapshot} {
			for run := range runs.All() {
				if beginsWithAny(run.ID, missing) {
					n.targets[run.ID] = run.Ref()
				} else if runs != view.Snapshot && slices.Contains(missing, strings.ToLower(run.Scene)) {
					n.take(run, startOnly) // so that the caller can say that it was given a scene
				}
			}
		}
	}
	for id, ref := range n.targets {
		if run := n.pool.Run(id); run != nil && n.covers(ref.Location) {
			n.take(run, relative)
		}
	}
}

// targetRuns takes a target from the pool if it lies outside the window.
func (n *narrowLoad) targetRuns(view data.View) (runs []*data.Run) {
	for id := range n.targets {
		if run := view.Run(id); run != nil {
			runs = append(runs, run)
		} else if run := n.pool.Run(id); run != nil {
			runs = append(runs, run)
		}
	}
	return runs
}
