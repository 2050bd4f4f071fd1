package live

import (
	"context"
	"log/slog"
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
	// heard is when the open tail began or last delivered, in Unix nanoseconds.
	// It is zero while there is none. listed is the time of the newest news.
	heard, listed atomic.Int64
	// mute is set from when a tail is found silent until one delivers again.
	mute atomic.Bool

	mu       sync.Mutex
	follower *follower
}

// newsQuery asks for all that is followed.
func (f *Feed) newsQuery() data.LogQuery {
	query := data.LogQuery{Board: f.Locations, Journal: true}
	f.stream.mu.Lock()
	defer f.stream.mu.Unlock()
	if follower := f.stream.follower; follower != nil {
		return withRunsLines(query, follower.run, &follower.writers)
	}
	return query
}

// tail holds the stream open. While it cannot, catchUp polls.
func (f *Feed) tail(ctx context.Context) {
	setTailing := func(tailing bool) {
		mute := f.stream.mute.Load()
		f.stream.tailing.Store(tailing)
		f.update(func(s *state) {
			s.logs.Tailing, s.tailMute = tailing, mute
			if tailing {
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
		err := f.cloud.Tail(session, f.newsQuery(), func() {
			f.stream.heard.Store(f.Now().UnixNano())
			if !first {
				f.stream.gap.Store(true)
			}
			setTailing(!f.stream.mute.Load())
		}, func(batch data.LogBatch) {
			f.stream.heard.Store(f.Now().UnixNano())
			if f.stream.mute.Swap(false) {
				f.stream.gap.Store(true)
				setTailing(true)
			}
			f.announce(batch.Entries)
			f.store(batch)
			if batch.Suppressed > 0 {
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
		slog.DebugContext(ctx, "the log tail ended", "error", err) // polling reports what is wrong, if anything
		f.stream.heard.Store(0)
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
				s.logs.Lasts = s.lasts(interval)
				if !s.logs.At.IsZero() && began.After(s.logs.At) {
					s.logs.At = began
				}
			})
			f.replaceMuteTail(ctx)
		}
	}
}

// replaceMuteTail restarts a tail that has not delivered what a list has found.
// Until a new one delivers, entries are polled.
func (f *Feed) replaceMuteTail(ctx context.Context) {
	slack := f.pace.Poll / 5 // for the clocks, and for an entry on its way
	heard := f.stream.heard.Load()
	missed := heard != 0 && f.stream.listed.Load() > heard+int64(slack)
	if !missed || !f.sleep(f.pace.TailBuffer+slack) || f.stream.heard.Load() != heard {
		return
	}
	slog.DebugContext(ctx, "the log tail is silent, so it is being replaced")
	f.stream.mute.Store(true)
	f.stream.restart.fire()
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

// noteListed takes a page of a list, which has its newest entry first.
func (s *stream) noteListed(entries []data.Entry) {
	if len(entries) > 0 {
		s.listed.Store(max(s.listed.Load(), entries[0].Time.UnixNano()))
	}
}
