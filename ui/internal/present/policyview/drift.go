package policyview

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"headroom/alerts"
	"headroom/alerts/drift"
	"headroom/data"
	"headroom/policy"
	"headroom/ui/internal/present"
	"headroom/ui/internal/text"
)

// Drifts assembles the drift table from a view, and from the result of reading
// Cloud Monitoring's alert conditions. The notes say what is not compared.
func Drifts(view data.View, conditions present.Fetched[data.AlertCondition]) (drifts []drift.Drift, notes []string) {
	drifts = drift.All(view)
	switch {
	case !feedsMetrics(view):
		return drifts, nil
	case conditions.Err != nil:
		return drifts, []string{"Alert policies are not compared: " + data.Explain(conditions.Err)}
	}
	return append(drifts, drift.OfAlertPolicies(view.Policy, conditions.Items)...), nil
}

// feedsMetrics reports whether the project logs jobs, or is of the built-in fleet,
// which should. In any other, the policy's metrics stay empty.
func feedsMetrics(view data.View) bool {
	isBuiltIn := func(workflow string) bool { return view.Policy.Setting("pipelines", workflow).Source == "built-in" }
	for run := range view.All() {
		if isBuiltIn(run.Workflow) || slices.ContainsFunc(run.Jobs, func(job data.Job) bool { return !job.Unlogged }) {
			return true
		}
	}
	return slices.ContainsFunc(view.Workflows, func(workflow data.Workflow) bool { return isBuiltIn(workflow.Name) })
}

// Stages keeps the lines of drift that set a stage's timeouts side by side.
func Stages(drifts []drift.Drift) []drift.Drift {
	return slices.DeleteFunc(slices.Clone(drifts), func(d drift.Drift) bool { return d.Kind != drift.OfStage })
}

// FindingColumns are the columns of the table of drift's findings.
func FindingColumns() []text.Column[drift.Mismatch] {
	type finding = drift.Mismatch
	return []text.Column[finding]{
		// A finding is no alert, and so is never called critical.
		{Title: "RISK", Width: 6, Cell: func(f finding, _ int) text.Line {
			return present.LevelTone(f.Level).Of([...]string{"low", "medium", "high"}[f.Level])
		}},
		{Title: "PLACES", Width: 6, Right: true, Cell: func(f finding, _ int) text.Line {
			return text.Strong.Of(strconv.Itoa(len(f.Where)))
		}},
		{Title: "FINDING", Width: 42, Grow: 200, Cell: func(f finding, _ int) text.Line { return findingText(f) }},
		{Title: "AFFECTS", Width: 18, Grow: 30, Cell: func(f finding, w int) text.Line {
			return text.Dim.Of(affected(f, w))
		}},
	}
}

func findingText(f drift.Mismatch) text.Line {
	return text.JoinWith(": ", text.Accent.Of(string(f.Rule)), text.Plain.Of(f.Message))
}

// Finding words a finding, and all that it affects.
func Finding(f drift.Mismatch) []text.Line {
	return []text.Line{findingText(f), text.Dim.Of("Affects " + affected(f, 0))}
}

// affected names each pipeline once, with its stages and lines.
func affected(f drift.Mismatch, width int) string {
	var workflows, words []string
	places := map[string][]string{}
	for _, d := range f.Where {
		if !slices.Contains(workflows, d.Workflow) {
			workflows = append(workflows, d.Workflow)
		}
		places[d.Workflow] = append(places[d.Workflow], placesOf(d)...)
	}
	for _, workflow := range workflows {
		name := "Monitoring"
		if workflow != "" {
			name = present.PipelineCell(workflow, width).String()
		}
		if within := slices.Compact(places[workflow]); len(within) > 0 {
			name += " (" + strings.Join(within, ", ") + ")"
		}
		words = append(words, name)
	}
	return strings.Join(words, "; ")
}

func placesOf(d drift.Drift) []string {
	switch {
	case d.Line > 0 && len(d.Stages) > 0:
		return []string{fmt.Sprintf("%s at line %d", strings.Join(d.Stages, ", "), d.Line)}
	case d.Line > 0:
		return []string{fmt.Sprintf("line %d", d.Line)}
	case d.Stage != "":
		return []string{d.Stage}
	}
	return nil
}

// ofScenes matches the keys whose built-in values mean something only to a fleet with scenes.
var ofScenes = regexp.MustCompile(`^(subject|scene_complexity|bundle_tier)\.|^storage\.(scene_|failed_marker)`)

// OwnSettings lists the policy's values, less those of the pipelines, scenes and markers that this project does not have.
func OwnSettings(view data.View) []policy.Setting {
	workflows := alerts.Workflows(view)
	usesStorage := slices.ContainsFunc(workflows, func(ref data.WorkflowRef) bool {
		pipeline, _ := view.Policy.Pipeline(ref.Name)
		return pipeline.UsesStorage()
	})
	hasScenes := usesStorage || view.HasScenes()
	return slices.DeleteFunc(view.Policy.Settings(), func(s policy.Setting) bool {
		if ofScenes.MatchString(s.Key) {
			return !hasScenes && !view.Policy.IsOwn(strings.Split(s.Key, ".")...)
		}
		rest, ofPipeline := strings.CutPrefix(s.Key, "pipelines.")
		isOurs := func(ref data.WorkflowRef) bool { return strings.HasPrefix(rest, ref.Name+".") }
		return ofPipeline && !slices.ContainsFunc(workflows, isOurs)
	})
}

// PipelineNamed returns a workflow's policy, with the stages of its source if that was read.
func PipelineNamed(s *data.Snapshot, workflow string) *policy.Pipeline {
	for _, revision := range s.LatestRevisions() {
		if revision.Name == workflow {
			return alerts.PipelineOf(s, revision.WorkflowRef)
		}
	}
	pipeline, _ := s.Policy.Pipeline(workflow)
	return pipeline
}
