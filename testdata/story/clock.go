package story

import (
	"sync/atomic"
	"time"
)

// Clock is a clock that a test can move. It is safe for concurrent use, and
// its zero value stands still at Zero.
type Clock struct {
	running bool
	// offset is how far it is ahead of its base.
	offset atomic.Int64
}

// RunningClock returns a clock that also moves with the real one.
func RunningClock() *Clock { return &Clock{running: true} }

func (c *Clock) base() time.Time {
	if c.running {
		return time.Now()
	}
	return Zero
}

// NewClock returns a clock that stands at a time.
func NewClock(at time.Time) *Clock {
	c := &Clock{}
	c.Set(at)
	return c
}

// Now is the clock's time.
func (c *Clock) Now() time.Time { return c.base().Add(time.Duration(c.offset.Load())) }

// Set moves the clock to a time.
func (c *Clock) Set(at time.Time) { c.offset.Store(int64(at.Sub(c.base()))) }

// Advance moves the clock forward.
func (c *Clock) Advance(by time.Duration) { c.offset.Add(int64(by)) }
