package duplicate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"headroom/data"
	"headroom/data/actions"
	"headroom/data/actions/history"
	"headroom/data/actions/internal/samework"
	"headroom/data/parallel"
)

// journalGuard stops a launch if another process has journalled the same work
// since its launches were read.
func journalGuard(read []data.Record) func([]data.Record) error {
	known := map[string]bool{}
	for _, record := range read {
		known[record.ID] = true
	}
	return func(records []data.Record) error {
		for _, record := range records {
			if !known[record.ID] && record.Status != data.StatusFailed {
				return fmt.Errorf("another Headroom on this machine has just launched the same work, as %s", record.Who)
			}
		}
		return nil
	}
}

// checkEarlierLaunches finds earlier launches of this work: by their label, in
// the journal, and in what colleagues have mirrored.
func (g *Guard) checkEarlierLaunches(ctx context.Context) ([]actions.Check, error) {
	isSameWork := samework.Launches(g.Plan.Record)
	contents, err := g.Journal.Where(isSameWork).Read()
	if err != nil {
		return []actions.Check{{Verdict: actions.Refused, Detail: err.Error()}}, nil //nolint:nilerr // force must not pass it
	}
	g.Plan.Guard = actions.Guard{Sees: isSameWork, Check: journalGuard(contents.Records)}
	records := history.WithMirrored(contents.Records, g.Board.View(), isSameWork)

	lapsed := g.lapsedAnnouncements(records, contents.Records)
	g.judged = map[string]bool{}
	for _, record := range records {
		g.judged[record.ID] = !lapsed[record.ID] // this machine's clock may be wrong, so Logging's has the last word
	}

	// The journal goes first, so that a listing that hangs cannot starve it.
	checks := slices.Concat(parallel.Map(records, g.Policy.Calls.Concurrency, func(record data.Record) []actions.Check {
		return g.checkJournalled(ctx, record, records, lapsed[record.ID])
	})...)
	retries, err := g.labelledRetries(ctx)
	for _, retry := range retries {
		checks = append(checks, g.checkRepeat(g.Runs().Of(retry)))
	}
	slices.SortFunc(checks, func(a, b actions.Check) int { return cmp.Compare(a.Detail, b.Detail) })
	return actions.OrPassed(slices.Compact(checks), "it has not been launched before"), err
}

// lapsedAnnouncements finds the launches that another machine announced longer ago
// than a launch can take, with no word since. That machine has died.
func (g *Guard) lapsedAnnouncements(all, local []data.Record) map[string]bool {
	lapsed := map[string]bool{}
	for _, record := range all {
		lapsed[record.ID] = record.Status == data.StatusIntent && g.Now().Sub(record.Time) > claimLifetime(g.Policy)
	}
	for _, record := range local {
		delete(lapsed, record.ID)
	}
	return lapsed
}

// labelledRetries lists the runs that carry the target's id as their retry label.
func (g *Guard) labelledRetries(ctx context.Context) (retries []data.Execution, err error) {
	if g.Run == nil {
		return nil, nil
	}
	query := data.ExecutionQuery{Label: data.LabelRetryOf, Value: g.Run.ID}
	err = g.cloud.Executions(ctx, g.Workflow, query, func(page []data.Execution) {
		for _, e := range page {
			if e.RetryOf == g.Run.ID {
				retries = append(retries, e)
			}
		}
	})
	return retries, err
}

// isHarmless reports whether a launch has no run, or only the one that is being retried.
func (g *Guard) isHarmless(record data.Record) bool {
	return record.Status == data.StatusFailed || g.startedTarget(record.ID) || g.IsTarget(record.Launched)
}

// checkJournalled blocks on a recorded launch until it is known to have ended.
// One whose announcement has lapsed blocks only if its run is found.
func (g *Guard) checkJournalled(ctx context.Context, record data.Record, all []data.Record, lapsed bool) []actions.Check {
	if g.isHarmless(record) {
		return nil
	}
	run, err := g.launchedRun(ctx, record)
	switch {
	case run != nil && samework.SameRequest(&record, &g.Plan.Record):
		return []actions.Check{g.checkRepeat(run)}
	case run != nil:
		return g.checkOtherLaunch(run)
	case lapsed, record.Status.Open() && samework.Superseded(record, all):
		return nil
	case record.Status.Open():
		return []actions.Check{{Verdict: actions.Blocked, MayDuplicate: true, Detail: fmt.Sprintf(
			"launch %s by %s at %s is uncertain and may still start: sending again could run the work twice",
			data.Short(record.ID), record.Who, record.Time.Format(time.RFC3339))}}
	case data.IsFault(err, data.NotFound): // Google has deleted it, so it has ended
		return nil
	}
	// The cause is left out so that force passes this launch, and no other.
	return []actions.Check{{Verdict: actions.Blocked, MayDuplicate: true, Detail: fmt.Sprintf(
		"this work was launched as %s by %s, which is not known to have ended: the Executions API did not answer",
		data.Short(record.Launched), record.Who)}}
}

// startedTarget reports whether a launch started the run that is being retried.
func (g *Guard) startedTarget(launchID string) bool {
	return g.Run != nil && g.Run.LaunchID == launchID
}

// launchedRun finds the run that a record's launch started, or nil. It asks for
// the run by id where it can, because a listing may lag behind a launch.
func (g *Guard) launchedRun(ctx context.Context, record data.Record) (*data.Run, error) {
	if record.Status.Open() {
		e, found := g.Runs().LookUp(ctx, actions.WorkflowOf(record), record.ID)
		if !found {
			return nil, nil
		}
		return g.Runs().Of(e), nil
	}
	known := g.Board.View().Run(record.Launched)
	if known != nil && known.State.Ended() {
		return known, nil
	}
	e, err := g.cloud.Execution(ctx, actions.WorkflowOf(record), record.Launched)
	if err != nil {
		return nil, err
	}
	return g.Runs().Of(e), nil
}

// checkRepeat judges a run that came of this very request.
func (g *Guard) checkRepeat(run *data.Run) actions.Check {
	didNothing := run.Outcome == data.Skipped || run.Outcome == data.Cancelled
	didTheWork := run.Outcome == data.Succeeded && g.Run != nil && g.Run.Outcome != data.Succeeded
	check := actions.Check{
		Verdict:      actions.Warned,
		Risky:        true,
		MayDuplicate: !didNothing,
		General:      "this was launched before",
	}
	if !run.State.Ended() || didTheWork {
		check.Verdict = actions.Blocked
	}
	return g.naming(check, "this was launched before, as %s ("+run.Outcome.String()+")", run)
}

// checkOtherLaunch judges a run that came of another request for the same work.
func (g *Guard) checkOtherLaunch(run *data.Run) []actions.Check {
	check := actions.Check{Verdict: actions.Blocked, MayDuplicate: true}
	switch {
	case !run.State.Ended():
		check.General = "this work was launched as a run that is still active"
		return []actions.Check{g.naming(check, "this work was launched as %s, which is still active", run)}
	case g.completedSince(run):
		check.Lasting = true
		return []actions.Check{g.naming(check, "this work was launched as %s, which succeeded", run)}
	}
	return nil
}
