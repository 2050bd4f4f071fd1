package runview

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"headroom/alerts"
	"headroom/data"
	"headroom/data/definition"
	"headroom/ui/internal/present"
	"headroom/ui/internal/text"
)

// matchDoubt says why a job's resource may not be the run's own, with %s for the job.
// It is empty where Headroom is sure enough to stop the resource.
func matchDoubt(job *data.Job) string {
	switch {
	case job.OffBoard:
		return "The work of %s runs in the project " + job.OtherProject + ", which is not on the board, so only its step times it. " +
			"Add that project with another --project."
	case job.Match == data.Ambiguous:
		return "Nothing that was read proves which work is this run's (%s), so none will be cancelled from here."
	}
	return ""
}

// matchDoubts gives each doubt once, with the names of the jobs that it concerns.
func matchDoubts(p *present.Page, run *data.Run) {
	var doubts []string
	names := map[string][]string{}
	for i := range run.Jobs {
		job := &run.Jobs[i]
		doubt := matchDoubt(job)
		if doubt == "" || slices.Contains(names[doubt], job.Name) {
			continue
		}
		if names[doubt] == nil {
			doubts = append(doubts, doubt)
		}
		names[doubt] = append(names[doubt], job.Name)
	}
	for _, doubt := range doubts {
		p.Add(text.Dim.Of(strings.Replace(doubt, "%s", strings.Join(names[doubt], ", "), 1)))
	}
}

// jobs says of each job who does its work.
func (r Details) jobs(p *present.Page, run *data.Run) {
	if len(run.Jobs) == 0 {
		return
	}
	p.Section("Jobs")
	for i := range run.Jobs {
		job := &run.Jobs[i]
		p.Add(text.JoinWith(" · ", text.Strong.Of(job.Name), text.Plain.Of(worker(job)), present.Labelled("step ", job.Step)))
		if origin := timeoutOrigin(job); origin != "" {
			p.Lines = append(p.Lines, text.Hang(text.Space(2), text.Dim.Of(origin), p.Width)...)
		}
		if queue := r.queue(job); len(queue) > 0 {
			p.Lines = append(p.Lines, text.Hang(text.Space(2), queue, p.Width)...)
		}
	}
	matchDoubts(p, run)
}

// queue says how long a job's resource waited to start, if that was long enough to matter, and what it still waits for.
func (r Details) queue(job *data.Job) text.Line {
	resource := job.Resource
	if resource == nil {
		return nil
	}
	var waited string
	if took := resource.QueueTime(r.Now); took >= time.Minute {
		verb, counts := "waited", "does not count"
		if resource.State == data.ResourceQueued {
			verb = "has waited"
		}
		if resource.Provider.Has(definition.CountsQueue) {
			counts = "counts"
		}
		waited = fmt.Sprintf("It %s %s to start, which %s toward its timeout.", verb, text.Span(took), counts)
	}
	return text.JoinWith(" ", text.Dim.Of(waited), text.Warn.Of(r.Mask(alerts.WaitingNote(job))))
}

// worker names a job's resource, or else its provider.
func worker(job *data.Job) string {
	switch {
	case job.Resource != nil && job.Provider.Has(definition.RunsBuilds):
		return job.Provider.Title + " " + job.Resource.String()
	case job.Resource != nil:
		return job.Resource.String()
	case job.CloudExecution != "":
		return "Cloud Run execution " + job.CloudExecution
	case job.Provider == nil:
		return "provider not known"
	}
	return job.Provider.Title
}

// Children lists the runs that a run has started, as far as they are on the board.
func (r Details) Children(run *data.Run) (children []*data.Run) {
	for i := range run.Jobs {
		job := &run.Jobs[i]
		if !job.Provider.Has(definition.StartsRuns) || job.Resource == nil || job.Resource.InOtherProject {
			continue
		}
		if child := r.Run(job.Resource.Name); child != nil {
			children = append(children, child)
		}
	}
	return children
}

func (r Details) parent(p *present.Page, run *data.Run) {
	if parent := r.Run(run.Parent); parent != nil {
		p.Field("Parent", r.relative(parent))
		return
	}
	p.Field("Parent", text.Plain.Of(run.Parent))
}

func (r Details) children(p *present.Page, run *data.Run) {
	children := r.Children(run)
	if len(children) > 0 {
		p.Section("Child runs")
	}
	for _, child := range children {
		p.Add(r.relative(child))
	}
}

// relative is one line about a parent or a child.
func (r Details) relative(run *data.Run) text.Line {
	var elapsed text.Line
	if took, known := run.Elapsed(r.Now); known {
		elapsed = text.Dim.Of(text.Span(took))
	}
	worst := present.AlertCell(r.AlertIndex.Worst(alerts.Row{Run: run}), present.LevelWidth)
	return text.JoinWith("  ", text.Dim.Of(run.ShortID()), text.Plain.Of(run.Workflow),
		present.OutcomeTone(run.Outcome).Of(run.Outcome.String()), elapsed, worst)
}
