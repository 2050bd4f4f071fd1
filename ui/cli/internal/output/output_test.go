package output

import (
	"strings"
	"testing"

	"headroom/testdata/fixture"
)

func TestExactTextIsCleanedOnlyForATerminal(t *testing.T) {
	const patch = "+a\x1b]0;title\a \r\n-\tb\n"
	for toTerminal, want := range map[bool]string{false: patch, true: "+a\ufffd]0;title\ufffd\n- b\n"} {
		var out strings.Builder
		printer := Printer{Stdout: &out, ToTerminal: toTerminal}
		fixture.Must(t, printer.Exact(patch))
		fixture.Equal(t, "what is written", out.String(), want)
	}
}
