package quarantine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"headroom/data"
	"headroom/data/actions"
	"headroom/data/actions/internal/livework"
	"headroom/data/actions/internal/outputs"
	"headroom/data/diagnose"
	"headroom/data/history"
)

// markerAuthor is the error code by which an undo knows Headroom's own marker.
const markerAuthor = "headroom_rollback"

const nothingToRollBack = "with nothing to roll back"

// PlanRollback plans the written policy's clean-up for a stage whose workflow
// did none. With no stage named it takes the one that went wrong.
func (m *Mover) PlanRollback(ctx context.Context, target *data.Run, stageName string) *actions.Plan {
	again := func(ctx context.Context) *actions.Plan { return m.PlanRollback(ctx, target, stageName) }
	plan := m.NewPlan("Roll back", "Quarantine partial outputs", data.ActionRollback, again)
	run, err := m.Runs().Current(ctx, target)
	m.About(plan, run)
	if err != nil {
		return plan.Refuse("run", data.Explain(err))
	}
	if !run.State.Ended() {
		return plan.Refuse("run", "the run is still active, so the outputs are still its own")
	}
	job, err := jobToRollBack(run, stageName)
	if err != nil {
		return plan.RefuseAsMoot("stage", err.Error(), nothingToRollBack)
	}
	bucket, prefix, err := outputs.Of(m.Policy, run, job)
	if err != nil {
		return plan.Refuse("outputs", err.Error())
	}
	marker := prefix + m.Policy.Storage.FailedMarker
	plan.Record.Job, plan.Record.Marker = job.Name, marker
	plan.AddFact("Outputs", fmt.Sprintf("gs://%s/%s (stage %s)", bucket, prefix, job.Stage))
	objects, err := m.cloud.Objects(ctx, bucket, prefix)
	if err != nil {
		return plan.Refuse("outputs", data.Explain(err))
	}
	if !slices.ContainsFunc(objects, func(object data.Object) bool { return object.Name != marker }) {
		return plan.RefuseAsMoot("outputs", fmt.Sprintf("gs://%s/%s is empty, so there is nothing to roll back", bucket,
			prefix), nothingToRollBack)
	}
	plan.Objects = objects

	usesOutputs := func(other *data.Run) bool { return other.Workflow == run.Workflow || m.touches(other, prefix) }
	plan.Checks = slices.Concat(
		plan.Checks,
		m.checkOutputsAreItsOwn(run, job, objects),
		m.RunChecks(ctx, m.sceneIsIdle(run.Ref(), run.Subject().Scene, usesOutputs), m.noJobIsWriting(run)),
	)
	m.setAside(plan, func(ctx context.Context) error {
		body, err := m.failedMarker(run, job)
		if err != nil {
			return err
		}
		return m.cloud.CreateObject(ctx, bucket, marker, string(body))
	})
	plan.AddFact("Then", "write "+marker)
	return plan
}

// noJobIsWriting refuses while a Cloud Run execution of the run is at work.
func (m *Mover) noJobIsWriting(run *data.Run) actions.RemoteCheck {
	return actions.RemoteCheck{Name: actions.JobsCheck, Run: func(ctx context.Context) (checks []actions.Check, err error) {
		work, err := livework.New(m.Operator, m.cloud).Find(ctx, run)
		for _, e := range slices.Concat(work.Own, work.Ambiguous) {
			checks = append(checks, actions.Check{Verdict: actions.Refused, Detail: e.String() +
				" is still running, and may be writing there"})
		}
		return actions.OrPassed(checks, "none is left running"), err
	}}
}

func jobToRollBack(run *data.Run, stage string) (*data.Job, error) {
	for i, job := range slices.Backward(run.Jobs) {
		if stage == "" && outputs.LeftUnfinished(run, i) || job.Stage == stage || job.Name == stage {
			return &run.Jobs[i], nil
		}
	}
	if stage != "" {
		return nil, fmt.Errorf("the run has no job at stage %q", stage)
	}
	return nil, errors.New("no job of the run failed or was left unfinished: name a stage with --stage")
}

