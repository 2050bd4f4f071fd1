// Package text lays out lines and tables for the console and the commands.
// A Line can only be made of cleaned text, so nothing from a log or an
// argument can reach a terminal as an escape sequence.
package text

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// Tone is what a piece of text means. The console chooses its colour.
type Tone uint8

// The tones.
const (
	Plain Tone = iota
	Dim
	Strong
	Accent
	Good
	Warn
	Bad
	// Badge and Alarm are filled, for what must not be missed.
	Badge
	Alarm
	Tones
)

type span struct {
	text     string
	tone     Tone
	selected bool
}

// with is other text in the same style.
func (s span) with(text string) span {
	s.text = text
	return s
}

// Line is one line of toned text.
type Line []span

// Of makes a line of one tone.
func (t Tone) Of(s string) Line {
	if s == "" {
		return nil
	}
	return Line{{text: Clean(s), tone: t}}
}

// Join puts lines end to end.
func Join(parts ...Line) Line { return slices.Concat(parts...) }

// JoinWith puts a dim separator between the parts that are not empty.
func JoinWith(separator string, parts ...Line) (line Line) {
	for _, part := range parts {
		if len(line) > 0 && len(part) > 0 {
			line = append(line, Dim.Of(separator)...)
		}
		line = append(line, part...)
	}
	return line
}

// Space is blank columns.
func Space(n int) Line { return Plain.Of(strings.Repeat(" ", max(n, 0))) }

// narrow counts the characters of s if each is known to be printable and one
// column wide, as nearly all are: ASCII, Latin letters, and what bars are drawn with.
func narrow(s string) (n int, all bool) {
	for n < len(s) && ' ' <= s[n] && s[n] <= '~' {
		n++
	}
	for _, r := range s[n:] {
		if !isNarrow(r) {
			return 0, false
		}
		n++
	}
	return n, true
}

func isNarrow(r rune) bool {
	ascii, latin, drawing := ' ' <= r && r <= '~', '®' <= r && r <= 'ɏ', '─' <= r && r <= '▸'
	return ascii || latin || drawing || r == '–' || r == '…'
}

// Jobs colour their logs, and that is not worth showing as noise.
var colourCodes = regexp.MustCompile("\x1b\\[[0-9;]*[mK]")

// Clean makes text safe to show on one line: escape sequences and invisible
// formatting go, and other control characters become visible.
func Clean(s string) string {
	if _, all := narrow(s); all {
		return s
	}
	if strings.Contains(s, "\x1b[") {
		s = colourCodes.ReplaceAllString(s, "")
	}
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\t' || r == '\n' || r == '\r' || r == '\u2028' || r == '\u2029':
			return ' '
		case unicode.IsControl(r):
			return utf8.RuneError
		case r > 0xff && unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Prepended_Concatenation_Mark):
			return -1 // terminals disagree on the width of what these join
		}
		return r
	}, s)
}

func width(s string) int {
	if n, all := narrow(s); all {
		return n
	}
	return max(ansi.StringWidth(s), ansi.StringWidthWc(s))
}

// Width is the line's width in columns.
func (l Line) Width() (n int) {
	for _, s := range l {
		n += width(s.text)
	}
	return n
}

func (l Line) String() string {
	var out strings.Builder
	l.Each(func(s string, _ Tone, _ bool) { out.WriteString(s) })
	return out.String()
}

// Each visits the line's pieces.
func (l Line) Each(visit func(text string, tone Tone, selected bool)) {
	for _, s := range l {
		visit(s.text, s.tone, s.selected)
	}
}

// Selected marks the line as the one under the cursor.
func (l Line) Selected() Line {
	marked := Join(l)
	for i := range marked {
		marked[i].selected = true
	}
	return marked
}

// prefix returns the longest start of s that fits.
func prefix(s string, room int) string {
	if n, all := narrow(s[:min(room+1, len(s))]); all && n == room+1 { // so it is ASCII
		return s[:room]
	}
	start := ansi.TruncateWc(ansi.Truncate(s, room, ""), room, "")
	for width(start) > max(room, 0) { // truncation counts a spacing mark as nothing
		_, size := utf8.DecodeLastRuneInString(start)
		start = start[:len(start)-size]
	}
	return start
}

// split cuts the line after at most so many columns.
func (l Line) split(room int) (head, rest Line) {
	for i, s := range l {
		start := prefix(s.text, room)
		if len(start) < len(s.text) {
			head = append(Join(l[:i]), s.with(start))
			return head, Join(Line{s.with(s.text[len(start):])}, l[i+1:])
		}
		room = max(room-width(s.text), 0)
	}
	return l, nil
}

// Cut shortens the line to a width, ending it with an ellipsis if it must.
func (l Line) Cut(room int) Line {
	if room <= 0 {
		return nil
	}
	if l.Width() <= room {
		return l
	}
	head, _ := l.split(room - 1)
	last := head[len(head)-1]
	return Join(head, Line{last.with("…")})
}

// Fit cuts or pads the line to exactly a width.
func (l Line) Fit(room int) Line {
	l = l.Cut(room)
	return Join(l, Space(room-l.Width()))
}

// Spread puts left and right at the two ends of a line. Left gives way.
func Spread(left, right Line, room int) Line {
	return Join(left.Fit(room-right.Width()-1), Space(1), right).Cut(room)
}

// Wrap breaks the line at spaces where it can. A room of 0 is without limit.
func (l Line) Wrap(room int) (lines []Line) {
	for room > 1 {
		head, rest := l.split(room)
		if len(rest) == 0 {
			break
		}
		whole := head.String()
		lastSpace := strings.LastIndexByte(whole, ' ')
		midWord := !strings.HasPrefix(rest[0].text, " ")
		if midWord && strings.TrimSpace(whole[:lastSpace+1]) != "" {
			before, fromWord := l.split(width(whole[:lastSpace+1]))
			if lastSpace > len(whole)/2 || fromWord.firstWordFits(room) {
				head, rest = before, fromWord
			}
		}
		if head.Width() == 0 { // one character is wider than the room
			break
		}
		rest[0].text = strings.TrimPrefix(rest[0].text, " ")
		lines = append(lines, head)
		l = rest
	}
	return append(lines, l)
}

func (l Line) firstWordFits(room int) bool {
	head, rest := l.split(room)
	return len(rest) == 0 || strings.Contains(head.String(), " ")
}

// Abridge wraps the line into at most so many lines, and ends with an ellipsis if it must.
func (l Line) Abridge(room, most int) []Line {
	lines := l.Cut(room * (most + 1)).Wrap(room)
	if len(lines) <= most {
		return lines
	}
	lines[most-1] = Join(lines[most-1], lines[most], Plain.Of("…")).Cut(room)
	return lines[:most]
}

// Hang wraps a body beside a label, with later lines indented to match.
func Hang(label, body Line, room int) []Line {
	const leastBody = 8
	if room > 0 {
		room = max(room-label.Width(), leastBody)
	}
	lines := body.Wrap(room)
	for i := range lines {
		lines[i] = Join(label, lines[i])
		label = Space(label.Width())
	}
	return lines
}
