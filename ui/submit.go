package ui

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"headroom/alerts"
	"headroom/data"
	"headroom/data/actions"
	"headroom/policy"
	"headroom/ui/internal/present"
	"headroom/ui/internal/text"
)

// pickPipeline begins a manual submission.
func (c *console) pickPipeline() tea.Cmd {
	template := func(w data.Workflow) string {
		pipeline, _ := c.look.Policy.Pipeline(w.Name)
		return pipeline.Template
	}
	cell := func(value func(data.Workflow) string) func(data.Workflow, int) text.Line {
		return func(w data.Workflow, _ int) text.Line { return text.Plain.Of(value(w)) }
	}
	return c.push(&listing[data.Workflow]{
		console: c, title: text.Strong.Of("Submit a new run to which pipeline?"), noRows: "No workflow is deployed.", keys: []command{enter, filter, back},
		list: list[data.Workflow]{
			id: func(w data.Workflow) string { return w.Location + "/" + w.Name }, previewHeight: 2,
			preview: func(w data.Workflow) []text.Line { return []text.Line{text.Dim.Of(template(w))} },
			columns: []text.Column[data.Workflow]{
				{Title: "PIPELINE", Width: 34, Cell: cell(func(w data.Workflow) string { return w.Name })},
				{Title: "LOCATION", Width: 14, Drop: 1, Cell: cell(func(w data.Workflow) string { return w.Location })},
				{Title: "NEEDS", Width: 20, Grow: 60, Drop: 2, Cell: cell(func(w data.Workflow) string { return strings.Join(data.TemplateFields(template(w)), ", ") })},
			},
		},
		load: func(look *present.Look, _ alerts.Filter) ([]data.Workflow, []string) {
			return slices.SortedStableFunc(slices.Values(look.Workflows), func(a, b data.Workflow) int { return strings.Compare(a.Name, b.Name) }), nil
		},
		open: func(w data.Workflow) tea.Cmd {
			c.drop()
			return c.push(c.submissionForm(w.WorkflowRef))
		},
	})
}

func (c *console) submissionForm(ref data.WorkflowRef) *form {
	const wholeArgument, timeoutField = "argument (JSON)", "timeout (optional)"
	pipeline, _ := c.look.Policy.Pipeline(ref.Name)
	f := &form{console: c, title: "Submit a new run of " + ref.Name, intro: []text.Line{text.Plain.Of(c.Project + " · " + ref.Location), text.Dim.Of(pipeline.Template)}}
	for _, gate := range pipeline.Gates {
		f.intro = append(f.intro, text.Dim.Of("It can skip on "+gate.Field+": "+gate.Advice+"."))
	}
	for _, name := range data.TemplateFields(pipeline.Template) {
		var known string
		if name == "bucket" {
			known = c.usualBucket()
		}
		f.add(name, known)
	}
	if pipeline.Template == "" {
		f.add(wholeArgument, "{}")
	}
	if stage := actions.StageAtIssue(pipeline, nil, nil); stage != nil && (stage.Lever == policy.LeverOverride || stage.Lever == policy.LeverArgument) {
		f.add(timeoutField, "")
	} else {
		f.intro = append(f.intro, text.Dim.Of("This pipeline takes no timeout in its argument."))
	}
	f.submit = func(values map[string]string) (_ step, err error) {
		request := actions.Launch{Workflow: ref, Argument: data.Argument(values[wholeArgument])}
		if pipeline.Template != "" {
			request.Argument, err = data.FillTemplate(pipeline.Template, values)
		}
		if values[timeoutField] != "" && err == nil {
			request.Timeout, err = policy.ParseTimeout(values[timeoutField])
		}
		return func() tea.Cmd { return c.askLaunch(request, "") }, err
	}
	return f
}

// usualBucket is the policy's bucket, else one that a run on the board uses.
func (c *console) usualBucket() string {
	const enough = 100
	looked := 0
	for run := range c.look.All() {
		bucket := data.Argument(run.Argument).Bucket(c.look.Policy)
		if looked++; bucket != "" || looked > enough {
			return bucket
		}
	}
	return c.look.Policy.Storage.Bucket
}
