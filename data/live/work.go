package live

import (
	"context"
	"sync"
	"time"

	"headroom/data"
	"headroom/data/internal/crash"
	"headroom/policy"
)

// workCloud is a Cloud that can show the work that nobody logged. With any
// other, jobs come from log entries and Cloud Run's listing alone.
type workCloud interface {
	Revision(ctx context.Context, ref data.WorkflowRef, id string) (data.Revision, error)
	StepEntries(
		ctx context.Context, ref data.WorkflowRef, id string, query data.StepQuery, each func([]data.StepEntry) bool,
	) error
	CloudExecution(ctx context.Context, location, job, name string) (data.CloudExecution, error)
	LastTaskFailure(ctx context.Context, location, job, name string) (string, error)
	Builds(ctx context.Context, location string, since time.Time) ([]data.Resource, error)
	Build(ctx context.Context, location, id string) (data.Resource, error)
}

// roundsPerPoll is how often the readers of work look at the board for something to read.
const roundsPerPoll = 10

// round is one look at the board.
type round struct {
	view data.View
	// loading is set during the first pass, and endsLoading for its last round.
	loading, endsLoading bool
	// refreshed is set if everything is to be read again now.
	refreshed bool
}

// inRounds calls read until the feed stops. The first pass ends with the first
// round that begins after the milestones, and so does a feed that does not follow.
func (f *Feed) inRounds(milestones []chan struct{}, passed func(), read func(round)) {
	if !f.await(f.clockSet) {
		return
	}
	r := round{loading: true}
	for {
		refresh, awaited := f.refresh.next(), firstOpen(milestones)
		r.view, r.endsLoading = f.View(), r.loading && awaited == nil
		if r.loading {
			r.view = f.Flush()
		}
		read(r)
		if r.endsLoading {
			r.loading = false
			passed()
		}
		if !r.loading && !f.Follow {
			return
		}
		select {
		case <-time.After(f.pace.Poll / roundsPerPoll):
		case <-awaited:
		case <-refresh:
		case <-f.stopped:
			return
		}
		r.refreshed = isClosed(refresh)
	}
}

func firstOpen(milestones []chan struct{}) <-chan struct{} {
	for _, milestone := range milestones {
		if !isClosed(milestone) {
			return milestone
		}
	}
	return nil
}

func isClosed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}

// inParallel works through some items in order, a few at a time. Its calls mark a
// source while they are held up; call done once their outcome is recorded.
func inParallel[T any](ctx context.Context, f *Feed, of source, items []T, do func(context.Context, T)) (done func()) {
	queue := make(chan T, len(items))
	for _, item := range items {
		queue <- item
	}
	close(queue)
	var group crash.Group
	var clears []func()
	for range min(len(items), f.policy.Calls.Concurrency) {
		ctx, clearStall := f.showStalls(ctx, of, "")
		clears = append(clears, clearStall)
		group.Go(func() {
			for item := range queue {
				do(ctx, item)
			}
		})
	}
	group.Wait()
	return func() {
		for _, clearStall := range clears {
			clearStall()
		}
	}
}

// watchWork reads sources, resources and step entries. Each decides what
// the next has to read, and passed is called once all have been read.
func (f *Feed) watchWork(ctx context.Context, passed func()) {
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	var readers crash.Group
	var listed sync.WaitGroup
	readers.Go(func() { f.watchSources(ctx) })
	for _, service := range f.resourceServices() {
		listed.Add(1)
		readers.Go(func() {
			done := sync.OnceFunc(listed.Done)
			defer done()
			f.watchResources(ctx, service, done)
		})
	}
	readers.Go(func() {
		listed.Wait()
		close(f.resourcesRead)
	})
	readers.Go(func() { f.watchSteps(ctx) })
	if !f.Follow && f.await(f.historyListed) && f.await(f.logsRead) {
		defer time.AfterFunc(f.pace.Patience, giveUp).Stop()
	}
	f.await(f.stepsRead)
	passed()
	readers.Wait()
}

// outOfPatience words the error of a call that a one-off command stopped waiting for.
func (f *Feed) outOfPatience(ctx context.Context, service string, err error) error {
	if err == nil || ctx.Err() == nil || data.Rejected(err) {
		return err
	}
	return &data.Fault{
		Kind:    data.Transient,
		Service: service,
		Message: "no answer within " + policy.FormatDuration(f.pace.Patience),
		Remedy:  "Check the network and Google Cloud's status page, or raise refresh.patience",
	}
}

// retryDelay is how long to leave a call that has failed.
func (f *Feed) retryDelay(err error) time.Duration {
	if data.IsFault(err, data.Transient) || data.IsFault(err, data.Unauthenticated) {
		return f.pace.Poll
	}
	return f.pace.Slow
}

// mayYetFindItsRun reports whether a resource that no run fits may only seem so,
// because its run, or what would tie the two, is not read yet.
func (f *Feed) mayYetFindItsRun(s *state, r *data.Resource) bool {
	mayBeCalled := s.calledJobs[r.Callee] || s.calledJobs[anyJob] || f.work == nil
	loading := !isClosed(f.sourcesRead) || mayBeCalled && !isClosed(f.stepsRead)
	// Work that goes on is not kept from the board for long, whatever hangs.
	if loading && (r.State.Ended() || time.Since(f.began) < f.pace.Patience) {
		return true
	}
	lag := f.pace.Poll // for a revision that has only just been deployed
	if mayBeCalled {
		lag += f.pace.Sweep
	}
	return f.Now().Sub(r.Created) < lag
}
