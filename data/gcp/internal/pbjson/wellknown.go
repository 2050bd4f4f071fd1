package pbjson

import (
	"bytes"
	"errors"
	"math"
	"strconv"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

var errUnknownKind = errors.New("a value of a struct is of an unknown kind")

// wellKnown returns the writer of a type that has a JSON form of its own, or nil.
func wellKnown(message protoreflect.MessageDescriptor) func(*Encoder, span) {
	switch message.FullName() {
	case "google.protobuf.Timestamp":
		return (*Encoder).timestamp
	case "google.protobuf.Duration":
		return (*Encoder).duration
	case "google.protobuf.Struct":
		return (*Encoder).structure
	case "google.protobuf.Any":
		return (*Encoder).packed
	}
	return nil
}

func (e *Encoder) timestamp(encoded span) {
	seconds, nanos := e.pair(encoded)
	stamp := &e.stamp
	stamp.Seconds, stamp.Nanos = int64(seconds.number), int32(nanos.number)
	e.fail(stamp.CheckValid())
	e.write(`"`)
	e.out = stamp.AsTime().AppendFormat(e.out, time.RFC3339) // the one layout that is written quickly
	e.out = bytes.TrimSuffix(e.out, []byte("Z"))
	e.fraction(stamp.Nanos)
	e.write(`Z"`)
}

func (e *Encoder) duration(encoded span) {
	first, second := e.pair(encoded)
	seconds, nanos := int64(first.number), int32(second.number)
	e.write(`"`)
	if seconds < 0 || nanos < 0 {
		e.write("-")
		seconds, nanos = -seconds, -nanos
	}
	e.out = strconv.AppendInt(e.out, seconds, 10)
	e.fraction(nanos)
	e.write(`s"`)
}

// fraction writes no digits, or three, six or nine.
func (e *Encoder) fraction(nanos int32) {
	if nanos == 0 {
		return
	}
	point := len(e.out)
	e.out = strconv.AppendInt(e.out, 1e9+int64(nanos), 10) // the leading one keeps the zeros after it
	e.out[point] = '.'
	for bytes.HasSuffix(e.out, []byte("000")) {
		e.out = e.out[:len(e.out)-3]
	}
}

func (e *Encoder) structure(encoded span) {
	entries := e.push(encoded)
	e.object(entries, e.structValue)
	e.pop(entries)
}

// The tags of google.protobuf.Value.
const (
	nullTag = 1 + iota
	numberTag
	stringTag
	boolTag
	structTag
	listTag
)

func (e *Encoder) structValue(value field) {
	var f field
	if !value.content.isEmpty() {
		f, _ = e.next(value.content)
	}
	switch f.tag {
	case nullTag:
		e.write("null")
	case numberTag:
		e.float(math.Float64frombits(f.number), 64)
	case stringTag:
		e.quote(e.bytes(f.content))
	case boolTag:
		e.out = strconv.AppendBool(e.out, f.number != 0)
	case structTag:
		e.structure(f.content)
	case listTag:
		e.structList(f.content)
	default:
		e.fail(errUnknownKind)
	}
}

func (e *Encoder) structList(encoded span) {
	items := e.push(encoded)
	e.write("[")
	for _, item := range items {
		e.separate()
		e.structValue(item)
	}
	e.write("]")
	e.pop(items)
}

// packed writes an Any.
func (e *Encoder) packed(encoded span) {
	url, value := e.pair(encoded)
	e.write(`{"@type":`)
	e.quote(e.bytes(url.content))
	if linked, err := protoregistry.GlobalTypes.FindMessageByURL(string(e.bytes(url.content))); err == nil {
		e.members(linked.Descriptor(), value.content)
	}
	e.write("}")
}
