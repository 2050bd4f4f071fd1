package text

import (
	"bufio"
	"bytes"
	"slices"
	"sync"
)

// Column is one column of a table of T.
type Column[T any] struct {
	Title string
	// Width is what it needs, and Grow how much more it can use.
	Width, Grow int
	// Shrink is how much it gives up to avoid being dropped, or once no column can be.
	Shrink int
	// Drop orders the columns that a narrow screen loses, highest first; 0 stays.
	Drop  int
	Right bool
	// Cell draws a value for a width, which is 0 where there is no limit.
	Cell func(item T, width int) Line
	// Spills reports whether an item's cell takes the rest of its row on screen. It may be nil.
	Spills func(item T) bool
}

// Table is columns fitted to a width.
type Table[T any] struct {
	columns []Column[T]
	gap     int
}

// Fit drops and stretches columns to fill a width.
func Fit[T any](columns []Column[T], room int) Table[T] {
	const roomy = 110
	t := Table[T]{columns: slices.Clone(columns), gap: 1}
	if room >= roomy {
		t.gap = 2
	}
	for t.width() > room {
		first := slices.MaxFunc(t.columns, func(a, b Column[T]) int { return a.Drop - b.Drop }).Drop
		if first == 0 {
			break
		}
		next := &t.columns[slices.IndexFunc(t.columns, func(c Column[T]) bool { return c.Drop == first })]
		if excess := t.width() - room; excess <= next.Shrink {
			next.Width -= excess
			break
		}
		t.columns = slices.DeleteFunc(t.columns, func(c Column[T]) bool { return c.Drop == first })
	}
	t.squeeze(t.width() - room)
	t.stretch(room - t.width())
	return t
}

func (t Table[T]) width() int {
	width := -t.gap
	for _, c := range t.columns {
		width += c.Width + t.gap
	}
	return width
}

// squeeze takes room in turn from the columns that can spare it.
func (t Table[T]) squeeze(excess int) {
	for shrank := true; shrank; {
		shrank = false
		for i := range t.columns {
			if c := &t.columns[i]; c.Shrink > 0 && excess > 0 {
				c.Width--
				c.Shrink--
				excess--
				shrank = true
			}
		}
	}
}

// stretch deals spare room out in turn to the columns that can use it.
func (t Table[T]) stretch(spare int) {
	for grew := true; grew; {
		grew = false
		for i := range t.columns {
			if c := &t.columns[i]; c.Grow > 0 && spare > 0 {
				c.Width++
				c.Grow--
				spare--
				grew = true
			}
		}
	}
}

func (t Table[T]) line(cell func(Column[T]) Line) Line {
	const spansPerCell = 4
	line := make(Line, 0, spansPerCell*len(t.columns))
	for i, c := range t.columns {
		content := cell(c).Cut(c.Width)
		before, after := c.padding(c.Width - content.Width())
		if i < len(t.columns)-1 {
			after += t.gap
		}
		line = append(line, Space(before)...)
		line = append(line, content...)
		line = append(line, Space(after)...)
	}
	return line
}

// Header draws the titles.
func (t Table[T]) Header() Line { return t.line(func(c Column[T]) Line { return Dim.Of(c.Title) }) }

// Row draws one item.
func (t Table[T]) Row(item T) Line {
	if at := slices.IndexFunc(t.columns, func(c Column[T]) bool { return c.Spills != nil && c.Spills(item) }); at >= 0 {
		t = t.endingAt(at)
	}
	return t.line(func(c Column[T]) Line { return c.Cell(item, c.Width) })
}

// endingAt gives a column the room of all those after it.
func (t Table[T]) endingAt(column int) Table[T] {
	shorter := Table[T]{columns: slices.Clone(t.columns[:column+1]), gap: t.gap}
	shorter.columns[column].Width += t.width() - shorter.width()
	return shorter
}

// Words is all that a row says, for searching.
func Words[T any](columns []Column[T], item T) (words string) {
	for _, c := range columns {
		words += c.Cell(item, 0).String() + " "
	}
	return words
}

// WriteWhole writes every column of every item, with nothing cut. It draws each cell
// twice, so as not to hold a long table. A failed write shows when out is flushed.
func WriteWhole[T any](out *bufio.Writer, columns []Column[T], items []T) {
	const gap = 2
	widths := wholeWidths(columns, items)
	spaces := bytes.Repeat([]byte{' '}, slices.Max(widths)+gap)
	var line []byte
	write := func(cell func(Column[T]) Line) error {
		line = line[:0]
		for i, c := range columns {
			content := cell(c)
			before, after := c.padding(widths[i] - content.Width())
			line = append(line, spaces[:before]...)
			for _, piece := range content {
				line = append(line, piece.text...)
			}
			line = append(line, spaces[:after+gap]...)
		}
		_, err := out.Write(append(bytes.TrimRight(line, " "), '\n'))
		return err
	}
	_ = write(func(c Column[T]) Line { return Plain.Of(c.Title) })
	for _, item := range items {
		if write(func(c Column[T]) Line { return c.Cell(item, 0) }) != nil {
			return
		}
	}
}

// wholeWidths measures the columns side by side.
func wholeWidths[T any](columns []Column[T], items []T) []int {
	widths := make([]int, len(columns))
	var group sync.WaitGroup
	for i, c := range columns {
		group.Go(func() {
			width := Plain.Of(c.Title).Width()
			for _, item := range items {
				width = max(width, c.Cell(item, 0).Width())
			}
			widths[i] = width
		})
	}
	group.Wait()
	return widths
}

// padding puts a cell's spare room on its side.
func (c Column[T]) padding(spare int) (before, after int) {
	if c.Right {
		return spare, 0
	}
	return 0, spare
}
