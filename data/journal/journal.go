// Package journal keeps what operators did in an append-only file of JSON
// Lines, so that an action's intent is on disk before the action happens.
package journal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"headroom/data"
)

const (
	lockPoll = 5 * time.Millisecond
	lockWait = 5 * time.Second
)

// Journal is one project's journal. Any number of processes may share it.
// Keep one for as long as it is needed: it reads each line of its file only once.
type Journal struct {
	path  string
	index *index
}

// Contents is a journal as read.
type Contents struct {
	// Records holds the latest word on each action, newest first.
	Records []data.Record
	// Damaged lists the lines that could not be read, such as one torn by a crash.
	Damaged []int
}

// At returns the journal in a folder. Nothing is created until it is written.
func At(folder string) *Journal {
	return &Journal{path: filepath.Join(folder, "journal.jsonl"), index: &index{}}
}

// Path is the journal's file.
func (j *Journal) Path() string { return j.path }

// Read returns the journal's contents. It takes no lock, since a line that is
// half written only looks torn.
func (j *Journal) Read() (Contents, error) { return j.Where(everyRecord).Read() }

// Append writes a record and waits until it is on disk. If guard is not nil it
// sees the journal first, under the same lock, and its error stops the write.
func (j *Journal) Append(record data.Record, guard func([]data.Record) error) error {
	return j.Where(everyRecord).Append(record, guard)
}

// Selection is a journal in which only some actions are seen.
type Selection struct {
	journal *Journal
	keep    func(*data.Record) bool
}

// Where selects the actions whose latest word keep accepts, which spares copying
// the others. Keep must not change the record, nor use the journal.
func (j *Journal) Where(keep func(*data.Record) bool) Selection {
	return Selection{journal: j, keep: keep}
}

// Read is Journal.Read for the selected actions. It lists every damaged line.
func (s Selection) Read() (Contents, error) {
	contents, _, err := s.journal.index.read(s.journal.path, s.keep)
	return contents, err
}

// Damaged lists the lines that cannot be read.
func (j *Journal) Damaged() ([]int, error) {
	contents, err := j.Where(noRecord).Read()
	return contents.Damaged, err
}

// Append is Journal.Append with a guard that sees only the selected actions.
func (s Selection) Append(record data.Record, guard func([]data.Record) error) error {
	j, keep := s.journal, s.keep
	if guard == nil {
		keep, guard = noRecord, func([]data.Record) error { return nil }
	}
	if err := os.MkdirAll(filepath.Dir(j.path), 0o700); err != nil {
		return unwritable(err)
	}
	// Reading first leaves only the newest lines to be read under the lock.
	if _, _, err := j.index.read(j.path, noRecord); err != nil {
		return err
	}
	unlock, err := j.lock()
	if err != nil {
		return err
	}
	defer unlock()
	contents, torn, err := j.index.read(j.path, keep)
	if err != nil {
		return err
	}
	if err := guard(contents.Records); err != nil {
		return err
	}
	return j.write(record, torn)
}

func (j *Journal) lock() (unlock func(), err error) {
	// An interrupt must not stop the result of an action from being written.
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	lock := flock.New(j.path+".lock", flock.SetPermissions(0o600))
	_, err = lock.TryLockContext(ctx, lockPoll)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("cannot write the journal: its lock, %s, was still in use after %s; "+
			"try again, and if that fails, look for a Headroom that is suspended or stuck", lock.Path(), lockWait)
	}
	if err != nil {
		return nil, unwritable(fmt.Errorf("lock %s: %w", lock.Path(), err))
	}
	return func() { logDiscarded("the journal could not be unlocked", lock.Unlock()) }, nil
}

// write appends a record, on a new line if the last one is torn.
func (j *Journal) write(record data.Record, torn bool) error {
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
