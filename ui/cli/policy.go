package cli

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/spf13/cobra"

	"headroom/alerts"
	"headroom/data"
	"headroom/policy"
	"headroom/ui/internal/present"
	"headroom/ui/internal/text"
)

func (a *app) policyCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "policy", Short: "Show, check and explain the policy, and compare it with what runs",
		Example: "  headroom policy explain usd-assembly-pipeline\n  headroom policy drift --demo",
		RunE: func(_ *cobra.Command, args []string) error {
			names := []string{"show", "check", "explain", "drift", "advise"}
			if len(args) > 0 {
				return usage(fmt.Errorf("policy has no command %q: %s", args[0], policy.Suggest(args[0], names)))
			}
			return usage(errors.New("policy needs a command: " + policy.Suggest("", names)))
		},
	}
	command.AddCommand(a.policyShowCommand(), a.policyCheckCommand(), a.policyExplainCommand(), a.policyDriftCommand(), a.policyAdviseCommand())
	return command
}

type settingRecord struct {
	Key    string `json:"key"`
	Value  string `json:"value"`
	Source string `json:"source"`
	Line   *int   `json:"line"`
}

func (a *app) policyShowCommand() *cobra.Command {
	return &cobra.Command{
		Use: "show", Short: "Print the effective policy, with where each value came from", Args: arguments(0, 0),
		Example: "  headroom policy show --profile large-scenes\n  headroom policy show -o yaml", Annotations: map[string]string{takesYAML: "yes"},
		RunE: func(*cobra.Command, []string) error {
			s, err := a.settle()
			if err != nil {
				return err
			} else if a.output == "yaml" {
				_, err = fmt.Fprint(a.stdout, s.policy.YAML())
				return err
			}
			return emit(a, s.policy.Settings(), present.SettingColumns(), func(s policy.Setting) settingRecord {
				return settingRecord{s.Key, s.Value, s.Source, orNull(s.Line)}
			})
		},
	}
}

func (a *app) policyCheckCommand() *cobra.Command {
	return &cobra.Command{
		Use: "check [FILE...]", Short: "Validate policy files, for CI", Args: arguments(0, math.MaxInt),
		Example: "  headroom policy check team.yaml",
		RunE: func(_ *cobra.Command, files []string) error {
			a.policyFiles = append(a.policyFiles, files...)
			s, err := a.settle()
			switch {
			case err != nil:
				return err
			case a.output == "table":
				_, err = fmt.Fprintf(a.stdout, "The policy is valid: %s.\n", text.Count(len(s.policy.Pipelines), "pipeline"))
				return err
			}
			type record struct {
				Warning string `json:"warning"`
			}
			return emit(a, s.policy.Warnings(), nil, func(warning string) record { return record{warning} })
		},
	}
}

type stageRecord struct {
	Stage         string    `json:"stage"`
	Job           string    `json:"job"`
	Timeout       *float64  `json:"timeout_seconds"`
	Written       bool      `json:"written"`
	Wait          float64   `json:"wait_seconds"`
	Lever         string    `json:"lever"`
	RetryDelays   []float64 `json:"retry_delays_seconds"`
	RetryOverhead float64   `json:"retry_overhead_seconds"`
	Polling       []float64 `json:"marker_polling_seconds"`
}

type explainRecord struct {
	Workflow       string        `json:"workflow"`
	Timeout        float64       `json:"timeout_seconds"`
	WrittenBudget  float64       `json:"written_budget_seconds"`
	Budget         float64       `json:"budget_seconds"`
	RetryDelays    []float64     `json:"retry_delays_seconds"`
	RetryOverhead  float64       `json:"retry_overhead_seconds"`
	Launch         float64       `json:"launch_worst_case_seconds"`
	LaunchJittered float64       `json:"launch_worst_case_with_jitter_seconds"`
	Stages         []stageRecord `json:"stages"`
}

func allSeconds(delays []time.Duration) []float64 {
	all := make([]float64, len(delays))
	for i, delay := range delays {
		all[i] = delay.Seconds()
	}
	return all
}

func newExplainRecord(p *policy.Policy, pipeline *policy.Pipeline) explainRecord {
	written, all, _ := present.Budgets(pipeline)
	launch, jittered := p.LaunchBound().WorstCase()
	retry := p.RetryFor(pipeline, nil, "")
	record := explainRecord{
		pipeline.Name, pipeline.Timeout.Seconds(), written.Seconds(), all.Seconds(), allSeconds(retry.Delays()), retry.Overhead().Seconds(),
		launch.Seconds(), jittered.Seconds(), []stageRecord{},
	}
	for _, stage := range pipeline.Stages {
		retry := p.RetryFor(pipeline, &stage, "")
		one := stageRecord{
			stage.Name, stage.Job, orNull(stage.Timeout.Seconds()), !stage.Unwritten, stage.Wait.Seconds(), string(stage.Lever),
			allSeconds(retry.Delays()), retry.Overhead().Seconds(), nil,
		}
		if stage.Polling.MaxRetries != nil {
			one.Polling = allSeconds(stage.Polling.Over(p.Retry).Delays())
		}
		record.Stages = append(record.Stages, one)
	}
	return record
}

