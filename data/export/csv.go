package export

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// csvHeader says where a CSV's header is, below any title rows.
type csvHeader struct {
	offset, line int
	comma        rune
}

func findCSVHeader(head []byte) (csvHeader, bool) {
	const mostTitleRows = 10
	var header csvHeader
	for line := range bytes.Lines(head) {
		for _, header.comma = range ",;\t|" {
			names := strings.Split(string(line), string(header.comma))
			has := func(name string) bool {
				return slices.ContainsFunc(names, func(n string) bool { return strings.Trim(n, "\" \r\n") == name })
			}
			if len(names) > 1 && (has("timestamp") || has("name") && has("state")) {
				return header, true
			}
		}
		if header.offset, header.line = header.offset+len(line), header.line+1; header.line > mostTitleRows {
			break
		}
	}
	return header, false
}

// column is a node of the tree that dotted column names spell.
type column struct {
	name     string
	index    int // -1 for a name that only others extend
	children []*column
}

func (c *column) add(path []string, index int) error {
	if len(path) == 0 {
		if c.index >= 0 {
			return fmt.Errorf("the column %s twice", c.name)
		}
		c.index = index
		return nil
	}
	at := slices.IndexFunc(c.children, func(child *column) bool { return child.name == path[0] })
	if at < 0 {
		at, c.children = len(c.children), append(c.children, &column{name: path[0], index: -1})
	}
	return c.children[at].add(path[1:], index)
}

// columnPath splits a dotted name. A label's key may hold dots of its own.
func columnPath(name string) []string {
	for _, holder := range []string{"labels.", "resource.labels."} {
		if key, ok := strings.CutPrefix(name, holder); ok {
			return append(strings.Split(strings.TrimSuffix(holder, "."), "."), strings.Trim(key, `"`))
		}
	}
	return strings.SplitN(strings.ReplaceAll(name, `"`, ""), ".", maxDepth)
}

// appendValue writes the column's part of a row as JSON, or nothing if it is empty.
func (c *column) appendValue(out []byte, row []string) []byte {
	if c.index >= 0 && strings.TrimSpace(row[c.index]) != "" {
		return gjson.AppendJSONString(out, row[c.index])
	}
	start := len(out)
	for _, child := range c.children {
		before := len(out)
		out = append(gjson.AppendJSONString(append(out, ','), child.name), ':')
		named := len(out)
		if out = child.appendValue(out, row); len(out) == named {
			out = out[:before]
		}
	}
	if len(out) == start {
		return out
	}
	out[start] = '{'
	return append(out, '}')
}

// rowLimit stops a quote that is never closed from taking the whole file.
type rowLimit struct {
	io.Reader
	read int
}

func (l *rowLimit) Read(p []byte) (int, error) {
	if l.read > maxRecord {
		return 0, errTooLarge
	}
	n, err := l.Reader.Read(p)
	l.read += n
	return n, err
}

func frameCSV(source *bufio.Reader, header csvHeader, s *sink) {
	_, _ = source.Discard(header.offset)
	limit := &rowLimit{Reader: source}
	rows := csv.NewReader(limit)
	rows.Comma, rows.FieldsPerRecord, rows.ReuseRecord, rows.LazyQuotes = header.comma, -1, true, true
	rows.TrimLeadingSpace = header.comma != '\t'
	names, err := rows.Read()
	names = slices.Clone(names)
	root := &column{index: -1}
	for i, name := range names {
		if name = strings.TrimSpace(name); err == nil && name != "" {
			err = root.add(columnPath(name), i)
		}
	}
	if err != nil {
		s.skip(header.line+1, fmt.Errorf("a CSV header with %w", err))
		return
	}
	rows.LazyQuotes = false // only a header has quotes inside a name
	var text []byte
	for line, empty := header.line+1, true; ; empty = false {
		limit.read = 0
		row, err := rows.Read()
		if parse, ok := errors.AsType[*csv.ParseError](err); ok {
			s.skip(header.line+parse.StartLine, fmt.Errorf("a CSV row with %w, as far as line %d", parse.Err, header.line+parse.Line))
			continue
		} else if errors.Is(err, io.EOF) {
			if empty {
				s.chunk.batch.Lists++
			}
			return
		} else if err != nil {
			s.skip(line+1, cutShort(err))
			return
		}
		line, _ = rows.FieldPos(0)
		line += header.line
		switch joined := strings.Join(row, ""); {
		case strings.TrimSpace(joined) == "" || slices.Equal(row, names):
		case !utf8.ValidString(joined):
			s.skip(line, errors.New("not UTF-8 text: save the file as UTF-8"))
		case len(row) < len(names) || strings.TrimSpace(strings.Join(row[len(names):], "")) != "":
			s.skip(line, fmt.Errorf("a CSV row with %d fields where the header has %d", len(row), len(names)))
		default:
			text = root.appendValue(text[:0], row)
			s.add(text, line, false)
		}
	}
}
