package text

import (
	"strings"
	"testing"

	"headroom/testdata/fixture"
)

func TestALineFitsExactlyWhateverItsCharacters(t *testing.T) {
	for _, s := range []string{
		"plain words", "厨房厨房厨房", "ǅःAAAAAAAAAAAŰ*-?", "e\u0301e\u0301e\u0301", "🇩🇪🇩🇪🇩🇪", "किताबकिताब",
	} {
		for room := range 20 {
			fixture.Equal(t, s, Plain.Of(s).Fit(room).Width(), room)
		}
		var whole string
		for _, line := range Plain.Of(s).Wrap(5) {
			fixture.Equal(t, "fits: "+line.String(), line.Width() <= 5, true)
			whole += line.String()
		}
		fixture.Equal(t, "wrapped", strings.ReplaceAll(whole, " ", ""), strings.ReplaceAll(s, " ", ""))
	}
}
