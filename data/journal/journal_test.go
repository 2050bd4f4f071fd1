package journal_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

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
