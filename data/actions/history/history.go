// Package history says what became of past actions. It corrects the journal where later
// evidence, or the death of a process, has outdated it.
package history

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"time"

	"headroom/data"
	"headroom/data/actions"
	"headroom/data/actions/internal/samework"
	"headroom/data/actions/verify"
	"headroom/data/diagnose"
	"headroom/data/journal"
	"headroom/data/parallel"
)

// History reads and corrects the records of an operator and their colleagues.
type History struct{ *actions.Operator }

// New returns an operator's History.
func New(o *actions.Operator) *History { return &History{Operator: o} }

// executionsKept is how long Google keeps an execution that has ended.
const executionsKept = 90 * 24 * time.Hour

// Records merges the local journal with what colleagues have mirrored, newest
// first. A launch whose run has since been seen to fail says so, and so does a
// wait whose process has died.
func (h *History) Records() ([]data.Record, error) {
	return h.RecordsWhere(func(*data.Record) bool { return true })
}

// RecordsWhere is Records for the actions that keep accepts, and does not copy the
// others. Keep must go by what all of an action's records share, so not by its status.
func (h *History) RecordsWhere(keep func(*data.Record) bool) ([]data.Record, error) {
	contents, err := h.Journal.Where(keep).Read()
	view := h.Board.View()
	records := WithMirrored(contents.Records, view, keep)
	for i := range records {
		records[i], _ = h.corrected(records[i], view)
	}
	return records, err
}

// WithMirrored merges some of the journal's records with those of the board that keep accepts.
func WithMirrored(local []data.Record, view data.View, keep func(*data.Record) bool) []data.Record {
	var mirrored []data.Record
	for i := range view.Records {
		if keep(&view.Records[i]) {
			mirrored = append(mirrored, view.Records[i])
		}
	}
	return journal.Merge(local, mirrored)
}

// corrected returns a record as it now stands, and whether that is news.
// A launch's entries can show a failure long after its verification.
func (h *History) corrected(record data.Record, view data.View) (data.Record, bool) {
	if h.isAbandoned(record) {
		return h.abandoned(record), true
	}
	run := view.Run(record.Launched)
	if record.Status != data.StatusLaunched || run == nil || !run.Broken() {
		return record, false
	}
	failure := diagnose.FailureOf(run, nil)
	detail := verify.FailedPrefix(run) + failure.Message
	before, _, saysFailed := strings.Cut(record.Result, verify.FailedPrefix(run))
	// Only more evidence replaces a reason, so that boards that know different things cannot take turns at it.
	knowsBetter := !failure.Vague && verify.EvidenceOf(run) > record.Evidence && !strings.Contains(record.Result, data.Mask(detail))
	switch {
	case saysFailed && !knowsBetter:
		return record, false
	case saysFailed:
		detail = before + detail
	case strings.HasPrefix(record.Result, verify.IgnoredPrefix): // it may be why the run failed
		detail = record.Result + "; " + detail
	}
	result := actions.Result{Status: record.Status, Launched: record.Launched, Detail: detail, Evidence: verify.EvidenceOf(run)}
	return actions.NextRecord(record, result), true
}

// CorrectResults journals the failures that the board has come to show of this
// journal's launches, and the end of its abandoned waits. It is cheap while there is none.
func (h *History) CorrectResults(ctx context.Context) error {
	view := h.Board.View()
	outdated := func(record data.Record) bool {
		_, news := h.corrected(record, view)
		return news && record.Who == h.Who
	}
	if h.ReadOnly || !slices.ContainsFunc(view.Records, outdated) {
		return nil
	}
	_, err := h.correct(ctx)
	return err
}

// correct reports whether any of the journal's records was outdated.
func (h *History) correct(ctx context.Context) (changed bool, err error) {
	view := h.Board.View()
	mayBeOutdated := func(record *data.Record) bool {
		return record.Status == data.StatusWaiting || view.Run(record.Launched) != nil
	}
	contents, err := h.Journal.Where(mayBeOutdated).Read()
	for _, record := range contents.Records {
		next, news := h.corrected(record, view)
		changed = changed || news
		switch {
		case !news:
		case h.ReadOnly:
			h.Board.ObserveRecord(next)
		default:
			failed := h.Write(ctx, next)
			if failed == nil && record.Action == data.ActionWait {
				h.Journal.Forget(record.ID)
			}
			err = errors.Join(err, failed)
		}
	}
	return changed, err
}

