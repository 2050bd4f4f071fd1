// Package report writes a shift's hand-over in Markdown.
package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"headroom/alerts"
	"headroom/alerts/watch"
	"headroom/data"
	"headroom/policy"
	"headroom/ui/internal/present"
	"headroom/ui/internal/text"
)

// Report is what a hand-over is made of.
type Report struct {
	Title    string
	Renderer *present.Renderer
	Board    watch.Board
	Records  []data.Record
	// Lacks tells of what could not be read, beyond executions and log entries.
	Lacks []string
}

// Markdown writes the hand-over.
func (r Report) Markdown() string {
	out := fmt.Sprintf("# Hand-over: %s\n\n%s\n", escape(r.Title), r.summary())
	if missing := r.missing(); len(missing) > 0 {
		out += section("This report is incomplete", missing, "")
	}
	out += section("Open", r.openAlerts(), "No alert is open.")
	out += section("What failed, and why", r.failures(), "Nothing failed.")
	out += section("What was done", r.actions(), "Nobody acted through Headroom.")
	return out + r.overrides()
}

func (r Report) summary() string {
	window := "Everything"
	if r.Renderer.Window > 0 {
		window = "The " + policy.FormatDuration(r.Renderer.Window)
	}
	n := r.Board.Counts
	return fmt.Sprintf("%s up to %s. %d running, of which %d critical and %d warning; "+
		"%d failed and %d exhausted are neither recovered nor retried; %d skipped, %d unverified.",
		window, r.Renderer.Stamp(r.Renderer.Now), n.Running, n.Critical, n.Warning, n.Failed, n.Exhausted, n.Skipped,
		n.Unverified)
}

func (r Report) missing() (items []string) {
	for _, spot := range r.Renderer.BlindSpots(r.Renderer.Now) {
		items = append(items, escape(data.Mask(spot.String())))
	}
	for _, lack := range r.Lacks {
		items = append(items, escape(data.Mask(lack)))
	}
	if note := r.Renderer.Logs.Note; note != "" {
		items = append(items, escape(data.Mask(note)))
	}
	return items
}

func (r Report) openAlerts() (items []string) {
	for _, alert := range r.Board.Open {
		about := alert.Workflow
		if alert.Run != nil && !alert.Run.Detached {
			about += " run " + alert.Run.ID
		}
		parts := append(r.Renderer.Alert(alert), text.Plain.Of(about))
		items = append(items, fmt.Sprintf("**%s** %s since %s: %s",
			alert.Level, alert.Kind, r.Renderer.Clock(alert.Since), escape(text.JoinWith(" · ", parts...).String())))
	}
	return items
}

func (r Report) failures() (items []string) {
	for _, g := range alerts.Triage(r.Renderer.Snapshot, alerts.Filter{}, r.Renderer.Now) {
		where := escape(strings.TrimSpace(g.Workflow + " " + g.Job))
		heading := fmt.Sprintf("**%d× %s** in %s (%s, %d recovered), %s to %s: %s",
			len(g.Members), g.Kind, where, g.Category, g.Mended, r.Renderer.Clock(g.First()),
			r.Renderer.Clock(g.Last()), escape(g.Cause))
		scenes := escape(cmp.Or(strings.Join(g.Scenes(), ", "), "none"))
		advice := escape(strings.ReplaceAll(g.Advice, "`", ""))
		items = append(items, heading+"\n  - Scenes: "+scenes+"\n  - "+advice)
	}
	return items
}

func (r Report) actions() (items []string) {
	for _, record := range slices.Backward(r.Records) {
		parts := append([]text.Line{text.Plain.Of(record.Workflow), text.Plain.Of(record.Scene)},
			present.Record(record)...)
		items = append(items, escape(fmt.Sprintf("%s, %s: %s (%s) · %s",
			r.Renderer.Clock(record.Time), record.Who, record.Action, present.Status(record),
			text.JoinWith(" · ", parts...))))
	}
	return items
}

func (r Report) overrides() string {
	otherwise := "None."
	if err := r.Renderer.CloudRun.Err; err != nil {
		otherwise = "Not known: " + escape(err.Error()) + "."
	}
	var items []string
	for _, override := range r.Renderer.Overrides() {
		items = append(items, escape(override))
	}
	return section("Overrides that still stand", items, otherwise)
}
