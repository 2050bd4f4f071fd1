package flow

import (
	"slices"

	"headroom/data/definition/internal/expr"
)

// variable returns what a variable holds just before a node. Conditions are
// evaluated only where its assignments disagree.
func (f *Frame) variable(name string, at *Node) expr.Value {
	writers := f.Routine.writers[name]
	if f.Routine.contended[name] {
		return unsure
	}
	if len(writers) > 1 {
		writers = f.lastWriters(name, at, func(edge) bool { return true })
	}
	v := f.join(writers)
	if len(writers) > 1 && !v.IsKnown() {
		possible := slices.DeleteFunc(f.lastWriters(name, at, f.mayTake), func(n *Node) bool {
			return !f.isReachable(n)
		})
		if len(possible) > 0 {
			v = f.join(possible)
		}
	}
	if v.Kind == expr.Raised {
		return expr.Value{}
	}
	return v
}

// join returns what the nodes' values have in common. It is Raised if none of them gives one.
func (f *Frame) join(nodes []*Node) expr.Value {
	joined := expr.Value{Kind: expr.Raised}
	for _, n := range nodes {
		v := f.outcome(n).value
		switch {
		case v.Kind == expr.Raised && f.isUncaught(n):
			return expr.Value{}
		case v.Kind == expr.Raised:
		case joined.Kind == expr.Raised:
			joined = v
		case f.evaluation.Spend(v.Weight()):
			joined = expr.Join(joined, v)
		}
	}
	if !f.evaluation.Spend(1) {
		return unsure
	}
	return joined
}

// lastWriters returns the nodes that may have been the last to set a variable before a node.
func (f *Frame) lastWriters(name string, at *Node, mayTake func(edge) bool) (writers []*Node) {
	f.walkBack(at, func(e edge) bool {
		if !mayTake(e) {
			return false
		}
		if e.from.Target != name || !e.completes() {
			return true
		}
		if !slices.Contains(writers, e.from) {
			writers = append(writers, e.from)
		}
		return false
	})
	return writers
}

func (f *Frame) isReachable(n *Node) bool {
	if reachable, found := f.reachable[n]; found {
		return reachable
	}
	reachable := false
	f.walkBack(n, func(e edge) bool {
		if reachable || !f.mayTake(e) {
			return false
		}
		reachable = e.from == f.Routine.Nodes[0] || f.reachable[e.from]
		return true
	})
	if f.reachable == nil {
		f.reachable = map[*Node]bool{}
	}
	f.reachable[n] = reachable
	return reachable
}

// walkBack goes against the edges that follow allows, through each node once.
func (f *Frame) walkBack(from *Node, follow func(edge) bool) {
	seen := map[*Node]bool{from: true}
	for queue := []*Node{from}; len(queue) > 0; queue = queue[1:] {
		for _, e := range queue[0].in {
			if f.evaluation.Spend(1) && follow(e) && !seen[e.from] {
				seen[e.from] = true
				queue = append(queue, e.from)
			}
		}
	}
}

// mayTake is false only for an edge that this run is sure not to take.
func (f *Frame) mayTake(e edge) bool {
	n := e.from
	if n.Expr == nil || n.Kind == Call || n.Kind == Raise || n.Kind != Branch && f.isUncaught(n) {
		return true
	}
	result := f.outcome(n)
	switch {
	case e.when == onError:
		return result.mayRaise
	case result.value.Kind == expr.Raised:
		return f.isUncaught(n)
	case n.Kind == Branch && result.value.Kind == expr.Bool:
		return result.value.Bool == (e.when == whenTrue)
	}
	return true
}
