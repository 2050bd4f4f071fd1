package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"headroom/testdata/fixture"
)

// builtBinary builds Headroom, unless HEADROOM_BINARY names one to compare with.
func builtBinary(b *testing.B) string {
	if binary := os.Getenv("HEADROOM_BINARY"); binary != "" {
		return binary
	}
	return build(b, "headroom")
}

func build(b *testing.B, program string) string {
	binary := filepath.Join(b.TempDir(), "program")
	fixture.Must(b, exec.CommandContext(b.Context(), "go", "build", "-o", binary, program).Run())
	return binary
}

func needPrograms(b *testing.B, programs ...string) {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			b.Skip(err)
		}
	}
}

// cost is what one process used.
type cost struct {
	cpu    time.Duration
	peakMB float64
}

func (c cost) report(b *testing.B) {
	b.ReportMetric(c.cpu.Seconds(), "CPU-s")
	b.ReportMetric(c.peakMB, "peak-MB")
}

// runMetered returns what a command printed. GNU time reads its peak memory,
// since that of a direct child would start from the benchmark's own.
func runMetered(b *testing.B, home string, arguments ...string) (string, cost) {
	needPrograms(b, "time")
	peakFile := filepath.Join(b.TempDir(), "peak")
	command := exec.CommandContext(b.Context(), "time", append([]string{"--format=%M", "--output=" + peakFile}, arguments...)...)
	var stderr strings.Builder
	command.Env, command.Stderr = isolatedEnvironment(home), &stderr
	stdout, err := command.Output()
	if err != nil {
		b.Fatalf("%v: %s", err, &stderr)
	}
	state := command.ProcessState
	return string(stdout), cost{cpu: state.UserTime() + state.SystemTime(), peakMB: readJSON[float64](b, peakFile) * 1024 / 1e6}
}
