package pbjson

import (
	"encoding/base64"
	"fmt"
	"math"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

func wireTypeOf(kind protoreflect.Kind) protowire.Type {
	switch kind {
	case protoreflect.StringKind, protoreflect.BytesKind, protoreflect.MessageKind:
		return protowire.BytesType
	case protoreflect.DoubleKind, protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind:
		return protowire.Fixed64Type
	case protoreflect.FloatKind, protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind:
		return protowire.Fixed32Type
	default:
		return protowire.VarintType
	}
}

// value writes one value of a field. One with no tag is the zero that a map's entry left out.
func (e *Encoder) value(declared protoreflect.FieldDescriptor, f field) {
	kind := declared.Kind()
	if f.tag != 0 && f.kind != wireTypeOf(kind) {
		e.fail(errWireType)
	}
	switch kind {
	case protoreflect.StringKind:
		e.quote(e.bytes(f.content))
	case protoreflect.MessageKind:
		e.message(declared.Message(), f.content)
	case protoreflect.EnumKind:
		e.enum(declared.Enum(), protoreflect.EnumNumber(f.number))
	case protoreflect.BoolKind:
		e.out = strconv.AppendBool(e.out, f.number != 0)
	case protoreflect.Int32Kind:
		e.out = strconv.AppendInt(e.out, int64(int32(f.number)), 10)
	case protoreflect.Uint32Kind:
		e.out = strconv.AppendUint(e.out, f.number, 10)
	case protoreflect.Int64Kind:
		e.out = fmt.Appendf(e.out, `"%d"`, int64(f.number))
	case protoreflect.Uint64Kind:
		e.out = fmt.Appendf(e.out, `"%d"`, f.number)
	case protoreflect.DoubleKind:
		e.float(math.Float64frombits(f.number), 64)
	case protoreflect.FloatKind:
		e.float(float64(math.Float32frombits(uint32(f.number))), 32)
	case protoreflect.BytesKind:
		e.quote(base64.StdEncoding.AppendEncode(nil, e.bytes(f.content)))
	default:
		e.fail(fmt.Errorf("%s is a %s, which Headroom does not read", declared.FullName(), kind))
	}
}

// enum writes the number of a value that is newer than this program.
func (e *Encoder) enum(declared protoreflect.EnumDescriptor, number protoreflect.EnumNumber) {
	value := declared.Values().ByNumber(number)
	if value == nil {
		e.out = strconv.AppendInt(e.out, int64(number), 10)
		return
	}
	e.write(`"`)
	e.write(string(value.Name()))
	e.write(`"`)
}

func (e *Encoder) float(number float64, bits int) {
	if math.IsNaN(number) || math.IsInf(number, 0) {
		e.fail(fmt.Errorf("%v is not a number that JSON can hold", number))
	}
	format := byte('f')
	if size := math.Abs(number); size != 0 && (size < 1e-6 || size >= 1e21) {
		format = 'e'
	}
	e.out = strconv.AppendFloat(e.out, number, format, -1, bits)
}

// escapes has the JSON of each byte that cannot stand in a string.
var escapes = func() (all [256]string) {
	for c := range ' ' {
		all[c] = fmt.Sprintf(`\u%04x`, c)
	}
	all['"'], all['\\'], all['\n'], all['\r'], all['\t'] = `\"`, `\\`, `\n`, `\r`, `\t`
	return all
}()

// quote leaves it to the reader of the JSON to refuse what is not UTF-8.
func (e *Encoder) quote(text []byte) {
	e.write(`"`)
	written := 0
	for i, c := range text {
		if escapes[c] != "" {
			e.out = append(append(e.out, text[written:i]...), escapes[c]...)
			written = i + 1
		}
	}
	e.out = append(append(e.out, text[written:]...), '"')
}
