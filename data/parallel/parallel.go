// Package parallel makes calls side by side, and shares long work between the cores.
package parallel

import (
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"headroom/data/internal/crash"
)

// Map calls f for each item, at most limit at a time, and returns the results in order.
func Map[T, R any](items []T, limit int, f func(T) R) []R {
	results := make([]R, len(items))
	var group errgroup.Group
	group.SetLimit(limit)
	for i, item := range items {
		group.Go(func() error {
			defer crash.Guard()
			results[i] = f(item)
			return nil
		})
	}
	_ = group.Wait() // none returns an error
	return results
}

// smallestPart is about as many runs as take a millisecond, below which another core is not worth waking.
const smallestPart = 500

// Parts splits a list of runs or rows into a part for each core, works on them side by side, and
// returns the results in order. A short list is one part, and stays on the caller's goroutine.
func Parts[T, R any](items []T, work func(part []T) R) []R {
	count := min(runtime.GOMAXPROCS(0), len(items)/smallestPart)
	if count < 2 {
		return []R{work(items)}
	}
	return Map(slices.Collect(slices.Chunk(items, (len(items)+count-1)/count)), count, work)
}
