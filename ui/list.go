package ui

import (
	"fmt"
	"slices"

	"headroom/ui/internal/text"
)

// rows is what a list shows. It may be far too long to copy.
type rows[T any] interface {
	Len() int
	At(int) T
	// Index returns where an id is, or -1.
	Index(id string) int
}

type sliceRows[T any] struct {
	items []T
	id    func(T) string
}

func (s sliceRows[T]) Len() int   { return len(s.items) }
func (s sliceRows[T]) At(i int) T { return s.items[i] }

func (s sliceRows[T]) Index(id string) int {
	return slices.IndexFunc(s.items, func(item T) bool { return s.id(item) == id })
}

// list is a table whose cursor and marks follow a row's id through refreshes.
// It draws only the rows in view.
type list[T any] struct {
	columns []text.Column[T]
	id      func(T) string
	// preview explains the row under the cursor, in at least previewHeight lines.
	preview       func(T) []text.Line
	previewHeight int

	rows              rows[T]
	cursor, top, page int
	marks             []string
	// moved is set once the user has chosen a row.
	moved bool
	// parked is the cursor's id while the rows are let go.
	parked string
}

func (l *list[T]) length() int {
	if l.rows == nil {
		return 0
	}
	return l.rows.Len()
}

func (l *list[T]) selected() (item T, ok bool) {
	if l.length() == 0 {
		return item, false
	}
	return l.rows.At(l.cursor), true
}

// set replaces the rows. With pinned, a cursor that was never moved stays on top.
func (l *list[T]) set(fresh rows[T], pinned bool) {
	id := l.parked
	if item, ok := l.selected(); ok {
		id = l.id(item)
	}
	if l.parked = ""; id != "" && (l.moved || !pinned) {
		// A screen that nobody is touching must not scroll away from its top.
		if at := fresh.Index(id); at >= 0 && (l.moved || at < l.page) {
			if l.top > 0 {
				l.top += at - l.cursor
			}
			l.cursor = at
		}
	}
	l.rows, l.cursor = fresh, max(min(l.cursor, fresh.Len()-1), 0)
	l.marks = slices.DeleteFunc(l.marks, func(id string) bool { return fresh.Index(id) < 0 })
}

// park lets go of the rows, and keeps the place.
func (l *list[T]) park() {
	if item, ok := l.selected(); ok {
		l.parked, l.rows = l.id(item), nil
	}
}

func (l *list[T]) move(c command) (ok bool) {
	if l.cursor, ok = moved(c, l.cursor, l.page, l.length()-1); ok {
		l.moved = true
	}
	return ok
}

func (l *list[T]) toggleMark() {
	if item, ok := l.selected(); ok {
		if at := slices.Index(l.marks, l.id(item)); at >= 0 {
			l.marks = slices.Delete(l.marks, at, at+1)
		} else {
			l.marks = append(l.marks, l.id(item))
		}
		l.move(down)
	}
}

func (l *list[T]) marked() (items []T) {
	for _, id := range l.marks {
		items = append(items, l.rows.At(l.rows.Index(id)))
	}
	return items
}

// draw shows the table and the preview; with no rows, it shows empty.
func (l *list[T]) draw(width, height int, caption text.Line, empty text.Line) []text.Line {
	const gutter, tall = 2, 28
	previewHeight := min(l.previewHeight, height/3)
	if height > tall && previewHeight > 0 {
		previewHeight++
	}
	l.page = max(height-previewHeight-2, 1)
	l.top = max(min(max(l.top, l.cursor-l.page+1), l.cursor, l.length()-l.page), 0)
	table := text.Fit(l.columns, width-gutter)
	lines := []text.Line{text.Join(text.Space(gutter), table.Header())}
	for i := l.top; i < min(l.top+l.page, l.length()); i++ {
		item, pointer, marker := l.rows.At(i), " ", " "
		if len(l.marks) > 0 && slices.Contains(l.marks, l.id(item)) {
			marker = "*"
		}
		if i == l.cursor {
			pointer = "▸"
		}
		line := text.Join(text.Accent.Of(pointer+marker), table.Row(item))
		if i == l.cursor {
			line = line.Fit(width).Selected()
		}
		lines = append(lines, line)
	}
	var preview []text.Line
	var position text.Line
	if item, ok := l.selected(); !ok {
		lines = append(append(lines, nil), text.Hang(text.Space(gutter), empty, width-1)...)
	} else {
		position = text.Dim.Of(fmt.Sprintf("%d of %d", l.cursor+1, l.length()))
		for _, line := range l.preview(item) {
			if len(line) > 0 {
				preview = append(preview, line.Cut(width*previewHeight).Wrap(width-2)...)
			}
		}
	}
	if len(l.marks) > 0 {
		caption = text.JoinWith(" · ", text.Accent.Of(fmt.Sprintf("%d marked", len(l.marks))), caption)
	}
	caption = text.JoinWith(" · ", caption.Cut(width-ruleMargin-position.Width()-3), position)
	return slices.Concat(exactly(lines, l.page+1), []text.Line{rule(caption, width)}, indent(atMost(preview, previewHeight)))
}

func filterCaption(filter string) text.Line {
	const longest = 26
	if filter == "" {
		return nil
	}
	return text.Warn.Of("/" + filter).Cut(longest)
}
