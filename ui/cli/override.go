package cli

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"headroom/data"
	"headroom/data/actions"
	"headroom/policy"
	"headroom/ui/cli/internal/backend"
	"headroom/ui/cli/internal/config"
	"headroom/ui/cli/internal/confirm"
	"headroom/ui/cli/internal/status"
)

type overrideFlags struct {
	launchFlags
	data, job string
	revert    bool
}

func overrideCommand(a *app) *cobra.Command {
	var flags overrideFlags
	command := &cobra.Command{
		Use:   "override RUN|PIPELINE DURATION",
		Short: "Relaunch with another timeout, or change a Cloud Run job's own",
		Long: `With a RUN, relaunch it with the timeout set where its pipeline reads one. With a PIPELINE and
--data, submit a new run. With a PIPELINE and --job, change that Cloud Run job's own timeout.
A DURATION is 45m, 1h30m or bare seconds.`,
		Example: `  headroom override a6cecc1b 8h --cancel --wait
  headroom override upsell-features-pipeline 1h --data @argument.json
  headroom override usd-assembly-pipeline 45m --job replicator-job
  headroom override usd-assembly-pipeline --revert --job replicator-job`,
		Args:              arguments(1, 2),
		ValidArgsFunction: completePipelines(a),
		RunE: func(command *cobra.Command, args []string) error {
			if err := flags.parse(command, args[1:], a.stdin); err != nil {
				return err
			}
			ctx := command.Context()
			return a.act(ctx, flags.Flags, backend.Options{}, func(s *session, dialog *confirm.Dialog) error {
				plan, err := flags.plan(ctx, s, args[0])
				if err != nil {
					return err
				}
				return dialog.CarryOut(ctx, plan)
			})
		},
	}
	flags.register(command)
	set := command.Flags()
	set.StringVar(&flags.data, "data", "",
		"the argument of a manual submission: `JSON`, @FILE, or @- for standard input")
	set.StringVar(&flags.job, "job", "", "the Cloud Run job whose own timeout to change")
	set.BoolVar(&flags.revert, "revert", false, "with --job, restore the original timeout")
	set.StringVar(&flags.request.Stage, "stage", "", "the stage whose timeout it is (default: the one that ran out)")
	return command
}

// parse fills the request from the flags and the DURATION, if one is given.
func (f *overrideFlags) parse(command *cobra.Command, duration []string, stdin io.Reader) (err error) {
	submits := command.Flags().Changed("data")
	switch {
	case submits && f.job != "":
		return status.Usagef("--data submits a run and --job changes a job: choose one")
	case f.revert && (f.job == "" || len(duration) > 0):
		return status.Usagef("--revert goes with --job, in place of the DURATION")
	case f.revert:
		return nil
	case len(duration) == 0:
		return status.Usagef("the DURATION is missing: %s", command.UseLine())
	}
	if submits {
		f.request.Argument, err = readArgument(f.data, stdin)
		if err != nil {
			return err
		}
	}
	f.request.Timeout, err = parseTimeout(duration[0])
	return err
}

// parseTimeout tells what is no duration from one that is refused.
func parseTimeout(text string) (time.Duration, error) {
	if _, err := policy.ParseDuration(text); err != nil {
		return 0, status.Usage(err)
	}
	timeout, err := policy.ParseTimeout(text)
	if err != nil {
		return 0, fmt.Errorf("refused: %w", err)
	}
	return timeout, nil
}

func readArgument(value string, stdin io.Reader) (data.Argument, error) {
	content, err := contentOf(value, stdin)
	if err != nil {
		return "", fmt.Errorf("--data: %w", err)
	}
	content, _, err = transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), content)
	argument := data.Argument(strings.TrimSpace(string(content)))
	if err != nil || !strings.HasPrefix(string(argument), "{") || !argument.Valid() {
		return "", status.Usagef(
			`--data must be one JSON object of at most 1 MiB, as in '{"bundle_tier": "pro"}', or @FILE`)
	}
	return argument, nil
}

// contentOf reads @FILE or @-, and takes anything else as it is.
func contentOf(value string, stdin io.Reader) ([]byte, error) {
	path, isFile := strings.CutPrefix(value, "@")
	switch {
	case path == "-":
		return config.ReadSmall(stdin)
	case isFile:
		return config.ReadSmallFile(path)
	}
	return []byte(value), nil
}

func (f *overrideFlags) plan(ctx context.Context, s *session, subject string) (*actions.Plan, error) {
	if f.job == "" && f.request.Argument == "" {
		return f.planRelaunch(ctx, s, subject)
	}
	workflow, err := s.FindWorkflow(subject)
	if err != nil {
		return nil, err
	}
	if f.job != "" {
		return s.Operator.PlanJobOverride(ctx,
			actions.JobOverride{Workflow: workflow, Job: f.job, Timeout: f.request.Timeout}), nil
	}
	f.request.Workflow = workflow
	return s.Operator.PlanLaunch(ctx, f.request), nil
}

func (f *overrideFlags) planRelaunch(ctx context.Context, s *session, reference string) (*actions.Plan, error) {
	run, err := s.FindRun(ctx, reference)
	if err == nil {
		f.request.Run = run
		return s.Operator.PlanLaunch(ctx, f.request), nil
	}
	if _, unknown := backend.PipelineName(reference, pipelineNames(s.Policy)); unknown == nil {
		return nil, status.Usagef("%s is a pipeline, not a run: add --data to submit a run, or --job to change a job",
			reference)
	}
	return nil, err
}
