// Package runview lays out one run: its page, and its preview below the board.
package runview

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"headroom/alerts"
	"headroom/alerts/triage"
	"headroom/data"
	"headroom/data/diagnose"
	"headroom/data/history"
	"headroom/policy"
	"headroom/ui/internal/present"
	"headroom/ui/internal/present/boardview"
	"headroom/ui/internal/present/logview"
	"headroom/ui/internal/present/triageview"
	"headroom/ui/internal/text"
)

// Details lays out runs in full.
type Details struct{ *present.Renderer }

// New keeps the renderer, and so follows its board and its clock.
func New(r *present.Renderer) Details { return Details{r} }

// Evidence is what is fetched when a run is opened.
type Evidence struct {
	Markers  present.Fetched[data.Marker]
	Attempts present.Fetched[data.StartAttempts]
	// Related are the other runs of its subject.
	Related []*data.Run
	// LastLine is left empty by those who do not read it.
	LastLine logview.LastLine
	// Callbacks and Steps are sections that are already laid out. Either may be empty.
	Callbacks, Steps []text.Line
}

// Page lays out all that is known of a run.
func (r Details) Page(run *data.Run, evidence Evidence, width int) []text.Line {
	p := &present.Page{Width: width}
	row := alerts.Row{Run: run}
	r.heading(p, run)
	if elapsed, known := run.Elapsed(r.Now); known && !run.Start.IsZero() {
		p.Field("Started", text.Plain.Of(fmt.Sprintf("%s · %s of its %s",
			r.Stamp(run.Start), text.Span(elapsed), policy.FormatDuration(run.Timeout))))
	}
	if open := boardview.New(r.Renderer).Alerts(row); len(open) > 0 {
		p.Field("Alerts", open)
	}
	for _, line := range boardview.New(r.Renderer).ExplainProgress(row) { // the error and the result have their own sections
		p.Add(line)
	}
	if evidence.LastLine.Job != "" {
		p.Add(logview.Last(r.Renderer, evidence.LastLine))
	}
	section(p, "Callback", evidence.Callbacks)
	r.failures(p, run)
	r.stages(p, run)
	r.jobs(p, run)
	r.children(p, run)
	if run.Detached {
		return p.Lines
	}
	section(p, "Steps", evidence.Steps)
	if pipeline, _ := r.Policy.Pipeline(run.Workflow); pipeline.HasFailureMarkers() || len(evidence.Markers.Items) > 0 {
		r.markers(p, evidence.Markers)
	}
	r.attempts(p, run, evidence.Attempts)
	if chain := history.Chain(r.Snapshot, run); len(chain) > 1 {
		r.others(p, "Chain of retries", chain, run)
	}
	if len(evidence.Related) > 0 {
		r.others(p, "Other runs of this "+run.SubjectName(), evidence.Related, run)
	}
	if run.HasArgument {
		r.value(p, "Argument", run.Argument)
	} else {
		notSeen(p, "Argument")
	}
	if run.State == data.StateSucceeded && run.HasResult {
		r.value(p, "Result", run.Result)
	} else if run.State == data.StateSucceeded {
		notSeen(p, "Result")
	}
	if failure := cmp.Or(run.ErrorPayload, run.ErrorContext); failure != "" {
		r.value(p, "Error as Google gives it", failure)
	}
	return p.Lines
}

func (r Details) heading(p *present.Page, run *data.Run) {
	worst := present.AlertCell(r.AlertIndex.Worst(alerts.Row{Run: run}), present.LevelWidth)
	if run.Detached {
		p.Add(text.JoinWith("  ", text.Strong.Of(cmp.Or(run.Workflow, "No run")), text.Strong.Of(run.Scene), worst))
		p.Add(text.Warn.Of(boardview.WhyDetached(run) + "."))
		return
	}
	p.Add(text.JoinWith("  ", text.Strong.Of(run.Workflow), text.Strong.Of(run.Scene),
		present.OutcomeTone(run.Outcome).Of(run.Outcome.String()), worst))
	p.Field("Run", text.Plain.Of(run.ID), text.Dim.Of(" in "+run.Location))
	r.parent(p, run)
	state := string(run.State)
	if run.State == data.StateSucceeded && run.Broken() {
		state += " to Google, since the workflow caught the error"
	}
	p.Field("State", text.JoinWith(" · ", text.Plain.Of(state),
		present.Labelled("step ", run.Step), present.Labelled("revision ", run.Revision)))
}

func section(p *present.Page, title string, lines []text.Line) {
	if len(lines) > 0 {
		p.Section(title)
		p.Lines = append(p.Lines, lines...)
	}
}

// begin opens a section of evidence, and says if it is loading, missing or empty.
func begin[T any](p *present.Page, title, none string, f present.Fetched[T]) {
	p.Section(title)
	switch {
	case !f.Done:
		p.Add(text.Dim.Of("Loading…"))
	case f.Err != nil:
		p.Add(text.Warn.Of("Not read: " + data.Explain(f.Err)))
	case len(f.Items) == 0:
		p.Add(text.Dim.Of(none))
	}
}

func (r Details) markers(p *present.Page, markers present.Fetched[data.Marker]) {
	begin(p, "Failure marker", "There is none.", markers)
	for _, m := range markers.Items {
		p.Add(text.Plain.Of(m.URL()), text.Dim.Of(", written "+r.Clock(m.Written)))
		if m.Stale {
			writer := cmp.Or(data.Short(m.Writer), "another execution")
			p.Add(text.Warn.Of("Stale: " + writer + " wrote it, not this run."))
		}
		p.Add(text.JoinWith(" · ", text.Plain.Of(r.Mask(m.Message)),
			present.Labelled("code ", m.Code), present.Labelled("step ", m.FailedStep)))
	}
}

