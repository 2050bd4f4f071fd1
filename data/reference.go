package data

import (
	"regexp"
	"strings"
	"unicode"
)

var (
	// runPaths give a location, a workflow and an id: a resource name, and a
	// page of Google's console.
	runPaths = []*regexp.Regexp{
		regexp.MustCompile(`(?i)/locations/([^/]+)/workflows/([^/]+)/executions/([^/?#]+)`),
		regexp.MustCompile(`(?i)/workflows/workflow/([^/]+)/([^/]+)/execution/([^/?#;]+)`),
	}
	// UUID matches a run's whole id.
	UUID = regexp.MustCompile(`(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
)

// ParseReference reads a run's id, or a prefix of it, as people paste it: in any
// letter case, between spaces or quotes, or inside a resource name or a link.
// Named is set if it also gives the workflow.
func ParseReference(text string) (ref WorkflowRef, id string, named bool) {
	text = strings.TrimFunc(text, surroundsReference)
	for _, path := range runPaths {
		if parts := path.FindStringSubmatch(text); parts != nil {
			return WorkflowRef{Location: strings.ToLower(parts[1]), Name: parts[2]}, strings.ToLower(parts[3]), true
		}
	}
	if ids := UUID.FindAllString(text, 2); len(ids) == 1 {
		text = ids[0]
	}
	return WorkflowRef{}, strings.ToLower(text), false
}

func surroundsReference(r rune) bool {
	return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) || strings.ContainsRune("\"'`“”‘’<>(),.", r)
}

// IsUUID reports whether some text is one whole id, and nothing else.
func IsUUID(text string) bool { return text != "" && UUID.FindString(text) == text }
