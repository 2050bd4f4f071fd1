package cli

import (
	"bufio"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/uuid"

	"headroom/data"
	"headroom/data/journal"
	"headroom/data/sandbox"
	"headroom/testdata/fixture"
	"headroom/testdata/harness"
)

// pastAction is the nth action of a long journal: mostly retries, some of them of
// the target's work or never answered, and acknowledgements.
func pastAction(n int, at time.Time, target *data.Run) []data.Record {
	const ackEvery, sameWorkEvery, unansweredEvery, pipelines, scenes = 5, 1001, 503, 25, 2000
	intent := data.Record{
		Version: data.RecordVersion, ID: uuid.NewString(), Time: at, Who: "on-call@example.com",
		Action: data.ActionRetry, Status: data.StatusIntent, Project: sandbox.Project, Location: harness.Location,
		Workflow: fmt.Sprint("pipeline-", n%pipelines), Scene: fmt.Sprint("scene_", n%scenes), Run: uuid.NewString(),
		ArgumentHash: fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, n))), Reason: "the 429s are over",
	}
	switch {
	case n%ackEvery == 0:
		intent.Action, intent.ArgumentHash = data.ActionAck, ""
		intent.Alert, intent.Level, intent.Until = "run_failed-"+data.Short(intent.Run), "warning", at.Add(time.Hour)
		done := intent
		done.Step, done.Status, done.Result = 1, data.StatusDone, "acknowledged "+intent.Alert
		return []data.Record{intent, done}
	case n%sameWorkEvery == 0:
		intent.Workflow, intent.Scene = target.Workflow, target.Scene
	case n%unansweredEvery == 0:
		intent.Workflow = target.Workflow
		return []data.Record{intent}
	}
	launched := intent
	launched.Step, launched.Status, launched.Launched = 1, data.StatusLaunched, uuid.NewString()
	launched.Result = "launched " + launched.Launched
	return []data.Record{intent, launched}
}

// fillJournal writes so many lines, spread evenly over a span that ends now.
func fillJournal(b *testing.B, j *journal.Journal, lines int, span time.Duration, target *data.Run) {
	fixture.Must(b, os.MkdirAll(filepath.Dir(j.Path()), 0o700))
	file, err := os.Create(j.Path())
	fixture.Must(b, err)
	out := bufio.NewWriter(file)
	encoder := json.NewEncoder(out)
	began := time.Now().UTC().Add(-span)
	for n, written := 0, 0; written < lines; n++ {
		at := began.Add(span / time.Duration(lines) * time.Duration(written))
		for _, record := range pastAction(n, at, target) {
			fixture.Must(b, encoder.Encode(record))
			written++
		}
	}
	fixture.Must(b, out.Flush())
	fixture.Must(b, file.Close())
}

func countActions(b *testing.B, j *journal.Journal) int {
	contents, err := j.Read()
	fixture.Must(b, err)
	fixture.Equal(b, "damaged lines", len(contents.Damaged), 0)
	return len(contents.Records)
}

// The command is a process of its own, so its figures leave out the sandbox's work.
func BenchmarkRetryWithJournal(b *testing.B) {
	binary := builtBinary(b)
	const day, year = 24 * time.Hour, 365 * 24 * time.Hour
	for _, c := range []struct {
		name  string
		lines int
		span  time.Duration
	}{
		{"empty", 0, year},
		{"10000-in-a-year", 10_000, year},
		{"100000-in-a-year", 100_000, year},
		{"100000-in-the-window", 100_000, day - time.Hour},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				desk := harness.Serve(b, sandbox.Options{}).Desk("colleague")
				desk.Feed.Stop()
				target, home := desk.Scene("garage_007"), b.TempDir()
				folder := filepath.Join(home, ".local", "state", "headroom", "endpoint", sandbox.Project)
				fillJournal(b, journal.At(folder), c.lines, c.span, target)
				before := countActions(b, journal.At(folder))

				b.StartTimer()
				_, used := runMetered(b, home, binary, "retry", target.ID, "--yes", "--endpoint", desk.Box.Address)
				b.StopTimer()

				fixture.Equal(b, "launches", desk.Box.Calls()["executions/CreateExecution"], 1)
				fixture.Equal(b, "actions", countActions(b, journal.At(folder)), before+1)
				used.report(b)
				b.StartTimer()
			}
		})
	}
}
