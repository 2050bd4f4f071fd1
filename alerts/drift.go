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
	latest := latestJobs(view)
	locations := pipelineLocations(view)
	for _, pipeline := range view.Policy.Pipelines {
		for _, stage := range pipeline.Stages {
			d := Drift{
				Kind: StageDrift, Workflow: pipeline.Name, Stage: stage.Name, Job: stage.Job,
				Policy: stage.Timeout, Wait: stage.Wait,
			}
			location := locations[pipeline.Name]
			if row, ran := latest[stageKey{workflow: pipeline.Name, stage: stage.Name}]; ran {
				location = row.Run.Location
				d.Logged, d.Enforced = row.Job.Logged, row.Job.Enforced
				d.Policy = cmp.Or(d.Policy, row.Job.PolicyTimeout)
			}
			if job, defined := view.CloudJob(location, stage.Job); defined && !stage.PassesTimeout &&
				!stage.CloudBuild {
				d.applyCloudJob(job)
			}
			d.compareTimeouts()
			all = append(all, d)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(locations)) {
		if _, known := view.Policy.Pipeline(name); !known && name != "" {
			findings := []string{"the policy does not name this pipeline"}
			all = append(all, Drift{Kind: UnknownPipeline, Workflow: name, Findings: findings})
		}
	}
	return all
}

// pipelineLocations gives a location for each pipeline that is deployed or has
// run. Of several it takes the first by name.
func pipelineLocations(view data.View) map[string]string {
	locations := map[string]string{}
	add := func(ref data.WorkflowRef) {
		if locations[ref.Name] == "" || ref.Location != "" && ref.Location < locations[ref.Name] {
			locations[ref.Name] = ref.Location
		}
	}
	for _, workflow := range view.Workflows {
		add(workflow.WorkflowRef)
	}
	for run := range view.All() {
		add(run.Ref())
	}
	return locations
}

// latestJobs gives each stage's latest job that ran without an operator's
// override, which says nothing of what the workflow sends by itself.
func latestJobs(view data.View) map[stageKey]Row {
	latest := map[stageKey]Row{}
	for run := range view.All() {
		for i := range run.Jobs {
			job := &run.Jobs[i]
			if job.Source == policy.FromOverride && job.Logged == job.Timeout {
				continue
			}
			key := stageKey{workflow: run.Workflow, stage: job.Stage}
			if other, seen := latest[key]; !seen || job.Start.After(other.Job.Start) {
				latest[key] = Row{Run: run, Job: job}
			}
		}
	}
	return latest
}

// addFinding takes a format with two durations.
func (d *Drift) addFinding(format string, a, b time.Duration) {
	d.Findings = append(d.Findings, fmt.Sprintf(format, policy.FormatDuration(a), policy.FormatDuration(b)))
}

func (d *Drift) applyCloudJob(job data.CloudJob) {
	d.Enforced = job.Total()
	if job.Overridden() {
		d.addFinding("an override of %s stands in place of %s", job.Timeout, job.Override.Original)
	}
}

func (d *Drift) compareTimeouts() {
	if d.Policy > 0 && d.Logged > 0 && d.Logged != d.Policy {
		d.addFinding("the workflow logs %s, the policy says %s", d.Logged, d.Policy)
	}
	budget := cmp.Or(d.Policy, d.Logged)
	if d.Enforced > 0 && d.Enforced < budget {
		d.addFinding("Cloud Run enforces %s, not %s: that is the real deadline", d.Enforced, budget)
	}
	if d.Enforced > budget && budget > 0 {
		d.addFinding("Cloud Run allows %s in all, more than the budget of %s", d.Enforced, budget)
	}
	if budget > d.Wait {
		d.addFinding("the workflow waits %s of the %s budget", d.Wait, budget)
	}
}

// wantedAlert is a threshold of the policy that an alert policy should watch.
type wantedAlert struct {
	name, metric string
	threshold    float64
	// period is zero where any will do.
	period time.Duration
}

// AlertDrifts compares Cloud Monitoring's alert policies with the thresholds.
func AlertDrifts(p *policy.Policy, conditions []data.AlertCondition) (all []Drift) {
	for _, want := range []wantedAlert{
		{name: "usage warning", metric: p.Monitoring.Usage, threshold: p.Thresholds.Warning},
		{name: "usage critical", metric: p.Monitoring.Usage, threshold: p.Thresholds.Critical},
		{name: "timed out", metric: p.Monitoring.Timeouts},
		{
			name: "retry spike", metric: p.Monitoring.Exhaustions,
			threshold: float64(p.Alerts.SpikeCount), period: p.Alerts.SpikeWindow,
		},
	} {
		all = append(all, Drift{Kind: AlertPolicy, Stage: want.name, Findings: want.findings(conditions)})
	}
	return all
}

func (want wantedAlert) findings(conditions []data.AlertCondition) (findings []string) {
	missing := []string{fmt.Sprintf("no alert policy watches %s above %v", want.metric, want.threshold)}
	var match *data.AlertCondition
	for i, c := range conditions {
		if !strings.Contains(c.Filter, want.metric) {
			continue
		}
		if c.Threshold != want.threshold {
			missing = append(missing, fmt.Sprintf("%s has %v", c.Policy, c.Threshold))
		} else if match == nil || !match.Enabled {
			match = &conditions[i]
		}
	}
	switch {
	case match == nil:
		return []string{strings.Join(missing, "; ")}
	case !match.Enabled:
		findings = append(findings, match.Policy+" is disabled")
	case want.period > 0 && match.Period != want.period:
		findings = append(findings, fmt.Sprintf(
			"%s needs more than %v every %s, held for %s; the policy says more than %[2]v in %[5]s",
			match.Policy, want.threshold, policy.FormatDuration(match.Period),
			policy.FormatDuration(match.HeldFor), policy.FormatDuration(want.period)))
	}
	if strings.Contains(match.Filter, `"global"`) {
		findings = append(findings,
			match.Policy+" selects the resource type global, which workflows do not log under, so it may never fire")
	}
	return findings
}
