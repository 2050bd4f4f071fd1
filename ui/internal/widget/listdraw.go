package widget

import (
	"fmt"
	"slices"
	"strings"

	"headroom/ui/internal/pane"
	"headroom/ui/internal/text"
)

// gutter is the room for the cursor and the mark.
const gutter = 2

// Labels are the words around a list.
type Labels struct {
	// Query is the filter in force, and Caption what else the rule should say.
	Query   string
	Caption text.Line
	// Aside is added to the rule if there is room.
	Aside text.Line
	// Empty is shown if there truly is nothing to list.
	Empty string
}

// Draw shows the table, a rule, and the preview.
func (l *List[T]) Draw(width, height int, labels Labels) []text.Line {
	const tall, headerAndRule = 28, 2
	unused := 0 // by a short table
	if l.merged == nil {
		unused = height - headerAndRule - max(l.outline.lines(), height/4)
	}
	previewHeight := min(l.PreviewHeight, max(height/3, unused))
	if height > tall && previewHeight > 0 {
		previewHeight++
	}
	lines := l.DrawTable(width, height-previewHeight, labels)
	if item, ok := l.Selected(); ok {
		lines = append(lines, Indent(l.drawPreview(item, width, previewHeight))...)
	}
	return lines
}

// DrawTable shows the table and the rule, with no preview.
func (l *List[T]) DrawTable(width, height int, labels Labels) []text.Line {
	if l.merged != nil {
		return l.merged.list.DrawTable(width, height, labels)
	}
	l.page = max(height-2, 1)
	table := text.Fit(l.Columns, width-gutter)
	lines := []text.Line{text.Join(text.Space(gutter), table.Header())}
	if l.length() == 0 {
		lines = append(lines, nil)
		lines = append(lines, text.Hang(text.Space(gutter), l.whyEmpty(labels), width-1)...)
	} else {
		l.scrollToCursor()
		for line := l.top; line < min(l.top+l.page, l.outline.lines()); line++ {
			lines = append(lines, l.drawLine(table, line, width))
		}
	}
	return append(Exactly(lines, l.page+1), l.drawRule(labels, width))
}

// pinsHeading reports whether the first line in view is always its section's heading.
func (l *List[T]) pinsHeading() bool { return l.outline[0].Name != "" && l.page > 1 }

func (l *List[T]) scrollToCursor() {
	highest := l.cursor
	if _, onRow := l.outline.rowAt(l.cursor); onRow && l.pinsHeading() {
		highest--
	}
	l.top = max(l.top, l.cursor-l.page+1)
	l.top = min(l.top, highest, l.outline.lines()-l.page)
	l.top = max(l.top, 0)
}

func (l *List[T]) drawLine(table text.Table[T], line, width int) text.Line {
	mark := " "
	var content text.Line
	row, isRow := l.outline.rowAt(line)
	if !isRow || line == l.top && l.pinsHeading() {
		content = l.outline.atLine(line).heading(width - gutter - 1)
	} else {
		item := l.rows.At(row)
		content = table.Row(item)
		if len(l.marks) > 0 && slices.Contains(l.marks, l.ID(item)) {
			mark = "*"
		}
	}
	if line == l.cursor {
		return text.Join(text.Accent.Of("▸"+mark), content).Fit(width).Selected()
	}
	return text.Join(text.Accent.Of(" "+mark), content)
}

func (l *List[T]) drawPreview(item T, width, height int) []text.Line {
	var lines []text.Line
	for _, line := range l.Preview(item) {
		if room := height - len(lines); len(line) > 0 && room > 0 {
			lines = append(lines, line.Abridge(width-2, room)...)
		}
	}
	return lines
}

// above counts the rows of the leading section that have scrolled out of view, since those matter most.
func (l *List[T]) above() text.Line {
	if l.length() == 0 || !l.outline[0].Leads || l.outline[0].folded || l.top == 0 {
		return nil
	}
	return text.Warn.Of(fmt.Sprintf("above: %d %s", min(l.top, l.outline[0].Len), l.outline[0].Noun))
}

// below sums up the rows under those in view, so that a long section hides no other.
func (l *List[T]) below() (words string) {
	next := l.top + l.page
	for _, b := range l.outline {
		if b.Name == "" || b.lastLine() < next || l.length() == 0 {
			continue
		}
		first := max(next-b.line-1, 0)
		part := fmt.Sprintf("%d %s", b.Len-first, b.Noun)
		if first > 0 {
			part = fmt.Sprintf("%d more %s", b.Len-first, b.Noun)
		}
		if l.Bound != nil {
			part += l.Bound(l.rows.At(b.row + first))
		}
		words += "; " + part
	}
	return strings.Replace(words, "; ", "below: ", 1)
}

func (l *List[T]) drawRule(labels Labels, width int) text.Line {
	const separator, separatorWidth = " · ", 3
	var marked, position text.Line
	if len(l.marks) > 0 {
		marked = text.Accent.Of(fmt.Sprintf("%d marked", len(l.marks)))
	}
	if row, ok := l.outline.rowAt(l.cursor); ok && l.length() > 0 {
		position = text.Dim.Of(fmt.Sprintf("%d of %d", row+1, l.length()))
	}
	room, below := width-ruleMargin-position.Width()-separatorWidth, text.Plain.Of(l.below())
	caption := text.JoinWith(separator, marked, FilterCaption(labels.Query), labels.Caption, l.above(), below).Cut(room)
	if longer := text.JoinWith(separator, caption, labels.Aside); longer.Width() <= room {
		caption = longer
	}
	return Rule(text.JoinWith(separator, caption, position), width)
}

// whyEmpty tells loading, filtered, failed and truly empty apart.
func (l *List[T]) whyEmpty(labels Labels) text.Line {
	renderer := &l.Env.Renderer
	switch {
	case l.rows == nil:
		return text.Dim.Of("Loading…")
	case labels.Query != "":
		return text.Plain.Of("Nothing matches the filter; " + l.Env.Key(pane.Back) + " clears it.")
	case len(renderer.Omissions(renderer.Now)) > 0:
		return text.Bad.Of("Nothing could be read, which does not mean that all is well. " +
			"The reason is above; " + l.Env.Key(pane.Reload) + " tries again.")
	case l.Env.Loading():
		return text.Dim.Of("Loading…")
	}
	return text.Plain.Of(labels.Empty)
}
