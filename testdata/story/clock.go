package story

import (
	"sync/atomic"
	"time"
)

// Clock is a clock that moves only when a test moves it. It is safe for
// concurrent use, and its zero value stands at Zero.
type Clock struct{ sinceZero atomic.Int64 }

// NewClock returns a clock that stands at a time.
func NewClock(at time.Time) *Clock {
	c := &Clock{}
	c.Set(at)
	return c
}

// Now is the clock's time.
func (c *Clock) Now() time.Time { return Zero.Add(time.Duration(c.sinceZero.Load())) }

// Set moves the clock to a time.
func (c *Clock) Set(at time.Time) { c.sinceZero.Store(int64(at.Sub(Zero))) }

// Advance moves the clock forward.
func (c *Clock) Advance(by time.Duration) { c.sinceZero.Add(int64(by)) }
