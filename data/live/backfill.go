package live

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"headroom/data"
	"headroom/policy"
)

// runsPerQuery keeps a filter under Logging's 20,000 characters.
const runsPerQuery = 150

// backfill reads the window's entries, those of active runs first, and the
// earlier entries of runs that began before it.
func (f *Feed) backfill(ctx context.Context, firstPassDone func()) {
	if !f.await(f.clockSet) {
		return
	}
	passed := sync.OnceFunc(func() {
		close(f.logsRead)
		firstPassDone()
	})
	report := func(err error) {
		f.update(func(s *state) { s.backfillErr = err })
		if err != nil && f.Follow && !data.IsFault(err, data.Throttled) {
			passed() // it goes on trying, but nobody should wait for that
		}
	}
	for {
		began, from := f.Now(), f.cutoff()
		fetched := map[string]bool{}
		if f.Follow {
			// One slow workflow must not hold up the jobs of the others.
			f.pause(f.pace.Poll/5, f.activeListed)
			f.readRuns(ctx, f.flush().Ticking, time.Time{}, fetched, report)
		}
		complete := f.read(ctx, data.LogQuery{Board: f.Locations, Journal: true, Since: from}, report,
			func(oldest time.Time) {
				share := float64(began.Sub(oldest)) / float64(f.Window)
				progress := fmt.Sprintf("logs %d%%", min(policy.Percent(share), 99))
				f.update(func(s *state) { s.logs.Progress = progress })
			})
		if complete && f.await(f.historyListed) {
			f.readRuns(ctx, beganBefore(f.flush(), from, began), from, fetched, report)
		}
		f.update(func(s *state) {
			s.logs.Loading, s.logs.Progress = false, ""
			if complete && began.After(s.logs.At) {
				s.logs.At = began
			}
		})
		passed()
		// A workflow that could not be listed at first may bring old runs later.
		for !f.stream.lost.Swap(false) {
			if !f.pause(f.pace.Poll, nil) {
				return
			}
			f.readRuns(ctx, beganBefore(f.View(), from, began), from, fetched, report)
		}
		f.update(func(s *state) { s.logs.Loading = true })
	}
}

// beganBefore lists the runs that may have entries from before the window.
func beganBefore(view data.View, from, loadedAt time.Time) (runs []*data.Run) {
	for run := range view.All() {
		startUnseen := run.Start.IsZero() && run.State != data.StateQueued && run.Began().Before(loadedAt)
		if run.Began().Before(from) || startUnseen {
			runs = append(runs, run)
		}
	}
	return runs
}

// readRuns reads the entries of those runs that are not yet fetched.
func (f *Feed) readRuns(
	ctx context.Context, runs []*data.Run, until time.Time, fetched map[string]bool, report func(error),
) {
	runs = slices.DeleteFunc(slices.Clone(runs), func(run *data.Run) bool { return fetched[run.ID] || run.Detached })
	for some := range slices.Chunk(runs, runsPerQuery) {
		query := data.LogQuery{Board: f.Locations, Since: f.Now(), Until: until}
		for _, run := range some {
			query.OnlyRuns = append(query.OnlyRuns, run.ID)
			fetched[run.ID] = true
			if from := f.earliest(run); from.Before(query.Since) {
				query.Since = from
			}
		}
		if !f.read(ctx, query, report, nil) {
			return
		}
	}
}

// earliest is a time before all of a run's entries.
func (f *Feed) earliest(run *data.Run) time.Time {
	if run.Start.IsZero() && run.State != data.StateQueued {
		return run.Began().Add(-run.Timeout)
	}
	return run.Began().Add(-f.pace.Overlap)
}

// read lists entries into the store, and reports whether it got them all.
// After a failure it resumes from the oldest entry that it has. A feed that
// follows never gives up; any other waits only for quota, and not for long.
func (f *Feed) read(
	ctx context.Context, query data.LogQuery, report func(error), progress func(oldest time.Time),
) bool {
	ctx, done := f.showStalls(ctx, logsSource, "")
	defer done()
	// Only the catch-up lists bring news; the backfill reports progress or names its runs.
	isNews := progress == nil && len(query.OnlyRuns) == 0
	for advanced, failed := time.Now(), false; ; {
		err := f.cloud.Entries(ctx, query, func(batch data.LogBatch) bool {
			if isNews {
				f.announce(batch.Entries)
				f.stream.noteListed(batch.Entries)
			}
			f.store(batch)
			if failed {
				failed = false
				report(nil)
			}
			if n := len(batch.Entries); n > 0 {
				query.Until, advanced = batch.Entries[n-1].Time, time.Now()
				if progress != nil {
					progress(query.Until)
				}
			}
			return true
		})
		if ctx.Err() != nil {
			return false
		}
		report(err)
		if err == nil {
			return true
		}
		failed = true
		again := false
		switch {
		case !f.Follow:
			hasTime := time.Since(advanced)+f.pace.Poll < f.pace.Patience
			again = data.IsFault(err, data.Throttled) && hasTime && f.sleep(f.pace.Poll)
		case data.IsFault(err, data.Denied) || data.IsFault(err, data.Unsupported):
			again = f.pause(f.pace.TailAudit, nil)
		default:
			again = f.pause(f.pace.Poll, nil)
		}
		if !again {
			return false
		}
	}
}

// announce passes new entries to a log's follower. It also has the changed
// workflows listed, for the labels and whole results that entries lack.
func (f *Feed) announce(entries []data.Entry) {
	view := f.View()
	for i := range entries {
		e := &entries[i]
		if e.System == nil {
			continue
		}
		run := view.Run(e.ExecutionID)
		if run == nil || !run.Over() && run.State != e.System.State {
			f.listEarly(data.WorkflowRef{Location: e.Location, Name: e.Workflow})
		}
	}
	f.stream.deliver(entries)
}

// store puts entries in the store.
func (f *Feed) store(batch data.LogBatch) {
	damagedAt := cmp.Or(batch.DamagedAt, f.Now())
	f.update(func(s *state) {
		for i := range batch.Entries {
			s.store.AddEntry(&batch.Entries[i])
		}
		if batch.Damaged != nil && !damagedAt.Before(s.entryErrAt) {
			s.entryErr = fmt.Errorf("an entry in Cloud Logging was skipped: %w", batch.Damaged)
			s.entryErrAt = damagedAt
		}
	})
}
