// Package planview words what an action would do, and what came of it.
package planview

import (
	"fmt"
	"slices"
	"strings"

	"headroom/data"
	"headroom/data/actions"
	"headroom/data/actions/batch"
	"headroom/ui/internal/present"
	"headroom/ui/internal/text"
)

// Plans words plans.
type Plans struct{ *present.Renderer }

// New keeps the renderer, and so follows its board and its clock.
func New(r *present.Renderer) Plans { return Plans{r} }

const verdictWidth = 10

func verdictLabel(v actions.Verdict) text.Line {
	return verdictTone(v).Of(v.String()).Fit(verdictWidth)
}

func verdictTone(v actions.Verdict) text.Tone {
	return [...]text.Tone{text.Good, text.Warn, text.Warn, text.Bad, text.Bad}[v]
}

// Plan leads with what an action would do and what blocks it. Long particulars
// follow, so that they cannot push a block off the screen, and then the milder checks.
func (r Plans) Plan(plan *actions.Plan, width int) []text.Line {
	const longestLeadingFact = 3
	p, particulars := &present.Page{Width: width}, &present.Page{Width: width}
	for _, fact := range plan.Facts {
		field := &present.Page{Width: width}
		field.Field(fact.Label, text.Plain.Of(r.Mask(fact.Value)))
		if len(field.Lines) > longestLeadingFact {
			particulars.Lines = append(particulars.Lines, field.Lines...)
		} else {
			p.Lines = append(p.Lines, field.Lines...)
		}
	}
	r.diff(particulars, plan.Diff)
	for _, paragraph := range [][]text.Line{
		r.checks(plan, width, actions.Refused, actions.Blocked),
		particulars.Lines,
		append(r.checks(plan, width, actions.Warned, actions.Unchecked), r.passed(plan, width)...),
	} {
		if len(paragraph) > 0 {
			p.Lines = append(append(p.Lines, nil), paragraph...)
		}
	}
	r.Patch(p, plan.Snippet)
	if len(plan.Objects) > 0 {
		p.Section(text.Count(len(plan.Objects), "object"))
	}
	for _, object := range plan.Objects {
		p.Add(text.Plain.Of(object.Name), text.Dim.Of(fmt.Sprintf("  %d bytes", object.Size)))
	}
	return p.Lines
}

// checks lays out those with some verdicts, in that order.
func (r Plans) checks(plan *actions.Plan, width int, verdicts ...actions.Verdict) (lines []text.Line) {
	checks := folded(plan.Checks)
	for _, verdict := range verdicts {
		for _, check := range checks {
			if check.Verdict != verdict {
				continue
			}
			detail := r.Mask(check.Detail)
			if verdict == actions.Unchecked {
				detail = check.Label() + ": " + detail
			}
			lines = append(lines, text.Hang(verdictLabel(verdict), text.Plain.Of(detail), width)...)
		}
	}
	return lines
}

// passed counts the checks that passed, in one line. A check that passed only in part is not among them.
func (r Plans) passed(plan *actions.Plan, width int) []text.Line {
	var names, details []string
	for _, check := range plan.Checks {
		fellShort := func(other actions.Check) bool { return other.Name == check.Name && other.Verdict != actions.Passed }
		if slices.ContainsFunc(plan.Checks, fellShort) {
			continue
		}
		details = append(details, check.Detail)
		if !slices.Contains(names, check.Label()) {
			names = append(names, check.Label())
		}
	}
	switch len(details) {
	case 0:
		return nil
	case 1: // there is nothing to fold
		return text.Hang(verdictLabel(actions.Passed), text.Dim.Of(names[0]+": "+r.Mask(details[0])), width)
	}
	words := text.Count(len(names), "check") + " passed"
	if width == 0 { // a command's output may be kept as a record
		words += ": " + strings.Join(names, ", ")
	}
	return []text.Line{text.Join(verdictLabel(actions.Passed), text.Dim.Of(words))}
}

// folded keeps the first two of many checks that say the same of different things, and counts the others.
func folded(checks []actions.Check) (shown []actions.Check) {
	const named = 2
	total, seen := map[checkGist]int{}, map[checkGist]int{}
	for _, check := range checks {
		total[gistOf(check)]++
	}
	for _, check := range checks {
		gist := gistOf(check)
		seen[gist]++
		switch rest := total[gist] - named; {
		case seen[gist] <= named || rest == 1:
			shown = append(shown, check)
		case seen[gist] == named+1:
			check.Detail = fmt.Sprintf("and %d more: %s", rest, check.Gist())
			shown = append(shown, check)
		}
	}
	return shown
}

// diff adds what an edit changes in an argument.
func (r Plans) diff(p *present.Page, differences []actions.Difference) {
	add := func(tone text.Tone, sign, path string, value actions.Value) {
		shown := value.Masked
		if r.Reveal {
			shown = value.Plain
		}
		if shown != "" {
			p.Lines = append(p.Lines, text.Hang(tone.Of(sign), tone.Of(path+": "+shown), p.Width)...)
		}
	}
	for _, d := range differences {
		add(text.Bad, "        - ", d.Path, d.Before)
		add(text.Good, "        + ", d.Path, d.After)
	}
}

// Patch adds a unified diff to a page, unless it is empty.
func (r Plans) Patch(p *present.Page, diff string) {
	if diff == "" {
		return
	}
	p.Section("The change that the workflow needs")
	tones := map[byte]text.Tone{'+': text.Good, '-': text.Bad, '@': text.Dim}
	for line := range strings.Lines(r.Mask(diff)) {
		p.Add(tones[line[0]].Of(strings.TrimRight(line, "\r\n")))
	}
}

// Progress words a wave as it begins.
func Progress(p batch.Progress) string {
	if p.Wave == 0 {
		return fmt.Sprintf("a canary first (%s): %d of %d done", p.Why, p.Done, p.Total)
	}
	wave := fmt.Sprintf("wave %d, %d at a time", p.Wave, p.Width)
	if p.Why != "" {
		wave += " (" + p.Why + ")"
	}
	return fmt.Sprintf("%s: %d of %d done", wave, p.Done, p.Total)
}

// UncertainLaunches words the uncertain launches that were looked up again, the
// waits that were lost, and what went wrong on the way.
func UncertainLaunches(looked []data.Record, err error) (notes []string) {
	for _, r := range looked {
		switch {
		case r.Action == data.ActionWait:
			notes = append(notes, fmt.Sprintf("The wait for run %s was lost: %s", data.Short(r.Run), r.Result))
		case r.Status == data.StatusLaunched:
			notes = append(notes, fmt.Sprintf("The uncertain launch %s of %s did start, as %s",
				data.Short(r.ID), r.Workflow, r.Launched))
		default:
			notes = append(notes, fmt.Sprintf("The launch %s of %s is still uncertain: no run has its label, "+
				"and it is not resent unless you force it", data.Short(r.ID), r.Workflow))
		}
	}
	if err != nil {
		notes = append(notes, err.Error())
	}
	return notes
}
