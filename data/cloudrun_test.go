package data_test

import (
	"fmt"
	"testing"
	"time"

	"headroom/data"
	"headroom/policy"
	"headroom/testdata/fixture"
)

func TestACloudRunExecutionMatchesOnlyInItsRunsLocation(t *testing.T) {
	run := &data.Run{Execution: data.Execution{Workflow: "usd-assembly-pipeline", Location: "us-central1"}, Scene: "s"}
	for how, job := range map[string]*data.Job{
		"by name":           {Name: "replicator-job", Start: fixture.Zero, CloudExecution: "e"},
		"by scene and time": {Name: "replicator-job", Start: fixture.Zero},
	} {
		for location, want := range map[string]int{"us-central1": 1, "europe-west1": 0} {
			e := data.CloudExecution{Name: "e", Job: job.Name, Scene: "s", Location: location, Created: fixture.Zero}
			matches := data.MatchCloudExecutions(policy.Builtin(), run, job, []data.CloudExecution{e})
			fixture.Equal(t, "matches "+how+" in "+location, len(matches), want)
		}
	}
}

func TestLinesKeepOnlyTheNewestAndRepeatNone(t *testing.T) {
	var entries []data.Entry
	for i := range 10 {
		entries = append(entries, data.Entry{Time: fixture.Zero.Add(time.Duration(i) * time.Second), Text: fmt.Sprint(i)})
	}
	lines := data.Lines{Limit: 3}
	fixture.Equal(t, "new lines", len(lines.Add(entries[:8])), 8)
	fixture.Equal(t, "new lines when some come again", len(lines.Add(entries)), 2)
	fixture.Equal(t, "lines kept", len(lines.Entries), 3)
	fixture.Equal(t, "the oldest line kept", lines.Entries[0].Text, "7")
}
