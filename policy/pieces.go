package policy

import (
	"github.com/goccy/go-yaml/token"
)

// pieceTokens is about how many tokens the parser is given at once. Its cost
// grows with the square of a map's keys, and of a document's empty values.
// go.yaml.in/yaml is linear, but it refuses files that this parser reads, such
// as JSON with \/ in it, and often names the wrong line in an error.
const pieceTokens = 2048

// place is where the entries of a block map or list begin on their lines.
type place struct {
	column int
	isList bool
}

// within reports whether one place is nested in another. A list may have the column of its key.
func (p place) within(outer place) bool {
	return p.column > outer.column || p.column == outer.column && p.isList && !outer.isList
}

// entryLine is a line that begins an entry of a block map or list.
type entryLine struct {
	place
	// first is the index of its first token.
	first int
}

// cutIntoPieces cuts a document between entries. Each piece after the first
// holds further entries of one map or list that an earlier piece began.
func cutIntoPieces(tokens token.Tokens, size int) (pieces []token.Tokens) {
	var start, previous entryLine
	for _, line := range entryLines(tokens) {
		isFull := line.first-start.first >= size && !line.within(previous.place)
		if isFull || start.within(line.place) {
			pieces = append(pieces, tokens[start.first:line.first])
			start = line
		}
		previous = line
	}
	return append(pieces, tokens[start.first:])
}

func entryLines(tokens token.Tokens) (lines []entryLine) {
	const none = -1
	// first is the first token of the line, while that may yet begin an entry.
	brackets, first := 0, none
	for i, t := range tokens {
		if brackets == 0 && beginsLine(tokens, i) {
			first = i
		}
		brackets += bracketsOpenedBy(t)
		if brackets != 0 || first == none {
			continue
		}
		opensEntry := t.Type == token.SequenceEntryType || t.Type == token.MappingKeyType
		endsKey := t.Type == token.MappingValueType
		if opensEntry && i == first || endsKey && i > first {
			at := place{column: tokens[first].Position.Column, isList: t.Type == token.SequenceEntryType}
			lines = append(lines, entryLine{place: at, first: first})
		}
		if opensEntry || endsKey || t.Type == token.DocumentHeaderType {
			first = none
		}
	}
	return lines
}

func beginsLine(tokens token.Tokens, i int) bool {
	if i == 0 {
		return true
	}
	before := tokens[i-1]
	// A block scalar's text may be given the line of the entry after it.
	followsText := i > 1 && opensBlockScalar(tokens[i-2])
	return followsText || !opensBlockScalar(before) && before.Position.Line < tokens[i].Position.Line
}

func opensBlockScalar(t *token.Token) bool {
	return t.Type == token.LiteralType || t.Type == token.FoldedType
}

func bracketsOpenedBy(t *token.Token) int {
	switch t.Type {
	case token.SequenceStartType, token.MappingStartType:
		return 1
	case token.SequenceEndType, token.MappingEndType:
		return -1
	default:
		return 0
	}
}
