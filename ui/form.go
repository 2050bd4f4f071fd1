package ui

import (
	"strings"

	tea "charm.land/bubbletea/v2"

	"headroom/ui/internal/present"
	"headroom/ui/internal/text"
)

// form asks for values. Submitting one changes nothing: it leads to a plan.
type form struct {
	console *console
	title   string
	intro   []text.Line
	fields  []field
	focus   int
	problem string
	// submit checks the values. If they are good, next runs once the form has closed.
	submit func(values map[string]string) (next step, err error)
}

type field struct {
	name string
	input
	// suggested is set until the value is touched; typing then replaces it.
	suggested bool
}

func (f *form) add(name, value string) {
	f.fields = append(f.fields, field{name, newInput(value), value != ""})
}

func (f *form) refresh() tea.Cmd           { return nil }
func (f *form) do(command) (tea.Cmd, bool) { return nil, false }
func (f *form) hints() []command           { return nil }

func (f *form) ownHints() [][2]string {
	return [][2]string{{"enter", "show the plan"}, {"tab", "next field"}, {"esc", "cancel"}}
}

func (f *form) typed(msg tea.Msg) tea.Cmd {
	key, isKey := msg.(tea.KeyPressMsg)
	switch key.String() {
	case "esc":
		return f.console.pop()
	case "tab", "down":
		f.focus, _ = cycled(next, f.focus, len(f.fields))
	case "shift+tab", "up":
		f.focus, _ = cycled(previous, f.focus, len(f.fields))
	case "enter":
		values := map[string]string{}
		for _, field := range f.fields {
			values[field.name] = strings.TrimSpace(field.value())
		}
		next, err := f.submit(values)
		if err == nil {
			return tea.Batch(f.console.pop(), next())
		}
		f.problem = err.Error()
	default:
		field := &f.fields[f.focus]
		if field.suggested && (!isKey || key.Text != "") {
			field.input = newInput("")
		}
		field.suggested, f.problem = false, ""
		field.edit(msg)
	}
	return nil
}

func (f *form) draw(width, height int) []text.Line {
	const labelWidth = 18
	inner := min(width, widestDialog) - 4
	intro, rest := &present.Page{Width: inner}, &present.Page{Width: inner}
	for _, line := range f.intro {
		intro.Add(line)
	}
	rest.Add()
	for i := range f.fields {
		field, pointer := &f.fields[i], "  "
		if i == f.focus {
			pointer = "▸ "
		}
		rest.Lines = append(rest.Lines, text.Join(text.Accent.Of(pointer), text.Dim.Of(field.name).Fit(labelWidth), field.draw(inner-labelWidth-2, i == f.focus)))
	}
	rest.Add(text.Bad.Of(f.problem))
	return boxed(f.title, append(atMost(intro.Lines, height-2-len(rest.Lines)), rest.Lines...), width, height)
}
