package output

import (
	"testing"

	"github.com/tidwall/gjson"

	"headroom/testdata/story"
)

func TestTextStaysTextInASpreadsheet(t *testing.T) {
	for value, want := range map[string]string{
		`"=1+1"`: "'=1+1", `" @x"`: "' @x", `"a\u001bb"`: "a\ufffdb", `-5`: "-5", `null`: "",
	} {
		story.Equal(t, value, csvCell(gjson.Parse(value)), want)
	}
}
