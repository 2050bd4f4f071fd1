package alerts

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"headroom/data"
	"headroom/policy"
)

// History is how long each stage's past jobs took. A job that timed out is a
// lower bound, not a duration, so it keeps a Kaplan–Meier survival curve.
type History struct {
	policy *policy.Policy
	stages map[stageKey][]past
}

// past is one past job. They are kept shortest first.
type past struct {
	took time.Duration
	// unfinished is the estimated share of jobs that need longer than took.
	unfinished float32
	cut        bool
}

// NewHistory learns from a snapshot's succeeded and timed-out jobs. A job that
// failed says nothing of how long the work takes.
func NewHistory(s *data.Snapshot) *History {
	h := &History{policy: s.Policy, stages: map[stageKey][]past{}}
	for run := range s.All() {
		for i := range run.Jobs {
			if job := &run.Jobs[i]; job.State == data.JobSucceeded || job.State == data.JobTimedOut {
				key := stageKey{run.Workflow, job.Name, job.Stage}
				h.stages[key] = append(h.stages[key], past{took: job.Duration, cut: job.State == data.JobTimedOut})
			}
		}
	}
	for _, jobs := range h.stages {
		slices.SortFunc(jobs, func(a, b past) int {
			if a.took != b.took || a.cut == b.cut {
				return cmp.Compare(a.took, b.took)
			} else if a.cut {
				return 1
			}
			return -1
		})
		unfinished := 1.0
		for i := range jobs {
			if !jobs[i].cut {
				unfinished *= 1 - 1/float64(len(jobs)-i)
			}
			jobs[i].unfinished = float32(unfinished)
		}
	}
	return h
}

// Forecast is what history says of a running job.
type Forecast struct {
	// Typical is the median; with AtLeast it is only a lower bound of it.
	Typical time.Duration
	AtLeast bool
	// Samples is the stage's past jobs, and Peers those that got this far.
	Samples, Peers int
	// InTime is the share of the peers that still finished within this job's
	// timeout. It is known only with enough peers.
	InTime      float64
	InTimeKnown bool
	// Likely flags a job that will probably time out, while its level is still ok.
	Likely bool
}

// Likely reports whether the row's running job is flagged.
func (h *History) Likely(row Row, now time.Time) bool {
	forecast, _ := h.Forecast(row, now)
	return forecast.Likely
}

// Forecast returns false if the row has no running job, or its stage has too
// few samples to say anything. A nil History has none.
func (h *History) Forecast(row Row, now time.Time) (Forecast, bool) {
	const half = 0.5 + 1e-6
	if row.Job = row.RunningJob(); row.Job == nil || h == nil {
		return Forecast{}, false
	}
	jobs, rules := h.stages[stageKey{row.Run.Workflow, row.Job.Name, row.Job.Stage}], h.policy.History
	if len(jobs) < rules.MinSamples {
		return Forecast{}, false
	}
	// survival is the share of jobs that need longer than d, and how many were seen to.
	survival := func(d time.Duration) (float64, int) {
		within := sort.Search(len(jobs), func(i int) bool { return jobs[i].took > d })
		if within == 0 {
			return 1, len(jobs)
		}
		return float64(jobs[within-1].unfinished), len(jobs) - within
	}
	median := sort.Search(len(jobs), func(i int) bool { return jobs[i].unfinished <= half })
	f := Forecast{Samples: len(jobs), Typical: jobs[min(median, len(jobs)-1)].took, AtLeast: median == len(jobs)}
	usage := JobUsage(h.policy, row.Job, now)
	gotThisFar, peers := survival(usage.Elapsed)
	if f.Peers = peers; peers >= rules.MinPeers {
		late, _ := survival(usage.Timeout)
		f.InTime, f.InTimeKnown = max(1-late/gotThisFar, 0), true
		f.Likely = usage.Level == policy.OK && f.InTime < rules.LikelyBelow
	}
	return f, true
}

// Propose returns a timeout under which the stage's history would sit at the
// policy's target usage, or false with too few samples.
func (h *History) Propose(workflow string, job *data.Job) (time.Duration, bool) {
	const rareShare = 0.99
	jobs, rules := h.stages[stageKey{workflow, job.Name, job.Stage}], h.policy.History
	if len(jobs) < rules.MinSamples {
		return 0, false
	}
	var needs []time.Duration
	for _, one := range jobs {
		if one.cut {
			one.took = time.Duration(float64(one.took) * rules.TimedOutFactor)
		}
		needs = append(needs, one.took)
	}
	slices.Sort(needs)
	return Comfortable(h.policy, nearestRank(needs, rareShare)), true
}

// Comfortable is a round timeout of which a duration is at most the target usage.
func Comfortable(p *policy.Policy, d time.Duration) time.Duration {
	step := p.History.RoundTo
	return min(max((time.Duration(float64(d)/p.History.TargetUsage)+step-1).Truncate(step), step), p.MaxJobTimeout)
}
