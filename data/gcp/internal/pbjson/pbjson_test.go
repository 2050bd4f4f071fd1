package pbjson_test

import (
	"encoding/json"
	"math"
	"reflect"
	"strings"
	"testing"

	"cloud.google.com/go/cloudbuild/apiv1/v2/cloudbuildpb"
	"cloud.google.com/go/logging/apiv2/loggingpb"
	"cloud.google.com/go/run/apiv2/runpb"
	"cloud.google.com/go/workflows/apiv1/workflowspb"
	"cloud.google.com/go/workflows/executions/apiv1/executionspb"
	"google.golang.org/genproto/googleapis/cloud/audit"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"
	"pgregory.net/rapid"

	"headroom/data/gcp/internal/pbjson"
	"headroom/testdata/fixture"
)

// records are the types that Headroom reads.
var records = []proto.Message{
	&loggingpb.LogEntry{}, &executionspb.Execution{}, &workflowspb.Workflow{},
	&runpb.Job{}, &runpb.Execution{}, &runpb.Task{}, &cloudbuildpb.Build{},
}

func fill(t *rapid.T, message protoreflect.Message, depth int) {
	switch known := message.Interface().(type) {
	case *timestamppb.Timestamp:
		known.Seconds, known.Nanos = rapid.Int64Range(-1e9, 1e10).Draw(t, "seconds"), anyNanos(t)
	case *durationpb.Duration:
		sign := rapid.SampledFrom([]int32{1, -1}).Draw(t, "sign")
		known.Seconds, known.Nanos = int64(sign)*rapid.Int64Range(0, 1e9).Draw(t, "seconds"), sign*anyNanos(t)
	case *anypb.Any:
		log := &audit.AuditLog{}
		fill(t, log.ProtoReflect(), depth+1)
		if err := known.MarshalFrom(log); err != nil {
			t.Fatal(err)
		}
	case *structpb.Value:
		kinds := message.Descriptor().Fields()
		kind := kinds.Get(rapid.IntRange(0, kinds.Len()-1).Draw(t, "kind"))
		message.Set(kind, anyValue(t, kind, message.NewField(kind), depth))
	default:
		fields := message.Descriptor().Fields()
		for i := range fields.Len() {
			if rapid.IntRange(0, depth*depth/4+1).Draw(t, "absence") == 1 && depth < 7 {
				fillField(t, message, fields.Get(i), depth)
			}
		}
	}
}

func anyNanos(t *rapid.T) int32 {
	return rapid.Int32Range(0, 999).Draw(t, "nanos") * rapid.SampledFrom([]int32{1, 1e3, 1e6}).Draw(t, "unit")
}

func fillField(t *rapid.T, message protoreflect.Message, field protoreflect.FieldDescriptor, depth int) {
	for range rapid.IntRange(1, 3).Draw(t, "values") {
		switch {
		case field.IsMap():
			entries, key := message.Mutable(field).Map(), protoreflect.ValueOfString(rapid.String().Draw(t, "key"))
			entries.Set(key.MapKey(), anyValue(t, field.MapValue(), entries.NewValue(), depth))
		case field.IsList():
			items := message.Mutable(field).List()
			items.Append(anyValue(t, field, items.NewElement(), depth))
		default:
			message.Set(field, anyValue(t, field, message.NewField(field), depth))
		}
	}
}

