package batch

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"headroom/data"
	"headroom/data/actions"
	"headroom/data/actions/verify"
	"headroom/data/internal/crash"
	"headroom/policy"
)

// Progress is how far a batch has come.
type Progress struct {
	// Wave is zero for the canary.
	Wave, Width int
	// Why gives the reason for the width. It is empty for the first wave.
	Why         string
	Done, Total int
}

// Options says how to run a batch.
type Options struct {
	actions.Consent
	// Parallel is the first wave's width; 1 is serial mode, and zero the usual one.
	Parallel int
	// Canary allows one launch before the first wave; see Batch.NeedsCanary.
	Canary bool
	// Wait follows the last wave too, although no width depends on it.
	Wait bool
	// Report is called as each wave begins.
	Report func(Progress)
}

// Outcome is what came of one plan of a batch.
type Outcome struct {
	actions.Result
	// Verification is zero if the run was not followed.
	Verification verify.Verification
	// Ending is nil unless the run was followed to its end.
	Ending *verify.Ending
}

// Run applies the plans in waves whose width adapts to what the last one met. It
// returns an outcome for every plan, and why it stopped early if it did.
func (r *Runner) Run(ctx context.Context, b *Batch, options Options) (outcomes []Outcome, stopped string) {
	outcomes = make([]Outcome, len(b.Plans))
	var queue []member
	for i, plan := range b.Plans {
		if why := plan.Obstacle(options.Force); why != "" {
			outcomes[i].Result = plan.Refusal(why)
			continue
		}
		queue = append(queue, member{plan: plan, outcome: &outcomes[i]})
	}
	generation := r.Policy.Generation
	usual := r.Policy.Actions.Parallel
	if !b.Launches() { // no provider has new work to bear
		usual = generation.CandidateMax
	}
	if b.Action == data.ActionCancel {
		r.putParentsFirst(queue)
		defer r.Board.Refresh()
	}
	options.Parallel = cmp.Or(options.Parallel, usual)
	progress := Progress{Width: generation.FirstWidth(options.Parallel), Total: len(queue)}
	if options.Canary && b.NeedsCanary(options.Force) {
		options.Report(Progress{Width: 1, Why: "the job has had no good start since the failure", Total: len(queue)})
		queue, stopped = r.launchCanary(ctx, queue, options.Consent)
		progress.Done = progress.Total - len(queue)
	}
	failedWaves := 0
	for len(queue) > 0 && stopped == "" {
		wave := nextWave(queue, progress.Width)
		r.lists.Await(ctx, b.lists*len(wave))
		stopped = r.reasonToStop(ctx, failedWaves)
		if stopped != "" {
			break
		}
		progress.Wave++
		options.Report(progress)
		queue = queue[len(wave):]
		r.applyWave(ctx, wave, options.Consent)
		if len(queue) > 0 || options.Wait {
			r.followWave(ctx, wave)
		}

		if slices.ContainsFunc(wave, func(m member) bool { return m.outcome.NotReadBack }) && len(queue) > 0 {
			stopped = mirrorIsDown
		}
		if at := slices.IndexFunc(wave, func(m member) bool { return m.outcome.Verification.StopsBatch }); at >= 0 && len(queue) > 0 {
			stopped = "the batch stopped, because the others would fail alike: " + wave[at].outcome.Verification.Detail
		}
		met := assess(wave)
		if met.ProviderFailures+met.Blocking == len(wave) && progress.Width <= generation.CandidateMin {
			failedWaves++
		} else {
			failedWaves = 0
		}
		progress.Done += len(wave)
		progress.Width, progress.Why = generation.NextWidth(options.Parallel, progress.Width, met)
	}
	for _, unsent := range queue {
		unsent.outcome.Result = actions.Refusal(stopped + "; run it again to go on")
	}
	return outcomes, stopped
}

const mirrorIsDown = "the batch stopped, because a launch could not be read back from the journal's mirror"

