package live

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"headroom/data"
)

// urgency ranks the reasons to read a run's step entries.
type urgency uint8

const (
	activeRunChanged urgency = iota
	readBefore
	endedAndUnread
	notDue
)

type stepRequest struct {
	run     *data.Run
	urgency urgency
	read    time.Time
}

// stepReader reads step entries where they decide something.
type stepReader struct {
	*Feed
	backlog backlog
}

func (sl *stepLister) watchSteps(ctx context.Context) {
	skips := func(run *data.Run) bool { return sl.narrow != nil && sl.narrow.skipsStepsOf(run) }
	reader := stepReader{Feed: sl.Feed, backlog: newBacklog(&sl.stepLogs, skips)}
	passed := func() { close(sl.stepsRead) }
	sl.inRounds([]chan struct{}{sl.resourcesRead, sl.ownersRead, sl.logsRead}, passed, func(r round) time.Duration {
		// The resources settle most runs, which then need no step entries.
		if !isClosed(sl.resourcesRead) && time.Since(sl.began) < sl.pace.Patience/2 {
			return sl.roundInterval()
		}
		return reader.read(ctx, r)
	})
}

func (sr *stepReader) read(ctx context.Context, r round) (idle time.Duration) {
	if !r.stillLoading() { // until then, log entries may yet settle a run that has ended
		sr.backlog.follow(r.view.Snapshot)
	}
	open := sr.openRuns(r.view)
	due := sr.choose(open, r)
	done := inParallel(ctx, sr.Feed, data.StepEntries, due, func(ctx context.Context, request stepRequest) {
		if sr.steps.mayListSteps(ctx, request.run) {
			sr.steps.readSteps(ctx, request.run)
		}
	})
	defer done()
	for _, request := range due {
		sr.backlog.file(request.run)
	}
	health := sr.health(sr.openRuns(r.view)) // now with the ended runs that were just tried
	health.Loading = r.stillLoading()
	if shown := r.view.Health[data.StepEntries]; len(due) > 0 || r.loading || shown.Note != health.Note || shown.Err != nil {
		sr.update(func(s *state) { s.health[data.StepEntries] = health })
	}
	if len(open) == 0 && len(sr.backlog.unread) == 0 {
		return sr.pace.Discover
	}
	return sr.roundInterval()
}

// openRuns lists the runs whose step entries may have to be read, but for those that have ended unread.
func (sr *stepReader) openRuns(view data.View) (open []*data.Run) {
	for _, run := range view.Ticking {
		if run.NeedsSteps || run.HasUnaccountedStep() || (sr.Alerts || sr.Attempts) && sr.steps.mayBeStarting(run, sr.steps.of(run.ID).seen) {
			open = append(open, run)
		}
	}
	return slices.AppendSeq(open, maps.Values(sr.backlog.unsettled))
}

// choose returns the runs to read now, the most urgent first.
func (sr *stepReader) choose(open []*data.Run, r round) (due []stepRequest) {
	for _, run := range open {
		log := sr.steps.of(run.ID)
		if u := sr.steps.urgencyOf(run, log, r); u != notDue {
			due = append(due, stepRequest{run: run, urgency: u, read: log.read})
		}
	}
	slices.SortFunc(due, func(a, b stepRequest) int {
		return cmp.Or(cmp.Compare(a.urgency, b.urgency), a.read.Compare(b.read), b.run.Began().Compare(a.run.Began()))
	})
	room := max(int(sr.steps.budget.Tokens()), 0)
	for _, run := range sr.backlog.takeUnread(room - len(due)) {
		due = append(due, stepRequest{run: run, urgency: endedAndUnread})
	}
	if sr.Follow { // the next round chooses afresh
		return due[:min(len(due), room)]
	}
	return due
}

// mayListSteps takes one call from the budget. Only a one-off command waits, and only for an active run.
func (sl *stepLister) mayListSteps(ctx context.Context, run *data.Run) bool {
	if sl.Follow || run.Over() {
		return ctx.Err() == nil && sl.steps.budget.Allow()
	}
	return sl.steps.budget.Wait(ctx) == nil
}

func (sl *stepLister) urgencyOf(run *data.Run, log stepLog, r round) urgency {
	age, starting := time.Since(log.read), (sl.Alerts || sl.Attempts) && sl.mayBeStarting(run, log.seen)
	switch {
	case log.final || !sl.needsSteps(run) && !starting:
		return notDue
	case run.Over() && r.stillLoading(): // its log entries may yet settle it
		return notDue
	case log.read.IsZero() && run.Over():
		return endedAndUnread
	case log.read.IsZero() && sl.mayYetSettleItself(run):
		return notDue
	case log.read.IsZero():
		return activeRunChanged
	case !sl.Follow:
		return notDue
	case r.refreshed:
		return readBefore
	case log.err != nil && age < sl.retryDelay(log.attempt):
		return notDue
	case log.err != nil && !log.failedBefore:
		return readBefore
	case log.stage != stageOf(run) && !run.Over():
		return activeRunChanged
	case log.stage != stageOf(run), run.StepsAreDue(log.seen, sl.Now()), age >= sl.pace.Sweep, age >= sl.pace.Poll && (starting || run.Over()):
		return readBefore
	}
	return notDue
}

// needsSteps spares a run that has only just taken a step, since most move on by themselves.
func (sl *stepLister) needsSteps(run *data.Run) bool {
	return run.NeedsSteps || run.StepsAreDue(time.Time{}, sl.Now())
}

// mayYetSettleItself reports whether a run is known only by the entry of its start, and is so
// young that its listing, its first job or its end may be about to come. Many runs skip at once.
func (sl *stepLister) mayYetSettleItself(run *data.Run) bool {
	return sl.Follow && run.Step == "" && len(run.Jobs) == 0 && sl.Now().Sub(run.Start).Abs() < sl.pace.Poll/2
}

// mayBeStarting reports whether a run's step entries could hold news of a streak
// of attempts, which are never logged one by one.
func (sl *stepLister) mayBeStarting(run *data.Run, lastRead time.Time) bool {
	job := run.RunningJob()
	if job == nil || run.State != data.StateActive {
		return false
	}
	if run.StartAttempts != nil && run.StartAttempts.InProgress && run.StartAttempts.Retries() >= sl.policy.Alerts.RetryStreak {
		return true
	}
	return job.MayBeCloudJob() && !job.Launched && lastRead.Before(job.Start.Add(data.LaunchWindow(sl.policy, run, job.Stage)))
}

func (sr *stepReader) health(open []*data.Run) data.Health {
	health := data.Health{At: sr.Now()}
	unread := len(sr.backlog.unread)
	for _, run := range open {
		if !sr.steps.needsSteps(run) {
			continue
		}
		log := sr.steps.of(run.ID)
		if isAwaited := sr.Follow && run.HasJustStarted(health.At); log.read.IsZero() && !isAwaited {
			unread++
		}
		if log.err != nil && !data.IsFault(log.err, data.NotFound) {
			health.Err = cmp.Or(health.Err, log.err)
		}
	}
	if unread > 0 && isClosed(sr.logsRead) {
		health.Note = fmt.Sprintf("Runs whose step entries are not read, so that they may lack jobs: %d. "+
			"refresh.step_lists_per_minute limits the reading", unread)
	}
	return health
}
