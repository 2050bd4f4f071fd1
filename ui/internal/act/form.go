package act

import (
	"cmp"
	"context"
	"errors"

	"headroom/alerts"
	"headroom/data"
	"headroom/data/actions"
	"headroom/data/actions/launch"
	"headroom/data/actions/launch/edit"
	"headroom/data/actions/timeout"
	"headroom/policy"
	"headroom/ui/internal/dialog"
	"headroom/ui/internal/pane"
	"headroom/ui/internal/present/suggest"
	"headroom/ui/internal/text"
)

// launchValues is what the launch form is about, and what it holds.
type launchValues struct {
	title    string
	intro    []text.Line
	news     func() text.Line
	workflow data.WorkflowRef
	// retried has no run if the launch is a new one.
	retried alerts.Row
	// planner is nil unless a retry can be given another timeout.
	planner *timeout.Planner

	// blank is set for a run that starts from its pipeline's template, and not from another's argument.
	blank bool
	// original is empty if the argument is not known in full. It is then replayed as it is.
	original data.Argument
	// draft is the argument as it is shown, with its secrets masked unless they are revealed.
	draft data.Argument

	timeout, lasts, reason string
	unblock, rollBack      bool
}

// focus is the field that the form opens on.
type focus uint8

const (
	onTimeout focus = iota
	onArgument
)

// startingFrom takes the argument from the board, if that has it whole. Logging may have cut it.
func (m Launches) startingFrom(run *data.Run) launchValues {
	v := launchValues{workflow: run.Ref(), intro: []text.Line{subjectOf(&m.env.Renderer, run)}}
	if argument := data.Argument(run.Argument); run.HasArgument && argument.Valid() {
		m.setArgument(&v, argument)
	}
	return v
}

func (m Launches) setArgument(v *launchValues, argument data.Argument) {
	v.original = cmp.Or(argument, "null")
	v.draft = data.Argument(m.env.Renderer.Mask(string(v.original)))
}

func (m Launches) retryOf(row alerts.Row) launchValues {
	v := m.startingFrom(row.Run)
	v.title, v.retried, v.lasts = "Retry with changes", row, "once"
	planner, err := timeout.NewPlanner(m.env.Renderer.Snapshot, row.Run, row.Job)
	if err == nil && planner.Stage.Lever != policy.LeverRedeploy {
		v.planner = planner
	}
	return v
}

// Edit opens the form of a retry on the run's argument.
func (m Launches) Edit(row alerts.Row) pane.Effects {
	return m.openWithArgument(row.Run, m.retryOf(row), onArgument)
}

// SubmitLike opens the form of a new run, which starts from the argument of the row's.
func (m Launches) SubmitLike(row alerts.Row) pane.Effects {
	v := m.startingFrom(row.Run)
	v.title = "Submit a new run like " + row.Run.ShortID()
	v.intro = append(v.intro, text.Dim.Of("For another pipeline, leave and press "+m.env.Key(pane.BlankRun)+"."))
	return m.openWithArgument(row.Run, v, onTimeout)
}

// openWithArgument opens the form at once if it can, so that keys typed ahead are not lost.
func (m Launches) openWithArgument(run *data.Run, v launchValues, at focus) pane.Effects {
	if v.original != "" {
		return pane.Open(m.form(v, at))
	}
	d := dialog.Waiting(v.title, "Reading the run's argument…")
	return fill(d, func() func() {
		argument, err := m.actions.Launch.ArgumentOf(m.env.Context, run)
		return func() {
			if err != nil {
				d.Offer(v.title, text.Bad.Of("The run's argument cannot be read: "+data.Explain(err)).Wrap, nil)
				return
			}
			m.setArgument(&v, argument)
			d.Offer(v.title, text.Plain.Of(string(v.draft)).Wrap, []dialog.Button{{Label: "Edit…", Press: reopen(m.form(v, at))}})
		}
	})
}

// form is the one form of every launch. It has only the fields that apply.
func (m Launches) form(v launchValues, at focus) *dialog.Form {
	form := &dialog.Form{Title: v.title, Intro: v.intro, News: v.news}
	timeoutField, lasts := m.addTimeout(form, v)
	reason := form.Add("reason", v.reason)
	reason.Help = []text.Line{text.Dim.Of("Colleagues see the reason in the journal. It is needed only to force a launch.")}
	unblock, rollBack := addMoves(form, v)
	first, readArgument := m.addArgument(form, v)
	if at == onArgument || timeoutField == nil && v.retried.Run == nil {
		form.Focus(first)
	}
	filled := func() (f launchValues, err error) {
		f = v
		f.timeout, f.lasts, f.reason = timeoutField.Value(), lasts.Value(), reason.Value()
		f.unblock, f.rollBack = unblock.Ticked(), rollBack.Ticked()
		f.draft, err = readArgument()
		return f, err
	}
	form.Submit = func(map[string]string) (pane.Effects, error) {
		f, err := filled()
		if err != nil {
			return nil, err
		}
		return m.askFilled(f, reopen(form))
	}
	if v.original != "" {
		form.Editor = func() (pane.Effects, error) {
			f, err := filled()
			if err != nil {
				return nil, err
			}
			return m.openEditor(f, indented(f.draft)), nil
		}
	}
	return form
}

