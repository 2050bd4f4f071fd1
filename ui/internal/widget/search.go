package widget

import "strings"

// Search is a query of words to look for, whatever their case.
type Search []string

// NewSearch splits a query into its words.
func NewSearch(query string) Search { return strings.Fields(strings.ToLower(query)) }

// Matches reports whether a text holds every word, and none that begins with a !.
func (s Search) Matches(content string) bool {
	content = strings.ToLower(content)
	for _, word := range s {
		word, negated := strings.CutPrefix(word, "!")
		if word != "" && strings.Contains(content, word) == negated {
			return false
		}
	}
	return true
}