// checkOutputsAreItsOwn blocks the removal of what may be good work.
func (m *Mover) checkOutputsAreItsOwn(run *data.Run, job *data.Job, objects []data.Object) (checks []actions.Check) {
	add := func(verdict actions.Verdict, detail string) {
		checks = append(checks, actions.Check{Name: "outputs", Verdict: verdict, Detail: detail})
	}
	view := m.Board.View()
	if job.State == data.JobSucceeded {
		add(actions.Blocked, "the stage succeeded, so its outputs are not partial")
	} else if later := history.MendedBy(view.Snapshot, cmp.Or(view.Run(run.ID), run), job); later != nil {
		add(actions.Blocked, fmt.Sprintf("run %s has since completed this stage, so these are its outputs", later.ShortID()))
	}
	later := slices.IndexFunc(objects, func(object data.Object) bool {
		return object.Updated.After(run.Latest().Add(m.Policy.Actions.LaunchMargin))
	})
	if later >= 0 && len(checks) == 0 {
		add(actions.Blocked, objects[later].Name+" was written after the run ended, so it may be another run's good output")
	}
	older := slices.DeleteFunc(slices.Clone(objects), func(object data.Object) bool {
		return !object.Updated.Before(job.Start)
	})
	if len(older) > 0 {
		add(actions.Warned, fmt.Sprintf("%s, such as %s, came before this job and would be moved too",
			count(older), older[0].Name))
		checks[len(checks)-1].Risky = true
	}
	return checks
}

// touches reports whether a run reads or writes under a prefix.
func (m *Mover) touches(run *data.Run, prefix string) bool {
	if trigger := data.Argument(run.Argument).Get("data.name"); strings.HasPrefix(trigger, prefix) {
		return true
	}
	pipeline, _ := m.Policy.Pipeline(run.Workflow)
	templates := slices.Clone(pipeline.Inputs)
	for _, stage := range pipeline.Stages {
		templates = append(templates, stage.Outputs)
	}
	return slices.ContainsFunc(outputs.KnownPaths(run, templates), func(path string) bool {
		return strings.HasPrefix(path, prefix) || strings.HasPrefix(prefix, path)
	})
}

// sceneIsIdle refuses while a run of the scene that matters is under way. It
// lists afresh the runs of every pipeline that could matter, since they share folders.
func (m *Mover) sceneIsIdle(own data.WorkflowRef, scene string, matters func(*data.Run) bool) actions.RemoteCheck {
	return actions.RemoteCheck{Name: actions.ActiveRunsCheck, Run: func(ctx context.Context) (checks []actions.Check, err error) {
		view := m.Board.View()
		runs, err := m.Runs().Recent(ctx, own)
		for _, workflow := range view.Workflows {
			anyRunOfIt := data.NewRun(data.Execution{Workflow: workflow.Name})
			anyRunOfIt.Scene = scene
			if workflow.WorkflowRef == own.In(workflow.Project) || !matters(anyRunOfIt) {
				continue
			}
			more, listErr := m.Runs().Recent(ctx, workflow.WorkflowRef)
			runs = append(runs, more...)
			err = cmp.Or(err, listErr)
		}
		for other := range view.UnderWay() {
			if other.Subject().Concerns(scene) && !slices.ContainsFunc(runs, func(fresh *data.Run) bool { return fresh.ID == other.ID }) {
				runs = append(runs, other)
			}
		}
		for _, other := range runs {
			if other.State.UnderWay() && other.Subject().Concerns(scene) && matters(other) {
				detail := fmt.Sprintf("run %s of %s is active on these objects", other.ShortID(), other.Workflow)
				checks = append(checks, actions.Check{Verdict: actions.Refused, Detail: detail})
			}
		}
		return actions.OrPassed(checks, "no active run uses these objects"), err
	}}
}

// failedMarker has the shape that the fleet's own workflows write.
func (m *Mover) failedMarker(run *data.Run, job *data.Job) ([]byte, error) {
	type failure struct {
		Code    string `json:"code"`
		Message string `json:"message"`
	}
	type writer struct {
		Execution string `json:"workflow_execution_id"`
	}
	type marker struct {
		Scene     string    `json:"scene_id"`
		Job       string    `json:"job_name"`
		Status    string    `json:"status"`
		Timestamp time.Time `json:"timestamp"`
		Error     failure   `json:"error"`
		Context   writer    `json:"context"`
	}
	return json.Marshal(marker{
		Scene:     run.Subject().Scene,
		Job:       job.Name,
		Status:    "failed",
		Timestamp: m.Now(),
		Error:     failure{Code: markerAuthor, Message: data.Mask(diagnose.FailureOf(run, job).Message)},
		Context:   writer{Execution: run.ID},
	})
}
