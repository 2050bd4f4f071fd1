package policies

import (
	"headroom/alerts"
	"headroom/data"
	"headroom/ui/internal/pane"
	"headroom/ui/internal/present"
	"headroom/ui/internal/text"
	"headroom/ui/internal/widget"
)

type drift struct {
	widget.Listing[alerts.DriftFinding]
}

func newDrift(env *pane.Env) view {
	return &drift{Listing: widget.Listing[alerts.DriftFinding]{
		List: widget.List[alerts.DriftFinding]{
			Env: env, Columns: present.FindingColumns(), ID: alerts.DriftFinding.ID,
			Preview: present.Finding, PreviewHeight: 5,
		},
		Empty:   "The policy and what runs agree, as far as they could be compared.",
		Load:    driftLoader(env.Connection),
		OnEnter: showFinding,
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

func driftLoader(connection pane.Connection) widget.Loader[alerts.DriftFinding] {
	conditions := pane.NewCache(func() ([]data.AlertCondition, error) {
		return connection.Reader.AlertConditions(connection.Context)
	})
	return func(renderer *present.Renderer, _ alerts.Filter) ([]alerts.DriftFinding, []string) {
		drifts, notes := present.Drifts(renderer.View, present.FetchedFrom(conditions.Get(renderer.Now)))
		return alerts.DriftFindings(drifts), notes
	}
}

func showFinding(finding alerts.DriftFinding) pane.Effects {
	return pane.Open(&widget.Page{Compose: func(width int) []text.Line {
		page := &present.Page{Width: width}
		for _, line := range present.Finding(finding) {
			page.Add(line)
			page.Add()
		}
		return page.Lines
	}})
}
