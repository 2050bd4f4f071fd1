package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"headroom/testdata/fixture"
)

// pairingQuery drops duplicates, pairs starts with ends and divides. Naming the
// columns spares DuckDB the work of guessing them.
const pairingQuery = `
COPY (
  WITH events AS (
    SELECT DISTINCT insertId, timestamp, labels.execution_id, jsonPayload.*
    FROM read_json('logs.jsonl', format = 'newline_delimited', columns = {
      insertId: 'VARCHAR', timestamp: 'TIMESTAMP', labels: 'STRUCT(execution_id VARCHAR)',
      jsonPayload: 'STRUCT(job VARCHAR, event VARCHAR, scene_id VARCHAR, status VARCHAR,
        start_time TIMESTAMP, timeout_seconds DOUBLE, duration_seconds DOUBLE)'})
    WHERE jsonPayload.job IS NOT NULL
  ), numbered AS (
    SELECT *, count(*) FILTER (event = 'start') OVER (PARTITION BY execution_id, job ORDER BY timestamp) AS attempt
    FROM events
  )
  SELECT execution_id, job, max(scene_id) AS scene_id, max(status) AS status,
    strftime(min(coalesce(start_time, timestamp)), '%Y-%m-%dT%H:%M:%S.%fZ') AS start_time,
    max(duration_seconds) FILTER (event <> 'start') AS elapsed_seconds, max(timeout_seconds) AS timeout_seconds,
    max(duration_seconds) FILTER (event <> 'start') / nullif(max(timeout_seconds), 0) AS usage_ratio
  FROM numbered GROUP BY execution_id, job, attempt
) TO 'duckdb.json' (FORMAT json, ARRAY true)`

// nightShiftLines returns each of the night shift's entries once, on one line.
func nightShiftLines(b *testing.B) (lines []string) {
	oneLine := strings.NewReplacer(",\n", ", ", "\n", "")
	for _, entry := range readJSON[[]json.RawMessage](b, nightShift+"logs.json") {
		var spread bytes.Buffer
		fixture.Must(b, json.Indent(&spread, entry, "", ""))
		lines = append(lines, oneLine.Replace(spread.String()))
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

// writeLargeExport repeats the whole night shift with fresh ids, shuffled, and with one entry in fifteen twice.
func writeLargeExport(b *testing.B, path string, entries int) {
	const twiceEvery = 15
	// A copy's number takes the place of the first digits of each id.
	idStart := regexp.MustCompile(`((?:insertId|execution_id)": ")[0-9a-f]{4}`)
	night := nightShiftLines(b)
	var lines []string
	for n := 0; len(lines) < entries || n%len(night) != 0; n++ {
		line := idStart.ReplaceAllString(night[n%len(night)], fmt.Sprintf("${1}%04x", n/len(night)))
		lines = append(lines, line)
		if n%twiceEvery == 0 {
			lines = append(lines, line)
		}
	}
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })

	file, err := os.Create(path)
	fixture.Must(b, err)
	out := bufio.NewWriter(file)
	for _, line := range lines {
		_, _ = fmt.Fprintln(out, line) // Flush reports it
	}
	fixture.Must(b, out.Flush())
	fixture.Must(b, file.Close())
}

func readJSON[T any](b *testing.B, path string) (value T) {
	text, err := os.ReadFile(path)
	fixture.Must(b, err)
	fixture.Must(b, json.Unmarshal(text, &value))
	return value
}

type pairedJob struct {
	Run     string    `json:"execution_id"`
	Job     string    `json:"job"`
	Start   time.Time `json:"start_time"`
	Elapsed *float64  `json:"elapsed_seconds"`
	Ratio   *float64  `json:"usage_ratio"`
	Timeout float64   `json:"timeout_seconds"`
}

