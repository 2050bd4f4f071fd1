package cli

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"headroom/ui/internal/text"
)

// emit prints items in the chosen format. The JSON record gives the CSV too.
func emit[T, R any](a *app, items []T, columns []text.Column[T], record func(T) R) error {
	out := bufio.NewWriter(a.stdout)
	var err error
	switch a.output {
	case "json":
		err = writeArray(out, items, record)
	case "csv":
		err = writeCSV(out, items, record)
	default:
		text.WriteWhole(out, columns, items)
	}
	if err != nil {
		return err
	}
	return out.Flush()
}

// appendJSON writes a value on one line. It also escapes the C1 controls,
// which JSON allows and some terminals obey.
func appendJSON[R any](buffer *bytes.Buffer, value R) error {
	start := buffer.Len()
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	buffer.Truncate(buffer.Len() - 1)
	if written := buffer.Bytes()[start:]; bytes.IndexByte(written, 0xc2) >= 0 || bytes.IndexByte(written, 0x7f) >= 0 {
		unescaped := string(written)
		buffer.Truncate(start)
		for _, r := range unescaped {
			if r >= 0x7f && r <= 0x9f {
				fmt.Fprintf(buffer, `\u%04x`, r)
			} else {
				buffer.WriteRune(r)
			}
		}
	}
	return nil
}

func writeJSON[R any](a *app, value R) error {
	var buffer bytes.Buffer
	if err := appendJSON(&buffer, value); err != nil {
		return err
	}
	_, err := a.stdout.Write(append(buffer.Bytes(), '\n'))
	return err
}

// writeArray puts one record on a line, encoding on every core.
func writeArray[T, R any](out *bufio.Writer, items []T, record func(T) R) error {
	const perBuffer = 2048
	buffers := make([]bytes.Buffer, runtime.GOMAXPROCS(0))
	_ = out.WriteByte('[')
	skip := 1 // the first record has no comma before it
	for round := range slices.Chunk(items, perBuffer*len(buffers)) {
		var group errgroup.Group
		parts := slices.Collect(slices.Chunk(round, perBuffer))
		for i, part := range parts {
			group.Go(func() error {
				buffers[i].Reset()
				for _, item := range part {
					buffers[i].WriteString(",\n  ")
					if err := appendJSON(&buffers[i], record(item)); err != nil {
						return err
					}
				}
				return nil
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		for i := range parts {
			_, _ = out.Write(buffers[i].Bytes()[skip:])
			skip = 0
		}
	}
	if len(items) > 0 {
		_ = out.WriteByte('\n')
	}
	_, err := out.WriteString("]\n")
	return err
}

func writeCSV[T, R any](out *bufio.Writer, items []T, record func(T) R) error {
	table := csv.NewWriter(out)
	write := func(value R, cell func(key, value gjson.Result) string) error {
		encoded, err := json.Marshal(value)
		if err != nil {
			return err
		}
		var cells []string
		for key, value := range gjson.ParseBytes(encoded).ForEach {
			cells = append(cells, cell(key, value))
		}
		return table.Write(cells)
	}
	var blank R
	err := write(blank, func(key, _ gjson.Result) string { return key.Str })
	for i := 0; i < len(items) && err == nil; i++ {
		err = write(record(items[i]), func(_, value gjson.Result) string { return csvCell(value) })
	}
	table.Flush()
	return err
}

// csvCell keeps text as text: a spreadsheet would run a cell that begins like a formula.
func csvCell(value gjson.Result) string {
	if value.Type == gjson.Null {
		return ""
	} else if value.Type != gjson.String {
		return text.Clean(value.Raw)
	}
	cell := text.Clean(value.Str)
	if start := strings.TrimLeft(cell, " "); start != "" && strings.ContainsAny(start[:1], "=+-@") {
		return "'" + cell
	}
	return cell
}

// What is not known is null.

func orNull[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

func ifKnown[T any](value T, known bool) *T {
	if !known {
		return nil
	}
	return &value
}

func instant(at time.Time) *string {
	if at.IsZero() {
		return nil
	}
	return new(at.UTC().Format(time.RFC3339Nano))
}

func seconds(d *time.Duration) *float64 {
	if d == nil {
		return nil
	}
	return new(d.Seconds())
}

// plain is a column of text.
func plain[T any](title string, value func(T) string) text.Column[T] {
	return text.Column[T]{Title: title, Cell: func(item T, _ int) text.Line { return text.Plain.Of(value(item)) }}
}