// Reconcile puts the local journal on the board, corrects results that late
// entries have outdated, and looks up the launches whose fate it does not know.
// It returns those: found ones as launched, the others as uncertain; and with
// them the waits whose process has died, as failed. It sends no launch.
// An error may come with them.
func (h *History) Reconcile(ctx context.Context) ([]data.Record, error) {
	now, window := h.Now(), h.Board.View().Window
	isOnBoard := func(r *data.Record) bool {
		return now.Sub(r.Time) < window || r.Until.After(now) || r.PausesOrResumes()
	}
	isUnsettled := func(r *data.Record) bool {
		if r.Status == data.StatusWaiting {
			return now.Sub(r.Time) < h.Policy.RunTimeout
		}
		return r.Status.Open() && samework.IsLaunch(r) && now.Sub(r.Time) <= executionsKept
	}
	shown, err := h.Journal.Where(isOnBoard).Read()
	if err != nil {
		return nil, err
	}
	for _, record := range shown.Records {
		h.Board.ObserveRecord(record)
	}
	unsettled, err := h.Journal.Where(isUnsettled).Read()
	if err != nil {
		return nil, err
	}
	looked, err := h.lookInto(ctx, unsettled.Records)
	corrected, failed := h.correct(ctx)
	if corrected || len(shown.Records) > 0 || len(looked) > 0 {
		h.Board.Flush()
	}
	return looked, errors.Join(err, failed)
}

// lookInto returns the news of some waits and uncertain launches.
func (h *History) lookInto(ctx context.Context, unsettled []data.Record) (news []data.Record, err error) {
	type answer struct {
		record data.Record
		isNews bool
		err    error
	}
	answers := parallel.Map(unsettled, h.Policy.Calls.Concurrency, func(record data.Record) answer {
		if record.Status == data.StatusWaiting {
			ended, isNews := h.corrected(record, h.Board.View())
			return answer{record: ended, isNews: isNews}
		}
		settled, err := h.settle(ctx, record)
		return answer{record: settled, isNews: true, err: err}
	})
	for _, a := range answers {
		if a.isNews {
			news = append(news, a.record)
		}
		err = errors.Join(err, a.err)
	}
	return h.withoutOldDoubts(news), err
}

// withoutOldDoubts drops the uncertain launches that are still looked for, but are no longer news.
func (h *History) withoutOldDoubts(news []data.Record) []data.Record {
	if len(news) == 0 {
		return news
	}
	// One pass over a long journal finds all that could supersede any of them.
	concerns := map[string]bool{}
	for _, record := range news {
		concerns[record.Run], concerns[record.Scene] = true, true
		concerns[record.ArgumentHash], concerns[record.ValueHash] = true, true
	}
	delete(concerns, "")
	related, err := h.Journal.Where(func(r *data.Record) bool {
		return concerns[r.Run] || concerns[r.Scene] || concerns[r.ArgumentHash] || concerns[r.ValueHash]
	}).Read()
	return slices.DeleteFunc(news, func(record data.Record) bool {
		isOld := h.Now().Sub(record.Time) > h.Policy.RunTimeout
		return record.Status == data.StatusUncertain && (isOld || err == nil && samework.Superseded(record, related.Records))
	})
}

// settle looks up an uncertain launch, and journals its run if there is one.
func (h *History) settle(ctx context.Context, record data.Record) (data.Record, error) {
	e, found := h.Runs().LookUp(ctx, actions.WorkflowOf(record), record.ID)
	if !found {
		record.Status = data.StatusUncertain
		return record, nil
	}
	record = actions.NextRecord(record, actions.Result{Status: data.StatusLaunched, Launched: e.ID, Detail: "found by its label"})
	if h.ReadOnly {
		return record, nil
	}
	return record, h.Write(ctx, record)
}

// isAbandoned reports whether a record is of a wait whose process has died.
func (h *History) isAbandoned(record data.Record) bool {
	return record.Status == data.StatusWaiting && h.Journal.Abandoned(record.ID)
}

// abandoned is the last word on a wait whose process has died.
func (h *History) abandoned(record data.Record) data.Record {
	const gone = "the Headroom that was waiting has ended, "
	detail := gone + "and launched nothing"
	switch {
	case record.Job != "":
		detail = gone + "so the timeout may still be overridden. The next console or action restores it " +
			"once the run no longer needs it, and " + h.RevertCommand(record.Job) + " does so at once"
	case h.hasLaunchSince(record):
		detail = gone + "and the journal has a launch of this run since"
	}
	return actions.NextRecord(record, actions.Result{Status: data.StatusFailed, Detail: detail})
}

// hasLaunchSince reports whether the journal holds a launch that a wait may have begun.
func (h *History) hasLaunchSince(wait data.Record) bool {
	later, err := h.Journal.Where(func(r *data.Record) bool {
		return samework.IsLaunch(r) && r.Run == wait.Run && r.Time.After(wait.Time)
	}).Read()
	return err == nil && len(later.Records) > 0
}

// KnownToHaveFailed reports whether the journal or its mirror says that a launch failed.
func (h *History) KnownToHaveFailed(ctx context.Context, launchID string) bool {
	records, err := h.RecordsWhere(func(r *data.Record) bool { return r.ID == launchID })
	if err != nil {
		slog.DebugContext(ctx, "the journal cannot say whether a launch failed", "error", err)
	}
	return slices.ContainsFunc(records, func(r data.Record) bool { return r.Status == data.StatusFailed })
}
