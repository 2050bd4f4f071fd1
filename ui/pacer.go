package ui

import (
	"time"

	"golang.org/x/time/rate"
)

// Boards may cost this much each second, and more for a moment. The terminal and
// the garbage collector take more than as much again.
const (
	boardShare = 10 * time.Millisecond
	boardBurst = 100 * time.Millisecond
)

// pacer keeps a large board that is always changing from taking a core.
type pacer struct {
	// budget is in nanoseconds.
	budget *rate.Limiter
	spent  time.Duration
}

func newPacer() pacer {
	return pacer{budget: rate.NewLimiter(rate.Limit(boardShare), int(boardBurst))}
}

func (p *pacer) spend(cost time.Duration) { p.spent += cost }

// rest returns how long to wait for the next board. It forgives what would delay that by more than a tick.
func (p *pacer) rest(now time.Time) time.Duration {
	cost := min(p.spent, boardShare)
	p.spent = 0
	return min(p.budget.ReserveN(now, int(cost)).DelayFrom(now), time.Second)
}
