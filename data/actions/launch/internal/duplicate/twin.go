package duplicate

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"headroom/data"
	"headroom/data/actions"
	"headroom/data/actions/cancel"
	"headroom/data/parallel"
)

// twin is a run that Headroom has just launched, and that may prove to be the
// second of its work. A launch only ever cancels its own run, because another's
// may have been forced on purpose.
type twin struct {
	*Guard
	mine data.Execution
}

// settle cancels the run if another launch of the work started first, and returns
// the launch's result. A listing can lag, so a launch that was not agreed looks twice.
func (t twin) settle(ctx context.Context, launched actions.Result) actions.Result {
	if t.wasForcedBesideAnother() {
		return launched
	}
	ctx = context.WithoutCancel(ctx)
	first := t.firstRival(ctx)
	if first == nil && !t.agreed && actions.Sleep(ctx, mirrorPace(t.Policy)) {
		first = t.firstRival(ctx)
	}
	switch {
	case first == nil:
	case first.LaunchID == "":
		launched.Warning = "run " + first.ShortID() + ", which Headroom did not launch, has just begun the same work: " +
			"cancel one of the two"
	case startOrder(&t.mine, new(first.Execution())) < 0:
		launched.Warning = "run " + t.WithLauncher(first) + " began the same work just afterwards; " +
			"the Headroom that launched it cancels it, unless it was forced"
	default:
		return t.giveWay(ctx, launched, first)
	}
	return launched
}

func (t twin) wasForcedBesideAnother() bool {
	return slices.ContainsFunc(t.Plan.Checks, func(c actions.Check) bool {
		return c.Verdict == actions.Blocked && (c.Name == actions.ActiveRunsCheck || c.MayDuplicate)
	})
}

// firstRival returns the first other run of the work that is under way, or nil.
func (t twin) firstRival(ctx context.Context) *data.Run {
	ctx, cancel := context.WithTimeout(ctx, t.Policy.Actions.CheckTimeout)
	defer cancel()
	runs, err := t.Runs().Since(ctx, t.Workflow, t.Now())
	if err != nil { // the board's runs may be out of date, and are no ground for a cancellation
		slog.DebugContext(ctx, "a launch could not look for a twin", "run", t.mine.ID, "error", err)
		return nil
	}
	runs = slices.DeleteFunc(runs, func(run *data.Run) bool {
		return run.ID == t.mine.ID || !run.State.UnderWay() || !t.SameWork(run)
	})
	if len(runs) == 0 {
		return nil
	}
	return slices.MinFunc(runs, func(a, b *data.Run) int { return startOrder(new(a.Execution()), new(b.Execution())) })
}

// startOrder goes by Google's clock, so that every machine finds the same order. A queued run is last.
func startOrder(a, b *data.Execution) int {
	if a.Start.IsZero() != b.Start.IsZero() {
		return b.Start.Compare(a.Start)
	}
	return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.ID, b.ID))
}

// giveWay stops the run at once, which is usually before it has started a job, and then its jobs.
func (t twin) giveWay(ctx context.Context, launched actions.Result, winner *data.Run) actions.Result {
	why := "run " + t.WithLauncher(winner) + " started the same work first"
	run := data.NewRun(t.mine)
	cancelCommand := t.Command("cancel " + run.ShortID() + " --jobs")
	if stopped := t.canceller.StopRun(ctx, run); !stopped.OK() {
		launched.Warning = fmt.Sprintf("%s, and %s could not be cancelled: %s; try %s",
			why, run.ShortID(), stopped.Detail, cancelCommand)
		return launched
	}
	detail := fmt.Sprintf("%s, so the new run %s was cancelled", why, run.ShortID())
	own, doubts := t.jobsLeft(ctx, winner)
	if err := t.canceller.StopJobs(ctx, own); err != nil {
		doubts = append(doubts, err.Error())
	} else if len(own) > 0 {
		detail += ", with " + cancel.Names(own)
	}
	if len(doubts) > 0 {
		detail += "; " + strings.Join(doubts, "; ") + "; " + cancelCommand + " looks again"
	}
	t.Board.Refresh()
	return actions.Result{Status: data.StatusFailed, Launched: launched.Launched, Detail: detail}
}

// jobsLeft reads the cancelled run's jobs that go on. Twins start the same jobs at
// nearly the same time, so a match by time counts only if the winner has its own.
func (t twin) jobsLeft(ctx context.Context, winner *data.Run) (own []data.Resource, doubts []string) {
	t.NextPoll(ctx) // a job that the run was starting takes a moment to be listed
	ctx, cancel := context.WithTimeout(ctx, t.Policy.Refresh.Patience)
	defer cancel()
	cancelled, err := t.cloud.Execution(ctx, t.Workflow, t.mine.ID)
	if err != nil {
		return nil, []string{"its jobs could not be read"}
	}
	runs := parallel.Map([]data.Execution{cancelled, winner.Execution()}, 2, func(e data.Execution) *data.Run {
		return t.Board.Reread(ctx, e)
	})
	for _, job := range runs[0].Jobs {
		switch {
		case job.Resource != nil && job.State != data.JobRunning:
		case job.Resource != nil && isSurelyOwn(job, runs[1]):
			own = append(own, *job.Resource)
		default:
			doubts = append(doubts, "its job "+job.Name+" may still be running, and cannot be told from the other run's")
		}
	}
	if len(runs[0].Jobs) == 0 {
		doubts = append(doubts, "no job of it was seen")
	}
	return own, doubts
}

func isSurelyOwn(job data.Job, winner *data.Run) bool {
	if job.Match != data.Inferred {
		return job.Match == data.Named || job.Match == data.Stamped
	}
	var hasAnother bool
	for _, theirs := range winner.Jobs {
		if theirs.Resource == nil || theirs.Name != job.Name {
			continue
		}
		if theirs.Match == data.Ambiguous || theirs.Resource.Name == job.Resource.Name {
			return false
		}
		hasAnother = true
	}
	return hasAnother
}
