package export

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"headroom/data"
	"headroom/policy"
)

// coverage is what the files held, before --at and --location chose from it. It
// explains a board that is empty for a reason other than calm.
type coverage struct {
	entries, jobEvents int
	oldest, newest     time.Time
	locations          map[string]bool
	// morePages tells of each REST reply whether another page follows it.
	morePages []bool
}

func (c *coverage) addTime(at time.Time) {
	if at.After(c.newest) {
		c.newest = at
	}
	if !at.IsZero() && (c.oldest.IsZero() || at.Before(c.oldest)) {
		c.oldest = at
	}
}

func (c *coverage) addLocation(location string) {
	if location != "" && !c.locations[location] {
		c.locations[location] = true
	}
}

// whyRunsMayBeMissing is empty unless the files or the flags look like a slip.
func (c *coverage) whyRunsMayBeMissing(options Options, board *data.Snapshot) string {
	for _, location := range options.Locations {
		if len(c.locations) > 0 && !c.locations[location] {
			held := strings.Join(slices.Sorted(maps.Keys(c.locations)), ", ")
			return fmt.Sprintf("The files hold nothing in %s, only in %s: check --location", location, held)
		}
	}
	if len(c.morePages) > 0 && !slices.Contains(c.morePages, false) {
		return "Every REST reply in the files has a nextPageToken, so later pages are missing"
	}
	if saysAnything(board) {
		return ""
	}
	return c.whyNothingIsShown(options)
}

// saysAnything reports whether any run has a state or a job.
func saysAnything(board *data.Snapshot) bool {
	for run := range board.All() {
		if run.State != data.StateUnknown || len(run.Jobs) > 0 {
			return true
		}
	}
	return false
}

func (c *coverage) whyNothingIsShown(options Options) string {
	stamp := func(at time.Time) string { return at.UTC().Format(time.RFC3339) }
	switch {
	case !options.At.IsZero() && options.At.Before(c.oldest):
		return fmt.Sprintf("--at %s is before everything in the files, which begin at %s", stamp(options.At), stamp(c.oldest))
	case options.Since > 0 && !c.newest.IsZero() && options.At.Add(-options.Since).After(c.newest):
		return fmt.Sprintf("The files hold no run in the %s before %s: they end at %s",
			policy.FormatDuration(options.Since), stamp(options.At), stamp(c.newest))
	case c.entries == 1:
		return "The files hold 1 log entry, but no run's state and no job. " + headerAdvice
	case c.entries > 1:
		return fmt.Sprintf("The files hold %d log entries, but no run's state and no job. %s", c.entries, headerAdvice)
	}
	return "The files hold no run and no job"
}

const headerAdvice = "A CSV needs Google's own headers, such as labels.execution_id and jsonPayload.bp_metric"
