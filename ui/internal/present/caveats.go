package present

import (
	"errors"
	"fmt"
	"slices"

	"headroom/data"
	"headroom/data/definition"
)

// UnreadServices says what a live board lacks because a service other than
// Executions and Logging could not be read, or not in full.
func (r *Renderer) UnreadServices() (notes []string) {
	add := func(health data.Health, lack string) {
		switch {
		case health.Err != nil:
			notes = append(notes, lack+": "+data.Explain(health.Err))
		case health.Note != "":
			notes = append(notes, health.Note)
		}
	}
	add(r.Sources, "Workflow source is not read, so jobs that nobody logged are missing")
	add(r.CloudRun, "Cloud Run is not read, so its executions, enforced timeouts and overrides are missing")
	add(r.Steps, "Step entries are not read, so some jobs may be missing or untimed")
	if r.Builds.Err == nil || r.startsBuilds() {
		add(r.Builds, "Cloud Build is not read, so builds are timed only by their steps")
	}
	return notes
}

func (r *Renderer) startsBuilds() bool {
	isBuild := func(call *definition.Call) bool { return call.Provider == definition.CloudBuild }
	return slices.ContainsFunc(r.LatestRevisions(), func(revision *data.Revision) bool {
		return revision.Definition != nil && slices.ContainsFunc(revision.Definition.Calls(), isBuild)
	})
}

// UnreadableSources tells of the workflows whose source is of no use, if there are any.
func (r *Renderer) UnreadableSources() []string {
	unreadable := slices.DeleteFunc(r.LatestRevisions(), func(revision *data.Revision) bool {
		_, isFailedCall := errors.AsType[*data.Fault](revision.Err)
		return revision.Err == nil || isFailedCall && r.Sources.Err != nil // UnreadServices tells of those
	})
	if len(unreadable) == 0 {
		return nil
	}
	first := unreadable[0]
	whose := first.Name
	if len(unreadable) > 1 {
		whose += fmt.Sprintf(" and of %d more", len(unreadable)-1)
	}
	return []string{fmt.Sprintf("The source of %s cannot be read, so only logged jobs are shown there: %s",
		whose, data.Mask(data.Explain(first.Err)))}
}
