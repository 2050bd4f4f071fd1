package live

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"headroom/data"
	"headroom/data/definition"
)

// stepLogs holds what was read of each run's step entries, so that none is read twice.
type stepLogs struct {
	budget *rate.Limiter
	mu     sync.Mutex
	byRun  map[string]stepLog
}

// stepLog is one run's step entries. It is replaced, never changed.
type stepLog struct {
	// entries are in the order of their ids, and are dropped once they are final.
	entries  []data.StepEntry
	launches []data.Launch
	final    bool
	// stage is where the run stood at the last read, which began at read by this
	// machine's clock, and at seen by Google's.
	stage      runStage
	read, seen time.Time
	err        error
}

// runStage is what shows that a run has taken more steps.
type runStage struct {
	state          data.State
	routine, step  string
	endedResources int
}

func stageOf(run *data.Run) runStage {
	stage := runStage{state: run.State, routine: run.Routine, step: run.Step}
	for i := range run.Jobs {
		if r := run.Jobs[i].Resource; r != nil && r.State.Ended() {
			stage.endedResources++
		}
	}
	return stage
}

// stepBudget keeps a console within its share in any one minute. A one-off command
// may use that at once.
func stepBudget(perMinute int, options Options) *rate.Limiter {
	burst := max(perMinute/5, 1)
	steady := rate.Limit(float64(max(perMinute-burst, 1)) / time.Minute.Seconds())
	if !options.Follow {
		burst = perMinute
	}
	return rate.NewLimiter(steady, burst)
}

func (l *stepLogs) of(id string) stepLog {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.byRun[id]
}

func (l *stepLogs) set(id string, log stepLog) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.byRun[id] = log
}

// keepThoseOf forgets the runs that have left the board, and the entries of those that have ended.
func (l *stepLogs) keepThoseOf(view data.View) {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.byRun, func(id string, _ stepLog) bool { return view.Run(id) == nil })
	for id, log := range l.byRun {
		if run := view.Run(id); run.Over() && !run.NeedsSteps && log.entries != nil {
			log.entries = nil
			l.byRun[id] = log
		}
	}
}

// query selects the entries that are new, or may have changed.
func (l stepLog) query() (query data.StepQuery) {
	const mostOpen = 50
	for _, entry := range l.entries {
		if entry.ID != query.After+1 || len(query.Also) == mostOpen {
			break
		}
		query.After = entry.ID
		if entry.State == data.StepInProgress {
			query.Also = append(query.Also, entry.ID)
		}
	}
	return query
}

func withEntries(held, more []data.StepEntry) []data.StepEntry {
	all := slices.Concat(more, held)
	slices.SortStableFunc(all, func(a, b data.StepEntry) int { return cmp.Compare(a.ID, b.ID) })
	return slices.CompactFunc(all, func(a, b data.StepEntry) bool { return a.ID == b.ID })
}

// readSteps brings a run's step entries up to date. The caller has paid for the first page.
func (f *Feed) readSteps(ctx context.Context, run *data.Run) stepLog {
	log := f.steps.of(run.ID)
	log.stage, log.read, log.seen = stageOf(run), time.Now(), f.Now()
	var fresh []data.StepEntry
	if f.work == nil {
		log.launches, log.err = f.cloud.Launches(ctx, run.Ref(), run.ID)
	} else {
		fresh, log.err = f.listSteps(ctx, run, log.query())
		log.entries = withEntries(log.entries, fresh)
		log.launches = data.LaunchesIn(log.entries)
	}
	log.err = f.outOfPatience(ctx, "Workflow Executions", log.err)
	// The last entries may come a moment after the run's end.
	log.final = log.err == nil && run.Over() && log.seen.Sub(run.Latest()) >= f.pace.Poll
	if f.View().Run(run.ID) == nil {
		return log
	}
	f.steps.set(run.ID, log)
	f.update(func(s *state) {
		for i := range fresh {
			s.store.AddStepEntry(&fresh[i])
		}
		if log.err == nil && len(log.launches) > 0 {
			s.store.SetLaunch(run.ID, log.launches[len(log.launches)-1])
		}
	})
	return log
}

func (f *Feed) listSteps(ctx context.Context, run *data.Run, query data.StepQuery) (all []data.StepEntry, err error) {
	pages := 0
	err = f.work.StepEntries(ctx, run.Ref(), run.ID, query, func(page []data.StepEntry) bool {
		pages++
		if pages > 1 {
			f.steps.budget.Reserve()
		}
		all = append(all, page...)
		return true
	})
	return all, err
}

