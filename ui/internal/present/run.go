package present

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"

	"headroom/alerts"
	"headroom/data"
	"headroom/policy"
	"headroom/ui/internal/text"
)

// Fetched is one piece of evidence, which may be on its way or out of reach.
type Fetched[T any] struct {
	Items []T
	Err   error
	Done  bool
}

// Got is evidence that has come, or failed to.
func Got[T any](items []T, err error) Fetched[T] {
	return Fetched[T]{Items: items, Err: err, Done: true}
}

// Evidence is what is fetched when a run is opened.
type Evidence struct {
	Markers  Fetched[data.Marker]
	Launches Fetched[data.Launch]
	// Related are the other runs of the scene.
	Related []*data.Run
}

// Run lays out all that is known of a run.
func (l *Look) Run(run *data.Run, evidence Evidence, width int) []text.Line {
	p := &Page{Width: width}
	row := alerts.Row{Run: run}
	judgement := alerts.Judge(l.Policy, row, l.Now)
	p.Add(text.JoinWith("  ", text.Strong.Of(run.Workflow), text.Strong.Of(run.Scene), outcomeTone(run.Outcome).Of(run.Outcome.String()), level(judgement.Level, 4)))
	if run.Detached {
		p.Add(text.Warn.Of("These jobs' log entries name no execution, so they belong to no run."))
	} else {
		p.Field("Run", text.Plain.Of(run.ID), text.Dim.Of(" in "+run.Location))
		p.Field("State", text.JoinWith(" · ", text.Plain.Of(string(run.State)), labelled("step ", run.Step), labelled("revision ", run.Revision)))
	}
	if elapsed, known := run.Elapsed(l.Now); known && !run.Start.IsZero() {
		p.Field("Started", text.Plain.Of(fmt.Sprintf("%s · %s of its %s", l.Stamp(run.Start), text.Span(elapsed), policy.FormatDuration(run.Timeout))))
	}
	for _, line := range l.Explain(row) {
		p.Add(line)
	}
	l.failure(p, run)
	l.timeline(p, run)
	if !run.Detached {
		l.markers(p, evidence.Markers)
		l.launches(p, run, evidence.Launches)
	}
	l.others(p, "Chain of retries", l.Chain(run), run, 2)
	l.others(p, "Other runs of this scene", evidence.Related, run, 1)
	l.value(p, "Argument", run.Argument, run.HasArgument)
	if run.State == data.StateSucceeded {
		l.value(p, "Result", run.Result, run.HasResult)
	}
	if run.ErrorPayload+run.ErrorContext != "" {
		l.value(p, "Error as Google gives it", cmp.Or(run.ErrorPayload, run.ErrorContext), true)
	}
	return p.Lines
}

func labelled(label, value string) text.Line {
	if value == "" {
		return nil
	}
	return text.Join(text.Dim.Of(label), text.Plain.Of(value))
}

func (l *Look) failure(p *Page, run *data.Run) {
	if run.Broken() {
		failure := run.Failure(nil)
		p.Section("Error")
		p.Add(text.Bad.Of(l.Mask(failure.Message)), text.Dim.Of(" ("+string(failure.Category)+")"))
		if own := run.OwnFailure(); own.Message != "" && own.Message != failure.Message {
			p.Add(text.Plain.Of(l.Mask(own.Message)))
		}
	}
}

