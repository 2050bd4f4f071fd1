package actions

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"headroom/data"
	"headroom/policy"
)

// markerAuthor is the error code by which an undo knows Headroom's own marker.
const markerAuthor = "headroom_rollback"

// PlanRollback plans the written policy's clean-up for a stage whose workflow
// did none. With no stage named it takes the one that went wrong.
func (o *Operator) PlanRollback(ctx context.Context, target *data.Run, stageName string) *Plan {
	plan := o.newPlan("Roll back", "Quarantine partial outputs", data.ActionRollback, func(ctx context.Context) *Plan { return o.PlanRollback(ctx, target, stageName) })
	run, err := o.current(ctx, target)
	if plan.about(run); err != nil {
		return plan.refuse("run", data.Explain(err))
	} else if !run.State.Ended() {
		return plan.refuse("run", "the run is still active, so the outputs are still its own")
	}
	pipeline, _ := o.Policy.Pipeline(run.Workflow)
	job, why := jobToRollBack(run, stageName)
	if job == nil {
		return plan.refuse("stage", why)
	}
	bucket, prefix, why := o.outputsOf(run, pipeline, pipeline.Stage(job.Stage))
	if why != "" {
		return plan.refuse("outputs", why)
	}
	plan.record.Job, plan.record.Marker = job.Name, prefix+o.Policy.Storage.FailedMarker
	plan.fact("Outputs", fmt.Sprintf("gs://%s/%s (stage %s)", bucket, prefix, job.Stage))
	if plan.Objects, err = o.Cloud.Objects(ctx, bucket, prefix); err != nil {
		plan.Objects = nil
		return plan.refuse("outputs", data.Explain(err))
	}
	if !slices.ContainsFunc(plan.Objects, func(object data.Object) bool { return object.Name != plan.record.Marker }) {
		plan.Objects = nil
		return plan.refuse("outputs", fmt.Sprintf("gs://%s/%s is empty, so there is nothing to roll back", bucket, prefix))
	}
	plan.Checks = append(o.checkOutputsAreItsOwn(run, job, plan.Objects), o.runProbes(ctx,
		o.sceneIsIdle(run.Ref(), run.Scene, func(other *data.Run) bool { return other.Workflow == run.Workflow || o.touches(other, prefix) }),
		probe{cloudJobCheck, func(ctx context.Context) (checks []Check, err error) {
			certain, ambiguous, err := o.liveJobs(ctx, run)
			for _, e := range append(certain, ambiguous...) {
				checks = append(checks, Check{Verdict: Refused, Detail: e.Name + " is still running, and may be writing there"})
			}
			return orPassed(checks, "none is left running"), err
		}})...)
	o.setAside(plan, func(ctx context.Context) error {
		return o.Cloud.CreateObject(ctx, bucket, plan.record.Marker, o.failedMarker(run, job))
	})
	plan.fact("Then", "write "+plan.record.Marker)
	return plan
}

func jobToRollBack(run *data.Run, stage string) (*data.Job, string) {
	for i, job := range slices.Backward(run.Jobs) {
		unfinished := job.State.Broken() || job.State == data.JobUnreported && i == len(run.Jobs)-1
		if stage == "" && unfinished || job.Stage == stage || job.Name == stage {
			return &run.Jobs[i], ""
		}
	}
	if stage != "" {
		return nil, fmt.Sprintf("the run has no job at stage %q", stage)
	}
	return nil, "no job of the run failed or was left unfinished: name a stage with --stage"
}

// outputsOf returns a stage's output prefix, or why it must not be rolled back.
func (o *Operator) outputsOf(run *data.Run, pipeline *policy.Pipeline, stage *policy.Stage) (bucket, prefix, refusal string) {
	if stage == nil || stage.Outputs == "" {
		return "", "", "the policy names no output prefix for this stage"
	}
	argument := data.Argument(run.Argument)
	prefix, err := argument.Path(stage.Outputs, run.Scene)
	prefix = strings.TrimSuffix(prefix, "/") + "/"
	inputs := []string{argument.Get("data.name")}
	for _, template := range pipeline.Inputs {
		input, _ := argument.Path(template, run.Scene)
		inputs = append(inputs, input)
	}
	for _, input := range inputs {
		if err == nil && strings.HasPrefix(input, prefix) {
			return "", "", fmt.Sprintf("%s holds the run's inputs (%s)", prefix, input)
		}
	}
	switch bucket = argument.Bucket(o.Policy); {
	case err != nil:
		refusal = err.Error()
	case bucket == "":
		refusal = data.ErrNoBucket.Error()
	case prefix == "/" || strings.HasPrefix(o.Policy.Storage.ScenePrefix+run.Scene+"/", prefix):
		refusal = fmt.Sprintf("the prefix %q is too wide: it holds more than one stage's outputs", prefix)
	case stage.DeletesInputs:
		refusal = prefix + " holds the stage's inputs"
	}
	return bucket, prefix, refusal
}

