package ui

import "headroom/ui/internal/pane"

const moveGroup = "Move"

// keyGroups is the one table of keys. The handling, the hints, the help and
// docs/reference/keys.md all come from it.
func keyGroups() []keyGroup {
	return []keyGroup{
		{title: "Act (each asks first)", bindings: []binding{{
			command: pane.Mark, name: "mark", keys: []string{"space"}, hint: "mark",
			help: "Mark the row for a batch: retry, cancel, unblock, roll back or ack",
		}, {
			command: pane.Retry, name: "retry", keys: []string{"r"}, hint: "retry",
			help:   "Retry the run, now or only if it fails, or a whole group; run a schedule",
			handle: retry, disabled: unlessWritable,
		}, {
			command: pane.Edit, name: "edit", keys: []string{"e"}, hint: "edit",
			help:   "Edit the run's argument and retry; pause or resume a schedule",
			handle: edit, disabled: unlessWritable,
		}, {
			command: pane.Timeout, name: "timeout", keys: []string{"t"}, hint: "timeout",
			help:   "Change the stage's timeout, wherever it is set",
			handle: onOneRun(changeTimeout), disabled: unlessWritable,
		}, {
			command: pane.NewRun, name: "new_run", keys: []string{"n"}, hint: "new",
			help:   "Submit a new run, starting from the row's argument",
			handle: submitLike, disabled: unlessWritable,
		}, {
			command: pane.BlankRun, name: "submit", keys: []string{"N"}, hint: "submit",
			help:   "Submit a new run of any pipeline",
			handle: submit, disabled: unlessWritable,
		}, {
			command: pane.Cancel, name: "cancel", keys: []string{"x"}, hint: "cancel",
			help:   "Cancel the run and its jobs; on a job's row, that job alone",
			handle: cancel, disabled: unlessWritable,
		}, {
			command: pane.Unblock, name: "unblock", keys: []string{"u"}, hint: "unblock",
			help:   "Set aside the marker or lock that would make a retry skip",
			handle: onRuns(unblock, unblockRuns), disabled: unlessWritable,
		}, {
			command: pane.Rollback, name: "rollback", keys: []string{"b"}, hint: "roll back",
			help:   "Move the failed stage's partial outputs to quarantine",
			handle: onRuns(rollBack, rollBackRuns), disabled: unlessWritable,
		}, {
			command: pane.Undo, name: "undo", keys: []string{"U"}, hint: "undo",
			help:   "In the Journal, undo the action; elsewhere, revert an overdue override",
			handle: undo, disabled: unlessWritable,
		}, {
			command: pane.Acknowledge, name: "acknowledge", keys: []string{"a"}, hint: "ack",
			help:   "Acknowledge the alert",
			handle: acknowledge, disabled: unlessWritable,
		}, {
			command: pane.Answer, name: "answer", keys: []string{"A", "ctrl+a"}, hint: "answer", yields: true,
			help:   "Answer the callback that the run awaits, or copy its URL",
			handle: onOneRun(answer),
		}, {
			command: pane.StopBatch, name: "stop", keys: []string{"X"}, hint: "stop",
			help:   "Stop the running batch, or a wait; what is launched goes on",
			handle: stopTask,
		}}},

		{title: "Look", bindings: []binding{{
			command: pane.Filter, name: "filter", keys: []string{"/"}, hint: "filter",
			help:   "Filter the rows, or search the log",
			handle: openPrompt,
		}, {
			command: pane.Sort, name: "sort", keys: []string{"s"}, hint: "sort",
			help: "Sort by the next key; in a log, raise the least severity",
		}, {
			command: pane.Reverse, name: "reverse", keys: []string{"S"}, hint: "reverse",
			help: "Reverse the order",
		}, {
			command: pane.ShowSkipped, name: "show_skipped", keys: []string{"h"}, hint: "skipped",
			help: "Show or hide skipped runs",
		}, {
			command: pane.Fold, name: "fold", keys: []string{"-"}, hint: "fold",
			help: "Fold or unfold the section, or the step",
		}, {
			command: pane.Preview, name: "preview", keys: []string{"P"}, hint: "preview",
			help: "Show or hide the preview, with the stages and the job's last log line",
		}, {
			command: pane.Logs, name: "logs", keys: []string{"l"}, hint: "logs",
			help:   "The logs of the run and its jobs",
			handle: onOneRun(openLogs),
		}, {
			command: pane.Child, name: "child", keys: []string{"c"}, hint: "child",
			help:   "Open the run's child, or list its children",
			handle: onOneRun(openChild),
		}, {
			command: pane.Parent, name: "parent", keys: []string{"p"}, hint: "parent",
			help:   "Open the run that started this one",
			handle: onOneRun(openParent),
		}, {
			command: pane.Scene, name: "scene", keys: []string{"i"}, hint: "subject",
			help:   "Follow the run's subject through every pipeline",
			handle: openScene,
		}, {
			command: pane.HandOver, name: "hand_over", keys: []string{"H"}, hint: "hand-over",
			help:   "The hand-over, to read and copy",
			handle: openHandOver,
		}, {
			command: pane.StepBack, name: "step_back", keys: []string{"["}, hint: "earlier",
			help:   "Replay: step back to the previous event",
			handle: stepBack, disabled: unlessOneProject,
		}, {
			command: pane.StepForward, name: "step_forward", keys: []string{"]"}, hint: "later",
			help:   "Replay: step forward; after the last event, the latest board",
			handle: stepForward,
		}, {
			command: pane.Follow, name: "follow", keys: []string{"f"}, hint: "follow",
			help: "In a log, follow new lines",
		}, {
			command: pane.Widen, name: "widen", keys: []string{"w"}, hint: "window",
			help: "In Trends, the next window; in a log, wrap lines",
		}, {
			command: pane.CopyID, name: "copy", keys: []string{"y"}, hint: "copy",
			help:   "Copy the run's id, the hand-over, or a dialog's patch",
			handle: onOneRun(copyID),
		}, {
			command: pane.CopyCommand, name: "copy_gcloud", keys: []string{"Y"}, hint: "gcloud",
			help:   "Copy the gcloud command that describes the run",
			handle: onOneRun(copyCommand),
		}, {
			command: pane.Browse, name: "browse", keys: []string{"o"}, hint: "console",
			help:   "Open the run or the job in Google's console",
			handle: onOneRun(browse),
		}, {
			command: pane.Reveal, name: "reveal", keys: []string{"v"}, hint: "secrets",
			help:   "Reveal or mask secrets",
			handle: toggleSecrets, inDialogs: true,
		}, {
			command: pane.ToggleUTC, name: "utc", keys: []string{"z"}, hint: "UTC",
			help:   "Switch between local time and UTC",
			handle: toggleUTC,
		}, {
			command: pane.Reload, name: "refresh", keys: []string{"ctrl+r"}, hint: "refresh",
			help:   "Read every source now",
			handle: reload, disabled: unlessLive,
		}}},

		{title: moveGroup, bindings: []binding{
			{command: pane.Down, name: "down", keys: []string{"j", "down"}, hint: "down", help: "Down"},
			{command: pane.Up, name: "up", keys: []string{"k", "up"}, hint: "up", help: "Up"},
			{
				command: pane.PageDown, name: "page_down", keys: []string{"ctrl+f", "pgdown"}, hint: "page",
				help: "A page down",
			},
			{
				command: pane.PageUp, name: "page_up", keys: []string{"ctrl+b", "pgup"}, hint: "page up",
				help: "A page up",
			},
			{command: pane.Top, name: "top", keys: []string{"g", "home"}, hint: "top", help: "To the top"},
			{command: pane.Bottom, name: "bottom", keys: []string{"G", "end"}, hint: "end", help: "To the end"},
			{
				command: pane.Enter, name: "open", keys: []string{"enter"}, hint: "open",
				help: "Open the row or the run's steps, or press the chosen button",
			}, {
				command: pane.Back, name: "back", keys: []string{"esc"}, hint: "back",
				help:   "Go back, clear the marks, end a replay, or clear the filter",
				handle: back, inDialogs: true,
			}, {
				command: pane.SwitchScreen, keys: digitKeys(), hint: "tabs",
				help:   "Go to a tab",
				handle: switchScreen,
			}, {
				command: pane.Next, name: "next", keys: []string{"tab", "right"}, hint: "next",
				help:   "The tab's next screen, or the next button; a step's details",
				handle: cycleScreens(pane.Next),
			}, {
				command: pane.Previous, name: "previous", keys: []string{"shift+tab", "left"}, hint: "previous",
				help:   "The previous screen or button",
				handle: cycleScreens(pane.Previous),
			},
		}},

		{title: "General", bindings: []binding{{
			command: pane.Palette, name: "palette", keys: []string{":"}, hint: "go to",
			help:   "Find a screen, action, context, pipeline, subject or run by name",
			handle: openPalette,
		}, {
			command: pane.Help, name: "help", keys: []string{"?"}, hint: "help",
			help:   "Help",
			handle: openHelp,
		}, {
			command: pane.Quit, name: "quit", keys: []string{"q", "ctrl+c"}, hint: "quit",
			help:   "Go back from a page, or quit; ctrl+c quits at once",
			handle: quit, inDialogs: true,
		}}},
	}
}

func unlessWritable(env *pane.Env, key string) string {
	switch {
	case !env.Live:
		return "An export is read-only: " + key + " needs the project itself."
	case env.Replay.On():
		return "This is a replay, so " + key + " is refused."
	case env.ReadOnly && env.OneOfSeveral:
		return env.Renderer.Project + " is read-only here, so " + key + " is refused."
	case env.ReadOnly:
		return "This console is read-only, so " + key + " is refused."
	}
	return ""
}

func unlessLive(env *pane.Env, _ string) string {
	switch {
	case !env.Live:
		return "Files are read once: start Headroom again to reread them."
	case env.Replay.On():
		return "This is a replay, and the past does not change."
	}
	return ""
}

func unlessOneProject(env *pane.Env, _ string) string {
	if env.OneOfSeveral {
		return "A replay steps through one project: open " + env.Renderer.Project + " by itself, or start Headroom with --at."
	}
	return ""
}
