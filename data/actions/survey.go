package actions

import (
	"sync"
	"time"

	"headroom/data"
)

// survey answers the questions that take a pass over every run of one snapshot.
// It answers each once, since the plans of a batch ask the same ones.
type survey struct {
	board           *data.Snapshot
	mayHaveLeftJobs func() []*data.Run
	lastTurnedAway  func(job string) time.Time
	odds            func(stageTimeout) string
}

func newSurvey(board *data.Snapshot) *survey {
	return &survey{
		board:           board,
		mayHaveLeftJobs: sync.OnceValue(func() []*data.Run { return endedRunsThatMayHaveJobs(board) }),
		lastTurnedAway:  memoize(func(job string) time.Time { return lastTurnedAway(board, job) }),
		odds:            memoize(func(tried stageTimeout) string { return oddsOf(board, tried) }),
	}
}

// surveys keeps the survey of the last snapshot that was asked about.
type surveys struct {
	mu   sync.Mutex
	last *survey
}

// survey is that of the board as it is now.
func (l *launching) survey() *survey {
	l.surveys.mu.Lock()
	defer l.surveys.mu.Unlock()
	board := l.Board.View().Snapshot
	if l.surveys.last == nil || l.surveys.last.board != board {
		l.surveys.last = newSurvey(board)
	}
	return l.surveys.last
}

func memoize[K comparable, V any](compute func(K) V) func(K) V {
	var mu sync.Mutex
	known := map[K]V{}
	return func(key K) V {
		mu.Lock()
		defer mu.Unlock()
		value, found := known[key]
		if !found {
			value = compute(key)
			known[key] = value
		}
		return value
	}
}
