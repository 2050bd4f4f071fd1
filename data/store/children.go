package store

import (
	"headroom/data"
	"headroom/data/match"
	"headroom/data/provider/childrun"
)

// anyWorkflow is the callee of a call whose source does not decide it.
const anyWorkflow = ""

// expectChildren makes a resource of every run of a workflow that some call starts.
func (w *work) expectChildren(workflow string) {
	if !w.childWorkflows[workflow] {
		w.childWorkflows[workflow], w.hasNewChildWorkflow = true, true
	}
}

// listChildren brings the resources of child runs up to date.
func (s *Store) listChildren() {
	for _, held := range s.changed {
		s.listAsChild(held)
	}
	if !s.work.hasNewChildWorkflow {
		return
	}
	s.work.hasNewChildWorkflow = false
	for _, held := range s.runs {
		s.listAsChild(held)
	}
}

// listAsChild keeps the resource of a run that has not changed, so that its parent does not change either.
func (s *Store) listAsChild(held *stored) {
	if !s.mayBeChild(held.run) || held.dropped {
		s.unlistChild(held)
		return
	}
	child, possible := childrun.Of(new(held.run.Execution()))
	if held.work != nil && held.work.child != nil && *held.work.child == child && possible {
		return
	}
	s.unlistChild(held)
	if possible {
		held.ownWork().child = new(child)
		s.work.of(childrun.Provider).SetResource(held.work.child)
	}
}

func (s *Store) unlistChild(held *stored) {
	if held.work != nil && held.work.child != nil {
		s.work.of(childrun.Provider).ForgetResource(held.work.child.ID())
		held.work.child = nil
	}
}

func (s *Store) mayBeChild(run *data.Run) bool {
	return !run.Detached && (s.work.childWorkflows[run.Workflow] || s.work.childWorkflows[anyWorkflow])
}

// setParents gives each of some child runs the run whose call has it, or none.
func (s *Store) setParents(found match.Rematched, changed map[*stored]bool) {
	parents := map[string]string{}
	for i, c := range found.Calls {
		for _, t := range found.Results[i].Ties {
			if !t.Resource.InOtherProject {
				parents[t.Resource.Name] = c.Run
			}
		}
	}
	for _, child := range found.Resources {
		held := s.runs[child.Name]
		if held != nil && !child.InOtherProject && held.ownWork().parent != parents[child.Name] {
			held.work.parent, changed[held] = parents[child.Name], true
		}
	}
}
