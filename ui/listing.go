package ui

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"headroom/alerts"
	"headroom/ui/internal/present"
	"headroom/ui/internal/text"
)

// listing is a screen or page made of one list, loaded in the background.
type listing[T any] struct {
	list[T]
	console *console
	// load runs off the Update loop, on a copy of the look.
	load   func(look *present.Look, filter alerts.Filter) (items []T, notes []string)
	open   func(T) tea.Cmd
	aim    func(T) target
	keys   []command
	title  text.Line
	noRows string
	// fields is set where load takes the board's filter; elsewhere a filter
	// is words to look for in the rows.
	fields bool

	query   string
	parsed  alerts.Filter
	notes   []string
	loading latest
}

func (l *listing[T]) refresh() tea.Cmd {
	return l.loading.run(func() func() step {
		look, parsed, load := l.console.look, l.parsed, l.load
		return func() step {
			items, notes := load(&look, parsed)
			return func() tea.Cmd {
				l.notes = notes
				l.take(items)
				return nil
			}
		}
	})
}

func (l *listing[T]) take(items []T) {
	if words := strings.Fields(strings.ToLower(l.query)); len(words) > 0 && !l.fields {
		items = slices.DeleteFunc(slices.Clone(items), func(item T) bool {
			return !hasWords(text.Words(l.columns, item), words)
		})
	}
	l.set(sliceRows[T]{items, l.id}, l.console.settling())
}

// hasWords reports whether s holds every word, and none that begins with a !.
func hasWords(s string, words []string) bool {
	s = strings.ToLower(s)
	return !slices.ContainsFunc(words, func(word string) bool {
		word, negated := strings.CutPrefix(word, "!")
		return word != "" && strings.Contains(s, word) == negated
	})
}

func (l *listing[T]) filter() string { return l.query }

func (l *listing[T]) setFilter(query string) (tea.Cmd, error) {
	if l.fields {
		parsed, err := alerts.ParseFilter(query)
		if err != nil {
			return nil, err
		}
		l.parsed = parsed
	}
	l.query = query
	return l.refresh(), nil
}

func (l *listing[T]) do(c command) (tea.Cmd, bool) {
	if item, ok := l.selected(); c == enter && ok && l.open != nil {
		return l.open(item), true
	}
	return nil, l.move(c)
}

func (l *listing[T]) target() target {
	if item, ok := l.selected(); ok && l.aim != nil {
		return l.aim(item)
	}
	return target{}
}

func (l *listing[T]) hints() []command { return l.keys }

func (l *listing[T]) draw(width, height int) []text.Line {
	var head []text.Line
	if len(l.title) > 0 {
		head = append(head, l.title)
	}
	for _, note := range l.notes {
		head = append(head, text.Warn.Of(note).Wrap(width-2)...)
	}
	head = indent(atMost(head, height/3))
	empty := l.console.emptiness(l.rows == nil, l.query, l.noRows)
	return append(head, l.list.draw(width, height-len(head), filterCaption(l.query), empty)...)
}

// emptiness tells loading, failed, filtered and truly empty apart.
func (c *console) emptiness(pending bool, query, nothing string) text.Line {
	switch {
	case pending:
		return text.Dim.Of("Loading…")
	case query != "":
		return text.Plain.Of("Nothing matches the filter; esc clears it.")
	case len(c.look.Gaps(c.look.Now)) > 0:
		return text.Bad.Of("Nothing could be read, which does not mean that all is well. The reason is above; ctrl+r tries again.")
	case c.loading():
		return text.Dim.Of("Loading…")
	}
	return text.Plain.Of(nothing)
}
