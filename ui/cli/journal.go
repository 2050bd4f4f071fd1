package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"headroom/data"
	"headroom/ui/internal/present"
)

type journalRecord struct {
	ID           string  `json:"id"`
	Time         *string `json:"time"`
	Who          string  `json:"who"`
	Action       string  `json:"action"`
	Status       string  `json:"status"`
	Workflow     *string `json:"workflow"`
	Scene        *string `json:"scene_id"`
	Job          *string `json:"job"`
	Run          *string `json:"run"`
	Launched     *string `json:"launched"`
	ArgumentHash *string `json:"argument_sha256"`
	Change       *string `json:"change"`
	Reason       *string `json:"reason"`
	Forced       bool    `json:"forced"`
	Result       *string `json:"result"`
}

// records returns the window's actions, from the local journal and its mirror.
func (c *connection) records(look *present.Look) ([]data.Record, error) {
	if c.operator == nil {
		return look.Records, nil
	}
	records, err := c.operator.Records()
	return slices.DeleteFunc(records, func(r data.Record) bool {
		return look.Now.Sub(r.Time) > look.Window && r.Until.Before(look.Now)
	}), err
}

func (a *app) journalCommand() *cobra.Command {
	return &cobra.Command{
		Use: "journal", Short: "List what operators did, here and on other machines", Args: arguments(0, 0),
		Example: "  headroom journal --since 7d",
		RunE: func(command *cobra.Command, _ []string) error {
			return a.listing(command.Context(), needs{}, func(c *connection, look *present.Look) error {
				records, err := c.records(look)
				if err != nil {
					return err
				}
				if c.operator != nil {
					contents, _ := c.operator.Journal.Read() // it has just been read
					for _, line := range contents.Damaged {
						a.warn(fmt.Sprintf("%s:%d is torn or damaged, and was skipped", c.operator.Journal.Path(), line))
					}
				}
				return emit(a, records, look.JournalColumns(), func(r data.Record) journalRecord {
					return journalRecord{
						r.ID, instant(r.Time), r.Who, string(r.Action), string(present.Status(r)), orNull(r.Workflow), orNull(r.Scene), orNull(r.Job),
						orNull(r.Run), orNull(r.Launched), orNull(r.ArgumentHash), orNull(r.Change), orNull(r.Reason), r.Forced, orNull(r.Result),
					}
				})
			})
		},
	}
}
