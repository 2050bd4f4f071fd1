package sandbox_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/logging/apiv2/loggingpb"
	"cloud.google.com/go/workflows/executions/apiv1/executionspb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"headroom/alerts"
	"headroom/data"
	"headroom/data/gcp"
	"headroom/data/live"
	"headroom/data/sandbox"
	"headroom/policy"
	"headroom/testdata/fixture"
	"headroom/testdata/harness"
)

const flooded = "projects/any/locations/us-central1/workflows/genie-sim-export-pipeline"

func TestExecutionsAreAsStrictAsGoogles(t *testing.T) {
	client := executionspb.NewExecutionsClient(serve(t, sandbox.Options{}).conn)
	basic, err := client.ListExecutions(t.Context(),
		&executionspb.ListExecutionsRequest{Parent: flooded, PageSize: 5000})
	fixture.Must(t, err)
	full, err := client.ListExecutions(t.Context(),
		&executionspb.ListExecutionsRequest{Parent: flooded, PageSize: 5000, View: executionspb.ExecutionView_FULL})
	fixture.Must(t, err)
	fixture.Equal(t, "a BASIC page holds more than 100", len(basic.GetExecutions()) > 100, true)
	fixture.Equal(t, "the argument in the BASIC view", basic.GetExecutions()[0].GetArgument(), "")
	fixture.Equal(t, "rows in a FULL page", len(full.GetExecutions()), 100)
	fixture.Equal(t, "the FULL view has the argument", full.GetExecutions()[0].GetArgument() != "", true)
	fixture.Equal(t, "project number", strings.HasPrefix(full.GetExecutions()[0].GetName(), "projects/123456789012/"),
		true)
	for _, request := range []*executionspb.ListExecutionsRequest{
		{Parent: flooded, Filter: `colour="red"`}, {Parent: flooded, Filter: `state=`},
		{Parent: flooded, Filter: `(state="ACTIVE"`}, {Parent: flooded, Filter: `endTime>"soon"`},
		{Parent: flooded, PageToken: full.GetNextPageToken()}, {Parent: "workflows/x"},
	} {
		_, err := client.ListExecutions(t.Context(), request)
		fixture.Equal(t, request.String(), status.Code(err), codes.InvalidArgument)
	}
	_, err = client.CreateExecution(t.Context(),
		&executionspb.CreateExecutionRequest{Parent: flooded,
			Execution: &executionspb.Execution{Labels: map[string]string{"Upper": "x"}}})
	fixture.Equal(t, "a bad label", status.Code(err), codes.InvalidArgument)
}

func TestLoggingIsAsStrictAsGoogles(t *testing.T) {
	client := loggingpb.NewLoggingServiceV2Client(serve(t, sandbox.Options{}).conn)
	lists := 0
	list := func(filter, token string) (*loggingpb.ListLogEntriesResponse, error) {
		lists++
		return client.ListLogEntries(t.Context(),
			&loggingpb.ListLogEntriesRequest{ResourceNames: []string{"projects/p"}, Filter: filter, PageToken: token})
	}
	first, err := list("", "")
	fixture.Must(t, err)
	second, err := list("", first.GetNextPageToken())
	fixture.Must(t, err)
	fixture.Equal(t, "entries in the first page", len(first.GetEntries()), 50)
	fixture.Equal(t, "entries in the second page", len(second.GetEntries()), 0)
	fixture.Equal(t, "the empty page has a token", second.GetNextPageToken() != "", true)
	for filter, matches := range map[string]bool{
		`logName:"Workflows" OR logName:"zz" AND logName:"qq"`: false,
		`(logName:"x" AND logName:"y") OR logName:"workflows"`: true, `labels.absent!="x"`: false,
	} {
		reply, err := list(filter, "")
		fixture.Must(t, err)
		fixture.Equal(t, filter, len(reply.GetEntries()) > 0, matches)
	}
	for err == nil && lists < 100 {
		_, err = list(`logName:"x"`, "")
	}
	fixture.Equal(t, "the first list to be refused", lists, 61)
	fixture.Equal(t, "its code", status.Code(err), codes.ResourceExhausted)
}

func board(t *testing.T, seed uint64, after time.Duration) (data.View, time.Time) {
	now := fixture.Zero
	clock := func() time.Time { return now }
	box := harness.Serve(t, sandbox.Options{Seed: seed, Clock: clock})
	now = now.Add(after)
	return harness.Feed(t, box.Dial(gcp.Options{Policy: policy.Builtin(), Clock: clock}), policy.Builtin(),
		live.Options{}).View(), now
}

func TestTheFirstMinuteHasBothCrossings(t *testing.T) {
	for after, want := range map[time.Duration]string{0: "kitchen_014 ok, loft_002 warning",
		time.Minute: "kitchen_014 warning, loft_002 critical"} {
		view, now := board(t, 1, after)
		var levels []string
		for _, run := range view.Ticking {
			if run.Scene == "kitchen_014" || run.Scene == "loft_002" {
				levels = append(levels, fmt.Sprint(run.Scene, " ",
					alerts.Judge(view.Policy, alerts.Row{Run: run}, now).Level))
			}
		}
		fixture.Equal(t, "levels", strings.Join(slices.Sorted(slices.Values(levels)), ", "), want)
	}
}

func TestTheSeedDecidesTheFleet(t *testing.T) {
	ids := func(seed uint64) (all string) {
		view, _ := board(t, seed, 0)
		for run := range view.All() {
			all += run.ID + run.Outcome.String()
		}
		return all
	}
	first := ids(1)
	fixture.Equal(t, "the same seed gives the same fleet", first == ids(1), true)
	fixture.Equal(t, "another seed gives the same fleet", first == ids(2), false)
}

func TestOnlyThePipelinesThatReadAnOverrideHonourIt(t *testing.T) {
	d := harness.NewDayDesk(t, 300*time.Millisecond)
	for _, c := range []struct {
		workflow, argument string
		want               time.Duration
	}{
		{"training-pipeline", `{"job_id":"j","timeout_override_seconds":99}`, 99 * time.Second},
		{"training-pipeline", `{"data":{"job_id":"j"},"timeout_override_seconds":99}`, 6 * time.Hour},
		{"upsell-features-pipeline", `{"bundle_tier":"pro","timeout_override_seconds":99}`, 99 * time.Second},
		{"arena-export-pipeline", `{"timeout_override_seconds":99}`, 30 * time.Minute},
	} {
		e, err := d.Client.Launch(t.Context(), data.WorkflowRef{Location: harness.Location, Name: c.workflow},
			data.Argument(c.argument), nil)
		fixture.Must(t, err)
		harness.Eventually(t, func() string {
			run := d.Feed.View().Run(e.ID)
			return harness.Unless(run != nil && run.Outcome == data.Succeeded && len(run.Jobs) == 1 &&
				run.Jobs[0].Logged == c.want, c.argument)
		})
	}
}
