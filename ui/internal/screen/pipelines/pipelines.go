// Package pipelines is the screen that shows the fleet, a pipeline to a row.
package pipelines

import (
	"cmp"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"headroom/alerts/filters"
	"headroom/alerts/fleet"
	"headroom/alerts/rank"
	"headroom/data"
	"headroom/policy"
	"headroom/ui/internal/pane"
	"headroom/ui/internal/present"
	"headroom/ui/internal/present/pipelineview"
	"headroom/ui/internal/text"
	"headroom/ui/internal/widget"
)

// Screen is the Pipelines screen.
var Screen = pane.Screen{Name: "Pipelines", New: newModel}

type pipelinesScreen struct {
	widget.Derived[[]*fleet.PipelineSummary, pipelineview.Row]
	byName bool

	// week tells of the pipelines that the window holds too few runs of.
	week     *pane.Cache[data.Metric]
	reading  pane.Slot
	cadences map[string]fleet.Cadence
	// unread says why there are no cadences.
	unread error
}

type cadencesMsg struct {
	cadences map[string]fleet.Cadence
	err      error
}

func newModel(env *pane.Env) pane.Pane {
	m := &pipelinesScreen{week: weekOf(env.Connection)}
	m.Gather = fleet.SummarisePipelines
	m.Listing = widget.Listing[pipelineview.Row]{
		List: widget.List[pipelineview.Row]{
			Env: env, Columns: pipelineview.New(&env.Renderer).Columns(),
			ID:      func(row pipelineview.Row) string { return row.Workflow },
			Preview: pipelineview.New(&env.Renderer).Preview, PreviewHeight: 3, Rank: m.rank,
		},
		Empty:     "No workflow is deployed, and none has run in this window.",
		Commands:  []pane.Command{pane.Enter, pane.Filter, pane.Sort, pane.NewRun},
		Load:      m.judge,
		Immediate: true,
		OnEnter:   func(row pipelineview.Row) pane.Effects { return pane.Open(Runs(env, row.Workflow)) },
		TargetOf:  func(row pipelineview.Row) pane.Target { return pane.Target{Schedules: row.Schedules()} },
	}
	return m
}

// weekOf reads only until it has an answer, since Monitoring charges by the series.
func weekOf(connection pane.Connection) *pane.Cache[data.Metric] {
	const week = 7 * 24 * time.Hour
	return pane.NewCache(func() (data.Metric, error) {
		metrics, err := connection.Reader.Metrics(connection.Context, week)
		finished := metrics.Finished
		finished.Err = cmp.Or(err, finished.Err)
		if data.IsFault(finished.Err, data.Throttled) || data.IsFault(finished.Err, data.Transient) {
			return finished, finished.Err
		}
		return finished, nil
	})
}

func (m *pipelinesScreen) Refresh() pane.Effects {
	if !m.Env.Live || !m.reading.Take() {
		return m.Derived.Refresh()
	}
	week, now := m.week, m.Env.Renderer.Now
	return pane.All(m.Derived.Refresh(), pane.Background(m, func() tea.Msg {
		finished, _ := week.Get(now) // it holds its own error
		return cadencesMsg{cadences: fleet.Cadences(finished), err: finished.Err}
	}))
}

func (m *pipelinesScreen) Update(msg tea.Msg) pane.Effects {
	if read, ok := msg.(cadencesMsg); ok {
		m.reading.Release()
		m.cadences, m.unread = read.cadences, read.err
	}
	return m.Tick()
}

func (m *pipelinesScreen) judge(renderer *present.Renderer, _ filters.Filter) (rows []pipelineview.Row, notes []string) {
	m.Columns = pipelineview.New(renderer).Columns()
	rows = pipelineview.New(renderer).Rows(m.Gathered, m.cadences)
	m.Caption = text.Dim.Of("by name")
	if !m.byName {
		m.Caption = text.Dim.Of("alerts first")
		slices.SortStableFunc(rows, func(a, b pipelineview.Row) int { return cmp.Compare(classOf(a), classOf(b)) })
	}
	if m.unread != nil {
		m.Caption = text.JoinWith(" · ", text.Warn.Of("no Monitoring, so long silences are missed"), m.Caption)
	}
	return rows, nil
}

func (m *pipelinesScreen) rank(row pipelineview.Row) rank.Rank {
	if m.byName {
		return rank.Rank{Name: row.Workflow}
	}
	return rank.Rank{Class: classOf(row), Name: row.Workflow}
}

// classOf places a row by the first of these that holds. Within a class the names decide, so that rows seldom move.
func classOf(row pipelineview.Row) int {
	return slices.Index([]bool{
		row.Level() == policy.Critical,
		row.Level() == policy.Warning,
		row.Quiet(),
		row.Failing(),
		len(row.Overrides) > 0,
		len(row.Active)+row.Queued > 0,
		row.Unattended > 0,
		len(row.Latest) > 0,
		true,
	}, true)
}

// Hints offers the keys that act on a schedule, where the row has one.
func (m *pipelinesScreen) Hints() []pane.Hint {
	return slices.Insert(m.Listing.Hints(), 1, pane.ScheduleHints(m.Target().Schedules)...)
}

func (m *pipelinesScreen) Do(command pane.Command) (pane.Effects, bool) {
	if command != pane.Sort {
		return m.Listing.Do(command)
	}
	m.byName = !m.byName
	effects := m.Tick()
	m.SelectFirst()
	return effects, true
}
