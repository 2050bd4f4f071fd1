package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/valyala/fastjson"

	"headroom/data"
)

var errNoTimestamp = errors.New("a log entry without a timestamp")

// EntryFields are the parts of an object that a log entry has.
type EntryFields struct {
	timestamp, severity, labels       *fastjson.Value
	insertID, LogName, resource       *fastjson.Value
	structuredPayload, TextualPayload *fastjson.Value
	AuditPayload                      *fastjson.Value
}

// entryFieldsOf passes over the keys once, which matters in a large export.
func entryFieldsOf(object *fastjson.Object) (f EntryFields) {
	object.Visit(func(key []byte, value *fastjson.Value) {
		switch string(key) {
		case "timestamp":
			f.timestamp = value
		case "severity":
			f.severity = value
		case "labels":
			f.labels = value
		case "insertId", "insert_id":
			f.insertID = value
		case "logName", "log_name":
			f.LogName = value
		case "resource":
			f.resource = value
		case "jsonPayload", "json_payload":
			f.structuredPayload = value
		case "textPayload", "text_payload":
			f.TextualPayload = value
		case "protoPayload", "proto_payload":
			f.AuditPayload = value
		}
	})
	return f
}

// isEntry goes by the fields that nothing else has.
func (f *EntryFields) isEntry() bool {
	return cmp.Or(f.insertID, f.LogName, f.resource, f.structuredPayload, f.TextualPayload, f.AuditPayload) != nil
}

func (d *Decoder) entry(value *fastjson.Value, fields *EntryFields) data.Entry {
	e := data.Entry{Time: d.Instant("timestamp", fields.timestamp), InsertID: string(Word(fields.insertID))}
	if e.Time.IsZero() {
		d.Refuse(errNoTimestamp)
	}
	revision := d.entryLabels(d.Object("labels", fields.labels), &e)
	d.monitoredResource(d.Object("resource", fields.resource), &e)
	if e.Workflow == "" {
		e.Writer = d.writer(value, fields)
	}
	payload, logName := d.Object("jsonPayload", fields.structuredPayload), Word(fields.LogName)
	switch {
	case payload == nil && d.Verdicts:
		e = d.withVerdict(e, *fields)
	case payload == nil:
	case payload.Get("bp_metric") != nil:
		e.Job = d.job(payload)
		if e.Workflow == "" {
			e.Workflow = d.Intern(Word(payload.Get("workflow")))
		}
	case isSystemEntry(logName, payload):
		e.System = d.system(payload, e.Time)
		e.System.Revision = d.Intern(Word(revision))
	case bytes.HasSuffix(logName, []byte("/"+data.JournalLog)):
		e.Record = journalRecord(payload)
	}
	if d.Text {
		e.Platform = bytes.Contains(logName, []byte("/cloudaudit.")) || IsSystemLog(logName)
		e.Severity = cmp.Or(d.Keyword(fields.severity), "DEFAULT")
		e.Text = cmp.Or(TextOf(fields.TextualPayload), describe(&e, payload), describeAudit(fields.AuditPayload))
	}
	return e
}

func isSystemEntry(logName []byte, payload *fastjson.Object) bool {
	return bytes.HasSuffix(logName, []byte("executions_system")) ||
		bytes.HasSuffix(Word(payload.Get("@type")), []byte("ExecutionsSystemLog"))
}

// journalRecord is nil for a bad record, which is then only text: anyone who may
// write logs can write one.
func journalRecord(payload *fastjson.Object) *data.Record {
	var record data.Record
	err := json.Unmarshal(payload.MarshalTo(nil), &record)
	if err != nil || record.ID == "" {
		return nil
	}
	return &record
}

// entryLabels fills in the entry's run, and returns that run's revision. The
// keys with only underscores are BigQuery's.
func (d *Decoder) entryLabels(labels *fastjson.Object, e *data.Entry) (revision *fastjson.Value) {
	labels.Visit(func(key []byte, value *fastjson.Value) {
		switch string(key) {
		case "execution_id", "workflows.googleapis.com/execution_id", "workflows_googleapis_com_execution_id":
			e.ExecutionID = cmp.Or(e.ExecutionID, string(Word(value)))
		case "revision_id", "workflows.googleapis.com/revision_id", "workflows_googleapis_com_revision_id":
			revision = value
		}
	})
	return revision
}

func (d *Decoder) monitoredResource(resource *fastjson.Object, e *data.Entry) {
	if resource == nil {
		return
	}
	d.Object("resource.labels", resource.Get("labels")).Visit(func(key []byte, value *fastjson.Value) {
		switch string(key) {
		case "workflow_id":
			e.Workflow = d.Intern(Word(value))
		case "location":
			e.Location = d.Intern(Word(value))
		}
	})
}

// writer finds the resource that wrote an entry. A table may leave out its type.
func (d *Decoder) writer(entry *fastjson.Value, fields *EntryFields) data.Writer {
	kind := Word(fields.resource.Get("type"))
	for _, format := range d.Formats {
		for _, log := range format.Provider.Logs {
			if len(kind) > 0 && string(kind) != log.Type {
				continue
			}
			if name := Word(fieldOf(entry, log.Field)); len(name) > 0 {
				return data.Writer{Provider: format.Provider, Name: d.Intern(name)}
			}
		}
	}
	return data.Writer{}
}

// fieldOf follows a path through an entry, of which a table may hold an object as text.
func fieldOf(value *fastjson.Value, path []string) *fastjson.Value {
	for _, key := range path {
		if value != nil && value.Type() == fastjson.TypeString {
			value, _ = fastjson.ParseBytes(value.GetStringBytes())
		}
		next := Get(value, key)
		if next == nil && value != nil {
			next = value.Get(asColumn.Replace(key))
		}
		value = next
	}
	return value
}

// asColumn spells a label's key as BigQuery does.
var asColumn = strings.NewReplacer(".", "_", "/", "_", "-", "_")

// withVerdict takes copies, or every entry and its fields would be put on the heap.
func (d *Decoder) withVerdict(e data.Entry, fields EntryFields) data.Entry {
	for _, format := range d.Formats {
		if e.Verdict == nil && format.Verdict != nil {
			e.Verdict = format.Verdict(d, &e, &fields)
		}
	}
	return e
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
	return cmp.Or(TextOf(payload.Get("message")), payload.String())
}

// describeAudit words an audit entry as a line of a log.
func describeAudit(payload *fastjson.Value) string {
	if message := TextOf(payload.Get("status", "message")); message != "" {
		return message
	}
	return TextOf(Get(payload, "methodName"))
}

// IsSystemLog reports whether a log is the one in which a service tells of its containers.
func IsSystemLog(name []byte) bool {
	return bytes.HasSuffix(name, []byte("varlog%2Fsystem")) || bytes.HasSuffix(name, []byte("varlog/system"))
}
