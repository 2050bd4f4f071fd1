package journal_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gofrs/flock"

	"headroom/data"
	"headroom/data/journal"
	"headroom/testdata/fixture"
)

const writesEach = 30

// TestMain lets the test binary stand in for other processes that share a journal.
func TestMain(m *testing.M) {
	folder := os.Getenv("JOURNAL_WRITER")
	if folder == "" {
		os.Exit(m.Run())
	}
	for i := range writesEach {
		id := fmt.Sprint("contested-", i)
		_ = journal.At(folder).Append(data.Record{ID: id, Who: fmt.Sprint(os.Getpid())}, func(records []data.Record) error {
			for _, record := range records {
				if record.ID == id {
					return errors.New("taken")
				}
			}
			return nil
		})
	}
}

func TestProcessesNeverBothPassTheGuard(t *testing.T) {
	j := journal.At(t.TempDir())
	var writers []*exec.Cmd
	for range 3 {
		writer := exec.CommandContext(t.Context(), os.Args[0])
		writer.Env = append(os.Environ(), "JOURNAL_WRITER="+filepath.Dir(j.Path()))
		fixture.Must(t, writer.Start())
		writers = append(writers, writer)
	}
	for _, writer := range writers {
		fixture.Must(t, writer.Wait())
	}
	text, err := os.ReadFile(j.Path())
	fixture.Must(t, err)
	contents, err := j.Read()
	fixture.Must(t, err)
	fixture.Equal(t, "lines", strings.Count(string(text), "\n"), 30)
	fixture.Equal(t, "records", len(contents.Records), 30)
	fixture.Equal(t, "damaged lines", len(contents.Damaged), 0)
}

func TestATornLineCostsOnlyItself(t *testing.T) {
	j := journal.At(t.TempDir())
	fixture.Must(t, os.WriteFile(j.Path(), []byte(`{"v":1,"id":"a","status":"intent"}`+"\n"+`{"v":1,"id":"a","sta`), 0o600))
	fixture.Must(t, j.Append(data.Record{ID: "b"}, nil))
	contents, err := j.Read()
	fixture.Must(t, err)
	fixture.Equal(t, "records", len(contents.Records), 2)
	fixture.Equal(t, "damaged lines", fmt.Sprint(contents.Damaged), "[2]")
}

func TestTheJournalIsPrivateAndReadingCreatesNothing(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "project")
	j := journal.At(folder)
	_, err := j.Read()
	fixture.Must(t, err)
	if _, err := os.Stat(folder); err == nil {
		t.Error("reading made the folder")
	}
	fixture.Must(t, j.Append(data.Record{ID: "a"}, nil))
	for _, path := range []string{folder, j.Path()} {
		if info, err := os.Stat(path); err != nil || runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s: %v, %v", path, info, err)
		}
	}
}

func TestANewerFormatIsNeitherMisreadNorWrittenTo(t *testing.T) {
	j := journal.At(t.TempDir())
	fixture.Must(t, os.WriteFile(j.Path(), []byte(`{"v":2,"id":{"new":"shape"}}`+"\n"), 0o600))
	if err := j.Append(data.Record{ID: "a"}, nil); err == nil || !strings.Contains(err.Error(), "newer Headroom") {
		t.Errorf("got %v", err)
	}
}

// The file is as version 1 wrote it, and must open whole in every later release.
func TestVersion1Opens(t *testing.T) {
	contents, err := journal.At("../../testdata/stored/v1").Read()
	fixture.Must(t, err)
	var got []string
	for _, r := range contents.Records {
		got = append(got, strings.Join(strings.Fields(fmt.Sprintln(r.Action, r.Status, data.Short(r.Run), r.Level, r.Bucket, r.Reason)), " "))
	}
	fixture.Equal(t, "records", strings.Join(got, "; "),
		"ack done critical quota raised; unblock done 9417555c demo-scenes; retry launched fa226790 429s are over")
	fixture.Equal(t, "damaged", len(contents.Damaged), 0)
}

func TestALockInUseIsNotBlamedOnTheFolder(t *testing.T) {
	j := journal.At(t.TempDir())
	holder := flock.New(j.Path() + ".lock")
	fixture.Must(t, holder.Lock())
	synctest.Test(t, func(t *testing.T) {
		message := fmt.Sprint(j.Append(data.Record{ID: "a"}, nil))
		if !strings.Contains(message, "was still in use after 5s") || strings.Contains(message, "writable") {
			t.Errorf("got %s", message)
		}
	})
	fixture.Must(t, holder.Unlock())
	fixture.Must(t, j.Append(data.Record{ID: "a"}, nil))
}

