package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"headroom/data"
	"headroom/data/actions"
)

// runAction makes a command act on one run. With undoable, it also takes --undo.
func (a *app) runAction(command *cobra.Command, undoable bool, plan func(context.Context, *connection, *consentFlags, *data.Run) *actions.Plan) *cobra.Command {
	var f consentFlags
	var undo bool
	if f.add(command); undoable {
		command.Flags().BoolVar(&undo, "undo", false, "put back what was moved; name the run, or the action's id from the journal")
	}
	command.Args = arguments(1, 1)
	command.RunE = func(command *cobra.Command, args []string) error {
		if undo && a.changed("stage") {
			return usage(errors.New("--undo takes no --stage: give the action's id to choose among several"))
		}
		ctx := command.Context()
		return a.acting(ctx, &f, false, func(c *connection) error {
			if undo {
				return c.carryOut(ctx, &f, c.operator.PlanUndo(ctx, data.Action(command.Name()), args[0]))
			}
			run, err := c.find(ctx, args[0])
			if err != nil {
				return err
			}
			return c.carryOut(ctx, &f, plan(ctx, c, &f, run))
		})
	}
	return command
}

func (a *app) cancelCommand() *cobra.Command {
	var jobs bool
	command := a.runAction(&cobra.Command{
		Use: "cancel RUN", Short: "Stop a run, and offer to stop its Cloud Run jobs",
		Example: "  headroom cancel a6cecc1b\n  headroom cancel a6cecc1b --jobs --yes",
	}, false, func(ctx context.Context, c *connection, f *consentFlags, run *data.Run) *actions.Plan {
		plan := c.operator.PlanCancel(ctx, run, jobs)
		asks := a.interactive && !f.yes && !f.dryRun && !c.readOnly && !a.changed("jobs")
		if asks && plan.Offers(actions.CancelJobs) && a.ask(ctx, "The run's Cloud Run job would go on. Include it? [y/N] ") {
			return c.operator.PlanCancel(ctx, run, true)
		}
		return plan
	})
	command.Flags().BoolVar(&jobs, "jobs", false, "also cancel the run's Cloud Run jobs, which otherwise go on")
	return command
}

func (a *app) unblockCommand() *cobra.Command {
	return a.runAction(&cobra.Command{
		Use: "unblock RUN", Short: "Set aside the marker, lock or breaker that would make a retry skip",
		Example: "  headroom unblock a6cecc1b\n  headroom unblock a6cecc1b --undo",
	}, true, func(ctx context.Context, c *connection, _ *consentFlags, run *data.Run) *actions.Plan {
		return c.operator.PlanUnblock(ctx, run)
	})
}

func (a *app) rollbackCommand() *cobra.Command {
	var stage string
	command := a.runAction(&cobra.Command{
		Use: "rollback RUN", Short: "Move a failed stage's partial outputs to quarantine, and write .failed",
		Example: "  headroom rollback a6cecc1b --dry-run\n  headroom rollback a6cecc1b --undo",
	}, true, func(ctx context.Context, c *connection, _ *consentFlags, run *data.Run) *actions.Plan {
		return c.operator.PlanRollback(ctx, run, stage)
	})
	command.Flags().StringVar(&stage, "stage", "", "the stage to roll back (default: the one that went wrong)")
	return command
}
