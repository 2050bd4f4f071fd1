package cli

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"headroom/testdata/fixture"
)

func failureID(n int) string { return fmt.Sprintf("%08x-0000-4000-8000-000000000000", n) }

// writeFailures spreads the runs of one scene over ten hours. Each ran out of retries for its job.
func writeFailures(b *testing.B, path string, runs int, isChain bool) {
	const (
		execution = `{"name":"projects/p/locations/us-central1/workflows/arena-export-pipeline/executions/%s","state":"FAILED",` +
			`"startTime":%q,"endTime":%q,"argument":"{\"scene_id\":\"kitchen\"}","error":{"payload":"HTTP 429"},"labels":{%s}}` + "\n"
		entry = `{"insertId":"%[1]s","timestamp":%[2]q,"labels":{"execution_id":%[1]q},"jsonPayload":` +
			`{"bp_metric":"job_retry_exhausted","job":"arena-export-job","scene_id":"kitchen","error":"HTTP 429"}}` + "\n"
	)
	file, err := os.Create(path)
	fixture.Must(b, err)
	out, each := bufio.NewWriter(file), 10*time.Hour/time.Duration(runs)
	for n := range runs {
		began := fixture.Zero.Add(time.Duration(n) * each)
		start, end := began.Format(time.RFC3339Nano), began.Add(each/2).Format(time.RFC3339Nano)
		var label string
		if isChain && n > 0 {
			label = fmt.Sprintf(`"headroom-retry-of":%q`, failureID(n-1))
		}
		_, _ = fmt.Fprintf(out, execution, failureID(n), start, end, label) // Flush reports it
		_, _ = fmt.Fprintf(out, entry, failureID(n), end)
	}
	fixture.Must(b, out.Flush())
	fixture.Must(b, file.Close())
}

// Each command reads ten times the runs too, which should cost ten times as much.
func BenchmarkLinkedRuns(b *testing.B) {
	const few, many = 10_000, 100_000
	binary := builtBinary(b)
	for _, shape := range []string{"scene", "chain"} {
		folder := b.TempDir()
		file := func(runs int) string { return filepath.Join(folder, fmt.Sprint(runs)) }
		for _, runs := range []int{few, many} {
			writeFailures(b, file(runs), runs, shape == "chain")
		}
		for _, arguments := range [][]string{
			{"runs"}, {"jobs"}, {"alerts"}, {"triage"}, {"report"}, {"scene", "kitchen"},
			{"show", failureID(0)}, {"trends"},
		} {
			b.Run(fmt.Sprint(shape, "/", arguments[0]), func(b *testing.B) {
				measure := func(runs int) cost {
					_, used := runMetered(b, folder, append([]string{binary, "--from", file(runs)}, arguments...)...)
					return used
				}
				for b.Loop() {
					small, large := measure(few), measure(many)
					small.report(b)
					b.ReportMetric(float64(large.cpu)/float64(small.cpu), "times-the-CPU")
					b.ReportMetric(large.peakMB/small.peakMB, "times-the-memory")
				}
			})
		}
	}
}
