package data

import (
	"time"

	"headroom/data/definition"
	"headroom/policy"
)

// View is a snapshot with what is needed to say how far it can be trusted.
type View struct {
	*Snapshot
	Runs, Logs, CloudRun, Monitoring Health
	// Sources, Steps and Builds tell of workflow source, step entries and Cloud Build.
	Sources, Steps, Builds Health
	// Workflows are those deployed; an export does not know them.
	Workflows []Workflow
	Incidents []Incident
	// Window is how far back the view reaches; zero is without limit.
	Window time.Duration
	// Skew is how far Google's clock is ahead of this machine's.
	Skew time.Duration
}

// Health is the state of one source.
type Health struct {
	// Loading is set until the first pass over the window is over.
	Loading  bool
	Progress string
	// Tailing is set while entries arrive as they are written.
	Tailing bool
	// Absent is set for a source that the files hold nothing of.
	Absent bool
	// At is when the source was last read whole. It is stale after Lasts.
	At    time.Time
	Lasts time.Duration
	// Err says what is missing.
	Err error
	// Note is worth knowing, but nothing that was asked for is missing.
	Note string
}

// Stale reports whether the source has been silent for too long.
func (h Health) Stale(now time.Time) bool {
	return h.Lasts > 0 && !h.At.IsZero() && now.Sub(h.At) > h.Lasts
}

// Sound reports whether the source is healthy: complete and current.
func (h Health) Sound(now time.Time) bool { return h.Err == nil && !h.Loading && !h.Stale(now) }

// Gap is something that the view should show and does not.
type Gap struct{ What, Why, Remedy string }

func (g Gap) String() string {
	if g.Remedy == "" {
		return g.What + ": " + g.Why
	}
	return g.What + ": " + g.Why + ". " + g.Remedy
}

// Gaps lists what is missing or stale of the executions and the log entries.
func (v View) Gaps(now time.Time) []Gap {
	return append(v.Runs.gaps("Runs", now), v.Logs.gaps("Logged jobs and their timeouts", now)...)
}

func (h Health) gaps(what string, now time.Time) []Gap {
	switch {
	case h.Err != nil && h.At.IsZero():
		return []Gap{{What: what + " are missing", Why: h.Err.Error(), Remedy: Remedy(h.Err)}}
	case h.Err != nil:
		return []Gap{{What: what + " are incomplete", Why: h.Err.Error(), Remedy: Remedy(h.Err)}}
	case h.Stale(now):
		why := "nothing was read for " + policy.FormatDuration(now.Sub(h.At).Round(time.Second))
		return []Gap{{What: what + " are stale", Why: why, Remedy: "Headroom keeps trying"}}
	}
	return nil
}

// Unconfirmed reports whether a run's running jobs may in truth have ended,
// because the source that would tell is not current.
func (v View) Unconfirmed(run *Run, now time.Time) bool {
	job := run.RunningJob()
	if job == nil {
		return false
	}
	current := func(h Health) bool { return h.Err == nil && !h.Stale(now) }
	byLog := !job.Unlogged && !run.Over() && run.State != StateUnknown && current(v.Logs)
	switch {
	case byLog:
		return false
	case job.Resource == nil && !job.LeftBehind:
		return !job.Unlogged || run.State == StateUnknown || !current(v.Runs) || !current(v.Steps)
	case job.Provider == definition.CloudRun:
		return !current(v.CloudRun)
	case job.Provider == definition.CloudBuild:
		return !current(v.Builds)
	}
	return !current(v.Runs)
}
