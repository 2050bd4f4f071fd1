// Package memory tunes the garbage collector. A GOGC in the environment always wins.
package memory

import "runtime/debug"

// FavourSpeed is for a command that reads files and is soon over.
func FavourSpeed(getenv func(string) string) {
	const percent = 300
	setPercent(getenv, percent)
}

// FitBoard is for a process that holds a board for long. It keeps the heap's
// slack to some tens of megabytes, where Go's default would double a large board.
func FitBoard(getenv func(string) string, runs int) {
	// The percentage times the number of runs is constant, and so is the slack.
	const percentTimesRuns, least, usual = 1_200_000, 12, 100
	setPercent(getenv, min(max(percentTimesRuns/max(runs, 1), least), usual))
}

func setPercent(getenv func(string) string, percent int) {
	if getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}