func anyValue(t *rapid.T, field protoreflect.FieldDescriptor, zero protoreflect.Value, depth int) protoreflect.Value {
	switch zero.Interface().(type) {
	case protoreflect.Message:
		fill(t, zero.Message(), depth+1)
		return zero
	case protoreflect.EnumNumber: // one of which it does not declare
		return protoreflect.ValueOfEnum(protoreflect.EnumNumber(rapid.IntRange(0, field.Enum().Values().Len()).Draw(t, "enum")))
	case string:
		return protoreflect.ValueOfString(rapid.String().Draw(t, "text"))
	case []byte:
		return protoreflect.ValueOfBytes(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"))
	case bool:
		return protoreflect.ValueOfBool(rapid.Bool().Draw(t, "flag"))
	case int32:
		return protoreflect.ValueOfInt32(rapid.Int32().Draw(t, "number"))
	case int64:
		return protoreflect.ValueOfInt64(rapid.Int64().Draw(t, "number"))
	case float64:
		return protoreflect.ValueOfFloat64(rapid.Float64().Draw(t, "number"))
	case float32:
		return protoreflect.ValueOfFloat32(rapid.Float32().Draw(t, "number"))
	}
	t.Fatalf("%s is of a kind that the test cannot make", field.FullName())
	return zero
}

func encode(message proto.Message) (string, error) {
	encoded, err := proto.Marshal(message)
	if err != nil {
		return "", err
	}
	text, err := new(pbjson.Encoder).Encode(message.ProtoReflect().Descriptor(), encoded)
	return string(text), err
}

// The values are of any shape, as JSON is.
func parse(t *rapid.T, text string) (value any) {
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}

func TestEveryRecordGivesWhatProtojsonDoes(t *testing.T) {
	for _, record := range records {
		t.Run(string(proto.MessageName(record)), rapid.MakeCheck(func(t *rapid.T) {
			message := record.ProtoReflect().New()
			fill(t, message, 0)
			got, err := encode(message.Interface())
			want, wantErr := protojson.Marshal(message.Interface())
			if err != nil || wantErr != nil || !reflect.DeepEqual(parse(t, got), parse(t, string(want))) {
				t.Fatalf("got %s, %v\nwant %s, %v", got, err, want, wantErr)
			}
			if again, _ := encode(message.Interface()); again != got { // a map's order on the wire is random
				t.Fatalf("one record gave two texts:\n%s\n%s", got, again)
			}
		}))
	}
}

func entryWith(value *structpb.Value) *loggingpb.LogEntry {
	payload := &structpb.Struct{Fields: map[string]*structpb.Value{"v": value}}
	return &loggingpb.LogEntry{Payload: &loggingpb.LogEntry_JsonPayload{JsonPayload: payload}}
}

func TestWhatJSONCannotHoldIsAnError(t *testing.T) {
	nested := structpb.NewNullValue()
	for range 2000 {
		nested = structpb.NewListValue(&structpb.ListValue{Values: []*structpb.Value{nested}})
	}
	for want, entry := range map[string]*loggingpb.LogEntry{
		"NaN is not a number": entryWith(structpb.NewNumberValue(math.NaN())),
		"unknown kind":        entryWith(&structpb.Value{}),
		"nested too deeply":   entryWith(nested),
		"after 9999":          {Timestamp: &timestamppb.Timestamp{Seconds: 1e12}},
	} {
		if _, err := encode(entry); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want %q", err, want)
		}
	}
}

func TestAnAnyOfAnUnknownTypeKeepsItsType(t *testing.T) {
	payload := &anypb.Any{TypeUrl: "type.googleapis.com/new.Kind", Value: []byte{8, 1}}
	text, err := encode(&loggingpb.LogEntry{Payload: &loggingpb.LogEntry_ProtoPayload{ProtoPayload: payload}})
	fixture.Must(t, err)
	fixture.Equal(t, "JSON", text, `{"protoPayload":{"@type":"type.googleapis.com/new.Kind"}}`)
}

func FuzzAnyBytesGiveJSONOrAnError(f *testing.F) {
	seed, err := proto.Marshal(entryWith(structpb.NewStringValue("text")))
	fixture.Must(f, err)
	f.Add(seed)
	f.Add(seed[:len(seed)-1])
	var encoder pbjson.Encoder
	f.Fuzz(func(t *testing.T, encoded []byte) {
		for _, record := range records {
			if text, err := encoder.Encode(record.ProtoReflect().Descriptor(), encoded); err == nil && !json.Valid(text) {
				t.Errorf("%s is not JSON", text)
			}
		}
	})
}
