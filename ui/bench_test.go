package ui

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"strconv"
	"testing"
	"time"

	"headroom/alerts"
	"headroom/data"
	"headroom/testdata/story"
)

const (
	day     = 86400.0
	running = 50
)

// fleet is a day of finished runs, each with two jobs, and fifty that are running.
func fleet(b *testing.B, runs int) (*data.Store, *still) {
	store := data.NewStore(story.Policy(b))
	for n := range runs {
		if n < running {
			story.Busy(n, day-float64(900+n*55), false).Into(store)
		} else {
			story.Busy(n, float64(n)*(day-900)/float64(runs), true).Into(store)
		}
		if n%1000 == 0 { // as pages arrive
			store.Snapshot()
		}
	}
	return store, &still{view: data.View{Snapshot: store.Snapshot()}, now: story.At(day)}
}

func atBothSizes(b *testing.B, step func(c *console, source *still, i int)) {
	for _, runs := range []int{1_000, 100_000} {
		_, source := fleet(b, runs)
		for screen, name := range []string{"runs", "jobs"} {
			b.Run(fmt.Sprint(name, "/", runs), func(b *testing.B) {
				c := standing(b.Context(), source, 160, 45)
				settle(c.show(screen))
				for i := 0; b.Loop(); i++ {
					step(c, source, i)
					c.View()
				}
			})
		}
	}
}

func BenchmarkKeyToFrame(b *testing.B) {
	atBothSizes(b, func(c *console, _ *still, i int) { strike(c, []string{"j", "k"}[i/100%2]) })
}

func BenchmarkTick(b *testing.B) {
	atBothSizes(b, func(c *console, source *still, i int) {
		source.now = story.At(day + float64(i%60))
		settle(c.tick())
	})
}

// Free text that matches nothing is the worst case: it reads every field of every row.
func BenchmarkFilterKeystroke(b *testing.B) {
	atBothSizes(b, func(c *console, _ *still, i int) {
		if i == 0 {
			strike(c, "/")
			strike(c, "z")
		}
		strike(c, []string{"z", "backspace"}[i%2])
	})
}

func residentMB(b *testing.B) float64 {
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		b.Skip("resident memory is read from /proc")
	}
	kilobytes, err := strconv.ParseFloat(string(regexp.MustCompile(`VmRSS:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	story.Must(b, err)
	return kilobytes * 1024 / 1e6
}

// Run it by itself, since it reads the whole process's memory.
func BenchmarkMemoryOverAWeek(b *testing.B) {
	const runs, stepsPerDay = 100_000, 24
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	store, source := fleet(b, runs)
	c := standing(b.Context(), source, 160, 45)
	debug.FreeOSMemory() // what making the fleet left behind
	next := runs
	for b.Loop() {
		for days := 1; days <= 7; days++ {
			var peak float64
			for step := range stepsPerDay {
				for range runs / stepsPerDay {
					story.Busy(next, float64(next)*day/runs-900, true).Into(store)
					next++
				}
				source.now = story.At(float64(next) * day / runs)
				store.KeepSince(source.now.Add(-24 * time.Hour))
				source.view.Snapshot = store.Snapshot()
				settle(c.watch(reading{}))
				settle(c.show(step % 2))
				c.View()
				peak = max(peak, residentMB(b))
			}
			if days == 1 || days == 4 || days == 7 {
				b.ReportMetric(peak, fmt.Sprintf("peak-MB-day%d", days))
			}
		}
	}
	b.ReportMetric(float64(source.view.Len()), "runs")
	runtime.KeepAlive(store)
}

// What a change costs in the background before the board shows it.
func BenchmarkChangeToBoard(b *testing.B) {
	store, _ := fleet(b, 100_000)
	for n := 200_000; b.Loop(); n++ {
		story.Busy(n, day-900, true).Into(store)
		snapshot := store.Snapshot()
		alerts.NewDigest(snapshot, story.At(day))
		alerts.NewBoard(snapshot, alerts.Layout{Key: alerts.ByUrgency}).Select(alerts.Filter{}, true, story.At(day))
	}
}
