// Package history relates the runs of a snapshot to each other: retries, recovery and track records.
package history

import (
	"slices"
	"time"

	"headroom/data"
)

// links finds the runs that bear on each other: those of one workflow and
// scene, and the retries of one run.
type links struct {
	byScene, byOriginal *runIndex
	// brokenByScene is small, so a change to a scene in which nothing broke costs next to nothing.
	brokenByScene *runIndex
}

// sceneKey groups the runs of one workflow and scene. A run that skipped and
// broke nothing can neither recover another nor be recovered, so it is left out.
func sceneKey(run *data.Run) groupKey {
	if run.Outcome == data.Skipped && !run.Broken() {
		return groupKey{}
	}
	return groupKey{name: run.Subject().Work, workflow: run.Workflow}
}

func brokenSceneKey(run *data.Run) groupKey {
	if !run.Broken() {
		return groupKey{}
	}
	return sceneKey(run)
}

// originalKey groups the retries of one run.
func originalKey(run *data.Run) groupKey {
	if run.RetryOf == run.ID {
		return groupKey{}
	}
	return groupKey{name: run.RetryOf}
}

var linksMemo data.Memo[*links]

// linked indexes the runs on first use, unless Since has done so already.
func linked(s *data.Snapshot) *links {
	return linksMemo.Of(s, func() *links {
		all := make([]data.RunChange, 0, s.Len())
		for run := range s.All() {
			all = append(all, data.RunChange{After: run})
		}
		empty := links{
			byScene: &runIndex{keyOf: sceneKey}, byOriginal: &runIndex{keyOf: originalKey}, brokenByScene: &runIndex{keyOf: brokenSceneKey},
		}
		return empty.with(all)
	})
}

func (l *links) with(changes []data.RunChange) *links {
	return &links{byScene: l.byScene.with(changes), byOriginal: l.byOriginal.with(changes), brokenByScene: l.brokenByScene.with(changes)}
}

func (l *links) retriesOf(id string) []*data.Run { return l.byOriginal.group(groupKey{name: id}) }

// MendedBy returns the later run that recovered a broken job or, with a nil
// job, every failure of the run. It returns nil if none has.
func MendedBy(s *data.Snapshot, run *data.Run, job *data.Job) *data.Run {
	if run == nil || !run.Broken() {
		return nil
	}
	if job != nil {
		return jobRecoveredBy(s, run, job)
	}
	if run.BrokenJob() == nil {
		return firstSuccess(s, run, success{wholeRun: true}, run.Latest())
	}
	var last *data.Run
	for i := range run.Jobs {
		job := &run.Jobs[i]
		if !job.State.Broken() {
			continue
		}
		last = jobRecoveredBy(s, run, job)
		if last == nil {
			return nil
		}
	}
	return last
}

func jobRecoveredBy(s *data.Snapshot, run *data.Run, job *data.Job) *data.Run {
	return firstSuccess(s, run, success{stage: job.Stage}, job.End())
}

// firstSuccess looks through a run's retries, and then the later runs of its
// scene, for one that had a success no earlier than a failure.
func firstSuccess(s *data.Snapshot, run *data.Run, kind success, failed time.Time) *data.Run {
	if len(Retries(s, run)) > 0 {
		if retry := familyOf(s, run).firstSuccessBelow(run, kind, failed); retry != nil {
			return retry
		}
	}
	peers := linked(s).byScene.group(sceneKey(run))
	next, found := slices.BinarySearchFunc(peers, run, data.OldestFirst)
	if found {
		next++
	}
	if next == len(peers) {
		return nil
	}
	for place := range successesIn(s, peers).from(next, kind, failed) {
		return peers[place]
	}
	return nil
}

// Retries lists the direct retries of a run, oldest first.
func Retries(s *data.Snapshot, run *data.Run) []*data.Run { return linked(s).retriesOf(run.ID) }

// Retried reports whether a retry has taken over from the run. One that
// skipped or was cancelled has not.
func Retried(s *data.Snapshot, run *data.Run) bool { return TakenOverBy(s, run) != nil }

// TakenOverBy returns the newest retry of the run, or of one of its retries, that
// neither skipped nor was cancelled. It returns nil if there is none.
func TakenOverBy(s *data.Snapshot, run *data.Run) *data.Run {
	if len(Retries(s, run)) == 0 {
		return nil
	}
	return familyOf(s, run).member(run).takenOverBy
}

// Chain lists the first run of which this is a retry, and all its retries,
// oldest first.
func Chain(s *data.Snapshot, run *data.Run) []*data.Run { return slices.Clone(familyOf(s, run).byAge) }

// IsNewestOfChain reports whether the run is the last of its Chain.
func IsNewestOfChain(s *data.Snapshot, run *data.Run) bool {
	chain := familyOf(s, run).byAge
	return chain[len(chain)-1] == run
}