// addTimeout returns nil for a field that does not apply.
func (m Launches) addTimeout(form *dialog.Form, v launchValues) (field, lasts *dialog.Field) {
	renderer, run := &m.env.Renderer, v.retried.Run
	if run == nil && timeout.InArgument(alerts.PipelineOf(renderer.Snapshot, v.workflow)) {
		field = form.Add("timeout", v.timeout)
		field.Help = []text.Line{text.Dim.Of("A time such as 45m or 8h. If this is empty, the argument is not given one.")}
	}
	if v.planner == nil {
		return field, nil
	}
	field = form.Add("timeout", v.timeout)
	if run.State.UnderWay() && raisable(v.retried) == nil {
		field.Help = []text.Line{text.Warn.Of("A running job's timeout cannot be changed; only a new launch gets the new one.")}
	}
	suggestion := suggest.Timeout(renderer, run, v.planner)
	if suggestion.Warning != "" {
		field.Help = append(field.Help, text.Warn.Of(suggestion.Warning))
	}
	field.Help = append(field.Help, text.Plain.Of(v.planner.Explain()),
		text.Dim.Of(suggestion.Basis+" Suggested: "+policy.FormatDuration(suggestion.Timeout)+"."))
	if v.planner.Stage.Lever == policy.LeverJob {
		lasts = form.Add("applies for", v.lasts)
		lasts.Help = []text.Line{
			text.Plain.Of("once: relaunch this run with the timeout, and then put the old one back."),
			text.Plain.Of("A time such as 4h: every run gets it for that long. Nothing is relaunched."),
		}
	}
	return field, lasts
}

// addMoves adds the moves to quarantine that may come before a retry.
func addMoves(form *dialog.Form, v launchValues) (unblock, rollBack *dialog.Field) {
	if v.retried.Run == nil {
		return nil, nil
	}
	help := text.Dim.Of("Space ticks the box. You confirm each move, and can undo it in the Journal.")
	unblock = form.AddChoice("unblock", "first move its marker or lock aside", v.unblock)
	unblock.Help = []text.Line{text.Plain.Of("A marker or a lock that the run left would make a retry skip its work."), help}
	if v.retried.Run.Over() {
		rollBack = form.AddChoice("roll back", "first move its partial outputs aside", v.rollBack)
		rollBack.Help = []text.Line{text.Plain.Of("This is what the failed stage wrote before it failed."), help}
	}
	return unblock, rollBack
}

// askFilled shows the plan for a form, or says what is wrong with its values.
func (m Launches) askFilled(v launchValues, back func() pane.Effects) (pane.Effects, error) {
	change, err := v.edit()
	if err != nil {
		return nil, err
	}
	request, err := v.request()
	switch {
	case err != nil:
		return nil, err
	case request.Override != nil && (change != nil || v.unblock || v.rollBack):
		return nil, errors.New("this changes the job and relaunches nothing, so it cannot also edit, unblock or roll back")
	case request.Override != nil:
		plan := func(ctx context.Context) *actions.Plan { return m.actions.Override.Plan(ctx, *request.Override) }
		return m.ask(question{plan: plan, reason: v.reason, back: back}), nil
	}
	l := launching{request: *request.Relaunch, reason: v.reason, rollBack: v.rollBack}
	l.request.Edit = change
	if v.unblock { // an active run's lock can go only once the launch has seen the run end
		l.unblock, l.request.Unblock = v.retried.Run.Over(), !v.retried.Run.Over()
	}
	return m.askLaunch(l, question{back: back}), nil
}

// edit is nil if the argument is as it was.
func (v launchValues) edit() (change *edit.Edit, err error) {
	if v.original == "" {
		return nil, nil
	}
	if err := edit.CheckJSON(string(v.draft)); err != nil {
		return nil, err
	}
	change = &edit.Edit{Draft: v.draft}
	edited, err := change.Apply(v.original)
	if err != nil || edited == v.original {
		return nil, err
	}
	return change, nil
}

// request is all that the values ask for but the edit and the moves.
func (v launchValues) request() (timeout.Request, error) {
	switch run := v.retried.Run; {
	case run != nil && v.timeout != "":
		return v.planner.RequestFor(v.timeout, v.lasts)
	case run != nil:
		return timeout.Request{Relaunch: &launch.Request{Run: run}}, nil
	}
	var err error
	request := &launch.Request{Workflow: v.workflow, Argument: cmp.Or(v.original, v.draft)}
	if v.timeout != "" {
		request.Timeout, err = policy.ParseTimeout(v.timeout)
	}
	return timeout.Request{Relaunch: request}, err
}
