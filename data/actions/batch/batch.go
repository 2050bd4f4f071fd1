// Package batch applies one action to many targets. It makes one plan for them all, and
// carries that out in waves whose width adapts to what the last one met.
package batch

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/google/uuid"

	"headroom/data"
	"headroom/data/actions"
	"headroom/data/actions/ack"
	"headroom/data/actions/cancel"
	"headroom/data/actions/internal/pace"
	"headroom/data/actions/launch"
	"headroom/data/actions/quarantine"
	"headroom/data/actions/verify"
	"headroom/data/parallel"
)

// Batch is a plan for each of several targets. They are fixed once it is made.
type Batch struct {
	Kind
	// ID is in the journal's record of each of its actions.
	ID    string
	Plans []*actions.Plan
	// ignored says why a plan is none of the batch's work, in words that several plans share.
	ignored map[*actions.Plan]string
}

// Planners make the plans of single actions.
type Planners struct {
	Ack        *ack.Acknowledger
	Cancel     *cancel.Canceller
	Launch     *launch.Launcher
	Quarantine *quarantine.Mover
}

// Runner plans and runs batches.
type Runner struct {
	*actions.Operator
	planners Planners
	verifier *verify.Verifier
	lists    pace.Limit
}

// New returns an operator's Runner.
func New(o *actions.Operator, planners Planners, verifier *verify.Verifier) *Runner {
	return &Runner{Operator: o, planners: planners, verifier: verifier, lists: pace.PerMinute(o.Policy.Actions.ListsPerMinute)}
}

// Plan plans a request's targets together, in their order. A batch is stricter than
// a single action, because nobody reads fifty plans. It fails only if ctx ends.
func (r *Runner) Plan(ctx context.Context, request Request) (*Batch, error) {
	b := &Batch{Kind: request.Kind, ID: uuid.NewString(), ignored: map[*actions.Plan]string{}}
	var checked atomic.Int64
	b.Plans = parallel.Map(request.members, r.Policy.Generation.CandidateMax, func(m target) *actions.Plan {
		if !m.isSettled {
			r.lists.Await(ctx, b.lists)
		}
		if ctx.Err() != nil {
			return nil
		}
		plan := b.planMember(ctx, m.plan)
		if request.Report != nil {
			request.Report(int(checked.Add(1)), len(request.members))
		}
		return plan
	})
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	for _, plan := range b.Plans {
		if plan.Moot != "" {
			b.ignored[plan] = plan.Moot
		}
	}
	if b.dropRepeats != nil {
		b.dropRepeats(b)
	}
	return b, nil
}

func (b *Batch) planMember(ctx context.Context, planOne func(context.Context) *actions.Plan) *actions.Plan {
	plan := planOne(ctx)
	plan.Record.Batch = b.ID
	plan.Again = func(ctx context.Context) *actions.Plan { return b.planMember(ctx, planOne) }
	for i := range plan.Checks {
		check := &plan.Checks[i]
		switch {
		case check.MayDuplicate:
			check.Verdict = actions.Refused
			check.Detail += "; a batch launches nothing twice"
		case check.Risky:
			check.Verdict = actions.Blocked
		case check.Verdict == actions.Unchecked && b.Action == data.ActionRollback:
			check.Verdict, check.Unanswered = actions.Blocked, true
			check.Detail = "the check for " + check.Label() + " could not run: " + check.Detail
		}
	}
	return plan
}

// Work returns the batch without the plans that it ignores. It still counts those.
func (b *Batch) Work() *Batch {
	work := *b
	work.Plans = slices.DeleteFunc(slices.Clone(b.Plans), func(p *actions.Plan) bool { return b.ignored[p] != "" })
	return &work
}

// Ignored counts the targets that are none of the batch's work, by the reason.
func (b *Batch) Ignored() map[string]int {
	counts := map[string]int{}
	for _, why := range b.ignored {
		counts[why]++
	}
	return counts
}

// Offers reports whether a plan names a remedy, unless a later attempt stands in for it.
func (b *Batch) Offers(remedy actions.Remedy) bool {
	return slices.ContainsFunc(slices.AppendSeq(slices.Clone(b.Plans), maps.Keys(b.ignored)), func(p *actions.Plan) bool {
		return p.Offers(remedy) && b.ignored[p] != EarlierAttempt
	})
}

// NeedsCanary reports whether the batch would try one launch before its waves, since
// the provider is not known to be back.
func (b *Batch) NeedsCanary(force bool) bool {
	return b.Ready(force) > 1 && slices.ContainsFunc(b.Plans, func(p *actions.Plan) bool {
		return p.Obstacle(force) == "" && needsCanary(p)
	})
}

func needsCanary(p *actions.Plan) bool {
	return slices.ContainsFunc(p.Checks, func(c actions.Check) bool { return c.NeedsCanary })
}

// Ready counts the plans that would be carried out.
func (b *Batch) Ready(force bool) (n int) {
	for _, plan := range b.Plans {
		if plan.Obstacle(force) == "" {
			n++
		}
	}
	return n
}

// Stops counts the jobs that would be cancelled.
func (b *Batch) Stops(force bool) (n int) {
	for _, plan := range b.Plans {
		if plan.Obstacle(force) == "" {
			n += len(plan.Stops)
		}
	}
	return n
}
