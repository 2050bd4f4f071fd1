package backend

import (
	"cmp"
	"context"
	"log/slog"
	"net/url"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"sync"

	"headroom/alerts/watch"
	"headroom/data"
	"headroom/data/journal"
	"headroom/ui/cli/internal/config"
)

// journalOf keeps each project's journal apart, and sandboxes' from them all.
func journalOf(s config.Settings) *journal.Journal {
	state := s.Env.StateFolder()
	switch {
	case state == "":
		return journal.At(os.DevNull) // it cannot be written, so no action happens
	case s.Demo:
		return journal.At(filepath.Join(state, "demo"))
	}
	parent := filepath.Join(state, "projects")
	if s.Endpoint != "" {
		parent = filepath.Join(state, "endpoint")
	}
	// Earlier releases named the folder after a project's number, if they were given that.
	byNumber := filepath.Join(parent, s.ProjectNumber)
	if _, err := os.Stat(byNumber); s.ProjectNumber != "" && err == nil {
		return journal.At(byNumber)
	}
	return journal.At(filepath.Join(parent, url.QueryEscape(s.Project)))
}

// readAhead has a long journal read while the board loads. Its next reader reports any error.
func readAhead(j *journal.Journal) (wait func()) {
	var reading sync.WaitGroup
	reading.Go(func() { _, _ = j.Damaged() })
	return reading.Wait
}

// operatorName is the name in the journal. It is a courtesy; Google's audit log
// is the proof.
func operatorName(s config.Settings, account string) string {
	if s.Demo {
		return "demo-user"
	}
	name := cmp.Or(account, s.Env.Gcloud("account"), loginName(s.Env))
	if s.Impersonate != "" {
		return name + " as " + s.Impersonate
	}
	return name
}

func loginName(env config.Environment) string {
	name := cmp.Or(env("USER"), env("USERNAME"))
	if current, err := user.Current(); name == "" && err == nil {
		name = current.Username
	}
	if host, err := os.Hostname(); err == nil {
		name += "@" + host
	}
	return name
}

// Records returns the window's actions, from the local journal and its mirror.
func (b *Backend) Records() ([]data.Record, error) {
	if !b.Live() {
		return b.Source.View().Records, nil
	}
	now := b.Source.Now()
	records, err := b.Actions.History.Records()
	return slices.DeleteFunc(records, func(r data.Record) bool {
		isLater := !b.Current() && r.Time.After(now)
		return isLater || now.Sub(r.Time) > b.Window && r.Until.Before(now)
	}), err
}

// Board judges the source now, with the acknowledgements of the local journal.
// If that cannot be read, the board is still good.
func (b *Backend) Board() (watch.Board, error) {
	records, err := b.Records()
	return b.Watcher.Board().WithRecords(records), err
}

// keepResultsCorrect journals the failures that late entries show, until it is stopped.
func (b *Backend) keepResultsCorrect(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	updates := b.Watcher.Subscribe(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		for range updates {
			if err := b.Actions.History.CorrectResults(ctx); err != nil {
				slog.WarnContext(ctx, "a launch's result could not be corrected", "error", err)
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}
