package definition

import (
	"maps"
	"slices"

	"headroom/data/definition/internal/flow"
)

// findPolls finds the steps between a call and the next that wait for its
// work: sleeping loops and subworkflows that use its result, and any sleep at
// all if the call itself does not wait.
func (a *analysis) findPolls(c *Call, frame *flow.Frame) {
	if c.Provider == HTTP || c.Provider == Callback {
		return
	}
	routine := frame.Routine
	following := flow.After(c.node, a.budget, func(n *flow.Node) bool {
		api, isLong := apiOf(frame, n)
		return isLong && api.provider != HTTP
	})
	usesResult := func(n *flow.Node) bool {
		isFollowing := func(source *flow.Node) bool { return following[source] || source == c.node }
		return n.Kind == flow.Call && routine.Sources(n, a.budget, isFollowing)[c.node]
	}
	polls := flow.Set{}
	for _, loop := range a.loops[routine] {
		if !following[loop.Sleep] {
			continue
		}
		nodes := slices.Collect(maps.Keys(loop.Nodes))
		nodes = slices.DeleteFunc(nodes, func(n *flow.Node) bool { return !following[n] })
		a.budget.Spend(len(loop.Nodes))
		if c.Waits == Yes && !slices.ContainsFunc(nodes, usesResult) {
			continue
		}
		for _, n := range nodes {
			polls[n] = true
		}
		for _, guard := range loop.Guards {
			c.PollLimitFrom = append(c.PollLimitFrom, fieldsOf(frame.Eval(guard, guard.Expr))...)
		}
	}
	for n := range following {
		sleepsForIt := n.Sleeps() && (c.Waits != Yes || usesResult(n))
		if polls[n] || sleepsForIt {
			c.Polls = append(c.Polls, n.Step)
		}
	}
	slices.Sort(c.Polls)
	slices.Sort(c.PollLimitFrom)
	c.Polls, c.PollLimitFrom = slices.Compact(c.Polls), slices.Compact(c.PollLimitFrom)
}
