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
		for _, comma := range ",;\t|" {
			names := strings.Split(string(line), string(comma))
			has := func(name string) bool {
				return slices.ContainsFunc(names, func(n string) bool { return strings.Trim(n, "\" \r\n") == name })
			}
			if len(names) > 1 && (has("timestamp") || has("name") && has("state")) {
				header.comma = comma
				return header, true
			}
		}
		header.offset += len(line)
		header.line++
		if header.line > mostTitleRows {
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
	if c.index >= 0 && strings.HasPrefix(row[c.index], "[") && gjson.Valid(row[c.index]) {
		return append(out, row[c.index]...)
	}
	if c.index >= 0 && strings.TrimSpace(row[c.index]) != "" {
		return gjson.AppendJSONString(out, row[c.index])
	}
	start := len(out)
	for _, child := range c.children {
		before := len(out)
		out = append(gjson.AppendJSONString(append(out, ','), child.name), ':')
		named := len(out)
		out = child.appendValue(out, row)
		if len(out) == named {
			out = out[:before]
		}
	}
	if len(out) == start {
		return out
	}
	out[start] = '{'
	return append(out, '}')
}

// csvRows reads rows, and keeps the text of the current one: a quote that is
// never closed would otherwise take every later row with it.
type csvRows struct {
	source io.Reader
	comma  rune
	reader *csv.Reader
	// held is what was read from the source, from the current row's start on.
	held   []byte
	offset int64
	// line is where the current row begins.
	line int
}

func (r *csvRows) Read(p []byte) (int, error) {
	if len(r.held) > maxRecord {
		return 0, errTooLarge
	}
	n, err := r.source.Read(p)
	r.held = append(r.held, p[:n]...)
	return n, err
}

func (r *csvRows) restart(unread []byte) {
	r.source, r.held, r.offset = io.MultiReader(bytes.NewReader(unread), r.source), nil, 0
	r.reader = csv.NewReader(r)
	r.reader.Comma = r.comma
	r.reader.FieldsPerRecord = -1
	r.reader.TrimLeadingSpace = r.comma != '\t'
}

// next returns a row and its line. After a bad one it goes on at the next line.
func (r *csvRows) next() (row []string, line int, err error) {
	row, err = r.reader.Read()
	length := int(r.reader.InputOffset() - r.offset)
	blank := len(r.held) - len(bytes.TrimLeft(r.held, "\r\n"))
	line = r.line + bytes.Count(r.held[:blank], []byte{'\n'})
	if _, bad := errors.AsType[*csv.ParseError](err); bad {
		_, unread, _ := bytes.Cut(r.held[blank:], []byte{'\n'})
		r.line = line + 1
		r.restart(unread)
	} else if err == nil {
		r.line += bytes.Count(r.held[:length], []byte{'\n'})
		r.held, r.offset = r.held[length:], r.reader.InputOffset()
	}
	return row, line, err
}

func frameCSV(source *bufio.Reader, header csvHeader, s *sink) {
	_, _ = source.Discard(header.offset)
	rows := &csvRows{source: source, comma: header.comma, line: header.line + 1}
	rows.restart(nil)
	rows.reader.LazyQuotes = true // only a header has quotes inside a name
	names, line, err := rows.next()
	rows.reader.LazyQuotes = false
	root := &column{index: -1}
	for i, name := range names {
		name = strings.TrimSpace(name)
		if err == nil && name != "" {
			err = root.add(columnPath(name), i)
		}
	}
	if err != nil {
		s.skip(line, fmt.Errorf("a CSV header with %w", err))
		return
	}
	var text []byte
	for empty := true; ; empty = false {
		row, line, err := rows.next()
		parse, bad := errors.AsType[*csv.ParseError](err)
		switch joined := strings.Join(row, ""); {
		case bad:
			s.skip(line, fmt.Errorf("a CSV row with %w", parse.Err))
		case errors.Is(err, io.EOF):
			if empty {
				s.chunk.batch.Lists++
			}
			return
		case err != nil:
			s.skip(line, cutShort(err))
			return
		case strings.TrimSpace(joined) == "" || slices.Equal(row, names):
		case !utf8.ValidString(joined):
			s.skip(line, errors.New("not UTF-8 text: save the file as UTF-8"))
		case len(row) < len(names) || strings.TrimSpace(strings.Join(row[len(names):], "")) != "":
			s.skip(line, fmt.Errorf("a CSV row with %d fields where the header has %d", len(row), len(names)))
		default:
			text = root.appendValue(text[:0], row)
			s.addJSON(text, line)
		}
	}
}
