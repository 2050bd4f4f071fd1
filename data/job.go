package data

import (
	"strconv"
	"time"

	"headroom/data/definition"
	"headroom/policy"
)

// JobState is what is known of a job.
type JobState uint8

// The job states.
const (
	JobRunning JobState = iota
	JobExhausted
	JobSucceeded
	JobSubmitted
	JobTimedOut
	JobFailed
	JobUnreported
	// JobCancelled is known only from a resource.
	JobCancelled
)

func (s JobState) String() string {
	return [...]string{
		"running", "exhausted", "succeeded", "submitted", "timed_out", "failed", "unreported", "cancelled",
	}[s]
}

// Broken reports whether the job is known to have gone wrong.
func (s JobState) Broken() bool { return s == JobFailed || s == JobTimedOut || s == JobExhausted }

// Job is one job invocation. Make one with NewJob. Its facts are shared, even with a copy, and must not be changed.
type Job struct {
	JobCourse
	*JobFacts
}

// JobCourse is the part of a job that differs from one invocation to the next.
type JobCourse struct {
	Scene, CloudExecution string
	Start                 time.Time
	// Duration is set once the job is no longer running.
	Duration time.Duration
	// EndedAt is the timestamp of its end event, or 0.
	EndedAt int64
	State   JobState
	// Queued is set while its resource waits to start, which uses none of its time.
	Queued bool
}

// JobFacts is the part of a job that is the same for most jobs of a stage. Those share one copy, as runs do.
type JobFacts struct {
	Name, Stage string
	Source      policy.Source
	// LoggedTimeout is set where the end event says timed_out, whatever the state.
	LoggedTimeout bool
	// Launched is set once its resource is known to exist.
	Launched bool
	// Unlogged is set for a job that no log entry tells of.
	Unlogged bool
	// Applied is set for work that its stage's build or script applied, and that the policy finds by its labels.
	Applied bool
	// OffBoard is set if its work is in a project that is not read.
	OffBoard bool
	// LeftBehind is set for a running job that its workflow no longer waits for.
	LeftBehind bool
	// Duplicate is set while another job of the same step and iteration runs too.
	Duplicate bool
	// GaveUp is set if the loop that polled for it ran out.
	GaveUp bool
	// CutShort is set if its work was cancelled while the workflow counted on it.
	CutShort bool
	// LoggedEnd is the end that the workflow gave the job, while the work goes on.
	LoggedEnd JobState
	// Timeout is what the job is judged by. The next three are what each
	// party says, or zero.
	Timeout, PolicyTimeout, Logged, Enforced time.Duration
	// Wait is how long the workflow waits for the job, or zero if it does not.
	Wait  time.Duration
	Error string

	// Provider is nil for a job that only log entries tell of.
	Provider *Provider
	// Step is the step that started it, where that is known.
	Step string
	// OtherProject is set if its work is outside its run's project.
	OtherProject string
	// Resource does its work, and Match says how the two were tied. It may be nil.
	Resource *Resource
	Match    Match

	// Exception is what its step raised, where that was read.
	Exception string
	// Entry is the id of its step entry, or 0.
	Entry int64
}

// NewJob returns a job that shares nothing.
func NewJob(facts JobFacts, course JobCourse) *Job { return &Job{JobCourse: course, JobFacts: &facts} }

// StageTitle tells a job from the build of its stage that applied it.
func (j *Job) StageTitle() string {
	if j.Applied {
		return j.Name
	}
	return j.Stage
}

// Exhausted reports whether the workflow ran out of retries, even if the work goes on.
func (j *Job) Exhausted() bool { return j.State == JobExhausted || j.LoggedEnd == JobExhausted }

// Attempt returns which of its service's attempts at a task the job is at, and how
// many it has. With several tasks it counts the retries of them all.
func (j *Job) Attempt() (current, most int) {
	if j.Resource == nil {
		return 1, 1
	}
	most = j.Resource.Retries + 1
	return min(j.Resource.Retried+1, most), most
}

// Elapsed is how long the job has run.
func (j *JobCourse) Elapsed(now time.Time) time.Duration {
	if j.State == JobRunning && !j.Queued {
		return max(now.Sub(j.Start), 0)
	}
	return j.Duration
}

// End is when a job that is no longer running ended.
func (j *JobCourse) End() time.Time {
	// A job whose start was never seen begins at its end event, whatever its duration.
	if end := j.Start.Add(j.Duration); j.EndedAt == 0 || end.UnixNano() <= j.EndedAt {
		return end
	}
	return time.Unix(0, j.EndedAt).UTC()
}

// Key identifies the job within its run.
func (j *Job) Key() string {
	switch {
	case j.Unlogged && j.Resource != nil:
		return j.Name + "@" + j.Resource.Name
	case j.Unlogged:
		return j.Name + "#" + strconv.FormatInt(j.Entry, 10)
	}
	return j.Name + "@" + strconv.FormatInt(j.Start.UnixNano(), 36)
}

// MayBeCloudJob reports whether the job is an execution of the CloudJob of its name, as far as anything says.
func (j *JobFacts) MayBeCloudJob() bool {
	return j.Provider == nil || j.Provider.Has(definition.DefinesJobs)
}
