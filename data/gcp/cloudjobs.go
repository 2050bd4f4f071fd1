package gcp

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"path"
	"strconv"
	"strings"
	"time"

	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	"cloud.google.com/go/run/apiv2/runpb"
	"github.com/googleapis/gax-go/v2"
	"google.golang.org/protobuf/types/known/durationpb"

	"headroom/data"
)

// Cloud Run's defaults, where a template says nothing.
const (
	defaultTaskTimeout = 600 * time.Second
	defaultTaskRetries = 3
)

// The annotations that keep an override on its job, so that anyone can revert it.
const (
	annotationPrefix   = "headroom/"
	originalAnnotation = annotationPrefix + "original-timeout-seconds"
	timeoutAnnotation  = annotationPrefix + "timeout-seconds"
	sinceAnnotation    = annotationPrefix + "overridden-at"
	changedAnnotation  = annotationPrefix + "changed-at"
	byAnnotation       = annotationPrefix + "overridden-by"
)

func (c *Client) jobName(location, job string) string {
	return c.locationName(location) + "/jobs/" + job
}

func taskLimit(task *runpb.TaskTemplate) data.TaskLimit {
	limit := data.TaskLimit{
		Timeout: cmp.Or(task.GetTimeout().AsDuration(), defaultTaskTimeout),
		Retries: defaultTaskRetries,
	}
	if task.GetRetries() != nil {
		limit.Retries = int(task.GetMaxRetries())
	}
	return limit
}

func usesGPU(task *runpb.TaskTemplate) bool {
	for _, container := range task.GetContainers() {
		if container.GetResources().GetLimits()["nvidia.com/gpu"] != "" {
			return true
		}
	}
	return task.GetNodeSelector().GetAccelerator() != ""
}

func formatSeconds(d time.Duration) string { return strconv.Itoa(int(d.Seconds())) }

// parseSeconds is zero for an annotation that is absent or cannot be read.
func parseSeconds(text string) time.Duration {
	n, err := strconv.Atoi(text)
	if err != nil && text != "" {
		slog.Debug("ignored an annotation", "error", err)
	}
	return time.Duration(n) * time.Second
}

func cloudJob(job *runpb.Job, location string) data.CloudJob {
	annotations, task := job.GetAnnotations(), job.GetTemplate().GetTemplate()
	converted := data.CloudJob{
		Name:           path.Base(job.GetName()),
		Location:       location,
		Updated:        timeOf(job.GetUpdateTime()),
		TaskLimit:      taskLimit(task),
		GPU:            usesGPU(task),
		ServiceAccount: task.GetServiceAccount(),
		Reconciling:    job.GetReconciling(),
		Override: data.JobOverride{
			Original: parseSeconds(annotations[originalAnnotation]),
			Timeout:  parseSeconds(annotations[timeoutAnnotation]),
			Since:    parseTime(annotations[sinceAnnotation]),
			Changed:  parseTime(annotations[changedAnnotation]),
			By:       annotations[byAnnotation],
		},
	}
	if ready := job.GetTerminalCondition(); ready.GetState() == runpb.Condition_CONDITION_FAILED {
		converted.Failure = cmp.Or(data.Mask(ready.GetMessage()), "no reason is given")
	}
	return converted
}

// CloudJobs lists the Cloud Run jobs of a location.
func (c *Client) CloudJobs(ctx context.Context, location string) ([]data.CloudJob, error) {
	jobs, err := collect(ctx, c, runRead, func(ctx context.Context, token string) (page[*runpb.Job], error) {
		reply, err := c.jobs.ListJobs(ctx, &runpb.ListJobsRequest{
			Parent: c.locationName(location), PageSize: largePage, PageToken: token,
		})
		return pageOf(reply.GetJobs(), reply), err
	})
	var all []data.CloudJob
	for _, job := range jobs {
		all = append(all, cloudJob(job, location))
	}
	return all, err
}

func (c *Client) getJob(ctx context.Context, location, name string) (*runpb.Job, error) {
	return call(ctx, c, runRead, read, func(ctx context.Context) (*runpb.Job, error) {
		return c.jobs.GetJob(ctx, &runpb.GetJobRequest{Name: c.jobName(location, name)})
	})
}

