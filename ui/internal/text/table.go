package text

import (
	"slices"
	"strings"
)

// Column is one column of a table of T.
type Column[T any] struct {
	Title string
	// Width is the least that it needs, and Grow how much more it can use.
	Width, Grow int
	// Drop orders the columns that a narrow screen loses, highest first; 0 stays.
	Drop  int
	Right bool
	// Cell draws a value for a width, which is 0 where there is no limit.
	Cell func(item T, width int) Line
}

// Table is columns fitted to a width.
type Table[T any] struct {
	columns []Column[T]
	gap     int
}

// Fit drops and stretches columns to fill a width.
func Fit[T any](columns []Column[T], room int) Table[T] {
	const roomy = 110
	t := Table[T]{slices.Clone(columns), 1}
	if room >= roomy {
		t.gap = 2
	}
	spare := func() int {
		left := room + t.gap
		for _, c := range t.columns {
			left -= c.Width + t.gap
		}
		return left
	}
	for spare() < 0 {
		worst := slices.MaxFunc(t.columns, func(a, b Column[T]) int { return a.Drop - b.Drop }).Drop
		if worst == 0 {
			break
		}
		t.columns = slices.DeleteFunc(t.columns, func(c Column[T]) bool { return c.Drop == worst })
	}
	for left, grew := spare(), true; grew; {
		grew = false
		for i := range t.columns {
			if c := &t.columns[i]; c.Grow > 0 && left > 0 {
				c.Width, c.Grow, left, grew = c.Width+1, c.Grow-1, left-1, true
			}
		}
	}
	return t
}

func (t Table[T]) line(cell func(Column[T]) Line) (line Line) {
	for i, c := range t.columns {
		content := cell(c).Cut(c.Width)
		before, after := 0, c.Width-content.Width()
		if c.Right {
			before, after = after, before
		}
		if i < len(t.columns)-1 {
			after += t.gap
		}
		line = append(append(append(line, Space(before)...), content...), Space(after)...)
	}
	return line
}

// Header draws the titles.
func (t Table[T]) Header() Line { return t.line(func(c Column[T]) Line { return Dim.Of(c.Title) }) }

// Row draws one item.
func (t Table[T]) Row(item T) Line {
	return t.line(func(c Column[T]) Line { return c.Cell(item, c.Width) })
}

// Whole draws every column of every item, with nothing cut.
func Whole[T any](columns []Column[T], items []T) []string {
	cells := make([][]string, len(items)+1)
	widths := make([]int, len(columns))
	for row := range cells {
		for i, c := range columns {
			cell := c.Title
			if row > 0 {
				cell = c.Cell(items[row-1], 0).String()
			}
			cells[row], widths[i] = append(cells[row], cell), max(widths[i], width(cell))
		}
	}
	lines := make([]string, len(cells))
	for row := range cells {
		var out strings.Builder
		for i, cell := range cells[row] {
			if padding := strings.Repeat(" ", widths[i]-width(cell)); columns[i].Right {
				out.WriteString(padding + cell + "  ")
			} else {
				out.WriteString(cell + padding + "  ")
			}
		}
		lines[row] = strings.TrimRight(out.String(), " ")
	}
	return lines
}