// member is one plan of a batch, and where its outcome goes.
type member struct {
	plan    *actions.Plan
	outcome *Outcome
	// depth counts the ancestors of a run that is to be cancelled.
	depth int
}

// putParentsFirst keeps a parent from taking its child's end for a failure, and cleaning up.
func (r *Runner) putParentsFirst(queue []member) {
	view := r.Board.View()
	for i := range queue {
		m := &queue[i]
		seen := map[*data.Run]bool{nil: true}
		for run := m.plan.Run; !seen[run] && run.Parent != ""; run = view.Run(run.Parent) {
			seen[run] = true
			m.depth++
		}
	}
	slices.SortStableFunc(queue, func(a, b member) int { return cmp.Compare(a.depth, b.depth) })
}

// nextWave never holds both a run and its parent.
func nextWave(queue []member, width int) []member {
	wave := queue[:min(width, len(queue))]
	if deeper := slices.IndexFunc(wave, func(m member) bool { return m.depth > wave[0].depth }); deeper > 0 {
		return wave[:deeper]
	}
	return wave
}

// launchCanary launches one member whose provider is in doubt, or the next if that one
// is refused. It returns the others, and why they must not go if the provider failed.
func (r *Runner) launchCanary(ctx context.Context, queue []member, consent actions.Consent) (rest []member, stopped string) {
	at := slices.IndexFunc(queue, func(m member) bool { return needsCanary(m.plan) })
	if at < 0 || ctx.Err() != nil {
		return queue, ""
	}
	canary := queue[at]
	rest = slices.Delete(queue, at, at+1)
	r.applyWave(ctx, []member{canary}, consent)
	r.followWave(ctx, []member{canary})
	switch outcome := canary.outcome; {
	case outcome.NotReadBack:
		return rest, mirrorIsDown
	case outcome.providerFailed(), outcome.Verification.StopsBatch:
		why := cmp.Or(outcome.Verification.Detail, outcome.Detail)
		return rest, "the canary failed, so the others were not sent: " + why
	case outcome.Status == data.StatusRefused:
		return r.launchCanary(ctx, rest, consent)
	}
	return rest, ""
}

func (r *Runner) reasonToStop(ctx context.Context, failedWaves int) string {
	switch {
	case ctx.Err() != nil:
		return "the batch was interrupted"
	case failedWaves >= r.Policy.Actions.FailedWaves:
		return fmt.Sprintf("the batch stopped after %d waves in a row failed at the least width", failedWaves)
	}
	return ""
}

func (r *Runner) applyWave(ctx context.Context, wave []member, consent actions.Consent) {
	var group crash.Group
	for _, m := range wave {
		group.Go(func() { m.outcome.Result = r.Apply(ctx, m.plan, consent) })
	}
	group.Wait()
}

func (r *Runner) followWave(ctx context.Context, wave []member) {
	var group crash.Group
	for _, m := range wave {
		if m.outcome.Status == data.StatusLaunched {
			group.Go(func() {
				m.outcome.Verification = r.verifier.VerifyWithin(ctx, m.plan, m.outcome.Result, r.Policy.Actions.WaveWait)
			})
		}
	}
	group.Wait()
}

func assess(wave []member) (met policy.Wave) {
	for _, m := range wave {
		switch {
		case m.outcome.providerFailed():
			met.ProviderFailures++
		case m.outcome.Status == data.StatusFailed, m.outcome.Verification.Outcome == verify.Failed:
			met.Blocking++
		case m.outcome.Verification.Outcome == verify.Pending:
			met.Unsettled++
		}
	}
	return met
}

func (o *Outcome) providerFailed() bool {
	// A cancellation is also uncertain if it went well, but its jobs could not be looked for.
	notAccepted := o.Status == data.StatusUncertain && (o.Err != nil || o.Record.Action != data.ActionCancel) || data.IsFault(o.Err, data.Throttled)
	return notAccepted || o.Verification.ProviderFailed
}
