package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"headroom/alerts"
	"headroom/data"
	"headroom/policy"
	"headroom/ui/internal/present"
	"headroom/ui/internal/text"
)

type runRecord struct {
	ID         string   `json:"execution_id"`
	Workflow   *string  `json:"workflow"`
	Location   *string  `json:"location"`
	Scene      *string  `json:"scene_id"`
	State      string   `json:"state"`
	Outcome    string   `json:"outcome"`
	Start      *string  `json:"start_time"`
	Elapsed    *float64 `json:"elapsed_seconds"`
	Ratio      *float64 `json:"usage_ratio"`
	Level      string   `json:"level"`
	RetryOf    *string  `json:"retry_of"`
	MendedBy   *string  `json:"mended_by"`
	Unverified bool     `json:"unverified"`
}

type jobRecord struct {
	ID            *string  `json:"execution_id"`
	Workflow      *string  `json:"workflow"`
	Job           string   `json:"job"`
	Stage         string   `json:"stage"`
	Scene         *string  `json:"scene_id"`
	State         string   `json:"state"`
	Start         *string  `json:"start_time"`
	Elapsed       float64  `json:"elapsed_seconds"`
	Timeout       float64  `json:"timeout_seconds"`
	Source        string   `json:"timeout_source"`
	PolicyTimeout *float64 `json:"policy_timeout_seconds"`
	Ratio         float64  `json:"usage_ratio"`
	Level         string   `json:"level"`
	Wait          float64  `json:"wait_seconds"`
	Unconfirmed   bool     `json:"unconfirmed"`
}

func runID(run *data.Run) *string {
	if run == nil || run.Detached {
		return nil
	}
	return &run.ID
}

func newRunRecord(look *present.Look, run *data.Run) runRecord {
	judgement := alerts.Judge(look.Policy, alerts.Row{Run: run}, look.Now)
	elapsed, known := run.Elapsed(look.Now)
	return runRecord{
		ID: run.ID, Workflow: orNull(run.Workflow), Location: orNull(run.Location), Scene: orNull(run.Scene),
		State: string(run.State), Outcome: run.Outcome.String(), Start: instant(run.Start), Elapsed: ifKnown(elapsed.Seconds(), known),
		Ratio: ifKnown(judgement.Ratio, judgement.Known), Level: judgement.Level.String(),
		RetryOf: orNull(run.RetryOf), MendedBy: runID(look.MendedBy(run, nil)), Unverified: run.Unverified,
	}
}

func newJobRecord(look *present.Look, row alerts.Row) jobRecord {
	job, usage := row.Job, alerts.JobUsage(look.Policy, row.Job, look.Now)
	return jobRecord{
		ID: runID(row.Run), Workflow: orNull(row.Run.Workflow), Job: job.Name, Stage: job.Stage, Scene: orNull(job.Scene),
		State: job.State.String(), Start: instant(job.Start), Elapsed: usage.Elapsed.Seconds(), Timeout: job.Timeout.Seconds(),
		Source: job.Source.String(), PolicyTimeout: orNull(job.PolicyTimeout.Seconds()), Ratio: usage.Ratio, Level: usage.Level.String(),
		Wait: job.Wait.Seconds(), Unconfirmed: usage.Live && look.Unconfirmed(row.Run, look.Now),
	}
}

type listFlags struct {
	filter, sort string
	jobs         bool
}

func parseFilter(text string) (alerts.Filter, error) {
	filter, err := alerts.ParseFilter(text)
	if err != nil {
		return filter, usage(fmt.Errorf("--filter: %w", err))
	}
	return filter, nil
}

func sortKeys() (names []string) {
	for _, key := range alerts.SortKeys() {
		names = append(names, string(key))
	}
	return names
}

func (a *app) boardCommand(command *cobra.Command, f listFlags) *cobra.Command {
	command.Args = arguments(0, 0)
	command.RunE = func(command *cobra.Command, _ []string) error { return a.listRuns(command.Context(), f) }
	addFilter(command, &f.filter)
	command.Flags().StringVar(&f.sort, "sort", string(alerts.ByUrgency), policy.Suggest("", sortKeys()))
	complete(command, "sort", sortKeys()...)
	return command
}

func (a *app) runsCommand() *cobra.Command {
	return a.boardCommand(&cobra.Command{
		Use: "runs", Short: "List the runs in the window, skipped ones included",
		Example: "  headroom runs --demo --filter 'outcome:failed'\n  headroom runs --from executions.json -o csv",
	}, listFlags{})
}

func (a *app) jobsCommand() *cobra.Command {
	return a.boardCommand(&cobra.Command{
		Use: "jobs", Short: "List the jobs in the window, each against its timeout",
		Example: "  headroom jobs --demo --filter 'state:running ratio>0.8' -o json",
	}, listFlags{jobs: true})
}

func (a *app) listRuns(ctx context.Context, f listFlags) error {
	filter, err := parseFilter(f.filter)
	if err != nil {
		return err
	}
	if f.sort = cmp.Or(f.sort, string(alerts.ByUrgency)); !slices.Contains(sortKeys(), f.sort) {
		return usage(notAChoice("--sort", f.sort, sortKeys()))
	}
	return a.listing(ctx, needs{}, func(_ *connection, look *present.Look) error {
		board := alerts.NewBoard(look.Snapshot, alerts.Layout{Jobs: f.jobs, Key: alerts.SortKey(f.sort)})
		if a.output == "table" && len(look.Ticking) > 0 {
			look.History = alerts.NewHistory(look.Snapshot)
		}
		rows := board.Select(filter, false, look.Now).At(look.Now, look.History).All()
		if f.jobs {
			return emit(a, rows, look.BoardColumns(true), func(row alerts.Row) jobRecord { return newJobRecord(look, row) })
		}
		err := emit(a, rows, look.BoardColumns(false), func(row alerts.Row) runRecord { return newRunRecord(look, row.Run) })
		if unverified := slices.DeleteFunc(rows, func(row alerts.Row) bool { return !row.Run.Unverified }); len(unverified) > 0 {
			a.warn(fmt.Sprintf("%s unverified: Google says SUCCEEDED, but the result was not seen, and may hide a failure or a skip", text.Count(len(unverified), "run")))
		}
		return err
	})
}
