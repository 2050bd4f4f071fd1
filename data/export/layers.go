package export

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"regexp"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	bufferSize = 256 << 10
	sniffSize  = 64 << 10
	bom        = "\xef\xbb\xbf"
)

var (
	jsonStart = regexp.MustCompile(`^\s*[\[{]`)
	yamlStart = regexp.MustCompile(`(?m)^(---|(- )?(insertId|logName|timestamp|jsonPayload|name|argument|` +
		`entries|executions|workflows|stepEntries|jobs|tasks|builds|apiVersion):(\s|$))`)

	errBinary = errors.New("binary data, or UTF-16 with no byte order mark: save the file as UTF-8")
)

// frame peels a file's layers and hands its records to the sink.
func frame(source io.Reader, s *sink) {
	plain, err := decompress(bufio.NewReaderSize(source, bufferSize))
	if err != nil {
		s.skip(1, err)
		return
	}
	text := toUTF8(plain)
	head, _ := text.Peek(sniffSize)
	header, isCSV := findCSVHeader(head)
	switch {
	case bytes.IndexByte(head[:min(len(head), 4)], 0) >= 0:
		s.skip(1, errBinary)
	case jsonStart.Match(head):
		frameJSON(text, s)
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		s.skip(1, errors.New("a zip archive or a workbook: unpack it, or save it as CSV"))
	case bytes.IndexByte(head, 0) >= 0:
		s.skip(1, errBinary)
	case isCSV:
		frameCSV(text, header, s)
	case yamlStart.Match(head):
		frameYAML(text, s)
	default:
		frameJSON(text, s) // gcloud's own messages may stand before the JSON
	}
}

func decompress(source *bufio.Reader) (*bufio.Reader, error) {
	if magic, _ := source.Peek(2); string(magic) != "\x1f\x8b" {
		return source, nil
	}
	unzipped, err := gzip.NewReader(source)
	if err != nil {
		return nil, fmt.Errorf("damaged gzip data: %w", err)
	}
	return bufio.NewReaderSize(unzipped, bufferSize), nil
}

// toUTF8 follows a byte order mark, and drops it.
func toUTF8(source io.Reader) *bufio.Reader {
	return bufio.NewReaderSize(transform.NewReader(source, unicode.BOMOverride(encoding.Nop.NewDecoder())), bufferSize)
}

func cutShort(err error) error { return fmt.Errorf("the rest of the file cannot be read: %w", err) }
