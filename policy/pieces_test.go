package policy

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"
	"pgregory.net/rapid"
)

// outline writes a tree with the line of each node.
type outline struct {
	out   *strings.Builder
	depth int
}

func (o outline) Visit(node ast.Node) ast.Visitor {
	if node != nil {
		fmt.Fprintf(o.out, "%*s%s %q line %d\n", o.depth, "", node.Type(), node.GetToken().Value, node.GetToken().Position.Line)
	}
	return outline{out: o.out, depth: o.depth + 1}
}

// parsedIn gives the tree, or the error and its line, for pieces of a size.
func parsedIn(text string, size int) string {
	tokens := slices.DeleteFunc(lexer.Tokenize(text), func(t *token.Token) bool { return t.Type == token.CommentType })
	bodies, err := parseInPieces(tokens, size)
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		return fmt.Sprintf("error at line %d: %s", syntax.GetToken().Position.Line, syntax.GetMessage())
	}
	var out strings.Builder
	for _, body := range bodies {
		ast.Walk(outline{out: &out}, body)
	}
	return out.String()
}

const whole = 1 << 30

func TestRealFilesReadTheSameInPieces(t *testing.T) {
	read := 0
	err := filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".yaml" {
			return err
		}
		content, err := os.ReadFile(path)
		text := string(content)
		want := parsedIn(text, whole)
		if strings.Contains(text, "\n---") || strings.HasPrefix(want, "error") {
			return err
		}
		read++
		for _, size := range []int{1, 40} {
			if got := parsedIn(text, size); got != want {
				t.Errorf("%s differs in pieces of %d: %.200s", path, size, got)
			}
		}
		return err
	})
	if err != nil || read < 5 {
		t.Fatalf("%d files were read: %v", read, err)
	}
}

// blockOf writes a random map or list at an indentation.
func blockOf(t *rapid.T, indent string, isList bool) (text string) {
	leaves := []string{
		" a", " 'b: c'", " &y 1", " *y", " !!str d", " {e: f, g: [h]}", " [i,\nINDENT  j: k]", " l\nINDENT  m",
		" |\nINDENT  n: o\nINDENT  - p\n", " >-\nINDENT  q", " |", "\nINDENT  r", " \"s\nINDENT  t: u\"", " v # w",
	}
	entries := rapid.IntRange(1, 4).Draw(t, "entries")
	for i := range entries {
		head := "-"
		if !isList {
			keys := []string{"k%d:", `"k%d":`, "&z k%d:", "%d:", "? k%d\n" + indent + ":"}
			head = fmt.Sprintf(rapid.SampledFrom(keys).Draw(t, "key"), i)
		}
		text += indent + head
		if len(indent) > 4 || rapid.Bool().Draw(t, "is a leaf") {
			choices := leaves
			// Whole, the parser would take the next key for the value that these lack.
			if misreadsEmpty := isList && i == entries-1 || head[0] == '?'; !misreadsEmpty {
				choices = append([]string{"", " &x"}, leaves...)
			}
			text += strings.ReplaceAll(rapid.SampledFrom(choices).Draw(t, "leaf"), "INDENT", indent) + "\n"
			continue
		}
		holdsList := rapid.Bool().Draw(t, "holds a list")
		switch short := rapid.Bool().Draw(t, "is short"); {
		case short && isList:
			text += " " + strings.TrimLeft(blockOf(t, indent+"  ", holdsList), " ")
		case short && holdsList:
			text += "\n" + blockOf(t, indent, true)
		default:
			text += rapid.SampledFrom([]string{"\n", " &b\n"}).Draw(t, "anchor") + blockOf(t, indent+"  ", holdsList)
		}
	}
	return text
}

func TestAnyDocumentReadsTheSameInPieces(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := blockOf(t, "", rapid.Bool().Draw(t, "is a list"))
		want := parsedIn(text, whole)
		if strings.HasPrefix(want, "error") {
			t.Skip("the parser refuses it whole")
		}
		if got := parsedIn(text, rapid.IntRange(1, 20).Draw(t, "size")); got != want {
			t.Fatalf("%s\nwhole:\n%s\nin pieces:\n%s", text, want, got)
		}
	})
}

func TestErrorsAreTheSameInPieces(t *testing.T) {
	for _, text := range []string{
		"a:\n  b: 1\n  c: 2\n  b: 3\n",
		"a: 1\nb: 2\n'a': 3\n",
		"a:\n    b: 1\n    c: 2\n  d: 3\n",
		"a: 1\nb: 2\n  c: 3\n",
		"a: 1\nb: [2\nc: 3\n",
		"a: 1\nb: 'open\nc: 3\n",
		"a: 1\nb: 2\nc\nd: 4\n",
		"- a\n- b\nc: 1\n",
	} {
		got, want := parsedIn(text, 1), parsedIn(text, whole)
		if got != want || !strings.HasPrefix(want, "error") {
			t.Errorf("%q:\nwhole: %s\nin pieces: %s", text, want, got)
		}
	}
}
