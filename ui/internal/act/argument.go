package act

import (
	"cmp"

	"headroom/alerts"
	"headroom/data"
	"headroom/data/actions/launch/edit"
	"headroom/ui/internal/dialog"
	"headroom/ui/internal/text"
)

// argumentReader gives the argument that some fields of a form hold.
type argumentReader func() (data.Argument, error)

// addArgument returns the first field that it adds, or nil.
func (m Launches) addArgument(form *dialog.Form, v launchValues) (*dialog.Field, argumentReader) {
	switch snapshot := m.env.Renderer.Snapshot; {
	case v.blank:
		return addTemplate(form, snapshot, alerts.PipelineOf(snapshot, v.workflow).Template)
	case v.original == "":
		return nil, func() (data.Argument, error) { return "", nil }
	}
	return addValues(form, v.draft)
}

// addValues adds a field for each value of an argument, and two that add and remove one.
func addValues(form *dialog.Form, draft data.Argument) (*dialog.Field, argumentReader) {
	help := []text.Line{
		text.Dim.Of("This is part of the run's argument."),
		text.Dim.Of("Typing replaces a value; ← or backspace edits it. " + dialog.EditorKey + " opens $EDITOR."),
	}
	var fields []*dialog.Field
	var parsers []func(string) (edit.Change, error)
	add := func(name, value string, parse func(string) (edit.Change, error)) {
		field := form.Add(name, value)
		field.Help = help
		fields, parsers = append(fields, field), append(parsers, parse)
	}
	for _, value := range edit.FieldsOf(draft) {
		add(value.Name, value.Text, value.Set)
	}
	add("+ add KEY=VALUE", "", edit.ParseSet)
	add("- remove KEY", "", edit.ParseUnset)
	return fields[0], func() (data.Argument, error) {
		var typed edit.Edit
		for i, field := range fields {
			if !field.Changed() {
				continue
			}
			change, err := parsers[i](field.Value())
			if err != nil {
				return "", err
			}
			typed.Changes = append(typed.Changes, change)
		}
		return typed.Apply(draft)
	}
}

// addTemplate adds a field for each blank of a pipeline's template or, if it has none, one for JSON.
func addTemplate(form *dialog.Form, s *data.Snapshot, template string) (first *dialog.Field, read argumentReader) {
	if template == "" {
		field := form.Add("argument (JSON)", "{}")
		return field, func() (data.Argument, error) { return data.Argument(field.Value()), edit.CheckJSON(field.Value()) }
	}
	fields := map[string]*dialog.Field{}
	for _, name := range data.TemplateFields(template) {
		suggestion := ""
		if name == "bucket" {
			suggestion = usualBucket(s)
		}
		fields[name] = form.Add(name, suggestion)
		first = cmp.Or(first, fields[name])
	}
	return first, func() (data.Argument, error) {
		values := map[string]string{}
		for name, field := range fields {
			values[name] = field.Value()
		}
		return data.FillTemplate(template, values)
	}
}

// usualBucket is one that a run on the board uses, else the policy's.
func usualBucket(s *data.Snapshot) string {
	const enough = 100
	looked := 0
	for run := range s.All() {
		if bucket := data.Argument(run.Argument).Bucket(s.Policy); bucket != "" {
			return bucket
		}
		looked++
		if looked > enough {
			break
		}
	}
	return s.Policy.Storage.Bucket
}
