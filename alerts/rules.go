package alerts

import (
	"cmp"
	"fmt"
	"time"

	"headroom/data"
	"headroom/policy"
)

// judging collects the alerts of one run. One cause makes one alert.
type judging struct {
	snapshot *data.Snapshot
	policy   *policy.Policy
	run      *data.Run
	now      time.Time
	alerts   []*Alert
}

func appendAlerts(alerts []*Alert, s *data.Snapshot, run *data.Run, now time.Time) []*Alert {
	j := &judging{s, s.Policy, run, now, alerts}
	var failureExplained, lengthExplained bool
	for i := range run.Jobs {
		job := &run.Jobs[i]
		failureExplained = failureExplained || job.State == data.JobExhausted || job.State == data.JobTimedOut
		if j.job(job) && float64(job.Elapsed(now)) > float64(j.policy.SoftTimeout)*j.policy.Thresholds.Warning {
			lengthExplained = true
		}
	}
	mended := run.Broken() && s.MendedBy(run, nil) != nil
	if !mended {
		j.ownTime(lengthExplained)
	}
	if run.Broken() && !failureExplained && !mended && (run.Over() || !run.Ticking()) {
		message := fmt.Sprintf("the run failed: %s", run.Failure(nil).Message)
		if run.Outcome == data.Partial {
			message = "part of " + message
		}
		j.open(RunFailed, nil, policy.Warning, run.Latest(), run.Latest().Add(j.policy.Alerts.KeepFailures), message)
	}
	if !mended {
		j.streak()
	}
	return j.alerts
}

// open adds an alert, unless its time is past. A zero until never passes.
func (j *judging) open(kind Kind, job *data.Job, level policy.Level, since, until time.Time, message string) *Alert {
	if !until.IsZero() && !j.now.Before(until) {
		return nil
	}
	row := Row{j.run, job}
	if scene := row.Scene(); scene != "" {
		message = scene + ": " + message
	}
	alert := &Alert{
		ID: alertID(kind, row.ID()), Kind: kind, Level: level, Row: row, Workflow: j.run.Workflow,
		Since: since, Escalated: since, Message: message, until: until,
	}
	if job != nil {
		alert.JobName = job.Name
	}
	j.alerts = append(j.alerts, alert)
	return alert
}

// job opens at most one alert for a job, and reports whether it did.
func (j *judging) job(job *data.Job) bool {
	if job.State.Broken() && j.snapshot.MendedBy(j.run, job) != nil {
		return false
	}
	kept := job.End().Add(j.policy.Alerts.KeepFailures)
	switch job.State {
	case data.JobExhausted:
		return j.open(RetryExhausted, job, policy.Critical, job.End(), kept, fmt.Sprintf("the launch of %s gave up: %s", job.Name, j.run.Failure(job).Message)) != nil
	case data.JobTimedOut:
		return j.open(TimedOut, job, policy.Critical, job.End(), kept, fmt.Sprintf("%s timed out after %s", job.Name, policy.FormatDuration(job.Duration.Round(time.Second)))) != nil
	default:
		return j.usage(JobUsage(j.policy, job, j.now), job.Name)
	}
}

func (j *judging) usage(u Usage, subject string) bool {
	level := j.policy.Thresholds.Level(u.Ratio)
	if level == policy.OK {
		return false
	}
	row, verb := Row{j.run, u.Job}, "has used"
	var until time.Time
	if !u.Live {
		verb, until = "used", row.Ended().Add(j.policy.Alerts.KeepUsage)
	}
	crossed := func(share float64) time.Time { return row.Began().Add(time.Duration(share * float64(u.Timeout))) }
	alert := j.open(TimeoutUsage, u.Job, level, crossed(j.policy.Thresholds.Warning), until,
		fmt.Sprintf("%s %s %d%% of its %s timeout", subject, verb, policy.Percent(u.Ratio), policy.FormatDuration(u.Timeout)))
	if alert != nil && level == policy.Critical {
		alert.Escalated = crossed(j.policy.Thresholds.Critical)
	}
	return alert != nil
}

// ownTime judges the run's own clock. Its usage mutes the soft timeout, and so
// does a job whose own alert accounts for the time.
func (j *judging) ownTime(explained bool) {
	u := OwnUsage(j.policy, j.run, j.now)
	if j.usage(u, "the run") || explained || u.Elapsed <= j.policy.SoftTimeout {
		return
	}
	var until time.Time
	if !u.Live {
		until = j.run.Latest().Add(j.policy.Alerts.KeepUsage)
	}
	j.open(SoftTimeout, nil, policy.Warning, j.run.Start.Add(j.policy.SoftTimeout), until,
		"the run is past its soft timeout of "+policy.FormatDuration(j.policy.SoftTimeout))
}

func (j *judging) streak() {
	run, least := j.run, j.policy.Alerts.RetryStreak
	if job, launch := run.RunningJob(), run.Launch; job != nil && launch != nil && launch.InProgress &&
		launch.Retries() >= least && !launch.Began.Before(job.Start.Add(-time.Second)) {
		j.open(RetryStreak, job, policy.Warning, cmp.Or(launch.Attempts[least].At, job.Start), time.Time{},
			fmt.Sprintf("the launch of %s has been retried %d times", job.Name, launch.Retries()))
	}
	if run.RetryOf == "" || run.Outcome == data.Succeeded {
		return
	}
	// The newest retry speaks for the chain. A retry that succeeded ends a streak.
	chain := j.snapshot.Chain(run)
	var streak []*data.Run
	for _, link := range chain {
		if link.Outcome == data.Succeeded {
			streak = nil
		} else if link.RetryOf != "" {
			streak = append(streak, link)
		}
	}
	if len(streak) < least || chain[len(chain)-1] != run {
		return
	}
	var until time.Time
	if !run.Ticking() {
		until = run.Latest().Add(j.policy.Alerts.KeepFailures)
	}
	if alert := j.open(RetryStreak, nil, policy.Warning, streak[least-1].Began(), until,
		fmt.Sprintf("operators have retried this work %d times in a row", len(streak))); alert != nil {
		alert.ID = alertID(RetryStreak, streak[0].ID)
	}
}
