package ui

import (
	"strings"

	"headroom/alerts"
	"headroom/ui/internal/present"
	"headroom/ui/internal/text"
)

func newHelp() pane {
	return &page{compose: func(width int) []text.Line {
		const keyWidth, twoColumns = 16, 130
		columns := []*present.Page{{Width: width}}
		if width >= twoColumns {
			columns = []*present.Page{{Width: width/2 - 2}, {Width: width / 2}}
		}
		p := columns[0]
		entry := func(key, help string) {
			p.Lines = append(p.Lines, text.Hang(text.Strong.Of(key).Fit(keyWidth), text.Plain.Of(help), p.Width)...)
		}
		for i, group := range keyGroups {
			p = columns[i*len(columns)/len(keyGroups)]
			p.Section(group.title)
			for _, b := range group.bindings {
				entry(b.label(), b.help)
			}
		}
		p.Section("Signs")
		for _, sign := range present.Legend() {
			entry(sign[0], sign[1])
		}
		p.Section("Filters")
		entry("kitchen", "free text; every term must hold, and ! negates one")
		entry("field:a,b", strings.Join(alerts.FilterFields(), ", "))
		entry("ratio>0.8", "also age<2h, left<5m, elapsed>1h, level>=warning")
		if len(columns) == 1 {
			return p.Lines
		}
		height := max(len(columns[0].Lines), len(p.Lines))
		lines, right := exactly(columns[0].Lines, height), exactly(p.Lines, height)
		for i := range lines {
			lines[i] = text.Join(lines[i].Fit(width/2), right[i])
		}
		return lines
	}}
}
