package policy

import (
	"fmt"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// parseInPieces parses one document, in time that is linear in its length.
func parseInPieces(tokens token.Tokens, size int) ([]ast.Node, error) {
	var j joiner
	pieces := cutIntoPieces(tokens, size)
	for i, piece := range pieces {
		if i < len(pieces)-1 {
			piece = withLastValue(piece)
		}
		bodies, err := parseBodies(piece)
		if err != nil {
			return nil, err
		}
		if i > 0 {
			if len(bodies) == 0 || len(j.bodies) == 0 {
				return nil, misplaced(piece[0])
			}
			if err := j.join(bodies[0], piece[0]); err != nil {
				return nil, err
			}
			bodies = bodies[1:]
		}
		j.bodies = append(j.bodies, bodies...)
	}
	return j.bodies, nil
}

func parseBodies(tokens token.Tokens) (bodies []ast.Node, err error) {
	file, err := parser.Parse(tokens, 0)
	if err != nil {
		return nil, err
	}
	for _, document := range file.Docs {
		if document.Body != nil && document.Body.Type() != ast.CommentType {
			bodies = append(bodies, document.Body)
		}
	}
	return bodies, nil
}

// withLastValue spells out the empty value of an anchor that ends a piece,
// which the parser allows only if something follows.
func withLastValue(piece token.Tokens) token.Tokens {
	if len(piece) < 2 || piece[len(piece)-2].Type != token.AnchorType {
		return piece
	}
	position := *piece[len(piece)-1].Position
	position.Column++
	null := token.New("null", " null", &position)
	null.Type = token.ImplicitNullType
	return append(piece[:len(piece):len(piece)], null)
}

// joiner puts the pieces of a document together again.
type joiner struct {
	bodies []ast.Node
	// keys holds those of each map that is in several pieces.
	keys map[*ast.MappingNode]map[string]*token.Token
}

// join adds a piece's entries to the open map or list that is in their place.
func (j *joiner) join(piece ast.Node, first *token.Token) error {
	for open := j.bodies[len(j.bodies)-1]; open != nil; open = lastValue(open) {
		switch into := open.(type) {
		case *ast.MappingNode:
			more, isMap := piece.(*ast.MappingNode)
			if isMap && !into.IsFlowStyle && into.Values[0].Key.GetToken().Position.Column == first.Position.Column {
				return j.extend(into, more)
			}
		case *ast.SequenceNode:
			more, isList := piece.(*ast.SequenceNode)
			if isList && !into.IsFlowStyle && into.Start.Position.Column == first.Position.Column {
				into.Values = append(into.Values, more.Values...)
				into.Entries = append(into.Entries, more.Entries...)
				return nil
			}
		}
	}
	return misplaced(first)
}

func (j *joiner) extend(into, more *ast.MappingNode) error {
	if j.keys == nil {
		j.keys = map[*ast.MappingNode]map[string]*token.Token{}
	}
	unchecked := len(into.Values)
	if j.keys[into] == nil {
		j.keys[into], unchecked = map[string]*token.Token{}, 0
	}
	into.Values = append(into.Values, more.Values...)
	for _, entry := range into.Values[unchecked:] {
		key := keyToken(entry.Key)
		if earlier := j.keys[into][key.Value]; earlier != nil {
			return &yaml.SyntaxError{Token: key, Message: fmt.Sprintf("mapping key %q already defined at [%d:%d]",
				key.Value, earlier.Position.Line, earlier.Position.Column)}
		}
		j.keys[into][key.Value] = key
	}
	return nil
}

// lastValue returns the last node that is directly within a node, or nil.
func lastValue(node ast.Node) ast.Node {
	switch n := node.(type) {
	case *ast.AnchorNode:
		return n.Value
	case *ast.TagNode:
		return n.Value
	case *ast.MappingKeyNode:
		return n.Value
	case *ast.AliasNode:
		return n.Value
	case *ast.MappingNode:
		if len(n.Values) > 0 {
			return n.Values[len(n.Values)-1].Value
		}
	case *ast.SequenceNode:
		if len(n.Values) > 0 {
			return n.Values[len(n.Values)-1]
		}
	}
	return nil
}

// keyToken returns a key without its anchor or tag.
func keyToken(key ast.Node) *token.Token {
	for lastValue(key) != nil {
		key = lastValue(key)
	}
	return key.GetToken()
}

// misplaced is worded as the parser would.
func misplaced(at *token.Token) error {
	return &yaml.SyntaxError{Token: at, Message: "value is not allowed in this context"}
}
