package widget

import (
	"fmt"
	"slices"

	"headroom/ui/internal/pane"
	"headroom/ui/internal/text"
)

// gutter is the room for the cursor and the mark.
const gutter = 2

// Rows is what a list shows. It may be far too long to copy.
type Rows[T any] interface {
	Len() int
	At(int) T
	// Index returns where an id is, or -1.
	Index(id string) int
}

// List is a table whose cursor and marks follow a row's id through refreshes.
// It draws only the rows in view.
type List[T any] struct {
	Env     *pane.Env
	Columns []text.Column[T]
	ID      func(T) string
	// Preview explains the row under the cursor, in about PreviewHeight lines.
	Preview       func(T) []text.Line
	PreviewHeight int

	// rows is nil until they have been loaded.
	rows              Rows[T]
	cursor, top, page int
	marks             []string
	// chosen is set once the user has moved the cursor.
	chosen bool
	// parked is the cursor's id while the rows are let go.
	parked string
}

func (l *List[T]) length() int {
	if l.rows == nil {
		return 0
	}
	return l.rows.Len()
}

// Selected returns the row under the cursor, if there is one.
func (l *List[T]) Selected() (item T, ok bool) {
	if l.length() == 0 {
		return item, false
	}
	return l.rows.At(l.cursor), true
}

// SetRows replaces the rows, and returns how many marked ones have left.
func (l *List[T]) SetRows(fresh Rows[T]) (unmarked int) {
	id := l.parked
	l.parked = ""
	if item, ok := l.Selected(); ok {
		id = l.ID(item)
	}
	l.rows = fresh
	if id != "" {
		l.followRow(fresh.Index(id))
	}
	l.cursor = max(min(l.cursor, fresh.Len()-1), 0)

	marked := len(l.marks)
	l.marks = slices.DeleteFunc(l.marks, func(id string) bool { return fresh.Index(id) < 0 })
	return marked - len(l.marks)
}

// followRow moves the cursor to where its row now is. A cursor that nobody has
// touched stays on top while the first rows come in, and never leaves the first page.
func (l *List[T]) followRow(at int) {
	if at < 0 {
		return
	}
	if !l.chosen && (l.Env.Settling() || at >= l.page) {
		return
	}
	if l.top > 0 {
		l.top += at - l.cursor
	}
	l.cursor = at
}

// Select puts the cursor on the row with an id, and reports whether there is one.
func (l *List[T]) Select(id string) bool {
	at := l.rows.Index(id)
	if at >= 0 {
		l.cursor = at
	}
	return at >= 0
}

// SelectFirst puts the cursor on the first row.
func (l *List[T]) SelectFirst() { l.cursor = 0 }

// Park lets go of the rows, and keeps the place.
func (l *List[T]) Park() {
	if item, ok := l.Selected(); ok {
		l.parked = l.ID(item)
		l.rows = nil
	}
}

// Move moves the cursor, and reports whether the command is a movement.
func (l *List[T]) Move(command pane.Command) (ok bool) {
	l.cursor, ok = moved(command, l.cursor, l.page, l.length()-1)
	l.chosen = l.chosen || ok
	return ok
}

// ToggleMark marks or unmarks the row under the cursor, and moves down.
func (l *List[T]) ToggleMark() {
	item, ok := l.Selected()
	if !ok {
		return
	}
	if at := slices.Index(l.marks, l.ID(item)); at >= 0 {
		l.marks = slices.Delete(l.marks, at, at+1)
	} else {
		l.marks = append(l.marks, l.ID(item))
	}
	l.Move(pane.Down)
}

// ClearMarks reports whether there were any.
func (l *List[T]) ClearMarks() bool {
	had := len(l.marks) > 0
	l.marks = nil
	return had
}

// Marked lists the marked rows, in the order of marking.
func (l *List[T]) Marked() []T {
	if l.rows == nil {
		return nil
	}
	var items []T
	for _, id := range l.marks {
		items = append(items, l.rows.At(l.rows.Index(id)))
	}
	return items
}

// Labels are the words around a list.
type Labels struct {
	// Query is the filter in force, and Caption what else the rule should say.
	Query   string
	Caption text.Line
	// Empty is shown if there truly is nothing to list.
	Empty string
}

// Draw shows the table, a rule, and the preview.
func (l *List[T]) Draw(width, height int, labels Labels) []text.Line {
	const tall = 28
	previewHeight := min(l.PreviewHeight, height/3)
	if height > tall && previewHeight > 0 {
		previewHeight++
	}
	l.page = max(height-previewHeight-2, 1)
	l.scrollToCursor()

	table := l.drawTable(width)
	var preview []text.Line
	if item, ok := l.Selected(); ok {
		preview = l.drawPreview(item, width, previewHeight)
	} else {
		table = append(table, nil)
		table = append(table, text.Hang(text.Space(gutter), l.whyEmpty(labels), width-1)...)
	}
	return slices.Concat(Exactly(table, l.page+1), []text.Line{l.drawRule(labels, width)}, Indent(preview))
}

func (l *List[T]) scrollToCursor() {
	l.top = max(l.top, l.cursor-l.page+1)
	l.top = min(l.top, l.cursor, l.length()-l.page)
	l.top = max(l.top, 0)
}

func (l *List[T]) drawTable(width int) []text.Line {
	table := text.Fit(l.Columns, width-gutter)
	lines := []text.Line{text.Join(text.Space(gutter), table.Header())}
	for i := l.top; i < min(l.top+l.page, l.length()); i++ {
		item := l.rows.At(i)
		mark := " "
		if len(l.marks) > 0 && slices.Contains(l.marks, l.ID(item)) {
			mark = "*"
		}
		if i == l.cursor {
			lines = append(lines, text.Join(text.Accent.Of("▸"+mark), table.Row(item)).Fit(width).Selected())
		} else {
			lines = append(lines, text.Join(text.Accent.Of(" "+mark), table.Row(item)))
		}
	}
	return lines
}

func (l *List[T]) drawPreview(item T, width, height int) []text.Line {
	var lines []text.Line
	for _, line := range l.Preview(item) {
		if len(line) > 0 {
			lines = append(lines, line.Cut(width*height).Wrap(width-2)...)
		}
	}
	return AtMost(lines, height)
}

func (l *List[T]) drawRule(labels Labels, width int) text.Line {
	const separator, separatorWidth = " · ", 3
	var marked, position text.Line
	if len(l.marks) > 0 {
		marked = text.Accent.Of(fmt.Sprintf("%d marked", len(l.marks)))
	}
	if l.length() > 0 {
		position = text.Dim.Of(fmt.Sprintf("%d of %d", l.cursor+1, l.length()))
	}
	caption := text.JoinWith(separator, marked, FilterCaption(labels.Query), labels.Caption)
	caption = caption.Cut(width - ruleMargin - position.Width() - separatorWidth)
	return Rule(text.JoinWith(separator, caption, position), width)
}

// whyEmpty tells loading, filtered, failed and truly empty apart.
func (l *List[T]) whyEmpty(labels Labels) text.Line {
	renderer := &l.Env.Renderer
	switch {
	case l.rows == nil:
		return text.Dim.Of("Loading…")
	case labels.Query != "":
		return text.Plain.Of("Nothing matches the filter; esc clears it.")
	case len(renderer.Gaps(renderer.Now)) > 0:
		return text.Bad.Of("Nothing could be read, which does not mean that all is well. " +
			"The reason is above; ctrl+r tries again.")
	case l.Env.Loading():
		return text.Dim.Of("Loading…")
	}
	return text.Plain.Of(labels.Empty)
}
