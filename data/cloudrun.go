package data

import (
	"strings"
	"time"

	"headroom/policy"
)

// TaskLimit is Cloud Run's limit on a task.
type TaskLimit struct {
	// Timeout applies to each attempt.
	Timeout time.Duration
	Retries int
}

// Total is the limit over all attempts.
func (l TaskLimit) Total() time.Duration { return l.Timeout * time.Duration(l.Retries+1) }

// CloudJob is a Cloud Run job's definition.
type CloudJob struct {
	Project, Location, Name string
	TaskLimit
	Updated  time.Time
	Override JobOverride
	GPU      bool
	// ServiceAccount is empty if the job runs as the project's default account.
	ServiceAccount string
	// Reconciling is set while Cloud Run applies the latest change, and Failure
	// says why it could not.
	Reconciling bool
	Failure     string
}

// JobOverride is an operator's change to a job's timeout, as kept on the job.
type JobOverride struct {
	Original, Timeout time.Duration
	// Since is the first change, and Changed the latest.
	Since, Changed time.Time
	By             string
	// Overrides is the JSON of CloudJob.Holds. It is text so that jobs can be compared.
	Overrides string
}

// Overridden reports whether an override stands. A redeploy ends one.
func (j CloudJob) Overridden() bool {
	return j.Override.Original > 0 && j.Override.Timeout == j.Timeout
}

// OriginalTimeout is the timeout that the job has without an override.
func (j CloudJob) OriginalTimeout() time.Duration {
	if j.Overridden() {
		return j.Override.Original
	}
	return j.Timeout
}

// CloudJob returns the Cloud Run job of a name in a location. Another location
// can have a different job of the same name.
func (s *Snapshot) CloudJob(location, name string) (CloudJob, bool) {
	for _, job := range s.CloudJobs {
		if job.Location == location && job.Name == name {
			return job, true
		}
	}
	return CloudJob{}, false
}

// JobOfExecution takes away what Cloud Run adds to a job's name.
func JobOfExecution(name string) string { return name[:max(strings.LastIndexByte(name, '-'), 0)] }

// RetryPolicy returns the backoff between the attempts to start a stage's job.
func RetryPolicy(p *policy.Policy, run *Run, stage string) policy.Retry {
	pipeline, _ := p.Pipeline(run.Workflow)
	return p.RetryFor(pipeline, pipeline.Stage(stage), Argument(run.Argument).Option("bundle_tier"))
}

// LaunchWindow is how long after its start event the attempts to start a job may go on.
func LaunchWindow(p *policy.Policy, run *Run, stage string) time.Duration {
	return RetryPolicy(p, run, stage).Overhead() + p.Actions.LaunchMargin
}

// CloudJobID tells a CloudJob from the others of its project.
type CloudJobID struct{ Location, Name string }
