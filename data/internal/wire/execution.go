package wire

import (
	"bytes"
	"strings"
	"time"

	"github.com/valyala/fastjson"

	"headroom/data"
)

func (d *Decoder) execution(object *fastjson.Object, ref data.WorkflowRef, id string) data.Execution {
	// The parts of the name would keep all of it in memory.
	e := data.Execution{ID: strings.Clone(id), Workflow: d.name([]byte(ref.Name)), Location: d.name([]byte(ref.Location))}
	e.State = d.state(object.Get("state"))
	e.Created = d.instant("createTime", either(object, "createTime", "create_time"))
	e.Start = d.instant("startTime", either(object, "startTime", "start_time"))
	e.End = d.instant("endTime", either(object, "endTime", "end_time"))
	if duration, ok := d.seconds("duration", object.Get("duration")); ok && e.End.IsZero() && e.State.Ended() && !e.Start.IsZero() {
		e.End = e.Start.Add(duration)
	}
	e.Revision = d.name(word(either(object, "workflowRevisionId", "workflow_revision_id")))
	e.Argument, e.Result = text(object.Get("argument")), text(object.Get("result"))
	e.HasResult = e.Result != ""
	e.HasArgument = e.Argument != ""
	if failure := object.Get("error"); failure.GetObject() != nil {
		e.ErrorPayload, e.ErrorContext = text(failure.Get("payload")), text(failure.Get("context"))
	} else {
		e.ErrorPayload = text(failure)
	}
	if status := d.object("status", object.Get("status")); status != nil {
		if steps := either(status, "currentSteps", "current_steps").GetArray(); len(steps) > 0 {
			e.Step = d.name(word(steps[len(steps)-1].Get("step")))
		}
	}
	if labels := d.object("labels", object.Get("labels")); labels != nil {
		e.RetryOf, e.LaunchID = string(word(labels.Get(data.LabelRetryOf))), string(word(labels.Get(data.LabelLaunch)))
	}
	return e
}

// states are the API's, at their numbers in its enum.
var states = []string{"STATE_UNSPECIFIED", "ACTIVE", "SUCCEEDED", "FAILED", "CANCELLED", "UNAVAILABLE", "QUEUED"}

// state lets a new word through, but not a known one that was cut off.
func (d *Decoder) state(value *fastjson.Value) data.State {
	name := d.name(bytes.ToUpper(word(value)))
	for number, state := range states {
		if len(name) == 1 && int(name[0]-'0') == number {
			return data.State(state)
		} else if name != "" && name != state && strings.HasPrefix(state, name) {
			d.fail("state", value, "a whole state")
		}
	}
	return data.State(name)
}

// system reads an executions_system payload.
func (d *Decoder) system(payload *fastjson.Object, at time.Time) *data.Execution {
	e := &data.Execution{State: d.state(payload.Get("state"))}
	if e.State == data.StateActive {
		e.Start = at
	} else if e.State.Ended() {
		e.End = at
	}
	if argument := payload.Get("start").Get("argument"); !absent(argument) {
		e.Argument, e.HasArgument = text(argument), true
	}
	if result := payload.Get("success").Get("result"); !absent(result) {
		e.Result, e.HasResult = text(result), true
	}
	if failure := payload.Get("failure"); !absent(failure) {
		e.ErrorContext = text(failure.Get("exception"))
		// The source reads "main.run_job, line: 88".
		source, _, _ := bytes.Cut(word(failure.Get("source")), []byte(","))
		e.Step = d.name(source[bytes.LastIndexByte(source, '.')+1:])
	}
	return e
}
