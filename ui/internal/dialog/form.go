package dialog

import (
	"strings"

	tea "charm.land/bubbletea/v2"

	"headroom/ui/internal/pane"
	"headroom/ui/internal/present"
	"headroom/ui/internal/text"
	"headroom/ui/internal/widget"
)

// Form asks for values. Submitting one changes nothing: it leads to a plan.
type Form struct {
	Title string
	Intro []text.Line
	// Submit checks the values, by field name. If they are good, the form
	// closes and the effects follow.
	Submit func(values map[string]string) (pane.Effects, error)

	fields  []field
	focus   int
	problem string
}

type field struct {
	name  string
	input widget.Input
	// suggested is set until the value is touched; typing then replaces it.
	suggested bool
}

// Add appends a field, with a suggested value or none.
func (f *Form) Add(name, suggestion string) {
	f.fields = append(f.fields, field{name: name, input: widget.NewInput(suggestion), suggested: suggestion != ""})
}

// Modal implements pane.Modal.
func (f *Form) Modal() {}

// Refresh does nothing: a form's subject is frozen.
func (f *Form) Refresh() pane.Effects { return nil }

// Do takes no command, since keys are text here.
func (f *Form) Do(pane.Command) (pane.Effects, bool) { return nil, false }

// Hints implements pane.Pane.
func (f *Form) Hints() []pane.Hint {
	return []pane.Hint{
		{Command: pane.Enter, Word: "show the plan"},
		{Command: pane.Next, Word: "next field"},
		{Command: pane.Back, Word: "cancel"},
	}
}

// Type implements pane.Typist.
func (f *Form) Type(msg tea.Msg) pane.Effects {
	key, _ := msg.(tea.KeyPressMsg)
	switch key.String() {
	case "esc":
		return pane.Close()
	case "enter":
		return f.submit()
	case "tab", "down":
		f.focus, _ = widget.Cycle(pane.Next, f.focus, len(f.fields))
	case "shift+tab", "up":
		f.focus, _ = widget.Cycle(pane.Previous, f.focus, len(f.fields))
	default:
		f.edit(msg)
	}
	return nil
}

func (f *Form) edit(msg tea.Msg) {
	if len(f.fields) == 0 {
		return
	}
	field := &f.fields[f.focus]
	key, isKey := msg.(tea.KeyPressMsg)
	addsText := !isKey || key.Text != ""
	if field.suggested && addsText {
		field.input = widget.NewInput("")
	}
	field.suggested = false
	field.input.Edit(msg)
	f.problem = ""
}

func (f *Form) submit() pane.Effects {
	values := map[string]string{}
	for _, field := range f.fields {
		values[field.name] = strings.TrimSpace(field.input.Value())
	}
	effects, err := f.Submit(values)
	if err != nil {
		f.problem = err.Error()
		return nil
	}
	return pane.All(pane.Close(), effects)
}

// Draw implements pane.Pane. On a short screen the introduction gives way to the fields.
func (f *Form) Draw(width, height int) []text.Line {
	inner := innerWidth(width)
	intro := &present.Page{Width: inner}
	for _, line := range f.Intro {
		intro.Add(line)
	}
	fields := &present.Page{Width: inner}
	fields.Add()
	for i := range f.fields {
		fields.Lines = append(fields.Lines, f.drawField(i, inner))
	}
	fields.Add(text.Bad.Of(f.problem))
	lines := append(widget.AtMost(intro.Lines, height-2-len(fields.Lines)), fields.Lines...)
	return boxed(f.Title, lines, width, height)
}

func (f *Form) drawField(i, width int) text.Line {
	const pointerWidth, labelWidth = 2, 18
	field := &f.fields[i]
	label, room := text.Dim.Of(field.name).Fit(labelWidth), width-labelWidth-pointerWidth
	if i == f.focus {
		return text.Join(text.Accent.Of("▸ "), label, field.input.Draw(room))
	}
	return text.Join(text.Space(pointerWidth), label, text.Plain.Of(field.input.Value()).Cut(room))
}
