package gcp

import (
	"context"
	"path"
	"time"

	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	"cloud.google.com/go/run/apiv2/runpb"

	"headroom/data"
)

// CloudExecutions lists a job's executions back to a time, newest first. The
// job "-" is every job. At the policy's limit it stops, and says so.
func (c *Client) CloudExecutions(
	ctx context.Context, location, job string, since time.Time,
) (all []data.CloudExecution, err error) {
	size := int32(smallPage)
	if job == "-" {
		size = largePage
	}
	fetch := func(ctx context.Context, token string) (page[*runpb.Execution], error) {
		reply, err := c.jobExecutions.ListExecutions(ctx, &runpb.ListExecutionsRequest{
			Parent: c.jobName(location, job), PageSize: size, PageToken: token,
		})
		return pageOf(reply.GetExecutions(), reply), err
	}
	reachedSince := false
	atLimit := func() bool { return len(all) >= c.policy.Refresh.CloudRunLimit }
	err = pages(ctx, c, runRead, read, fetch, func(executions []*runpb.Execution) bool {
		for _, e := range executions {
			if timeOf(e.GetCreateTime()).Before(since) {
				reachedSince = true
				continue
			}
			all = append(all, c.cloudExecution(e, location))
		}
		return !reachedSince && !atLimit()
	})
	if err == nil && !reachedSince && atLimit() {
		return all, data.ErrTooMany
	}
	return all, err
}

// hasEnded goes by the Completed condition, because an execution that is
// cancelled before it starts never gets a completion time.
func hasEnded(e *runpb.Execution) bool {
	for _, condition := range e.GetConditions() {
		state := condition.GetState()
		terminal := state == runpb.Condition_CONDITION_SUCCEEDED || state == runpb.Condition_CONDITION_FAILED
		if condition.GetType() == "Completed" && terminal {
			return true
		}
	}
	return e.GetCompletionTime() != nil
}

func (c *Client) cloudExecution(e *runpb.Execution, location string) data.CloudExecution {
	limit := taskLimit(e.GetTemplate())
	execution := data.CloudExecution{
		Name:       path.Base(e.GetName()),
		Job:        path.Base(path.Dir(path.Dir(e.GetName()))),
		Location:   location,
		Created:    timeOf(e.GetCreateTime()),
		TaskLimit:  limit,
		Running:    !hasEnded(e),
		Overridden: e.GetAnnotations()[timeoutAnnotation] == formatSeconds(limit.Timeout),
	}
	for _, container := range e.GetTemplate().GetContainers() {
		for _, variable := range container.GetEnv() {
			if variable.GetName() == c.policy.Storage.SceneEnv {
				execution.Scene = variable.GetValue()
			}
		}
	}
	return execution
}

// CancelCloudExecution asks Cloud Run to stop an execution.
func (c *Client) CancelCloudExecution(ctx context.Context, e data.CloudExecution) error {
	request := &runpb.CancelExecutionRequest{Name: c.jobName(e.Location, e.Job) + "/executions/" + e.Name}
	_, err := call(ctx, c, runCancel, safeWrite, func(ctx context.Context) (*longrunningpb.Operation, error) {
		return c.jobExecutions.CancelExecution(ctx, request)
	})
	return err
}
