package diagnose

import (
	"cmp"

	"headroom/data"
	"headroom/policy"
)

// HasContainerLog reports whether the cause of a failure may be in a container's log.
func HasContainerLog(r *data.Run, f Failure) bool {
	if f.TimedOut {
		return false
	}
	if f.Job == nil {
		return f.CloudExecution != ""
	}
	return f.Job.HasLog() && f.Category != policy.MayBeRunning && !NeverStarted(r, f.Job)
}

// ContainerOf returns a job whose log is that of the container in which a failure
// happened. It is made up where only the error names a Cloud Run execution.
func ContainerOf(r *data.Run, f Failure) *data.Job {
	job := *cmp.Or(f.Job, data.NewJob(data.JobFacts{Name: f.CloudJob()}, data.JobCourse{Start: r.Began(), State: data.JobFailed}))
	job.CloudExecution = f.CloudExecution
	return &job
}
