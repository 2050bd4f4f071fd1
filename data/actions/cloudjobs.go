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
	for i := range run.Jobs {
		job := &run.Jobs[i]
		if job.State == data.JobSucceeded {
			continue
		}
		if stage := pipeline.Stage(job.Stage); stage != nil && stage.CloudBuild {
			if job.State != data.JobFailed {
				err = cmp.Or(err, fmt.Errorf("%s runs on Cloud Build, which Headroom cannot see or stop: look at `gcloud builds list --ongoing`", job.Name))
			}
			continue
		}
		candidates, failed := o.Cloud.CloudExecutions(ctx, run.Location, job.Name, job.Start.Add(-o.Policy.Refresh.Overlap))
		if !data.IsFault(failed, data.NotFound) {
			err = cmp.Or(err, failed)
		}
		matches := data.MatchCloudExecutions(o.Policy, run, job, candidates)
		sure := len(matches) == 1 && (job.CloudExecution != "" || !o.claimedElsewhere(view, run, matches))
		if matches = slices.DeleteFunc(matches, func(e data.CloudExecution) bool { return !e.Running }); sure {
			certain = append(certain, matches...)
		} else {
			ambiguous = append(ambiguous, matches...)
		}
	}
	if err == nil && len(run.Jobs) == 0 && view.Logs.Err != nil {
		err = fmt.Errorf("the run's jobs are not known: %w", view.Logs.Err)
	}
	return certain, ambiguous, err
}

// claimedElsewhere reports whether an execution also matches another run's job.
func (o *Operator) claimedElsewhere(view data.View, run *data.Run, match []data.CloudExecution) bool {
	for other := range view.All() {
		for i := range other.Jobs {
			if other.ID != run.ID && other.Jobs[i].Name == match[0].Job && len(data.MatchCloudExecutions(o.Policy, other, &other.Jobs[i], match)) > 0 {
				return true
			}
		}
	}
	return false
}
