package gcp

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
)

// serverClock corrects this machine's clock by the date on Google's replies.
type serverClock struct {
	local  func() time.Time
	offset atomic.Int64
}

func newServerClock(local func() time.Time) *serverClock {
	if local == nil {
		local = time.Now
	}
	return &serverClock{local: local}
}

// now is wall time: the monotonic clock stands still while a laptop sleeps.
func (s *serverClock) now() time.Time {
	return s.local().Round(0).Add(time.Duration(s.offset.Load())).UTC()
}

// The untyped values are gRPC's own signature.
func (s *serverClock) intercept(ctx context.Context, method string, request, reply any,
	connection *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	var header, trailer metadata.MD
	sent := s.local().Round(0)
	options = append(options, grpc.Header(&header), grpc.Trailer(&trailer))
	err := invoke(ctx, method, request, reply, connection, options...)
	for _, text := range append(header.Get("date"), trailer.Get("date")...) {
		if date, err := http.ParseTime(text); err == nil {
			s.observe(date, sent, s.local().Round(0))
		}
	}
	return err
}

// observe moves the offset only when a reply proves it wrong, since a date has
// whole seconds and a jumping clock would make ratios flicker.
func (s *serverClock) observe(date, sent, received time.Time) {
	const resolution = time.Second
	least, most := date.Sub(received), date.Add(resolution).Sub(sent)
	fits := func(offset time.Duration) bool { return offset >= least-resolution && offset <= most+resolution }
	switch {
	case fits(time.Duration(s.offset.Load())):
	case fits(0):
		s.offset.Store(0)
	default:
		s.offset.Store(int64(least + (most-least)/2))
	}
}