// CloudJob returns one Cloud Run job.
func (c *Client) CloudJob(ctx context.Context, location, name string) (data.CloudJob, error) {
	job, err := c.getJob(ctx, location, name)
	return cloudJob(job, location), err
}

// SetJobTimeout changes a job's task timeout, provided that it is still as in
// seen, and waits until Cloud Run has applied the change. A zero override
// removes Headroom's annotations.
func (c *Client) SetJobTimeout(
	ctx context.Context, seen data.CloudJob, timeout time.Duration, override data.JobOverride,
) error {
	// UpdateJob has no field mask, so the whole job goes back, with its etag.
	job, err := c.getJob(ctx, seen.Location, seen.Name)
	if err != nil {
		return err
	}
	task := job.GetTemplate().GetTemplate()
	if task == nil || taskLimit(task).Timeout != seen.Timeout {
		return &data.Fault{
			Kind: data.Conflict, Service: runUpdate.name,
			Message: "someone else has just changed " + seen.Name, Remedy: "Look again, then repeat",
		}
	}
	job.CreateExecution = nil // a token that is sent back would start the job
	task.Timeout = durationpb.New(timeout)
	ours := overrideAnnotations(override, timeout)
	job.Annotations = replaceOurs(job.GetAnnotations(), ours)
	// Executions inherit the template's annotations, and so outlast a revert.
	job.Template.Annotations = replaceOurs(job.GetTemplate().GetAnnotations(), ours)
	update := func(ctx context.Context) (*longrunningpb.Operation, error) {
		return c.jobs.UpdateJob(ctx, &runpb.UpdateJobRequest{Job: job})
	}
	operation, err := call(ctx, c, runUpdate, unsafeWrite, update)
	if err != nil {
		return err
	}
	return c.awaitUpdate(ctx, operation)
}

// awaitUpdate polls a job's operation. If its end cannot be learned the error
// is transient, since Cloud Run has accepted the change.
func (c *Client) awaitUpdate(ctx context.Context, operation *longrunningpb.Operation) error {
	ctx, cancel := context.WithTimeout(ctx, c.policy.LaunchBound().Timeout)
	defer cancel()
	request := &longrunningpb.GetOperationRequest{Name: operation.GetName()}
	poll := func(ctx context.Context) (*longrunningpb.Operation, error) {
		return c.jobOperations.GetOperation(ctx, request)
	}
	for !operation.GetDone() {
		err := gax.Sleep(ctx, c.policy.Actions.VerifyPoll)
		if err == nil {
			operation, err = call(ctx, c, runUpdate, read, poll)
		}
		if err != nil {
			return &data.Fault{
				Kind: data.Transient, Service: runUpdate.name, Remedy: data.Remedy(err),
				Message: "the change was accepted, but its end was not seen: " + err.Error(),
			}
		}
	}
	if failure := operation.GetError(); failure != nil {
		return &data.Fault{
			Kind: data.Invalid, Service: runUpdate.name,
			Message: "the change could not be applied: " + data.Mask(failure.GetMessage()),
			Remedy:  "The job may show the new timeout all the same, so look at it before it next runs",
		}
	}
	return nil
}

func overrideAnnotations(override data.JobOverride, timeout time.Duration) map[string]string {
	if override.Original == 0 {
		return map[string]string{}
	}
	return map[string]string{
		originalAnnotation: formatSeconds(override.Original),
		timeoutAnnotation:  formatSeconds(timeout),
		sinceAnnotation:    override.Since.Format(time.RFC3339),
		changedAnnotation:  override.Changed.Format(time.RFC3339),
		byAnnotation:       override.By,
	}
}

// replaceOurs returns a job's annotations with Headroom's own replaced.
func replaceOurs(annotations, ours map[string]string) map[string]string {
	all := maps.Clone(ours)
	for key, value := range annotations {
		if !strings.HasPrefix(key, annotationPrefix) {
			all[key] = value
		}
	}
	return all
}
