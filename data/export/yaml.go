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
			s.add(document, start, true)
		}
		document, start = document[:0], next
	}
	for scanner.Scan() {
		line++
		text := bytes.TrimPrefix(scanner.Bytes(), []byte(bom))
		switch trimmed := string(bytes.TrimRight(text, " \t")); {
		case trimmed == "---" || trimmed == "...":
			flush(line + 1)
			continue
		case trimmed == "entries:" || trimmed == "executions:":
			flush(line + 1)
			continue
		case strings.HasPrefix(trimmed, "nextPageToken:"):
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
	} else if len(documents) == 0 {
		return nil, nil
	}
	if len(documents) > 1 {
		return nil, errors.New("a document separator with text after it")
	}
	return appendJSON(nil, documents[0])
}

func appendJSON(out []byte, node ast.Node) (_ []byte, err error) {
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
		out = append(out, '[')
		for _, item := range n.Values {
			if out, err = appendJSON(out, item); err != nil {
				return nil, err
			}
			out = append(out, ',')
		}
		return append(bytes.TrimSuffix(out, []byte{','}), ']'), nil
	case ast.MapNode:
		out = append(out, '{')
		for pairs := n.MapRange(); pairs.Next(); {
			out = append(gjson.AppendJSONString(out, pairs.Key().GetToken().Value), ':')
			if out, err = appendJSON(out, pairs.Value()); err != nil {
				return nil, err
			}
			out = append(out, ',')
		}
		return append(bytes.TrimSuffix(out, []byte{','}), '}'), nil
	}
	value := node.GetToken().Value
	if node.Type() != ast.StringType && json.Valid([]byte(value)) {
		return append(out, value...), nil
	}
	return gjson.AppendJSONString(out, value), nil
}
