package gcp

import (
	"cmp"
	"context"
	"maps"
	"path"
	"strconv"
	"strings"
	"time"

	run "cloud.google.com/go/run/apiv2"
	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"headroom/data"
)

// Cloud Run's defaults, where a template says nothing.
const (
	defaultTaskTimeout = 600 * time.Second
	defaultTaskRetries = 3
)

// The annotations that keep an override on its job, so that anyone can revert it.
const (
	noteOriginal = "headroom/original-timeout-seconds"
	noteTimeout  = "headroom/timeout-seconds"
	noteSince    = "headroom/overridden-at"
	noteChanged  = "headroom/changed-at"
	noteBy       = "headroom/overridden-by"
)

func (c *Client) jobName(location, job string) string {
	return c.locationName(location) + "/jobs/" + job
}

func taskLimit(task *runpb.TaskTemplate) data.TaskLimit {
	limit := data.TaskLimit{Timeout: cmp.Or(task.GetTimeout().AsDuration(), defaultTaskTimeout), Retries: defaultTaskRetries}
	if task.GetRetries() != nil {
		limit.Retries = int(task.GetMaxRetries())
	}
	return limit
}

func timeOf(stamp *timestamppb.Timestamp) time.Time {
	if stamp == nil {
		return time.Time{}
	}
	return stamp.AsTime()
}

func cloudJob(job *runpb.Job, location string) data.CloudJob {
	notes := job.GetAnnotations()
	seconds := func(key string) time.Duration {
		n, _ := strconv.Atoi(notes[key])
		return time.Duration(n) * time.Second
	}
	instant := func(key string) time.Time {
		at, _ := time.Parse(time.RFC3339, notes[key])
		return at.UTC()
	}
	return data.CloudJob{
		Name: path.Base(job.GetName()), Location: location, Updated: timeOf(job.GetUpdateTime()),
		TaskLimit: taskLimit(job.GetTemplate().GetTemplate()),
		Override: data.JobOverride{
			Original: seconds(noteOriginal), Timeout: seconds(noteTimeout),
			Since: instant(noteSince), Changed: instant(noteChanged), By: notes[noteBy],
		},
	}
}

// CloudJobs lists the Cloud Run jobs of a location.
func (c *Client) CloudJobs(ctx context.Context, location string) ([]data.CloudJob, error) {
	return collect(ctx, c, runRead, func(ctx context.Context, token string) ([]*runpb.Job, string, error) {
		return c.jobs.ListJobs(ctx, &runpb.ListJobsRequest{Parent: c.locationName(location)}, once).InternalFetch(largePage, token)
	}, func(job *runpb.Job) data.CloudJob { return cloudJob(job, location) })
}

func (c *Client) getJob(ctx context.Context, location, name string) (*runpb.Job, error) {
	return call(ctx, c, runRead, read, func(ctx context.Context) (*runpb.Job, error) {
		return c.jobs.GetJob(ctx, &runpb.GetJobRequest{Name: c.jobName(location, name)}, once)
	})
}

// CloudJob returns one Cloud Run job.
func (c *Client) CloudJob(ctx context.Context, location, name string) (data.CloudJob, error) {
	job, err := c.getJob(ctx, location, name)
	return cloudJob(job, location), err
}

// SetJobTimeout changes a job's task timeout, provided that it is still as in
// seen. A zero override removes Headroom's annotations.
func (c *Client) SetJobTimeout(ctx context.Context, seen data.CloudJob, timeout time.Duration, override data.JobOverride) error {
	// UpdateJob has no field mask, so the whole job goes back, with its etag.
	job, err := c.getJob(ctx, seen.Location, seen.Name)
	if err != nil {
		return err
	}
	if now := cloudJob(job, seen.Location); now.Timeout != seen.Timeout || job.GetTemplate().GetTemplate() == nil {
		return &data.Fault{Kind: data.Conflict, Service: runUpdate.name, Message: "someone else has just changed " + seen.Name, Remedy: "Look again, then repeat"}
	}
	job.CreateExecution = nil // a token that is sent back would start the job
	job.Template.Template.Timeout = durationpb.New(timeout)
	notes := map[string]string{}
	if override.Original > 0 {
		notes = map[string]string{
			noteOriginal: strconv.Itoa(int(override.Original.Seconds())), noteTimeout: strconv.Itoa(int(timeout.Seconds())),
			noteSince: override.Since.Format(time.RFC3339), noteChanged: override.Changed.Format(time.RFC3339), noteBy: override.By,
		}
	}
	// Executions inherit the template's notes, and so outlast a revert.
	job.Annotations, job.Template.Annotations = withNotes(job.GetAnnotations(), notes), withNotes(job.GetTemplate().GetAnnotations(), notes)
	operation, err := call(ctx, c, runUpdate, launch, func(ctx context.Context) (*run.UpdateJobOperation, error) {
		return c.jobs.UpdateJob(ctx, &runpb.UpdateJobRequest{Job: job}, once)
	})
	if err == nil && operation.Done() {
		_, err = call(ctx, c, runUpdate, read, func(ctx context.Context) (*runpb.Job, error) { return operation.Poll(ctx, once) })
	}
	return err
}

func withNotes(annotations, notes map[string]string) map[string]string {
	all := maps.Clone(notes)
	for key, value := range annotations {
		if !strings.HasPrefix(key, "headroom/") {
			all[key] = value
		}
	}
	return all
}

// CloudExecutions lists a job's executions back to a time, newest first. The
// job "-" is every job. At the policy's limit it stops, and says so.
func (c *Client) CloudExecutions(ctx context.Context, location, job string, since time.Time) (all []data.CloudExecution, err error) {
	request := &runpb.ListExecutionsRequest{Parent: c.jobName(location, job)}
	size, capped := largePage, false
	if job != "-" {
		size = fullViewPage
	}
	err = pages(ctx, c, runRead, read, func(ctx context.Context, token string) ([]*runpb.Execution, string, error) {
		return c.jobExecutions.ListExecutions(ctx, request, once).InternalFetch(size, token)
	}, func(page []*runpb.Execution) bool {
		more := true
		for _, e := range page {
			if timeOf(e.GetCreateTime()).Before(since) {
				more = false
			} else {
				all = append(all, c.cloudExecution(e, location))
			}
		}
		capped = more && len(all) >= c.policy.Refresh.CloudRunLimit
		return more && !capped
	})
	if err == nil && capped {
		err = data.ErrTooMany
	}
	return all, err
}

func (c *Client) cloudExecution(e *runpb.Execution, location string) data.CloudExecution {
	execution := data.CloudExecution{
		Name: path.Base(e.GetName()), Job: path.Base(path.Dir(path.Dir(e.GetName()))), Location: location,
		Created: timeOf(e.GetCreateTime()), TaskLimit: taskLimit(e.GetTemplate()), Running: e.GetCompletionTime() == nil,
	}
	execution.Overridden = e.GetAnnotations()[noteTimeout] == strconv.Itoa(int(execution.Timeout.Seconds()))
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
	_, err := call(ctx, c, runCancel, safeWrite, func(ctx context.Context) (*run.CancelExecutionOperation, error) {
		return c.jobExecutions.CancelExecution(ctx, &runpb.CancelExecutionRequest{Name: c.jobName(e.Location, e.Job) + "/executions/" + e.Name}, once)
	})
	return err
}
