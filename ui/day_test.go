package ui

import (
	"slices"
	"strings"
	"testing"
	"time"

	"headroom/data/gcp"
	"headroom/data/live"
	"headroom/data/sandbox"
	"headroom/testdata/fixture"
	"headroom/testdata/harness"
)

// mustShowTogether looks for a line that holds all the texts.
func (h driver) mustShowTogether(t *testing.T, texts ...string) {
	t.Helper()
	for line := range strings.Lines(h.screen()) {
		if !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(line, text) }) {
			return
		}
	}
	t.Errorf("no line holds %q:\n%s", texts, h.screen())
}

func (h driver) filter(query string) {
	h.typeWords("/" + query)
	h.pressKeys("enter")
}

// A day of the sandbox is costly to read, so the screens that only read share one, with its clock stopped.
func TestADayOfTheSandbox(t *testing.T) {
	t.Parallel()
	clock, p := fixture.NewClock(time.Date(2026, 3, 10, 3, 0, 0, 0, time.UTC)), fixture.Policy(t, harness.Fast)
	box := harness.Serve(t, sandbox.Options{Clock: clock.Now, Faults: []string{harness.FastQuota}})
	feed := harness.Feed(t, box.Dial(gcp.Options{Policy: p, Clock: clock.Now}), p, live.Options{Alerts: true})
	for name, check := range map[string]func(*testing.T, driver){
		"Triage says why and what changed": checkTriage,
		"an outage opens to its parts":     checkOutage,
		"Trends":                           checkTrends,
		"Policy and the help":              checkPolicyAndHelp,
	} {
		t.Run(name, func(t *testing.T) {
			h := newDriver(t.Context(), feed.Reader, 80, 24)
			h.env.Live = true
			check(t, h)
		})
	}
}

func checkTriage(t *testing.T, h driver) {
	h.pressKeys("2")
	h.mustShowTogether(t, "▸", "arena-export", "HTTP 429: Quota")
	h.mustShow(t, "Job run requests")
	h.mustShowTogether(t, "last good launch", "0 of 6 launches")

	h.filter("pipeline:upsell")
	h.tick()
	h.mustShow(t, "1 of 1")
	h.mustShow(t, "In the container: ValueError: mesh sink_02 has no faces (/app/meshes.py:41)")
	h.mustShow(t, "deploy 000007-a4d")
	h.pressKeys("enter")
	h.mustShowTogether(t, "▸", "loft_027")
	h.mustShow(t, "ValueError: mesh sink_02")
	h.mustShow(t, "The job itself failed")
	h.pressKeys("enter")
	h.mustShowTogether(t, "Run ", "in us-central1")
	h.mustShow(t, "ValueError: mesh sink_02")
	h.mustShow(t, "(exit code: 1) (non_retryable)")
}

func checkOutage(t *testing.T, h driver) {
	h.pressKeys("2")
	h.filter("error:unavailable")
	h.mustShowTogether(t, "▸", "2 pipelines", "outage")
	h.mustShow(t, "had this error together")
	h.pressKeys("enter")
	h.mustShow(t, "Outage: HTTP 503")
	h.mustShowTogether(t, "arena-export", "HTTP 503")
	h.mustShowTogether(t, "▸", "scale", "HTTP 503")
	h.pressKeys("enter")
	h.mustShowTogether(t, "scale", "garage_015", "failed to start")
}

func checkTrends(t *testing.T, h driver) {
	h.pressKeys("3", "tab")
	h.filter("replicator")
	h.mustShowTogether(t, "▸", "replicator", "30m")
	h.mustShow(t, "from loaded jobs")
	h.pressKeys("enter")
	h.mustShow(t, "Usage of the timeout")
	h.pressKeys("ctrl+f")
	h.mustShow(t, "warning above 80%")
	h.mustShow(t, "critical above 95%")
	h.pressKeys("enter")
	h.mustShow(t, "The jobs behind replicator")
	h.pressKeys("3", "tab", "w")
	h.mustShow(t, "The last 7d, from Cloud Monitoring")
	h.mustShow(t, "blueprint_job_invocation_duration_seconds")
}

func checkPolicyAndHelp(t *testing.T, h driver) {
	h.pressKeys("3", "tab", "tab", "tab")
	h.filter("logs")
	h.mustShowTogether(t, "the workflow logs 30m", "usd-assembly")
	h.pressKeys("enter")
	h.mustShow(t, "(convert)")
	h.pressKeys("esc", "left")
	h.mustShowTogether(t, "replicator", "tight")
	h.pressKeys("enter")
	h.mustShow(t, "would have avoided")
	h.pressKeys("G")
	h.mustShow(t, "replicator (replicator-job)")
	h.pressKeys("esc", "tab", "tab", "tab")
	h.mustShowTogether(t, "thresholds.warning", "built-in")
	h.pressKeys("left")
	h.filter("convert")
	h.mustShowTogether(t, "▸", "convert", "1h", "30m")
	h.pressKeys("enter")
	h.mustShow(t, "14400 s")
	h.pressKeys("esc", "?")
	h.mustShow(t, "Act (each asks first)")
	h.pressKeys("ctrl+f")
	h.mustNotShow(t, "Act (each asks first)")
	h.pressKeys("G")
	h.mustShow(t, "arg:tier=pro")
}
