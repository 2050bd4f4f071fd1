package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"headroom/data/sandbox"
	"headroom/testdata/fixture"
	"headroom/testdata/harness"
)

const ordinaryFailures = "../../testdata/ordinary-failures/"

func TestOrdinaryFailuresGiveTheirAnswers(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile(ordinaryFailures + "expected.json")
	fixture.Must(t, err)
	cases := gjson.ParseBytes(text).Array()
	fixture.Equal(t, "cases", len(cases), 19)
	for _, c := range cases {
		file := c.Get("file").Str
		t.Run(file, func(t *testing.T) {
			command := strings.Replace(c.Get("command").Str, file, ordinaryFailures+file, 1)
			got := headroom(t, strings.Fields(command)[1:]...)
			for key, want := range c.Get("expected").Map() {
				checkAnswer(t, got, key, want)
			}
		})
	}
}

func checkAnswer(t *testing.T, got result, key string, want gjson.Result) {
	t.Helper()
	rows := gjson.Parse(got.stdout)
	field, isPart := strings.CutSuffix(key, "_contains")
	switch value := rows.Get("0." + field).String(); {
	case key == "rows":
		fixture.Equal(t, "rows", len(rows.Array()), int(want.Int()))
	case key == "exit_not":
		if got.status == int(want.Int()) {
			t.Errorf("it exits %d:\n%s", got.status, got.stdout)
		}
	case isPart:
		if !strings.Contains(value, want.Str) {
			t.Errorf("%s is %q, which lacks %q", field, value, want.Str)
		}
	default:
		fixture.Equal(t, field, value, want.String())
	}
}

func TestShowAndTriageGiveOneCause(t *testing.T) {
	t.Parallel()
	for _, file := range []string{"fleet-generic-exit.json", "fleet-generic-merge.json", "group-exit-code.json"} {
		from := []string{"--from", ordinaryFailures + file, "-o", "json"}
		groups := gjson.Parse(headroom(t, append(from, "triage")...).stdout).Array()
		fixture.Equal(t, file+" has groups", len(groups) > 0, true)
		for _, group := range groups {
			shown := gjson.Parse(headroom(t, append(from, "show", group.Get("execution_ids.0").Str)...).stdout)
			fixture.Equal(t, file+": the cause", shown.Get("causes.0").Str, group.Get("cause").Str)
			fixture.Equal(t, file+": the error", shown.Get("error").Str, group.Get("cause").Str)
			fixture.Equal(t, file+": the category", shown.Get("error_category").Str, group.Get("category").Str)
		}
	}
}

func TestAnAuditEntryAloneIsAFailedJobWithItsExitCode(t *testing.T) {
	t.Parallel()
	group := gjson.Get(headroom(t, "triage", "--from", ordinaryFailures+"job-audit-only.json", "-o", "json").stdout, "0")
	fixture.Equal(t, "the job", group.Get("job").Str, "render")
	fixture.Equal(t, "the cause", group.Get("cause").Str, "Container called exit(1).")
	fixture.Equal(t, "the category", group.Get("category").Str, "non_retryable")
}

func TestTheDemosGroupsSayWhyWithinTheQuota(t *testing.T) {
	t.Parallel()
	box := harness.Serve(t, sandbox.Options{Faults: []string{harness.FastQuota}})
	triage := func(samples string) (groups gjson.Result, logLists int) {
		file := filepath.Join(t.TempDir(), "policy.yaml")
		fixture.Must(t, os.WriteFile(file, []byte("refresh: {triage_samples: "+samples+"}"), 0o600))
		before := box.Calls()["logging/ListLogEntries"]
		got := headroom(t, "triage", "--endpoint", box.Address, "--policy", file, "-o", "json")
		return gjson.Parse(got.stdout), box.Calls()["logging/ListLogEntries"] - before
	}
	_, forTheBoard := triage("0")
	groups, withSamples := triage("2")
	fixture.Equal(t, "requests for two samples", withSamples-forTheBoard, 2)
	fixture.Equal(t, "groups with a container's error", groups.Get(`#(container_error%"ValueError*")#|#`).Int(), 2)
	fixture.Equal(t, "unknown groups", groups.Get(`#(category=="unknown")#|#`).Int(), 0)

	outage := groups.Get(`#(workflow=="scale-pipeline").outage`).Str
	fixture.Equal(t, "the groups of the outage", groups.Get(`#(outage=="`+outage+`")#|#`).Int(), 2)
	fixture.Equal(t, "upsell followed a deploy", groups.Get(`#(job=="upsell-features-job").deploy_time`).Type, gjson.String)
}
