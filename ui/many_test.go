package ui_test

import (
	"testing"
	"time"

	"headroom/testdata/fixture"
)

func TestMarkedRunsAreCancelledAndThenRetriedPastTheirLocks(t *testing.T) {
	t.Parallel()
	d := newDesk(t, 2*time.Second)
	term := open(t, d).Press("/", "pipeline:usd-assembly scene:kitchen_014,atrium_005", "enter").See("1 of 2")
	term.Press("space", "space").See("2 marked")
	term.Press("x").See("Cancel 2 runs").See("with their jobs (2 now)").See("Stop 2 runs", "Leave their jobs running…")
	term.Press("tab", "enter").See("Batch: 2 of 2 cancelled", "action:")
	fixture.Equal(t, "jobs stopped", d.Box.Calls()["run/CancelExecution"], 2)

	term.See("atrium_005", "cancelled").See("kitchen_014", "cancelled").Press("g", "space", "space").See("2 marked")
	term.Press("r").See("Launches", "0 of 2").See("Unblock and retry…")
	term.Press("tab", "enter").See("Launches", "2 of 2").See("unblock first")
	term.Press("tab", "enter").See("Batch: 2 of 2 launched, 2 seen to start")
	fixture.Equal(t, "locks moved", d.Box.Calls()["storage/MoveObject"], 2)
}

func TestATriageGroupIsAcknowledged(t *testing.T) {
	t.Parallel()
	term := open(t, newDesk(t, time.Minute)).See("CRIT", "failed to start")
	term.Press("2").See("▸", "5", "arena-export", "HTTP 429")
	term.Press("a").See("Acknowledge 5 alerts").Press("quota raised", "enter").See("Batch: 5 of 5 acknowledged")
}

func TestARowsAlertsAreAcknowledgedTogether(t *testing.T) {
	t.Parallel()
	term := open(t, newDesk(t, time.Minute)).Press("/", "warehouse_041", "enter").See("▸", "warehouse_041")
	term.Press("a").See("Acknowledge 2 alerts").Press("enter").See("2 of 2 acknowledged").See("acked", "warehouse_041")
	term.Press("a").See("no alert to acknowledge")
}

func TestCancelOnAJobsRowProposesTheSpareCopy(t *testing.T) {
	t.Parallel()
	d := newDesk(t, time.Minute)
	term := open(t, d).Press("1", "tab", "/", "is:duplicate !is:left_behind", "enter").See("1 of 1")
	term.Press("x").See("Cancel one job").See("the workflow waits for the job").See("Stop only the spare copy…")
	term.Press("tab", "tab", "enter").See("already given up on this job")
	term.Press("tab", "enter").See("cancelled", "nightly-load-worker-")
	fixture.Equal(t, "jobs stopped", d.Box.Calls()["run/CancelExecution"], 1)
	fixture.Equal(t, "runs stopped", d.Box.Calls()["executions/CancelExecution"], 0)
}

func TestCancellingARunWhoseJobRunsTwiceProposesTheSpareCopy(t *testing.T) {
	t.Parallel()
	d := newDesk(t, time.Minute)
	term := open(t, d).Press("/", "twice", "enter").See("1 of 1")
	term.Press("x").See("Stops", "has run for 3").See("Keeps").See("[ Go back ]", "Stop the job", "Stop the run too…")
	term.Press("tab", "enter").Lose("job running twice")
	fixture.Equal(t, "runs cancelled", d.Box.Calls()["executions/CancelExecution"], 0)
}
