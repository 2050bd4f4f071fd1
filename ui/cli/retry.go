package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"headroom/alerts"
	"headroom/data"
	"headroom/data/actions"
	"headroom/ui/cli/internal/backend"
	"headroom/ui/cli/internal/confirm"
	"headroom/ui/cli/internal/status"
)

// launchFlags are those of retry and override.
type launchFlags struct {
	confirm.Flags
	request actions.Launch
}

func (f *launchFlags) register(command *cobra.Command) {
	set := command.Flags()
	f.Register(set)
	set.BoolVar(&f.Wait, "wait", false, "follow the new run until it shows what happened")
	set.BoolVar(&f.request.Reprocess, "reprocess", false, "set the pipeline's force field, such as force_reprocess")
	set.BoolVar(&f.request.CancelFirst, "cancel", false, "if the run is active, cancel it and its jobs first")
}

type retryFlags struct {
	launchFlags
	filter   string
	parallel int
}

func retryCommand(a *app) *cobra.Command {
	var flags retryFlags
	command := &cobra.Command{
		Use:   "retry RUN...",
		Short: "Launch a new run with the same argument",
		Long: `Launch a new run with the same argument. Several runs, or --filter, make a batch, which goes
out in waves and never launches a run that has been retried before.`,
		Example: `  headroom retry a6cecc1b --wait
  headroom retry --filter 'is:broken category:retryable' --dry-run`,
		Args: cobra.ArbitraryArgs,
		RunE: func(command *cobra.Command, references []string) error {
			if command.Flags().Changed("parallel") && flags.parallel < 1 {
				return status.Usagef("--parallel must be at least 1")
			}
			return retry(command.Context(), a, flags, references)
		},
	}
	flags.register(command)
	addFilter(command, &flags.filter)
	command.Flags().IntVar(&flags.parallel, "parallel", 0, "width of a batch's first wave; 1 is serial (default 4)")
	return command
}

func retry(ctx context.Context, a *app, flags retryFlags, references []string) error {
	filter, err := parseFilter(flags.filter)
	byName, byFilter := len(references) > 0, !filter.Empty()
	switch {
	case err != nil:
		return err
	case byName == byFilter:
		return status.Usagef("name the runs to retry, or give --filter, but not both")
	case flags.request.CancelFirst && len(references) != 1:
		return status.Usagef("--cancel takes one run at a time, since it stops work in progress")
	}
	// A batch follows its runs to choose each wave's width.
	options := backend.Options{Follow: len(references) != 1}
	return a.act(ctx, flags.Flags, options, func(s *session, dialog *confirm.Dialog) error {
		runs, err := namedRuns(ctx, s, references)
		if byFilter {
			runs, err = matchingRuns(s, filter)
		}
		if err != nil {
			return err
		}
		requests := retriesOf(runs, flags.request)
		if byName && len(requests) == 1 {
			return dialog.CarryOut(ctx, s.Operator.PlanLaunch(ctx, requests[0]))
		}
		return dialog.CarryOutBatch(ctx, s.Operator.PlanBatch(ctx, requests),
			cmp.Or(flags.parallel, s.Policy.Actions.Parallel))
	})
}

// namedRuns resolves every reference first, so that a typo launches nothing.
func namedRuns(ctx context.Context, s *session, references []string) (runs []*data.Run, err error) {
	for _, reference := range references {
		run, err := s.FindRun(ctx, reference)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(runs, func(other *data.Run) bool { return other.ID == run.ID }) {
			runs = append(runs, run)
		}
	}
	return runs, nil
}

// matchingRuns lists the oldest first.
func matchingRuns(s *session, filter alerts.Filter) (runs []*data.Run, err error) {
	oldestFirst := alerts.Layout{Key: alerts.ByAge, Reversed: true}
	for _, row := range rowsOf(s, selectBoard(s, oldestFirst, filter)) {
		runs = append(runs, row.Run)
	}
	if len(runs) == 0 && len(s.renderer.Gaps(s.renderer.Now)) > 0 {
		return nil, errors.New("no run matches the filter, but the board is incomplete")
	}
	return runs, nil
}

func retriesOf(runs []*data.Run, request actions.Launch) (requests []actions.Launch) {
	for _, run := range runs {
		request.Run = run
		requests = append(requests, request)
	}
	return requests
}
