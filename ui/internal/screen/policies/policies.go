// Package policies is the Policy screen, which has four views: drift, advice,
// the effective values, and each stage's timeouts.
package policies

import (
	"headroom/ui/internal/pane"
	"headroom/ui/internal/text"
	"headroom/ui/internal/widget"
)

// Screen is the Policy screen.
var Screen = pane.Screen{Name: "Policy", New: newModel}

type view interface {
	pane.Pane
	pane.Filterable
	pane.Parker
}

type model struct {
	names   []string
	views   []view
	current int
}

func newModel(env *pane.Env) pane.Pane {
	return &model{
		names: []string{"Drift", "Advice", "Values", "Stages"},
		views: []view{newDrift(env), newAdvice(env), newValues(env), newStages(env)},
	}
}

func (m *model) view() view { return m.views[m.current] }

func (m *model) Refresh() pane.Effects { return m.view().Refresh() }

func (m *model) Filter() string { return m.view().Filter() }

func (m *model) SetFilter(query string) (pane.Effects, error) { return m.view().SetFilter(query) }

func (m *model) Hints() []pane.Hint { return pane.Hints(pane.Next, pane.Enter, pane.Filter) }

func (m *model) Park() {
	for _, view := range m.views {
		view.Park()
	}
}

func (m *model) Do(command pane.Command) (pane.Effects, bool) {
	if at, ok := widget.Cycle(command, m.current, len(m.views)); ok {
		m.current = at
		return m.Refresh(), true
	}
	return m.view().Do(command)
}

func (m *model) Draw(width, height int) []text.Line {
	tabs := text.Join(text.Space(1), widget.Choices(m.names, m.current))
	return append([]text.Line{tabs}, m.view().Draw(width, height-1)...)
}
