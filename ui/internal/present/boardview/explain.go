package boardview

import (
	"fmt"
	"slices"

	"headroom/alerts"
	"headroom/alerts/board"
	"headroom/alerts/trends"
	"headroom/data"
	"headroom/data/definition"
	"headroom/policy"
	"headroom/ui/internal/text"
)

// Explain says in a few sentences why a row looks as it does.
func (r BoardRows) Explain(row alerts.Row) []text.Line {
	notes := append(r.notes(row), r.whyEnded(row, 0))
	if row.Run.Detached {
		notes = append(notes, text.Dim.Of(WhyDetached(row.Run)+"."))
	}
	return r.explain(row, notes)
}

// WhyDetached says why a holder's jobs have no run.
func WhyDetached(holder *data.Run) string {
	if len(holder.Jobs) > 0 && holder.Jobs[0].Resource != nil && holder.Jobs[0].Unlogged {
		return "No run is known to have started this " + holder.Jobs[0].Provider.Noun
	}
	return "This job's log entries name no execution"
}

// ExplainProgress is Explain without the reason why the row failed or skipped.
func (r BoardRows) ExplainProgress(row alerts.Row) []text.Line { return r.explain(row, r.notes(row)) }

func (r BoardRows) explain(row alerts.Row, notes []text.Line) (lines []text.Line) {
	if note := text.JoinWith(" · ", notes...); len(note) > 0 {
		lines = append(lines, note)
	}
	focus := board.Current(r.Policy, row, r.Now)
	lines = append(lines, text.Plain.Of(r.usageSentence(row, focus)))
	for _, job := range row.RunningJobs() {
		if job != focus.Job {
			lines = append(lines, text.Plain.Of(r.usageSentence(row, alerts.JobUsage(r.Policy, job, r.Now))))
		}
	}
	own := alerts.OwnUsage(r.Policy, row.Run, r.Now)
	if row.Job == nil && own.Elapsed > r.Policy.SoftTimeout {
		lines = append(lines, text.Warn.Of(fmt.Sprintf("At %s the run is past its soft timeout of %s.",
			text.Span(own.Elapsed), policy.FormatDuration(r.Policy.SoftTimeout))))
	}
	if forecast, ok := r.forecast(row); ok {
		lines = append(lines, forecastSentence(forecast))
	}
	return lines
}

// forecast is that of the row's job that is likely to time out, else of its latest running one.
func (r BoardRows) forecast(row alerts.Row) (trends.Forecast, bool) {
	for _, job := range row.RunningJobs() {
		if forecast, _ := r.History.Forecast(alerts.Row{Run: row.Run, Job: job}, r.Now); forecast.Likely {
			return forecast, true
		}
	}
	return r.History.Forecast(row, r.Now)
}

// limitOf names what a usage is measured against.
func limitOf(u alerts.Usage) string {
	limit := policy.FormatDuration(u.Timeout)
	switch {
	case u.Job != nil && u.Job.Source == policy.FromWait:
		return limit + " wait"
	case u.Job != nil && u.Job.Source == policy.FromOverride:
		return limit + " override"
	}
	return limit + " timeout"
}

func (r BoardRows) usageSentence(row alerts.Row, u alerts.Usage) string {
	subject, limit := "The run", limitOf(u)
	if u.Job != nil {
		subject = u.Job.Name
	}
	if u.Job != nil && u.Job.Duplicate {
		subject = u.Job.Resource.Name
	}
	// A build and the Kubernetes Job that it applies have nearly the same name.
	if u.Job != nil && u.Job.Provider != nil && slices.ContainsFunc(row.Run.Jobs, func(job data.Job) bool { return job.Applied }) {
		subject = "The " + u.Job.Provider.Noun
		if u.Job.Provider.Has(definition.RunsBuilds) {
			subject = "The Cloud Build that launched the Job"
		}
	}
	switch {
	case !u.Known && u.Job != nil:
		return subject + " is a streaming job, which is meant to go on, so it has no timeout."
	case !u.Known:
		return "The run's start was not seen, so its own time is not known."
	case row.Run.State == data.StateQueued && row.Run.Created.IsZero():
		return "The run is queued; it is not known since when."
	case row.Run.State == data.StateQueued:
		return fmt.Sprintf("The run has been queued since %s, for %s.",
			r.Clock(row.Run.Created), text.Span(r.Now.Sub(row.Run.Created)))
	case u.Job != nil && u.Job.Queued:
		return fmt.Sprintf("%s has been queued for %s, which uses none of its %s.",
			subject, text.Span(r.Now.Sub(u.Job.Start)), limit)
	case !u.Live:
		return fmt.Sprintf("%s used %s of its %s.", subject, text.Span(u.Elapsed), limit)
	case u.Left() < 0:
		return fmt.Sprintf("%s is %s past its %s, and has not reported an end.%s",
			subject, text.Span(-u.Left()), limit, waitSentence(u))
	}
	return fmt.Sprintf("%s has used %s of its %s and runs out at %s.%s",
		subject, text.Span(u.Elapsed), limit, r.Clock(r.Now.Add(u.Left())), waitSentence(u))
}

// waitSentence is empty unless the workflow stops waiting before the job's timeout.
func waitSentence(u alerts.Usage) string {
	wait, endsFirst := u.WaitLeft()
	switch {
	case !endsFirst:
		return ""
	case wait > 0:
		return " The workflow stops waiting first, in " + text.Span(wait) + "."
	}
	return " The workflow's wait of " + policy.FormatDuration(u.Job.Wait) + " is already past."
}

func forecastSentence(f trends.Forecast) text.Line {
	tone, sentence := text.Dim, "It typically takes "
	if f.Likely {
		tone, sentence = text.Warn, "Likely to time out. "+sentence
	}
	if f.AtLeast {
		sentence += "at least "
	}
	sentence += text.Span(f.Typical)
	if f.InTimeKnown {
		odds := fmt.Sprintf("of %d that got this far, %.0f%% finished in time", f.Peers, f.InTime*100)
		return tone.Of(sentence + "; " + odds + ".")
	}
	return tone.Of(fmt.Sprintf("%s, going by %d past jobs.", sentence, f.Samples))
}
