// Package journal keeps what operators did in an append-only file of JSON
// Lines, so that an action's intent is on disk before the action happens.
package journal

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"headroom/data"
)

const (
	lockPoll = 5 * time.Millisecond
	lockWait = 5 * time.Second
)

// Journal is one project's journal. Any number of processes may share it.
type Journal struct{ path string }

// Contents is a journal as read.
type Contents struct {
	// Records holds the latest word on each action, newest first.
	Records []data.Record
	// Damaged lists the lines that could not be read, such as one torn by a crash.
	Damaged []int
}

// At returns the journal in a folder. Nothing is created until it is written.
func At(folder string) *Journal { return &Journal{path: filepath.Join(folder, "journal.jsonl")} }

// Path is the journal's file.
func (j *Journal) Path() string { return j.path }

// Read returns the journal's contents. It takes no lock, since a line that is
// half written only looks torn.
func (j *Journal) Read() (Contents, error) {
	contents, _, err := j.read()
	return contents, err
}

func (j *Journal) read() (contents Contents, torn bool, err error) {
	text, err := os.ReadFile(j.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return contents, false, fmt.Errorf("cannot read the journal: %w", err)
	}
	var records []data.Record
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		var record data.Record
		err := json.Unmarshal(line, &record)
		if record.Version > data.RecordVersion {
			return contents, false, fmt.Errorf(
				"%s:%d was written by a newer Headroom (format %d): upgrade this one", j.path, number, record.Version)
		}
		if err != nil || record.ID == "" {
			contents.Damaged = append(contents.Damaged, number)
		} else {
			records = append(records, record)
		}
	}
	contents.Records = Merge(records)
	return contents, len(text) > 0 && text[len(text)-1] != '\n', nil
}

// Append writes a record and waits until it is on disk. If guard is not nil it
// sees the journal first, under the same lock, and its error stops the write.
func (j *Journal) Append(record data.Record, guard func([]data.Record) error) error {
	if err := os.MkdirAll(filepath.Dir(j.path), 0o700); err != nil {
		return unwritable(err)
	}
	// An interrupt must not stop the result of an action from being written.
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	lock := flock.New(j.path+".lock", flock.SetPermissions(0o600))
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return unwritable(fmt.Errorf("lock %s: %w", lock.Path(), err))
	}
	defer func() { logDiscarded("the journal could not be unlocked", lock.Unlock()) }()

	contents, torn, err := j.read()
	if err == nil && guard != nil {
		err = guard(contents.Records)
	}
	if err != nil {
		return err
	}
	record.Version = data.RecordVersion
	line, err := json.Marshal(record)
	if err != nil {
		return unwritable(err)
	}
	if torn {
		line = append([]byte{'\n'}, line...)
	}
	file, err := os.OpenFile(j.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return unwritable(err)
	}
	_, err = file.Write(append(line, '\n'))
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return unwritable(err)
	}
	logDiscarded("the journal's folder could not be synced", syncFolder(filepath.Dir(j.path)))
	return nil
}

// syncFolder makes a new file durable. Windows cannot, and need not.
func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

func logDiscarded(what string, err error) {
	if err != nil {
		slog.Debug(what, "error", err)
	}
}

func unwritable(err error) error {
	return fmt.Errorf("cannot write the journal: %w; make its folder writable, or set XDG_STATE_HOME", err)
}

// Merge keeps the latest word on each action, newest first.
func Merge(lists ...[]data.Record) []data.Record {
	latest := map[string]data.Record{}
	for _, record := range slices.Concat(lists...) {
		if old, ok := latest[record.ID]; !ok || record.Supersedes(old) {
			latest[record.ID] = record
		}
	}
	return slices.SortedFunc(maps.Values(latest), data.NewestFirst)
}
