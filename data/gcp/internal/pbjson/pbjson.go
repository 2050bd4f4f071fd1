// Package pbjson writes the JSON form of a protobuf message straight from its
// bytes. Building the message and then calling protojson gives the same text, but
// a large load then takes over twice the CPU time.
//
// It knows the well-known types that the records of Google's APIs hold: times,
// durations, structs and Any. Of an Any whose type is not linked in, it writes only the type.
package pbjson

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"
)

const deepestNesting = 1000

var (
	errTooDeep  = errors.New("the message is nested too deeply")
	errWireType = errors.New("a field of the message is not of its declared type")
)

// Encoder keeps its buffers between messages. It is not safe for concurrent use.
type Encoder struct {
	in, out []byte
	// fields and entries are stacks, which hold those of each message and map that is being written.
	fields  []field
	entries []entry
	depth   int
	stamp   timestamppb.Timestamp
	// err is the first problem. Writing goes on after it, to no purpose.
	err error
}

// span is a part of the input. Unlike a slice, it keeps a field small enough to pass in registers.
type span struct{ from, to int32 }

func (s span) isEmpty() bool { return s.from == s.to }

// field is one value on the wire: a number, or some bytes.
type field struct {
	tag     protowire.Number
	kind    protowire.Type
	number  uint64
	content span
}

// entry is one of a map.
type entry struct {
	key   span
	value field
}

// Encode returns the JSON of a message of some type, which gRPC keeps below 2 GiB. It is valid until the next call.
func (e *Encoder) Encode(message protoreflect.MessageDescriptor, encoded []byte) ([]byte, error) {
	e.in, e.out, e.err = encoded, e.out[:0], nil
	e.message(message, span{to: int32(len(encoded))})
	return e.out, e.err
}

func (e *Encoder) bytes(s span) []byte { return e.in[s.from:s.to] }

func (e *Encoder) fail(err error) { e.err = cmp.Or(e.err, err) }

func (e *Encoder) write(text string) { e.out = append(e.out, text...) }

// separate writes a comma, unless an object or an array has only just begun.
func (e *Encoder) separate() {
	if last := e.out[len(e.out)-1]; last != '{' && last != '[' {
		e.write(",")
	}
}

// next returns the first field of a message and the rest, which is empty after an error.
func (e *Encoder) next(encoded span) (f field, rest span) {
	tag, kind, size := protowire.ConsumeTag(e.bytes(encoded))
	if size < 0 {
		e.fail(protowire.ParseError(size))
		return field{}, span{}
	}
	return e.nextValue(tag, kind, span{encoded.from + int32(size), encoded.to})
}

func (e *Encoder) nextValue(tag protowire.Number, kind protowire.Type, at span) (_ field, rest span) {
	var number uint64
	var content []byte
	var size int
	switch encoded := e.bytes(at); kind {
	case protowire.BytesType:
		content, size = protowire.ConsumeBytes(encoded)
	case protowire.VarintType:
		number, size = protowire.ConsumeVarint(encoded)
	case protowire.Fixed64Type:
		number, size = protowire.ConsumeFixed64(encoded)
	case protowire.Fixed32Type:
		var bits uint32
		bits, size = protowire.ConsumeFixed32(encoded)
		number = uint64(bits)
	default:
		size = protowire.ConsumeFieldValue(tag, kind, encoded)
	}
	if size < 0 {
		e.fail(protowire.ParseError(size))
		return field{}, span{}
	}
	end := at.from + int32(size)
	return field{tag: tag, kind: kind, number: number, content: span{end - int32(len(content)), end}}, span{end, at.to}
}

// pair returns fields 1 and 2, which are all that a map's entry, a time or an Any has.
func (e *Encoder) pair(encoded span) (first, second field) {
	for !encoded.isEmpty() {
		var f field
		f, encoded = e.next(encoded)
		switch f.tag {
		case 1:
			first = f
		case 2:
			second = f
		default:
		}
	}
	return first, second
}

// push puts a message's fields on the stack, in the order of their tags. Pass them to pop afterwards.
func (e *Encoder) push(encoded span) []field {
	from := len(e.fields)
	if e.depth++; e.depth > deepestNesting {
		e.fail(errTooDeep)
		return nil
	}
	for !encoded.isEmpty() {
		var f field
		f, encoded = e.next(encoded)
		e.fields = append(e.fields, f)
	}
	fields := e.fields[from:]
	slices.SortStableFunc(fields, func(a, b field) int { return cmp.Compare(a.tag, b.tag) })
	return fields
}

func (e *Encoder) pop(fields []field) {
	e.fields = e.fields[:len(e.fields)-len(fields)]
	e.depth--
}

func (e *Encoder) message(message protoreflect.MessageDescriptor, encoded span) {
	if write := wellKnown(message); write != nil {
		write(e, encoded)
		return
	}
	e.write("{")
	e.members(message, encoded)
	e.write("}")
}

// members leaves out the fields that the type does not declare.
func (e *Encoder) members(message protoreflect.MessageDescriptor, encoded span) {
	fields := e.push(encoded)
	for rest := fields; len(rest) > 0; {
		same := 1
		for same < len(rest) && rest[same].tag == rest[0].tag {
			same++
		}
		if declared := message.Fields().ByNumber(rest[0].tag); declared != nil {
			e.member(declared, rest[:same])
		}
		rest = rest[same:]
	}
	e.pop(fields)
}

func (e *Encoder) member(declared protoreflect.FieldDescriptor, values []field) {
	e.separate()
	e.write(`"`)
	e.write(declared.JSONName())
	e.write(`":`)
	switch {
	case declared.IsMap():
		valueType := declared.MapValue()
		e.object(values, func(value field) { e.value(valueType, value) })
	case declared.IsList():
		e.list(declared, values)
	default:
		e.value(declared, values[len(values)-1])
	}
}

// object writes a map whose keys are text, sorted so that one record always gives one text.
func (e *Encoder) object(pairs []field, writeValue func(field)) {
	from := len(e.entries)
	for _, pair := range pairs {
		key, value := e.pair(pair.content)
		e.entries = append(e.entries, entry{key: key.content, value: value})
	}
	entries := e.entries[from:]
	slices.SortFunc(entries, func(a, b entry) int { return bytes.Compare(e.bytes(a.key), e.bytes(b.key)) })
	e.write("{")
	for _, entry := range entries {
		e.separate()
		e.quote(e.bytes(entry.key))
		e.write(":")
		writeValue(entry.value)
	}
	e.entries = e.entries[:from]
	e.write("}")
}

func (e *Encoder) list(declared protoreflect.FieldDescriptor, values []field) {
	e.write("[")
	kind := wireTypeOf(declared.Kind())
	for _, value := range values {
		isPacked := value.kind == protowire.BytesType && kind != protowire.BytesType
		if !isPacked {
			e.separate()
			e.value(declared, value)
			continue
		}
		for rest := value.content; !rest.isEmpty(); {
			var item field
			item, rest = e.nextValue(value.tag, kind, rest)
			e.separate()
			e.value(declared, item)
		}
	}
	e.write("]")
}
