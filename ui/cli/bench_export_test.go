package cli

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"headroom/data"
	"headroom/testdata/fixture"
)

// exportOf writes job entries as JSON Lines, shaped like the night shift's.
func exportOf(b *testing.B, entries int) string {
	const line = `{"insertId":"%013x","jsonPayload":{"workflow":%[2]q,"event":%[3]q,"duration_seconds":%[4]v,"timeout_usage_ratio":%[5]v,"timed_out":false,` +
		`"status":%[6]q,"job":%[7]q,"bp_metric":"job_invocation","timeout_seconds":900,"start_time":%[8]q,"scene_id":%[9]q},` +
		`"labels":{"execution_id":%[10]q,"revision_id":"000007-a4d"},"logName":"projects/example-project/logs/Workflows","receiveTimestamp":%[11]q,` +
		`"resource":{"labels":{"location":"us-central1","resource_container":"123456789012","workflow_id":%[2]q},"type":"workflows.googleapis.com/Workflow"},` +
		`"severity":"INFO","timestamp":%[11]q}` + "\n"
	path := filepath.Join(b.TempDir(), "logs.jsonl")
	file, err := os.Create(path)
	fixture.Must(b, err)
	out := bufio.NewWriter(file)
	for n := 0; n < entries; {
		for _, e := range fixture.Busy(n/4, float64(n)/10+0.25, true).Entries {
			event, status := "complete", strings.ToUpper(e.Job.State.String())
			if n++; e.Job.State == data.JobRunning {
				event, status = "start", "STARTED"
			}
			_, _ = fmt.Fprintf(out, line, n, e.Workflow, event, e.Job.Duration.Seconds(), e.Job.Duration.Seconds()/900, status, e.Job.Name,
				e.Job.Start.Format(time.RFC3339Nano), e.Job.Scene, e.ExecutionID, e.Time.Format(time.RFC3339Nano))
		}
	}
	fixture.Must(b, out.Flush())
	fixture.Must(b, file.Close())
	return path
}

func BenchmarkJobsFrom(b *testing.B) {
	for _, entries := range []int{50_000, 500_000} {
		path := exportOf(b, entries)
		for _, c := range []struct {
			name    string
			command []string
		}{
			{"jq", []string{"jq", "-c", "select(.jsonPayload.timeout_usage_ratio > 0.8)", path}},
			{"above-80", []string{"headroom", "jobs", "-o", "json", "--filter", "ratio>0.8", "--from", path}},
			{"all-json", []string{"headroom", "jobs", "-o", "json", "--from", path}},
			{"all-table", []string{"headroom", "jobs", "--from", path}},
		} {
			b.Run(fmt.Sprint(c.name, "/", entries), func(b *testing.B) {
				if _, err := exec.LookPath(c.command[0]); err != nil {
					b.Skip(err)
				}
				for b.Loop() {
					command := exec.CommandContext(b.Context(), c.command[0], c.command[1:]...)
					command.Env = []string{"HOME=" + b.TempDir()}
					fixture.Must(b, command.Run())
				}
			})
		}
	}
}
