package actions

import (
	"context"
	"fmt"
	"slices"

	"headroom/data"
	"headroom/data/internal/crash"
	"headroom/policy"
)

// probe is a check that calls the cloud. Its error makes it Unchecked.
type probe struct {
	name string
	run  func(context.Context) ([]Check, error)
}

// required makes a probe's error block the action. The question says what
// could then not be checked.
func (o *Operator) required(p probe, question string) probe {
	return probe{name: p.name, run: func(ctx context.Context) ([]Check, error) {
		checks, err := p.run(ctx)
		if err == nil {
			return checks, nil
		}
		detail := fmt.Sprintf("it could not be checked %s: %s", question, o.whyUnanswered(ctx, err))
		return append(withoutPassed(checks), unansweredBlock(detail)), nil
	}}
}

func unansweredBlock(detail string) Check {
	return Check{Verdict: Blocked, Detail: detail, unanswered: true, mayDuplicate: true}
}

// runProbes runs the probes together, each within the policy's time for a check.
func (o *Operator) runProbes(ctx context.Context, probes ...probe) []Check {
	ctx, cancel := context.WithTimeout(ctx, o.Policy.Actions.CheckTimeout)
	defer cancel()
	found := make([][]Check, len(probes))
	var group crash.Group
	for i, p := range probes {
		group.Go(func() { found[i] = o.runProbe(ctx, p) })
	}
	group.Wait()
	return slices.Concat(found...)
}

func (o *Operator) runProbe(ctx context.Context, p probe) []Check {
	checks, err := p.run(ctx)
	if err != nil {
		checks = append(withoutPassed(checks), Check{Verdict: Unchecked, Detail: o.whyUnanswered(ctx, err)})
	}
	for i := range checks {
		checks[i].Name = p.name
	}
	return checks
}

func (o *Operator) whyUnanswered(ctx context.Context, err error) string {
	if ctx.Err() != nil && !data.Rejected(err) {
		return "no answer within " + policy.FormatDuration(o.Policy.Actions.CheckTimeout)
	}
	return data.Explain(err)
}

func withoutPassed(checks []Check) []Check {
	return slices.DeleteFunc(checks, func(c Check) bool { return c.Verdict == Passed })
}

// orPassed returns the checks, or one that passed if there are none.
func orPassed(checks []Check, detail string) []Check {
	if len(checks) == 0 {
		return []Check{{Verdict: Passed, Detail: detail}}
	}
	return checks
}
