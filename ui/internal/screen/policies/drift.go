package policies

import (
	"cmp"

	"headroom/alerts"
	"headroom/data"
	"headroom/ui/internal/pane"
	"headroom/ui/internal/present"
	"headroom/ui/internal/text"
	"headroom/ui/internal/widget"
)

type drift struct{ widget.Listing[alerts.Drift] }

func newDrift(env *pane.Env) view {
	return &drift{Listing: widget.Listing[alerts.Drift]{
		List: widget.List[alerts.Drift]{
			Env: env, Columns: present.DriftColumns(), ID: alerts.Drift.ID, Preview: findings, PreviewHeight: 3,
		},
		Empty:   "The policy has no stages.",
		Load:    driftLoader(env.Connection),
		OnEnter: func(d alerts.Drift) pane.Effects { return explain(env, d.Workflow) },
	}}
}

// Do reads the alert policies afresh on Reload, and leaves the other sources to the root.
func (d *drift) Do(command pane.Command) (pane.Effects, bool) {
	if command == pane.Reload {
		d.Load = driftLoader(d.Env.Connection)
		return d.Refresh(), false
	}
	return d.Listing.Do(command)
}

func driftLoader(connection pane.Connection) widget.Loader[alerts.Drift] {
	conditions := pane.NewCache(func() ([]data.AlertCondition, error) {
		return connection.Reader.AlertConditions(connection.Context)
	})
	return func(renderer *present.Renderer, _ alerts.Filter) ([]alerts.Drift, []string) {
		return present.Drifts(renderer.View, present.FetchedFrom(conditions.Get(renderer.Now)))
	}
}

func findings(d alerts.Drift) []text.Line {
	var lines []text.Line
	for _, finding := range d.Findings {
		lines = append(lines, text.Plain.Of(cmp.Or(d.Job, d.Stage, d.Workflow)+": "+finding))
	}
	return lines
}

func explain(env *pane.Env, workflow string) pane.Effects {
	rules := env.Renderer.Policy
	pipeline, known := rules.Pipeline(workflow)
	if !known {
		return pane.Say(text.Dim, "The policy has nothing to explain for this row.")
	}
	compose := func(width int) []text.Line { return present.Explain(rules, pipeline, width) }
	return pane.Open(&widget.Page{Compose: compose})
}
