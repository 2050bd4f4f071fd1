package data

import (
	"cmp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"headroom/policy"
)

// derive works out a run's jobs, scene and outcome from its events.
func (s *Store) derive(run *Run, events []event) {
	pipeline, _ := s.policy.Pipeline(run.Workflow)
	var room [8]draft
	drafts := fold(events, room[:0])

	run.Timeout = runBudget(pipeline, Argument(run.Argument))
	run.Scene, run.Jobs = "", nil
	for i := range drafts {
		run.Scene = cmp.Or(run.Scene, drafts[i].Scene)
	}
	if run.Scene == "" {
		run.Scene = Argument(run.Argument).Scene(s.policy)
	}
	if len(drafts) > 0 {
		run.Jobs = make([]Job, len(drafts))
	}
	lastStage := -1
	for i := range drafts {
		d := &drafts[i]
		var stage *policy.Stage
		d.Stage, d.Wait = strings.TrimSuffix(d.Name, "-job"), s.policy.ConnectorWait
		if index := pipeline.StageAfter(lastStage, d.Name); index >= 0 {
			lastStage, stage = index, &pipeline.Stages[index]
			d.Stage, d.Wait = stage.Name, stage.Wait
		}
		if d.State == JobRunning {
			closeUnreported(run, d, stage, drafts[i+1:])
		}
		s.setTimeout(run, d, pipeline, stage)
		run.Jobs[i] = d.Job
	}
	run.Outcome, run.Unverified = outcome(run, pipeline)
	if run.failure = nil; run.Broken() && run.Over() {
		run.failure = new(run.OwnFailure())
	}
}

// runBudget is never less than an override that the pipeline reads.
func runBudget(pipeline *policy.Pipeline, argument Argument) time.Duration {
	budget := pipeline.Timeout
	if pipeline.Override.Field != "" {
		budget = max(budget, argument.Seconds(argument.OverridePath(pipeline.Override)))
	}
	for i := range pipeline.Stages {
		if field := pipeline.Stages[i].Field; field != "" {
			budget = max(budget, argument.Seconds(field))
		}
	}
	return budget
}

func closeUnreported(run *Run, d *draft, stage *policy.Stage, later []draft) {
	var end time.Time
	switch {
	case stage != nil && stage.NoCompletion && len(later) > 0:
		end = later[0].Start
	case run.Over():
		end = run.Latest()
	case !d.supersededAt.IsZero():
		end = d.supersededAt
	default:
		return
	}
	d.State, d.Duration = JobUnreported, max(end.Sub(d.Start), 0)
}

func (s *Store) setTimeout(run *Run, d *draft, pipeline *policy.Pipeline, stage *policy.Stage) {
	argument := Argument(run.Argument)
	if stage != nil {
		d.PolicyTimeout = stage.Timeout
		if stage.FieldSetsWait {
			d.Wait = cmp.Or(argument.Seconds(stage.Field), d.Wait)
		}
	}
	if d.PolicyTimeout == 0 {
		d.PolicyTimeout = s.policy.Adaptive(
			cmp.Or(d.tier, argument.Option("bundle_tier")), cmp.Or(d.complexity, argument.Option("scene_complexity")))
	}
	claims := policy.Claims{Policy: d.PolicyTimeout, Logged: d.Logged}
	if pipeline.Override.Field != "" {
		if run.HasArgument && argument.Valid() {
			claims.Requested = argument.Seconds(argument.OverridePath(pipeline.Override))
		} else {
			claims.MayBeOverridden = true
		}
	}
	claims.Standing, claims.Enforced = s.cloud.limits(run, &d.Job, stage)
	d.Enforced = claims.Enforced
	d.Timeout, d.Source = s.policy.Timeout(claims)
}

func outcome(run *Run, pipeline *policy.Pipeline) (outcome Outcome, unverified bool) {
	switch run.State {
	case StateQueued:
		return Queued, false
	case StateActive:
		return Running, false
	case StateCancelled:
		return Cancelled, false
	case StateFailed:
		return Failed, false
	case StateSucceeded:
	default:
		return Unknown, false
	}
	result := gjson.Parse(run.Result)
	bare, status := result.Str, ""
	switch {
	case result.IsObject():
		status = strings.ToUpper(result.Get("status").Str)
	case result.Type != gjson.String:
		bare = run.Result
	}
	switch {
	case status == "FAILED" || status == "ERROR" || pipeline.FailurePattern != nil && pipeline.FailurePattern.MatchString(bare):
		return Failed, false
	case status == "SKIPPED" || pipeline.SkipPattern != nil && pipeline.SkipPattern.MatchString(bare):
		return Skipped, false
	}
	// Logging cuts a result at 1 kB, which may be before its status.
	unverified = !run.HasResult || status == "" && result.IsObject() && !gjson.Valid(run.Result)
	if status == "PARTIAL_SUCCESS" || run.BrokenJob() != nil {
		return Partial, unverified
	}
	return Succeeded, unverified
}
