package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"headroom/alerts"
	"headroom/data"
	"headroom/data/actions"
	"headroom/ui/internal/present"
	"headroom/ui/internal/text"
)

// launchFlags are those of retry and override.
type launchFlags struct {
	consentFlags
	request actions.Launch
}

func (f *launchFlags) add(command *cobra.Command) {
	f.consentFlags.add(command)
	command.Flags().BoolVar(&f.wait, "wait", false, "follow the new run until it shows what happened")
	command.Flags().BoolVar(&f.request.Reprocess, "reprocess", false, "set the pipeline's force field, such as force_reprocess")
	command.Flags().BoolVar(&f.request.CancelFirst, "cancel", false, "if the run is active, cancel it and its Cloud Run job first")
}

func (a *app) retryCommand() *cobra.Command {
	var f launchFlags
	var filterText string
	var parallel int
	command := &cobra.Command{
		Use: "retry RUN...", Short: "Launch a new run with the same argument", Args: arguments(0, math.MaxInt),
		Long:    "Launch a new run with the same argument. Several runs, or --filter, make a batch, which goes\nout in waves and never launches a run that has been retried before.",
		Example: "  headroom retry a6cecc1b --wait\n  headroom retry --filter 'is:broken category:retryable' --dry-run",
	}
	f.add(command)
	addFilter(command, &filterText)
	command.Flags().IntVar(&parallel, "parallel", 0, "width of a batch's first wave; 1 is serial (default 4)")
	command.RunE = func(command *cobra.Command, args []string) error {
		filter, err := parseFilter(filterText)
		switch {
		case err != nil:
			return err
		case (len(args) == 0) == filter.Empty():
			return usage(errors.New("name the runs to retry, or give --filter, but not both"))
		case f.request.CancelFirst && len(args) != 1:
			return usage(errors.New("--cancel takes one run at a time, since it stops work in progress"))
		case a.changed("parallel") && parallel < 1:
			return usage(errors.New("--parallel must be at least 1"))
		}
		ctx := command.Context()
		return a.acting(ctx, &f.consentFlags, f.wait || len(args) != 1, func(c *connection) error {
			requests, err := c.launchesOf(ctx, args, filter, f.request)
			if err != nil {
				return err
			} else if len(args) > 0 && len(requests) == 1 {
				return c.carryOut(ctx, &f.consentFlags, c.operator.PlanLaunch(ctx, requests[0]))
			}
			return c.carryOutBatch(ctx, &f.consentFlags, c.operator.PlanBatch(ctx, requests), cmp.Or(parallel, c.policy.Actions.Parallel))
		})
	}
	return command
}

// launchesOf resolves every reference first, so that a typo launches nothing.
func (c *connection) launchesOf(ctx context.Context, references []string, filter alerts.Filter, like actions.Launch) (requests []actions.Launch, err error) {
	var runs []*data.Run
	if look := c.look(); len(references) == 0 {
		board := alerts.NewBoard(look.Snapshot, alerts.Layout{Key: alerts.ByAge, Reversed: true})
		for _, row := range board.Select(filter, false, look.Now).At(look.Now, nil).All() {
			runs = append(runs, row.Run)
		}
		if len(runs) == 0 && len(look.Gaps(look.Now)) > 0 {
			return nil, errors.New("no run matches the filter, but the board is incomplete")
		}
	}
	for _, reference := range references {
		run, err := c.find(ctx, reference)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(runs, func(other *data.Run) bool { return other.ID == run.ID }) {
			runs = append(runs, run)
		}
	}
	for _, like.Run = range runs {
		requests = append(requests, like)
	}
	return requests, nil
}

func (c *connection) carryOutBatch(ctx context.Context, f *consentFlags, batch *actions.Batch, parallel int) error {
	if err := c.present(f, "Retry "+text.Count(len(batch.Plans), "run"), c.look().Batch(batch, f.Force, 0)); err != nil {
		return err
	}
	var result actions.Result
	held := true
	if ready := batch.Ready(f.Force); ready > 0 {
		result, held = c.hold(ctx, f, fmt.Sprintf("Retry %s", text.Count(ready, "run")))
	}
	attempts := make([]attempt, len(batch.Plans))
	for i, plan := range batch.Plans {
		attempts[i] = attempt{plan, actions.Outcome{Result: result}}
		if why := plan.Obstacle(f.Force); why != "" {
			attempts[i].Result = actions.Result{Status: data.StatusRefused, Detail: why}
		}
	}
	if !held {
		outcomes, stopped := c.operator.RunBatch(ctx, batch, actions.BatchOptions{
			Consent: f.Consent, Parallel: parallel, Wait: f.wait, Report: func(p actions.Progress) { c.app.note(present.Progress(p)) },
		})
		for i := range outcomes {
			attempts[i].Outcome = outcomes[i]
		}
		if stopped != "" {
			c.app.warn(stopped)
		}
	}
	return c.printResults(f, attempts)
}