// Launches returns the attempts to start a run's jobs, and lets the alerts know of them.
func (f *Feed) Launches(ctx context.Context, run *data.Run) ([]data.Launch, error) {
	log := f.steps.of(run.ID)
	justRead := log.stage == stageOf(run) && time.Since(log.read) < f.pace.Poll/2
	if log.final || justRead && log.err == nil {
		return log.launches, nil
	}
	f.steps.budget.Reserve() // someone is waiting, so the background yields
	log = f.readSteps(ctx, run)
	return log.launches, log.err
}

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

// watchSteps reads step entries where they decide something.
func (f *Feed) watchSteps(ctx context.Context) {
	passed := func() { close(f.stepsRead) }
	f.inRounds([]chan struct{}{f.resourcesRead, f.logsRead}, passed, func(r round) {
		// The resources settle most runs, which then need no step entries.
		if isClosed(f.resourcesRead) || time.Since(f.began) >= f.pace.Patience/2 {
			f.readDueSteps(ctx, r)
		}
	})
}

func (f *Feed) readDueSteps(ctx context.Context, r round) {
	f.steps.keepThoseOf(r.view)
	due := f.dueSteps(r)
	if f.Follow { // the next round chooses afresh
		due = due[:min(len(due), max(int(f.steps.budget.Tokens()), 0))]
	}
	done := inParallel(ctx, f, stepSource, due, func(ctx context.Context, request stepRequest) {
		if f.mayListSteps(ctx, request.run) {
			f.readSteps(ctx, request.run)
		}
	})
	defer done()
	health := f.stepHealth(r.view)
	health.Loading = r.loading && !r.endsLoading
	if shown := r.view.Steps; len(due) > 0 || r.loading || shown.Note != health.Note || shown.Err != nil {
		f.update(func(s *state) { s.steps = health })
	}
}

// mayListSteps takes one call from the budget. Only a one-off command waits, and only for an active run.
func (f *Feed) mayListSteps(ctx context.Context, run *data.Run) bool {
	if f.Follow || run.Over() {
		return ctx.Err() == nil && f.steps.budget.Allow()
	}
	return f.steps.budget.Wait(ctx) == nil
}

func (f *Feed) dueSteps(r round) (due []stepRequest) {
	for run := range r.view.All() {
		if !run.NeedsSteps && run.State != data.StateActive {
			continue
		}
		log := f.steps.of(run.ID)
		if u := f.urgencyOf(run, log, r); u != notDue {
			due = append(due, stepRequest{run: run, urgency: u, read: log.read})
		}
	}
	slices.SortFunc(due, func(a, b stepRequest) int {
		return cmp.Or(cmp.Compare(a.urgency, b.urgency), a.read.Compare(b.read), b.run.Began().Compare(a.run.Began()))
	})
	return due
}

func (f *Feed) urgencyOf(run *data.Run, log stepLog, r round) urgency {
	age, starting := time.Since(log.read), f.Alerts && f.mayBeStarting(run, log.seen)
	switch {
	case log.final || !run.NeedsSteps && !starting:
		return notDue
	case run.Over() && r.loading && !r.endsLoading: // its log entries may yet settle it
		return notDue
	case log.read.IsZero() && run.Over():
		return endedAndUnread
	case log.read.IsZero():
		return activeRunChanged
	case !f.Follow:
		return notDue
	case r.refreshed:
		return readBefore
	case log.err != nil && age < f.retryDelay(log.err):
		return notDue
	case log.stage != stageOf(run) && !run.Over():
		return activeRunChanged
	case log.stage != stageOf(run), age >= f.pace.Sweep, age >= f.pace.Poll && (starting || run.Over()):
		return readBefore
	}
	return notDue
}

// mayBeStarting reports whether a run's step entries could hold news of a streak
// of attempts, which are never logged one by one.
func (f *Feed) mayBeStarting(run *data.Run, lastRead time.Time) bool {
	job := run.RunningJob()
	if job == nil || run.State != data.StateActive {
		return false
	}
	if run.Launch != nil && run.Launch.InProgress && run.Launch.Retries() >= f.policy.Alerts.RetryStreak {
		return true
	}
	onCloudRun := job.Provider == "" || job.Provider == definition.CloudRun
	return onCloudRun && !job.Launched && lastRead.Before(job.Start.Add(data.LaunchWindow(f.policy, run, job)))
}

func (f *Feed) stepHealth(view data.View) data.Health {
	health := data.Health{At: f.Now()}
	unread := 0
	for run := range view.All() {
		if !run.NeedsSteps {
			continue
		}
		log := f.steps.of(run.ID)
		if log.read.IsZero() {
			unread++
		}
		if log.err != nil && !data.IsFault(log.err, data.NotFound) {
			health.Err = cmp.Or(health.Err, log.err)
		}
	}
	if unread > 0 && isClosed(f.logsRead) {
		health.Note = fmt.Sprintf("Runs whose step entries are not read, so that they may lack jobs: %d. "+
			"refresh.step_lists_per_minute limits the reading", unread)
	}
	return health
}
