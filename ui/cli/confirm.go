package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"headroom/data"
	"headroom/data/actions"
	"headroom/ui/internal/text"
)

// consentFlags are those that every action takes.
type consentFlags struct {
	actions.Consent
	yes, dryRun, wait bool
	// alerts is set by an action that needs the open alerts.
	alerts bool
}

func (f *consentFlags) add(command *cobra.Command) {
	command.Flags().BoolVarP(&f.yes, "yes", "y", false, "do not ask")
	command.Flags().BoolVar(&f.dryRun, "dry-run", false, "print the plan and change nothing")
	command.Flags().BoolVar(&f.Force, "force", false, "pass the checks that the plan shows as blocked")
	command.Flags().StringVar(&f.Reason, "reason", "", "why, for the journal")
}

type checkRecord struct {
	Name    string `json:"name"`
	Verdict string `json:"verdict"`
	Detail  string `json:"detail"`
}

type resultRecord struct {
	ID           *string       `json:"execution_id"`
	RetryOf      *string       `json:"retry_of"`
	Status       string        `json:"status"`
	Reason       *string       `json:"reason"`
	Action       *string       `json:"action_id"`
	Verification *string       `json:"verification"`
	Checks       []checkRecord `json:"checks"`
}

// attempt is a plan and what came of it.
type attempt struct {
	plan *actions.Plan
	actions.Outcome
}

func (t attempt) reason() string {
	if t.Verification.Detail != "" {
		return t.Detail + "; " + t.Verification.Detail
	}
	return t.Detail
}

// acting opens a project for an action.
func (a *app) acting(ctx context.Context, f *consentFlags, follow bool, act func(*connection) error) error {
	if len(a.from) > 0 {
		return errors.New("refused: an export is read-only. Use --project to act on the project itself")
	}
	c, err := a.connect(ctx, needs{writes: !f.dryRun, follow: follow && !f.dryRun, alerts: f.alerts})
	if err != nil {
		return err
	}
	defer c.close()
	for _, gap := range c.feed.View().Gaps(c.feed.Now()) {
		a.warn(gap.String())
	}
	return act(c)
}

// present shows a plan: on standard output if it is the command's result.
func (c *connection) present(f *consentFlags, title string, lines []text.Line) error {
	out := c.app.stderr
	if f.dryRun && c.app.output == "table" {
		out = c.app.stdout
	}
	return writeLines(out, append(append([]text.Line{text.Plain.Of(title)}, lines...), nil))
}

// hold returns the result of a plan that could go ahead but must not, or false
// if the operator has agreed to it.
func (c *connection) hold(ctx context.Context, f *consentFlags, verb string) (actions.Result, bool) {
	refusal := actions.Result{Status: data.StatusRefused}
	switch {
	case f.dryRun:
		return actions.Result{Status: data.StatusPlanned, Detail: "dry run: nothing was changed"}, true
	case c.readOnly:
		refusal.Detail = "Headroom is read-only (--read-only)"
	case f.yes:
	case !c.app.interactive:
		refusal.Detail = "there is no terminal to ask on: pass --yes to confirm, or --dry-run to see the plan"
	case !c.app.ask(ctx, fmt.Sprintf("%s, in %s? [y/N] ", verb, c.project)):
		refusal.Detail = "not confirmed"
	}
	return refusal, refusal.Detail != ""
}

func (a *app) ask(ctx context.Context, question string) bool {
	_, _ = fmt.Fprint(a.stderr, text.Clean(question))
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(a.stdin).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case answer := <-answers:
		return answer == "y" || answer == "yes"
	case <-ctx.Done():
		return false
	}
}

var wayFlags = []struct {
	way  actions.Way
	hint string
}{
	{actions.CancelFirst, "--cancel stops the run and its job, then relaunches"},
	{actions.Reprocess, "--reprocess sets the pipeline's force field"},
	{actions.Unblock, "`headroom unblock RUN` sets the object aside"},
	{actions.CancelJobs, "--jobs cancels the Cloud Run job too"},
}

// carryOut shows a plan, asks, applies it, and prints the result.
func (c *connection) carryOut(ctx context.Context, f *consentFlags, plan *actions.Plan) error {
	if err := c.present(f, plan.Title, c.look().Plan(plan, 0)); err != nil {
		return err
	}
	for _, way := range wayFlags {
		if plan.Offers(way.way) {
			c.app.note("Hint: " + way.hint + ".")
		}
	}
	t, held := attempt{plan: plan}, true
	if why := plan.Obstacle(f.Force); why != "" {
		if t.Result = (actions.Result{Status: data.StatusRefused, Detail: why}); plan.NeedsForce() {
			t.Detail += " (--force passes this)"
		}
	} else {
		t.Result, held = c.hold(ctx, f, plan.Verb)
	}
	if !held {
		if t.Result = c.operator.Apply(ctx, plan, f.Consent); f.wait && t.Status == data.StatusLaunched {
			c.app.note("Following " + t.Launched + "…")
			t.Verification = c.operator.Verify(ctx, plan, t.Result)
		}
	}
	return c.printResults(f, []attempt{t})
}

// printResults fails unless every action did, or would do, what was asked.
func (c *connection) printResults(f *consentFlags, attempts []attempt) error {
	a, look := c.app, c.look()
	var failure error
	warned := map[string]bool{"": true}
	for _, t := range attempts {
		if !warned[t.Warning] {
			a.warn(t.Warning)
		}
		warned[t.Warning] = true
		unsettled := t.Verification.Finding == "" || t.Verification.Finding == actions.Pending && !f.wait
		if good := t.OK() && (unsettled || t.Verification.Good()); !good && t.Status != data.StatusPlanned {
			failure = exit{exitFailed, fmt.Errorf("%s: %s", t.Status, look.Mask(t.reason()))}
		}
	}
	if len(attempts) > 1 && failure != nil {
		failure = exit{exitFailed, errors.New("not every run was launched, or seen to start")}
	}
	if a.output == "table" && len(attempts) == 1 {
		if failure != nil && !attempts[0].OK() {
			return failure
		}
		return errors.Join(writeLines(a.stdout, []text.Line{text.Plain.Of(look.Mask(attempts[0].reason()))}), failure)
	}
	columns := []text.Column[attempt]{
		plain("RETRY OF", func(t attempt) string { return data.Short(t.plan.Target()) }),
		plain("STATUS", func(t attempt) string { return string(t.Status) }),
		plain("DETAIL", func(t attempt) string { return look.Mask(t.reason()) }),
	}
	return errors.Join(emit(a, attempts, columns, func(t attempt) resultRecord {
		record := resultRecord{
			ID: orNull(t.Launched), RetryOf: orNull(t.plan.Target()), Status: string(t.Status), Reason: orNull(look.Mask(t.reason())),
			Action: orNull(t.ID), Verification: orNull(string(t.Verification.Finding)), Checks: []checkRecord{},
		}
		if !t.plan.Launches() {
			record.ID, record.RetryOf = record.RetryOf, nil
		}
		for _, check := range t.plan.Checks {
			record.Checks = append(record.Checks, checkRecord{check.Name, check.Verdict.String(), look.Mask(check.Detail)})
		}
		return record
	}), failure)
}
