// Package board is the Runs and the Jobs screen.
package board

import (
	"cmp"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"headroom/alerts/board"
	"headroom/alerts/filters"
	"headroom/data"
	"headroom/data/actions"
	"headroom/ui/internal/lastline"
	"headroom/ui/internal/page/detail"
	"headroom/ui/internal/pane"
	"headroom/ui/internal/present/boardview"
	"headroom/ui/internal/screen/openalerts"
	"headroom/ui/internal/text"
	"headroom/ui/internal/widget"
)

// The two screens.
var (
	Runs = pane.Screen{Name: "Runs", New: func(env *pane.Env) pane.Pane {
		return newModel(env, board.Layout{Key: board.ByUrgency, WithDetached: true, Sectioned: true})
	}}
	Jobs = pane.Screen{Name: "Jobs", New: func(env *pane.Env) pane.Pane {
		return newModel(env, board.Layout{Key: board.ByUrgency, Jobs: true, Sectioned: true})
	}}
)

// boardScreen sorts and filters in the background, each by itself, so that a
// keystroke never waits for a sort.
type boardScreen struct {
	env         *pane.Env
	list        widget.List[board.Entry]
	layout      board.Layout
	query       string
	filter      filters.Filter
	showSkipped bool

	sorted, filtered   *board.Table
	sorting, filtering pane.Slot
	filteredAt         time.Time
	// shown is the selection that filtered was made for.
	shown selection
	// toTop sends the cursor to the first row once a new filter or order is in
	// place, unless the user chooses a row before then.
	toTop bool
	// awaited is a plan that was just confirmed here, and launched the run that
	// it started. The cursor goes to that run, unless the user has moved on.
	awaited  *actions.Plan
	launched string

	departure departure
	// parked is the selected row while the rows are let go.
	parked   board.Entry
	lastLine *lastline.Tracker
	// previewSwitched is set while the user wants the opposite of what suits the terminal.
	previewSwitched bool
}

type sortedMsg struct{ board *board.Table }

type filteredMsg struct {
	board *board.Table
	asked selection
}

// selection is what the user has asked to see.
type selection struct {
	query       string
	showSkipped bool
}

func newModel(env *pane.Env, layout board.Layout) *boardScreen {
	m := &boardScreen{env: env, layout: layout, lastLine: lastline.New(env.Context, env)}
	m.list = widget.List[board.Entry]{
		Env: env, ID: board.Entry.ID, Columns: boardview.New(&env.Renderer).EntryColumns(boardview.Shape{Jobs: layout.Jobs}),
		Preview: m.explain, PreviewHeight: 3, Bound: m.bound,
	}
	if filter, err := env.Filters.Parse(env.InitialFilter); err == nil {
		m.query = env.InitialFilter
		m.filter = filter
	}
	return m
}

func (m *boardScreen) Refresh() pane.Effects {
	// A filter on age changes its mind about finished rows too.
	const refilterAfter = 20 * time.Second
	if !m.env.Judged {
		return nil
	}
	if m.isCurrent() && m.query != "" && m.env.Renderer.Now.Sub(m.filteredAt) > refilterAfter {
		return pane.All(m.Tick(), m.refilter())
	}
	return m.Tick()
}

func (m *boardScreen) isCurrent() bool {
	renderer := &m.env.Renderer
	return m.sorted != nil && m.sorted.Layout == m.layout && m.sorted.IsCurrent(renderer.Snapshot, renderer.AlertIndex)
}

func (m *boardScreen) sort() pane.Effects {
	if !m.sorting.Take() {
		return nil
	}
	last, snapshot, open, layout := m.sorted, m.env.Renderer.Snapshot, m.env.Renderer.AlertIndex, m.layout
	return pane.Compute(m, func() tea.Msg {
		if last == nil || last.Layout != layout {
			return sortedMsg{board: board.NewTable(snapshot, open, layout)}
		}
		return sortedMsg{board: last.Next(snapshot, open)}
	})
}

