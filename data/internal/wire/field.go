package wire

import (
	"bytes"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/valyala/fastjson"
)

// either returns the first of two keys that is present. Google's tools write
// camelCase; its Python clients write snake_case.
func either(object *fastjson.Object, a, b string) *fastjson.Value {
	if value := object.Get(a); value != nil {
		return value
	}
	return object.Get(b)
}

// get follows a path of camelCase keys, each of which may also be in snake_case.
func get(value *fastjson.Value, path ...string) *fastjson.Value {
	for _, key := range path {
		next := value.Get(key)
		if next == nil && value != nil {
			next = value.Get(snakeCase(key))
		}
		value = next
	}
	return value
}

func snakeCase(key string) string {
	var snake strings.Builder
	for _, r := range key {
		if unicode.IsUpper(r) {
			snake.WriteByte('_')
		}
		snake.WriteRune(unicode.ToLower(r))
	}
	return snake.String()
}

func absent(value *fastjson.Value) bool {
	return value == nil || value.Type() == fastjson.TypeNull
}

// raw returns a string's content, or any other value as JSON.
func raw(value *fastjson.Value) []byte {
	switch {
	case absent(value):
		return nil
	case value.Type() == fastjson.TypeString:
		return value.GetStringBytes()
	}
	return value.MarshalTo(nil)
}

func text(value *fastjson.Value) string { return string(raw(value)) }

// word returns a value without the spaces that a spreadsheet leaves around it.
func word(value *fastjson.Value) []byte { return bytes.TrimSpace(raw(value)) }

// name shares one copy of a text that recurs, such as a workflow's name.
func (d *Decoder) name(b []byte) string {
	const most = 4096
	if shared, ok := d.names[string(b)]; ok || len(b) == 0 {
		return shared
	}
	if d.names == nil || len(d.names) > most {
		d.names = map[string]string{}
	}
	s := string(b)
	d.names[s] = s
	return s
}

// keyword returns the name of an enum's value, in capitals.
func (d *Decoder) keyword(value *fastjson.Value) string { return d.name(bytes.ToUpper(word(value))) }

// texts returns the items of an array.
func texts(array *fastjson.Value) (all []string) {
	for _, item := range array.GetArray() {
		all = append(all, text(item))
	}
	return all
}

func (d *Decoder) textMap(field string, value *fastjson.Value) map[string]string {
	object := d.object(field, value)
	if object == nil {
		return nil
	}
	all := map[string]string{}
	object.Visit(func(key []byte, item *fastjson.Value) { all[string(key)] = text(item) })
	return all
}

// count reads a whole number, which may be a string, and is zero if absent.
func (d *Decoder) count(field string, value *fastjson.Value) int {
	const most = 1e6
	digits := string(word(value))
	if digits == "" {
		return 0
	}
	n, err := strconv.Atoi(strings.TrimSuffix(digits, ".0"))
	if err != nil || n < 0 || n > most {
		d.fail(field, value, "a whole number up to a million")
		return 0
	}
	return n
}

// timeAt reads the time under a key. Cloud Run writes the epoch for one that is not set.
func (d *Decoder) timeAt(holder *fastjson.Value, key string) time.Time {
	value := get(holder, key)
	if string(word(value)) == "1970-01-01T00:00:00Z" {
		return time.Time{}
	}
	return d.instant(key, value)
}

// object returns a nested object, which a CSV or BigQuery may hold as text.
func (d *Decoder) object(field string, value *fastjson.Value) *fastjson.Object {
	if absent(value) {
		return nil
	}
	inner := value
	if value.Type() == fastjson.TypeString {
		inner, _ = fastjson.ParseBytes(value.GetStringBytes())
	}
	object := inner.GetObject()
	if object == nil {
		d.fail(field, value, "an object")
	}
	return object
}

func (d *Decoder) seconds(field string, value *fastjson.Value) (time.Duration, bool) {
	const longest = 1e9
	if absent(value) {
		return 0, false
	}
	seconds, err := value.Float64()
	if value.Type() == fastjson.TypeString {
		if len(word(value)) == 0 {
			return 0, false
		}
		seconds, err = strconv.ParseFloat(strings.TrimSuffix(string(word(value)), "s"), 64)
	}
	if err != nil || !(seconds > -longest && seconds < longest) {
		d.fail(field, value, "a number of seconds")
		return 0, false
	}
	return max(time.Duration(seconds*float64(time.Second)+0.5), 0), true
}

func (d *Decoder) flag(field string, value *fastjson.Value) bool {
	if absent(value) || value.Type() == fastjson.TypeFalse || len(word(value)) == 0 {
		return false
	}
	yes, err := strconv.ParseBool(string(word(value)))
	if err != nil {
		d.fail(field, value, "true or false")
	}
	return yes
}

var timeLayouts = []string{
	time.RFC3339Nano, "2006-01-02 15:04:05.999999999Z07:00", "2006-01-02 15:04:05.999999999 UTC",
	"2006-01-02T15:04:05.999999999Z0700", "2006-01-02 15:04:05.999999999Z07",
}

// instant reads a time with a zone, or the Unix seconds of Workflows' sys.now.
// A time without a zone is refused, since a guess would shift every ratio.
func (d *Decoder) instant(field string, value *fastjson.Value) time.Time {
	const firstYear, lastYear, firstUnix, lastUnix = 1971, 2200, 1e9, 7e9
	b := word(value)
	if len(b) == 0 {
		return time.Time{}
	}
	for _, layout := range timeLayouts {
		at, err := time.Parse(layout, string(b))
		if err == nil && at.Year() >= firstYear && at.Year() <= lastYear {
			return at.UTC()
		}
	}
	if unix, err := strconv.ParseFloat(string(b), 64); err == nil && unix > firstUnix && unix < lastUnix {
		return time.UnixMicro(int64(unix*1e6 + 0.5)).UTC()
	}
	d.fail(field, value, "an RFC 3339 time with a zone")
	return time.Time{}
}
