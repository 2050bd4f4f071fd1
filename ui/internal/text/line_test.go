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

func TestWrapKeepsAWordWholeIfALineCanHoldIt(t *testing.T) {
	for line, want := range map[string]string{"on a.long.name": "on |a.long.name", "on a.far.longer.name": "on a.far.lon|ger.name"} {
		var got []string
		for _, wrapped := range Plain.Of(line).Wrap(12) {
			got = append(got, wrapped.String())
		}
		if joined := strings.Join(got, "|"); joined != want {
			t.Errorf("%q wraps as %q, want %q", line, joined, want)
		}
	}
}
