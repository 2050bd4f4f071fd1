// Package triageview lays out failures grouped by their cause.
package triageview

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"headroom/alerts"
	"headroom/alerts/triage"
	"headroom/policy"
	"headroom/ui/internal/present"
	"headroom/ui/internal/present/logview"
	"headroom/ui/internal/text"
)

// Groups words groups of failures.
type Groups struct{ *present.Renderer }

// New keeps the renderer, and so follows its board and its clock.
func New(r *present.Renderer) Groups { return Groups{r} }

// Columns are the columns of the Triage table.
func (r Groups) Columns() []text.Column[*triage.Group] {
	return []text.Column[*triage.Group]{
		{Title: "COUNT", Width: 5, Right: true, Cell: func(g *triage.Group, _ int) text.Line {
			return text.Strong.Of(strconv.Itoa(len(g.Members)))
		}},
		{Title: "PIPELINE", Width: 13, Grow: 6, Cell: func(g *triage.Group, w int) text.Line {
			if g.Parts != nil {
				return text.Strong.Of(text.Count(len(g.Outage.Workflows), "pipeline"))
			}
			if listedBelowItsOutage := g.Outage != nil && w == 0; listedBelowItsOutage {
				return text.Plain.Of("└ " + g.Workflow)
			}
			return present.PipelineCell(g.Workflow, w)
		}},
		{Title: "JOB", Width: 18, Drop: 3, Cell: func(g *triage.Group, w int) text.Line {
			if w > 0 {
				return present.OrDash(strings.TrimSuffix(g.Job, "-job"))
			}
			return present.OrDash(g.Job)
		}},
		{Title: "STATUS", Width: 15, Grow: 2, Cell: r.status},
		{Title: "CATEGORY", Width: 13, Grow: 1, Cell: func(g *triage.Group, _ int) text.Line {
			return text.Plain.Of(string(g.Category))
		}},
		{Title: "LAST", Width: 4, Right: true, Cell: func(g *triage.Group, _ int) text.Line {
			return text.Dim.Of(text.Rough(r.Now.Sub(g.Last())))
		}},
		{Title: "OVER TIME", Width: 12, Drop: 2, Cell: func(g *triage.Group, _ int) text.Line {
			return text.Accent.Of(text.Spark(g.Spark))
		}},
		{Title: "CAUSE", Width: 23, Grow: 200, Cell: func(g *triage.Group, w int) text.Line {
			return text.Plain.Of(present.Brief(g.Cause, w))
		}},
	}
}

// status has the colour of the group's worst alert, so old failures have none.
func (r Groups) status(g *triage.Group, _ int) text.Line {
	level := policy.OK
	for _, member := range g.Members {
		level = max(level, r.AlertIndex.Level(member.Row))
	}
	switch {
	case g.Recovered():
		return text.Dim.Of("recovered")
	case g.Parts != nil:
		return present.LevelTone(level).Of("outage")
	case g.Kind == alerts.TimedOut: // which its error may say where its job's state does not
		return present.LevelTone(level).Of("timed out")
	case g.Kind == triage.Failed:
		return present.LevelTone(level).Of("failed")
	}
	return present.LevelTone(level).Of(g.Members[0].FailureWords())
}

// Preview says what broke, whether retrying will help, what changed, and how widely
// it struck, the most telling first. The log is that of the group's sample.
func (r Groups) Preview(g *triage.Group, log logview.LastLine) []text.Line {
	const mostScenes = 12
	scenes := g.Scenes()
	if len(scenes) > mostScenes {
		scenes = append(scenes[:mostScenes], fmt.Sprintf("and %d more", len(scenes)-mostScenes))
	}
	reach := fmt.Sprintf("%d× %s, %s to %s",
		len(g.Members), cmp.Or(g.Job, "the run"), r.Clock(g.First()), r.Clock(g.Last()))
	if g.Parts != nil {
		reach = fmt.Sprintf("%d× in %s", len(g.Members), text.Count(len(g.Parts), "group"))
	}
	if g.Mended > 0 {
		reach += fmt.Sprintf(", %d recovered", g.Mended)
	}
	return []text.Line{
		text.Strong.Of(g.Cause), logview.Last(r.Renderer, log), r.ChangeHistory(g), Remedy(g.Advice, g.Runbook),
		text.JoinWith(" · ", text.Plain.Of(reach), text.Dim.Of(strings.Join(scenes, ", "))),
	}
}

// Remedy words what to do about a failure, with its runbook if it has one.
func Remedy(advice, runbook string) text.Line {
	return text.JoinWith(" ", text.Plain.Of(advice), present.Labelled("Runbook: ", runbook))
}

// ChangeHistory puts side by side when a group began, what had changed, and how its job has fared since.
func (r Groups) ChangeHistory(g *triage.Group) text.Line {
	if g.Parts != nil {
		return text.Plain.Of(fmt.Sprintf("%s had this error together: %d× from %s to %s.",
			strings.Join(g.Outage.Workflows, ", "), g.Outage.Failures, r.Clock(g.Outage.From), r.Clock(g.Outage.Until)))
	}
	facts := []text.Line{text.Plain.Of("Began " + r.Ago(g.First())), r.tries(g.Changes)}
	for _, change := range g.Changes.Before {
		facts = append(facts, text.Warn.Of(changeWords(change)+" "+text.Rough(g.First().Sub(change.At))+" before it"))
	}
	if len(g.Changes.Before)+len(g.Changes.Unknown) == 0 {
		facts = append(facts, text.Plain.Of("no deploy, job change or override just before"))
	}
	for _, change := range g.Changes.After {
		facts = append(facts, text.Plain.Of("later: "+changeWords(change)+" "+r.Ago(change.At)))
	}
	for _, kind := range g.Changes.Unknown {
		facts = append(facts, text.Dim.Of(unknownChanges[kind]))
	}
	return text.JoinWith(" · ", facts...)
}

var unknownChanges = map[triage.ChangeKind]string{
	triage.Deploy:    "deploy time not known",
	triage.JobChange: "earlier job changes not known",
}

func changeWords(change triage.Change) string {
	switch {
	case change.Kind == triage.Deploy:
		return strings.TrimSpace("deploy " + change.Detail)
	case change.Kind == triage.JobChange:
		return "Cloud Run job changed"
	case change.Detail != "":
		return "override by " + change.Detail
	}
	return "override"
}

func (r Groups) tries(history triage.ChangeHistory) text.Line {
	good := "success"
	if history.Refused {
		good = "good launch"
	}
	last := "no " + good + " in this window"
	if !history.LastGood.IsZero() {
		last = "last " + good + " " + r.Ago(history.LastGood)
	}
	tone := text.Plain
	if history.Good == 0 {
		tone = text.Bad
	}
	return tone.Of(fmt.Sprintf("%s; %d of %d launches have worked since this began", last, history.Good, history.Tried))
}
