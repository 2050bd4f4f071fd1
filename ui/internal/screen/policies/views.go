package policies

import (
	"headroom/alerts"
	"headroom/policy"
	"headroom/ui/internal/page/trend"
	"headroom/ui/internal/pane"
	"headroom/ui/internal/present"
	"headroom/ui/internal/text"
	"headroom/ui/internal/widget"
)

func newAdvice(env *pane.Env) view {
	return &widget.Listing[alerts.Advice]{
		List: widget.List[alerts.Advice]{
			Env: env, Columns: present.AdviceColumns(), ID: alerts.Advice.ID, Preview: present.Advice, PreviewHeight: 6,
		},
		Empty: "No stage with enough history is tight or wasteful. A longer --since gives more history.",
		Load: func(renderer *present.Renderer, _ alerts.Filter) ([]alerts.Advice, []string) {
			return alerts.Advise(renderer.Snapshot, renderer.Now), nil
		},
		OnEnter: func(advice alerts.Advice) pane.Effects { return pane.Open(trend.New(env, advice.Trend)) },
	}
}

func newValues(env *pane.Env) view {
	return &widget.Listing[policy.Setting]{
		List: widget.List[policy.Setting]{
			Env: env, Columns: present.SettingColumns(), ID: func(s policy.Setting) string { return s.Key },
			Preview: wholeSetting, PreviewHeight: 2,
		},
		Load: func(renderer *present.Renderer, _ alerts.Filter) ([]policy.Setting, []string) {
			return renderer.Policy.Settings(), nil
		},
	}
}

func wholeSetting(s policy.Setting) []text.Line {
	return []text.Line{text.Join(text.Plain.Of(s.Key+": "), text.Strong.Of(s.Value), text.Dim.Of("  from "+s.Where()))}
}
