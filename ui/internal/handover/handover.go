// Package handover writes what the next person on call needs to know, for the
// console to show and as Markdown.
package handover

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"headroom/alerts"
	"headroom/alerts/handover"
	"headroom/data"
	"headroom/data/coverage"
	"headroom/data/provider/registry"
	"headroom/policy"
	"headroom/ui/internal/present"
	"headroom/ui/internal/present/caveats"
	"headroom/ui/internal/present/startview"
	"headroom/ui/internal/text"
)

// Shift is what a hand-over is made of.
type Shift struct {
	Title    string
	Renderer *present.Renderer
	Counts   alerts.Counts
	Open     []*alerts.Alert
	// Records are newest first.
	Records []data.Record
	// Note is the writer's own words.
	Note string
	// Loading is set while the window is still being read.
	Loading bool
}

// Document is a written hand-over. Its text is masked as the renderer would, and not yet escaped.
type Document struct {
	title, summary string
	note           []string
	sections       []section
}

type section struct {
	title    string
	numbered bool
	items    []item
	// otherwise stands in for an empty list.
	otherwise string
}

// item is one line. Any part may be empty.
type item struct {
	// lead is stressed, in a tone where there is colour.
	lead string
	tone text.Tone
	body string
	// command is to be typed, so it holds only Headroom's own words and plain ids.
	command string
}

// Write reads every run, so the console calls it in the background.
func (s Shift) Write() Document {
	r := s.Renderer
	state, missing := handover.New(r.Snapshot, s.Open, r.Now), s.missing()
	d := Document{title: "Hand-over: " + s.Title, summary: s.summary(), sections: []section{
		{title: "Do next", numbered: true, items: s.toDo(state, len(missing)), otherwise: "Nothing needs anyone."},
		{title: "In hand", items: s.inHand(state), otherwise: "Nothing is relaunched or acknowledged."},
		s.overrides(),
		{title: "Timeline", items: s.timeline(state), otherwise: "No alert opened, and nobody acted through Headroom."},
	}}
	if paused := s.paused(); len(paused.items) > 0 {
		d.sections = slices.Insert(d.sections, len(d.sections)-1, paused)
	}
	if len(missing) > 0 {
		d.sections = append(d.sections, section{title: "This report is incomplete", items: missing})
	}
	for _, section := range d.sections {
		for i := range section.items {
			section.items[i].body = strings.ReplaceAll(r.Mask(section.items[i].body), "….", "…")
		}
	}
	for line := range strings.Lines(r.Mask(strings.TrimSpace(s.Note))) {
		d.note = append(d.note, strings.TrimSpace(line))
	}
	return d
}

func (s Shift) summary() string {
	window := "Everything"
	if s.Renderer.Window > 0 {
		window = "The " + policy.FormatDuration(s.Renderer.Window)
	}
	summary := fmt.Sprintf("%s up to %s: %d running, %d failed and not retried", window,
		s.Renderer.Stamp(s.Renderer.Now), s.Counts.Running, s.Counts.Failed+s.Counts.Exhausted)
	if s.Counts.Unverified > 0 {
		summary += fmt.Sprintf(", %d whose result was not seen", s.Counts.Unverified)
	}
	return summary + "."
}

func (s Shift) missing() (items []item) {
	if s.Loading {
		items = append(items, item{body: "The window is still being read"})
	}
	for _, spot := range coverage.Unknowns(s.Renderer.View, s.Renderer.Now) {
		items = append(items, item{body: data.Mask(spot.String())})
	}
	for _, caveat := range caveats.Notes(s.Renderer) {
		items = append(items, item{body: data.Mask(caveat)})
	}
	return items
}

