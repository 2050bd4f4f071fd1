package alerts

import (
	"fmt"
	"slices"
	"time"

	"headroom/data"
	"headroom/policy"
)

// listingLag is how long a new run may take to show in a listing.
const listingLag = time.Minute

// Miss is a due time for which a schedule has started no run.
type Miss struct {
	// Due is the latest of them, and First the earliest since the schedule's last run.
	Due, First time.Time
	Why        string
}

// MissOf judges a schedule, and reports whether it has missed its latest due time.
func MissOf(view data.View, s *data.Schedule, now time.Time) (Miss, bool) {
	listed, deployed := runsListed(view, s, now)
	if s.State == data.SchedulePaused || listed.IsZero() || s.InPolicy && !deployed {
		return Miss{}, false
	}
	by := now.Add(-view.Policy.Alerts.ScheduleGrace)
	if whole := listed.Add(-listingLag); whole.Before(by) {
		by = whole
	}
	due := s.LatestDue(by)
	// Without due times of our own, each new attempt would hide the failed one before it.
	if s.Times == nil && s.Refusal.Code != "" && s.LastAttempt.After(by) && !s.LastAttempt.After(now) && s.LastRun.At.Before(by) {
		due = s.LastAttempt
	}
	counts := due.After(countsFrom(view, s)) && !due.Before(s.RunsKnownFrom)
	wasAccepted := s.Refusal.Code == "" && !s.LastAttempt.Before(due.Add(-data.EarlyStart))
	startsAnotherProjects := !deployed && wasAccepted
	if !counts || !s.LastRun.At.Before(due.Add(-data.EarlyStart)) || startsAnotherProjects || mayBeQueuedUndated(view, s) {
		return Miss{}, false
	}
	miss := Miss{Due: due, First: due, Why: whyMissed(s, due, deployed)}
	if s.Times != nil {
		first := s.Times.Next(data.LatestOf(s.LastRun.At.Add(data.EarlyStart), data.LatestOf(countsFrom(view, s), s.RunsKnownFrom)))
		if first.Before(due) {
			miss.First = first
		}
	}
	return miss, true
}

// runsListed says until when a schedule's runs are known, which is zero if they are not, and whether its workflow may exist.
func runsListed(view data.View, s *data.Schedule, now time.Time) (until time.Time, deployed bool) {
	runs := view.Health[data.Executions]
	if at, found := view.Listed[s.Workflow]; found {
		return at, true
	}
	for ref, at := range view.Listed {
		if s.InPolicy && s.Starts(ref) && (!deployed || at.Before(until)) {
			until, deployed = at, true
		}
	}
	switch {
	case deployed || runs.Err != nil || runs.Loading:
		return until, deployed
	case view.Listed != nil:
		return now, false
	}
	// Files need not hold a workflow for it to exist, but a policy may be for many projects.
	isIn := func(r *data.Revision) bool { return s.Starts(r.WorkflowRef) }
	return now.Add(listingLag), !s.InPolicy || s.LastRun.ID != "" || slices.ContainsFunc(view.LatestRevisions(), isIn)
}

// countsFrom is a schedule's last edit or resume.
func countsFrom(view data.View, s *data.Schedule) time.Time {
	if last := view.LastPauseOrResume(s); last != nil && last.Action == data.ActionResume {
		return data.LatestOf(s.Edited, last.Time)
	}
	return s.Edited
}

// mayBeQueuedUndated reports whether the schedule's run may be among queued ones of unknown age.
func mayBeQueuedUndated(view data.View, s *data.Schedule) bool {
	return slices.ContainsFunc(view.Queues, func(q data.Queue) bool { return s.Starts(q.Oldest().Ref()) && !q.IsDated() })
}

func whyMissed(s *data.Schedule, due time.Time, deployed bool) string {
	attempted := !s.LastAttempt.Before(due.Add(-data.EarlyStart))
	switch code := s.Refusal.Code; {
	case s.InPolicy:
		return "whatever starts it did not"
	case s.State != data.ScheduleEnabled:
		return "the schedule is " + string(s.State) + ", until it is updated"
	case !deployed || attempted && code == "NOT_FOUND":
		return "its workflow has been deleted, or its address is wrong (NOT_FOUND)"
	case s.AttemptUnknown:
		return "Cloud Scheduler keeps only its latest attempt"
	case !attempted:
		return "Cloud Scheduler made no attempt"
	case code == "PERMISSION_DENIED" || code == "UNAUTHENTICATED":
		return "Cloud Scheduler was denied (" + code + "); its service account needs roles/workflows.invoker"
	case code != "":
		return "Cloud Scheduler's attempt failed with " + s.Refusal.String()
	}
	return "Cloud Scheduler's attempt was accepted, but no run has its argument"
}

func missedSchedules(view data.View, now time.Time) (open []*Alert) {
	for i := range view.Schedules {
		s := &view.Schedules[i]
		miss, missed := MissOf(view, s, now)
		if !missed {
			continue
		}
		level, whose := policy.Critical, "schedule "+s.Name
		if s.State != data.ScheduleEnabled { // Google has stopped it, which nobody chose
			level = policy.Warning
		}
		if s.InPolicy {
			whose = "the policy's schedule"
		}
		what := "did not start at " + s.Clock(miss.Due, now)
		if miss.First.Before(miss.Due) {
			what = "missed every run since " + s.Clock(miss.First, now)
		}
		since := miss.First.Add(view.Policy.Alerts.ScheduleGrace)
		if since.After(now) {
			since = miss.First
		}
		alert := &Alert{
			ID: NewID(MissedSchedule, s.ID()), Kind: MissedSchedule, Level: level, Workflow: s.Workflow.Name,
			Schedule: s, Since: since, Escalated: since,
			Unconfirmed: !s.InPolicy && view.Health[data.Scheduler].Lost(now),
			Message:     fmt.Sprintf("%s %s: %s (%s)", s.Workflow.Name, what, miss.Why, whose),
		}
		open = append(open, alert.ofProject(view.Project))
	}
	return open
}

func brokenTriggers(view data.View, now time.Time) (open []*Alert) {
	for i := range view.Triggers {
		t := &view.Triggers[i]
		if t.Failure.Code == "" {
			continue
		}
		level, what := policy.Critical, "gets no events"
		if t.Failure.Code == data.CodeUnknown {
			level, what = policy.Warning, "may get no events"
		}
		alert := &Alert{
			ID: NewID(TriggerBroken, t.ID()), Kind: TriggerBroken, Level: level, Workflow: t.Workflow.Name,
			Trigger: t, Since: t.Updated, Escalated: t.Updated,
			Unconfirmed: view.Health[data.Eventarc].Lost(now),
			Message:     fmt.Sprintf("%s %s from its trigger %s: %s", t.Workflow.Name, what, t.Name, t.Failure),
		}
		open = append(open, alert.ofProject(view.Project))
	}
	return open
}
