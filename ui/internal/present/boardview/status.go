package boardview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"headroom/alerts"
	"headroom/data"
	"headroom/data/coverage"
	"headroom/data/history"
	"headroom/policy"
	"headroom/ui/internal/present"
	"headroom/ui/internal/text"
)

// outcome is what became of a run, or the state of a job.
func outcome(row alerts.Row) text.Line {
	run, job := row.Run, row.Job
	if job == nil && run.Detached {
		job = cmp.Or(run.RunningJob(), run.BrokenJob())
	}
	if job == nil {
		return present.OutcomeTone(run.Outcome).Of(run.Outcome.String())
	}
	return present.StateTone(job.State).Of(present.JobStateWord(job))
}

// Status says in a few words what is wrong with a row, or else how it stands.
func (r BoardRows) Status(row alerts.Row, width int) text.Line {
	var status text.Line
	switch alert := r.AlertIndex.Worst(row); {
	case alert != nil:
		status = present.AlertTone(alert).Of(r.reason(row, alert, width))
	case row.InProgress():
		status = r.liveStatus(row, width)
	default:
		status = r.endedStatus(row)
	}
	if row.Job != nil || !r.hasNoBar(row) {
		return status
	}
	// The words have the rest of the row.
	why := r.whyEnded(row, min(max(width-status.Width(), 1), width))
	return text.JoinWith(" · ", slices.Concat([]text.Line{text.JoinWith(": ", status, why)}, r.attention(row), r.links(row))...)
}

// Alerts words each of a row's open alerts, with its level.
func (r BoardRows) Alerts(row alerts.Row) (line text.Line) {
	for _, alert := range r.AlertIndex.Of(row) {
		if words := alert.Level.String() + ": " + r.reason(row, alert, 0); !strings.Contains(line.String(), words) {
			line = text.JoinWith(" · ", line, present.AlertTone(alert).Of(words))
		}
	}
	return line
}

// StatusText is all that Status can say, for a filter to search.
func (r BoardRows) StatusText(row alerts.Row) string {
	status := r.Status(row, 0).String()
	return status + " " + present.Brief(status, 1)
}

// hasNoBar reports whether a bar would say nothing of a row, or the wrong thing.
func (r BoardRows) hasNoBar(row alerts.Row) bool {
	return row.Run.InQueue() || isSkipped(row) || !row.InProgress() && row.WentWrong()
}

// reason words an alert for its row, which already names the pipeline and the scene.
func (r BoardRows) reason(row alerts.Row, alert *alerts.Alert, width int) string {
	switch {
	case alert.Unconfirmed:
		return "unconfirmed"
	case alert.Retry != nil && alert.Retry.Ticking():
		return "being retried"
	case alert.Retry != nil:
		return "retried"
	}
	if words, found := endedJobWords[alert.Kind]; found && row.InProgress() && alert.Job != nil && alert.Job.State != data.JobRunning {
		return words // the bar is another job's
	}
	switch usage := r.Usage(row); alert.Kind {
	case alerts.TimeoutUsage:
		if usage.Live && usage.Level > policy.OK {
			return timeLeft(usage, width)
		}
		return "nearly timed out"
	case alerts.TimedOut:
		return "timed out " + r.Ago(alert.Since)
	case alerts.RetryExhausted:
		return alert.FailureWords()
	case alerts.RunFailed:
		return "failed " + r.Ago(alert.Since)
	case alerts.DuplicateJob:
		return "job running twice"
	case alerts.LeftBehind:
		return "job left behind"
	case alerts.TaskRetried:
		attempt, most := alert.Job.Attempt()
		return fmt.Sprintf("attempt %d of %d", attempt, most)
	case alerts.RetryStreak:
		return "retried too often"
	case alerts.SoftTimeout:
		return "past soft timeout"
	case alerts.QueueBacklog:
		return r.queued(row)
	default:
		return string(alert.Kind)
	}
}

var endedJobWords = map[alerts.Kind]string{
	alerts.TimeoutUsage: "past job near limit", alerts.TimedOut: "past job timed out", alerts.RetryExhausted: "past job given up",
}

