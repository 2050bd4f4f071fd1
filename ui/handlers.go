package ui

import (
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"headroom/alerts"
	"headroom/ui/internal/act"
	"headroom/ui/internal/page/detail"
	"headroom/ui/internal/page/help"
	"headroom/ui/internal/page/logs"
	"headroom/ui/internal/page/rows"
	"headroom/ui/internal/pane"
	"headroom/ui/internal/present/boardview"
	"headroom/ui/internal/present/runview"
	"headroom/ui/internal/text"
)

// target is what the pane in view points at.
func (c *console) target() pane.Target {
	if targeter, ok := c.stack.top().(pane.Targeter); ok {
		return targeter.Target()
	}
	return pane.Target{}
}

// onOneRun makes a handler that needs exactly one run, and says so if there is not.
func onOneRun(handle func(*console, alerts.Row) pane.Effects) handler {
	return func(c *console, key string) pane.Effects {
		target := c.target()
		switch {
		case target.Batch && len(target.Rows) == 0:
			return pane.Say(text.Dim, "Nothing here is still broken and has a run.")
		case len(target.Rows) == 0:
			return pane.Say(text.Dim, key+" needs a run, and none is selected here.")
		case len(target.Rows) > 1:
			const advice = " takes one run at a time: open the group, or clear the marks with "
			return pane.Say(text.Dim, key+advice+c.env.Key(pane.Back)+".")
		case target.Rows[0].Run.Detached:
			return pane.Say(text.Dim, boardview.WhyDetached(target.Rows[0].Run)+", so there is no run.")
		}
		return handle(c, target.Rows[0])
	}
}

// onRuns is onOneRun for an action that takes marked rows and triage groups as a batch.
func onRuns(one func(*console, alerts.Row) pane.Effects, many func(*console, []alerts.Row) pane.Effects) handler {
	return func(c *console, key string) pane.Effects {
		if target := c.target(); target.Batch && len(target.Rows) > 0 {
			return many(c, target.Rows)
		}
		return onOneRun(one)(c, key)
	}
}

func retryRun(c *console, row alerts.Row) pane.Effects      { return c.actions.Launch.Retry(row) }
func editRun(c *console, row alerts.Row) pane.Effects       { return c.actions.Launch.Edit(row) }
func changeTimeout(c *console, row alerts.Row) pane.Effects { return c.actions.Timeout.Change(row) }
func cancelRun(c *console, row alerts.Row) pane.Effects     { return c.actions.Cancel.Run(row) }
func unblock(c *console, row alerts.Row) pane.Effects       { return c.actions.Quarantine.Unblock(row) }
func rollBack(c *console, row alerts.Row) pane.Effects      { return c.actions.Quarantine.Rollback(row) }
func copyID(c *console, row alerts.Row) pane.Effects        { return c.desktop.copyID(row) }
func copyCommand(c *console, row alerts.Row) pane.Effects   { return c.desktop.copyCommand(row) }
func browse(c *console, row alerts.Row) pane.Effects        { return c.desktop.browse(row) }
func openLogs(c *console, row alerts.Row) pane.Effects      { return pane.Open(logs.New(c.env, row.Run)) }

func retryRuns(c *console, rows []alerts.Row) pane.Effects    { return c.actions.Batch.Retry(rows) }
func cancelRuns(c *console, rows []alerts.Row) pane.Effects   { return c.actions.Cancel.Many(rows) }
func unblockRuns(c *console, rows []alerts.Row) pane.Effects  { return c.actions.Batch.Unblock(rows) }
func rollBackRuns(c *console, rows []alerts.Row) pane.Effects { return c.actions.Batch.Rollback(rows) }

func submit(c *console, _ string) pane.Effects   { return c.actions.Launch.Submit() }
func stopTask(c *console, _ string) pane.Effects { return c.busy().liveActions.StopTask() }
func openHelp(c *console, _ string) pane.Effects {
	return pane.Open(help.New(c.keys.help(c.env.Renderer.SubjectName()), c.env.Filters.Named, c.env.Renderer.SubjectName()))
}

func answer(c *console, row alerts.Row) pane.Effects {
	return c.actions.Callback.Show(row.Run, unlessWritable(c.env, "an answer"))
}

