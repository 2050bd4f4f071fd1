package export

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/tidwall/gjson"

	"headroom/data/internal/wire"
	"headroom/policy"
)

// frameYAML cuts gcloud's default output into documents, and a top-level list
// into its items.
func frameYAML(source io.Reader, s *sink) {
	scanner := bufio.NewScanner(source)
	scanner.Buffer(nil, maxRecord)
	var document []byte
	start, line := 1, 0
	flush := func(next int) {
		if len(bytes.TrimSpace(document)) > 0 {
			s.addYAML(document, start)
		}
		document, start = document[:0], next
	}
	for scanner.Scan() {
		line++
		text := bytes.TrimPrefix(scanner.Bytes(), []byte(bom))
		trimmed := bytes.TrimRight(text, " \t")
		key, value, isPair := bytes.Cut(trimmed, []byte(":"))
		// Cloud Run's own list, which has keys around its items, stays one document.
		opensReply := isPair && len(value) == 0 && wire.IsListKey(key) && string(key) != "items"
		switch {
		case string(trimmed) == "---" || string(trimmed) == "..." || opensReply:
			flush(line + 1)
			continue
		case string(key) == "nextPageToken" || string(key) == "totalSize":
			continue
		case bytes.HasPrefix(text, []byte("- ")) && bytes.HasPrefix(document, []byte("- ")):
			flush(line)
		}
		if len(document) <= policy.MaxFileSize { // past that the parser refuses it anyway
			document = append(append(document, text...), '\n')
		}
	}
	flush(line)
	if err := scanner.Err(); errors.Is(err, bufio.ErrTooLong) {
		s.skip(line+1, cutShort(errTooLarge))
	} else if err != nil {
		s.skip(line, cutShort(err))
	}
}

// yamlToJSON keeps each scalar's text, where a decoder would turn times and
// ids into other types.
func yamlToJSON(text []byte) ([]byte, error) {
	documents, err := policy.ParseYAML("", text)
	if err != nil {
		_, why, _ := strings.Cut(err.Error(), ": ") // its line counts from the document, not the file
		return nil, errors.New("the document that begins here " + why)
	}
	if len(documents) == 0 {
		return nil, nil
	}
	if len(documents) > 1 {
		return nil, errors.New("a document separator with text after it")
	}
	return appendJSON(nil, documents[0])
}

func appendJSON(out []byte, node ast.Node) ([]byte, error) {
	switch n := node.(type) {
	case nil, *ast.NullNode:
		return append(out, "null"...), nil
	case *ast.AliasNode:
		return nil, errors.New("a YAML alias, which gcloud does not write")
	case *ast.AnchorNode:
		return appendJSON(out, n.Value)
	case *ast.TagNode:
		return appendJSON(out, n.Value)
	case *ast.LiteralNode:
		return gjson.AppendJSONString(out, n.Value.Value), nil
	case *ast.SequenceNode:
		return appendSequence(out, n)
	case ast.MapNode:
		return appendMap(out, n)
	}
	value := node.GetToken().Value
	if node.Type() != ast.StringType && json.Valid([]byte(value)) {
		return append(out, value...), nil
	}
	return gjson.AppendJSONString(out, value), nil
}

func appendSequence(out []byte, node *ast.SequenceNode) (_ []byte, err error) {
	out = append(out, '[')
	for _, item := range node.Values {
		out, err = appendJSON(out, item)
		if err != nil {
			return nil, err
		}
		out = append(out, ',')
	}
	return append(bytes.TrimSuffix(out, []byte{','}), ']'), nil
}

func appendMap(out []byte, node ast.MapNode) (_ []byte, err error) {
	out = append(out, '{')
	for pairs := node.MapRange(); pairs.Next(); {
		out = append(gjson.AppendJSONString(out, pairs.Key().GetToken().Value), ':')
		out, err = appendJSON(out, pairs.Value())
		if err != nil {
			return nil, err
		}
		out = append(out, ',')
	}
	return append(bytes.TrimSuffix(out, []byte{','}), '}'), nil
}
