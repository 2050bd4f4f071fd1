package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"headroom/alerts"
	"headroom/data"
	"headroom/policy"
	"headroom/ui/internal/present"
	"headroom/ui/internal/text"
)

type showRecord struct {
	runRecord
	Step     *string     `json:"step"`
	Revision *string     `json:"revision"`
	Argument *string     `json:"argument"`
	Result   *string     `json:"result"`
	Error    *string     `json:"error"`
	Category *string     `json:"error_category"`
	Payload  *string     `json:"error_payload"`
	Jobs     []jobRecord `json:"jobs"`
}

func newShowRecord(look *present.Look, run *data.Run) showRecord {
	record := showRecord{
		runRecord: newRunRecord(look, run), Step: orNull(run.Step), Revision: orNull(run.Revision), Jobs: []jobRecord{},
		Argument: ifKnown(look.Mask(run.Argument), run.HasArgument), Result: ifKnown(look.Mask(run.Result), run.HasResult),
		Payload: orNull(look.Mask(cmp.Or(run.ErrorPayload, run.ErrorContext))),
	}
	failure := run.OwnFailure()
	if failure.Message == "" && run.Broken() {
		failure = run.Failure(nil)
	}
	record.Error, record.Category = orNull(look.Mask(failure.Message)), ifKnown(string(failure.Category), failure.Message != "")
	for i := range run.Jobs {
		record.Jobs = append(record.Jobs, newJobRecord(look, alerts.Row{Run: run, Job: &run.Jobs[i]}))
	}
	return record
}

// withRun runs a command that looks at one run.
func (a *app) withRun(ctx context.Context, n needs, reference string, use func(*connection, *present.Look, *data.Run) error) error {
	return a.listing(ctx, n, func(c *connection, look *present.Look) error {
		run, err := c.find(ctx, reference)
		if err != nil {
			return err
		}
		look.Logs = c.source.View().Logs // a run outside the window has a read of its own
		return use(c, look, run)
	})
}

func (a *app) showCommand() *cobra.Command {
	return &cobra.Command{
		Use: "show RUN", Short: "Show one run with its jobs, argument, result and error", Args: arguments(1, 1),
		Long:    "Show one run. RUN is an id, a unique prefix of one, or a full resource name.",
		Example: "  headroom show a6cecc1b\n  headroom show a6cecc1b -o json --reveal",
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			return a.withRun(ctx, needs{}, args[0], func(c *connection, look *present.Look, run *data.Run) error {
				switch a.output {
				case "json":
					return writeJSON(a, newShowRecord(look, run))
				case "csv":
					return emit(a, []*data.Run{run}, nil, func(run *data.Run) showRecord { return newShowRecord(look, run) })
				}
				look.History = alerts.NewHistory(look.Snapshot)
				evidence := present.Evidence{
					Markers: present.Got(c.source.Markers(ctx, run)), Launches: present.Got(c.source.Launches(ctx, run)), Related: look.SameScene(run),
				}
				return writeLines(a.stdout, look.Run(run, evidence, 0))
			})
		},
	}
}

type logRecord struct {
	Time           *string `json:"time"`
	Severity       string  `json:"severity"`
	CloudExecution *string `json:"cloud_run_execution"`
	Message        string  `json:"message"`
}

func (a *app) logsCommand() *cobra.Command {
	var follow bool
	var severity, search string
	command := &cobra.Command{
		Use: "logs RUN", Short: "Print the log lines of a run and its Cloud Run jobs", Args: arguments(1, 1),
		Example: "  headroom logs a6cecc1b --severity warning\n  headroom logs a6cecc1b --follow",
	}
	command.Flags().BoolVarP(&follow, "follow", "f", false, "keep printing new lines; with -o json, as JSON Lines")
	command.Flags().StringVar(&severity, "severity", "DEFAULT", "the least severity to print")
	command.Flags().StringVar(&search, "search", "", "print only lines that hold this text")
	complete(command, "severity", data.Severities()...)
	command.RunE = func(command *cobra.Command, args []string) error {
		if severity = strings.ToUpper(severity); !slices.Contains(data.Severities(), severity) {
			return usage(fmt.Errorf("--severity cannot be %q: %s", severity, policy.Suggest("", data.Severities())))
		} else if follow && a.output == "csv" {
			return usage(fmt.Errorf("--follow cannot write CSV: use -o json"))
		}
		ctx := command.Context()
		return a.withRun(ctx, needs{lines: true, follow: follow}, args[0], func(c *connection, look *present.Look, run *data.Run) error {
			show := func(entries []data.Entry) error {
				return a.printLog(look, follow, slices.DeleteFunc(slices.Clone(entries), func(e data.Entry) bool {
					return !e.AtLeast(severity) || !strings.Contains(strings.ToLower(look.Mask(e.Text)), strings.ToLower(search))
				}))
			}
			lines, err := c.source.Logs(ctx, run)
			for _, note := range lines.Notes {
				a.warn(note)
			}
			if look.Logs.Err = cmp.Or(look.Logs.Err, err); !follow || err != nil {
				return show(lines.Entries)
			}
			more := c.source.FollowLogs(ctx, run, lines)
			for err = show(lines.Entries); err == nil; {
				entries, open := <-more
				if !open {
					break
				}
				err = show(lines.Add(entries))
			}
			return err
		})
	}
	return command
}

func (a *app) printLog(look *present.Look, streaming bool, entries []data.Entry) error {
	record := func(e data.Entry) logRecord {
		return logRecord{instant(e.Time), e.Severity, orNull(e.CloudExecution), look.Mask(e.Text)}
	}
	if a.output != "table" && !streaming {
		return emit(a, entries, nil, record)
	}
	var lines []text.Line
	for _, entry := range entries {
		if a.output == "table" {
			label, body := look.LogLine(&entry, "2006-01-02 15:04:05 MST ")
			lines = append(lines, text.Join(label, body))
		} else if err := writeJSON(a, record(entry)); err != nil {
			return err
		}
	}
	return writeLines(a.stdout, lines)
}
