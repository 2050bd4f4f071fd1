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
	store    *data.Store
	archive  *Archive
	coverage coverage
}

// Read reads files, folders of files, and "-" for standard input.
func Read(ctx context.Context, p *policy.Policy, paths []string, options Options) (*Archive, error) {
	inputs, err := expand(paths)
	if err != nil {
		return nil, err
	}
	r := &reader{Options: options, store: data.NewStore(p), archive: &Archive{}}
	r.coverage.locations = map[string]bool{}
	if err := r.decode(ctx, inputs); err != nil {
		return nil, err
	}
	skipped, err := r.account(inputs)
	if err != nil {
		return nil, err
	}
	r.archive.at = cmp.Or(options.At, r.coverage.newest, time.Now())
	r.archive.view = r.view(skipped)
	return r.archive, nil
}

// view is the board, with what the files leave out of it.
func (r *reader) view(skipped int) data.View {
	at := r.archive.at
	if r.Since > 0 {
		r.store.KeepSince(at.Add(-r.Since))
	}
	board := r.store.Snapshot()
	view := data.View{
		Snapshot:   board,
		Window:     r.Since,
		Runs:       data.Health{At: at, Note: r.coverage.whyRunsMayBeMissing(r.Options, board)},
		Logs:       data.Health{At: at, Absent: r.coverage.jobEvents == 0},
		CloudRun:   data.Health{Err: notExported("Cloud Run")},
		Monitoring: data.Health{Err: notExported("Cloud Monitoring")},
	}
	if skipped > 0 {
		view.Runs.Err = fmt.Errorf("damaged records were skipped: %d, the first at %s", skipped, r.archive.Warnings[0])
	}
	if view.Logs.Absent {
		view.Logs.Note = "The files hold no job entry (jsonPayload.bp_metric), so runs are judged by their own time alone"
	}
	return view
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
	c.input.emptyPage = c.input.emptyPage || c.emptyPage
	r.coverage.morePages = append(r.coverage.morePages, c.replies...)
	for i := range c.batch.Entries {
		r.takeEntry(&c.batch.Entries[i])
	}
	for _, execution := range c.batch.Executions {
		r.takeExecution(execution)
	}
}

func (r *reader) takeEntry(entry *data.Entry) {
	r.coverage.entries++
	if entry.Job != nil {
		r.coverage.jobEvents++
	}
	r.coverage.addTime(entry.Time)
	r.coverage.addLocation(entry.Location)
	if r.later(entry.Time) || r.elsewhere(entry.Location) {
		return
	}
	r.store.AddEntry(entry)
	if r.KeepLines {
		line := *entry
		line.Job, line.System = nil, nil
		r.archive.lines = append(r.archive.lines, line)
	}
}

func (r *reader) takeExecution(execution data.Execution) {
	r.coverage.addTime(execution.Start)
	r.coverage.addTime(execution.End)
	r.coverage.addLocation(execution.Location)
	existed := true
	if !r.At.IsZero() {
		execution, existed = execution.AsOf(r.At)
	}
	if existed && !r.elsewhere(execution.Location) {
		r.store.AddExecution(&execution, time.Time{})
	}
}

// later reports whether something has not happened yet at the moment to show.
func (r *reader) later(at time.Time) bool { return !r.At.IsZero() && at.After(r.At) }

func (r *reader) elsewhere(location string) bool {
	return len(r.Locations) > 0 && location != "" && !slices.Contains(r.Locations, location)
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
