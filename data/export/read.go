package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"headroom/data"
	"headroom/policy"
)

const (
	mostWarnings = 50
	expected     = "expected executions or log entries, as `gcloud workflows executions list` and `gcloud logging read` print them in JSON, YAML or CSV"
)

// Options says how to read files.
type Options struct {
	// At is the moment to show; zero is the newest moment in the files.
	At time.Time
	// Since is how far back from At to look; zero is without limit.
	Since time.Duration
	// Locations, if any, are the only ones kept.
	Locations []string
	// KeepLines keeps every entry's text, for Archive.Logs.
	KeepLines bool
	Stdin     io.Reader
}

// input is one file, and what came of it.
type input struct {
	name string
	// named is set if the user named the file, and not just its folder.
	named, emptyPage bool
	usable, broken   int
	problems         []problem
}

type problem struct {
	line int
	err  error
}

type reader struct {
	Options
	store     *data.Store
	archive   *Archive
	newest    time.Time
	jobEvents int
	replies   []bool
}

// Read reads files, folders of files, and "-" for standard input.
func Read(ctx context.Context, p *policy.Policy, paths []string, options Options) (*Archive, error) {
	inputs, err := expand(paths)
	if err != nil {
		return nil, err
	}
	r := &reader{Options: options, store: data.NewStore(p), archive: &Archive{}}
	if err := r.decode(ctx, inputs); err != nil {
		return nil, err
	}
	skipped, err := r.account(inputs)
	if err != nil {
		return nil, err
	}
	a := r.archive
	if a.at = options.At; a.at.IsZero() {
		a.at = cmp.Or(r.newest, time.Now())
	}
	if options.Since > 0 {
		r.store.KeepSince(a.at.Add(-options.Since))
	}
	a.view = data.View{Snapshot: r.store.Snapshot(), Window: options.Since}
	a.view.Runs.At, a.view.Logs.At = a.at, a.at
	a.view.CloudRun.Err, a.view.Monitoring.Err = notExported("Cloud Run"), notExported("Cloud Monitoring")
	if skipped > 0 {
		a.view.Runs.Err = fmt.Errorf("damaged records were skipped: %d, the first at %s", skipped, a.Warnings[0])
	}
	if r.jobEvents == 0 {
		a.view.Logs.Note = "The files hold no job entry (jsonPayload.bp_metric), so runs are judged by their own time alone"
	}
	if len(r.replies) > 0 && !slices.Contains(r.replies, false) {
		a.view.Runs.Note = "Every REST reply in the files has a nextPageToken, so later pages are missing"
	}
	return a, nil
}

func expand(paths []string) ([]*input, error) {
	var inputs []*input
	for _, path := range paths {
		if slices.ContainsFunc(inputs, func(in *input) bool { return in.name == path }) {
			continue
		}
		info, err := os.Stat(path)
		if path != "-" && err != nil {
			return nil, fmt.Errorf("cannot read %s: %w; check the path after --from", path, errors.Unwrap(err))
		} else if path == "-" || !info.IsDir() {
			inputs = append(inputs, &input{name: path, named: true})
			continue
		}
		before := len(inputs)
		err = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
			switch hidden := name != "." && strings.HasPrefix(filepath.Base(name), "."); {
			case err != nil:
				return fmt.Errorf("cannot read %s: %w", path, err)
			case hidden && entry.IsDir():
				return fs.SkipDir
			case !hidden && (entry.Type().IsRegular() || entry.Type() == fs.ModeSymlink):
				inputs = append(inputs, &input{name: filepath.Join(path, name)})
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		if len(inputs) == before {
			return nil, fmt.Errorf("%s is a folder with no files: %s", path, expected)
		}
	}
	return inputs, nil
}

// take folds one decoded chunk into the store.
func (r *reader) take(c *chunk) {
	c.input.usable += len(c.batch.Entries) + len(c.batch.Executions) + c.batch.Lists
	c.input.broken += len(c.problems)
	if len(c.input.problems) < mostWarnings {
		c.input.problems = append(c.input.problems, c.problems...)
	}
	r.replies, c.input.emptyPage = append(r.replies, c.replies...), c.input.emptyPage || c.emptyPage
	for i := range c.batch.Entries {
		entry := &c.batch.Entries[i]
		if entry.Job != nil {
			r.jobEvents++
		}
		if r.note(entry.Time); !r.At.IsZero() && entry.Time.After(r.At) || r.elsewhere(entry.Location) {
			continue
		}
		r.store.AddEntry(entry)
		if r.KeepLines {
			line := *entry
			line.Job, line.System = nil, nil
			r.archive.lines = append(r.archive.lines, line)
		}
	}
	for _, execution := range c.batch.Executions {
		r.note(execution.Start)
		r.note(execution.End)
		existed := true
		if !r.At.IsZero() {
			execution, existed = execution.AsOf(r.At)
		}
		if existed && !r.elsewhere(execution.Location) {
			r.store.AddExecution(&execution, time.Time{})
		}
	}
}

func (r *reader) elsewhere(location string) bool {
	return len(r.Locations) > 0 && location != "" && !slices.Contains(r.Locations, location)
}

func (r *reader) note(at time.Time) {
	if at.After(r.newest) {
		r.newest = at
	}
}

// account refuses a file that gave nothing, and words the other problems.
func (r *reader) account(inputs []*input) (skipped int, err error) {
	anyUsable := slices.ContainsFunc(inputs, func(in *input) bool { return in.usable > 0 })
	for _, in := range inputs {
		name := in.name
		if name == "-" {
			name = "standard input"
		}
		slices.SortStableFunc(in.problems, func(a, b problem) int { return cmp.Compare(a.line, b.line) })
		if in.usable == 0 && (in.named && (!in.emptyPage || in.broken > 0) || !anyUsable) {
			if len(in.problems) == 0 {
				return 0, fmt.Errorf("%s is empty: %s", name, expected)
			}
			return 0, fmt.Errorf("%s has nothing usable (line %d: %w): %s", name, in.problems[0].line, in.problems[0].err, expected)
		}
		skipped += in.broken
		for _, p := range in.problems {
			if len(r.archive.Warnings) < mostWarnings {
				r.archive.Warnings = append(r.archive.Warnings, fmt.Sprintf("%s:%d: %v", name, p.line, p.err))
			}
		}
	}
	if more := skipped - len(r.archive.Warnings); more > 0 {
		r.archive.Warnings = append(r.archive.Warnings, fmt.Sprintf("and %d more", more))
	}
	return skipped, nil
}