func (m *boardScreen) refilter() pane.Effects {
	if m.sorted == nil || !m.filtering.Take() {
		return nil
	}
	sorted, renderer, now := m.sorted, m.env.Renderer, m.env.Renderer.Now
	filter := m.filter.Reading(boardview.New(&renderer).StatusText)
	asked := selection{query: m.query, showSkipped: m.showSkipped}
	m.filteredAt = now
	return pane.Compute(m, func() tea.Msg {
		return filteredMsg{board: sorted.Select(filter, !asked.showSkipped, now), asked: asked}
	})
}

func (m *boardScreen) Update(msg tea.Msg) pane.Effects {
	switch msg := msg.(type) {
	case sortedMsg:
		m.sorted = msg.board
		if m.sorting.Release() {
			return pane.All(m.refilter(), m.sort())
		}
		return m.refilter()
	case filteredMsg:
		effects := m.show(msg)
		if m.filtering.Release() {
			return pane.All(effects, m.refilter())
		}
		return effects
	case pane.ActionSentMsg:
		m.awaited = msg.Plan
	case pane.LaunchedMsg:
		if msg.Plan == m.awaited {
			m.launched = msg.Run
		}
	case pane.BatchSentMsg:
		m.list.ClearMarks()
	}
	return nil
}

func (m *boardScreen) show(msg filteredMsg) pane.Effects {
	m.filtered = msg.board
	shape := boardview.ShapeOf(msg.board)
	shape.SeveralProjects = m.env.OneOfSeveral
	shape.SeveralLocations = shape.SeveralLocations || len(m.env.Locations) > 1
	m.list.Columns = boardview.New(&m.env.Renderer).EntryColumns(shape)
	effects := m.placeRows()
	if msg.asked != m.shown || m.toTop { // the user has moved the rows, which is no news
		m.departure = departure{}
	}
	m.shown = msg.asked
	if m.toTop {
		m.list.SelectFirst()
		overtaken := msg.board.Layout != m.layout || msg.asked.query != m.query
		m.toTop = overtaken
	}
	return pane.All(effects, m.hover())
}

// Tick sorts again if it must, since the alerts of finished runs close with the time.
func (m *boardScreen) Tick() pane.Effects {
	if m.env.Judged && !m.isCurrent() {
		return m.sort()
	}
	return pane.All(m.placeRows(), m.hover())
}

// placeRows judges and places only the active rows.
func (m *boardScreen) placeRows() pane.Effects {
	if m.filtered == nil {
		return nil
	}
	renderer := &m.env.Renderer
	selected, _ := m.list.Selected()
	change := m.list.SetRows(sections{m.filtered.Alerted(renderer.Now, renderer.History, renderer.AlertIndex)})
	if change.Left != "" {
		m.noteDeparture(cmp.Or(selected, m.parked), change)
	}
	m.parked = board.Entry{}
	arrived := m.list.Select(m.launched)
	if arrived {
		m.launched = ""
		m.toTop = false
		m.departure = departure{}
	}
	if change.Unmarked > 0 {
		return pane.Report(text.Warn, "Unmarked "+text.Count(change.Unmarked, "row")+" that left the list")
	}
	return nil
}

func (m *boardScreen) Park() {
	selected, _ := m.list.Selected()
	m.parked = cmp.Or(selected, m.parked)
	m.list.Park()
	m.sorted, m.filtered = nil, nil
}

// Part implements widget.Mergeable.
func (m *boardScreen) Part() widget.Part { return &m.list }

func (m *boardScreen) Filter() string { return m.query }

func (m *boardScreen) FilterExample() string {
	return "any word on screen, pipeline:name, status:failed, used>80%, !word"
}

