package data

import (
	"maps"

	"headroom/data/definition"
)

// childRuns returns the runs of the workflows that some calls start. One that has
// not changed stays the same resource, so that its parent does not change either.
func (s *Store) childRuns(calls []*call) (children []*Resource) {
	s.work.childWorkflows = map[string]bool{}
	for _, c := range calls {
		s.work.childWorkflows[c.callee] = true
	}
	known := map[resourceKey]*Resource{}
	maps.DeleteFunc(s.work.resources, func(key resourceKey, r *Resource) bool {
		if key.provider == definition.Workflow {
			known[key] = r
		}
		return key.provider == definition.Workflow
	})
	if len(calls) == 0 {
		return nil
	}
	for _, held := range s.runs {
		if !s.mayBeChild(held.run) || held.dropped {
			continue
		}
		child, possible := held.run.AsChild()
		if !possible {
			continue
		}
		resource := known[child.key()]
		if resource == nil || *resource != child {
			resource = &child
		}
		s.work.resources[child.key()] = resource
		children = append(children, resource)
	}
	return children
}

func (s *Store) mayBeChild(run *Run) bool {
	return !run.Detached && (s.work.childWorkflows[run.Workflow] || s.work.childWorkflows[""])
}

func (s *Store) setParents(claimants []*claimant, changed map[*stored]bool) {
	parents := map[string]string{}
	for _, c := range claimants {
		for _, t := range c.ties {
			parents[t.resource.Name] = c.run
		}
	}
	children := map[string]*stored{}
	for id := range parents {
		children[id] = s.runs[id]
	}
	for _, some := range []map[string]*stored{s.work.children, children} {
		for id, held := range some {
			if work := held.ownWork(); work.parent != parents[id] && s.runs[id] == held {
				work.parent, changed[held] = parents[id], true
			}
		}
	}
	s.work.children = children
}
