package gcp

import (
	"testing"
	"testing/synctest"
	"time"

	"headroom/policy"
	"headroom/testdata/fixture"
)

func TestTheLimiterHalvesOnA429AndRecovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, began := newLimiter(policy.Builtin().Calls), time.Now()
		var perMinute [4]int
		for minute := 0; minute < len(perMinute); minute = int(time.Since(began) / time.Minute) {
			perMinute[minute]++
			if minute == 0 && perMinute[0] == 5 {
				l.halve()
				l.halve()
			}
			fixture.Must(t, l.wait(t.Context()))
		}
		// The count of a minute includes the call that had to wait for the next.
		fixture.Equal(t, "lists", perMinute, [4]int{7 + 1, 14, 28, 30})
	})
}
