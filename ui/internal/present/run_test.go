package present

import (
	"testing"

	"headroom/testdata/fixture"
)

func TestOnlyWholeJSONIsIndented(t *testing.T) {
	for value, want := range map[string]string{
		`{"b":1.50,"a":"<é>"}`: "{\n  \"b\": 1.50,\n  \"a\": \"<é>\"\n}",
		`{"a":{"cut":"of`:      `{"a":{"cut":"of`,
		"plain words":          "plain words",
	} {
		fixture.Equal(t, value, indentJSON(value), want)
	}
}
