package alerts

import (
	"cmp"
	"math"
	"runtime"
	"slices"
	"sort"
	"strings"
	"sync"
	"time"

	"headroom/data"
	"headroom/policy"
)

// SortKey is a way to order rows.
type SortKey string

// The sort keys.
const (
	// ByUrgency puts first what can still be saved, then what has failed and
	// not been retried, then the rest.
	ByUrgency  SortKey = "urgency"
	ByUsage    SortKey = "usage"
	ByAge      SortKey = "age"
	ByPipeline SortKey = "pipeline"
	ByScene    SortKey = "scene"
	ByOutcome  SortKey = "outcome"
)

// SortKeys lists the sort keys.
func SortKeys() []SortKey {
	return []SortKey{ByUrgency, ByUsage, ByAge, ByPipeline, ByScene, ByOutcome}
}

// Layout says which rows a board has, and their order.
type Layout struct {
	Jobs     bool
	Key      SortKey
	Reversed bool
}

// placed is a row with its place in an order.
type placed struct {
	Row
	place int64
}

// moment is what a row's place depends on. History may be nil.
type moment struct {
	snapshot *data.Snapshot
	history  *History
	now      time.Time
}

// place packs a rank and a value within it, so that most comparisons read
// neither the run nor the job.
func (l Layout) place(m moment, row Row) placed {
	s, now := m.snapshot, m.now
	const rankShift, middle = 58, 1 << 56
	at := func(rank, value int64) placed { return placed{row, rank<<rankShift + middle + value} }
	newest := -row.Began().UnixMicro()
	byRatio := func(u Usage) int64 { return -int64(math.Min(u.Ratio, 1e6) * 1e9) }
	switch {
	case l.Key == ByUsage:
		return at(0, byRatio(Judge(s.Policy, row, now).Focus))
	case l.Key == ByOutcome && row.Job != nil:
		return at(int64(row.Job.State), newest)
	case l.Key == ByOutcome:
		return at(int64(row.Run.Outcome), newest)
	case l.Key != ByUrgency:
		return at(0, newest)
	}
	live := row.Run.Ticking() && (row.Job == nil || row.Job.State == data.JobRunning)
	var j Judgement
	if live {
		j = Judge(s.Policy, row, now)
	}
	switch {
	case j.LiveLevel > policy.OK:
		return at(int64(policy.Critical-j.LiveLevel), j.Focus.Left().Microseconds())
	case live && m.history.Likely(row, now):
		return at(2, j.Focus.Left().Microseconds())
	case unattended(s, row):
		return at(3, -row.Ended().UnixMicro())
	case live:
		return at(4, byRatio(j.Focus))
	}
	return at(5, newest)
}

func (l Layout) compare(a, b placed) int {
	if l.Reversed {
		a, b = b, a
	}
	var order int
	switch l.Key {
	case ByPipeline:
		order = strings.Compare(a.Run.Workflow, b.Run.Workflow)
	case ByScene:
		order = strings.Compare(a.Scene(), b.Scene())
	default:
	}
	if order = cmp.Or(order, cmp.Compare(a.place, b.place)); order != 0 {
		return order
	}
	if order = strings.Compare(a.Run.ID, b.Run.ID); order != 0 || a.Job == nil {
		return order
	}
	return cmp.Or(a.Job.Start.Compare(b.Job.Start), strings.Compare(a.Job.Name, b.Job.Name))
}

func (l Layout) appendRows(rows []placed, m moment, run *data.Run) []placed {
	if !l.Jobs && !run.Detached {
		return append(rows, l.place(m, Row{Run: run}))
	}
	for i := 0; l.Jobs && i < len(run.Jobs); i++ {
		rows = append(rows, l.place(m, Row{run, &run.Jobs[i]}))
	}
	return rows
}

// Board holds a snapshot's finished rows in order. Making one is the costly
// step; Select is cheaper, and At costs nothing for finished rows.
type Board struct {
	Layout
	Snapshot *data.Snapshot

	settled []placed
	// chosen indexes the settled rows that pass the filter; nil is all of them.
	chosen      []int32
	filter      Filter
	hideSkipped bool
}