// attempts lists the workflow's tries at starting each job.
func (r Details) attempts(p *present.Page, run *data.Run, starts present.Fetched[data.StartAttempts]) {
	begin(p, "Attempts to start jobs", "The step entries show no call with a retry.", starts)
	var atOnce []string
	for _, start := range starts.Items {
		if start.Retries() == 0 && start.Attempts[0].Error == "" {
			atOnce = append(atOnce, start.Step)
			continue
		}
		schedule := data.RetryPolicy(r.Policy, run, stageAt(run, start.Began)).Delays()
		retries := fmt.Sprintf(": %d of the policy's %d retries (%s)", start.Retries(), len(schedule), waits(schedule))
		p.Add(text.Plain.Of(start.Step), text.Dim.Of(retries))
		for i, attempt := range start.Attempts {
			when := fmt.Sprintf("%3d  %s  %-24s  ", i+1, r.Clock(attempt.At), waitBefore(i, start.Attempts, schedule))
			p.Add(text.Dim.Of(when), text.Plain.Of(r.Mask(attemptError(i, start.Attempts))))
		}
	}
	if len(atOnce) > 0 {
		p.Add(text.Dim.Of("At the first attempt: " + strings.Join(atOnce, ", ")))
	}
}

func attemptError(i int, attempts []data.Attempt) string {
	switch {
	case attempts[i].Error == "":
		return "no error"
	case i > 0 && attempts[i].Error == attempts[i-1].Error:
		return "the same error"
	}
	return attempts[i].Error
}

// stageAt is that of the run's last job that had started by about a time, if any had.
func stageAt(run *data.Run, at time.Time) string {
	for i := len(run.Jobs) - 1; i >= 0; i-- {
		if !run.Jobs[i].Start.After(at.Add(time.Second)) {
			return run.Jobs[i].Stage
		}
	}
	return ""
}

// waitBefore words the wait before an attempt, beside the policy's.
func waitBefore(i int, attempts []data.Attempt, schedule []time.Duration) string {
	if i == 0 {
		return ""
	}
	waited := "after " + text.Span(attempts[i].At.Sub(attempts[i-1].At))
	if i > len(schedule) {
		return waited
	}
	return waited + ", policy " + policy.FormatDuration(schedule[i-1])
}

// waits words a list of waits.
func waits(delays []time.Duration) string {
	words := make([]string, len(delays))
	for i, delay := range delays {
		words[i] = policy.FormatDuration(delay.Round(time.Millisecond))
	}
	return strings.Join(words, ", ")
}

func (r Details) others(p *present.Page, title string, runs []*data.Run, self *data.Run) {
	const most = 20
	p.Section(title)
	if len(runs) > most {
		p.Add(text.Dim.Of(fmt.Sprintf("The latest %d of %d:", most, len(runs))))
	}
	for _, run := range runs[max(len(runs)-most, 0):] {
		line := text.Join(text.Dim.Of(run.ShortID()+"  "), text.Dim.Of(r.Clock(run.Began())).Fit(14),
			present.OutcomeTone(run.Outcome).Of(run.Outcome.String()).Fit(11), text.Plain.Of(run.Workflow))
		if run.ID == self.ID {
			line = text.Join(line, text.Accent.Of("  this run"))
		}
		p.Add(line)
	}
}

func notSeen(p *present.Page, title string) {
	p.Section(title)
	p.Add(text.Dim.Of("Not seen."))
}

func (r Details) value(p *present.Page, title, value string) {
	const longest = 64 << 10
	p.Section(title)
	shown := r.Mask(value)
	if shown != value {
		p.Lines[len(p.Lines)-1] = text.Join(text.Accent.Of(title), text.Dim.Of(" (secrets masked)"))
	}
	if len(shown) > longest {
		p.Block(text.Plain, shown[:longest]+"… (`headroom show -o json` gives the rest)")
		return
	}
	p.Block(text.Plain, indentJSON(shown))
}

// indentJSON returns what is not JSON, or was cut off, as it is.
func indentJSON(s string) string {
	var indented bytes.Buffer
	if err := json.Indent(&indented, []byte(s), "", "  "); err != nil {
		return s
	}
	return indented.String()
}

// failures lays out each way in which a run went wrong.
func (r Details) failures(p *present.Page, run *data.Run) {
	const most = 20
	failures := diagnose.Failures(run)
	if len(failures) == 0 {
		return
	}
	p.Section("Error")
	saidOwn := false
	own := diagnose.OwnFailure(run)
	for _, failure := range failures[:min(len(failures), most)] {
		var job text.Line
		if failure.Job != nil && len(failures) > 1 {
			job = text.Plain.Of(failure.Job.Name + ": ")
		}
		p.Add(job, text.Bad.Of(r.Mask(failure.Message)), text.Dim.Of(" ("+string(failure.Category)+")"))
		if history.MendedBy(r.Snapshot, run, failure.Job) == nil {
			p.Add(triageview.Remedy(triage.RetryAdvice(r.Snapshot, run, failure), failure.Runbook()))
		}
		saidOwn = saidOwn || strings.HasPrefix(failure.Message, own.Message)
	}
	if len(failures) > most {
		p.Add(text.Dim.Of(fmt.Sprintf("And %d more; `headroom show -o json` has their causes.", len(failures)-most)))
	}
	if !saidOwn {
		p.Add(present.Labelled("The run says: ", r.Mask(own.Message)))
	}
}