func (s Shift) inHand(state handover.HandOver) (items []item) {
	const mostAcknowledged = 10
	r := s.Renderer
	for _, runs := range byPipeline(state.Relaunched) {
		items = append(items, item{lead: "Relaunched", tone: text.Accent, body: fmt.Sprintf("%s of %s, under way: %s",
			text.Count(len(runs), "run"), present.ShortName(runs[0].Workflow), namesOf(runs))})
	}
	for _, id := range slices.Sorted(maps.Keys(state.Armed)) {
		items = append(items, s.armed(state.Armed[id]))
	}
	for i, alert := range state.Acknowledged {
		if i == mostAcknowledged {
			more := fmt.Sprintf("%d more are acknowledged.", len(state.Acknowledged)-i)
			items = append(items, item{body: more, command: "headroom alerts"})
			break
		}
		who := fmt.Sprintf("by %s until %s", alert.Ack.Who, s.clock(alert.Ack.Until))
		if alert.Ack.Reason != "" {
			who += " (" + alert.Ack.Reason + ")"
		}
		items = append(items, item{
			lead: "Acknowledged", tone: text.Accent, body: who + ": " + shorten(r.Mask(named(alert))),
		})
	}
	if state.Recovered > 0 {
		items = append(items, item{lead: "Recovered", tone: text.Good, body: text.Count(state.Recovered, "failed run")})
	}
	return items
}

func (s Shift) armed(wait data.Record) item {
	when := "when it is ready"
	if run := s.Renderer.Run(wait.Run); run != nil && !run.Over() {
		when = "if it fails"
	}
	who := fmt.Sprintf("by %s until %s", wait.Who, s.clock(wait.Until))
	if wait.Reason != "" {
		who += " (" + wait.Reason + ")"
	}
	return item{lead: "Retry armed", tone: text.Accent, body: fmt.Sprintf("%s: %s in %s is retried %s, as long as that Headroom stays open",
		who, subjectOf(wait), present.ShortName(wait.Workflow), when)}
}

// byPipeline groups runs, in the order of each pipeline's first.
func byPipeline(runs []*data.Run) (groups [][]*data.Run) {
	index := map[string]int{}
	for _, run := range runs {
		if _, listed := index[run.Workflow]; !listed {
			index[run.Workflow] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[run.Workflow]] = append(groups[index[run.Workflow]], run)
	}
	return groups
}

// namesOf names some runs by their scenes, or else their ids.
func namesOf(runs []*data.Run) string {
	var names []string
	for _, run := range runs {
		names = append(names, cmp.Or(run.Scene, run.ShortID()))
	}
	return firstFew(names)
}

// firstFew lists names, each once, and counts those that it leaves out.
func firstFew(names []string) string {
	const most = 3
	var distinct []string
	listed := map[string]bool{}
	for _, name := range names {
		if !listed[name] {
			listed[name] = true
			distinct = append(distinct, name)
		}
	}
	if len(distinct) <= most {
		return strings.Join(distinct, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(distinct[:most-1], ", "), len(distinct)-most+1)
}

// shorten keeps an error from taking a paragraph. Mask it first, as half a secret is not recognised.
func shorten(message string) string {
	const longest = 110
	return strings.TrimSuffix(text.Plain.Of(message).Cut(longest).String(), ".")
}

func (s Shift) overrides() section {
	overrides := section{title: "Overrides", otherwise: "None."}
	if err := s.Renderer.Health[data.SourceOf(registry.Logged)].Err; err != nil {
		overrides.otherwise = "Not known: " + data.Mask(err.Error()) + "."
	}
	for _, override := range caveats.Overrides(s.Renderer) {
		overrides.items = append(overrides.items, item{body: override})
	}
	for _, record := range s.Records {
		run := s.Renderer.Run(record.Run)
		if record.Action == data.ActionInPlace && record.Status == data.StatusDone && run != nil && run.Ticking() {
			overrides.items = append(overrides.items, item{body: fmt.Sprintf("%s, by %s at %s: %s.",
				subjectOf(record), record.Who, s.clock(record.Time), record.Change)})
		}
	}
	return overrides
}

func (s Shift) paused() section {
	paused := section{title: "Paused schedules"}
	for _, line := range startview.New(s.Renderer).Paused() {
		paused.items = append(paused.items, item{body: line + ".", command: "headroom schedules"})
	}
	return paused
}
