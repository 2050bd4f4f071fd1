package text

import (
	"strings"
	"testing"

	"headroom/testdata/story"
)

func TestALineFitsExactlyWhateverItsCharacters(t *testing.T) {
	for _, s := range []string{
		"plain words", "厨房厨房厨房", "ǅःAAAAAAAAAAAŰ*-?", "e\u0301e\u0301e\u0301", "🇩🇪🇩🇪🇩🇪", "किताबकिताब",
	} {
		for room := range 20 {
			story.Equal(t, s, Plain.Of(s).Fit(room).Width(), room)
		}
		var whole string
		for _, line := range Plain.Of(s).Wrap(5) {
			story.Equal(t, "fits: "+line.String(), line.Width() <= 5, true)
			whole += line.String()
		}
		story.Equal(t, "wrapped", strings.ReplaceAll(whole, " ", ""), strings.ReplaceAll(s, " ", ""))
	}
}
