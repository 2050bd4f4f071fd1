// Package confirm carries out plans for the commands: it shows each, asks, and
// prints what came of it.
package confirm

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"headroom/data"
	"headroom/data/actions"
	"headroom/ui/cli/internal/output"
	"headroom/ui/internal/present"
	"headroom/ui/internal/text"
)

// Flags are those that every action takes. Only launches register Wait.
type Flags struct {
	actions.Consent
	Yes, DryRun, Wait bool
}

// Register adds the flags to a set.
func (f *Flags) Register(set *pflag.FlagSet) {
	set.BoolVarP(&f.Yes, "yes", "y", false, "do not ask")
	set.BoolVar(&f.DryRun, "dry-run", false, "print the plan and change nothing")
	set.BoolVar(&f.Force, "force", false, "pass the checks that the plan shows as blocked")
	set.StringVar(&f.Reason, "reason", "", "why, for the journal")
}

// Dialog is one command's exchange with its operator.
type Dialog struct {
	Flags
	Operator *actions.Operator
	Out      *output.Printer
	// Answers is nil where there is no terminal to ask on.
	Answers io.Reader
	// Renderer gives the board as it is now.
	Renderer func() *present.Renderer
}

// WillAsk reports whether a plan that can go ahead leads to a question.
func (d *Dialog) WillAsk() bool {
	return d.Answers != nil && !d.Yes && !d.DryRun && !d.Operator.ReadOnly
}

// Ask puts a question whose default is no.
func (d *Dialog) Ask(ctx context.Context, question string) bool {
	d.Out.Prompt(question + " [y/N] ")
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(d.Answers).ReadString('\n') // no answer is no
		answers <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case answer := <-answers:
		return answer == "y" || answer == "yes"
	case <-ctx.Done():
		return false
	}
}

// show prints a plan: on standard output if it is the command's result.
func (d *Dialog) show(title string, lines []text.Line) error {
	out := d.Out.Stderr
	if d.DryRun && d.Out.Format == output.Table {
		out = d.Out.Stdout
	}
	return output.WriteLines(out, slices.Concat([]text.Line{text.Plain.Of(title)}, lines, []text.Line{nil}))
}

func refusal(why string) actions.Result {
	return actions.Result{Status: data.StatusRefused, Detail: why}
}

// agreed reports whether a plan may be applied, and otherwise gives its result.
func (d *Dialog) agreed(ctx context.Context, verb string) (otherwise actions.Result, agreed bool) {
	switch {
	case d.DryRun:
		return actions.Result{Status: data.StatusPlanned, Detail: "dry run: nothing was changed"}, false
	case d.Operator.ReadOnly:
		return refusal("Headroom is read-only (--read-only)"), false
	case d.Yes:
		return actions.Result{}, true
	case d.Answers == nil:
		return refusal("there is no terminal to ask on: pass --yes to confirm, or --dry-run to see the plan"), false
	}
	return refusal("not confirmed"), d.Ask(ctx, fmt.Sprintf("%s, in %s?", verb, d.Operator.Project))
}

var hints = []struct {
	way  actions.Way
	text string
}{
	{way: actions.CancelFirst, text: "--cancel stops the run and its job, then relaunches"},
	{way: actions.Reprocess, text: "--reprocess sets the pipeline's force field"},
	{way: actions.Unblock, text: "`headroom unblock RUN` sets the object aside"},
	{way: actions.CancelJobs, text: "--jobs cancels the run's jobs too"},
}

// CarryOut shows a plan, asks, applies it, and prints the result.
func (d *Dialog) CarryOut(ctx context.Context, plan *actions.Plan) error {
	if err := d.show(plan.Title, d.Renderer().Plan(plan, 0)); err != nil {
		return err
	}
	for _, hint := range hints {
		if plan.Offers(hint.way) {
			d.Out.Note("Hint: " + hint.text + ".")
		}
	}
	outcome := actions.Outcome{Result: d.apply(ctx, plan)}
	if d.Wait && outcome.Status == data.StatusLaunched {
		d.Out.Note("Following " + outcome.Launched + "…")
		outcome.Verification = d.Operator.Verify(ctx, plan, outcome.Result)
	}
	return d.printResults([]*actions.Plan{plan}, []actions.Outcome{outcome})
}

func (d *Dialog) apply(ctx context.Context, plan *actions.Plan) actions.Result {
	why := plan.Obstacle(d.Force)
	switch {
	case why != "" && plan.NeedsForce():
		return refusal(why + " (--force passes this)")
	case why != "":
		return refusal(why)
	}
	otherwise, agreed := d.agreed(ctx, plan.Verb)
	if !agreed {
		return otherwise
	}
	return d.Operator.Apply(ctx, plan, d.Consent)
}

// CarryOutBatch is CarryOut for a batch, whose first wave has a given width.
func (d *Dialog) CarryOutBatch(ctx context.Context, batch *actions.Batch, width int) error {
	if err := d.show("Retry "+text.Count(len(batch.Plans), "run"), d.Renderer().Batch(batch, d.Force, 0)); err != nil {
		return err
	}
	var otherwise actions.Result
	agreed := false
	if ready := batch.Ready(d.Force); ready > 0 {
		otherwise, agreed = d.agreed(ctx, "Retry "+text.Count(ready, "run"))
	}
	if !agreed {
		return d.printResults(batch.Plans, d.unsent(batch, otherwise))
	}
	outcomes, stopped := d.Operator.RunBatch(ctx, batch, actions.BatchOptions{
		Consent:  d.Consent,
		Parallel: width,
		Wait:     d.Wait,
		Report:   func(p actions.Progress) { d.Out.Note(present.Progress(p)) },
	})
	if stopped != "" {
		d.Out.Warn(stopped)
	}
	return d.printResults(batch.Plans, outcomes)
}

// unsent gives each plan its own obstacle, else the result of those that had none.
func (d *Dialog) unsent(batch *actions.Batch, ready actions.Result) []actions.Outcome {
	outcomes := make([]actions.Outcome, len(batch.Plans))
	for i, plan := range batch.Plans {
		outcomes[i].Result = ready
		if why := plan.Obstacle(d.Force); why != "" {
			outcomes[i].Result = refusal(why)
		}
	}
	return outcomes
}
