package present

import (
	"cmp"
	"strings"
	"time"

	"headroom/alerts"
	"headroom/data"
	"headroom/policy"
	"headroom/ui/internal/text"
)

// LevelTone is a level's colour.
func LevelTone(level policy.Level) text.Tone {
	return [...]text.Tone{text.Plain, text.Warn, text.Bad}[level]
}

// LevelWidth is the width of a level on screen.
const LevelWidth = 4

// LevelCell is a word as well as a colour.
func LevelCell(level policy.Level, width int) text.Line {
	switch {
	case width == 0:
		return text.Plain.Of(level.String())
	case level == policy.OK:
		return nil
	}
	return LevelTone(level).Of(strings.ToUpper(level.String()[:LevelWidth]))
}

// AlertTone is an alert's colour. One that is acknowledged has none.
func AlertTone(alert *alerts.Alert) text.Tone {
	if alert.Ack != nil {
		return text.Dim
	}
	return LevelTone(alert.Level)
}

// AlertCell is an alert's level. On screen, an acknowledgement takes its place, and an incident is only information. The alert may be nil.
func AlertCell(alert *alerts.Alert, width int) text.Line {
	switch {
	case alert == nil:
		return LevelCell(policy.OK, width)
	case width == 0:
	case alert.Ack != nil:
		return text.Dim.Of("acked")
	case alert.Kind == alerts.Incident:
		return text.Dim.Of("info")
	}
	return LevelCell(alert.Level, width)
}

// PipelineCell drops the suffix that most names share, where room is short.
func PipelineCell(name string, width int) text.Line {
	if width > 0 {
		name = strings.TrimSuffix(name, "-pipeline")
	}
	return OrDash(name)
}

// StageCell drops the words that a stage shares with its pipeline, where room is short.
func StageCell(workflow, name string, width int) text.Line {
	for width > 0 && len(name) > width {
		word, rest, more := strings.Cut(name, "-")
		if !more || !strings.Contains(workflow, word+"-") {
			break
		}
		name = rest
	}
	return OrDash(name)
}

// SceneCell keeps the end of a long name, since scenes differ by their number.
func SceneCell(name string, width int) text.Line {
	const kept = 4
	whole, runes := OrDash(name), []rune(name)
	if width == 0 || whole.Width() <= width || len(runes) <= kept {
		return whole
	}
	end := text.Plain.Of(string(runes[len(runes)-kept:]))
	return text.Join(whole.Cut(width-end.Width()), end)
}

var longPhrases = strings.NewReplacer(
	"HTTP server responded with error code", "HTTP",
	"The container exited with an error", "Crashed",
	"The configured ", "Its ",
)

// Brief shortens Google's longest phrases, so that the code is not what is cut.
func Brief(message string, width int) string {
	if width == 0 || len(message) <= width {
		return message
	}
	return longPhrases.Replace(message)
}

// UsageBar is in the colour of its level while the work goes on, and thin once that has ended.
func UsageBar(u alerts.Usage, width int) text.Line {
	if u.Live {
		return text.Bar(u.Ratio, width, LevelTone(u.Level))
	}
	return text.ThinBar(u.Ratio, width)
}

// OrDash shows a dash in place of nothing.
func OrDash(s string) text.Line {
	if s == "" {
		return text.Dim.Of("–")
	}
	return text.Plain.Of(s)
}

// DurationCell shows a dash for a duration that is not set.
func DurationCell(d time.Duration) text.Line {
	if d == 0 {
		return OrDash("")
	}
	return text.Plain.Of(policy.FormatDuration(d))
}

// OutcomeTone is an outcome's colour.
func OutcomeTone(outcome data.Outcome) text.Tone {
	switch outcome {
	case data.Failed, data.Partial:
		return text.Bad
	case data.Running, data.Queued:
		return text.Plain
	case data.Unknown, data.Cancelled:
		return text.Warn
	default:
		return text.Dim
	}
}

// StateTone is the colour of a job's state.
func StateTone(state data.JobState) text.Tone {
	switch {
	case state.Broken():
		return text.Bad
	case state == data.JobRunning:
		return text.Plain
	}
	return text.Dim
}

// Labelled puts a label before a value, and is empty if the value is.
func Labelled(label, value string) text.Line {
	if value == "" {
		return nil
	}
	return text.Join(text.Dim.Of(label), text.Plain.Of(value))
}

// JobStateWord is a job's state, or queued while its resource has not started.
func JobStateWord(job *data.Job) string {
	if job.Queued {
		return "queued"
	}
	return job.State.String()
}

// ShortName is a pipeline without the suffix that most share.
func ShortName(workflow string) string {
	return cmp.Or(strings.TrimSuffix(workflow, "-pipeline"), "(no run)")
}
