package ui_test

import (
	"testing"
	"time"

	"headroom/testdata/harness"
)

func TestTriageSaysWhyAndWhatChanged(t *testing.T) {
	t.Parallel()
	term := open(t, harness.NewDayDesk(t, time.Minute)).Press("3").See("▸", "arena-export", "HTTP 429: Quota")
	term.See("Job run requests").See("last good launch", "0 of 6 since it began")

	term.Press("/", "pipeline:upsell", "enter").See("1 of 1")
	term.See("In the container: ValueError: mesh sink_02 has no faces (/app/meshes.py:41)").See("deploy 000007-a4d")
	term.Press("enter").See("▸", "loft_027").See("ValueError: mesh sink_02").See("The job itself failed")
	term.Press("enter").See("Run ", "in us-central1").See("ValueError: mesh sink_02").See("(exit code: 1) (non_retryable)")
}

func TestAnOutageOpensToItsParts(t *testing.T) {
	t.Parallel()
	term := open(t, harness.NewDayDesk(t, time.Minute)).Press("3", "/", "error:unavailable", "enter")
	term.See("▸", "2 pipelines", "outage").See("had this error together")
	term.Press("enter").See("Outage: HTTP 503").See("arena-export", "HTTP 503").See("▸", "scale", "HTTP 503")
	term.Press("enter").See("scale", "garage_015", "exhausted")
}