// timeline draws each job on the run's time axis, with its budget in dots.
func (l *Look) timeline(p *Page, run *data.Run) {
	const nameWidth, stateWidth, figuresWidth, unlimited = 17, 11, 30, 100
	p.Section("Stages")
	if len(run.Jobs) == 0 {
		p.Add(text.Dim.Of("No job was seen."))
		return
	}
	from, to := run.Jobs[0].Start, run.Jobs[0].Start.Add(time.Second)
	for i := range run.Jobs {
		job := &run.Jobs[i]
		end := job.Start.Add(job.Elapsed(l.Now))
		if i == len(run.Jobs)-1 {
			end = job.Start.Add(max(job.Elapsed(l.Now), job.Timeout))
		}
		if end.After(to) {
			to = end
		}
	}
	axis := max(cmp.Or(p.Width, unlimited)-nameWidth-stateWidth-figuresWidth, 4)
	column := func(at time.Time) int {
		return min(max(int(float64(at.Sub(from))/float64(to.Sub(from))*float64(axis)), 0), axis)
	}
	var sources []text.Line
	for i := range run.Jobs {
		job := &run.Jobs[i]
		u := alerts.JobUsage(l.Policy, job, l.Now)
		start := min(column(job.Start), axis-1)
		end := max(column(job.Start.Add(u.Elapsed)), start+1)
		tone := cmp.Or(LevelTone(u.Level), stateTone(job.State), text.Good)
		bar := text.Join(text.Space(start), tone.Of(strings.Repeat("█", end-start)), text.Dim.Of(strings.Repeat("·", max(column(job.Start.Add(job.Timeout))-end, 0))))
		figures := fmt.Sprintf("%4d%% %6s/%s", policy.Percent(u.Ratio), text.Span(u.Elapsed), policy.FormatDuration(job.Timeout))
		p.Lines = append(p.Lines, text.Join(text.Plain.Of(job.Stage).Fit(nameWidth-1), text.Space(1), stateTone(job.State).Of(job.State.String()).Fit(stateWidth),
			bar.Fit(axis), LevelTone(u.Level).Of(figures), text.Dim.Of(" "+job.Source.String())))
		if why := timeoutOrigin(job); why != "" {
			sources = append(sources, text.Dim.Of(job.Stage+": "+why))
		}
	}
	if pipeline, _ := l.Policy.Pipeline(run.Workflow); run.Ticking() {
		last := slices.IndexFunc(pipeline.Stages, func(s policy.Stage) bool { return s.Name == run.Jobs[len(run.Jobs)-1].Stage })
		for _, stage := range pipeline.Stages[last+1:] {
			p.Lines = append(p.Lines, text.Join(text.Dim.Of(stage.Name).Fit(nameWidth-1), text.Dim.Of(" to come")))
		}
	}
	for _, source := range sources {
		p.Add(source)
	}
}

// timeoutOrigin explains a timeout that is not simply the policy's.
func timeoutOrigin(job *data.Job) string {
	own, said := policy.FormatDuration(job.Timeout), "the policy names none"
	if job.PolicyTimeout > 0 {
		said = "the policy says " + policy.FormatDuration(job.PolicyTimeout)
	}
	switch job.Source {
	case policy.FromLogged:
		return fmt.Sprintf("the workflow logged %s; %s", own, said)
	case policy.FromOverride:
		return fmt.Sprintf("an operator set %s; %s", own, said)
	case policy.FromEnforced:
		return fmt.Sprintf("Cloud Run enforces %s; %s", own, said)
	case policy.FromDefault:
		return "neither the policy nor the log names a timeout, so the default applies"
	default:
		if job.Logged > job.Timeout {
			return fmt.Sprintf("the workflow logged %s, but %s", policy.FormatDuration(job.Logged), said)
		}
	}
	return ""
}

