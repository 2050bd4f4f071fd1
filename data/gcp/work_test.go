package gcp_test

import (
	"testing"
	"time"

	"headroom/data"
	"headroom/data/actions"
	"headroom/data/gcp"
	"headroom/data/sandbox"
	"headroom/testdata/rig"
	"headroom/testdata/story"
)

var _ actions.BuildService = (*gcp.Client)(nil)

func dialUnloggedCase(t *testing.T, options gcp.Options) *gcp.Client {
	options.Clock, options.Policy = func() time.Time { return rig.UnloggedTime }, story.Policy(t, rig.Fast)
	return rig.Serve(t, sandbox.Options{Clock: options.Clock, Recording: rig.Unlogged(t)}).Dial(options)
}

func TestStepEntriesAreListedFromWhereTheLastReadEnded(t *testing.T) {
	client := dialUnloggedCase(t, gcp.Options{})
	ref := data.WorkflowRef{Location: rig.Location, Name: "thumbnails"}
	count := func(query data.StepQuery) (entries int) {
		const run = "db5b5fab-8f4d-4e27-9da1-494c73cf256d"
		story.Must(t, client.StepEntries(t.Context(), ref, run, query, func(page []data.StepEntry) bool {
			entries += len(page)
			return true
		}))
		return entries
	}
	story.Equal(t, "all", count(data.StepQuery{}), 2)
	story.Equal(t, "after the last", count(data.StepQuery{After: 2}), 0)
	story.Equal(t, "after the last, and the one in progress", count(data.StepQuery{After: 2, Also: []int64{2}}), 1)
}

func TestABuildCanBeCancelledUnlessReadOnly(t *testing.T) {
	client := dialUnloggedCase(t, gcp.Options{})
	builds, err := client.Builds(t.Context(), data.GlobalLocation, rig.UnloggedTime.Add(-time.Hour))
	story.Must(t, err)
	if len(builds) != 1 {
		t.Fatalf("got %d builds, want 1", len(builds))
	}
	refusal := dialUnloggedCase(t, gcp.Options{ReadOnly: true}).CancelBuild(t.Context(), builds[0])
	story.Equal(t, "a read-only client refuses", data.IsFault(refusal, data.Denied), true)

	story.Must(t, client.CancelBuild(t.Context(), builds[0]))
	build, err := client.Build(t.Context(), builds[0].Location, builds[0].Name)
	story.Must(t, err)
	story.Equal(t, "the state", build.State, data.ResourceCancelled)
}
