package ui

import (
	"time"

	"headroom/ui/internal/pane"
)

// stack holds the screens, and the pages and dialogs over the current one.
type stack struct {
	screens []screenState
	current int
	layers  []pane.Pane
}

type screenState struct {
	pane pane.Pane
	// seen is when it was last the current screen.
	seen time.Time
}

func newStack(env *pane.Env) stack {
	var s stack
	for _, screen := range screens {
		s.screens = append(s.screens, screenState{pane: screen.New(env)})
	}
	return s
}

// top is the pane in view.
func (s *stack) top() pane.Pane {
	if s.layered() {
		return s.layers[len(s.layers)-1]
	}
	return s.screens[s.current].pane
}

// layered reports whether a page or a dialog is open.
func (s *stack) layered() bool { return len(s.layers) > 0 }

func (s *stack) open(p pane.Pane) pane.Effects {
	s.layers = append(s.layers, p)
	return p.Refresh()
}

func (s *stack) close() pane.Effects {
	s.dropLayer()
	return s.top().Refresh()
}

func (s *stack) show(screen int) pane.Effects {
	for s.layered() {
		s.dropLayer()
	}
	s.current = screen
	return s.top().Refresh()
}

func (s *stack) dropLayer() {
	if closer, ok := s.top().(pane.Closer); ok {
		closer.Close()
	}
	last := len(s.layers) - 1
	s.layers[last] = nil // or it would keep its snapshot alive
	s.layers = s.layers[:last]
}

// parkUnseen parks the screens that have been out of view for a while.
func (s *stack) parkUnseen(now time.Time) {
	s.screens[s.current].seen = now
	for _, screen := range s.screens {
		parker, ok := screen.pane.(pane.Parker)
		if ok && now.Sub(screen.seen) > time.Minute {
			parker.Park()
		}
	}
}
