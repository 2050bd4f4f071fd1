package syntax

import (
	"regexp"
	"strings"
)

// Bare is an expression that is written without quotes.
type Bare struct {
	Span
	// Fault says how YAML misreads it; it is empty if YAML does not.
	Fault string

	parent int // the column of the key or dash that holds it
}

var (
	colonAndSpace = regexp.MustCompile(`:\s`)
	spaceAndHash  = regexp.MustCompile(`\s#`)
)

// bareScanner follows just enough YAML to tell where a value begins: the
// parser cannot help, since it refuses the very files in question.
type bareScanner struct {
	text      string
	at        int
	lineStart int
	flow      int
	scalar    int // the column of the latest scalar
	parent    int // the column of the latest key or dash
	unclosed  bool
	found     []Bare
}

func findBare(text string) []Bare {
	s := &bareScanner{text: text, parent: -1}
	for s.at < len(text) {
		s.step()
	}
	return s.found
}

func (s *bareScanner) step() {
	switch c := s.text[s.at]; {
	case c == '\n' || c == '\r':
		s.at++
		s.lineStart = s.at
	case c == ' ' || c == '\t' || c == ',':
		s.at++
	case c == '#':
		s.at = lineEnd(s.text, s.at)
	case c == '-' && s.spaceFollows():
		s.parent = s.at - s.lineStart
		s.at++
	case c == ':' && (s.spaceFollows() || s.flow > 0):
		s.parent = s.scalar
		s.at++
	case c == '{' || c == '[':
		s.flow++
		s.at++
	case c == '}' || c == ']':
		s.flow = max(s.flow-1, 0)
		s.at++
	case c == '"' || c == '\'':
		s.scalar = s.at - s.lineStart
		s.at = quotedEnd(s.text, s.at)
	case c == '&' || c == '!':
		for !s.spaceFollows() {
			s.at++
		}
		s.at++
	case (c == '|' || c == '>') && s.flow == 0:
		s.skipIndentedLines()
	default:
		s.scalar = s.at - s.lineStart
		if !s.takeExpression() {
			s.skipPlain()
		}
	}
}

func (s *bareScanner) spaceFollows() bool {
	return s.at+1 >= len(s.text) || isSpace(s.text[s.at+1])
}

// skipIndentedLines passes the lines of a scalar that goes on below its key.
func (s *bareScanner) skipIndentedLines() {
	s.at = lineEnd(s.text, s.at)
	for s.at < len(s.text) {
		end := lineEnd(s.text, s.at+1)
		line := s.text[s.at+1 : end]
		if strings.TrimSpace(line) != "" && indentOf(line) <= s.parent {
			return
		}
		s.at = end
	}
}

func (s *bareScanner) skipPlain() {
	for s.at++; s.at < len(s.text); s.at++ {
		c := s.text[s.at]
		endsKey := c == ':' && s.spaceFollows()
		beginsComment := c == '#' && isSpace(s.text[s.at-1])
		endsItem := s.flow > 0 && strings.IndexByte(",[]{}", c) >= 0
		if endsKey || beginsComment || endsItem || c == '\n' || c == '\r' {
			return
		}
	}
}

// takeExpression records the expression that begins here, if it is a whole value.
func (s *bareScanner) takeExpression() bool {
	if s.unclosed || !strings.HasPrefix(s.text[s.at:], "${") {
		return false
	}
	end := expressionEnd(s.text, s.at)
	if end < 0 {
		// Searching again from every later ${ would take quadratic time.
		s.unclosed = true
		return false
	}
	rest := strings.TrimLeft(s.text[end:], " \t")
	endsValue := rest == "" || s.flow > 0 && rest[0] != ':' || strings.IndexByte("\r\n#", rest[0]) >= 0
	if !endsValue {
		s.at = end - 1
		return false
	}
	s.found = append(s.found, Bare{Span: Span{s.at, end}, Fault: s.fault(s.text[s.at:end]), parent: s.parent})
	s.at = end
	return true
}

func (s *bareScanner) fault(expression string) string {
	switch {
	case s.flow > 0:
		return "its braces are read as a map"
	case colonAndSpace.MatchString(expression):
		return "its colon is read as the end of a key"
	case spaceAndHash.MatchString(expression):
		return "its # is read as the start of a comment"
	}
	for _, line := range strings.Split(expression, "\n")[1:] {
		if strings.TrimSpace(line) != "" && indentOf(line) <= s.parent {
			return "a line of it is not indented, so it ends early"
		}
	}
	return ""
}

// expressionEnd returns the offset after the brace that closes ${, or -1.
func expressionEnd(text string, start int) int {
	var depth int
	var quote byte
	for i := start; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0 && c == '\\':
			i++
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
		case c == '"' || c == '\'':
			quote = c
		case c == '{':
			depth++
		case c == '}':
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return -1
}

// quotedEnd returns the offset after the quoted YAML scalar that begins at start.
func quotedEnd(text string, start int) int {
	if start >= len(text) {
		return len(text)
	}
	quote := text[start]
	for i := start + 1; i < len(text); i++ {
		escape := quote == '"' && text[i] == '\\' || quote == '\'' && strings.HasPrefix(text[i:], "''")
		if escape {
			i++
		} else if text[i] == quote {
			return i + 1
		}
	}
	return len(text)
}

// hide replaces each expression by a $ and blanks, so that every offset and line stays.
func hide(text string, expressions []Bare) string {
	hidden := []byte(text)
	for _, expression := range expressions {
		for i := expression.Start + 1; i < expression.End; i++ {
			if !isSpace(hidden[i]) || hidden[i] == '\t' {
				hidden[i] = ' '
			}
		}
	}
	return string(hidden)
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\n' || c == '\r' }

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

func lineEnd(text string, at int) int {
	if n := strings.IndexAny(text[at:], "\r\n"); n >= 0 {
		return at + n
	}
	return len(text)
}
