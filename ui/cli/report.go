package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"headroom/ui/cli/internal/backend"
	"headroom/ui/cli/internal/output"
	"headroom/ui/cli/internal/report"
	"headroom/ui/cli/internal/status"
)

func reportCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "report",
		Short:   "Write a shift hand-over in Markdown",
		Example: "  headroom report --demo --since 12h",
		Args:    noArguments,
		RunE: func(command *cobra.Command, _ []string) error {
			if a.out.Format != output.Table {
				return status.Usagef("a report is Markdown: for JSON or CSV, use alerts, triage and journal")
			}
			return a.list(command.Context(), backend.Options{Alerts: true}, func(s *session) error {
				return printReport(a.out, s)
			})
		},
	}
}

func printReport(out *output.Printer, s *session) error {
	records, err := s.Records()
	if err != nil {
		return err
	}
	title := cmp.Or(s.Project, "exported files")
	if s.Demo {
		title += " (DEMO)"
	}
	board := s.Watcher.Board().WithRecords(records)
	handOver := report.Report{Title: title, Renderer: s.renderer, Board: board, Records: records, Lacks: s.lacks()}
	return out.Document(handOver.Markdown())
}
