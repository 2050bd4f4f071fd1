package ui

import (
	"testing"
	"time"

	"headroom/testdata/fixture"
)

// boardsInAMinute takes boards of one cost as often as a pacer allows.
func boardsInAMinute(cost time.Duration) (boards int, longestRest time.Duration) {
	p := newPacer()
	for now := fixture.Zero; now.Before(fixture.At(60)); boards++ {
		p.spend(cost)
		rest := p.rest(now)
		now, longestRest = now.Add(rest), max(longestRest, rest)
	}
	return boards, longestRest
}

func TestBoardsKeepToTheirShareButComeEverySecond(t *testing.T) {
	t.Parallel()
	cheap, _ := boardsInAMinute(5 * time.Millisecond)
	fixture.Equal(t, "about two cheap boards a second", 120 <= cheap && cheap <= 145, true)
	_, longestRest := boardsInAMinute(time.Minute)
	fixture.Equal(t, "the longest rest after a costly board", longestRest, time.Second)

	p := newPacer()
	p.spend(time.Minute)
	fixture.Equal(t, "the rest after one costly board", p.rest(fixture.Zero), 0)
}
