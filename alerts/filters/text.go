package filters

import (
	"math"
	"strings"

	"headroom/alerts"
	"headroom/data"
	"headroom/data/history"
)

// shown is what rows show beyond their snapshot.
type shown struct {
	open alerts.AlertIndex
	// foldsSpike is set where the spike has a row, which stands for those of its runs.
	foldsSpike bool
	// settled is set if every row has ended and has no alert, which then need not be looked up.
	settled bool
	// status words a row that is in progress or has an alert. It may be nil.
	status func(alerts.Row) string
}

// With returns the filter for rows that have some open alerts.
func (f Filter) With(open alerts.AlertIndex, foldsSpike bool) Filter {
	f.open, f.foldsSpike = open, foldsSpike
	return f
}

// OfSettled returns the filter for rows that are known to have ended, and to have no alert.
func (f Filter) OfSettled() Filter {
	f.settled = true
	return f
}

// Reading returns the filter for a screen, whose words for a row's status then count as its text.
// The function is called from several goroutines.
func (f Filter) Reading(status func(alerts.Row) string) Filter {
	f.status = status
	return f
}

func hasUrgency(urgency alerts.Urgency) test {
	return func(s *subject) bool { return s.urgency() == urgency }
}

func isProblem(s *subject) bool { return s.urgency() > 0 }

func ofRun(holds test) test { return func(s *subject) bool { return s.Run != nil && holds(s) } }

func is(what string) test { return ofRun(func(s *subject) bool { return s.is(what) }) }

// keywords are the words of the header, the headings and the status that stand for a test.
var keywords = map[string]test{
	"critical": hasUrgency(alerts.Critical), "crit": hasUrgency(alerts.Critical),
	"warning": hasUrgency(alerts.Warning), "warn": hasUrgency(alerts.Warning),
	"incident": hasUrgency(alerts.Reported), "incidents": hasUrgency(alerts.Reported), "info": hasUrgency(alerts.Reported),
	"acked":   hasUrgency(alerts.Acknowledged),
	"problem": isProblem, "problems": isProblem,
	"duplicate": is("duplicate"), "left_behind": is("left_behind"), "recovered": is("mended"), "unverified": is("unverified"),
	"running":  ofRun(func(s *subject) bool { return s.Job == nil && alerts.RunsWithoutWorkflow(s.Run) }),
	"finished": ofRun(func(s *subject) bool { return !s.InProgress() }),
	"retried":  ofRun(func(s *subject) bool { return s.WentWrong() && history.Retried(s.snapshot, s.Run) }),
}

// urgency is that of the subject's problem. A run that the spike stands for has none of its own.
func (s *subject) urgency() alerts.Urgency {
	switch {
	case s.alert != nil:
		return s.alert.Urgency()
	case s.settled, s.foldsSpike && s.open.InSpike(s.Run):
		return 0
	}
	return s.open.Worst(s.Row).Urgency()
}

// freeText looks for text in every field that a row shows.
func freeText(text string) test {
	hasStatus := statusText(text)
	return func(s *subject) bool {
		return s.alert != nil && mentions(s.alert, text) || s.Run != nil && s.isCalled(text) || hasStatus(s)
	}
}

func (s *subject) isCalled(text string) bool {
	return containsFold(s.Run.Workflow, text) || containsFold(s.Scene(), text) || strings.HasPrefix(s.Run.ID, text) ||
		s.anyJob(func(job *data.Job) bool { return jobIsCalled(job, text) })
}

func jobIsCalled(job *data.Job, text string) bool {
	if containsFold(job.Name, text) {
		return true
	}
	return !strings.HasPrefix(job.Name, job.Stage) && containsFold(job.Stage, text)
}

// statusText looks for text in what says how a row stands. A keyword is not looked for
// in sentences, or a count in the header would not be that of its rows.
func statusText(text string) test {
	var outcomes, states [math.MaxUint8 + 1]bool
	for outcome := range data.Succeeded + 1 {
		outcomes[outcome] = strings.Contains(outcome.String(), text)
	}
	for state := range data.JobCancelled + 1 {
		states[state] = strings.Contains(state.String(), text)
	}
	holds := keywords[text]
	if holds == nil {
		holds = func(s *subject) bool { return s.says(text) }
	}
	return func(s *subject) bool {
		if s.Run == nil {
			return holds(s)
		}
		isInState := s.Job == nil && outcomes[s.Run.Outcome] ||
			s.anyJob(func(job *data.Job) bool { return (s.Job != nil || job.State.Broken()) && states[job.State] })
		if s.status == nil || !s.WentWrong() || s.InProgress() || !isInState && text != "failed" {
			return isInState || holds(s)
		}
		// A screen counts any row that went wrong as failed, until it reads as recovered or retried.
		return alerts.Unattended(s.snapshot, s.Row) || holds(s)
	}
}

// says reports whether a row's status on screen has some text. Wording every finished row would take too long.
func (s *subject) says(text string) bool {
	switch {
	case s.Run == nil:
		return mentions(s.alert, text)
	case s.status == nil:
		return false
	case !s.settled && (s.InProgress() || s.open.Worst(s.Row) != nil):
		return containsFold(s.status(s.Row), text)
	case s.Run.Outcome == data.Skipped:
		return containsFold(s.Run.Result, text) && containsFold(s.status(s.Row), text)
	}
	if !s.WentWrong() {
		return false
	}
	// The status has its secrets masked, so it has the last word.
	cause := s.cause()
	mayShow := containsFold(cause.Message, text) || containsFold(string(cause.Category), text) || containsFold(s.FailureWords(), text)
	return mayShow && containsFold(s.status(s.Row), text)
}
