// Package expr parses Workflows expressions, and evaluates them over values
// that may be known only in part.
package expr

import (
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Kind is the type of a value.
type Kind uint8

// The kinds. Raised stands for an expression that is sure to raise an error.
const (
	Unknown Kind = iota
	Null
	Bool
	Int
	Double
	String
	List
	Map
	Raised
)

// Gap stands in a string for a part that is not known.
const Gap = "\x00"

// Stamp says whether a value holds the run's id.
type Stamp uint8

// The stamps, in rising order.
const (
	Unstamped Stamp = iota
	MaybeStamped
	Stamped
)

// A value past these bounds is unknown, so that doubling one again and again stays cheap.
const (
	maxWeight    = 20_000
	maxPaths     = 16
	maxPathBytes = 512
	maxJSONDepth = 32
)

// Value is what is known of a value. It is never changed once made.
type Value struct {
	Kind   Kind
	Bool   bool
	Stamp  Stamp
	Number float64
	Text   string
	Items  []Value
	Fields map[string]Value
	// Paths are the fields of an unknown argument that the value comes from.
	// The empty path is the argument itself.
	Paths []string

	nested int // the weight of Items and Fields
}

// Text returns a string.
func Text(text string) Value { return Value{Kind: String, Text: text}.bounded() }

// Boolean returns true or false.
func Boolean(b bool) Value { return Value{Kind: Bool, Bool: b} }

// ListOf returns a list.
func ListOf(items ...Value) Value {
	list := Value{Kind: List, Items: items}
	for _, item := range items {
		list.hold(item)
	}
	return list.bounded()
}

// MapOf returns a map.
func MapOf(fields map[string]Value) Value {
	m := Value{Kind: Map, Fields: fields}
	for _, field := range fields {
		m.hold(field)
	}
	return m.bounded()
}

func (v *Value) hold(part Value) {
	v.nested += part.Weight()
	v.Stamp = max(v.Stamp, part.Stamp)
}

// Weight is roughly the work of going through the whole value.
func (v Value) Weight() int { return 1 + v.nested + len(v.Text)/16 }

func (v Value) bounded() Value {
	if v.Weight() > maxWeight {
		return unknownFrom(v)
	}
	return v
}

// FromJSON returns the value of a JSON text, which is unknown if the text is not JSON.
func FromJSON(text string) Value {
	if len(text) > 16*maxWeight || !gjson.Valid(text) {
		return Value{}
	}
	return fromJSON(gjson.Parse(text), 0)
}

func fromJSON(json gjson.Result, depth int) Value {
	switch {
	case depth > maxJSONDepth:
		return Value{}
	case json.IsObject():
		fields := map[string]Value{}
		for key, field := range json.ForEach {
			fields[key.Str] = fromJSON(field, depth+1)
		}
		return MapOf(fields)
	case json.IsArray():
		var items []Value
		for _, item := range json.ForEach {
			items = append(items, fromJSON(item, depth+1))
		}
		return ListOf(items...)
	case json.IsBool():
		return Boolean(json.Bool())
	case json.Type == gjson.String:
		return Text(json.Str)
	case json.Type == gjson.Number:
		return ParseNumber(json.Raw)
	}
	return Value{Kind: Null}
}

// IsText reports whether the value is a string that is known whole.
func (v Value) IsText() bool { return v.Kind == String && !strings.Contains(v.Text, Gap) }

// IsNumber reports whether the value is a known number.
func (v Value) IsNumber() bool { return v.Kind == Int || v.Kind == Double }

// IsKnown reports whether every part of the value is known.
func (v Value) IsKnown() bool {
	for _, field := range v.Fields {
		if !field.IsKnown() {
			return false
		}
	}
	for _, item := range v.Items {
		if !item.IsKnown() {
			return false
		}
	}
	return v.Kind != Unknown && v.Kind != Raised && !strings.Contains(v.Text, Gap)
}

// Join returns what is known of a value that is either a or b.
func Join(a, b Value) Value {
	joined := joinContent(a, b)
	joined.Paths = union(a.Paths, b.Paths)
	joined.Stamp = a.Stamp
	if a.Stamp != b.Stamp {
		joined.Stamp = MaybeStamped
	}
	return joined
}

func joinContent(a, b Value) Value {
	switch {
	case a.Kind != b.Kind:
		return Value{}
	case a.Kind == String:
		return Text(joinText(a.Text, b.Text))
	case a.Kind == Map:
		fields := maps.Clone(a.Fields)
		for key, field := range b.Fields {
			other, shared := fields[key]
			if !shared || len(a.Fields) != len(b.Fields) {
				return Value{}
			}
			fields[key] = Join(other, field)
		}
		return MapOf(fields)
	case a.Kind == List && len(a.Items) == len(b.Items):
		items := make([]Value, len(a.Items))
		for i := range items {
			items[i] = Join(a.Items[i], b.Items[i])
		}
		return ListOf(items...)
	case a.Kind != List && a.Bool == b.Bool && a.Number == b.Number:
		return a
	}
	return Value{}
}

// joinText keeps the segments on which two resource names agree.
func joinText(a, b string) string {
	if a == b {
		return a
	}
	left, right := strings.Split(a, "/"), strings.Split(b, "/")
	if len(left) != len(right) {
		return Gap
	}
	for i := range left {
		if left[i] != right[i] {
			left[i] = Gap
		}
	}
	return strings.Join(left, "/")
}

// unknownFrom returns an unknown value that is computed from others.
func unknownFrom(inputs ...Value) Value {
	var v Value
	for _, input := range inputs {
		v.Paths = union(v.Paths, input.Paths)
		v.Stamp = max(v.Stamp, min(input.Stamp, MaybeStamped))
	}
	return v
}

func union(a, b []string) []string {
	if len(b) == 0 {
		return a
	}
	all := slices.Concat(a, b)
	slices.Sort(all)
	all = slices.Compact(all)
	return all[:min(len(all), maxPaths)]
}
