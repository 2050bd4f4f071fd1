package export

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"regexp"

	"golang.org/x/text/encoding/unicode"
)

const (
	bufferSize = 256 << 10
	sniffSize  = 64 << 10
	bom        = "\xef\xbb\xbf"
)

var (
	jsonStart = regexp.MustCompile(`^\s*[\[{]`)
	yamlStart = regexp.MustCompile(`(?m)^(---|(- )?(insertId|logName|timestamp|jsonPayload|name|argument|entries|executions):(\s|$))`)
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
	case jsonStart.Match(head):
		frameJSON(text, s)
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		s.skip(1, errors.New("a zip archive or a workbook: unpack it, or save it as CSV"))
	case bytes.IndexByte(head, 0) >= 0:
		s.skip(1, errors.New("binary data"))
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

// toUTF8 drops a byte order mark, and converts UTF-16 with or without one.
func toUTF8(source *bufio.Reader) *bufio.Reader {
	head, _ := source.Peek(4)
	order := unicode.LittleEndian
	switch {
	case bytes.HasPrefix(head, []byte(bom)):
		_, _ = source.Discard(len(bom))
		return source
	case len(head) < 4:
		return source
	case head[0] == 0xff && head[1] == 0xfe, head[0] != 0 && head[1] == 0 && head[3] == 0:
	case head[0] == 0xfe && head[1] == 0xff, head[0] == 0 && head[1] != 0 && head[2] == 0:
		order = unicode.BigEndian
	default:
		return source
	}
	return bufio.NewReaderSize(unicode.UTF16(order, unicode.UseBOM).NewDecoder().Reader(source), bufferSize)
}

func cutShort(err error) error { return fmt.Errorf("the rest of the file cannot be read: %w", err) }
