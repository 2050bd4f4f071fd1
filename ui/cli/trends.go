package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"headroom/alerts"
	"headroom/data"
	"headroom/policy"
	"headroom/ui/internal/present"
)

type trendRecord struct {
	Workflow    *string                 `json:"workflow"`
	Job         *string                 `json:"job"`
	Stage       string                  `json:"stage"`
	Count       *int                    `json:"count"`
	P50         *float64                `json:"p50_seconds"`
	P95         *float64                `json:"p95_seconds"`
	Max         *float64                `json:"max_seconds"`
	Timeouts    *int                    `json:"timeouts"`
	Exhaustions *int                    `json:"exhaustions"`
	Budget      *float64                `json:"budget_seconds"`
	LaunchRate  *float64                `json:"launch_success_rate"`
	Retries     *int                    `json:"retries"`
	RetryRate   *float64                `json:"retry_success_rate"`
	Categories  map[policy.Category]int `json:"error_categories"`
	Histogram   []int                   `json:"usage_histogram"`
	Change      *float64                `json:"change"`
	Source      string                  `json:"source"`
	Latest      []string                `json:"latest_execution_ids"`
}

func newTrendRecord(t *alerts.Trend) trendRecord {
	record := trendRecord{
		Workflow: orNull(t.Workflow), Job: orNull(t.Job), Stage: t.Stage, Count: t.Count, P50: seconds(t.P50), P95: seconds(t.P95), Max: seconds(t.Max),
		Timeouts: t.Timeouts, Exhaustions: t.Exhaustions, Budget: orNull(t.Budget.Seconds()), LaunchRate: present.LaunchRate(t),
		Retries: t.Retries, Categories: t.Categories, Histogram: t.Histogram, Change: ifKnown(t.Change()), Source: t.Source,
	}
	const mostListed = 20
	for _, row := range t.Jobs {
		if !row.Run.Detached && len(record.Latest) < mostListed {
			record.Latest = append(record.Latest, row.Run.ID)
		}
	}
	if t.Retries != nil && *t.Retries > 0 {
		record.RetryRate = new(float64(*t.RetriesSucceeded) / float64(*t.Retries))
	}
	return record
}

func (a *app) emitTrends(look *present.Look, trends []*alerts.Trend) error {
	columns := append(look.TrendColumns(), plain("FROM", func(t *alerts.Trend) string { return t.Source }))
	return emit(a, trends, columns, newTrendRecord)
}

func (a *app) trendsCommand() *cobra.Command {
	var filterText, source string
	sources := []string{"auto", "jobs", "monitoring"}
	command := &cobra.Command{
		Use: "trends", Short: "Show each stage's history against its budget", Args: arguments(0, 0),
		Long:    "Show each stage's history. A window of up to 48h comes exactly from the loaded jobs, and a\nlonger one from Cloud Monitoring.",
		Example: "  headroom trends --demo\n  headroom trends --demo --since 6w",
	}
	addFilter(command, &filterText)
	command.Flags().StringVar(&source, "source", "auto", "jobs, monitoring, or auto to go by the window")
	complete(command, "source", sources...)
	command.RunE = func(command *cobra.Command, _ []string) error {
		filter, err := parseFilter(filterText)
		if err != nil {
			return err
		} else if !slices.Contains(sources, source) {
			return usage(notAChoice("--source", source, sources))
		}
		s, err := a.settle()
		switch long := source == "monitoring" || source == "auto" && len(a.from) == 0 && err == nil && a.since > s.policy.History.ExactWindow; {
		case err != nil:
			return err
		case long && (len(a.from) > 0 || !filter.Empty()):
			return usage(errors.New("--from and --filter need single jobs, which Cloud Monitoring does not keep: add --source jobs"))
		case long:
			return a.metricTrends(command.Context(), s)
		}
		return a.listing(command.Context(), needs{}, func(_ *connection, look *present.Look) error {
			return a.emitTrends(look, alerts.Trends(look.Snapshot, filter, look.Now))
		})
	}
	return command
}

func (a *app) metricTrends(ctx context.Context, s settings) error {
	c, err := a.dial(ctx, s, false)
	if err != nil {
		return err
	}
	defer c.close()
	metrics := c.client.Metrics(ctx, cmp.Or(a.since, defaultWindow))
	look := &present.Look{View: data.View{Snapshot: data.NewStore(s.policy).Snapshot()}, Now: metrics.To, Zone: time.Local}
	trends := alerts.MetricTrends(s.policy, metrics)
	if err := a.emitTrends(look, trends); err != nil {
		return err
	}
	missing := alerts.MissingMetrics(metrics)
	for _, note := range missing {
		a.warn(note)
	}
	if len(missing) > 0 {
		a.note("With --source jobs, the figures come from Cloud Logging instead.")
		return exit{status: exitIncomplete}
	}
	return nil
}
