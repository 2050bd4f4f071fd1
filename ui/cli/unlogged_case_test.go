package cli

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"headroom/data/sandbox"
	"headroom/testdata/fixture"
	"headroom/testdata/harness"
)

// serveUnloggedCase returns a way to run commands against the case, through the real clients.
func serveUnloggedCase(t *testing.T, faults ...string) func(args ...string) result {
	clock := func() time.Time { return harness.UnloggedTime }
	box := harness.Serve(t, sandbox.Options{Clock: clock, Recording: harness.Unlogged(t), Faults: faults})
	return func(args ...string) result {
		where := []string{"--endpoint", box.Address, "--project", "example-project"}
		return invoke(t, &app{clock: clock}, t.TempDir(), slices.Concat(args, where)...)
	}
}

func checkUnloggedCase(t *testing.T, run func(args ...string) result) {
	t.Helper()
	listing := run("jobs", "-o", "json")
	hasRows(t, listing, harness.UnloggedFile(t, "expected-jobs.json"), 0.01)
	fixture.Equal(t, "warnings", listing.stderr, "")

	matches := func(job string) string { return gjson.Get(listing.stdout, `#(job=="`+job+`")#.match|@ugly`).Raw }
	fixture.Equal(t, "mailer's matches", matches("mailer-worker"), `["ambiguous","ambiguous"]`)
	fixture.Equal(t, "transcode's matches", matches("transcode-worker"), `["stamped","stamped","stamped"]`)

	runs := gjson.Parse(run("runs", "-o", "json").stdout)
	parent := runs.Get(`#(workflow=="publish").parent_execution_id`).Str
	fixture.Equal(t, "publish's parent", parent, "6bb6a3de-6515-4c40-9dd3-77bf623d8eb7")

	duplicates := gjson.Get(run("alerts", "-o", "json").stdout, `#(kind=="duplicate_job")#.workflow|@ugly`).Raw
	fixture.Equal(t, "the workflows with a duplicate job", duplicates, `["nightly-load"]`)
	fixture.Equal(t, "the status of alerts --check", run("alerts", "--check").status, 2)
}

func TestTheUnloggedCaseFromFiles(t *testing.T) {
	t.Parallel()
	checkUnloggedCase(t, func(args ...string) result {
		return headroom(t, append(args, "--from", "../../testdata/unlogged/export", "--at", caseTime)...)
	})
}

func TestTheUnloggedCaseThroughTheRealClients(t *testing.T) {
	t.Parallel()
	checkUnloggedCase(t, serveUnloggedCase(t))
}

func TestTheUnloggedCaseInEveryLocation(t *testing.T) {
	t.Parallel()
	live := serveUnloggedCase(t)
	checkUnloggedCase(t, func(args ...string) result { return live(append(args, "--location", "-")...) })

	files := headroom(t, "jobs", "-o", "json", "--location", "-",
		"--from", "../../testdata/unlogged/export", "--at", caseTime)
	hasRows(t, files, harness.UnloggedFile(t, "expected-jobs.json"), 0.01)
}

func TestWorkThatCannotBeReadIsNeverCalm(t *testing.T) {
	t.Parallel()
	for faults, remedy := range map[string]string{
		"deny=GetWorkflow":               "roles/workflows.viewer",
		"deny=ListStepEntries":           "roles/workflows.viewer",
		"deny=ListStepEntries deny=run/": "roles/run.viewer",
	} {
		t.Run(faults, func(t *testing.T) {
			listing := serveUnloggedCase(t, strings.Fields(faults)...)("jobs")
			for _, want := range []string{"cannot be judged", remedy} {
				if !strings.Contains(listing.stderr, want) {
					t.Errorf("the warnings lack %q:\n%s", want, listing.stderr)
				}
			}
		})
	}
}

func TestDoctorOnAProjectThatLogsNothing(t *testing.T) {
	t.Parallel()
	findings := gjson.Parse(serveUnloggedCase(t, "deny=cloudbuild", "deny=StepEntries")("doctor", "-o", "json").stdout)
	finding := func(check string) gjson.Result { return findings.Get(`#(check=="` + check + `")`) }
	fixture.Equal(t, "bp_metric entries", finding("bp_metric entries").Get("status").Str, "ok")
	for check, role := range map[string]string{
		"Cloud Build in global": "roles/cloudbuild.builds.viewer",
		"step entries":          "roles/workflows.viewer",
	} {
		remedy := finding(check).Get("remedy").Str
		fixture.Equal(t, "the remedy for "+check+" names "+role, strings.Contains(remedy, role), true)
	}
}

func TestDoctorNamesABrokenSourceAndSparesAProjectWithNoBuilds(t *testing.T) {
	t.Parallel()
	const broken = `[{"name":"projects/p/locations/us-central1/workflows/w",` +
		`"revisionId":"1","sourceContents":"main: ["}]`
	recording := &sandbox.Recording{Workflows: []byte(broken)}
	box := harness.Serve(t, sandbox.Options{Recording: recording, Faults: []string{"deny=cloudbuild"}})
	report := headroom(t, "doctor", "--endpoint", box.Address, "-o", "json").stdout
	fixture.Equal(t, "the source", gjson.Get(report, `#(check=="source of w").status`).Str, "warning")
	fixture.Equal(t, "it speaks of builds", strings.Contains(strings.ToLower(report), "build"), false)
}
