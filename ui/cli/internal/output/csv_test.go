package output

import (
	"testing"

	"github.com/tidwall/gjson"

	"headroom/testdata/fixture"
)

func TestTextStaysTextInASpreadsheet(t *testing.T) {
	for value, want := range map[string]string{
		`"=1+1"`: "'=1+1", `" @x"`: "' @x", `"a\u001bb"`: "a\ufffdb", `-5`: "-5", `null`: "",
	} {
		fixture.Equal(t, value, csvCell(gjson.Parse(value)), want)
	}
}