// undo with nothing of the kind selected reverts the first overdue override, in whichever project that is.
func undo(c *console, key string) pane.Effects {
	target := c.target()
	isOverdue := func(alert *alerts.Alert) bool { return alert.CloudJob != nil }
	hasOverdue := func(env *pane.Env) bool { return slices.ContainsFunc(env.Open, isOverdue) }
	if at := slices.IndexFunc(c.envs, hasOverdue); target.Record == nil && !hasOverdue(c.env) && at >= 0 {
		c.turnTo(c.envs[at])
		if why := unlessWritable(c.env, key); why != "" {
			return pane.Say(text.Warn, why)
		}
		return c.actions.Undo.Ask(pane.Target{})
	}
	return c.actions.Undo.Ask(target)
}

func openChild(c *console, row alerts.Row) pane.Effects {
	children := runview.New(&c.env.Renderer).Children(row.Run)
	switch len(children) {
	case 0:
		return pane.Say(text.Dim, "This run is not known to have started another.")
	case 1:
		return pane.Open(detail.New(c.env, children[0]))
	}
	var listed []alerts.Row
	for _, child := range children {
		listed = append(listed, alerts.Row{Run: child})
	}
	return pane.Open(rows.New(c.env, text.Strong.Of("The children of "+row.Run.ShortID()), listed))
}

func openParent(c *console, row alerts.Row) pane.Effects {
	parent := c.env.Renderer.Run(row.Run.Parent)
	if parent == nil {
		return pane.Say(text.Dim, "No run on the board is known to have started this one.")
	}
	return pane.Open(detail.New(c.env, parent))
}

func retry(c *console, key string) pane.Effects {
	target := c.target()
	if len(target.Schedules) > 0 {
		return c.actions.Schedule.RunNow(target.Schedules)
	}
	return onRuns(retryRun, retryRuns)(c, key)
}

func cancel(c *console, key string) pane.Effects {
	if job, isAlone := act.JobAlone(c.target()); isAlone {
		return c.actions.Cancel.Job(job)
	}
	return onRuns(cancelRun, cancelRuns)(c, key)
}

func edit(c *console, key string) pane.Effects {
	if schedules := c.target().Schedules; len(schedules) > 0 {
		return c.actions.Schedule.PauseOrResume(schedules)
	}
	return onOneRun(editRun)(c, key)
}

func submitLike(c *console, key string) pane.Effects {
	rows := c.target().Rows
	if len(rows) != 1 || rows[0].Run.Detached {
		return submit(c, key)
	}
	return c.actions.Launch.SubmitLike(rows[0])
}

func acknowledge(c *console, _ string) pane.Effects { return c.actions.Ack.Ask(c.target()) }

func openPrompt(c *console, _ string) pane.Effects {
	filtered, ok := c.stack.top().(pane.Filterable)
	if !ok {
		return pane.Say(text.Dim, "There is nothing to filter here.")
	}
	c.prompt = newPrompt(filtered)
	return nil
}

func back(c *console, _ string) pane.Effects {
	if c.stack.layered() {
		return pane.Close()
	}
	if c.replay != nil {
		return c.endReplay()
	}
	filtered, ok := c.stack.top().(pane.Filterable)
	if !ok {
		return nil
	}
	effects, _ := filtered.SetFilter("") // no pane refuses an empty filter
	return effects
}

func quit(c *console, _ string) pane.Effects {
	busy := c.busy().liveActions
	why := busy.WhyNotLeave()
	switch {
	case c.stack.layered():
		return pane.Close()
	case why != "":
		ways := c.env.Key(pane.StopBatch) + " stops it, and " + quitKey + " quits at once."
		stillHolds := func() bool { return busy.WhyNotLeave() == why }
		return pane.SayWhile(stillHolds, text.Warn, why+". "+ways)
	}
	return pane.Run(tea.Quit)
}

func reload(c *console, _ string) pane.Effects {
	projects := c.projects
	return pane.All(pane.Say(text.Dim, "Reading every source now."), pane.Run(func() tea.Msg {
		for _, p := range projects {
			p.Source.Refresh()
		}
		return nil
	}))
}

func toggleSecrets(c *console, _ string) pane.Effects {
	for _, env := range c.envs {
		env.Renderer.Reveal = !env.Renderer.Reveal
	}
	return c.stack.top().Refresh()
}

func toggleUTC(c *console, _ string) pane.Effects {
	zone := time.UTC
	if c.env.Renderer.Zone == time.UTC {
		zone = time.Local
	}
	for _, env := range c.envs {
		env.Renderer.Zone = zone
	}
	return c.stack.top().Refresh()
}