func isSkipped(row alerts.Row) bool { return row.Job == nil && row.Run.Outcome == data.Skipped }

func (r BoardRows) skipReason(run *data.Run) string {
	return cmp.Or(r.Mask(run.SkipReason()), "its result gives no reason")
}

// workStatus is empty unless a job runs twice, or runs though its workflow no longer waits.
func workStatus(row alerts.Row) text.Line {
	switch running := row.RunningJobs(); {
	case slices.ContainsFunc(running, isDuplicate):
		return text.Bad.Of("duplicate")
	case slices.ContainsFunc(running, isLeftBehind):
		return text.Warn.Of("left behind")
	}
	return nil
}

// liveStatus is that of work in progress that has no alert.
func (r BoardRows) liveStatus(row alerts.Row, width int) text.Line {
	usage := r.Usage(row)
	left, waitEndsFirst := usage.WaitLeft()
	if !waitEndsFirst {
		left = usage.Left()
	}
	switch {
	case row.Queued():
		return text.Plain.Of(r.queued(row))
	case r.HasUnconfirmedJob(row):
		return text.Warn.Of("unconfirmed")
	case r.whyNotKnown(row) != "":
		return text.Warn.Of("not known")
	case r.History.AtRisk(row, r.Now):
		return text.Warn.Of("slow, may time out")
	case !usage.Live || !usage.Known:
		return outcome(row)
	case waitEndsFirst && r.Policy.Thresholds.Level(1-float64(left)/float64(usage.Job.Wait)) > policy.OK:
		return text.Warn.Of(timeLeft(usage, width))
	case row.Run.RetryOf != "":
		return text.Plain.Of("retry, " + countdown(left) + " left")
	default:
		return text.Plain.Of(timeLeft(usage, width))
	}
}

// queued says how long a row has waited to start, and how many runs wait behind it.
func (r BoardRows) queued(row alerts.Row) string {
	words, since := "queued", row.Run.Created
	if row.Job != nil {
		since = row.Job.Start
	}
	if depth := r.depthBehind(row); depth > 1 {
		words = fmt.Sprintf("%d runs queued", depth)
	}
	if since.IsZero() {
		return words
	}
	return words + " for " + text.Rough(r.Now.Sub(since))
}

// depthBehind is the depth of the queue that a row is the oldest run of, or zero.
func (r BoardRows) depthBehind(row alerts.Row) int {
	if queue, found := r.QueueOf(row.Run.Ref()); found && queue.Oldest().ID == row.Run.ID {
		return len(queue.Runs)
	}
	return 0
}

// endedStatus is that of finished work that has no alert, and so no colour of alarm.
func (r BoardRows) endedStatus(row alerts.Row) text.Line {
	run, broken, ago := row.Run, row.WentWrong(), " "+r.Ago(row.Ended())
	switch {
	case broken && history.MendedBy(r.Snapshot, run, row.Job) != nil:
		return text.Dim.Of("recovered")
	case broken && history.Retried(r.Snapshot, run):
		return text.Plain.Of("retried")
	case row.Job == nil && run.Unverified && !broken:
		return text.Warn.Of("unverified")
	case broken:
		return text.Plain.Of(row.FailureWords() + ago)
	}
	return text.Dim.Of(outcome(row).String() + ago)
}

// HasUnconfirmedJob reports whether one of a row's running jobs may have ended unseen.
func (r BoardRows) HasUnconfirmedJob(row alerts.Row) bool {
	return slices.ContainsFunc(row.RunningJobs(), func(job *data.Job) bool {
		return coverage.Unconfirmed(r.View, row.Run, job, r.Now)
	})
}

// whyNotKnown is empty for a job, and for a run that shows a logged job and lacks
// only its source: the banner tells of that, and the row has more to say.
func (r BoardRows) whyNotKnown(row alerts.Row) string {
	if row.Job != nil || row.RunningJob() != nil && row.Run.Source == nil {
		return ""
	}
	return coverage.WhyUnaccounted(r.View, row.Run, r.Now)
}

func isDuplicate(job *data.Job) bool  { return job.Duplicate }
func isLeftBehind(job *data.Job) bool { return job.LeftBehind }
