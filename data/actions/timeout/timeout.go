// Package timeout knows where the timeout of a stage is set, and so which action changes it.
package timeout

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"headroom/data"
	"headroom/data/actions/internal/deployment"
	"headroom/data/actions/launch"
	"headroom/data/actions/override"
	"headroom/policy"
)

// InArgument reports whether a new run of a pipeline can be given a timeout in its argument.
func InArgument(pipeline *policy.Pipeline) bool {
	return pipeline.TimeoutField(deployment.StageAtIssue(pipeline, nil, nil)) != ""
}

// Planner knows how one stage of a run gets another timeout: by a
// relaunch with a field set, by a change to the Cloud Run job, or by a redeploy.
type Planner struct {
	Stage *policy.Stage
	// Override is the timeout of the override without a lease on the stage's Cloud Run job, or zero.
	Override time.Duration

	run      *data.Run
	deployed deployment.Source
	pipeline *policy.Pipeline
}

// NewPlanner returns the planner for the stage at issue, or an error if
// nothing is known to change its timeout. The job may be nil.
func NewPlanner(s *data.Snapshot, run *data.Run, job *data.Job) (*Planner, error) {
	deployed := deployment.Last(s, run.Ref())
	pipeline := deployed.Pipeline(data.Argument(run.Argument))
	stage := deployment.StageAtIssue(pipeline, run, job)
	if stage == nil {
		return nil, fmt.Errorf("neither the policy nor the source says where the timeout of %s is set", run.Workflow)
	}
	_, location := deployed.PlaceOf(stage)
	p := &Planner{Stage: stage, run: run, deployed: deployed, pipeline: pipeline}
	if stage.Lever == policy.LeverJob {
		p.Override = s.OverriddenTimeout(location, stage.Job)
	}
	return p, nil
}

// Explain says what giving a timeout will lead to.
func (p *Planner) Explain() string {
	field := p.pipeline.TimeoutField(p.Stage)
	switch {
	case field != "" && p.run.State.UnderWay():
		return "The next step offers to cancel the run and relaunch it with " + field + " set."
	case field != "":
		return "The run is relaunched with " + field + " set."
	case p.Stage.Lever == policy.LeverRedeploy:
		return "This timeout is written in the workflow, so only a redeploy changes it."
	}
	explanation := "This timeout is set on the Cloud Run job, which every run shares."
	if p.Override > 0 {
		explanation += " The job has an override: type revert to end it."
	}
	return explanation
}

// Wait is how long the workflow would wait for the stage's job with a timeout, or
// zero if it does not wait. The source may derive the wait from the argument's timeout.
func (p *Planner) Wait(timeout time.Duration) time.Duration {
	argument, field := data.Argument(p.run.Argument), p.Stage.Field
	if p.Stage.Lever == policy.LeverOverride {
		field = argument.OverridePath(p.pipeline.Override)
	}
	if p.pipeline.TimeoutField(p.Stage) == "" {
		return p.Stage.Wait
	}
	argument, _ = argument.With(field, strconv.Itoa(int(timeout.Seconds()))) // the plan says why it cannot be set
	return cmp.Or(p.deployed.Pipeline(argument).Stage(p.Stage.Name), p.Stage).Wait
}

// Patch returns the unified diff that gives the stage a timeout. Headroom never deploys it.
func (p *Planner) Patch(timeout time.Duration) (string, error) {
	return p.deployed.Patch(p.Stage, timeout)
}

// Request is what gives a stage another timeout. Exactly one of its fields is set.
type Request struct {
	Relaunch *launch.Request
	Override *override.Request
}

// Request turns what an operator typed, a duration or "revert", into the
// request that changes the timeout where it is set.
func (p *Planner) Request(typed string) (Request, error) {
	changesJob := p.Stage.Lever == policy.LeverJob
	if changesJob && strings.EqualFold(typed, "revert") {
		return Request{Override: &override.Request{Workflow: p.run.Ref(), Job: p.Stage.Job}}, nil
	}
	timeout, err := policy.ParseTimeout(typed)
	if err != nil {
		return Request{}, err
	}
	if changesJob {
		return Request{Override: &override.Request{Workflow: p.run.Ref(), Job: p.Stage.Job, Timeout: timeout}}, nil
	}
	// Where only a redeploy helps, the launch's plan refuses, and shows the change to make.
	relaunch := launch.Request{Run: p.run, Stage: p.Stage.Name, Timeout: timeout, CancelFirst: p.run.State.UnderWay()}
	return Request{Relaunch: &relaunch}, nil
}

// RequestFor is Request for a stage whose timeout is set on its Cloud Run job. How long the timeout
// lasts is typed too: a duration, or "once" for one relaunch of the run.
func (p *Planner) RequestFor(typed, lasts string) (Request, error) {
	request, err := p.Request(typed)
	switch {
	case request.Override == nil || request.Override.Timeout == 0:
		return request, err
	case strings.EqualFold(lasts, "once"):
		relaunch := launch.Request{Run: p.run, Stage: p.Stage.Name, Timeout: request.Override.Timeout, Once: true}
		return Request{Relaunch: &relaunch}, nil
	}
	request.Override.For, err = policy.ParseTimeout(lasts)
	if err != nil {
		return Request{}, fmt.Errorf("the timeout applies for once, or for a time such as 4h: %w", err)
	}
	return request, nil
}
