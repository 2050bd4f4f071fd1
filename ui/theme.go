package ui

import (
	"image/color"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"headroom/ui/internal/text"
)

// theme holds the sequence that begins each tone, off and on the cursor's row.
// They are worked out once, since a frame has hundreds of pieces.
type theme struct {
	plain, selected [text.Tones]string
	dark, sixteen   bool
}

// newTheme picks colours for a background. With only sixteen they are chosen
// here, since the nearest one to amber is red.
func newTheme(dark, sixteen bool) *theme {
	colour := func(onLight, onDark, basic string) color.Color {
		if sixteen {
			return lipgloss.Color(basic)
		}
		return lipgloss.LightDark(dark)(lipgloss.Color(onLight), lipgloss.Color(onDark))
	}
	pick := func(onLight, onDark, basic string) lipgloss.Style {
		return lipgloss.NewStyle().Foreground(colour(onLight, onDark, basic))
	}
	styles := [text.Tones]lipgloss.Style{
		text.Dim:    pick("241", "246", ""),
		text.Strong: lipgloss.NewStyle().Bold(true),
		text.Accent: pick("25", "75", "6"),
		text.Good:   pick("28", "78", "2"),
		text.Warn:   pick("130", "214", "3"),
		text.Bad:    pick("160", "203", "1").Bold(true),
		text.Badge:  pick("231", "231", "15").Background(colour("25", "25", "4")).Bold(true),
		text.Alarm:  pick("231", "231", "15").Background(colour("160", "160", "1")).Bold(true),
	}
	highlight := colour("254", "236", "")
	opening := func(style lipgloss.Style) string {
		sequence, _, _ := strings.Cut(style.Render("§"), "§")
		return sequence
	}
	t := &theme{dark: dark, sixteen: sixteen}
	for tone, style := range styles {
		t.plain[tone], t.selected[tone] = opening(style), opening(style.Background(highlight).Bold(sixteen || style.GetBold()))
	}
	return t
}

func (t *theme) render(lines []text.Line, width int) string {
	var out strings.Builder
	for i, line := range lines {
		if i > 0 {
			out.WriteByte('\n')
		}
		current := ""
		change := func(opening string) {
			if opening != current && current != "" {
				out.WriteString(ansi.ResetStyle)
			}
			if opening != current {
				out.WriteString(opening)
			}
			current = opening
		}
		line.Cut(width).Each(func(piece string, tone text.Tone, selected bool) {
			if selected {
				change(t.selected[tone])
			} else {
				change(t.plain[tone])
			}
			out.WriteString(piece)
		})
		change("")
	}
	return out.String()
}
