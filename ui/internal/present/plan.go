package present

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"headroom/data"
	"headroom/data/actions"
	"headroom/ui/internal/text"
)

func verdictTone(v actions.Verdict) text.Tone {
	return [...]text.Tone{text.Good, text.Warn, text.Warn, text.Bad, text.Bad}[v]
}

// Plan lays out what an action would do, with the worst checks first.
func (r *Renderer) Plan(plan *actions.Plan, width int) []text.Line {
	const verdictWidth = 10
	p := &Page{Width: width}
	for _, fact := range plan.Facts {
		p.Field(fact.Label, text.Plain.Of(r.Mask(fact.Value)))
	}
	checks := slices.Clone(plan.Checks)
	slices.SortStableFunc(checks, func(a, b actions.Check) int { return cmp.Compare(b.Verdict, a.Verdict) })
	if len(checks) > 0 {
		p.Add()
	}
	for _, check := range checks {
		tone, detail := text.Plain, r.Mask(check.Detail)
		if check.Verdict == actions.Passed {
			tone = text.Dim
		}
		if check.Verdict <= actions.Unchecked {
			detail = check.Label() + ": " + detail
		}
		verdict := verdictTone(check.Verdict).Of(check.Verdict.String()).Fit(verdictWidth)
		p.Lines = append(p.Lines, text.Hang(verdict, tone.Of(detail), width)...)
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

// Patch adds a unified diff to a page, unless it is empty.
func (r *Renderer) Patch(p *Page, diff string) {
	if diff == "" {
		return
	}
	p.Section("The change that the workflow needs")
	tones := map[byte]text.Tone{'+': text.Good, '-': text.Bad, '@': text.Dim}
	for line := range strings.Lines(r.Mask(diff)) {
		p.Add(tones[line[0]].Of(strings.TrimRight(line, "\r\n")))
	}
}

// Batch names each run of a batch, and says why one is left out.
func (r *Renderer) Batch(batch *actions.Batch, force bool, width int) []text.Line {
	p := &Page{Width: width}
	p.Field("Project", text.Plain.Of(r.Project))
	p.Field("Launches", text.Plain.Of(fmt.Sprintf("%d of %d, in waves", batch.Ready(force), len(batch.Plans))))
	p.Add()
	for _, plan := range batch.Plans {
		label, name := text.Good.Of("launch"), data.Short(plan.Target())
		if run := r.View.Run(plan.Target()); run != nil {
			name = strings.TrimSpace(fmt.Sprintf("%s %s %s", name, run.Workflow, run.Scene))
		}
		notes := []text.Line{text.Plain.Of(name), text.Accent.Of(plan.Change())}
		mildestShown := actions.Unchecked
		if plan.Obstacle(force) != "" {
			label = text.Bad.Of("left out")
			mildestShown = actions.Blocked
		}
		for _, check := range plan.Checks {
			if check.Verdict >= mildestShown {
				verdict := verdictTone(check.Verdict).Of(check.Verdict.String() + ": ")
				notes = append(notes, text.Join(verdict, text.Plain.Of(r.Mask(check.Detail))))
			}
		}
		p.Lines = append(p.Lines, text.Hang(label.Fit(10), text.JoinWith(" · ", notes...), width)...)
	}
	return p.Lines
}

// Progress words a wave as it begins.
func Progress(p actions.Progress) string {
	return fmt.Sprintf("wave %d, width %d (%s): %d of %d done", p.Wave, p.Width, p.Why, p.Done, p.Total)
}

// UncertainLaunches words the uncertain launches that were looked up again, and
// what went wrong on the way.
func UncertainLaunches(looked []data.Record, err error) (notes []string) {
	for _, r := range looked {
		if r.Status == data.StatusLaunched {
			notes = append(notes, fmt.Sprintf("The uncertain launch %s of %s did start, as %s",
				data.Short(r.ID), r.Workflow, r.Launched))
		} else {
			notes = append(notes, fmt.Sprintf("The launch %s of %s is still uncertain: no run has its label, "+
				"and it is not resent unless you force it", data.Short(r.ID), r.Workflow))
		}
	}
	if err != nil {
		notes = append(notes, err.Error())
	}
	return notes
}
