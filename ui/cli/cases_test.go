package cli

import (
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"headroom/data/sandbox"
	"headroom/testdata/fixture"
	"headroom/testdata/harness"
)

const caseTime = "2026-03-10T03:12:00Z"

var caseFiles = []string{
	"--from", nightShift + "executions.json", "--from", nightShift + "logs.json", "--at", caseTime, "-o", "json",
}

func caseFile(t *testing.T, name string) []byte {
	text, err := os.ReadFile(nightShift + name)
	fixture.Must(t, err)
	return text
}

func sameValue(want, got gjson.Result, tolerance float64) bool {
	if !want.Time().IsZero() {
		return want.Time().Equal(got.Time())
	}
	return got.Exists() && want.Type == got.Type && want.Str == got.Str && math.Abs(want.Num-got.Num) <= tolerance
}

func hasExpectedRows(t *testing.T, listing string, r result) {
	t.Helper()
	hasRows(t, r, caseFile(t, "expected-"+listing+".json"), 0.001)
}

// hasRows leaves free the order, and any field that an expected row lacks.
func hasRows(t *testing.T, r result, expected []byte, tolerance float64) {
	t.Helper()
	want, got := gjson.ParseBytes(expected).Array(), gjson.Parse(r.stdout).Array()
	fixture.Equal(t, "the exit status, with "+r.stderr, r.status, 0)
	fixture.Equal(t, "rows", len(got), len(want))
	for _, row := range want {
		matches := func(other gjson.Result) bool {
			for key, value := range row.Map() {
				if !sameValue(value, other.Get(key), tolerance) {
					return false
				}
			}
			return true
		}
		if !slices.ContainsFunc(got, matches) {
			t.Errorf("the listing lacks %s", row.Get("@ugly"))
		}
	}
}

func TestNightShiftFromFiles(t *testing.T) {
	t.Parallel()
	for _, listing := range []string{"runs", "jobs"} {
		hasExpectedRows(t, listing, headroom(t, append(caseFiles, listing)...))
	}
}

func TestNightShiftThroughTheRealClients(t *testing.T) {
	t.Parallel()
	clock := func() time.Time { return gjson.Parse(`"` + caseTime + `"`).Time() }
	recording := &sandbox.Recording{Executions: caseFile(t, "executions.json"), Entries: caseFile(t, "logs.json")}
	box := harness.Serve(t, sandbox.Options{Clock: clock, Recording: recording})
	for _, listing := range []string{"runs", "jobs"} {
		r := invoke(t, &app{clock: clock}, t.TempDir(), listing, "--endpoint", box.Address, "-o", "json")
		hasExpectedRows(t, listing, r)
	}
}

func TestNightShiftsExhaustionsFallIntoFourCategories(t *testing.T) {
	t.Parallel()
	var categories []string
	groups := headroom(t, append(caseFiles, "triage")...).stdout
	for _, category := range gjson.Get(groups, `#(kind=="retry_exhausted")#.category`).Array() {
		categories = append(categories, category.Str)
	}
	slices.Sort(categories)
	fixture.Equal(t, "categories", strings.Join(categories, " "), "may_be_running non_retryable retryable unknown")
}

// The expected figures come from the case's own answers, not from Headroom's jobs.
func TestTrendsAgreeWithAnIndependentCalculation(t *testing.T) {
	t.Parallel()
	durations := map[string][]float64{}
	for _, job := range gjson.ParseBytes(caseFile(t, "expected-jobs.json")).Array() {
		key := job.Get("workflow").Str + job.Get("job").Str
		if slices.Contains([]string{"succeeded", "failed", "timed_out"}, job.Get("state").Str) {
			if job.Get("job").Str == "usd-assembly-job" { // only convert logs less than its policy
				key += map[string]string{"logged": "convert", "policy": "assembly"}[job.Get("timeout_source").Str]
			}
			durations[key] = append(durations[key], job.Get("elapsed_seconds").Num)
		}
	}
	for _, trend := range gjson.Get(headroom(t, append(caseFiles, "trends")...).stdout, "#(count>0)#").Array() {
		key := trend.Get("workflow").Str + trend.Get("job").Str
		if trend.Get("job").Str == "usd-assembly-job" {
			key += trend.Get("stage").Str
		}
		all := slices.Sorted(slices.Values(durations[key]))
		n := len(all)
		fixture.Equal(t, key+": count", int(trend.Get("count").Int()), n)
		fixture.Equal(t, key+": p50", trend.Get("p50_seconds").Num, all[(n+1)/2-1])
		fixture.Equal(t, key+": p95", trend.Get("p95_seconds").Num, all[(95*n+99)/100-1])
		fixture.Equal(t, key+": max", trend.Get("max_seconds").Num, all[n-1])
		delete(durations, key)
	}
	fixture.Equal(t, "stages left out", len(durations), 0)
}

func TestReadOnlyAndDryRunSendNoWrite(t *testing.T) {
	t.Parallel()
	d := harness.NewDesk(t, time.Minute)
	d.Feed.Stop() // its first board is all that is needed
	limits := highLimits(t)
	id := func(scene string) string { return d.Scene(scene).ID }
	for _, action := range []string{
		"retry " + id("garage_007"), "retry --filter scene:garage_008",
		"override " + id("loft_002") + " 8h --cancel", "cancel --jobs " + id("kitchen_014"),
		"unblock " + id("office_022"),
		"rollback " + id("warehouse_010"), "ack retry_spike", "override arena-export 20m --job arena-export-job",
	} {
		args := append(strings.Fields(action), "--yes", "-o", "json", "--endpoint", d.Box.Address, "--policy", limits)
		for _, c := range []struct {
			flag, status string
			exit         int
		}{{flag: "--read-only", status: "refused", exit: 1}, {flag: "--dry-run", status: "planned", exit: 0}} {
			home, what := t.TempDir(), action+" "+c.flag
			r := invoke(t, &app{}, home, append(args, c.flag)...)
			fixture.Equal(t, what+": exit status", r.status, c.exit)
			fixture.Equal(t, what+": status", gjson.Get(r.stdout, "0.status").Str, c.status)
			written, err := os.ReadDir(home)
			fixture.Must(t, err)
			fixture.Equal(t, what+": files written", len(written), 0)
		}
	}
	fixture.Equal(t, "writes", d.Box.Writes(), 0)
}

func TestAQuestionNamesTheProjectAndDefaultsToNo(t *testing.T) {
	t.Parallel()
	d := harness.NewDesk(t, time.Minute)
	for _, c := range []struct {
		answer         string
		exit, launches int
	}{{answer: "\n", exit: 1}, {answer: "", exit: 1}, {answer: "Y\n", launches: 1}} {
		asking := &app{canAsk: true, stdin: strings.NewReader(c.answer)}
		r := invoke(t, asking, t.TempDir(), "retry", d.Scene("garage_007").ShortID(), "--endpoint", d.Box.Address)
		fixture.Equal(t, "exit status", r.status, c.exit)
		fixture.Equal(t, "launches", d.Box.Calls()["executions/CreateExecution"], c.launches)
		fixture.Equal(t, "the question", strings.Contains(r.stderr, "Retry, in demo-project? [y/N]"), true)
	}
}