func (m *boardScreen) SetFilter(query string) (pane.Effects, error) {
	filter, err := m.env.Filters.Parse(query)
	if err != nil || query == m.query {
		return nil, err
	}
	m.query = query
	m.filter = filter
	m.toTop = query != ""
	return m.refilter(), nil
}

func (m *boardScreen) Do(command pane.Command) (pane.Effects, bool) {
	m.departure = departure{}
	effects, taken := m.do(command)
	return pane.All(effects, m.hover()), taken
}

func (m *boardScreen) do(command pane.Command) (pane.Effects, bool) {
	// Back may be clearing a filter that hides the launched run. With any other key the user has moved on.
	if command == pane.Back {
		return nil, m.list.ClearMarks()
	}
	m.awaited = nil
	m.launched = ""
	m.toTop = false

	switch command {
	case pane.Enter:
		if entry, ok := m.list.Selected(); entry.Runless != nil {
			return openalerts.Open(m.env, entry.Runless), true
		} else if ok {
			return pane.Open(detail.New(m.env, entry.Run)), true
		}
		m.list.ToggleFold() // the cursor is on a folded section, if on anything
		return nil, true
	case pane.Fold:
		m.list.ToggleFold()
		return nil, true
	case pane.Preview:
		m.previewSwitched = !m.previewSwitched
		return nil, true
	case pane.Mark:
		if entry, _ := m.list.Selected(); entry.Runless != nil {
			return pane.Say(text.Dim, "Only runs and jobs can be marked."), true
		}
		m.list.ToggleMark()
		return nil, true
	case pane.Sort:
		keys := board.SortKeys()
		m.layout.Key = keys[(slices.Index(keys, m.layout.Key)+1)%len(keys)]
		m.layout.Reversed = false
		m.toTop = true
		return m.Refresh(), true
	case pane.Reverse:
		m.layout.Reversed = !m.layout.Reversed
		m.toTop = true
		return m.Refresh(), true
	case pane.ShowSkipped:
		m.showSkipped = !m.showSkipped
		return m.refilter(), true
	default:
		return nil, m.list.Move(command)
	}
}

func (m *boardScreen) Target() (target pane.Target) {
	for _, entry := range m.list.Marked() {
		target.Rows, target.Batch = append(target.Rows, entry.Row), true
	}
	switch entry, _ := m.list.Selected(); {
	case target.Batch:
		return target
	case entry.Runless != nil:
		return openalerts.TargetOf(m.env, entry.Runless)
	default:
		return pane.TargetOf(entry.Row)
	}
}

// Hints leads with what the selected row most likely needs.
func (m *boardScreen) Hints() []pane.Hint {
	other := pane.Hint{Command: pane.Next, Word: "jobs"}
	if m.layout.Jobs {
		other.Word = "runs"
	}
	return slices.Concat(pane.Hints(pane.Enter), m.actionHints(), pane.Hints(pane.Filter), []pane.Hint{other},
		pane.Hints(pane.Palette, pane.Mark, pane.Fold, pane.Preview, pane.Sort, pane.NewRun, pane.HandOver, pane.Quit))
}

func (m *boardScreen) actionHints() []pane.Hint {
	entry, ok := m.list.Selected()
	switch {
	case !ok:
		return nil
	case entry.Runless != nil:
		return openalerts.ActionHints(m.Target())
	}
	commands := []pane.Command{pane.Retry, pane.Timeout, pane.Logs}
	alert := m.env.Renderer.AlertIndex.Worst(entry.Row)
	switch {
	case slices.ContainsFunc(entry.RunningJobs(), func(job *data.Job) bool { return job.Duplicate || job.LeftBehind }):
		commands = []pane.Command{pane.Cancel, pane.Logs}
	case entry.InProgress():
		commands = []pane.Command{pane.Timeout, pane.Retry, pane.Cancel, pane.Logs}
	}
	if alert != nil && alert.Ack == nil {
		commands = append(commands, pane.Acknowledge)
	}
	return pane.Hints(commands...)
}
