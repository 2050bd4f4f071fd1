// Package board keeps the rows of Runs and Jobs in order.
package board

import (
	"maps"
	"runtime"
	"slices"
	"time"

	"github.com/tidwall/btree"

	"headroom/alerts"
	"headroom/alerts/filters"
	"headroom/data"
	"headroom/data/history"
	"headroom/data/parallel"
)

// Table holds a snapshot's finished rows in order. Making the first is the costly
// step. Next costs only what has changed, and At nothing for finished rows. It never changes.
type Table struct {
	Layout
	Snapshot *data.Snapshot
	// Alerts are those by which the finished rows were placed.
	Alerts alerts.AlertIndex
	// HasScenes is set if any run or job has a scene.
	HasScenes bool
	// SeveralLocations is set if the runs are not all of one location.
	SeveralLocations bool

	// finished also has the queued runs, whose place does not change with the time either.
	// unskipped has the rows that hideSkipped leaves. It is nil among jobs, where it hides none.
	finished, unskipped *btree.BTreeG[placed]
	// withScene and byLocation count runs.
	withScene  int
	byLocation map[string]int

	filter      filters.Filter
	hideSkipped bool
	// chosen has the finished rows that pass the filter, unless that is empty.
	chosen []*placed
	// chosenQueued counts the queued runs among them.
	chosenQueued int
}

// NewTable sorts a snapshot's finished rows.
func NewTable(s *data.Snapshot, open alerts.AlertIndex, layout Layout) *Table {
	isBefore := func(a, b placed) bool { return layout.compare(a, b) < 0 }
	b := &Table{Layout: layout, Snapshot: s, Alerts: open, finished: btree.NewBTreeG(isBefore), byLocation: map[string]int{}}
	if !layout.Jobs {
		b.unskipped = btree.NewBTreeG(isBefore)
	}
	runs := slices.Collect(s.All())
	for _, run := range runs {
		b.tally(run, 1)
	}
	b.insert(slices.Concat(parallel.Parts(runs, func(part []*data.Run) []placed {
		rows := make([]placed, 0, len(part))
		for _, run := range part {
			rows = b.appendFinished(rows, run)
		}
		return rows
	})...))
	return b
}

// Next returns what NewTable would for a later snapshot, but places only the
// runs that the differences bear on.
func (b *Table) Next(s *data.Snapshot, open alerts.AlertIndex) *Table {
	if s.Policy != b.Snapshot.Policy {
		return NewTable(s, open, b.Layout)
	}
	next := &Table{
		Layout: b.Layout, Snapshot: s, Alerts: open, finished: b.finished.Copy(),
		withScene: b.withScene, byLocation: maps.Clone(b.byLocation),
	}
	if b.unskipped != nil {
		next.unskipped = b.unskipped.Copy()
	}
	diff := history.Since(s, b.Snapshot)
	withdrawn, added := make([]placed, 0, len(diff.Changed)), make([]placed, 0, len(diff.Changed))
	done := make(map[*data.Run]bool, 2*len(diff.Changed))
	done[nil] = true
	replace := func(old, run *data.Run) {
		withdraws, adds := !done[old], !done[run]
		done[old], done[run] = true, true
		if withdraws {
			next.tally(old, -1)
			withdrawn = b.appendFinished(withdrawn, old)
		}
		if adds {
			next.tally(run, 1)
			added = next.appendFinished(added, run)
		}
	}
	for change := range diff.All() {
		replace(change.Before, change.After)
	}
	for id := range open.ChangedSince(b.Alerts) {
		replace(b.Snapshot.Run(id), s.Run(id))
	}
	next.withdraw(withdrawn)
	next.insert(added)
	return next
}

// IsCurrent reports whether Next would change nothing.
func (b *Table) IsCurrent(s *data.Snapshot, open alerts.AlertIndex) bool {
	for range open.ChangedSince(b.Alerts) {
		return false
	}
	return s == b.Snapshot
}

// tally counts a run in with a weight of 1, or out again with -1.
func (b *Table) tally(run *data.Run, weight int) {
	if hasScene(run) {
		b.withScene += weight
	}
	if run.Location != "" {
		b.byLocation[run.Location] += weight
	}
}

func hasScene(run *data.Run) bool {
	return run.Scene != "" || slices.ContainsFunc(run.Jobs, func(job data.Job) bool { return job.Scene != "" })
}

