package alerts_test

import (
	"testing"
	"time"

	"headroom/alerts"
	"headroom/data/gcp"
	"headroom/data/live"
	"headroom/data/sandbox"
	"headroom/policy"
	"headroom/testdata/rig"
	"headroom/testdata/story"
)

func TestANamesakeInAnotherRegionEnforcesNothing(t *testing.T) {
	p := policy.Builtin()
	client := rig.Serve(t, sandbox.Options{}).Dial(gcp.Options{Policy: p})
	view := rig.Feed(t, client, p, live.Options{Locations: []string{"europe-west1", rig.Location}}).View()
	enforced := map[string]time.Duration{}
	for _, drift := range alerts.Drifts(view) {
		enforced[drift.Job] = drift.Enforced
	}
	story.Equal(t, "the limit in the drift", enforced["replicator-job"], 30*time.Minute)
	for _, run := range view.Ticking {
		if run.Scene == "kitchen_014" {
			story.Equal(t, "the job is matched with its own execution", run.RunningJob().Launched, true)
			story.Equal(t, "the job's limit", run.RunningJob().Enforced, 30*time.Minute)
		}
	}
}
