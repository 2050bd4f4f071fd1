package data

import (
	"slices"
	"time"
)

// links finds the runs that bear on each other: those of one workflow and
// scene, and the retries of one run.
type links struct {
	byScene, byOriginal *runIndex
}

// sceneKey groups the runs of one workflow and scene. A run that skipped and
// broke nothing can neither recover another nor be recovered, so it is left out.
func sceneKey(run *Run) groupKey {
	if run.Outcome == Skipped && !run.Broken() {
		return groupKey{}
	}
	return groupKey{name: run.Scene, workflow: run.Workflow}
}

// originalKey groups the retries of one run.
func originalKey(run *Run) groupKey {
	if run.RetryOf == run.ID {
		return groupKey{}
	}
	return groupKey{name: run.RetryOf}
}

// linked indexes the runs on first use, unless Since has done so already.
func (s *Snapshot) linked() *links {
	s.linksOnce.Do(func() {
		all := make([]RunChange, 0, s.Len())
		for run := range s.All() {
			all = append(all, RunChange{After: run})
		}
		empty := links{byScene: &runIndex{keyOf: sceneKey}, byOriginal: &runIndex{keyOf: originalKey}}
		s.links = empty.with(all)
	})
	return &s.links
}

func (l *links) with(changes []RunChange) links {
	return links{byScene: l.byScene.with(changes), byOriginal: l.byOriginal.with(changes)}
}

func (l *links) retriesOf(id string) []*Run { return l.byOriginal.group(groupKey{name: id}) }

// MendedBy returns the later run that recovered a broken job or, with a nil
// job, every failure of the run. It returns nil if none has.
func (s *Snapshot) MendedBy(run *Run, job *Job) *Run {
	if run == nil || !run.Broken() {
		return nil
	}
	if job != nil {
		return s.jobRecoveredBy(run, job)
	}
	if run.BrokenJob() == nil {
		return s.firstSuccess(run, success{wholeRun: true}, run.Latest())
	}
	var last *Run
	for i := range run.Jobs {
		job := &run.Jobs[i]
		if !job.State.Broken() {
			continue
		}
		last = s.jobRecoveredBy(run, job)
		if last == nil {
			return nil
		}
	}
	return last
}

func (s *Snapshot) jobRecoveredBy(run *Run, job *Job) *Run {
	return s.firstSuccess(run, success{stage: job.Stage}, job.End())
}

// firstSuccess looks through a run's retries, and then the later runs of its
// scene, for one that had a success no earlier than a failure.
func (s *Snapshot) firstSuccess(run *Run, kind success, failed time.Time) *Run {
	if len(s.Retries(run)) > 0 {
		if retry := s.familyOf(run).firstSuccessBelow(run, kind, failed); retry != nil {
			return retry
		}
	}
	peers := s.linked().byScene.group(sceneKey(run))
	next, found := slices.BinarySearchFunc(peers, run, oldestFirst)
	if found {
		next++
	}
	if next == len(peers) {
		return nil
	}
	for place := range s.successesIn(peers).from(next, kind, failed) {
		return peers[place]
	}
	return nil
}

// Retries lists the direct retries of a run, oldest first.
func (s *Snapshot) Retries(run *Run) []*Run { return s.linked().retriesOf(run.ID) }

// Retried reports whether a retry has taken over from the run. One that
// skipped or was cancelled has not.
func (s *Snapshot) Retried(run *Run) bool { return s.TakenOverBy(run) != nil }

// TakenOverBy returns the newest retry of the run, or of one of its retries, that
// neither skipped nor was cancelled. It returns nil if there is none.
func (s *Snapshot) TakenOverBy(run *Run) *Run {
	if len(s.Retries(run)) == 0 {
		return nil
	}
	return s.familyOf(run).member(run).takenOverBy
}

// Chain lists the first run of which this is a retry, and all its retries,
// oldest first.
func (s *Snapshot) Chain(run *Run) []*Run { return slices.Clone(s.familyOf(run).byAge) }

// IsNewestOfChain reports whether the run is the last of its Chain.
func (s *Snapshot) IsNewestOfChain(run *Run) bool {
	chain := s.familyOf(run).byAge
	return chain[len(chain)-1] == run
}
