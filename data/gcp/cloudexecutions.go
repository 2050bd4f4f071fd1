package gcp

import (
	"cmp"
	"context"
	"slices"
	"time"

	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	"cloud.google.com/go/run/apiv2/runpb"

	"headroom/data"
)

func (c *Client) cloudExecutionName(location, job, name string) string {
	return c.jobName(location, job) + "/executions/" + name
}

// CloudExecutions lists a job's executions back to a time, newest first. The
// job "-" is every job. At the policy's limit it stops, and says so.
func (c *Client) CloudExecutions(
	ctx context.Context, location, job string, since time.Time,
) (all []data.CloudExecution, err error) {
	seen := c.Now()
	// The listing has no filter, so a poll would fetch a large page for a few new rows.
	size := int32(smallPage)
	if job == "-" && seen.Sub(since) > 2*c.policy.Refresh.Overlap {
		size = largePage
	}
	fetch := func(ctx context.Context, token string) (page[*runpb.Execution], error) {
		reply, err := c.jobExecutions.ListExecutions(ctx, &runpb.ListExecutionsRequest{
			Parent: c.jobName(location, job), PageSize: size, PageToken: token,
		})
		return pageOf(reply.GetExecutions(), reply), err
	}
	var damaged error
	reachedSince := false
	isOlder := func(e *runpb.Execution) bool { return timeOf(e.GetCreateTime()).Before(since) }
	atLimit := func() bool { return len(all) >= c.policy.Refresh.CloudRunLimit }
	err = pages(ctx, c, runRead, read, fetch, func(rows []*runpb.Execution) bool {
		reachedSince = slices.ContainsFunc(rows, isOlder)
		executions, err := c.decodeCloudExecutions(seen, slices.DeleteFunc(rows, isOlder)...)
		all, damaged = append(all, executions...), cmp.Or(damaged, err)
		return !reachedSince && !atLimit()
	})
	err = cmp.Or(err, damaged)
	if err == nil && !reachedSince && atLimit() {
		return all, data.ErrTooMany
	}
	return all, err
}

// CloudExecution returns one execution of a Cloud Run job.
func (c *Client) CloudExecution(ctx context.Context, location, job, name string) (data.CloudExecution, error) {
	seen := c.Now()
	request := &runpb.GetExecutionRequest{Name: c.cloudExecutionName(location, job, name)}
	row, err := call(ctx, c, runRead, read, func(ctx context.Context) (*runpb.Execution, error) {
		return c.jobExecutions.GetExecution(ctx, request)
	})
	if err != nil {
		return data.CloudExecution{}, err
	}
	return only(c.decodeCloudExecutions(seen, row))
}

func (c *Client) decodeCloudExecutions(seen time.Time, rows ...*runpb.Execution) ([]data.CloudExecution, error) {
	batch, err := decodeAll(c, rows...)
	for i := range batch.CloudExecutions {
		batch.CloudExecutions[i].Progress.Seen = seen
	}
	return batch.CloudExecutions, err
}

// LastTaskFailure says how a failed attempt at one of an execution's tasks ended.
// It is empty if the first page of tasks has none.
func (c *Client) LastTaskFailure(ctx context.Context, location, job, name string) (string, error) {
	request := &runpb.ListTasksRequest{Parent: c.cloudExecutionName(location, job, name), PageSize: smallPage}
	reply, err := call(ctx, c, runRead, read, func(ctx context.Context) (*runpb.ListTasksResponse, error) {
		return c.jobTasks.ListTasks(ctx, request)
	})
	batch, damaged := decodeAll(c, reply.GetTasks()...)
	for _, task := range batch.Tasks {
		if task.Failure != "" {
			return task.Failure, nil
		}
	}
	return "", cmp.Or(err, damaged)
}

// CancelCloudExecution asks Cloud Run to stop an execution.
func (c *Client) CancelCloudExecution(ctx context.Context, e data.CloudExecution) error {
	request := &runpb.CancelExecutionRequest{Name: c.cloudExecutionName(e.Location, e.Job, e.Name)}
	_, err := call(ctx, c, runCancel, safeWrite, func(ctx context.Context) (*longrunningpb.Operation, error) {
		return c.jobExecutions.CancelExecution(ctx, request)
	})
	return err
}
