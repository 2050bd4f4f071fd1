// Package sight says how far a board can be trusted to page and to resolve, and
// opens the alerts of kind blind.
package sight

import (
	"slices"
	"strings"
	"time"

	"headroom/alerts"
	"headroom/alerts/notify/internal/message"
	"headroom/alerts/watch"
	"headroom/data"
	"headroom/data/definition"
	"headroom/policy"
)

// Source names a source in metrics, and in the log of what was sent.
type Source string

// The sources.
const (
	Executions Source = "executions"
	Logging    Source = "logging"
	CloudRun   Source = "cloud_run"
	CloudBuild Source = "cloud_build"
	Steps      Source = "step_entries"
	Workflows  Source = "workflow_source"
	Monitoring Source = "monitoring"
)

// Board is a board, with how far it can be trusted. Its Open holds the blind alerts first.
type Board struct {
	watch.Board
	// Starting is set while too little has been read to tell of any other alert.
	Starting bool
	// Whole is set while Executions and Logging are complete and current.
	Whole bool
	// Blind is set once either has been lost for longer than a hiccup.
	Blind bool
}

// Sources gives each source's health.
func (b Board) Sources() map[Source]data.Health {
	v := b.View
	return map[Source]data.Health{
		Executions: v.Runs, Logging: v.Logs, CloudRun: v.CloudRun, CloudBuild: v.Builds,
		Steps: v.Steps, Workflows: v.Sources, Monitoring: v.Monitoring,
	}
}

// ShowsAllOf reports whether an alert's absence proves that it has closed, given the source that showed it.
func (b Board) ShowsAllOf(source Source) bool { return b.Whole && b.Sources()[source].Sound(b.Now) }

// SourceOf names the source without which an alert would vanish, though nothing had changed.
func SourceOf(a *alerts.Alert) Source {
	job := a.Job
	switch {
	case a.Kind == alerts.Incident:
		return Monitoring
	case a.Kind == alerts.OverrideOverdue:
		return CloudRun
	case job == nil || !job.Unlogged && !job.Duplicate && !job.LeftBehind:
		return Logging
	case job.Resource == nil:
		return Steps
	case job.Provider == definition.CloudRun:
		return CloudRun
	case job.Provider == definition.CloudBuild:
		return CloudBuild
	}
	return Executions
}

// spell is a time for which something has held without a break.
type spell struct{ since time.Time }

// outlasts notes whether it holds now, and reports whether it has for long enough.
func (s *spell) outlasts(holds bool, enough time.Duration) bool {
	if !holds {
		s.since = time.Time{}
		return false
	}
	if s.since.IsZero() {
		s.since = time.Now()
	}
	return time.Since(s.since) >= enough
}

// Tracker follows the boards of one source.
type Tracker struct {
	Scope message.Scope

	began                        time.Time
	runsLost, logsLost, unjudged spell
	// blindSince and doubtSince are zero while their alerts are closed.
	blindSince, doubtSince time.Time
}

// Look judges the next board.
func (t *Tracker) Look(board watch.Board) Board {
	p, view := board.View.Policy, &board.View
	if t.began.IsZero() {
		t.began = time.Now()
	}
	// The console allows a quiet tail two and a half audits. A pager cannot wait so long.
	view.Logs.Lasts = min(view.Logs.Lasts, p.Refresh.TailAudit+p.Calls.Timeout)

	lost := lostSources(*view, board.Now)
	loading := isLoading(*view)
	b := Board{Board: board, Whole: len(lost) == 0 && !loading}
	b.Starting = loading && time.Since(t.began) < p.Refresh.Patience
	if b.Starting {
		b.Open = nil
	}

	// Each source has the time to be read once more. With the built-in policy, the
	// wait for a read, its deadline and this add up to less than 90 s.
	runsAreGone := t.runsLost.outlasts(slices.Contains(lost, executionsName), p.Refresh.Sweep+p.Refresh.Poll)
	logsAreGone := t.logsLost.outlasts(slices.Contains(lost, loggingName), p.Refresh.Poll+p.Refresh.Poll/5)
	wasBlind := !t.blindSince.IsZero()
	b.Blind = runsAreGone || logsAreGone || wasBlind && len(lost) > 0
	unjudged := view.Unjudged(board.Now)
	doubts := t.unjudged.outlasts(b.Whole && len(unjudged) > 0, p.Refresh.Overlap)

	t.blindSince = openSince(t.blindSince, b.Blind, board.Now)
	t.doubtSince = openSince(t.doubtSince, doubts, board.Now)
	switch {
	case b.Blind:
		b.Open = slices.Concat([]*alerts.Alert{t.blindAlert(lost)}, b.Open)
	case doubts:
		b.Open = slices.Concat([]*alerts.Alert{t.doubtAlert(unjudged[0])}, b.Open)
	}
	return b
}

const executionsName, loggingName = "Executions", "Logging"

func lostSources(view data.View, now time.Time) (names []string) {
	// The note says that no workflow is deployed, so that this may be the wrong place.
	if view.Runs.Err != nil || view.Runs.Stale(now) || view.Runs.Note != "" {
		names = append(names, executionsName)
	}
	if view.Logs.Err != nil || view.Logs.Stale(now) {
		names = append(names, loggingName)
	}
	return names
}

// isLoading reports whether a source has yet to be read, or to fail, once.
func isLoading(view data.View) bool {
	sources := []data.Health{view.Runs, view.Logs, view.CloudRun, view.Builds, view.Sources, view.Steps}
	return slices.ContainsFunc(sources, func(h data.Health) bool { return h.Loading && h.Err == nil })
}

func openSince(since time.Time, open bool, now time.Time) time.Time {
	switch {
	case !open:
		return time.Time{}
	case since.IsZero():
		return now
	}
	return since
}

func (t *Tracker) blindAlert(lost []string) *alerts.Alert {
	return &alerts.Alert{
		ID: alerts.NewID(alerts.Blind, t.Scope.Name()), Kind: alerts.Blind, Level: policy.Critical,
		Since: t.blindSince, Escalated: t.blindSince,
		Message: "Headroom is blind: it cannot read " + strings.Join(lost, " or ") + ", so a job may time out unseen",
	}
}

func (t *Tracker) doubtAlert(spot data.Gap) *alerts.Alert {
	return &alerts.Alert{
		ID: alerts.NewID(alerts.Blind, t.Scope.Name()+" unjudged"), Kind: alerts.Blind, Level: policy.Warning,
		Since: t.doubtSince, Escalated: t.doubtSince, Message: spot.What,
	}
}
