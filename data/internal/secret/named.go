package secret

import (
	"regexp"
	"slices"
	"strings"
)

const (
	// nameEnd is how the name of a secret ends.
	nameEnd = `(?:token|secret|passw(?:or)?d|passphrase|pwd|[_-]pass|credential|authorization|signature|cookie` +
		`|(?:api|private|access|account|signing|encryption|license|auth)[ _-]?key|webhook[_-]?url)` +
		`s?(?:[_-]?(?:id|key|value|hash|json|b64))?`
	// quote may be escaped, since JSON that is cut off cannot be opened.
	quote     = "(?:\\\\*[\"'`]|[“”‘’])"
	separator = `[ \t]*(?:=>|:=|[:=]|%3[AD])[ \t]*`
)

var (
	// nameAndSeparator matches all that may stand before a secret.
	nameAndSeparator = regexp.MustCompile(`(?i)` + strings.Join([]string{
		`(` + nameEnd + `)(` + quote + `)?\]?` + separator,
		quote + `(?:auth|pass)` + quote + separator,
		`(?:[?&]|\\u0026)(?:sig|key)=`,
		`--[\w-]*` + nameEnd + ` +`,
		`<[\w-]*` + nameEnd + `>`,
	}, "|"))
	openingQuote = regexp.MustCompile(`^[bur]?(` + quote + `)`)
	authScheme   = regexp.MustCompile(`(?i)^(?:Bearer|Basic|Digest|Token) `)
	// bareValue takes every pair of a cookie header.
	bareValue = regexp.MustCompile(`^(?:; [\w.-]+=|[^\s"'\\&<])+`)
	number    = regexp.MustCompile(`^\d+\W*$`)
)

var closingQuotes = map[string]string{"“": "”", "‘": "’"}

// verdicts are what an error says of a secret, as in "token: expired".
var verdicts = []string{
	"true", "false", "null", "none", "expired", "invalid", "missing", "required", "revoked", "denied", "not", "no",
}

// isHarmless reports whether a bare value is a flag, a verdict, or a count
// such as max_tokens.
func isHarmless(name, value string) bool {
	if strings.HasSuffix(strings.ToLower(name), "tokens") && number.MatchString(value) {
		return true
	}
	return slices.Contains(verdicts, strings.ToLower(strings.TrimRight(value, ",.;:)}")))
}

// maskNamed hides whatever follows a secret's name in text that is not JSON.
func maskNamed(text string) string {
	var out strings.Builder
	for {
		at := nameAndSeparator.FindStringSubmatchIndex(text)
		if at == nil {
			return out.String() + text
		}
		name, nameQuote := group(text, at, 1), group(text, at, 2)
		out.WriteString(text[:at[1]])
		hidden, rest := maskValue(text[at[1]:], name, nameQuote)
		out.WriteString(hidden)
		text = rest
	}
}

func group(text string, at []int, n int) string {
	if at[2*n] < 0 {
		return ""
	}
	return text[at[2*n]:at[2*n+1]]
}

// maskValue hides the value that begins text.
func maskValue(text, name, nameQuote string) (hidden, rest string) {
	if opening := openingQuote.FindStringSubmatch(text); opening != nil {
		inside := text[len(opening[0]):]
		return opening[0] + masked, inside[closingQuoteAt(inside, opening[1]):]
	}
	if nameQuote != "" && (strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[")) {
		return nameQuote + masked + nameQuote, text[bracketsEnd(text):]
	}
	scheme := authScheme.FindString(text)
	value := bareValue.FindString(text[len(scheme):])
	if value == "" || isHarmless(name, value) {
		return "", text
	}
	return scheme + masked, text[len(scheme)+len(value):]
}

// closingQuoteAt finds the quote that is escaped no more than the opening one.
// A value that was cut off has none, and ends with the text.
func closingQuoteAt(text, opening string) int {
	mark := strings.TrimLeft(opening, `\`)
	escapes := len(opening) - len(mark)
	if closing, curly := closingQuotes[mark]; curly {
		mark = closing
	}
	for from := 0; ; {
		next := strings.Index(text[from:], mark)
		if next < 0 {
			return len(text)
		}
		at := from + next
		found := at - len(strings.TrimRight(text[:at], `\`))
		if found <= escapes {
			return at - found
		}
		from = at + len(mark)
	}
}

// bracketsEnd returns the length of the object or list that begins text.
func bracketsEnd(text string) int {
	depth, quoted := 0, false
	for i := range len(text) {
		switch c := text[i]; {
		case c == '"' || c == '\'':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
		if depth == 0 {
			return i + 1
		}
	}
	return len(text)
}
