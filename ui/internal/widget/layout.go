// Package widget has the parts that panes are made of: lists, pages and inputs.
package widget

import (
	"slices"
	"strings"

	"headroom/ui/internal/text"
)

// Indent moves lines one column in.
func Indent(lines []text.Line) []text.Line {
	indented := make([]text.Line, len(lines))
	for i, line := range lines {
		indented[i] = text.Join(text.Space(1), line)
	}
	return indented
}

// AtMost returns the first n lines.
func AtMost(lines []text.Line, n int) []text.Line { return lines[:min(len(lines), max(n, 0))] }

// Exactly cuts or pads to n lines.
func Exactly(lines []text.Line, n int) []text.Line {
	padding := make([]text.Line, max(n-len(lines), 0))
	return append(slices.Clip(AtMost(lines, n)), padding...)
}

// ruleMargin is what a rule keeps for itself around a caption.
const ruleMargin = 6

// Rule is a line across the screen, with a caption at its right.
func Rule(caption text.Line, width int) text.Line {
	if len(caption) > 0 {
		caption = text.Join(text.Space(1), caption.Cut(width-ruleMargin), text.Dim.Of(" ─"))
	}
	dashes := strings.Repeat("─", max(width-2-caption.Width(), 0))
	return text.Join(text.Space(1), text.Dim.Of(dashes), caption)
}

// Choices draws a row of tabs or buttons. The brackets show the chosen one
// where there is no colour.
func Choices(names []string, chosen int) text.Line {
	var line text.Line
	for i, name := range names {
		if i == chosen {
			line = append(line, text.Badge.Of("["+name+"]")...)
		} else {
			line = append(line, text.Plain.Of(" "+name+" ")...)
		}
	}
	return line
}

// FilterCaption shows a filter in a rule.
func FilterCaption(query string) text.Line {
	const longest = 26
	if query == "" {
		return nil
	}
	return text.Warn.Of("/" + query).Cut(longest)
}
