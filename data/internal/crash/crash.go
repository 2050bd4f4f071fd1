// Package crash lets the process clean up before a panic on a background
// goroutine ends it, which no caller's defer could otherwise do.
package crash

import (
	"sync"
	"sync/atomic"
)

var cleanup atomic.Pointer[func()]

// OnPanic sets what runs first. A panic ends the process, so there is only one.
// It runs once, and other panics wait for it, or they would cut it short.
func OnPanic(f func()) {
	once := sync.OnceFunc(f)
	cleanup.Store(&once)
}

// Guard is deferred at the top of a goroutine.
func Guard() {
	if cause := recover(); cause != nil {
		if f := cleanup.Load(); f != nil {
			(*f)()
		}
		panic(cause)
	}
}

// Group is a sync.WaitGroup whose goroutines are guarded.
type Group struct{ sync.WaitGroup }

// Go runs f on a guarded goroutine.
func (g *Group) Go(f func()) {
	g.WaitGroup.Go(func() {
		defer Guard()
		f()
	})
}
