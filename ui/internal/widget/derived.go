package widget

import (
	tea "charm.land/bubbletea/v2"

	"headroom/data"
	"headroom/ui/internal/pane"
)

// Derived is a listing whose rows change with the time, and rest on a pass over
// every run. That pass runs in the background, once for each view. Load makes
// the rows from its result at each tick, and so must be Immediate.
type Derived[S, T any] struct {
	Listing[T]
	// Gather runs in the background.
	Gather func(data.View) S
	// Gathered is the latest result, for Load to read.
	Gathered S

	ready     bool
	gathering pane.Slot
}

type gatheredMsg[S any] struct{ result S }

// Refresh implements pane.Pane.
func (d *Derived[S, T]) Refresh() pane.Effects {
	if !d.gathering.Take() {
		return nil
	}
	gather, view := d.Gather, d.Env.Renderer.View
	return pane.Compute(d, func() tea.Msg { return gatheredMsg[S]{result: gather(view)} })
}

// Update implements pane.Receiver.
func (d *Derived[S, T]) Update(msg tea.Msg) pane.Effects {
	gathered, ok := msg.(gatheredMsg[S])
	if !ok {
		return nil
	}
	d.Gathered, d.ready = gathered.result, true
	effects := d.Tick()
	if d.gathering.Release() {
		return pane.All(effects, d.Refresh())
	}
	return effects
}

// Tick implements pane.Ticker.
func (d *Derived[S, T]) Tick() pane.Effects {
	if !d.ready {
		return nil
	}
	return d.Listing.Refresh()
}

// Park implements pane.Parker.
func (d *Derived[S, T]) Park() {
	var none S
	d.Gathered, d.ready = none, false
	d.Listing.Park()
}
