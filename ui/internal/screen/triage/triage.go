// Package triage is the screen that groups failures by their cause.
package triage

import (
	"slices"

	tea "charm.land/bubbletea/v2"

	"headroom/alerts"
	"headroom/alerts/filters"
	"headroom/alerts/triage"
	"headroom/data/diagnose"
	"headroom/ui/internal/lastline"
	"headroom/ui/internal/page/rows"
	"headroom/ui/internal/pane"
	"headroom/ui/internal/present"
	"headroom/ui/internal/present/triageview"
	"headroom/ui/internal/text"
	"headroom/ui/internal/widget"
)

// Screen is the Triage screen.
var Screen = pane.Screen{Name: "Triage", New: func(env *pane.Env) pane.Pane { return newModel(env) }}

// triageScreen lists groups, and reads the container's log of the one under the cursor.
type triageScreen struct {
	*widget.Listing[*triage.Group]
	sample *lastline.Tracker
}

func newModel(env *pane.Env) *triageScreen {
	m := &triageScreen{sample: lastline.New(env.Context, env)}
	m.Listing = &widget.Listing[*triage.Group]{
		List: widget.List[*triage.Group]{
			Env: env, Columns: triageview.New(&env.Renderer).Columns(), ID: (*triage.Group).ID,
			Preview: m.describe, PreviewHeight: 8, Rank: (*triage.Group).Rank,
		},
		Empty:    "No job or run failed in this window. Runs lists any that were partial.",
		Commands: []pane.Command{pane.Enter, pane.Retry, pane.Acknowledge, pane.Unblock, pane.Rollback, pane.Filter},
		Load: func(renderer *present.Renderer, filter filters.Filter) ([]*triage.Group, []string) {
			return triage.WithOutages(groupsOf(renderer, filter)), nil
		},
		FiltersByField: true,
		OnEnter:        m.open,
		TargetOf:       stillBroken,
	}
	return m
}

// groupsOf lets the filter find a failure by the words of its row.
func groupsOf(renderer *present.Renderer, filter filters.Filter) []*triage.Group {
	return triage.Groups(renderer.Snapshot, filter.Reading(func(row alerts.Row) string {
		failure := diagnose.FailureOf(row.Run, row.Job)
		message := renderer.Mask(failure.Message)
		words := string(failure.Category) + " " + message + " " + present.Brief(message, 1)
		if alerts.Unattended(renderer.Snapshot, row) {
			words += " " + row.FailureWords()
		}
		return words
	}), renderer.Now)
}

func (m *triageScreen) describe(group *triage.Group) []text.Line {
	return triageview.New(&m.Env.Renderer).Preview(group, m.sample.Line())
}

// Tick follows the cursor, which a new board may have moved.
func (m *triageScreen) Tick() pane.Effects {
	var sample triage.Member
	if group, selected := m.Selected(); selected {
		sample, _ = group.Sample()
	}
	return m.sample.Hover(sample.Row)
}

func (m *triageScreen) Update(msg tea.Msg) pane.Effects {
	return pane.All(m.Listing.Update(msg), m.Tick())
}

func (m *triageScreen) Do(command pane.Command) (pane.Effects, bool) {
	effects, handled := m.Listing.Do(command)
	return pane.All(effects, m.Tick()), handled
}

func (m *triageScreen) open(group *triage.Group) pane.Effects {
	if group.Parts != nil {
		return pane.Open(m.partsOf(group))
	}
	var members []alerts.Row
	for _, member := range group.Members {
		members = append(members, member.Row)
	}
	page := rows.New(m.Env, nil, members)
	page.Head = func() []text.Line { return m.describe(group) }
	return pane.Open(page)
}

// partsOf lists an outage's groups, under the filter that they were found by.
func (m *triageScreen) partsOf(outage *triage.Group) pane.Pane {
	isElsewhere := func(group *triage.Group) bool {
		return !slices.ContainsFunc(outage.Parts, func(part *triage.Group) bool { return part.ID() == group.ID() })
	}
	filter, _ := m.Env.Filters.Parse(m.Filter()) // it was parsed when it was set
	parts := newModel(m.Env)
	parts.Title = text.Strong.Of("Outage: " + outage.Cause)
	parts.Empty = "This outage has left the window."
	parts.Commands = []pane.Command{pane.Back, pane.Enter, pane.Retry}
	parts.FiltersByField = false
	parts.Load = func(renderer *present.Renderer, _ filters.Filter) ([]*triage.Group, []string) {
		return slices.DeleteFunc(groupsOf(renderer, filter), isElsewhere), nil
	}
	return parts
}

func stillBroken(group *triage.Group) pane.Target {
	const brokenOnly = true
	target := pane.Target{Batch: true}
	for _, run := range group.Runs(brokenOnly) {
		target.Rows = append(target.Rows, alerts.Row{Run: run})
	}
	return target
}
