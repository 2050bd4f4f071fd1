package actions

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"headroom/data"
	"headroom/data/definition"
	"headroom/data/lint"
	"headroom/policy"
)

// deployment is the source that a new run of a workflow would have.
type deployment struct {
	*data.Revision
	policy *policy.Policy
}

// unreadDeployment stands for a source that could not be had.
func unreadDeployment(p *policy.Policy, ref data.WorkflowRef, cause error) deployment {
	return deployment{Revision: &data.Revision{WorkflowRef: ref, Err: cause}, policy: p}
}

// lastDeployment is the latest that a snapshot has of a workflow.
func lastDeployment(s *data.Snapshot, ref data.WorkflowRef) deployment {
	if revision := s.LatestRevision(ref); revision != nil {
		return deployment{Revision: revision, policy: s.Policy}
	}
	return unreadDeployment(s.Policy, ref, errors.New("the workflow's source was not read"))
}

// readDeployment asks Google which revision is deployed. With an error it still
// returns what the board last saw.
func (o *Operator) readDeployment(ctx context.Context, ref data.WorkflowRef) (deployment, error) {
	board := o.Board.View().Snapshot
	workflow, err := o.Cloud.Workflow(ctx, ref)
	if err != nil {
		return lastDeployment(board, ref), err
	}
	// The board's copy is parsed already, and has the revision's variables.
	revision := board.Revision(ref, workflow.Revision)
	if revision == nil || revision.Source != workflow.Source {
		revision = data.Revision{WorkflowRef: ref, ID: workflow.Revision, Source: workflow.Source}.Parsed()
	}
	return deployment{Revision: revision, policy: o.Policy}, nil
}

// pipeline is the policy's, with what the source says wherever that is silent.
// The argument is empty where it is not known.
func (d deployment) pipeline(argument data.Argument) *policy.Pipeline {
	run := d.Context(nil)
	if argument.Valid() {
		run.Argument = string(argument)
	}
	return lint.Pipeline(d.Name, d.Definition, d.policy, run)
}

// namesEveryJob reports whether the source alone says which Cloud Run jobs it starts.
func (d deployment) namesEveryJob() bool {
	return d.Definition != nil && !slices.ContainsFunc(d.Definition.Calls(), func(call *definition.Call) bool {
		return call.Provider == definition.CloudRun && call.Resolve(d.Context(nil)).Name == ""
	})
}

// callOf returns the call that starts a stage, or nil if that is not known.
func (d deployment) callOf(stage *policy.Stage) *definition.Call {
	if d.Definition == nil {
		return nil
	}
	return lint.CallOf(d.Name, stage.Name, d.Definition, d.policy)
}

// placeOf says where a stage's Cloud Run job is. Unless the source says
// otherwise, that is the workflow's location, and the project is empty.
func (d deployment) placeOf(stage *policy.Stage) (project, location string) {
	call := d.callOf(stage)
	if call == nil {
		return "", d.Location
	}
	run := d.Context(nil)
	run.AssumeDefaults = true
	work := call.Resolve(run)
	return work.Project, cmp.Or(work.Location, d.Location)
}

// patch is the unified diff that gives a stage a timeout, and a wait that is long enough.
func (d deployment) patch(stage *policy.Stage, timeout time.Duration) (string, error) {
	if d.Err != nil {
		return "", d.Err
	}
	source := lint.Source{Workflow: d.Name, Text: []byte(d.Source), Env: d.Env}
	diff, err := lint.TimeoutPatch(source, d.policy, stage.Name, timeout)
	if err == nil && diff == "" {
		return "", errors.New("the deployed source has that timeout already")
	}
	return diff, err
}

// showPatch gives a plan the patch for a timeout, or says why there is none.
func (p *Plan) showPatch(d deployment, stage *policy.Stage, timeout time.Duration) {
	diff, err := d.patch(stage, timeout)
	if err != nil {
		p.fact("Patch", "none: "+err.Error())
	}
	p.Snippet = diff
}
