package alerts

import (
	"headroom/data"
	"headroom/data/diagnose"
)

// FailureWords says how a row went wrong. Every screen uses these words, and the filter finds them.
func (r Row) FailureWords() string {
	job := r.Job
	if job == nil {
		job = r.Run.BrokenJob()
	}
	switch {
	case job == nil || job.State == data.JobFailed:
		return "failed"
	case job.State == data.JobTimedOut:
		return "timed out"
	case diagnose.NeverStarted(r.Run, job):
		return "failed to start"
	}
	return "retries exhausted"
}
