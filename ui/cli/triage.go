package cli

import (
	"github.com/spf13/cobra"

	"headroom/alerts"
	"headroom/ui/internal/present"
)

type triageRecord struct {
	Workflow *string  `json:"workflow"`
	Job      *string  `json:"job"`
	Kind     string   `json:"kind"`
	Category string   `json:"category"`
	Cause    string   `json:"cause"`
	Count    int      `json:"count"`
	Runs     []string `json:"execution_ids"`
	Advice   string   `json:"advice"`
	Mended   int      `json:"mended"`
	First    *string  `json:"first_time"`
	Last     *string  `json:"last_time"`
	Scenes   []string `json:"scenes"`
}

func newTriageRecord(g *alerts.Group) triageRecord {
	ids := []string{}
	for _, run := range g.Runs(false) {
		ids = append(ids, run.ID)
	}
	return triageRecord{
		orNull(g.Workflow), orNull(g.Job), string(g.Kind), string(g.Category), g.Cause, len(g.Members), ids, g.Advice,
		g.Mended, instant(g.First()), instant(g.Last()), g.Scenes(),
	}
}

func (a *app) triageCommand() *cobra.Command {
	var filterText string
	command := &cobra.Command{
		Use: "triage", Short: "Group failures by pipeline, job and cause, with advice", Args: arguments(0, 0),
		Example: "  headroom triage --demo --since 2h",
		RunE: func(command *cobra.Command, _ []string) error {
			filter, err := parseFilter(filterText)
			if err != nil {
				return err
			}
			return a.listing(command.Context(), needs{}, func(_ *connection, look *present.Look) error {
				columns := append(look.TriageColumns(), plain("ADVICE", func(g *alerts.Group) string { return g.Advice }))
				return emit(a, alerts.Triage(look.Snapshot, filter, look.Now), columns, newTriageRecord)
			})
		},
	}
	addFilter(command, &filterText)
	return command
}
