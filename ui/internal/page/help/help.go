// Package help is the page that lists the keys and the filters.
package help

import (
	"strings"

	"headroom/alerts/filters"
	"headroom/ui/internal/pane"
	"headroom/ui/internal/present"
	"headroom/ui/internal/text"
	"headroom/ui/internal/widget"
)

// Topic is a titled list of entries.
type Topic struct {
	Title   string
	Entries []Definition
}

// Definition explains a key, a sign or a filter.
type Definition struct{ Term, Meaning string }

// New returns the help page, given the keys and the board's word for a subject.
func New(keys []Topic, named filters.Named, subject string) pane.Pane {
	ofFilters := filterHelp(named, subject)
	return &widget.ScrollPage{Compose: func(width int) []text.Line { return compose(keys, ofFilters, width) }}
}

func compose(keys []Topic, ofFilters Topic, width int) []text.Line {
	const roomForTwoColumns = 130
	sections := append(append([]Topic{}, keys...), ofFilters)
	if width < roomForTwoColumns {
		return column(sections, width)
	}
	half := (len(keys) + 1) / 2
	left, right := column(sections[:half], width/2-2), column(sections[half:], width/2)
	height := max(len(left), len(right))
	left, right = widget.Exactly(left, height), widget.Exactly(right, height)
	for i := range left {
		left[i] = text.Join(left[i].Fit(width/2), right[i])
	}
	return left
}

func column(sections []Topic, width int) []text.Line {
	const gap = 2
	p := &present.Page{Width: width}
	for _, section := range sections {
		p.Section(section.Title)
		termWidth := 0
		for _, entry := range section.Entries {
			termWidth = max(termWidth, min(text.Plain.Of(entry.Term).Width()+gap, width/3))
		}
		for _, entry := range section.Entries {
			term := text.Strong.Of(entry.Term).Fit(termWidth)
			p.Lines = append(p.Lines, text.Hang(term, text.Plain.Of(entry.Meaning), width)...)
		}
	}
	return p.Lines
}

func filterHelp(named filters.Named, subject string) Topic {
	section := Topic{Title: "Filters", Entries: []Definition{
		{Term: "nightly", Meaning: "any word on screen; every term must hold, and ! negates one"},
		{Term: "critical", Meaning: "the rows that the header counts; also warning and running"},
		{Term: "field:a,b", Meaning: strings.Join(filters.FieldsWith(subject), ", ")},
		{Term: "ratio>0.8", Meaning: "also age<2h, ended<1h, left<5m, elapsed>1h, level>=warning"},
		{Term: "arg:tier=pro", Meaning: "text in the argument, or a field's value; never a secret"},
	}}
	for _, name := range named.Names() {
		section.Entries = append(section.Entries, Definition{Term: name, Meaning: named[name[1:]]})
	}
	return section
}
