package data

import (
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	masked     = "***"
	secretName = `[\w.-]*(?:token|secret|passw(?:or)?d|passphrase|api[_-]?key|(?:private|access|signing|encryption)[_-]?key|credentials?|authorization|signature|cookie)(?:[_-]?(?:id|key|value|hash|json|b64))?`
)

var (
	// secretHint is a cheap test that spares most text the patterns below.
	secretHint = []string{"token", "secret", "pass", "pwd", "key", "credential", "auth", "sig", "cookie", "bearer", "@", "ya29.", "aiza", "eyj", "ghp_", "xox", "sk-"}
	secretKey  = regexp.MustCompile(`(?i)"(?:` + secretName + `|pwd|auth|secrets|passwords)"\s*:\s*`)
	secretText = []struct {
		pattern *regexp.Regexp
		mask    string
	}{
		{regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----[^"]*?(-----END [A-Z ]*PRIVATE KEY-----|$)`), masked},
		{regexp.MustCompile(`(?i)("name"\s*:\s*"` + secretName + `"\s*,\s*"value"\s*:\s*")(?:[^"\\]|\\.)*`), "${1}" + masked},
		{regexp.MustCompile(`(?i)(\\+"` + secretName + `\\+"\s*:\s*\\+")(?:[^"\\]|\\+[^"\\])*`), "${1}" + masked},
		{regexp.MustCompile(`(?i)('` + secretName + `'\s*:\s*')[^']*`), "${1}" + masked},
		{regexp.MustCompile(`\b((?i:Bearer)|Basic) [\w.~+/=-]*[\d_.=A-Z-][\w.~+/=-]{3,}`), "$1 " + masked},
		{regexp.MustCompile(`(?i)((?:\b` + secretName + `|(?:[?&]|\\u0026)(?:sig|key))=(?:\\?["'])?)[^\s&"'\\]+`), "${1}" + masked},
		{regexp.MustCompile(`(?i)(\b(?:password|passwd|api[_-]?key|[\w-]+[_-](?:token|secret|key))\s*: )[^\s,"'\\]{6,}`), "${1}" + masked},
		{regexp.MustCompile(`(://[^\s/:@"]*:)[^\s/@"]+@`), "${1}" + masked + "@"},
		{regexp.MustCompile(`\b(?:ya29\.[\w.-]{8,}|AIza[\w-]{30,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|ghp_\w{20,}|xox[a-z]-[\w-]{10,}|sk-[\w-]{20,})`), masked},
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
		text = text[at[1]:]
		// The parser gives the extent of a value of any shape.
		if value := gjson.Get("["+text, "0"); value.Type == gjson.String || value.Type == gjson.Number || value.Type == gjson.JSON {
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
