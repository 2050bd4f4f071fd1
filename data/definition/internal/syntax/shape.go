package syntax

import (
	"strings"

	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"
)

// The YAML parser's cost grows with the square of the empty values within
// brackets, and it keeps with every value a copy of the keys above it.
const (
	maxTokens    = 80_000
	maxKeys      = 1000
	maxPathBytes = 2048
)

// level is a map, or a list in brackets, that is open.
type level struct {
	column    int // zero within brackets
	keys      int
	pathBytes int
}

// checkShape refuses text that would be too costly to give to the parser.
func (d *Document) checkShape(text string) (err error) {
	defer func() {
		// The lexer is not ours, and a bad file must never be a crash.
		if recover() != nil {
			err = d.Errorf(1, "is not valid YAML")
		}
	}()
	levels := []level{{}, {column: -1}}
	for i, t := range lexer.Tokenize(strings.ReplaceAll(text, "\r\n", "\n")) {
		levels = follow(levels, t)
		switch top := levels[len(levels)-1]; {
		case i >= maxTokens:
			return d.Errorf(t.Position.Line, "has more than the limit of %d words and signs", maxTokens)
		case top.keys > maxKeys:
			return d.Errorf(t.Position.Line, "has more than the limit of %d keys in one map", maxKeys)
		case top.pathBytes > maxPathBytes:
			return d.Errorf(t.Position.Line, "has a path of keys longer than the limit of %d bytes", maxPathBytes)
		}
	}
	return nil
}

// follow returns the levels that are open after a token.
func follow(levels []level, t *token.Token) []level {
	top := func() *level { return &levels[len(levels)-1] }
	switch t.Type {
	case token.SequenceStartType, token.MappingStartType:
		return append(levels, level{pathBytes: top().pathBytes})
	case token.SequenceEndType, token.MappingEndType:
		if top().column == 0 {
			return levels[:len(levels)-1]
		}
	case token.SequenceEntryType:
		for top().column > t.Position.Column {
			levels = levels[:len(levels)-1]
		}
	case token.MappingValueType:
		key := t
		if t.Prev != nil {
			key = t.Prev
		}
		column := max(key.Position.Column, 1)
		for top().column > column {
			levels = levels[:len(levels)-1]
		}
		if top().column != 0 && top().column != column {
			levels = append(levels, level{column: column})
		}
		top().keys++
		top().pathBytes = levels[len(levels)-2].pathBytes + len(key.Value)
	default:
	}
	return levels
}
