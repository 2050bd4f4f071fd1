package data

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"headroom/policy"
)

// Launch is one step that a workflow may retry, from its step entries.
type Launch struct {
	Step       string
	Began      time.Time
	InProgress bool
	Attempts   []Attempt
}

// Attempt is one try of a launch.
type Attempt struct {
	At    time.Time
	Error string
}

// Retries counts the attempts after the first.
func (l Launch) Retries() int { return max(len(l.Attempts)-1, 0) }

// Marker is a .failed object.
type Marker struct {
	Object
	Job, Code, Message, FailedStep string
	Written                        time.Time
	// Writer is the execution that wrote it, where it says.
	Writer string
	// Stale is set if the marker is not this run's.
	Stale bool
}

// MarkerPaths lists where a run's failure markers would be.
func MarkerPaths(p *policy.Policy, run *Run) ([]string, error) {
	pipeline, _ := p.Pipeline(run.Workflow)
	var templates []string
	for _, stage := range pipeline.Stages {
		reached := slices.ContainsFunc(run.Jobs, func(job Job) bool { return job.Stage == stage.Name })
		if len(run.Jobs) > 0 && !reached {
			continue
		}
		if stage.Outputs != "" {
			templates = append(templates, stage.Outputs+p.Storage.FailedMarker)
		}
		templates = append(templates, p.Storage.ScenePrefix+"{scene}/"+stage.Job+"/"+p.Storage.FailedMarker)
		templates = append(templates, stage.Markers...)
	}
	var paths []string
	unknown := errors.New("the policy names no outputs for this pipeline")
	for _, template := range templates {
		if path, err := Argument(run.Argument).Path(template, run.Scene); err != nil {
			unknown = err
		} else if !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	if len(paths) == 0 {
		return nil, unknown
	}
	return paths, nil
}

// ParseMarker reads a failure marker in any of the shapes that workflows and
// jobs write, and judges whether it is the run's own.
func ParseMarker(object Object, body string, run *Run) Marker {
	const idLength, slack = 36, time.Minute
	m := Marker{Object: object, Written: object.Updated}
	document := gjson.Parse(body)
	if !document.IsObject() {
		m.Message = oneLine(body)
	}
	m.Job, m.Code = document.Get("job_name").Str, document.Get("error.code").String()
	m.Message = cmp.Or(m.Message, oneLine(document.Get("error.message").Str), oneLine(document.Get("error").Str), "no message")
	m.FailedStep = document.Get("context.failed_step").Str
	// context.execution_id is sometimes Cloud Run's name for its own execution.
	if m.Writer = document.Get("context.workflow_execution_id").Str; m.Writer == "" {
		if id := document.Get("context.execution_id").Str; len(id) == idLength && id[8] == '-' && id[13] == '-' {
			m.Writer = id
		}
	}
	for _, layout := range []string{time.RFC3339Nano, "2006-01-02T15:04:05.999999999"} {
		if at, err := time.Parse(layout, document.Get("timestamp").Str); err == nil {
			m.Written = at
		}
	}
	if m.Writer != "" {
		m.Stale = m.Writer != run.ID
	} else {
		// A job's timestamp has no zone, so Storage's own is the safer one.
		at := cmp.Or(object.Updated, m.Written)
		m.Stale = at.Before(run.Began()) || run.Over() && at.After(run.Latest().Add(slack))
	}
	return m
}

// Lines is a run's log, oldest first.
type Lines struct {
	Entries []Entry
	// CloudExecutions are the Cloud Run executions whose lines are included.
	CloudExecutions []string
	// Notes say what is left out, and why.
	Notes []string
}

// Add merges entries in, without duplicates, and returns those that were new.
func (l *Lines) Add(entries []Entry) (added []Entry) {
	order := func(a, b Entry) int {
		return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.InsertID, b.InsertID), cmp.Compare(a.Text, b.Text))
	}
	for _, entry := range slices.SortedFunc(slices.Values(entries), order) {
		if at, held := slices.BinarySearchFunc(l.Entries, entry, order); !held {
			l.Entries, added = slices.Insert(l.Entries, at, entry), append(added, entry)
		}
	}
	return added
}

// Severities are Logging's, in rising order.
func Severities() []string {
	return []string{"DEFAULT", "DEBUG", "INFO", "NOTICE", "WARNING", "ERROR", "CRITICAL", "ALERT", "EMERGENCY"}
}

// AtLeast reports whether the entry is as severe as the given severity.
func (e *Entry) AtLeast(severity string) bool {
	all := Severities()
	return max(slices.Index(all, e.Severity), 0) >= slices.Index(all, severity)
}
