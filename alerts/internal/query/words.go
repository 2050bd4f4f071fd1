package query

import (
	"regexp"
	"strings"

	"golang.org/x/text/unicode/norm"
)

var (
	// typography is what chat tools and editors make of typed characters.
	typography = strings.NewReplacer(
		"“", `"`, "”", `"`, "„", `"`, "‘", "'", "’", "'", "≥", ">=", "≤", "<=", "≠", "!=", "\u200b", "")
	// singleQuoted leaves an apostrophe, and anything between double quotes, alone.
	singleQuoted = regexp.MustCompile(`"[^"]*"?|(?:^|[\s:=(!,])'[^'"]*'`)
	word         = regexp.MustCompile(`(?:"[^"]*"?|[^\s"])+`)
	// unfinished is a field's name, then perhaps an operator, then perhaps a list
	// that ends in a comma.
	unfinished = regexp.MustCompile(`^[-!(]*([A-Za-z_]+)(?:(` + operators + `)(.*,)?)?$`)
)

// split cuts a filter into terms, keywords, negations and parentheses.
func split(text string, isField func(string) bool) []string {
	text = typography.Replace(norm.NFKC.String(text))
	text = singleQuoted.ReplaceAllStringFunc(text, func(quoted string) string {
		if strings.HasPrefix(quoted, `"`) {
			return quoted
		}
		return strings.ReplaceAll(quoted, "'", `"`)
	})
	var words []string
	for _, next := range word.FindAllString(text, -1) {
		last := len(words) - 1
		if last >= 0 && continues(words[last], next, isField) {
			words[last] += next
		} else {
			words = append(words, next)
		}
	}
	return separateMarks(words)
}

// continues reports whether a space fell inside one term, as in "ratio > 0.8".
func continues(before, next string, isField func(string) bool) bool {
	const longestTerm = 1000
	if len(before) > longestTerm {
		return false
	}
	parts := unfinished.FindStringSubmatch(before)
	if parts == nil {
		return false
	}
	if parts[2] == "" {
		return bareOperator.MatchString(next)
	}
	nextTerm := fieldTerm.FindStringSubmatch(strings.ToLower(next))
	return nextTerm == nil || !isField(nextTerm[2])
}

// separateMarks makes words of the marks around a term. A closing parenthesis
// with no opening one is text.
func separateMarks(terms []string) (words []string) {
	open := 0
	for _, term := range terms {
		for strings.HasPrefix(term, "(") || strings.HasPrefix(term, "!") && !strings.HasPrefix(term, "!=") {
			open += strings.Count(term[:1], "(")
			words = append(words, term[:1])
			term = term[1:]
		}
		closed := min(open, len(term)-len(strings.TrimRight(term, ")")))
		open -= closed
		if term = term[:len(term)-closed]; term != "" {
			words = append(words, term)
		}
		for range closed {
			words = append(words, ")")
		}
	}
	return words
}
