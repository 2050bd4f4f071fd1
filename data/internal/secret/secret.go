// Package secret finds secrets in text: by the name that they stand under, or
// by a shape that gives them away.
package secret

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const masked = "***"

// hints are a cheap test that spares most text the patterns. Each pattern
// needs one of them.
var hints = []string{
	"token", "secret", "pass", "pwd", "key", "credential", "auth", "sig", "cookie", "bearer", "@", "hook", "-u",
	"ya29.", "1//0", "aiza", "gocspx-", "eyj", "github_pat_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "glpat-",
	"hf_", "xox", "xapp-", "sk-", "k_live_", "npm_", "pypi-", "akia",
}

// tokenPrefixes matches the tokens whose issuers mark them.
const tokenPrefixes = `\b(?:` +
	`(?:ya29\.|1//0|GOCSPX-|github_pat_|gh[pousr]_|glpat-|xox[a-z]-|xapp-|[sr]k_live_)[\w.-]{3,}[\w-]` +
	`|(?:AIza|sk-|pypi-)[\w-]{20,}` +
	`|(?:hf_|npm_|AKIA)[A-Za-z\d]{16,}` +
	`|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)`

// shape is a pattern whose match is masked, but for its groups.
type shape struct {
	pattern     *regexp.Regexp
	replacement string
}

func between(before, secret, after string) shape {
	return shape{
		pattern:     regexp.MustCompile("(" + before + ")(?:" + secret + ")(" + after + ")"),
		replacement: "${1}" + masked + "${2}",
	}
}

const inJSONString = `(?:[^"\\]|\\.)*`

var (
	// jsonShapes span several JSON strings: a container's environment and its
	// arguments, and any key whose value looks like one and not like a path.
	jsonShapes = []shape{
		between(`(?i)"name"\s*:\s*"[\w.-]*`+nameEnd+`"\s*,\s*"value"\s*:\s*"`, inJSONString, ""),
		between(`"value"\s*:\s*"`, inJSONString, `(?i)"\s*,\s*"name"\s*:\s*"[\w.-]*`+nameEnd+`"`),
		between(`(?i)"--[\w-]*`+nameEnd+`"\s*,\s*"`, inJSONString, ""),
		between(`(?i)[_-]key"\s*:\s*"`, `[\w+=-]{16,}`, `"`),
	}
	textShapes = []shape{
		between("", `(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)`, ""),
		between(`(?i)\bBearer `, `[\w.~+/=-]{8,}`, ""),
		between(`://[^\s/:@"]*:`, `[^\s/@"]+`, "@"),
		between(`(?:^|\s)(?:-u ?|--(?:proxy-)?user[ =])`+quote+`?[^\s:"']+:`, `[^\s"'\\]+`, ""),
		between(`hooks\.slack\.com/services/`, `[\w/]+`, ""),
		between("", tokenPrefixes, ""),
	}
)

// Mask returns text with its secrets hidden. Valid JSON stays valid.
func Mask(text string) string {
	lower := strings.ToLower(text)
	if !slices.ContainsFunc(hints, func(hint string) bool { return strings.Contains(lower, hint) }) {
		return text
	}
	text = maskShapes(text, jsonShapes)
	if gjson.Valid(text) {
		return maskJSON(text)
	}
	return maskNamed(maskShapes(text, textShapes))
}

func maskShapes(text string, shapes []shape) string {
	for _, s := range shapes {
		text = s.pattern.ReplaceAllString(text, s.replacement)
	}
	return text
}
