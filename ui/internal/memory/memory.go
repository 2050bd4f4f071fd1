// Package memory tunes the garbage collector. A GOGC in the environment always wins.
package memory

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

var fitting sync.Once

// FitBoard is for a process that holds a project's board, or any board for long.
// From now on it keeps the heap's slack to some tens of megabytes, unless the heap is very large.
// Go's default lets the heap double, and a fixed 25% makes a small heap collect too often:
// a retry with a long journal then takes 1.6 s of CPU time and not 1.0.
func FitBoard(getenv func(string) string) {
	if getenv("GOGC") == "" {
		fitting.Do(fitAfterEachCollection)
	}
}

func fitAfterEachCollection() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(percentFor(live[0].Value.Uint64()))
	// Nothing holds the marker, so the next collection frees it.
	marker := new(*int)
	runtime.AddCleanup(marker, func(struct{}) { fitAfterEachCollection() }, struct{}{})
}

// percentFor gives a very large heap nearly Go's usual slack, or collecting would take half of its load's time.
func percentFor(liveBytes uint64) int {
	const leastSlack, mostSlack, veryLarge, mostPercent = 18 << 20, 30 << 20, 200 << 20, 400
	slackBytes := min(max(liveBytes/2, leastSlack), mostSlack) + max(liveBytes, veryLarge) - veryLarge
	return min(int(100*slackBytes/max(liveBytes, 1)), mostPercent)
}
