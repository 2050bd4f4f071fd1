// Package record holds the JSON shapes of the commands' results, which also give
// the CSV columns. Scripts rely on them: add fields at the end, and rename none.
// Times are RFC 3339 in UTC, durations are seconds, and what is not known is null.
package record

import (
	"time"

	"headroom/data"
)

func orNull[T comparable](value T) *T {
	var zero T
	return ifKnown(value, value != zero)
}

func ifKnown[T any](value T, known bool) *T {
	if !known {
		return nil
	}
	return &value
}

func instant(at time.Time) *string {
	if at.IsZero() {
		return nil
	}
	return new(at.UTC().Format(time.RFC3339Nano))
}

func seconds(d *time.Duration) *float64 {
	if d == nil {
		return nil
	}
	return new(d.Seconds())
}

func runID(run *data.Run) *string {
	if run == nil || run.Detached {
		return nil
	}
	return &run.ID
}
