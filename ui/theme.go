package ui

import (
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"headroom/ui/internal/text"
)

// theme holds the sequence that begins each tone, off and on the cursor's row.
// They are worked out once, since a frame has hundreds of pieces.
type theme struct{ plain, selected [text.Tones]string }

func newTheme(dark bool) *theme {
	pick := func(onLight, onDark string) lipgloss.Style {
		return lipgloss.NewStyle().Foreground(lipgloss.LightDark(dark)(lipgloss.Color(onLight), lipgloss.Color(onDark)))
	}
	styles := [text.Tones]lipgloss.Style{
		text.Dim:    pick("241", "246"),
		text.Strong: lipgloss.NewStyle().Bold(true),
		text.Accent: pick("25", "75"),
		text.Good:   pick("28", "78"),
		text.Warn:   pick("130", "214"),
		text.Bad:    pick("160", "203").Bold(true),
		text.Badge:  pick("231", "231").Background(lipgloss.Color("25")).Bold(true),
		text.Alarm:  pick("231", "231").Background(lipgloss.Color("160")).Bold(true),
	}
	highlight := lipgloss.LightDark(dark)(lipgloss.Color("254"), lipgloss.Color("236"))
	opening := func(style lipgloss.Style) string {
		sequence, _, _ := strings.Cut(style.Render("§"), "§")
		return sequence
	}
	t := &theme{}
	for tone, style := range styles {
		t.plain[tone], t.selected[tone] = opening(style), opening(style.Background(highlight))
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
