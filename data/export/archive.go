// Package export reads executions and log entries from files. One decoder
// peels three layers in turn: compression, text encoding and framing.
package export

import (
	"context"
	"fmt"
	"slices"
	"time"

	"headroom/data"
)

// Archive is the board that a set of files gives. It offers the same methods
// as a live feed, so that the console and the commands need not tell them apart.
type Archive struct {
	// Warnings name what was skipped, by file and line.
	Warnings []string

	view  data.View
	at    time.Time
	lines []data.Entry
}

// View returns the board.
func (a *Archive) View() data.View { return a.view }

// Now is the moment at which the board is judged.
func (a *Archive) Now() time.Time { return a.at }

// Changed never fires.
func (a *Archive) Changed() <-chan struct{} { return nil }

// Refresh does nothing: files are read once.
func (a *Archive) Refresh() {}

// Logs returns the lines that the files hold of a run and its Cloud Run jobs.
func (a *Archive) Logs(_ context.Context, run *data.Run) (data.Lines, error) {
	var lines data.Lines
	for _, job := range run.Jobs {
		if job.CloudExecution != "" {
			lines.CloudExecutions = append(lines.CloudExecutions, job.CloudExecution)
		}
	}
	var own []data.Entry
	for _, entry := range a.lines {
		if entry.ExecutionID == run.ID || slices.Contains(lines.CloudExecutions, entry.CloudExecution) {
			own = append(own, entry)
		}
	}
	lines.Add(own)
	if unnamed := len(run.Jobs) - len(lines.CloudExecutions); unnamed > 0 {
		lines.Notes = append(lines.Notes, fmt.Sprintf("Jobs that name no Cloud Run execution have no lines of their own here: %d", unnamed))
	}
	return lines, nil
}

// FollowLogs returns a closed channel: files do not grow.
func (a *Archive) FollowLogs(context.Context, *data.Run, data.Lines) <-chan []data.Entry {
	none := make(chan []data.Entry)
	close(none)
	return none
}

// Markers fails: they are in Cloud Storage.
func (a *Archive) Markers(context.Context, *data.Run) ([]data.Marker, error) {
	return nil, notExported("Cloud Storage")
}

// Launches fails: they come from step entries.
func (a *Archive) Launches(context.Context, *data.Run) ([]data.Launch, error) {
	return nil, notExported("Step entries")
}

// Metrics fails: they are in Cloud Monitoring.
func (a *Archive) Metrics(context.Context, time.Duration) (data.Metrics, error) {
	return data.Metrics{}, notExported("Cloud Monitoring")
}

// AlertConditions fails: they are in Cloud Monitoring.
func (a *Archive) AlertConditions(context.Context) ([]data.AlertCondition, error) {
	return nil, notExported("Cloud Monitoring")
}

func notExported(service string) error {
	return &data.Fault{Kind: data.Unsupported, Service: service, Message: "not part of an export", Remedy: "Use --project to read it live"}
}
