package export

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"headroom/data/internal/wire"
)

// The limits on one record, far above Logging's 256 kB and Workflows' 512 kB.
const (
	maxRecord = 16 << 20
	maxDepth  = 200
)

const chunkSize = 256 << 10

var (
	errTooLarge = fmt.Errorf("a record larger than the limit of %d MiB", maxRecord>>20)
	errTooDeep  = fmt.Errorf("a record nested deeper than the limit of %d", maxDepth)
)

// chunk is a run of records on its way from a framer to a decoder to the store.
type chunk struct {
	input    *input
	bytes    []byte
	records  []record
	problems []problem
	batch    wire.Batch
	// replies tells of each REST reply whether another page follows it.
	replies   []bool
	emptyPage bool
}

type record struct {
	end, line int
	yaml      bool
}

// sink is where a framer puts the records that it finds.
type sink struct {
	ctx   context.Context
	free  *sync.Pool
	out   chan<- *chunk
	chunk *chunk
}

func (s *sink) start(in *input) {
	c, _ := s.free.Get().(*chunk)
	if c == nil {
		c = &chunk{}
	}
	*c = chunk{input: in, bytes: c.bytes[:0], records: c.records[:0],
		batch: wire.Batch{Entries: c.batch.Entries[:0], Executions: c.batch.Executions[:0]}}
	s.chunk = c
}

func (s *sink) flush() {
	in := s.chunk.input
	select {
	case s.out <- s.chunk:
	case <-s.ctx.Done():
	}
	s.start(in)
}

func (s *sink) add(text []byte, line int, yaml bool) {
	c := s.chunk
	c.bytes = append(c.bytes, text...)
	if c.records = append(c.records, record{len(c.bytes), line, yaml}); len(c.bytes) >= chunkSize {
		s.flush()
	}
}

func (s *sink) skip(line int, err error) {
	if s.chunk.problems = append(s.chunk.problems, problem{line, err}); len(s.chunk.problems) > mostWarnings {
		s.flush()
	}
}

// decode frames the files on one goroutine, decodes on every core, and folds
// on the caller's, so that memory does not grow with the size of the files.
func (r *reader) decode(ctx context.Context, inputs []*input) error {
	workers := runtime.GOMAXPROCS(0)
	framed, decoded := make(chan *chunk, 2*workers), make(chan *chunk, 2*workers)
	var free sync.Pool
	var group errgroup.Group
	group.Go(func() error {
		defer close(framed)
		s := &sink{ctx: ctx, free: &free, out: framed}
		for _, in := range inputs {
			s.start(in)
			if err := r.frameFile(in, s); err != nil {
				return err
			}
			s.flush()
		}
		return ctx.Err()
	})
	var decoders sync.WaitGroup
	for range workers {
		decoders.Go(func() {
			decoder := &wire.Decoder{Text: r.KeepLines}
			for c := range framed {
				c.decode(decoder)
				select {
				case decoded <- c:
				case <-ctx.Done():
				}
			}
		})
	}
	go func() {
		decoders.Wait()
		close(decoded)
	}()
	for {
		select {
		case c, more := <-decoded:
			if !more {
				return group.Wait()
			}
			r.take(c)
			free.Put(c)
		case <-ctx.Done(): // a read of standard input cannot be interrupted
			return ctx.Err()
		}
	}
}

func (r *reader) frameFile(in *input, s *sink) error {
	source := r.Stdin
	if in.name != "-" {
		file, err := os.Open(in.name)
		if err != nil {
			return fmt.Errorf("cannot read %s: %w", in.name, errors.Unwrap(err))
		}
		defer func() { _ = file.Close() }()
		source = file
	}
	frame(cancellable{s.ctx, source}, s)
	return nil
}

type cancellable struct {
	ctx context.Context
	io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.Reader.Read(p)
}

func (c *chunk) decode(decoder *wire.Decoder) {
	start := 0
	for _, record := range c.records {
		text := c.bytes[start:record.end]
		start = record.end
		if record.yaml {
			var err error
			if text, err = yamlToJSON(text); err != nil {
				c.problems = append(c.problems, problem{record.line, err})
			}
			if len(text) == 0 {
				continue
			}
		}
		for _, err := range decoder.Decode(text, &c.batch) {
			c.problems = append(c.problems, problem{record.line, err})
		}
	}
}
