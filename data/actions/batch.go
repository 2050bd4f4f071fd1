package actions

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"headroom/data"
	"headroom/data/internal/crash"
	"headroom/policy"
)

// Batch is a plan for each of several launches.
type Batch struct{ Plans []*Plan }

// PlanBatch plans launches together, in their order. A batch is stricter than
// a single launch, because nobody reads fifty plans.
func (o *Operator) PlanBatch(ctx context.Context, requests []Launch) *Batch {
	b := &Batch{Plans: make([]*Plan, len(requests))}
	var group errgroup.Group
	group.SetLimit(o.Policy.Generation.CandidateMax)
	for i, request := range requests {
		group.Go(func() error {
			defer crash.Guard()
			b.Plans[i] = o.planMember(ctx, request)
			return nil
		})
	}
	_ = group.Wait()
	// Of several runs that did the same work, only the newest is launched.
	order := make([]int, len(requests))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return requests[b].Run.Began().Compare(requests[a].Run.Began()) })
	newest := map[string]*Plan{}
	for _, i := range order {
		plan := b.Plans[i]
		work := plan.record.Workflow + "/" + cmp.Or(plan.record.Scene, plan.record.ArgumentHash)
		if other := newest[work]; other == nil {
			newest[work] = plan
		} else if !plan.has(Refused) {
			plan.refuse("batch", fmt.Sprintf("run %s, also in this batch, is a later try at the same work", data.Short(other.Target())))
		}
	}
	return b
}

func (o *Operator) planMember(ctx context.Context, request Launch) *Plan {
	plan := o.PlanLaunch(ctx, request)
	plan.again = func(ctx context.Context) *Plan { return o.planMember(ctx, request) }
	for i := range plan.Checks {
		if check := &plan.Checks[i]; check.repeat {
			check.Verdict = Refused
			check.Detail += "; a batch launches nothing twice"
		} else if check.risky {
			check.Verdict = Blocked
		}
	}
	return plan
}

// Ready counts the plans that would be launched.
func (b *Batch) Ready(force bool) (n int) {
	for _, plan := range b.Plans {
		if plan.Obstacle(force) == "" {
			n++
		}
	}
	return n
}

// Progress is how far a batch has come.
type Progress struct {
	Wave, Width int
	// Why gives the reason for the width.
	Why         string
	Done, Total int
}

// BatchOptions says how to run a batch.
type BatchOptions struct {
	Consent
	// Parallel is the first wave's width; 1 is serial mode.
	Parallel int
	// Wait follows the last wave too, although no width depends on it.
	Wait bool
	// Report is called as each wave begins.
	Report func(Progress)
}

// Outcome is what came of one plan of a batch.
type Outcome struct {
	Result
	// Verification is zero if the run was not followed.
	Verification Verification
}

// RunBatch launches in waves whose width adapts to what the last one met. It
// returns an outcome for every plan, and why it stopped early if it did.
func (o *Operator) RunBatch(ctx context.Context, b *Batch, options BatchOptions) (outcomes []Outcome, stopped string) {
	outcomes = make([]Outcome, len(b.Plans))
	var queue []int
	for i, plan := range b.Plans {
		if why := plan.Obstacle(options.Force); why != "" {
			outcomes[i].Result = refused(why)
		} else {
			queue = append(queue, i)
		}
	}
	generation := o.Policy.Generation
	progress := Progress{Width: generation.FirstWidth(options.Parallel), Why: "as requested", Total: len(queue)}
	for failedWaves := 0; len(queue) > 0; {
		if ctx.Err() != nil {
			stopped = "the batch was interrupted"
		} else if failedWaves >= o.Policy.Actions.FailedWaves {
			stopped = fmt.Sprintf("the batch stopped after %d waves in a row failed at the least width", failedWaves)
		}
		if stopped != "" {
			break
		}
		progress.Wave++
		options.Report(progress)
		wave := queue[:min(progress.Width, len(queue))]
		queue = queue[len(wave):]
		var group crash.Group
		for _, i := range wave {
			group.Go(func() {
				outcome := &outcomes[i]
				if outcome.Result = o.Apply(ctx, b.Plans[i], options.Consent); outcome.OK() && (len(queue) > 0 || options.Wait) {
					outcome.Verification = o.verifyWithin(ctx, b.Plans[i], outcome.Result, o.Policy.Actions.WaveWait)
				}
			})
		}
		group.Wait()
		met, failures := assess(outcomes, wave)
		if failedWaves++; failures < len(wave) || progress.Width > generation.CandidateMin {
			failedWaves = 0
		}
		progress.Done += len(wave)
		progress.Width, progress.Why = generation.NextWidth(options.Parallel, progress.Width, met)
	}
	for _, i := range queue {
		outcomes[i].Result = refused(stopped + "; run it again to go on")
	}
	return outcomes, stopped
}

func assess(outcomes []Outcome, wave []int) (met policy.Wave, failures int) {
	for _, i := range wave {
		switch outcome := outcomes[i]; {
		case outcome.Status == data.StatusUncertain, data.IsFault(outcome.err, data.Throttled), outcome.Verification.exhausted,
			outcome.Verification.category == policy.Retryable:
			met.ProviderFailures++
		case outcome.Status == data.StatusFailed, outcome.Verification.Finding == Failed:
			met.Blocking++
		case outcome.Verification.Finding == Pending:
			met.Unsettled++
		}
	}
	return met, met.ProviderFailures + met.Blocking
}
