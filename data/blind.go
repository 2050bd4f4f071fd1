package data

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"
)

// BlindSpots lists why a board with no alert may still not be calm: its Gaps,
// and whatever keeps work that is under way from being judged.
func (v View) BlindSpots(now time.Time) []Gap {
	spots := v.Gaps(now)
	if v.Runs.Note != "" {
		spots = append(spots, Gap{What: "Runs may be missing", Why: v.Runs.Note})
	}
	return append(spots, v.Unjudged(now)...)
}

// HasJustStarted reports whether a run is too young for any work of it to be late.
// Its evidence may still be on its way, and to say so would make the board flicker.
func (r *Run) HasJustStarted(now time.Time) bool {
	const moment = 5 * time.Second
	return !r.Over() && now.Sub(r.Start).Abs() < moment
}

// Unjudged lists the active runs of which too little is known to give a level.
func (v View) Unjudged(now time.Time) (spots []Gap) {
	var untimed, withoutJobs []*Run
	byReason := map[string][]*Run{}
	isFollowed := v.Runs.Lasts > 0 // files end at their newest moment, which makes any run look young
	for _, run := range v.Ticking {
		switch {
		case run.State != StateActive || isFollowed && run.HasJustStarted(now):
		case run.Start.IsZero() && len(run.Jobs) == 0:
			untimed = append(untimed, run)
		case run.Unjudged != "":
			byReason[run.Unjudged] = append(byReason[run.Unjudged], run)
		case run.mayRunTwiceUnseen(now):
			byReason[unseenDuplicate] = append(byReason[unseenDuplicate], run)
		case v.jobsAreUnseen(run, now):
			withoutJobs = append(withoutJobs, run)
		}
	}
	if len(untimed) > 0 {
		spots = append(spots, Gap{
			What: cannotJudge(untimed), Why: "no start time is known", Remedy: "Include startTime in the export",
		})
	}
	if len(withoutJobs) > 0 {
		spots = append(spots, Gap{
			What:   cannotJudge(withoutJobs),
			Why:    "the pipeline has stages, but nothing was read that could show its jobs",
			Remedy: "Its log entries would, or its source and step entries",
		})
	}
	for _, why := range slices.Sorted(maps.Keys(byReason)) {
		spots = append(spots, Gap{What: cannotJudge(byReason[why]), Why: why, Remedy: v.workRemedy()})
	}
	return spots
}

const unseenDuplicate = "a step has outlasted its wait and may have started its job again, but no resource was read"

// mayRunTwiceUnseen reports whether a step that retries has passed its wait,
// with nothing to show what became of the work that it gave up on.
func (r *Run) mayRunTwiceUnseen(now time.Time) bool {
	return slices.ContainsFunc(r.calls, func(c call) bool {
		waiting := c.timed && c.until.IsZero() && c.hasResource() && !c.detaches
		if !waiting || !c.retried || c.wait == 0 || now.Sub(c.from) <= c.wait {
			return false
		}
		return slices.ContainsFunc(r.Jobs, func(job Job) bool {
			return job.Unlogged && job.entry == c.entry && job.Match == ""
		})
	})
}

// workRemedy names the first source of unlogged jobs that could not be read.
func (v View) workRemedy() string {
	for _, health := range []Health{v.Sources, v.Steps, v.CloudRun, v.Builds} {
		if health.Err != nil {
			return Explain(health.Err)
		}
	}
	return ""
}

// jobsAreUnseen reports whether an active run may have jobs that no source covers.
func (v View) jobsAreUnseen(run *Run, now time.Time) bool {
	if len(run.Jobs) > 0 || run.Source.readable() {
		return false
	}
	if pipeline, _ := v.Policy.Pipeline(run.Workflow); len(pipeline.Stages) == 0 {
		return false
	}
	// Every run logs its start, so by now there would be an entry.
	entriesAreDue := now.Sub(run.Start) > v.Policy.Refresh.Overlap
	return v.Logs.Absent || entriesAreDue && !run.traces().inLog && v.Logs.Sound(now)
}

func cannotJudge(runs []*Run) string {
	first := slices.MinFunc(runs, oldestFirst)
	example := first.ShortID() + " of " + cmp.Or(first.Workflow, "an unknown workflow")
	if len(runs) == 1 {
		return fmt.Sprintf("1 active run cannot be judged (%s)", example)
	}
	return fmt.Sprintf("%d active runs cannot be judged (such as %s)", len(runs), example)
}
