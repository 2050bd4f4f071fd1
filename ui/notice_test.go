package ui

import (
	"testing"

	"headroom/testdata/fixture"
	"headroom/ui/internal/pane"
	"headroom/ui/internal/text"
)

func TestAReportDoesNotHideWhyAKeyWasRefused(t *testing.T) {
	h := newDriver(t.Context(), newSource(fixture.Board(), 0), 80, 24)
	h.pressKeys("r")
	h.run(h.carryOut(pane.Report(text.Bad, "a job has become critical")))
	h.mustShow(t, "a job has become critical")
	h.mustShow(t, "An export is read-only")
}

func TestARemarkGoesOnceItIsNoLongerTrue(t *testing.T) {
	h := newDriver(t.Context(), newSource(fixture.Board(), 0), 80, 24)
	isWaiting := true
	h.run(h.carryOut(pane.SayWhile(func() bool { return isWaiting }, text.Warn, "a wait lives here")))
	h.mustShow(t, "a wait lives here")
	isWaiting = false
	h.run(h.carryOut(pane.Report(text.Good, "the wait is over")))
	h.mustNotShow(t, "a wait lives here")
}
