package live

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"headroom/data"
)

// withPatience bounds a source that a one-off listing can do without.
func (f *Feed) withPatience(ctx context.Context) (context.Context, context.CancelFunc) {
	if f.Follow {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, f.pace.Patience)
}

func (s *state) recordPoll(health *data.Health, at time.Time, err error) {
	health.Loading, health.Err = false, err
	health.Lasts = s.lasts(s.pace.Slow)
	if err == nil {
		health.At = at
	}
}

// watchCloudRun reads the timeouts that Cloud Run really enforces.
func (f *Feed) watchCloudRun(ctx context.Context, passed func()) {
	ctx, cancel := f.withPatience(ctx)
	defer cancel()
	if !f.await(f.clockSet) {
		return
	}
	ctx, done := f.showStalls(ctx, cloudRunSource, "")
	defer done()
	// Older jobs of long runs are judged by their job's definition instead.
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
		f.update(func(s *state) { s.recordPoll(&s.cloudRun, began, failure) })
		passed()
	}
}

func (f *Feed) watchIncidents(ctx context.Context, passed func()) {
	ctx, cancel := f.withPatience(ctx)
	defer cancel()
	ctx, done := f.showStalls(ctx, monitoringSource, "")
	defer done()
	for more := f.await(f.clockSet); more; more = f.pause(f.pace.Slow, nil) {
		began := f.Now()
		incidents, err := f.cloud.Incidents(ctx)
		f.update(func(s *state) {
			s.recordPoll(&s.monitoring, began, err)
			if err == nil {
				s.incidents = incidents
			}
		})
		passed()
	}
}

// watchAttempts reads the step entries of jobs that are being started, since single
// attempts are never logged.
func (f *Feed) watchAttempts(ctx context.Context, passed func()) {
	if !f.await(f.historyListed) || !f.await(f.logsRead) {
		return
	}
	f.flush()
	ctx, cancel := f.withPatience(ctx)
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
			still[key] = read[key]
			if f.mayBeStarting(run, job, read[key]) && (!f.Follow || f.extras.Allow()) {
				still[key] = f.Now()
				if _, err := f.Launches(ctx, run); err != nil { // the run's own pane shows the error
					slog.DebugContext(ctx, "could not read step entries", "run", run.ID, "error", err)
				}
			}
		}
		read = still
		passed()
	}
}

// mayBeStarting reports whether a job's step entries could hold news of a streak.
func (f *Feed) mayBeStarting(run *data.Run, job *data.Job, lastRead time.Time) bool {
	if run.Launch != nil && run.Launch.InProgress && run.Launch.Retries() >= f.policy.Alerts.RetryStreak {
		return true
	}
	pipeline, _ := f.policy.Pipeline(run.Workflow)
	stage := pipeline.Stage(job.Stage)
	settled := job.Launched || stage != nil && stage.CloudBuild
	return !settled && lastRead.Before(job.Start.Add(data.LaunchWindow(f.policy, run, job)))
}