func readPairedJobs(b *testing.B, path string) []pairedJob {
	jobs := readJSON[[]pairedJob](b, path)
	slices.SortFunc(jobs, func(x, y pairedJob) int {
		return cmp.Or(cmp.Compare(x.Run, y.Run), cmp.Compare(x.Job, y.Job), x.Start.Compare(y.Start))
	})
	return jobs
}

// checkAgreement wants the same jobs, and the same figures where the log alone gives them.
func checkAgreement(b *testing.B, ours, theirs []pairedJob) {
	const tolerance = 0.001
	differ := func(our, their *float64) bool { return their != nil && math.Abs(*our-*their) > tolerance }
	fixture.Equal(b, "jobs", len(ours), len(theirs))
	ratios := 0
	for i, our := range ours {
		their := theirs[i]
		isSameJob := our.Run == their.Run && our.Job == their.Job && our.Start.Equal(their.Start)
		sharesTimeout := our.Timeout == their.Timeout && their.Ratio != nil
		if !isSameJob || differ(our.Elapsed, their.Elapsed) || sharesTimeout && differ(our.Ratio, their.Ratio) {
			b.Fatalf("DuckDB differs on %s of run %s, started at %s", our.Job, our.Run, our.Start)
		}
		if sharesTimeout {
			ratios++
		}
	}
	if ratios < len(ours)/2 {
		b.Fatalf("only %d of %d ratios could be compared", ratios, len(ours))
	}
}

// contender is a command that is timed.
type contender struct {
	name        string
	command     []string
	wall, spent []time.Duration
}

func (c *contender) run(b *testing.B, folder string) {
	stdout, err := os.Create(filepath.Join(folder, c.name+".out"))
	fixture.Must(b, err)
	command := exec.CommandContext(b.Context(), c.command[0], c.command[1:]...)
	command.Dir, command.Env, command.Stdout = folder, isolatedEnvironment(folder), stdout
	began := time.Now()
	fixture.Must(b, command.Run())
	c.wall = append(c.wall, time.Since(began))
	c.spent = append(c.spent, command.ProcessState.UserTime()+command.ProcessState.SystemTime())
	fixture.Must(b, stdout.Close())
}

func medianMilliseconds(times []time.Duration) float64 {
	return float64(slices.Sorted(slices.Values(times))[len(times)/2]) / float64(time.Millisecond)
}

// The three commands take turns, so that a busy moment slows them alike.
func BenchmarkJobsFrom(b *testing.B) {
	needPrograms(b, "jq", "duckdb")
	binary := builtBinary(b)
	for _, entries := range []int{122_000, 1_220_000} {
		b.Run(fmt.Sprint(entries), func(b *testing.B) {
			folder := b.TempDir()
			writeLargeExport(b, filepath.Join(folder, "logs.jsonl"), entries)
			ours := &contender{name: "headroom", command: []string{binary, "jobs", "--from", "logs.jsonl", "-o", "json"}}
			jq := &contender{name: "jq", command: []string{"jq", "-c", "select(.jsonPayload.timeout_usage_ratio > 0.8)", "logs.jsonl"}}
			duckDB := &contender{name: "duckdb", command: []string{"duckdb", "-c", pairingQuery}}
			contenders := []*contender{ours, jq, duckDB}
			for b.Loop() {
				for _, c := range contenders {
					c.run(b, folder)
				}
			}
			checkAgreement(b, readPairedJobs(b, filepath.Join(folder, "headroom.out")), readPairedJobs(b, filepath.Join(folder, "duckdb.json")))

			for _, c := range contenders {
				b.ReportMetric(medianMilliseconds(c.wall), c.name+"-ms")
				b.ReportMetric(medianMilliseconds(c.spent), c.name+"-CPU-ms")
			}
			b.ReportMetric(medianMilliseconds(jq.wall)/medianMilliseconds(ours.wall), "times-as-fast-as-jq")
			b.ReportMetric(medianMilliseconds(ours.wall)/medianMilliseconds(duckDB.wall), "times-as-slow-as-duckdb")
			b.ReportMetric(0, "ns/op")
		})
	}
}
