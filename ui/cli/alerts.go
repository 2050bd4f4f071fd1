package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"headroom/alerts"
	"headroom/data"
	"headroom/data/actions"
	"headroom/policy"
	"headroom/ui/internal/present"
	"headroom/ui/internal/text"
)

// checkCannotTell is the monitoring-plugin status that follows ok, warning and critical.
const checkCannotTell = 3

type alertRecord struct {
	ID           string  `json:"id"`
	Kind         string  `json:"kind"`
	Level        string  `json:"level"`
	Workflow     *string `json:"workflow"`
	Job          *string `json:"job"`
	Run          *string `json:"execution_id"`
	Since        *string `json:"since"`
	Message      string  `json:"message"`
	Acknowledged bool    `json:"acknowledged"`
	AckBy        *string `json:"acknowledged_by"`
	AckNote      *string `json:"acknowledged_note"`
	Unconfirmed  bool    `json:"unconfirmed"`
}

func newAlertRecord(look *present.Look, a *alerts.Alert) alertRecord {
	ack := cmp.Or(a.Ack, &data.Record{})
	return alertRecord{
		a.ID, string(a.Kind), a.Level.String(), orNull(a.Workflow), orNull(a.JobName), runID(a.Run), instant(a.Since),
		look.Mask(a.Message), a.Ack != nil, orNull(ack.Who), orNull(ack.Reason), a.Unconfirmed,
	}
}

func (c *connection) openAlerts(look *present.Look) []*alerts.Alert {
	records, _ := c.records(look) // connect has said if the journal cannot be read
	return alerts.NewDigest(look.Snapshot, look.Now).Open(look.View, records, look.Now)
}

func (a *app) alertsCommand() *cobra.Command {
	var follow, check bool
	command := &cobra.Command{
		Use: "alerts", Short: "List the open alerts, and Cloud Monitoring's open incidents", Args: arguments(0, 0),
		Example: "  headroom alerts --demo\n  headroom alerts --follow\n  headroom alerts --check",
	}
	command.Flags().BoolVarP(&follow, "follow", "f", false, "stream changes as JSON Lines")
	command.Flags().BoolVar(&check, "check", false, "exit 0 for ok, 1 for warning, 2 for critical, 3 if it cannot tell")
	command.RunE = func(command *cobra.Command, _ []string) error {
		if follow && check {
			return usage(errors.New("--follow never ends and --check must: choose one"))
		}
		ctx := command.Context()
		return a.listing(ctx, needs{alerts: true, follow: follow}, func(c *connection, look *present.Look) error {
			if look.Monitoring.Err != nil && c.feed != nil {
				a.warn("Cloud Monitoring's incidents are not listed: " + data.Explain(look.Monitoring.Err))
			}
			if follow {
				return c.followAlerts(ctx, look)
			}
			open := c.openAlerts(look)
			if !check || a.output != "table" {
				if err := emit(a, open, look.AlertColumns(), func(alert *alerts.Alert) alertRecord { return newAlertRecord(look, alert) }); err != nil || !check {
					return err
				}
			}
			return c.verdict(look, open)
		})
	}
	return command
}

// verdict counts Headroom's own alerts that nobody has acknowledged. A critical
// one is certain even on a partial board; anything milder is not.
func (c *connection) verdict(look *present.Look, open []*alerts.Alert) error {
	var counts [policy.Critical + 1]int
	var worst *alerts.Alert
	acknowledged := 0
	for _, alert := range open {
		if alert.Ack != nil {
			acknowledged++
		} else if alert.Kind != alerts.Incident {
			if counts[alert.Level]++; worst == nil || alert.Level > worst.Level {
				worst = alert
			}
		}
	}
	status, summary := 0, fmt.Sprintf("%d critical, %d warning, %d acknowledged", counts[policy.Critical], counts[policy.Warning], acknowledged)
	if worst != nil {
		status, summary = int(worst.Level), summary+"; "+look.Mask(worst.Message)
	}
	_ = c.conclude(look)
	if spots := look.BlindSpots(look.Now); len(spots) > 0 && status != int(policy.Critical) {
		status, summary = checkCannotTell, data.Mask(spots[0].String())+"; "+summary
	}
	if c.app.output == "table" {
		// To a monitor, a bar begins the performance data.
		line := []string{"OK", "WARNING", "CRITICAL", "UNKNOWN"}[status] + " - " + strings.ReplaceAll(summary, "|", "/")
		if err := writeLines(c.app.stdout, []text.Line{text.Plain.Of(line)}); err != nil {
			return err
		}
	}
	return exit{status: status}
}

