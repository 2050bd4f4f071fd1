package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"headroom/data"
	"headroom/data/actions"
	"headroom/policy"
)

type overrideFlags struct {
	launchFlags
	data, job string
	revert    bool
}

func (a *app) overrideCommand() *cobra.Command {
	var f overrideFlags
	command := &cobra.Command{
		Use: "override RUN|PIPELINE DURATION", Short: "Relaunch with another timeout, or change a Cloud Run job's own", Args: arguments(1, 2),
		Long: "With a RUN, relaunch it with the timeout set where its pipeline reads one. With a PIPELINE and\n" +
			"--data, submit a new run. With a PIPELINE and --job, change that Cloud Run job's own timeout.\nA DURATION is 45m, 1h30m or bare seconds.",
		Example: `  headroom override a6cecc1b 8h --cancel --wait
  headroom override upsell-features-pipeline 1h --data @argument.json
  headroom override usd-assembly-pipeline 45m --job replicator-job
  headroom override usd-assembly-pipeline --revert --job replicator-job`,
		ValidArgsFunction: a.completePipelines,
	}
	f.add(command)
	command.Flags().StringVar(&f.data, "data", "", "the argument of a manual submission: `JSON`, @FILE, or @- for standard input")
	command.Flags().StringVar(&f.job, "job", "", "the Cloud Run job whose own timeout to change")
	command.Flags().BoolVar(&f.revert, "revert", false, "with --job, restore the original timeout")
	command.Flags().StringVar(&f.request.Stage, "stage", "", "the stage whose timeout it is (default: the one that ran out)")
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		switch manual := a.changed("data"); {
		case manual && f.job != "":
			return usage(errors.New("--data submits a run and --job changes a job: choose one"))
		case f.revert && (f.job == "" || len(args) > 1):
			return usage(errors.New("--revert goes with --job, in place of the DURATION"))
		case !f.revert && len(args) < 2:
			return usage(fmt.Errorf("the DURATION is missing: %s", command.UseLine()))
		case manual:
			if f.request.Argument, err = a.readArgument(f.data); err != nil {
				return err
			}
		}
		if !f.revert {
			if f.request.Timeout, err = timeoutArgument(args[1]); err != nil {
				return err
			}
		}
		ctx := command.Context()
		return a.acting(ctx, &f.consentFlags, f.wait, func(c *connection) error {
			plan, err := c.planOverride(ctx, &f, args[0])
			if err != nil {
				return err
			}
			return c.carryOut(ctx, &f.consentFlags, plan)
		})
	}
	return command
}

// timeoutArgument tells what is no duration from one that is refused.
func timeoutArgument(text string) (time.Duration, error) {
	if _, err := policy.ParseDuration(text); err != nil {
		return 0, usage(err)
	}
	timeout, err := policy.ParseTimeout(text)
	if err != nil {
		return 0, fmt.Errorf("refused: %w", err)
	}
	return timeout, nil
}

func (a *app) readArgument(value string) (_ data.Argument, err error) {
	content := []byte(value)
	if path, isFile := strings.CutPrefix(value, "@"); path == "-" {
		content, err = io.ReadAll(io.LimitReader(a.stdin, policy.MaxFileSize+1))
	} else if isFile {
		content, err = readSmall(path)
	}
	if err != nil {
		return "", fmt.Errorf("--data: %w", err)
	}
	content, _, err = transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), content)
	argument := data.Argument(strings.TrimSpace(string(content)))
	if err != nil || !strings.HasPrefix(string(argument), "{") || !argument.Valid() {
		return "", usage(errors.New(`--data must be one JSON object of at most 1 MiB, as in '{"bundle_tier": "pro"}', or @FILE`))
	}
	return argument, nil
}

func (c *connection) planOverride(ctx context.Context, f *overrideFlags, subject string) (*actions.Plan, error) {
	request := f.request
	ref, notDeployed := c.workflow(subject)
	var err error
	switch {
	case f.job != "":
		if err = notDeployed; err == nil {
			return c.operator.PlanJobOverride(ctx, actions.JobOverride{Workflow: ref, Job: f.job, Timeout: request.Timeout}), nil
		}
	case request.Argument != "":
		request.Workflow, err = ref, notDeployed
	default:
		if request.Run, err = c.find(ctx, subject); err != nil && slices.ContainsFunc(c.policy.Pipelines, func(p policy.Pipeline) bool { return p.Name == ref.Name }) {
			err = usage(fmt.Errorf("%s is a pipeline, not a run: add --data to submit a run, or --job to change a job", subject))
		}
	}
	if err != nil {
		return nil, err
	}
	return c.operator.PlanLaunch(ctx, request), nil
}

// pipelineName lets the common suffix of a name be left out.
func pipelineName(given string, names []string) (string, error) {
	for _, name := range []string{given, given + "-pipeline"} {
		if slices.Contains(names, name) {
			return name, nil
		}
	}
	return "", fmt.Errorf("there is no pipeline %q: %s", given, policy.Suggest(given, names))
}

// workflow finds a deployed workflow by name.
func (c *connection) workflow(given string) (data.WorkflowRef, error) {
	view := c.feed.View()
	if len(view.Workflows) == 0 && len(c.locations) == 1 { // listing them needs a role that launching does not
		return data.WorkflowRef{Location: c.locations[0], Name: given}, nil
	}
	var names, locations []string
	for _, workflow := range view.Workflows {
		names = append(names, workflow.Name)
	}
	name, err := pipelineName(given, names)
	if err != nil {
		return data.WorkflowRef{}, err
	}
	for _, workflow := range view.Workflows {
		if workflow.Name == name {
			locations = append(locations, workflow.Location)
		}
	}
	if len(locations) > 1 {
		return data.WorkflowRef{}, fmt.Errorf("%s is deployed in %s: choose one with --location", name, strings.Join(locations, " and "))
	}
	return data.WorkflowRef{Location: locations[0], Name: name}, nil
}
