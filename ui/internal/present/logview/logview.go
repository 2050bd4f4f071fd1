// Package logview words the entries of a log.
package logview

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"headroom/data"
	"headroom/data/definition"
	"headroom/ui/internal/present"
	"headroom/ui/internal/text"
)

const logSourceWidth = 17

var shortSeverities = map[string]string{"DEFAULT": " ", "NOTICE": "NOTE", "WARNING": "WARN", "CRITICAL": "CRIT"}

// Entry words one entry of a run's log.
func Entry(r *present.Renderer, e *data.Entry, timeLayout string) (label, body text.Line) {
	tone := text.Plain
	if e.AtLeast("ERROR") {
		tone = text.Bad
	} else if e.AtLeast("WARNING") {
		tone = text.Warn
	}
	severity := cmp.Or(shortSeverities[e.Severity], e.Severity)
	label = text.Join(
		text.Dim.Of(e.Time.In(r.Zone).Format(timeLayout)),
		cmp.Or(tone, text.Dim).Of(fmt.Sprintf("%-6.5s", severity)),
		logSource(e).Fit(logSourceWidth),
		text.Space(1),
	)
	return label, tone.Of(r.Mask(e.Text))
}

// logSource names who wrote an entry. It keeps the end of an execution's name,
// which is all that tells duplicates apart.
func logSource(e *data.Entry) text.Line {
	name := e.Writer.Name
	dash := strings.LastIndex(name, "-")
	switch {
	case e.Writer.Provider.Has(definition.RunsBuilds):
		return text.Accent.Of("build " + data.Short(name))
	case data.IsUUID(name): // nobody knows a Kubernetes Job by its uid
		return text.Accent.Of("job " + data.Short(name))
	case e.Writer.Provider != nil && !e.Writer.Provider.Has(definition.NamesJobs):
		return text.Accent.Of(path.Base(name))
	case dash < 0:
		return text.Accent.Of(cmp.Or(name, "workflow"))
	}
	job := text.Accent.Of(strings.TrimSuffix(name[:dash], "-job"))
	suffix := text.Dim.Of(" " + name[dash+1:])
	return text.Join(job.Cut(logSourceWidth-suffix.Width()), suffix)
}
