package data

import (
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	masked     = "***"
	secretWord = `(?:token|secret|passw(?:or)?d|passphrase|pwd|[_-]pass|(?:api|private|access|signing|encryption|secret|license|auth)[_-]?key|credential|authorization|signature|cookie|webhook[_-]?url)`
	secretName = `[\w.-]*` + secretWord + `s?(?:[_-]?(?:id|key|value|hash|json|b64))?`
	// quote is a JSON quote at any depth of escaping, or Python's.
	quote = `\\*["']`
)

var (
	// secretHint is a cheap test that spares most text the patterns below.
	secretHint = []string{"token", "secret", "pass", "pwd", "key", "credential", "auth", "sig", "cookie", "bearer", "@", "hook", "ya29.", "aiza", "eyj", "ghp_", "ghs_", "hf_", "xox", "sk-"}
	secretKey  = regexp.MustCompile(`(?i)"(?:` + secretName + `|auth|pass)"\s*:\s*`)
	secretText = []struct {
		pattern *regexp.Regexp
		mask    string
	}{
		{regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----[^"]*?(-----END [A-Z ]*PRIVATE KEY-----|$)`), masked},
		// A container's environment, and its arguments.
		{regexp.MustCompile(`(?i)("name"\s*:\s*"` + secretName + `"\s*,\s*"value"\s*:\s*"|"--` + secretName + `"\s*,\s*")(?:[^"\\]|\\.)*`), "${1}" + masked},
		{regexp.MustCompile(`(?i)("value"\s*:\s*")(?:[^"\\]|\\.)*("\s*,\s*"name"\s*:\s*"` + secretName + `")`), "${1}" + masked + "${2}"},
		// Any other key is a secret if its value looks like one and not like a path.
		{regexp.MustCompile(`(?i)([_-]key"\s*:\s*")[\w+=-]{16,}"`), "${1}" + masked + `"`},
		// JSON within a string, and Python's dictionaries.
		{regexp.MustCompile(`(?i)((?:\\+"|')` + secretName + quote + `\s*:\s*` + quote + `)(?:[^"'\\]|\\+[^"'\\])*`), "${1}" + masked},
		{regexp.MustCompile(`(?i)((?:\\+"|')[\w.-]*` + secretWord + quote + `\s*:\s*)\d+`), "${1}" + masked},
		{regexp.MustCompile(`(?i)(\bAuthorization: *(?:(?:Bearer|Basic|Token) )?)[\w.~+/=*-]+`), "${1}" + masked},
		{regexp.MustCompile(`(?i)(\bBearer )[\w.~+/=-]{8,}`), "${1}" + masked},
		{regexp.MustCompile(`(?i)((?:\b` + secretName + `|(?:[?&]|\\u0026)(?:sig|key))(?: = |=|%3D)(?:` + quote + `)?|--` + secretName + ` )[^\s&"'\\]+`), "${1}" + masked},
		// After a colon a plain word is more often prose, as in "bad token: expired".
		{regexp.MustCompile(`(?i)(\b[\w.-]*(?:passw(?:or)?d|api[_-]?key): )[^\s,"'\\]{4,}`), "${1}" + masked},
		{regexp.MustCompile(`(?i)(\b[\w.-]*(?:token|secret|credential): )(?:[\w.+/=-]*\d[\w.+/=-]*|[\w.+/=-]{12,})`), "${1}" + masked},
		{regexp.MustCompile(`(://[^\s/:@"]*:)[^\s/@"]+@`), "${1}" + masked + "@"},
		{regexp.MustCompile(`(hooks\.slack\.com/services/)[\w/]+`), "${1}" + masked},
		{regexp.MustCompile(`\b(?:ya29\.[\w.-]{8,}|AIza[\w-]{30,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|(?:gh[ps]|hf)_[A-Za-z\d]{20,}|xox[a-z]-[\w-]{10,}|sk-[\w-]{20,})`), masked},
	}
)

// Mask hides tokens, passwords and the signatures of URLs. Everything else
// stays as it is, so masked JSON is still JSON.
func Mask(text string) string {
	lower, suspect := strings.ToLower(text), false
	for _, hint := range secretHint {
		suspect = suspect || strings.Contains(lower, hint)
	}
	if !suspect {
		return text
	}
	var out strings.Builder
	for at := secretKey.FindStringIndex(text); at != nil; at = secretKey.FindStringIndex(text) {
		out.WriteString(text[:at[1]])
		count := strings.Contains(text[at[0]:at[1]], `s"`) // such as max_tokens
		text = text[at[1]:]
		// The parser gives the extent of a value of any shape.
		if value := gjson.Get("["+text, "0"); value.Type == gjson.String || value.Type == gjson.Number && !count || value.Type == gjson.JSON {
			out.WriteString(`"` + masked + `"`)
			text = text[min(value.Index-1+len(value.Raw), len(text)):]
		} else if strings.HasPrefix(text, `"`) { // cut off inside the secret
			text = `"` + masked
		}
	}
	text = out.String() + text
	for _, secret := range secretText {
		text = secret.pattern.ReplaceAllString(text, secret.mask)
	}
	return text
}
