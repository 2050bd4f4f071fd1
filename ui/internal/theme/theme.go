// Package theme turns toned lines into coloured text for a terminal.
package theme

import (
	"image/color"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"headroom/ui/internal/text"
)

// Terminal is what is known of a terminal's colours.
type Terminal struct {
	Dark bool
	// Sixteen is set if it has no more colours than that.
	Sixteen bool
}

// Guess goes by the environment, since some terminals do not answer the colour query.
func Guess(getenv func(string) string) Terminal {
	colours := getenv("COLORFGBG")
	white := strings.HasSuffix(colours, ";15") || strings.HasSuffix(colours, ";7")
	return Terminal{Dark: !white}
}

// colour is one colour for each kind of terminal. The one of sixteen is chosen
// here, since the nearest to amber is red.
type colour struct{ light, dark, basic string }

var (
	grey      = colour{light: "241", dark: "246"}
	blue      = colour{light: "25", dark: "75", basic: "6"}
	green     = colour{light: "28", dark: "78", basic: "2"}
	amber     = colour{light: "130", dark: "214", basic: "3"}
	red       = colour{light: "160", dark: "203", basic: "1"}
	white     = colour{light: "231", dark: "231", basic: "15"}
	blueFill  = colour{light: "25", dark: "25", basic: "4"}
	redFill   = colour{light: "160", dark: "160", basic: "1"}
	highlight = colour{light: "254", dark: "236"}
)

func (t Terminal) pick(c colour) color.Color {
	switch {
	case t.Sixteen:
		return lipgloss.Color(c.basic)
	case t.Dark:
		return lipgloss.Color(c.dark)
	}
	return lipgloss.Color(c.light)
}

// Theme holds the sequence that begins each tone, off and on the cursor's row.
// They are worked out once, since a frame has hundreds of pieces.
type Theme struct {
	Terminal        Terminal
	plain, selected [text.Tones]string
}

// New picks the colours for a terminal.
func New(terminal Terminal) *Theme {
	in := func(c colour) lipgloss.Style { return lipgloss.NewStyle().Foreground(terminal.pick(c)) }
	styles := [text.Tones]lipgloss.Style{
		text.Dim:    in(grey),
		text.Strong: lipgloss.NewStyle().Bold(true),
		text.Accent: in(blue),
		text.Good:   in(green),
		text.Warn:   in(amber),
		text.Bad:    in(red).Bold(true),
		text.Badge:  in(white).Background(terminal.pick(blueFill)).Bold(true),
		text.Alarm:  in(white).Background(terminal.pick(redFill)).Bold(true),
	}
	t := &Theme{Terminal: terminal}
	for tone, style := range styles {
		t.plain[tone] = opening(style)
		// Sixteen colours have no highlight, so bold stands in for it.
		t.selected[tone] = opening(style.Background(terminal.pick(highlight)).Bold(terminal.Sixteen || style.GetBold()))
	}
	return t
}

// opening is the escape sequence with which a style begins.
func opening(style lipgloss.Style) string {
	sequence, _, _ := strings.Cut(style.Render("§"), "§")
	return sequence
}

// Render cuts lines to a width, and colours them.
func (t *Theme) Render(lines []text.Line, width int) string {
	const bytesPerCell = 2 // with its share of colours, and of wide characters
	var out strings.Builder
	out.Grow(bytesPerCell * width * len(lines))
	current := ""
	switchTo := func(sequence string) {
		if sequence == current {
			return
		}
		if current != "" {
			out.WriteString(ansi.ResetStyle)
		}
		out.WriteString(sequence)
		current = sequence
	}
	for i, line := range lines {
		if i > 0 {
			out.WriteByte('\n')
		}
		line.Cut(width).Each(func(piece string, tone text.Tone, selected bool) {
			if selected {
				switchTo(t.selected[tone])
			} else {
				switchTo(t.plain[tone])
			}
			out.WriteString(piece)
		})
		switchTo("")
	}
	return out.String()
}