// summary gives the ids of a journal's records, and its damaged lines.
func summary(t *testing.T, j *journal.Journal) string {
	t.Helper()
	contents, err := j.Read()
	fixture.Must(t, err)
	var ids []string
	for _, record := range contents.Records {
		ids = append(ids, record.ID)
	}
	return fmt.Sprint(ids, contents.Damaged)
}

func TestAnOpenJournalFollowsItsFile(t *testing.T) {
	const a, b, c, d = `{"id":"a"}` + "\n", `{"id":"b"}` + "\n", `{"id":"c"}` + "\n", `{"id":"d"}` + "\n"
	j := journal.At(t.TempDir())
	for i, step := range []struct{ name, text, want string }{
		{"begun", a, "[a] []"},
		{"half a line", a + b[:5], "[a] [2]"},
		{"all but the line's end", a + b[:len(b)-1], "[a b] []"},
		{"the rest of it", a + b, "[a b] []"},
		{"damaged", a + b + "oops\n" + c, "[a b c] [3]"},
		{"mended", a + b + c, "[a b c] []"},
		{"edited to the same size", d + b + c, "[b c d] []"},
		{"replaced by a longer one", b + c + a + a, "[a b c] []"},
		{"emptied", "", "[] []"},
		{"begun again", d, "[d] []"},
	} {
		fixture.Must(t, os.WriteFile(j.Path(), []byte(step.text), 0o600))
		fixture.Must(t, os.Chtimes(j.Path(), time.Time{}, time.Unix(int64(i), 0))) // a file's clock is coarse
		fixture.Equal(t, step.name, summary(t, j), step.want)
	}
	fixture.Must(t, os.Remove(j.Path()))
	fixture.Equal(t, "removed", summary(t, j), "[] []")
}

func TestAGuardSeesWhatAnotherProcessHasJustWritten(t *testing.T) {
	folder := t.TempDir()
	mine, other := journal.At(folder), journal.At(folder)
	fixture.Must(t, mine.Append(data.Record{ID: "a", Scene: "loft"}, nil))
	fixture.Must(t, other.Append(data.Record{ID: "b", Scene: "kitchen"}, nil))
	var seen []data.Record
	kitchen := mine.Where(func(r *data.Record) bool { return r.Scene == "kitchen" })
	fixture.Must(t, kitchen.Append(data.Record{ID: "c"}, func(records []data.Record) error {
		seen = records
		return nil
	}))
	if len(seen) != 1 || seen[0].ID != "b" {
		t.Errorf("the guard saw %v", seen)
	}
	fixture.Equal(t, "the journal", summary(t, other), "[a b c] []")
}

func TestAReaderMayChangeWhatItIsGiven(t *testing.T) {
	j := journal.At(t.TempDir())
	fixture.Must(t, j.Append(data.Record{ID: "a"}, nil))
	contents, err := j.Read()
	fixture.Must(t, err)
	contents.Records[0].ID = "changed"
	fixture.Equal(t, "the journal", summary(t, j), "[a] []")
}

// Releases may share a journal, and the first reads it with the standard library.
func TestEveryRecordThatTheFirstReleaseReadsIsRead(t *testing.T) {
	stored, err := os.ReadFile("../../testdata/stored/v1/journal.jsonl")
	fixture.Must(t, err)
	_, rest, _ := bytes.Cut(stored, []byte(`"action":"ack"`))
	whole, _, _ := bytes.Cut(rest, []byte("\n"))
	whole = append([]byte(`{"v":1,"id":"ID","step":1,"forced":true,"action":"ack"`), whole...)
	var text []byte
	var records []data.Record
	var torn []int
	number := 0
	for at := range whole {
		for _, insert := range []string{"", "\x00", "\xff", `"`, `\`, `\u00e9`, "}", ",", " ", "x", "cut"} {
			line := slices.Concat(whole[:at], []byte(insert), whole[at+1:])
			number++
			if insert == "cut" && at > 0 {
				line, torn = whole[:at], append(torn, number)
			}
			line = bytes.Replace(line, []byte("ID"), fmt.Append(nil, number), 1)
			text = append(append(text, line...), '\n')
			var record data.Record
			if json.Unmarshal(line, &record) == nil && record.ID != "" {
				records = append(records, record)
			}
		}
	}
	j := journal.At(t.TempDir())
	fixture.Must(t, os.WriteFile(j.Path(), text, 0o600))
	contents, err := j.Read()
	fixture.Must(t, err)
	for _, record := range journal.Merge(records) {
		if !slices.Contains(contents.Records, record) {
			t.Errorf("%+v is not read", record)
		}
	}
	for _, line := range torn {
		if !slices.Contains(contents.Damaged, line) {
			t.Errorf("line %d is torn, and is not reported", line)
		}
	}
}
