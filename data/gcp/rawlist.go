package gcp

import (
	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding"
	protocodec "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// rawList is a codec for the replies of long lists. It keeps a reply's records as
// their bytes, and decodes only the rest, such as the next page's token.
type rawList struct {
	encoding.CodecV2
	// records are those of the latest reply, and last until the next.
	records [][]byte
	buffer  []byte
}

func newRawList() *rawList { return &rawList{CodecV2: encoding.GetCodecV2(protocodec.Name)} }

func (l *rawList) option() grpc.CallOption { return grpc.ForceCodecV2(l) }

// Name is empty, so that a call has gRPC's usual content type.
func (l *rawList) Name() string { return "" }

// Unmarshal implements encoding.CodecV2, which is why its reply is untyped.
func (l *rawList) Unmarshal(received mem.BufferSlice, reply any) error {
	const recordsTag = 1 // in every list of Google's
	l.records, l.buffer = l.records[:0], l.buffer[:0]
	for _, part := range received {
		l.buffer = append(l.buffer, part.ReadOnlyData()...)
	}
	var others []byte
	for rest := l.buffer; len(rest) > 0; {
		tag, kind, size := protowire.ConsumeField(rest)
		if size < 0 {
			return protowire.ParseError(size)
		}
		if tag == recordsTag && kind == protowire.BytesType {
			record, _ := protowire.ConsumeBytes(rest[protowire.SizeTag(tag):size])
			l.records = append(l.records, record)
		} else {
			others = append(others, rest[:size]...)
		}
		rest = rest[size:]
	}
	return proto.Unmarshal(others, reply.(proto.Message))
}
