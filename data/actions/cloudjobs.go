package actions

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"headroom/data"
)

const cloudJobCheck = "Cloud Run job"

// liveJobs finds the Cloud Run executions of a run that are still at work.
// Those that it cannot tell from another run's are ambiguous.
func (o *Operator) liveJobs(ctx context.Context, run *data.Run) (certain, ambiguous []data.CloudExecution, err error) {
	pipeline, _ := o.Policy.Pipeline(run.Workflow)
	view := o.Board.View()
	if len(run.Jobs) == 0 && view.Logs.Err != nil {
		return nil, nil, fmt.Errorf("the run's jobs are not known: %w", view.Logs.Err)
	}
	for i := range run.Jobs {
		job := &run.Jobs[i]
		if job.State == data.JobSucceeded {
			continue
		}
		if stage := pipeline.Stage(job.Stage); stage != nil && stage.CloudBuild {
			if job.State != data.JobFailed {
				err = cmp.Or(err, o.unseenBuild(job))
			}
			continue
		}
		since := job.Start.Add(-o.Policy.Refresh.Overlap)
		candidates, listErr := o.Cloud.CloudExecutions(ctx, run.Location, job.Name, since)
		if !data.IsFault(listErr, data.NotFound) {
			err = cmp.Or(err, listErr)
		}
		matches := data.MatchCloudExecutions(o.Policy, run, job, candidates)
		sure := len(matches) == 1 && (job.CloudExecution != "" || !o.matchesAnotherRun(view, run, matches[0]))
		running := slices.DeleteFunc(matches, func(e data.CloudExecution) bool { return !e.Running })
		if sure {
			certain = append(certain, running...)
		} else {
			ambiguous = append(ambiguous, running...)
		}
	}
	return certain, ambiguous, err
}

func (o *Operator) unseenBuild(job *data.Job) error {
	return fmt.Errorf("%s runs on Cloud Build, which Headroom cannot see or stop: "+
		"look at `gcloud builds list --ongoing --project %s`, with --region for a regional build", job.Name, o.Project)
}

// matchesAnotherRun reports whether an execution may also be another run's job.
func (o *Operator) matchesAnotherRun(view data.View, run *data.Run, e data.CloudExecution) bool {
	candidates := []data.CloudExecution{e}
	for other := range view.All() {
		if other.ID == run.ID {
			continue
		}
		for i := range other.Jobs {
			job := &other.Jobs[i]
			if job.Name == e.Job && len(data.MatchCloudExecutions(o.Policy, other, job, candidates)) > 0 {
				return true
			}
		}
	}
	return false
}
