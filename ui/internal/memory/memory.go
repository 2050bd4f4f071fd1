// Package memory tunes the garbage collector. A GOGC in the environment always wins.
package memory

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// FavourSpeed is for a command that reads files and is soon over.
func FavourSpeed(getenv func(string) string) {
	const percent = 300
	if getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}

var fitting sync.Once

// FitBoard is for a process that holds a project's board, or any board for long.
// From now on it keeps the heap's slack to some tens of megabytes, where Go's
// default would double a large board.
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

// percentFor gives a very large heap slack in proportion, so that collecting stays a fixed share of the work.
func percentFor(liveBytes uint64) int {
	const slackBytes, least, most = 30 << 20, 12, 400
	return min(max(int(100*slackBytes/max(liveBytes, 1)), least), most)
}
