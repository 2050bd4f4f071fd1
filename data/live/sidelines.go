package live

import (
	"cmp"
	"context"
	"errors"
	"time"

	"headroom/data"
)

// patient bounds a source that a one-off listing can do without.
func (f *Feed) patient(ctx context.Context) (context.Context, context.CancelFunc) {
	if f.Follow {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, f.pace.Patience)
}

func (s *state) sideline(health *data.Health, at time.Time, err error) {
	if health.Loading, health.Err, health.Lasts = false, err, s.lasts(s.pace.Slow); err == nil {
		health.At = at
	}
}

// watchCloudRun reads the timeouts that Cloud Run really enforces.
func (f *Feed) watchCloudRun(ctx context.Context, passed func()) {
	ctx, cancel := f.patient(ctx)
	defer cancel()
	if !f.await(f.clockSet) {
		return
	}
	// Older launches of long runs are judged by their job's definition instead.
	for since, more := f.cutoff().Add(-f.policy.SoftTimeout), true; more; more = f.pause(f.pace.Slow, nil) {
		began := f.Now()
		var failure error
		for _, location := range f.Locations {
			jobs, err := f.cloud.CloudJobs(ctx, location)
			if err == nil {
				f.update(func(s *state) { s.store.SetCloudJobs(location, jobs) })
				var executions []data.CloudExecution
				executions, err = f.cloud.CloudExecutions(ctx, location, "-", since)
				f.update(func(s *state) { s.store.AddCloudExecutions(executions) })
			}
			if !errors.Is(err, data.ErrTooMany) {
				failure = cmp.Or(failure, err)
			}
		}
		if failure == nil {
			since = began.Add(-f.pace.Overlap)
		}
		f.update(func(s *state) { s.sideline(&s.cloudRun, began, failure) })
		passed()
	}
}

func (f *Feed) watchIncidents(ctx context.Context, passed func()) {
	ctx, cancel := f.patient(ctx)
	defer cancel()
	for more := f.await(f.clockSet); more; more = f.pause(f.pace.Slow, nil) {
		began := f.Now()
		incidents, err := f.cloud.Incidents(ctx)
		f.update(func(s *state) {
			if s.sideline(&s.monitoring, began, err); err == nil {
				s.incidents = incidents
			}
		})
		passed()
	}
}

// watchLaunches reads the step entries of launches in progress, since single
// attempts are never logged.
func (f *Feed) watchLaunches(ctx context.Context, passed func()) {
	for view := f.flush(); view.Logs.Loading && view.Logs.Err == nil || view.Runs.Loading; view = f.View() {
		if !f.sleep(f.pace.Publish) {
			return
		}
	}
	ctx, cancel := f.patient(ctx)
	defer cancel()
	read := map[string]time.Time{}
	for more := true; more; more = f.pause(f.pace.Poll, nil) {
		still := map[string]time.Time{}
		for _, run := range f.View().Ticking {
			job := run.RunningJob()
			if job == nil || run.State != data.StateActive {
				continue
			}
			key := run.ID + job.Key()
			if still[key] = read[key]; f.launching(run, job, read[key]) && (!f.Follow || f.extras.Allow()) {
				still[key] = f.Now()
				_, _ = f.Launches(ctx, run) // the run's own pane says why not
			}
		}
		read = still
		passed()
	}
}

// launching reports whether a job's step entries could hold news of a streak.
func (f *Feed) launching(run *data.Run, job *data.Job, lastRead time.Time) bool {
	if run.Launch != nil && run.Launch.InProgress && run.Launch.Retries() >= f.policy.Alerts.RetryStreak {
		return true
	}
	pipeline, _ := f.policy.Pipeline(run.Workflow)
	stage := pipeline.Stage(job.Stage)
	settled := job.Launched || stage != nil && stage.CloudBuild
	return !settled && lastRead.Before(job.Start.Add(data.LaunchWindow(f.policy, run, job)))
}
