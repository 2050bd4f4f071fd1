package store

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"headroom/data"
	"headroom/data/derive"
	"headroom/policy"
)

// Moment is something that happened, at which a replay can stop.
type Moment struct {
	// At is rounded up to a second, so that the board at that time shows it.
	At time.Time
	// Run is the id of the run that it happened to. It may be empty.
	Run string
	// What says it in a few words. It may hold users' text.
	What string
}

// Moments lists what happened, oldest first: runs and jobs that began and ended,
// levels that were passed, and operators' actions. Runs that skipped are left out.
func (r *Recording) Moments() []Moment {
	board := r.snapshotAt(r.Until, 0)
	list := momentList{policy: r.policy, until: r.Until}
	for i := range r.runs {
		if run := board.Run(r.runs[i].ID); run != nil && run.Outcome != data.Skipped {
			list.addEvents(run, r.runs[i].events)
		}
	}
	for run := range board.All() {
		if run.Outcome != data.Skipped {
			list.addRun(run)
		}
	}
	for _, record := range r.records {
		what := strings.TrimSpace(string(record.Action) + " " + cmp.Or(record.Subject().Label, record.Workflow, record.Job))
		list.add(record.Time, record.Run, record.Who+": "+what)
	}
	moments := slices.DeleteFunc(list.moments, func(m Moment) bool { return m.At.Before(r.From) })
	slices.SortFunc(moments, func(a, b Moment) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.What, b.What)) })
	return moments
}

type momentList struct {
	policy  *policy.Policy
	until   time.Time
	moments []Moment
}

func (l *momentList) add(at time.Time, run, what string) {
	if !at.IsZero() && !at.After(l.until) {
		l.moments = append(l.moments, Moment{At: at.Add(time.Second - 1).Truncate(time.Second), Run: run, What: what})
	}
}

func (l *momentList) addTo(run *data.Run, at time.Time, what string) {
	if subject := cmp.Or(run.Scene, run.Workflow); subject != "" {
		what = subject + ": " + what
	}
	l.add(at, run.ID, what)
}

// addEvents goes by when entries were written, since a job may say that it began before that.
func (l *momentList) addEvents(run *data.Run, events []derive.Event) {
	for _, e := range events {
		l.addTo(run, time.Unix(0, e.At).UTC(), e.Job()+" "+jobVerb(e.State))
	}
}

func (l *momentList) addRun(run *data.Run) {
	if !run.Detached {
		l.addTo(run, run.Start, "run "+run.ShortID()+" began")
		l.addTo(run, run.End, "run "+run.ShortID()+" ended, "+run.Outcome.String())
	}
	for i := range run.Jobs {
		job := &run.Jobs[i]
		if job.Unlogged {
			l.addTo(run, job.Start, job.Name+" "+jobVerb(data.JobRunning))
		}
		if job.Unlogged && job.State != data.JobRunning {
			l.addTo(run, job.End(), job.Name+" "+jobVerb(job.State))
		}
		l.addLevel(run, job, policy.Warning, l.policy.Thresholds.Warning)
		l.addLevel(run, job, policy.Critical, l.policy.Thresholds.Critical)
	}
}

func (l *momentList) addLevel(run *data.Run, job *data.Job, level policy.Level, share float64) {
	after := time.Duration(share*float64(job.Timeout)) + time.Millisecond
	if job.Timeout > 0 && job.Elapsed(l.until) > after {
		l.addTo(run, job.Start.Add(after), job.Name+" reached "+level.String())
	}
}

func jobVerb(state data.JobState) string {
	switch state {
	case data.JobRunning:
		return "started"
	case data.JobExhausted:
		return "ran out of attempts"
	case data.JobTimedOut:
		return "timed out"
	case data.JobSubmitted, data.JobCancelled, data.JobUnreported:
		return "was " + state.String()
	default:
		return state.String()
	}
}
