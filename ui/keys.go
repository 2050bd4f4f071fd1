package ui

import (
	"slices"
	"strings"
)

type command uint8

const (
	none command = iota
	down
	up
	pageDown
	pageUp
	first
	final
	enter
	back
	switchScreen
	next
	previous
	filter
	sortBy
	reverse
	showSkipped
	mark
	logs
	copyID
	copyCommand
	browse
	retry
	timeout
	newRun
	cancel
	unblock
	rollback
	acknowledge
	stopBatch
	widen
	follow
	refresh
	reveal
	toggleUTC
	help
	quit
)

// binding is one row of the table that feeds the keys, the hints, the help
// and the manual.
type binding struct {
	command command
	keys    []string
	// hint is its word below a pane.
	hint, help string
	// changes marks the actions, which are refused together where nothing may change.
	changes bool
}

type keyGroup struct {
	title    string
	bindings []binding
}

var keyGroups = []keyGroup{
	{"Act (each asks first)", []binding{
		{mark, []string{"space"}, "mark", "Mark the row for a batch", false},
		{retry, []string{"r"}, "retry", "Retry the run, the marked runs or the triage group", true},
		{timeout, []string{"t"}, "timeout", "Change the timeout, by whichever lever the stage has", true},
		{newRun, []string{"n"}, "new", "Submit a new run", true},
		{cancel, []string{"x"}, "cancel", "Cancel the run, and its Cloud Run jobs", true},
		{unblock, []string{"u"}, "unblock", "Set aside the marker or lock that would make a retry skip", true},
		{rollback, []string{"b"}, "roll back", "Move the failed stage's partial outputs to quarantine", true},
		{acknowledge, []string{"a"}, "ack", "Acknowledge the alert", true},
		{stopBatch, []string{"X"}, "stop batch", "Stop the running batch; what is launched goes on", false},
	}},
	{"Look", []binding{
		{filter, []string{"/"}, "filter", "Filter the rows, or search the log", false},
		{sortBy, []string{"s"}, "sort", "Sort by the next key; in a log, raise the least severity", false},
		{reverse, []string{"S"}, "reverse", "Reverse the order", false},
		{showSkipped, []string{"h"}, "skipped", "Show or hide skipped runs", false},
		{logs, []string{"l"}, "logs", "The logs of the run and its jobs", false},
		{follow, []string{"f"}, "follow", "In a log, follow new lines", false},
		{widen, []string{"w"}, "window", "In Trends, the next window; in a log, wrap lines", false},
		{copyID, []string{"y"}, "copy", "Copy the run's id", false},
		{copyCommand, []string{"Y"}, "gcloud", "Copy the gcloud command that describes the run", false},
		{browse, []string{"o"}, "console", "Open the run in Google's console", false},
		{reveal, []string{"v"}, "secrets", "Reveal or mask secrets", false},
		{toggleUTC, []string{"z"}, "UTC", "Switch between local time and UTC", false},
		{refresh, []string{"ctrl+r"}, "refresh", "Read every source now", false},
	}},
	{"Move", []binding{
		{down, []string{"j", "down"}, "down", "Down", false},
		{up, []string{"k", "up"}, "up", "Up", false},
		{pageDown, []string{"ctrl+f", "pgdown"}, "page", "A page down", false},
		{pageUp, []string{"ctrl+b", "pgup"}, "page up", "A page up", false},
		{first, []string{"g", "home"}, "top", "To the top", false},
		{final, []string{"G", "end"}, "end", "To the end", false},
		{enter, []string{"enter"}, "open", "Open the row, or press the chosen button", false},
		{back, []string{"esc"}, "back", "Go back, or clear the marks, or clear the filter", false},
		{switchScreen, []string{"1", "2", "3", "4", "5", "6", "7"}, "screens", "Go to a screen", false},
		{next, []string{"tab", "right"}, "next", "Next button, or next view of Policy", false},
		{previous, []string{"shift+tab", "left"}, "previous", "Previous button or view", false},
	}},
	{"General", []binding{
		{help, []string{"?"}, "help", "Help", false},
		{quit, []string{"q", "ctrl+c"}, "quit", "Quit; on a page, q goes back", false},
	}},
}

func findBinding(matches func(binding) bool) binding {
	for _, group := range keyGroups {
		if at := slices.IndexFunc(group.bindings, matches); at >= 0 {
			return group.bindings[at]
		}
	}
	return binding{}
}

func bindingOf(c command) binding { return findBinding(func(b binding) bool { return b.command == c }) }

func (b binding) label() string {
	if b.command == switchScreen {
		return b.keys[0] + "–" + b.keys[len(b.keys)-1]
	}
	return strings.Join(b.keys, " ")
}
