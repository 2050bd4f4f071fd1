package actions

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"headroom/data"
	"headroom/data/internal/crash"
	"headroom/policy"
)

// Verdict is what a check found.
type Verdict uint8

// The verdicts, mildest first.
const (
	Passed Verdict = iota
	// Unchecked could not run. It does not block, and is never shown as passed.
	Unchecked
	Warned
	// Blocked stops the action unless it is forced.
	Blocked
	// Refused stops it whatever the operator says.
	Refused
)

func (v Verdict) String() string {
	return [...]string{"ok", "unchecked", "warning", "blocked", "refused"}[v]
}

// Way is a way through a check that blocks.
type Way uint8

// The ways through.
const (
	NoWay Way = iota
	// Reprocess sets the pipeline's own force field.
	Reprocess
	Unblock
	// CancelFirst stops the run before it is launched again.
	CancelFirst
	// CancelJobs stops a run's Cloud Run jobs with it.
	CancelJobs
)

// Check is one thing that was looked at before an action.
type Check struct {
	Name    string
	Verdict Verdict
	Detail  string
	Way     Way

	// risky warnings keep a run out of a batch unless it is forced, and
	// repeats keep it out even then.
	risky, repeat bool
}

// Fact is one line of what a plan would do.
type Fact struct{ Label, Value string }

// Plan says what an action would do. Making one changes nothing.
type Plan struct {
	Title string
	// Verb names the action on a button.
	Verb   string
	Facts  []Fact
	Checks []Check
	// Objects are those that would be moved.
	Objects []data.Object
	// Snippet is a change that only a redeploy of the workflow can make.
	Snippet string

	record data.Record
	again  func(context.Context) *Plan
	apply  func(ctx context.Context, id string) Result
	guard  func([]data.Record) error
	// basis is what must not change between showing the plan and applying it.
	basis  map[string]string
	expect expectation
}

// Target is the id of the run that the plan acts on, if any.
func (p *Plan) Target() string { return p.record.Run }

// Change says what the plan changes, beyond starting a run.
func (p *Plan) Change() string { return p.record.Change }

// Launches reports whether the plan is to start a run.
func (p *Plan) Launches() bool {
	return p.record.Action == data.ActionRetry || p.record.Action == data.ActionOverride || p.record.Action == data.ActionSubmit
}

func (p *Plan) has(verdict Verdict) bool {
	return slices.ContainsFunc(p.Checks, func(c Check) bool { return c.Verdict == verdict })
}

// NeedsForce reports whether only force stands between the plan and its action.
func (p *Plan) NeedsForce() bool { return p.has(Blocked) && !p.has(Refused) }

// Offers reports whether a check names this way through.
func (p *Plan) Offers(way Way) bool {
	return slices.ContainsFunc(p.Checks, func(c Check) bool { return c.Way == way })
}

// Obstacle says why the plan cannot go ahead, or is empty if it can.
func (p *Plan) Obstacle(force bool) string {
	for _, verdict := range []Verdict{Refused, Blocked} {
		for _, check := range p.Checks {
			if check.Verdict == verdict && (verdict == Refused || !force) {
				return check.Detail
			}
		}
	}
	return ""
}

// surprise says what stands against a fresh plan that the operator did not see.
func (p *Plan) surprise(shown *Plan) string {
	for _, check := range p.Checks {
		seen := slices.ContainsFunc(shown.Checks, func(c Check) bool { return c == check })
		if check.Verdict == Refused || check.Verdict == Blocked && !seen {
			return check.Detail
		}
	}
	for _, what := range slices.Sorted(maps.Keys(p.basis)) {
		if was, known := shown.basis[what]; known && was != p.basis[what] {
			return fmt.Sprintf("%s changed from %s to %s", what, was, p.basis[what])
		}
	}
	return ""
}

func (p *Plan) fact(label, value string) { p.Facts = append(p.Facts, Fact{label, value}) }

func (p *Plan) refuse(name, why string) *Plan {
	p.Checks = append(p.Checks, Check{Name: name, Verdict: Refused, Detail: why})
	return p
}

func (o *Operator) newPlan(verb, title string, action data.Action, again func(context.Context) *Plan) *Plan {
	p := &Plan{Title: title, Verb: verb, again: again, record: data.Record{Action: action}, basis: map[string]string{}}
	p.fact("Project", o.Project)
	return p
}

// about makes a run the plan's target.
func (p *Plan) about(run *data.Run) {
	p.record.Run = run.ID
	p.fact("Run", fmt.Sprintf("%s (%s)", run.ID, run.Outcome))
	p.aboutPipeline(run.Ref(), run.Scene)
}

func (p *Plan) aboutPipeline(ref data.WorkflowRef, scene string) {
	p.record.Workflow, p.record.Location, p.record.Scene = ref.Name, ref.Location, scene
	if scene != "" {
		scene = ", scene " + scene
	}
	p.fact("Pipeline", ref.Name+" in "+ref.Location+scene)
}

// probe is a check that calls the cloud. Its error makes it Unchecked.
type probe struct {
	name string
	run  func(context.Context) ([]Check, error)
}

// runProbes runs the probes together, each within the policy's time for a check.
func (o *Operator) runProbes(ctx context.Context, probes ...probe) []Check {
	ctx, cancel := context.WithTimeout(ctx, o.Policy.Actions.CheckTimeout)
	defer cancel()
	found := make([][]Check, len(probes))
	var group crash.Group
	for i, p := range probes {
		group.Go(func() {
			checks, err := p.run(ctx)
			if err != nil {
				detail := data.Explain(err)
				if ctx.Err() != nil {
					detail = "no answer within " + policy.FormatDuration(o.Policy.Actions.CheckTimeout)
				}
				checks = slices.DeleteFunc(checks, func(c Check) bool { return c.Verdict == Passed })
				checks = append(checks, Check{Verdict: Unchecked, Detail: detail})
			}
			for j := range checks {
				checks[j].Name = p.name
			}
			found[i] = checks
		})
	}
	group.Wait()
	return slices.Concat(found...)
}

// orPassed returns the checks, or one that passed if there are none.
func orPassed(checks []Check, detail string) []Check {
	if len(checks) == 0 {
		return []Check{{Verdict: Passed, Detail: detail}}
	}
	return checks
}