func (b *Table) appendFinished(rows []placed, run *data.Run) []placed {
	if run.Ticking() && !run.InQueue() || b.isFoldedIntoSpike(run) {
		return rows
	}
	return b.appendRows(rows, b.timeless(), run)
}

// timeless is what the finished rows were placed by.
func (b *Table) timeless() moment { return moment{snapshot: b.Snapshot, alerted: b.Alerts} }

func (b *Table) isFoldedIntoSpike(run *data.Run) bool { return b.WithDetached && b.Alerts.InSpike(run) }

func (b *Table) withdraw(rows []placed) {
	for _, row := range rows {
		b.finished.Delete(row)
		if b.staysUnskipped(row) {
			b.unskipped.Delete(row)
		}
	}
}

// insert adds the last rows of a new board, and so completes it.
func (b *Table) insert(rows []placed) {
	slices.SortFunc(rows, b.compare)
	for _, row := range rows {
		b.finished.Load(row)
		if b.staysUnskipped(row) {
			b.unskipped.Load(row)
		}
	}
	maps.DeleteFunc(b.byLocation, func(_ string, runs int) bool { return runs == 0 })
	b.HasScenes, b.SeveralLocations = b.withScene > 0, len(b.byLocation) > 1
}

func (b *Table) staysUnskipped(row placed) bool {
	return b.unskipped != nil && !row.skipped && !row.queued
}

// FoldsQueues reports whether each queue is one row, that of its oldest run. A filter unfolds them.
func (b *Table) FoldsQueues() bool { return b.hideSkipped && b.filter.Empty() }

// Select returns the board of the rows that pass a filter. It reads every row, unless the filter is empty.
func (b *Table) Select(filter filters.Filter, hideSkipped bool, now time.Time) *Table {
	selected := *b
	selected.filter, selected.chosen = filter, nil
	selected.hideSkipped = hideSkipped && !filter.WantsSkipped && !b.Jobs
	if filter.Empty() {
		return &selected
	}
	var blocks [][]placed
	selected.candidates().Walk(func(block []placed) bool {
		blocks = append(blocks, block)
		return true
	})
	passed := parallel.Parts(blocks, func(part [][]placed) []*placed { return selected.passing(part, b.Alerts, now) })
	selected.chosen, selected.chosenQueued = slices.Concat(passed...), 0
	for _, row := range selected.chosen {
		if row.queued && row.section == InProgress {
			selected.chosenQueued++
		}
	}
	return &selected
}

// candidates are the finished rows that the filter chooses from.
func (b *Table) candidates() *btree.BTreeG[placed] {
	if b.FoldsQueues() || b.hideSkipped && len(b.Snapshot.Queues) == 0 {
		return b.unskipped
	}
	return b.finished
}

func (b *Table) passing(blocks [][]placed, open alerts.AlertIndex, now time.Time) (passed []*placed) {
	filter := b.filter.With(open, b.WithDetached)
	matchesAny, matchesSettled := filter.Test(b.Snapshot, now), filter.OfSettled().Test(b.Snapshot, now)
	for _, block := range blocks {
		prefetch(block)
		for i := range block {
			matches := matchesAny
			if block[i].section >= FailedEarlier {
				matches = matchesSettled
			}
			hidden := b.hideSkipped && block[i].skipped
			if !hidden && matches(block[i].Row) {
				passed = append(passed, &block[i])
			}
		}
	}
	return passed
}

func (b *Table) count() int {
	if b.filter.Empty() {
		return b.candidates().Len()
	}
	return len(b.chosen)
}

func (b *Table) row(i int) placed {
	if b.filter.Empty() {
		row, _ := b.candidates().GetAt(i)
		return row
	}
	return *b.chosen[i]
}

// prefetch touches what a filter reads. Rows lie all over memory, and in a loop
// this tight the processor fetches many of them at once.
func prefetch(rows []placed) {
	var sum byte
	for _, row := range rows {
		for _, text := range [...]string{row.Run.ID, row.Scene()} {
			if text != "" {
				sum += text[0]
			}
		}
		if row.Job != nil {
			sum += byte(row.Job.State)
		} else if len(row.Run.Jobs) > 0 {
			sum += byte(len(row.Run.Jobs[0].Name) + len(row.Run.Jobs[len(row.Run.Jobs)-1].Name))
		}
	}
	runtime.KeepAlive(sum)
}
