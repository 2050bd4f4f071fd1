// Package wire reads log entries and executions in Google's JSON form. Exports
// and live data both pass through it, so they cannot be read differently.
package wire

import (
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/valyala/fastjson"

	"headroom/data"
)

// errUnknownShape says that a value is neither a log entry nor an execution.
var errUnknownShape = errors.New("neither a log entry nor an execution")

// Batch is what was decoded.
type Batch struct {
	Entries    []data.Entry
	Executions []data.Execution
	// Lists counts the arrays and REST replies, which may rightly be empty.
	Lists int
}

// Decoder reads one value at a time. It is not safe for concurrent use.
type Decoder struct {
	// Text fills each entry's Text and Severity, which only logs need.
	Text bool

	parser fastjson.Parser
	names  map[string]string
	// problem is the first bad field of the value being read.
	problem error
}

// Decode appends what raw holds to a batch: one record, an array of them or a
// REST reply. It returns an error for each record that it had to leave out.
func (d *Decoder) Decode(raw []byte, into *Batch) []error {
	if !utf8.Valid(raw) {
		return []error{errors.New("not UTF-8 text: save the file as UTF-8")}
	}
	value, err := d.parser.ParseBytes(raw)
	if err != nil {
		return []error{errors.New("not valid JSON")}
	}
	return d.value(value, into)
}

func (d *Decoder) value(value *fastjson.Value, into *Batch) (problems []error) {
	list := value
	if object, err := value.Object(); err == nil {
		if list = either(object, "entries", "executions"); list == nil {
			if err := d.record(object, into); err != nil {
				return []error{err}
			}
			return nil
		}
	}
	items, err := list.Array()
	if err != nil {
		return []error{errUnknownShape}
	}
	into.Lists++
	for _, item := range items {
		problems = append(problems, d.value(item, into)...)
	}
	return problems
}

func (d *Decoder) record(object *fastjson.Object, into *Batch) error {
	d.problem = nil
	if ref, id, ok := data.ParseName(string(object.Get("name").GetStringBytes())); ok {
		if execution := d.execution(object, ref, id); d.problem == nil {
			into.Executions = append(into.Executions, execution)
		}
		return d.problem
	}
	entry, isEntry := d.entry(object)
	switch {
	case isEntry && d.problem == nil:
		into.Entries = append(into.Entries, entry)
	case !isEntry && object.Len() == 1 && object.Get("nextPageToken") != nil:
		into.Lists++
	case !isEntry:
		return errUnknownShape
	}
	return d.problem
}

func (d *Decoder) fail(field string, value *fastjson.Value, want string) {
	if d.problem == nil {
		d.problem = fmt.Errorf("%s is %.60s, not %s", field, value.String(), want)
	}
}
