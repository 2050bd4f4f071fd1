package live

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"headroom/data"
)

// stream is the one tail, shared by the board and whoever follows a run's logs.
type stream struct {
	restart, changed signal
	tailing          atomic.Bool
	// gap is set when the tail may have missed entries, and lost when more
	// than the whole window was missed.
	gap, lost atomic.Bool

	mu       sync.Mutex
	follower *follower
}

// follower collects one run's lines until its reader takes them.
type follower struct {
	run             string
	cloudExecutions []string
	pending         []data.Entry
	ready           chan struct{}
}

func (s *stream) deliver(entries []data.Entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.follower == nil {
		return
	}
	for _, e := range entries {
		// An entry without a severity was read before its text was wanted.
		if e.Severity != "" && (e.ExecutionID == s.follower.run || slices.Contains(s.follower.cloudExecutions, e.CloudExecution)) {
			s.follower.pending = append(s.follower.pending, e)
			poke(s.follower.ready)
		}
	}
}

// newsQuery asks for all that is followed.
func (f *Feed) newsQuery() data.LogQuery {
	query := data.LogQuery{Board: f.Locations, Journal: true}
	f.stream.mu.Lock()
	defer f.stream.mu.Unlock()
	if follower := f.stream.follower; follower != nil {
		query.Run, query.CloudExecutions = follower.run, follower.cloudExecutions
	}
	return query
}

// tail holds the stream open. While it cannot, catchUp polls.
func (f *Feed) tail(ctx context.Context) {
	setTailing := func(tailing bool) {
		f.stream.tailing.Store(tailing)
		f.update(func(s *state) {
			if s.logs.Tailing = tailing; tailing {
				s.logs.Lasts = s.lasts(f.pace.TailAudit)
			}
		})
		f.stream.changed.fire()
	}
	for first := true; ; first = false {
		session, end := context.WithCancel(ctx)
		restart := f.stream.restart.next()
		f.routines.Go(func() {
			select {
			case <-restart:
				end()
			case <-session.Done():
			}
		})
		began := time.Now()
		_ = f.cloud.Tail(session, f.newsQuery(), func() { // polling reports what is wrong, if anything
			if !first {
				f.stream.gap.Store(true)
			}
			setTailing(true)
		}, func(batch data.LogBatch) {
			if f.take(batch, true); batch.Suppressed > 0 {
				f.stream.gap.Store(true)
				f.stream.changed.fire()
			}
			if now := f.Now(); !f.stream.gap.Load() {
				f.update(func(s *state) {
					if s.pollErr == nil && !s.logs.At.IsZero() {
						s.logs.At = now
					}
				})
			}
		})
		restarted := session.Err() != nil
		end()
		f.stream.gap.Store(true)
		setTailing(false)
		// Google ends a healthy tail every hour; one that ends at once was refused.
		refused := !restarted && time.Since(began) < f.pace.Poll
		if ctx.Err() != nil || refused && !f.pause(f.pace.TailRetry, nil) {
			return
		}
	}
}

// catchUp lists what arrived since it last looked: often while there is no
// tail or the tail has a gap, and seldom otherwise, to prove that it is alive.
func (f *Feed) catchUp(ctx context.Context) {
	if !f.await(f.clockSet) {
		return
	}
	for through := f.Now(); f.awaitCatchUp(); {
		began, audit := f.Now(), f.stream.tailing.Load() && !f.stream.gap.Load()
		if through.Before(f.cutoff()) {
			f.stream.lost.Store(true)
			through = began
		}
		query := f.newsQuery()
		query.Since, query.ArrivedSince = through.Add(-f.pace.Lateness), through.Add(-f.pace.Overlap)
		f.stream.gap.Store(false)
		complete := f.read(ctx, query, func(err error) {
			// While the tail is whole, an audit that lacks quota loses nothing.
			if !audit || !f.stream.tailing.Load() || f.stream.gap.Load() || !data.IsFault(err, data.Throttled) {
				f.update(func(s *state) { s.pollErr = err })
			}
		}, nil)
		if complete {
			through = began
			interval := f.catchUpInterval()
			f.update(func(s *state) {
				if s.logs.Lasts = s.lasts(interval); !s.logs.At.IsZero() && began.After(s.logs.At) {
					s.logs.At = began
				}
			})
		}
	}
}

func (f *Feed) catchUpInterval() time.Duration {
	if f.stream.tailing.Load() && !f.stream.gap.Load() {
		return f.pace.TailAudit
	}
	return f.pace.Poll
}

// awaitCatchUp waits for the next list, whose time moves with the tail's state.
func (f *Feed) awaitCatchUp() bool {
	for last, refreshed := time.Now(), f.refresh.next(); ; {
		changed := f.stream.changed.next()
		select {
		case <-time.After(f.catchUpInterval() - time.Since(last)):
			return true
		case <-refreshed:
			f.stream.gap.Store(true)
			return true
		case <-changed:
		case <-f.stopped:
			return false
		}
	}
}
