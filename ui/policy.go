package ui

import (
	"cmp"
	"sync"

	tea "charm.land/bubbletea/v2"

	"headroom/alerts"
	"headroom/data"
	"headroom/policy"
	"headroom/ui/internal/present"
	"headroom/ui/internal/text"
)

// policyScreen has three views: drift, advice, and the effective values.
type policyScreen struct {
	views   []policyView
	current int
}

type policyView struct {
	name string
	pane interface {
		pane
		filterable
		park()
	}
}

func newPolicy(c *console) pane {
	return &policyScreen{views: []policyView{{"Drift", newDrift(c)}, {"Advice", newAdvice(c)}, {"Values", newSettings(c)}}}
}

func (c *console) explain(workflow string) tea.Cmd {
	pipeline, known := c.look.Policy.Pipeline(workflow)
	if !known {
		return c.say(text.Dim, "The policy has nothing to explain for this row.")
	}
	return c.push(&page{compose: func(width int) []text.Line { return present.Explain(c.look.Policy, pipeline, width) }})
}

func newDrift(c *console) *listing[alerts.Drift] {
	conditions := sync.OnceValues(func() ([]data.AlertCondition, error) { return c.Source.AlertConditions(c.ctx) })
	return &listing[alerts.Drift]{
		console: c, noRows: "The policy has no stages.",
		list: list[alerts.Drift]{columns: present.DriftColumns(), id: alerts.Drift.ID, previewHeight: 3, preview: func(d alerts.Drift) (lines []text.Line) {
			for _, finding := range d.Findings {
				lines = append(lines, text.Plain.Of(cmp.Or(d.Job, d.Stage, d.Workflow)+": "+finding))
			}
			return lines
		}},
		load: func(look *present.Look, _ alerts.Filter) ([]alerts.Drift, []string) {
			found, err := conditions()
			if err != nil {
				return alerts.Drifts(look.View), []string{"Alert policies are not compared: " + data.Explain(err)}
			}
			return append(alerts.Drifts(look.View), alerts.AlertDrifts(look.Policy, found)...), nil
		},
		open: func(d alerts.Drift) tea.Cmd { return c.explain(d.Workflow) },
	}
}

func newAdvice(c *console) *listing[alerts.Advice] {
	return &listing[alerts.Advice]{
		console: c, noRows: "No stage with enough history is tight or wasteful. A longer --since gives more history.",
		list: list[alerts.Advice]{columns: present.AdviceColumns(), id: alerts.Advice.ID, preview: present.Advice, previewHeight: 6},
		load: func(look *present.Look, _ alerts.Filter) ([]alerts.Advice, []string) {
			return alerts.Advise(look.Snapshot, look.Now), nil
		},
		open: func(a alerts.Advice) tea.Cmd { return c.push(newTrendPage(c, a.Trend)) },
	}
}

func newSettings(c *console) *listing[policy.Setting] {
	return &listing[policy.Setting]{
		console: c,
		list: list[policy.Setting]{
			columns: present.SettingColumns(), id: func(s policy.Setting) string { return s.Key }, previewHeight: 2,
			preview: func(s policy.Setting) []text.Line {
				return []text.Line{text.Join(text.Plain.Of(s.Key+": "), text.Strong.Of(s.Value), text.Dim.Of("  from "+s.Where()))}
			},
		},
		load: func(look *present.Look, _ alerts.Filter) ([]policy.Setting, []string) {
			return look.Policy.Settings(), nil
		},
	}
}

func (p *policyScreen) refresh() tea.Cmd { return p.views[p.current].pane.refresh() }
func (p *policyScreen) filter() string   { return p.views[p.current].pane.filter() }
func (p *policyScreen) hints() []command { return []command{next, enter, filter} }

func (p *policyScreen) setFilter(query string) (tea.Cmd, error) {
	return p.views[p.current].pane.setFilter(query)
}

func (p *policyScreen) park() {
	for _, view := range p.views {
		view.pane.park()
	}
}

func (p *policyScreen) do(c command) (tea.Cmd, bool) {
	if at, ok := cycled(c, p.current, len(p.views)); ok {
		p.current = at
		return p.refresh(), true
	}
	return p.views[p.current].pane.do(c)
}

func (p *policyScreen) draw(width, height int) []text.Line {
	names := make([]string, len(p.views))
	for i, view := range p.views {
		names[i] = view.name
	}
	return append([]text.Line{text.Join(text.Space(1), choices(names, p.current))}, p.views[p.current].pane.draw(width, height-1)...)
}