// checkOutputsAreItsOwn blocks the removal of what may be good work.
func (o *Operator) checkOutputsAreItsOwn(run *data.Run, job *data.Job, objects []data.Object) (checks []Check) {
	add := func(verdict Verdict, detail string) {
		checks = append(checks, Check{Name: "outputs", Verdict: verdict, Detail: detail})
	}
	view := o.Board.View()
	if job.State == data.JobSucceeded {
		add(Blocked, "the stage succeeded, so its outputs are not partial")
	} else if mender := view.MendedBy(view.Run(run.ID), job); mender != nil {
		add(Blocked, fmt.Sprintf("run %s has since completed this stage, so these are its outputs", mender.ShortID()))
	}
	later := slices.IndexFunc(objects, func(object data.Object) bool {
		return object.Updated.After(run.Latest().Add(o.Policy.Actions.LaunchMargin))
	})
	if later >= 0 && len(checks) == 0 {
		add(Blocked, objects[later].Name+" was written after the run ended, so it may be another run's good output")
	}
	older := slices.DeleteFunc(slices.Clone(objects), func(object data.Object) bool { return !object.Updated.Before(job.Start) })
	if len(older) > 0 {
		add(Warned, fmt.Sprintf("%s, such as %s, came before this job and would be moved too", count(older), older[0].Name))
	}
	return checks
}

// touches reports whether a run reads or writes under a prefix.
func (o *Operator) touches(run *data.Run, prefix string) bool {
	pipeline, _ := o.Policy.Pipeline(run.Workflow)
	argument := data.Argument(run.Argument)
	templates := slices.Clone(pipeline.Inputs)
	for _, stage := range pipeline.Stages {
		templates = append(templates, stage.Outputs)
	}
	return strings.HasPrefix(argument.Get("data.name"), prefix) || slices.ContainsFunc(templates, func(template string) bool {
		path, err := argument.Path(template, run.Scene)
		return err == nil && path != "" && (strings.HasPrefix(path, prefix) || strings.HasPrefix(prefix, path))
	})
}

// sceneIsIdle refuses while a run of the scene that matters is under way. It
// asks afresh after every pipeline that could, since they share folders.
func (o *Operator) sceneIsIdle(own data.WorkflowRef, scene string, matters func(*data.Run) bool) probe {
	return probe{"active runs", func(ctx context.Context) (checks []Check, err error) {
		view := o.Board.View()
		runs, err := o.recentRuns(ctx, own)
		for _, workflow := range view.Workflows {
			if workflow.WorkflowRef != own && matters(&data.Run{Execution: data.Execution{Workflow: workflow.Name}, Scene: scene}) {
				more, failed := o.recentRuns(ctx, workflow.WorkflowRef)
				if runs = append(runs, more...); failed != nil {
					err = failed
				}
			}
		}
		for _, other := range view.Ticking {
			if !slices.ContainsFunc(runs, func(fresh *data.Run) bool { return fresh.ID == other.ID }) {
				runs = append(runs, other)
			}
		}
		for _, other := range runs {
			if other.State.UnderWay() && other.Scene == scene && matters(other) {
				checks = append(checks, Check{Verdict: Refused, Detail: fmt.Sprintf("run %s of %s is active on these objects", other.ShortID(), other.Workflow)})
			}
		}
		return orPassed(checks, "no active run uses these objects"), err
	}}
}

// failedMarker has the shape that the fleet's own workflows write.
func (o *Operator) failedMarker(run *data.Run, job *data.Job) string {
	var marker struct {
		Scene     string    `json:"scene_id"`
		Job       string    `json:"job_name"`
		Status    string    `json:"status"`
		Timestamp time.Time `json:"timestamp"`
		Error     struct {
			Code    string `json:"code"`
			Message string `json:"message"`
		} `json:"error"`
		Context struct {
			Execution string `json:"workflow_execution_id"`
		} `json:"context"`
	}
	marker.Scene, marker.Job, marker.Status, marker.Timestamp = run.Scene, job.Name, "failed", o.Cloud.Now()
	marker.Error.Code, marker.Error.Message, marker.Context.Execution = markerAuthor, data.Mask(run.Failure(job).Message), run.ID
	text, _ := json.Marshal(marker) // strings and a time cannot fail
	return string(text)
}
