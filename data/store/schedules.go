package store

import (
	"cmp"
	"slices"
	"time"

	"headroom/data"
	"headroom/policy"
	"headroom/policy/cron"
)

// schedules follows the last run of each schedule, and keeps it when that run leaves the window.
type schedules struct {
	list []data.Schedule
	// byWorkflow holds places in list, by the workflow's name.
	byWorkflow map[string][]int
	// unmatched is set if some may have a run among those that have not changed.
	unmatched bool
	changed   bool
}

// DeclaredSchedules are those of the policy's pipelines.
func DeclaredSchedules(p *policy.Policy) (declared []data.Schedule) {
	for i := range p.Pipelines {
		if pipeline := &p.Pipelines[i]; pipeline.Schedule != "" {
			s := data.Schedule{Name: pipeline.Name, InPolicy: true, State: data.ScheduleEnabled}
			s.Workflow.Name = pipeline.Name
			s.Expression, s.Zone = pipeline.Cron()
			declared = append(declared, s)
		}
	}
	return declared
}

// SetSchedules replaces the schedules. Of two with one id it takes the later reading. Each
// knows its runs from the start of the window, unless it says otherwise or knew earlier ones before.
func (s *Store) SetSchedules(all []data.Schedule) {
	list := slices.SortedFunc(slices.Values(all), func(a, b data.Schedule) int {
		return cmp.Or(cmp.Compare(a.ID(), b.ID()), b.Edited.Compare(a.Edited), b.LastAttempt.Compare(a.LastAttempt))
	})
	list = slices.CompactFunc(list, func(a, b data.Schedule) bool { return a.ID() == b.ID() })
	// Google hides every body or none, so beside one that is shown, a missing one means no argument.
	showsBodies := slices.ContainsFunc(list, func(one data.Schedule) bool { return one.HasArgument })
	byWorkflow := map[string][]int{}
	for i := range list {
		next := &list[i]
		next.Workflow.Project = s.project
		next.HasArgument = showsBodies && !next.InPolicy
		s.schedules.continueFrom(next, s.cutoff)
		byWorkflow[next.Workflow.Name] = append(byWorkflow[next.Workflow.Name], i)
	}
	s.schedules.changed = s.schedules.changed || !slices.Equal(list, s.schedules.list)
	s.schedules.list, s.schedules.byWorkflow = list, byWorkflow
}

// KnowRunsFrom records that the last run of a schedule since a time has been added, if it has one.
func (s *Store) KnowRunsFrom(id string, from time.Time) {
	if held := s.schedules.find(id); held != nil {
		held.RunsKnownFrom, s.schedules.changed = from, true
	}
}

// SetTriggers replaces the triggers. Of two with one id it takes the later reading.
func (s *Store) SetTriggers(all []data.Trigger) {
	list := slices.SortedFunc(slices.Values(all), func(a, b data.Trigger) int {
		return cmp.Or(cmp.Compare(a.ID(), b.ID()), b.Updated.Compare(a.Updated))
	})
	list = slices.CompactFunc(list, func(a, b data.Trigger) bool { return a.ID() == b.ID() })
	for i := range list {
		list[i].Workflow.Project = s.project
	}
	if !slices.Equal(list, s.triggers) {
		s.triggers, s.asideDirty = list, true
	}
}

func (all *schedules) find(id string) *data.Schedule {
	at, found := slices.BinarySearchFunc(all.list, id, func(s data.Schedule, id string) int { return cmp.Compare(s.ID(), id) })
	if !found {
		return nil
	}
	return &all.list[at]
}

// continueFrom gives a new reading of a schedule what still holds of the last.
func (all *schedules) continueFrom(next *data.Schedule, cutoff time.Time) {
	last := cmp.Or(all.find(next.ID()), &data.Schedule{})
	if last.Workflow == next.Workflow && last.Argument == next.Argument && last.HasArgument == next.HasArgument {
		next.LastRun, next.RunsKnownFrom = last.LastRun, last.RunsKnownFrom
	} else {
		next.RunsKnownFrom, all.unmatched = cmp.Or(next.RunsKnownFrom, cutoff), true
	}
	if last.Name != "" && last.Expression == next.Expression && last.Zone == next.Zone {
		next.Times, next.Unreadable = last.Times, last.Unreadable
		return
	}
	var err error
	if next.Times, err = cron.Parse(next.Expression, next.Zone); err != nil && !cron.IsEnglish(next.Expression) {
		next.Unreadable = err.Error()
	}
}

// note takes a run as the last of each schedule that it is later for.
func (all *schedules) note(run *data.Run) {
	for _, i := range all.byWorkflow[run.Workflow] {
		e := run.Execution()
		s, this := &all.list[i], data.ScheduledRun{ID: run.ID, At: e.Requested()}
		isLater := cmp.Or(this.At.Compare(s.LastRun.At), cmp.Compare(this.ID, s.LastRun.ID)) > 0
		switch {
		case isLater && !this.At.IsZero() && s.Accepts(&e):
			s.LastRun, all.changed = this, true
		case this.ID == s.LastRun.ID && (this != s.LastRun || !s.Accepts(&e)): // more is known of it now
			s.LastRun, all.changed, all.unmatched = data.ScheduledRun{}, true, true
		}
	}
}

// matchSchedules comes before the changed runs are taken, since some of them leave the window at once.
func (s *Store) matchSchedules() {
	if len(s.schedules.list) == 0 {
		return
	}
	for _, held := range s.changed {
		s.schedules.note(held.run)
	}
	if s.schedules.unmatched {
		for _, held := range s.runs {
			s.schedules.note(held.run)
		}
	}
	s.schedules.unmatched = false
}

// scheduleAsOf takes back what was learnt later. Runs are known only as far back as they are recorded.
func scheduleAsOf(s data.Schedule, at, recordedFrom time.Time) data.Schedule {
	if s.LastRun.At.After(at) {
		s.LastRun, s.RunsKnownFrom = data.ScheduledRun{}, data.LatestOf(s.RunsKnownFrom, recordedFrom)
	}
	if s.LastAttempt.After(at) {
		s.LastAttempt, s.NextAttempt, s.Refusal, s.AttemptUnknown = time.Time{}, time.Time{}, data.Condition{}, true
	}
	return s
}
