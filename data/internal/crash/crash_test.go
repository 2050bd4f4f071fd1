package crash

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// One bug often strikes several readers at once, and any of their panics ends the process.
func TestNoPanicGoesOnUntilTheCleanupHasFinished(t *testing.T) {
	var cleanups atomic.Int32
	OnPanic(func() {
		time.Sleep(50 * time.Millisecond) // so that the other panics come meanwhile
		cleanups.Add(1)
	})
	var readers sync.WaitGroup
	for range 4 {
		readers.Go(func() {
			defer func() {
				if cause, finished := recover(), cleanups.Load(); cause != "a bug" || finished != 1 {
					t.Errorf("panic %v went on after %d cleanups, want a bug after 1", cause, finished)
				}
			}()
			defer Guard()
			panic("a bug")
		})
	}
	readers.Wait()
}
