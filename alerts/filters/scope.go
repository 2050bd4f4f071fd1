package filters

import (
	"slices"
	"time"

	"headroom/alerts/internal/query"
	"headroom/data"
	"headroom/policy"
)

// Scope returns a scope that has every run and job which the filter can match. It is nil if that may be any.
func (f Filter) Scope() *data.Scope {
	return scopeOfAll(f.nodes, scopeOfTerm)
}

// PipelineScope is Scope by the filter's pipelines alone.
func (f Filter) PipelineScope() *data.Scope {
	return scopeOfAll(f.nodes, func(field, operator, value string) *data.Scope {
		if field != "pipeline" {
			return nil
		}
		return scopeOfTerm(field, operator, value)
	})
}

type termScope func(field, operator, value string) *data.Scope

// goingOn has, by field, the words that only work which goes on can match.
var goingOn = map[string][]string{
	"state":   {"active", "queued", "running"},
	"outcome": {"queued", "running"},
	"is":      {"left_behind"},
}

// scopeOfAll takes the cheapest of the terms' scopes, since a row must match each of them.
func scopeOfAll(nodes []query.Node, ofTerm termScope) (cheapest *data.Scope) {
	for _, node := range nodes {
		if s := scopeOf(node, ofTerm); s != nil && (cheapest == nil || costOf(s) < costOf(cheapest)) {
			cheapest = s
		}
	}
	return cheapest
}

// costOf ranks a scope by its costliest part.
func costOf(s *data.Scope) int {
	parts := []bool{s.Within > time.Hour, len(s.Pipelines) > 0, s.Within > 0, len(s.Scenes) > 0, s.Running, true}
	return len(parts) - slices.Index(parts, true)
}

func scopeOf(node query.Node, ofTerm termScope) *data.Scope {
	switch {
	case node.Negated:
		return nil
	case node.All != nil:
		return scopeOfAll(node.All, ofTerm)
	case node.Any != nil:
		either := &data.Scope{}
		for _, choice := range node.Any {
			either = either.Or(scopeOf(choice, ofTerm))
		}
		return either
	}
	return ofTerm(canonicalField(node.Field), node.Operator, node.Value)
}

func scopeOfTerm(field, operator, value string) *data.Scope {
	values := splitValues(value)
	canEnd := func(prefix string) bool {
		word, _ := complete(field, prefix, wordFields[field].choices)
		return !slices.Contains(goingOn[field], word)
	}
	isPrefix := func(id string) bool { return !data.IsUUID(id) }
	switch {
	case field == "pipeline":
		return &data.Scope{Pipelines: values}
	case field == "scene":
		return &data.Scope{Scenes: values}
	case field == "id" && !slices.ContainsFunc(values, isPrefix):
		return &data.Scope{Runs: values, Related: true}
	case field == "left", goingOn[field] != nil && !slices.ContainsFunc(values, canEnd):
		return &data.Scope{Running: true}
	case (field == "age" || field == "ended") && (operator == "<" || operator == "<="):
		within, _ := policy.ParseDuration(value)
		return &data.Scope{Within: within + time.Second}
	}
	return nil
}
