package policies

import (
	"headroom/alerts/drift"
	"headroom/alerts/filters"
	"headroom/alerts/trends"
	"headroom/policy"
	"headroom/ui/internal/page/trend"
	"headroom/ui/internal/pane"
	"headroom/ui/internal/present"
	"headroom/ui/internal/present/policyview"
	"headroom/ui/internal/text"
	"headroom/ui/internal/widget"
)

func newAdvice(env *pane.Env) pane.Pane {
	return &widget.Listing[trends.Advice]{
		List: widget.List[trends.Advice]{
			Env: env, Columns: policyview.AdviceColumns(), ID: trends.Advice.ID, Preview: policyview.Advice, PreviewHeight: 7,
		},
		Commands: []pane.Command{pane.Enter, pane.Filter},
		Empty:    "No stage with enough history is tight or wasteful. A longer --since gives more history.",
		Load: func(renderer *present.Renderer, _ filters.Filter) ([]trends.Advice, []string) {
			return trends.Advise(renderer.Snapshot, renderer.Now), nil
		},
		OnEnter: func(advice trends.Advice) pane.Effects { return pane.Open(trend.New(env, advice.Trend)) },
	}
}

func newStages(env *pane.Env) pane.Pane {
	return &widget.Listing[drift.Drift]{
		List: widget.List[drift.Drift]{
			Env: env, Columns: policyview.StageColumns(), ID: drift.Drift.ID, Preview: findings, PreviewHeight: 3,
		},
		Commands: []pane.Command{pane.Enter, pane.Filter},
		Empty:    "Neither the policy nor a source gives this project's workflows a stage.",
		Load: func(renderer *present.Renderer, _ filters.Filter) ([]drift.Drift, []string) {
			return policyview.Stages(drift.All(renderer.View)), nil
		},
		OnEnter: func(d drift.Drift) pane.Effects { return explain(env, d.Workflow) },
	}
}

func findings(d drift.Drift) []text.Line {
	if len(d.Findings) == 0 {
		return []text.Line{text.Dim.Of("POLICY is the policy's timeout, LOGGED the one that the workflow logs, and ENFORCED " +
			"the one at which Google stops the job. WAIT is how long the workflow waits for the job.")}
	}
	var lines []text.Line
	for _, finding := range d.Findings {
		lines = append(lines, text.Plain.Of(d.Job+": "+finding))
	}
	return lines
}

func explain(env *pane.Env, workflow string) pane.Effects {
	rules, pipeline := env.Renderer.Policy, policyview.PipelineNamed(env.Renderer.Snapshot, workflow)
	return pane.Open(&widget.ScrollPage{Compose: func(width int) []text.Line {
		return policyview.Explain(rules, pipeline, width)
	}})
}

func newValues(env *pane.Env) pane.Pane {
	return &widget.Listing[policy.Setting]{
		List: widget.List[policy.Setting]{
			Env: env, Columns: policyview.SettingColumns(), ID: func(s policy.Setting) string { return s.Key },
			Preview: wholeSetting, PreviewHeight: 2,
		},
		Commands: []pane.Command{pane.Filter},
		Load: func(renderer *present.Renderer, _ filters.Filter) ([]policy.Setting, []string) {
			return policyview.OwnSettings(renderer.View), nil
		},
	}
}

func wholeSetting(s policy.Setting) []text.Line {
	return []text.Line{text.Join(text.Plain.Of(s.Key+": "), text.Strong.Of(s.Value), text.Dim.Of("  from "+s.Where()))}
}
