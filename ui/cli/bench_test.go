package cli

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"headroom/data"
	"headroom/data/sandbox"
	"headroom/testdata/fixture"
	"headroom/testdata/harness"
)

func cpuTime(b *testing.B, pid int) time.Duration {
	const tick, userField, systemField = 10 * time.Millisecond, 13, 14
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		b.Skip("processor time is read from /proc")
	}
	fields := strings.Fields(string(stat))
	user, _ := strconv.Atoi(fields[userField])
	system, _ := strconv.Atoi(fields[systemField])
	return time.Duration(user+system) * tick
}

// The console is a process of its own, so the sandbox's work is not counted.
func BenchmarkIdle(b *testing.B) {
	d := harness.Serve(b, sandbox.Options{LaunchTakes: 20 * time.Minute, Faults: []string{harness.FastQuota}}).Desk("on-call")
	d.Feed.Stop()
	for n := range 50 {
		workflow := data.WorkflowRef{Location: harness.Location, Name: "objects-pipeline"}
		_, err := d.Client.Launch(b.Context(), workflow, data.Argument(fmt.Sprintf(`{"scene_id":"idle_%d"}`, n)), nil)
		fixture.Must(b, err)
	}
	d.Box.Break("skew=61s") // their jobs have now started
	screen := harness.NewTerminal(b, 160, 45)
	console := onTerminal(b, screen, "TZ=UTC", "headroom", "--endpoint", d.Box.Address, "--filter", "outcome:running")
	screen.See("idle_", "objects", "running").See("logs live")
	time.Sleep(5 * time.Second)
	before, began := cpuTime(b, console.Process.Pid), time.Now()
	for b.Loop() {
		time.Sleep(time.Minute)
	}
	b.ReportMetric(100*float64(cpuTime(b, console.Process.Pid)-before)/float64(time.Since(began)), "%-of-a-core")
	screen.Press("q")
	fixture.Must(b, console.Wait())
}