// begin opens a section of evidence, and says if it is loading, missing or empty.
func begin[T any](p *Page, title, none string, f Fetched[T]) {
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

func (l *Look) markers(p *Page, markers Fetched[data.Marker]) {
	begin(p, "Failure marker", "There is none.", markers)
	for _, m := range markers.Items {
		p.Add(text.Plain.Of(m.URL()), text.Dim.Of(", written "+l.Clock(m.Written)))
		if m.Stale {
			p.Add(text.Warn.Of("Stale: " + cmp.Or(data.Short(m.Writer), "another execution") + " wrote it, not this run."))
		}
		p.Add(text.JoinWith(" · ", text.Plain.Of(l.Mask(m.Message)), labelled("code ", m.Code), labelled("step ", m.FailedStep)))
	}
}

func (l *Look) launches(p *Page, run *data.Run, launches Fetched[data.Launch]) {
	begin(p, "Launch attempts", "The step entries show no launch.", launches)
	var atOnce []string
	for _, launch := range launches.Items {
		if launch.Retries() == 0 && launch.Attempts[0].Error == "" {
			atOnce = append(atOnce, launch.Step)
			continue
		}
		job := &data.Job{}
		for i := range run.Jobs {
			if !run.Jobs[i].Start.After(launch.Began.Add(time.Second)) {
				job = &run.Jobs[i]
			}
		}
		schedule := data.RetryPolicy(l.Policy, run, job).Delays()
		p.Add(text.Plain.Of(launch.Step), text.Dim.Of(fmt.Sprintf(": %d of the policy's %d retries (%s)", launch.Retries(), len(schedule), waits(schedule))))
		for i, attempt := range launch.Attempts {
			var waited string
			if i > 0 {
				if waited = "after " + text.Span(attempt.At.Sub(launch.Attempts[i-1].At)); i <= len(schedule) {
					waited += ", policy " + policy.FormatDuration(schedule[i-1])
				}
			}
			p.Add(text.Dim.Of(fmt.Sprintf("%3d  %s  %-22s", i+1, l.Clock(attempt.At), waited)), text.Plain.Of(l.Mask(cmp.Or(attempt.Error, "no error"))))
		}
	}
	if len(atOnce) > 0 {
		p.Add(text.Dim.Of("At the first attempt: " + strings.Join(atOnce, ", ")))
	}
}

// waits words a list of waits.
func waits(delays []time.Duration) string {
	words := make([]string, len(delays))
	for i, delay := range delays {
		words[i] = policy.FormatDuration(delay.Round(time.Millisecond))
	}
	return strings.Join(words, ", ")
}

func (l *Look) others(p *Page, title string, runs []*data.Run, self *data.Run, least int) {
	const most = 20
	if len(runs) < least {
		return
	}
	if p.Section(title); len(runs) > most {
		p.Add(text.Dim.Of(fmt.Sprintf("The latest %d of %d:", most, len(runs))))
	}
	for _, run := range runs[max(len(runs)-most, 0):] {
		line := text.Join(text.Dim.Of(run.ShortID()+"  "), text.Dim.Of(l.Clock(run.Began())).Fit(14),
			outcomeTone(run.Outcome).Of(run.Outcome.String()).Fit(11), text.Plain.Of(run.Workflow))
		if run.ID == self.ID {
			line = text.Join(line, text.Accent.Of("  this run"))
		}
		p.Add(line)
	}
}

func (l *Look) value(p *Page, title, value string, seen bool) {
	const longest = 64 << 10
	if p.Section(title); !seen {
		p.Add(text.Dim.Of("Not seen."))
		return
	}
	shown := l.Mask(value)
	if shown != value {
		p.Lines[len(p.Lines)-1] = text.Join(text.Accent.Of(title), text.Dim.Of(" (secrets masked)"))
	}
	if len(shown) > longest {
		shown = shown[:longest] + "… (`headroom show -o json` gives the rest)"
	} else if gjson.Valid(shown) {
		shown = string(pretty.Pretty([]byte(shown)))
	}
	p.block(text.Plain, shown)
}

var shortSeverities = map[string]string{"DEFAULT": " ", "NOTICE": "NOTE", "WARNING": "WARN", "CRITICAL": "CRIT"}

// LogLine words one entry of a run's log.
func (l *Look) LogLine(e *data.Entry, timeLayout string) (label, body text.Line) {
	const sourceWidth = 14
	tone, source := text.Plain, "workflow"
	if e.AtLeast("ERROR") {
		tone = text.Bad
	} else if e.AtLeast("WARNING") {
		tone = text.Warn
	}
	if e.CloudExecution != "" {
		source, _, _ = strings.Cut(e.CloudExecution, "-job-")
	}
	severity := cmp.Or(shortSeverities[e.Severity], e.Severity)
	return text.Join(text.Dim.Of(e.Time.In(l.Zone).Format(timeLayout)), cmp.Or(tone, text.Dim).Of(fmt.Sprintf("%-6.5s", severity)),
		text.Accent.Of(source).Fit(sourceWidth), text.Space(1)), tone.Of(l.Mask(e.Text))
}