func (a *app) policyExplainCommand() *cobra.Command {
	return &cobra.Command{
		Use: "explain PIPELINE", Short: "Compute a pipeline's budgets and schedules", Args: arguments(1, 1),
		Example: "  headroom policy explain regen3d-pipeline --profile high-load", ValidArgsFunction: a.completePipelines,
		RunE: func(_ *cobra.Command, args []string) error {
			s, err := a.settle()
			if err != nil {
				return err
			}
			var names []string
			for _, pipeline := range s.policy.Pipelines {
				names = append(names, pipeline.Name)
			}
			name, err := pipelineName(args[0], names)
			pipeline, _ := s.policy.Pipeline(name)
			switch record := newExplainRecord(s.policy, pipeline); {
			case err != nil:
				return err
			case a.output == "json":
				return writeJSON(a, record)
			case a.output == "csv":
				return emit(a, record.Stages, nil, func(r stageRecord) stageRecord { return r })
			}
			return writeLines(a.stdout, present.Explain(s.policy, pipeline, 0))
		},
	}
}

type driftRecord struct {
	Kind     string   `json:"kind"`
	Workflow *string  `json:"workflow"`
	Stage    *string  `json:"stage"`
	Job      *string  `json:"job"`
	Policy   *float64 `json:"policy_timeout_seconds"`
	Logged   *float64 `json:"logged_timeout_seconds"`
	Enforced *float64 `json:"enforced_timeout_seconds"`
	Wait     *float64 `json:"wait_seconds"`
	Findings []string `json:"findings"`
}

func (a *app) policyDriftCommand() *cobra.Command {
	return &cobra.Command{
		Use: "drift", Short: "Compare the policy with what workflows log and Cloud Run enforces", Args: arguments(0, 0),
		Example: "  headroom policy drift --demo",
		RunE: func(command *cobra.Command, _ []string) error {
			return a.listing(command.Context(), needs{}, func(c *connection, look *present.Look) error {
				drifts := alerts.Drifts(look.View)
				if conditions, err := c.source.AlertConditions(command.Context()); err != nil {
					a.warn("alert policies are not compared: " + data.Explain(err))
				} else {
					drifts = append(drifts, alerts.AlertDrifts(look.Policy, conditions)...)
				}
				return emit(a, drifts, present.DriftColumns(), func(d alerts.Drift) driftRecord {
					return driftRecord{
						string(d.Kind), orNull(d.Workflow), orNull(d.Stage), orNull(d.Job), orNull(d.Policy.Seconds()), orNull(d.Logged.Seconds()),
						orNull(d.Enforced.Seconds()), orNull(d.Wait.Seconds()), append([]string{}, d.Findings...),
					}
				})
			})
		},
	}
}

type adviceRecord struct {
	Workflow       string  `json:"workflow"`
	Stage          string  `json:"stage"`
	Job            string  `json:"job"`
	Verdict        string  `json:"verdict"`
	Timeout        float64 `json:"timeout_seconds"`
	Proposed       float64 `json:"proposed_timeout_seconds"`
	Count          *int    `json:"count"`
	Evidence       string  `json:"evidence"`
	SparedWarnings int     `json:"warnings_spared"`
	SparedTimeouts int     `json:"timeouts_spared_at_most"`
	Lever          string  `json:"lever"`
}

func (a *app) policyAdviseCommand() *cobra.Command {
	return &cobra.Command{
		Use: "advise", Short: "Propose timeouts for the stages that are tight or wasteful", Args: arguments(0, 0),
		Example: "  headroom policy advise --demo --since 3d\n  headroom policy advise --demo -o yaml > advice.yaml", Annotations: map[string]string{takesYAML: "yes"},
		RunE: func(command *cobra.Command, _ []string) error {
			return a.listing(command.Context(), needs{}, func(_ *connection, look *present.Look) error {
				advice := alerts.Advise(look.Snapshot, look.Now)
				if len(advice) == 0 {
					a.note(fmt.Sprintf("No stage with at least %d past jobs is tight or wasteful.", look.Policy.History.MinSamples))
				}
				if a.output == "yaml" {
					_, err := fmt.Fprint(a.stdout, alerts.Overlay(advice))
					return err
				}
				err := emit(a, advice, present.AdviceColumns(), func(v alerts.Advice) adviceRecord {
					return adviceRecord{v.Workflow, v.Stage, v.Job, v.Verdict, v.Budget.Seconds(), v.Proposed.Seconds(), v.Count, v.Evidence, v.SparedWarnings, v.SparedTimeouts, v.Lever}
				})
				for i := 0; i < len(advice) && err == nil && a.output == "table"; i++ {
					err = writeLines(a.stdout, append([]text.Line{nil}, present.Advice(advice[i])...))
				}
				return err
			})
		},
	}
}