type alertChange struct {
	// Event is opened, escalated, acknowledged, reopened, changed or closed.
	Event string  `json:"event"`
	Time  *string `json:"time"`
	alertRecord
}

func changeOf(before, after alertRecord) string {
	switch {
	case before.ID == "":
		return "opened"
	case before.Level != after.Level && after.Level == policy.Critical.String():
		return "escalated"
	case !before.Acknowledged && after.Acknowledged:
		return "acknowledged"
	case before.Acknowledged && !after.Acknowledged:
		return "reopened"
	case before.Level != after.Level || before.Unconfirmed != after.Unconfirmed:
		return "changed"
	}
	return ""
}

// followAlerts leaves in look the board as it last stood.
func (c *connection) followAlerts(ctx context.Context, look *present.Look) error {
	known, missing := map[string]alertRecord{}, ""
	var digest *alerts.Digest
	var digested *data.Snapshot
	for tick := time.Tick(time.Second); ; {
		if *look = *c.look(); look.Snapshot != digested {
			digest, digested = alerts.NewDigest(look.Snapshot, look.Now), look.Snapshot
		}
		var changes []alertChange
		current := map[string]alertRecord{}
		for _, alert := range digest.Open(look.View, look.Records, look.Now) {
			current[alert.ID] = newAlertRecord(look, alert)
			if event := changeOf(known[alert.ID], current[alert.ID]); event != "" {
				changes = append(changes, alertChange{event, instant(look.Now), current[alert.ID]})
			}
		}
		for _, id := range slices.Sorted(maps.Keys(known)) {
			if current[id].ID == "" {
				changes = append(changes, alertChange{"closed", instant(look.Now), known[id]})
			}
		}
		for _, change := range changes {
			if err := writeJSON(c.app, change); err != nil {
				return err
			}
		}
		if known = current; c.feed == nil {
			return nil
		}
		missing = c.tellOfGaps(look, missing)
		select {
		case <-tick:
		case <-ctx.Done():
			return nil
		}
	}
}

// tellOfGaps says when a stream goes blind and when it recovers, since silence
// would read as calm.
func (c *connection) tellOfGaps(look *present.Look, before string) (now string) {
	gaps := look.Gaps(look.Now)
	for _, gap := range gaps {
		now += gap.What
	}
	if now != before && now == "" {
		c.app.note("Every source is current again.")
	} else if now != before {
		for _, gap := range gaps {
			c.app.warn(gap.String())
		}
	}
	return now
}

func (a *app) ackCommand() *cobra.Command {
	f := consentFlags{alerts: true}
	var lasts string
	command := &cobra.Command{
		Use: "ack ALERT", Short: "Acknowledge an alert for a while, with a note for colleagues", Args: arguments(1, 1),
		Long:    "Acknowledge an alert. ALERT is its id, or a unique prefix of its id or of its run's.\nAn escalation reopens it.",
		Example: "  headroom ack retry_spike --for 30m --note 'quota raised, retrying'",
	}
	f.add(command)
	command.Flags().StringVar(&lasts, "for", "", "how long it holds (default: the policy's alerts.ack_for, 1h)")
	command.Flags().StringVar(&f.Reason, "note", "", "the same as --reason")
	command.RunE = func(command *cobra.Command, args []string) error {
		duration, err := policy.ParseTimeout(lasts)
		if err != nil && a.changed("for") {
			return usage(fmt.Errorf("--for: %w", err))
		}
		return a.acting(command.Context(), &f, false, func(c *connection) error {
			alert, err := alerts.Find(c.openAlerts(c.look()), args[0])
			if err != nil {
				return err
			}
			request := actions.Ack{Alert: alert.ID, Message: alert.Message, Level: alert.Level, Run: alert.Run, For: cmp.Or(duration, c.policy.Alerts.AckFor)}
			return c.carryOut(command.Context(), &f, c.operator.PlanAck(request))
		})
	}
	return command
}
