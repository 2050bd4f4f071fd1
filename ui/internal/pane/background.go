package pane

import (
	"time"

	tea "charm.land/bubbletea/v2"
)

// ResultMsg is the result of background work, with who asked for it.
type ResultMsg struct {
	To  Receiver
	Msg tea.Msg
	// Cost is how long the work took, if it came from Compute.
	Cost time.Duration
}

// Background does work off the Update loop. The message that it returns goes to
// the receiver, whether or not that is still in view.
func Background(to Receiver, work func() tea.Msg) Effects {
	return Run(func() tea.Msg { return ResultMsg{To: to, Msg: work()} })
}

// Compute is Background for work that is done again for each board. The more
// it costs, the less often the console takes one.
func Compute(to Receiver, work func() tea.Msg) Effects {
	return Run(func() tea.Msg {
		began := time.Now()
		msg := work()
		return ResultMsg{To: to, Msg: msg, Cost: time.Since(began)}
	})
}

// Slot lets one piece of background work run at a time. Requests that come
// meanwhile are not queued, but make it run once more, on the newest state.
type Slot struct{ busy, wanted bool }

// Take reports whether the work may start now.
func (s *Slot) Take() bool {
	s.wanted = s.busy
	s.busy = true
	return !s.wanted
}

// Release ends the work, and reports whether it was asked for again meanwhile.
func (s *Slot) Release() (again bool) {
	again = s.wanted
	*s = Slot{}
	return again
}

// Failure remembers a failed read, so that it is tried again, but not at every refresh.
type Failure struct{ at time.Time }

// Note records how a read ended.
func (f *Failure) Note(err error, now time.Time) {
	f.at = time.Time{}
	if err != nil {
		f.at = now
	}
}

// RetryDue reports whether the last read failed, and long enough ago.
func (f *Failure) RetryDue(now time.Time) bool {
	const retryAfter = 30 * time.Second
	return !f.at.IsZero() && now.Sub(f.at) >= retryAfter
}

// Cache keeps the result of a costly read for as long as it is a success. It is
// for one piece of background work at a time; to forget it, make another.
type Cache[T any] struct {
	read    func() (T, error)
	filled  bool
	value   T
	err     error
	failure Failure
}

// NewCache returns an empty cache of a read.
func NewCache[T any](read func() (T, error)) *Cache[T] { return &Cache[T]{read: read} }

// Get reads if it must, and returns the latest result.
func (c *Cache[T]) Get(now time.Time) (T, error) {
	if !c.filled || c.failure.RetryDue(now) {
		c.value, c.err = c.read()
		c.filled = true
		c.failure.Note(c.err, now)
	}
	return c.value, c.err
}
