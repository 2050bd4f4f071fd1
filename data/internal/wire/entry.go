package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/valyala/fastjson"

	"headroom/data"
)

var groupedDigits = regexp.MustCompile(`^\d{1,3}\.\d{3}$`)

func (d *Decoder) entry(object *fastjson.Object) (e data.Entry, isEntry bool) {
	var payloadValue, plain, severity *fastjson.Value
	var logName []byte
	object.Visit(func(key []byte, value *fastjson.Value) {
		switch string(key) {
		case "timestamp":
			e.Time = d.instant("timestamp", value)
			return
		case "severity":
			severity = value
			return
		case "labels":
			d.labels(d.object("labels", value), &e)
			return
		case "insertId", "insert_id":
			e.InsertID = string(word(value))
		case "logName", "log_name":
			logName = word(value)
		case "jsonPayload", "json_payload":
			payloadValue = value
		case "textPayload", "text_payload":
			plain = value
		case "resource":
			if resource := d.object("resource", value); resource != nil {
				if labels := d.object("resource.labels", resource.Get("labels")); labels != nil {
					e.Workflow, e.Location = d.name(word(labels.Get("workflow_id"))), d.name(word(labels.Get("location")))
				}
			}
		default:
			return
		}
		isEntry = true
	})
	if isEntry && e.Time.IsZero() && d.problem == nil {
		d.problem = errors.New("a log entry without a timestamp")
	}
	payload := d.object("jsonPayload", payloadValue)
	switch {
	case payload == nil:
	case payload.Get("bp_metric") != nil:
		if e.Job = d.job(payload); e.Workflow == "" {
			e.Workflow = d.name(word(payload.Get("workflow")))
		}
	case bytes.HasSuffix(logName, []byte("executions_system")) || bytes.HasSuffix(word(payload.Get("@type")), []byte("ExecutionsSystemLog")):
		e.System = d.system(payload, e.Time)
	case bytes.HasSuffix(logName, []byte("/"+data.JournalLog)):
		// Anyone who may write logs can write here, so a bad record is only text.
		if record := new(data.Record); json.Unmarshal(payload.MarshalTo(nil), record) == nil && record.ID != "" {
			e.Record = record
		}
	}
	if d.Text {
		e.Severity = cmp.Or(d.name(bytes.ToUpper(word(severity))), "DEFAULT")
		e.Text = cmp.Or(text(plain), describe(&e, payload))
	}
	return e, isEntry
}

func (d *Decoder) labels(labels *fastjson.Object, e *data.Entry) {
	labels.Visit(func(key []byte, value *fastjson.Value) {
		switch string(key) {
		case "execution_id", "workflows.googleapis.com/execution_id", "workflows_googleapis_com_execution_id": // the last is BigQuery's
			e.ExecutionID = cmp.Or(e.ExecutionID, string(word(value)))
		case "run.googleapis.com/execution_name":
			e.CloudExecution = string(word(value))
		}
	})
}

// job reads a job event, or returns nil for any other bp_metric.
func (d *Decoder) job(payload *fastjson.Object) *data.JobEvent {
	metric := word(payload.Get("bp_metric"))
	maintenance, exhausted := string(metric) == "maintenance_job", string(metric) == "job_retry_exhausted"
	if !maintenance && !exhausted && string(metric) != "job_invocation" {
		return nil
	}
	job := &data.JobEvent{}
	var event, status []byte
	payload.Visit(func(key []byte, value *fastjson.Value) {
		switch string(key) {
		case "event":
			event = bytes.ToLower(word(value))
		case "status":
			status = word(value)
		case "job":
			job.Name = d.name(word(value))
		case "scene_id":
			job.Scene = string(word(value))
		case "bundle_tier":
			job.Tier = d.name(word(value))
		case "scene_complexity":
			job.Complexity = d.name(word(value))
		case "timeout_seconds":
			if job.Timeout, _ = d.seconds("timeout_seconds", value); groupedDigits.Match(value.GetStringBytes()) {
				d.fail("timeout_seconds", value, "plain seconds: its point may group thousands")
			}
		case "duration_seconds":
			job.Duration, job.HasDuration = d.seconds("duration_seconds", value)
		case "timed_out":
			job.TimedOut = d.flag("timed_out", value)
		case "start_time":
			job.Start = d.instant("start_time", value)
		case "error":
			job.Error = text(value)
		case "execution_name", "execution":
			if name := word(value); len(name) > 0 {
				job.CloudExecution = path.Base(string(name))
			}
		}
	})
	complete := string(event) == "complete"
	switch {
	case exhausted:
		job.State = data.JobExhausted
	case string(event) == "start":
		job.State, job.Duration, job.HasDuration = data.JobRunning, 0, false
	case complete && (maintenance || bytes.EqualFold(status, []byte("SUCCEEDED"))):
		job.State = data.JobSucceeded
	case complete && bytes.EqualFold(status, []byte("SUBMITTED")):
		job.State = data.JobSubmitted
	case complete && job.TimedOut && bytes.EqualFold(status, []byte("FAILED")), string(event) == "timeout":
		job.State = data.JobTimedOut
	case complete, string(event) == "failed":
		job.State = data.JobFailed
	default:
		d.problem = cmp.Or(d.problem, fmt.Errorf("a %s entry whose event is %.40q, not start or complete", metric, event))
	}
	if job.Name == "" {
		d.problem = cmp.Or(d.problem, fmt.Errorf("a %s entry that names no job", metric))
	}
	return job
}

// describe words a structured entry as a line of a log.
func describe(e *data.Entry, payload *fastjson.Object) string {
	switch {
	case payload == nil:
		return ""
	case e.Job != nil && e.Job.State == data.JobRunning:
		return e.Job.Name + " started"
	case e.Job != nil:
		return strings.TrimSuffix(fmt.Sprintf("%s %s: %s", e.Job.Name, e.Job.State, e.Job.Error), ": ")
	case e.System != nil:
		return strings.TrimSpace(fmt.Sprintf("execution %s %s", e.System.State, e.System.Result+e.System.ErrorContext))
	}
	return cmp.Or(text(payload.Get("message")), payload.String())
}