// NewBoard sorts a snapshot's finished rows.
func NewBoard(s *data.Snapshot, layout Layout) *Board {
	size := s.Len()
	if layout.Jobs {
		size = 0
		for run := range s.All() {
			size += len(run.Jobs)
		}
	}
	b := &Board{Layout: layout, Snapshot: s, settled: make([]placed, 0, size)}
	for run := range s.All() {
		if !run.Ticking() {
			b.settled = layout.appendRows(b.settled, moment{snapshot: s}, run)
		}
	}
	slices.SortFunc(b.settled, layout.compare)
	return b
}

// Select returns the board of the rows that pass a filter.
func (b *Board) Select(filter Filter, hideSkipped bool, now time.Time) *Board {
	selected := *b
	selected.filter, selected.hideSkipped = filter, hideSkipped && !filter.WantsSkipped
	if !filter.Empty() || selected.hideSkipped && !b.Jobs {
		half := len(b.settled) / 2
		var back []int32
		var group sync.WaitGroup
		group.Go(func() { back = selected.passing(b.settled[half:], half, now) })
		front := selected.passing(b.settled[:half], 0, now)
		group.Wait()
		selected.chosen = append(append([]int32{}, front...), back...)
	}
	return &selected
}

// passing returns the indexes, from an offset, of the rows that pass.
func (b *Board) passing(rows []placed, offset int, now time.Time) (indexes []int32) {
	const block = 64
	s := &subject{snapshot: b.Snapshot, now: now}
	for i, row := range rows {
		if i%block == 0 {
			warm(rows[i:min(i+block, len(rows))])
		}
		if s.Row = row.Row; (!b.hideSkipped || row.Job != nil || row.Run.Outcome != data.Skipped) && b.filter.match(s) {
			indexes = append(indexes, int32(offset+i))
		}
	}
	return indexes
}

func (b *Board) count() int {
	if b.chosen == nil {
		return len(b.settled)
	}
	return len(b.chosen)
}

func (b *Board) row(i int) placed {
	if b.chosen == nil {
		return b.settled[i]
	}
	return b.settled[b.chosen[i]]
}

// warm touches what a filter reads. Rows lie all over memory, and in a loop
// this tight the processor fetches many of them at once.
func warm(rows []placed) {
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

// Rows is a board at one moment. Active rows are woven in by index, not copied.
type Rows struct {
	board   *Board
	moment  moment
	ticking []placed
	// indexes holds each ticking row's index among all rows.
	indexes []int
}

// At judges the active rows and weaves them in. With a history, the jobs that
// are likely to time out rank next after the warnings.
func (b *Board) At(now time.Time, history *History) Rows {
	r := Rows{board: b, moment: moment{b.Snapshot, history, now}}
	var active []placed
	for _, run := range b.Snapshot.Ticking {
		active = b.appendRows(active, r.moment, run)
	}
	slices.SortFunc(active, b.compare)
	for i, at := range b.passing(active, 0, now) {
		before := sort.Search(b.count(), func(i int) bool { return b.compare(b.row(i), active[at]) >= 0 })
		r.ticking, r.indexes = append(r.ticking, active[at]), append(r.indexes, before+i)
	}
	return r
}

// Len counts the rows.
func (r Rows) Len() int {
	if r.board == nil {
		return 0
	}
	return r.board.count() + len(r.ticking)
}

func (r Rows) at(i int) placed {
	before, ticking := slices.BinarySearch(r.indexes, i)
	if ticking {
		return r.ticking[before]
	}
	return r.board.row(i - before)
}

// At returns a row.
func (r Rows) At(i int) Row { return r.at(i).Row }

// Index returns where the row with an id is, or -1.
func (r Rows) Index(id string) int {
	if r.board == nil {
		return -1
	}
	run := r.board.Snapshot.Run(id)
	if at := strings.LastIndexByte(id, ' '); r.board.Jobs && at >= 0 {
		run = r.board.Snapshot.Run(id[:at])
	}
	if run == nil {
		return -1
	}
	for _, row := range r.board.appendRows(nil, r.moment, run) {
		if row.ID() == id {
			i := sort.Search(r.Len(), func(i int) bool { return r.board.compare(r.at(i), row) >= 0 })
			if i < r.Len() && r.At(i).ID() == id {
				return i
			}
		}
	}
	return -1
}

// All copies the rows out.
func (r Rows) All() []Row {
	all := make([]Row, r.Len())
	for i := range all {
		all[i] = r.At(i)
	}
	return all
}
