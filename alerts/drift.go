package alerts

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"headroom/data"
	"headroom/policy"
)

// DriftKind is what a line of drift is about.
type DriftKind string

// The kinds of drift.
const (
	StageDrift      DriftKind = "stage"
	UnknownPipeline DriftKind = "unknown_pipeline"
	AlertPolicy     DriftKind = "alert_policy"
)

// Drift sets the policy beside what is deployed. A zero timeout is not known.
type Drift struct {
	Kind                           DriftKind
	Workflow, Stage, Job           string
	Policy, Logged, Enforced, Wait time.Duration
	// Findings is empty where all agree.
	Findings []string
}

// ID identifies the line.
func (d Drift) ID() string { return string(d.Kind) + "/" + d.Workflow + "/" + d.Stage }

// Drifts compares every stage of the policy with the latest job that ran it
// and with its Cloud Run job, and lists the pipelines that the policy lacks.
func Drifts(view data.View) (all []Drift) {
	p := view.Policy
	latest, seen := map[stageKey]*data.Job{}, map[string]bool{}
	for _, workflow := range view.Workflows {
		seen[workflow.Name] = true
	}
	for run := range view.All() {
		seen[run.Workflow] = true
		for i := range run.Jobs {
			job, key := &run.Jobs[i], stageKey{workflow: run.Workflow, stage: run.Jobs[i].Stage}
			// An operator's override says nothing of what the workflow sends by itself.
			overridden := job.Source == policy.FromOverride && job.Logged == job.Timeout
			if !overridden && (latest[key] == nil || job.Start.After(latest[key].Start)) {
				latest[key] = job
			}
		}
	}
	for _, pipeline := range p.Pipelines {
		for _, stage := range pipeline.Stages {
			all = append(all, stageDrift(view, pipeline.Name, stage, latest[stageKey{workflow: pipeline.Name, stage: stage.Name}]))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(seen)) {
		if _, known := p.Pipeline(name); !known && name != "" {
			all = append(all, Drift{Kind: UnknownPipeline, Workflow: name, Findings: []string{"the policy does not name this pipeline"}})
		}
	}
	return all
}

func stageDrift(view data.View, workflow string, stage policy.Stage, job *data.Job) Drift {
	d := Drift{Kind: StageDrift, Workflow: workflow, Stage: stage.Name, Job: stage.Job, Policy: stage.Timeout, Wait: stage.Wait}
	find := func(text string, a, b time.Duration) {
		d.Findings = append(d.Findings, fmt.Sprintf(text, policy.FormatDuration(a), policy.FormatDuration(b)))
	}
	if job != nil {
		d.Logged, d.Enforced, d.Policy = job.Logged, job.Enforced, cmp.Or(d.Policy, job.PolicyTimeout)
	}
	at := slices.IndexFunc(view.CloudJobs, func(j data.CloudJob) bool { return j.Name == stage.Job })
	if at >= 0 && !stage.PassesTimeout && !stage.CloudBuild {
		if d.Enforced = view.CloudJobs[at].Total(); view.CloudJobs[at].Overridden() {
			find("an override of %s stands in place of %s", view.CloudJobs[at].Timeout, view.CloudJobs[at].Override.Original)
		}
	}
	if d.Policy > 0 && d.Logged > 0 && d.Logged != d.Policy {
		find("the workflow logs %s, the policy says %s", d.Logged, d.Policy)
	}
	budget := cmp.Or(d.Policy, d.Logged)
	if d.Enforced > 0 && d.Enforced < budget {
		find("Cloud Run enforces %s, not %s: that is the real deadline", d.Enforced, budget)
	} else if d.Enforced > budget && budget > 0 {
		find("Cloud Run allows %s in all, more than the budget of %s", d.Enforced, budget)
	}
	if budget > d.Wait {
		find("the workflow waits %s of the %s budget", d.Wait, budget)
	}
	return d
}

// AlertDrifts compares Cloud Monitoring's alert policies with the thresholds.
func AlertDrifts(p *policy.Policy, conditions []data.AlertCondition) (all []Drift) {
	for _, want := range []struct {
		name, metric string
		threshold    float64
		period       time.Duration
	}{
		{"usage warning", p.Monitoring.Usage, p.Thresholds.Warning, 0},
		{"usage critical", p.Monitoring.Usage, p.Thresholds.Critical, 0},
		{"timed out", p.Monitoring.Timeouts, 0, 0},
		{"retry spike", p.Monitoring.Exhaustions, float64(p.Alerts.SpikeCount), p.Alerts.SpikeWindow},
	} {
		d := Drift{Kind: AlertPolicy, Stage: want.name}
		var others []string
		var match *data.AlertCondition
		for i, c := range conditions {
			if !strings.Contains(c.Filter, want.metric) {
				continue
			}
			if others = append(others, fmt.Sprintf("%s has %v", c.Policy, c.Threshold)); c.Threshold == want.threshold && (match == nil || !match.Enabled) {
				match = &conditions[i]
			}
		}
		switch {
		case match == nil:
			d.Findings = []string{strings.Join(append([]string{fmt.Sprintf("no alert policy watches %s above %v", want.metric, want.threshold)}, others...), "; ")}
		case !match.Enabled:
			d.Findings = []string{match.Policy + " is disabled"}
		case want.period > 0 && match.Period != want.period:
			d.Findings = []string{fmt.Sprintf("%s needs more than %v every %s, held for %s; the policy says more than %[2]v in %[5]s",
				match.Policy, want.threshold, policy.FormatDuration(match.Period), policy.FormatDuration(match.HeldFor), policy.FormatDuration(want.period))}
		}
		if match != nil && strings.Contains(match.Filter, `"global"`) {
			d.Findings = append(d.Findings, match.Policy+" selects the resource type global, which workflows do not log under, so it may never fire")
		}
		all = append(all, d)
	}
	return all
}
