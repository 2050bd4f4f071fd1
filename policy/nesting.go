package policy

import (
	"fmt"

	"github.com/goccy/go-yaml/token"
)

// maxKeyPath bounds the longest key times the depth, in bytes. The parser keeps
// with every value a copy of the keys above it.
const maxKeyPath = 4096

// nesting follows how deep a token is.
type nesting struct {
	brackets int
	// columns holds the indentation of each block that is open.
	columns    []int
	longestKey int
}

// checkNesting runs before the parser, whose cost grows with the square of the depth.
func checkNesting(name string, tokens token.Tokens) error {
	var n nesting
	for _, t := range tokens {
		n.follow(t)
		switch depth := n.brackets + len(n.columns); {
		case depth > maxDepth:
			return fmt.Errorf("%s:%d: is nested deeper than the limit of %d", name, t.Position.Line, maxDepth)
		case depth*n.longestKey > maxKeyPath:
			return fmt.Errorf("%s:%d: has a key of %d bytes, and at this depth the limit is %d",
				name, t.Position.Line, n.longestKey, maxKeyPath/depth)
		}
	}
	return nil
}

func (n *nesting) follow(t *token.Token) {
	n.brackets += bracketsOpenedBy(t)
	switch t.Type {
	case token.SequenceEntryType, token.MappingKeyType:
		n.enterBlock(t.Position.Column)
	case token.MappingValueType:
		key := t
		if t.Prev != nil {
			key = t.Prev
		}
		n.longestKey = max(n.longestKey, len(key.Value))
		n.enterBlock(key.Position.Column)
	default:
	}
}

func (n *nesting) enterBlock(column int) {
	if n.brackets > 0 {
		return
	}
	for len(n.columns) > 0 && n.columns[len(n.columns)-1] >= column {
		n.columns = n.columns[:len(n.columns)-1]
	}
	n.columns = append(n.columns, column)
}
