package data

import "slices"

// links holds what can only be told by comparing runs.
type links struct {
	retries map[string][]*Run
	mended  map[*Run]*Run
	// successors holds each broken run's retries and later runs of its scene.
	successors map[*Run][]*Run
}

type sceneKey struct{ workflow, scene string }

// linked works out the links once, at the cost of two passes over the runs.
func (s *Snapshot) linked() *links {
	s.linksOnce.Do(func() {
		l := links{retries: map[string][]*Run{}, mended: map[*Run]*Run{}, successors: map[*Run][]*Run{}}
		var broken []*Run
		byScene := map[sceneKey][]*Run{}
		for run := range s.All() {
			if run.RetryOf != "" && run.RetryOf != run.ID {
				l.retries[run.RetryOf] = append(l.retries[run.RetryOf], run)
			}
			if run.Broken() {
				broken = append(broken, run)
				if run.Scene != "" {
					byScene[sceneKey{run.Workflow, run.Scene}] = nil
				}
			}
		}
		for run := range s.All() {
			key := sceneKey{run.Workflow, run.Scene}
			if peers, wanted := byScene[key]; wanted && run.Outcome != Skipped {
				byScene[key] = append(peers, run)
			}
		}
		for _, group := range l.retries {
			slices.SortFunc(group, oldestFirst)
		}
		for _, group := range byScene {
			slices.SortFunc(group, oldestFirst)
		}
		for _, run := range broken {
			peers := byScene[sceneKey{run.Workflow, run.Scene}]
			at, found := slices.BinarySearchFunc(peers, run, oldestFirst)
			if found {
				at++
			}
			later := peers[at:]
			if retries := l.descendants(run); len(retries) > 0 {
				later = append(retries, later...)
			}
			l.successors[run], l.mended[run] = later, mender(run, later)
		}
		s.links = l
	})
	return &s.links
}

func (l *links) descendants(run *Run) []*Run {
	all := slices.Clone(l.retries[run.ID])
	for i := 0; i < len(all); i++ {
		for _, retry := range l.retries[all[i].ID] {
			if retry != run { // labels are free text, so they can form a cycle
				all = append(all, retry)
			}
		}
	}
	return all
}

// mender returns the run that completed the repair of a broken run, or nil.
func mender(run *Run, successors []*Run) (by *Run) {
	if run.BrokenJob() == nil {
		return firstWhere(successors, func(later *Run) bool {
			return later.Outcome == Succeeded && !later.Unverified && !later.Latest().Before(run.Latest())
		})
	}
	for i := range run.Jobs {
		if job := &run.Jobs[i]; job.State.Broken() {
			if by = stageMender(job, successors); by == nil {
				return nil
			}
		}
	}
	return by
}

func stageMender(job *Job, successors []*Run) *Run {
	return firstWhere(successors, func(later *Run) bool {
		return later.Outcome != Skipped && slices.ContainsFunc(later.Jobs, func(again Job) bool {
			// A job that was only submitted, or logs no end, is vouched for by its run.
			vouched := (again.State == JobSubmitted || again.State == JobUnreported) && later.Outcome == Succeeded && !later.Unverified
			return again.Stage == job.Stage && (again.State == JobSucceeded || vouched) && !again.End().Before(job.End())
		})
	})
}

func firstWhere(runs []*Run, test func(*Run) bool) *Run {
	if i := slices.IndexFunc(runs, test); i >= 0 {
		return runs[i]
	}
	return nil
}

// MendedBy returns the run that mended a broken job, or with a nil job every
// failure of the run. It returns nil if none has.
func (s *Snapshot) MendedBy(run *Run, job *Job) *Run {
	if job == nil {
		return s.linked().mended[run]
	}
	return stageMender(job, s.linked().successors[run])
}

// Retries lists the direct retries of a run, oldest first.
func (s *Snapshot) Retries(run *Run) []*Run { return s.linked().retries[run.ID] }

// Retried reports whether a retry has taken over from the run. One that
// skipped or was cancelled has not.
func (s *Snapshot) Retried(run *Run) bool {
	return slices.ContainsFunc(s.Retries(run), func(r *Run) bool { return r.Outcome != Skipped && r.Outcome != Cancelled })
}

// Chain lists the first run of which this is a retry, and all its retries,
// oldest first.
func (s *Snapshot) Chain(run *Run) []*Run {
	seen := map[*Run]bool{run: true}
	for parent := s.Run(run.RetryOf); parent != nil && !seen[parent]; parent = s.Run(parent.RetryOf) {
		run, seen[parent] = parent, true
	}
	chain := append(s.linked().descendants(run), run)
	slices.SortFunc(chain, oldestFirst)
	return chain
}
