package secret

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

var (
	secretKey = regexp.MustCompile(`(?i)(?:` + nameEnd + `|^auth|^pass)$`)
	afterKey  = regexp.MustCompile(`^\s*:\s*`)
)

// maskJSON hides the values of secret keys in valid JSON. It opens every other
// string, which may hold text or more JSON, and keeps all else byte for byte.
func maskJSON(text string) string {
	var out strings.Builder
	for {
		start := strings.IndexByte(text, '"')
		if start < 0 {
			return out.String() + text
		}
		literal := gjson.Parse(text[start:])
		out.WriteString(text[:start])
		out.WriteString(maskString(literal))
		text = text[start+len(literal.Raw):]

		colon := afterKey.FindString(text)
		if colon == "" || !secretKey.MatchString(literal.Str) {
			continue
		}
		value := firstValue(text[len(colon):])
		if !isHarmless(literal.Str, value) {
			out.WriteString(colon + `"` + masked + `"`)
			text = text[len(colon)+len(value):]
		}
	}
}

func maskString(literal gjson.Result) string {
	hidden := Mask(literal.Str)
	if hidden == literal.Str {
		return literal.Raw
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(hidden) != nil {
		return `"` + masked + `"`
	}
	return strings.TrimSuffix(out.String(), "\n")
}

// firstValue returns the JSON value that begins text, or all of it if none does.
func firstValue(text string) string {
	var value json.RawMessage
	if json.NewDecoder(strings.NewReader(text)).Decode(&value) != nil {
		return text
	}
	return string(value)
}
