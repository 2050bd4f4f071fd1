package actions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"headroom/data"
)

// sameLaunch reports whether a journal record is a retry of the same run, or a
// submission of the same argument.
func sameLaunch(a, b data.Record) bool {
	return a.ArgumentHash != "" && a.Workflow == b.Workflow && a.Location == b.Location && a.Run == b.Run &&
		(a.Run != "" || a.ArgumentHash == b.ArgumentHash)
}

// overlaps reports whether a journal record is any launch of the same work.
func overlaps(a, b data.Record) bool {
	return sameLaunch(a, b) || a.ArgumentHash != "" && a.Workflow == b.Workflow && a.Scene == b.Scene && (a.Scene != "" || a.ArgumentHash == b.ArgumentHash)
}

// superseded reports whether an operator has launched again over a doubt.
func superseded(open data.Record, records []data.Record) bool {
	return slices.ContainsFunc(records, func(r data.Record) bool {
		return overlaps(r, open) && r.Status == data.StatusLaunched && r.Time.After(open.Time)
	})
}

// checkEarlierLaunches finds earlier retries, by label and in the journal, and
// sets the guard that keeps two processes from both launching.
func (l *launching) checkEarlierLaunches(ctx context.Context) (checks []Check, err error) {
	contents, err := l.Journal.Read()
	if err != nil {
		return []Check{{Verdict: Refused, Detail: err.Error()}}, nil //nolint:nilerr // an error would be only unchecked
	}
	mine := l.plan.record
	l.plan.guard = func(records []data.Record) error {
		for _, r := range records {
			known := slices.ContainsFunc(contents.Records, func(old data.Record) bool { return old.ID == r.ID })
			if !known && overlaps(r, mine) && r.Status != data.StatusFailed {
				return errors.New("another Headroom on this machine has just launched the same work")
			}
		}
		return nil
	}
	earlier := map[string]data.Execution{}
	if l.Run != nil {
		err = l.Cloud.Executions(ctx, l.Workflow, data.ExecutionQuery{Label: data.LabelRetryOf, Value: l.Run.ID}, func(page []data.Execution) {
			for _, e := range page {
				if e.RetryOf == l.Run.ID {
					earlier[e.LaunchID+e.ID] = e
				}
			}
		})
	}
	for _, r := range contents.Records {
		if doubt := r.Status.Open() && overlaps(r, mine); !doubt && (!sameLaunch(r, mine) || r.Status == data.StatusFailed) {
			continue
		}
		var e data.Execution
		if r.Status.Open() {
			var found bool
			if e, found = l.lookUp(ctx, l.Workflow, r.ID); !found {
				if !superseded(r, contents.Records) {
					checks = append(checks, Check{Verdict: Blocked, repeat: true, Detail: fmt.Sprintf(
						"launch %s of %s is uncertain and may still start: sending again could run the work twice", data.Short(r.ID), r.Time.Format(time.RFC3339))})
				}
				continue
			}
		} else if e = earlier[r.ID+r.Launched]; e.ID == "" { // a listing may lag behind a launch
			var failed error
			if e, failed = l.Cloud.Execution(ctx, l.Workflow, r.Launched); data.IsFault(failed, data.NotFound) {
				continue
			} else if failed != nil {
				e = data.Execution{ID: r.Launched, LaunchID: r.ID, State: data.StateUnknown}
			}
		}
		earlier[e.LaunchID+e.ID] = e
	}
	for _, e := range earlier {
		before := l.Board.View().Run(e.ID)
		if before == nil || before.State != e.State {
			before = l.judge(e)
		}
		didNothing := before.Outcome == data.Skipped || before.Outcome == data.Cancelled
		check := Check{Verdict: Warned, repeat: !didNothing, risky: true, Detail: fmt.Sprintf("this was launched before, as %s (%s)", e.ShortID(), before.Outcome)}
		if e.State.UnderWay() || before.Outcome == data.Succeeded && l.Run != nil && l.Run.Outcome != data.Succeeded {
			check.Verdict = Blocked
		}
		checks = append(checks, check)
	}
	slices.SortFunc(checks, func(a, b Check) int { return cmp.Compare(a.Detail, b.Detail) })
	return orPassed(checks, "it has not been launched before"), err
}
