// Package derive works out one run's calls, jobs, timeouts and outcome from its evidence. It is pure.
package derive

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"headroom/data"
	"headroom/data/definition"
	"headroom/data/internal/intern"
	"headroom/data/match"
	"headroom/data/provider/registry"
	"headroom/policy"
)

// Deriver works out runs' jobs and outcomes from their evidence. One goroutine owns it.
type Deriver struct {
	Surroundings
	policy     *policy.Policy
	pipelines  map[string]*policy.Pipeline
	jobFacts   intern.Pool[data.JobFacts]
	eventFacts intern.Pool[eventFacts]
	// Each run is worked out in this room, so that a large load leaves less to collect.
	logged, jobs []draft
	calls        []data.Call
}

// Surroundings is what bears on every run.
type Surroundings struct {
	// CloudJobs are the definitions that give executions their timeouts.
	CloudJobs map[data.CloudJobID]data.CloudJob
	// Horizon is when the oldest resource that is held was created, or zero.
	Horizon time.Time
	// Now is the time, since a request is a job only once it has lasted a while.
	Now time.Time
	// OtherProjects are those on the board in which a run's work is read too.
	OtherProjects []string
}

// New returns a deriver that goes by a policy.
func New(p *policy.Policy) *Deriver {
	return &Deriver{
		Surroundings: Surroundings{CloudJobs: map[data.CloudJobID]data.CloudJob{}},
		policy:       p,
		pipelines:    map[string]*policy.Pipeline{},
	}
}

// Fork returns a deriver for another goroutine. The surroundings must not change while it is in use.
func (dr *Deriver) Fork() *Deriver {
	fork := New(dr.policy)
	fork.Surroundings = dr.Surroundings
	return fork
}

// Matcher is given a run's calls, and returns what was matched to each. It may return nothing.
type Matcher func([]data.Call) []match.Result

// Derive fills in a run's subject, outcome and jobs. Its execution and its source must be set.
// It returns when the mere passing of time will change the run, or zero.
func (dr *Deriver) Derive(run *data.Run, events []Event, entries Steps, matcher Matcher) (changesAt time.Time) {
	pipeline := dr.pipeline(run.Workflow)
	dr.logged = fold(events, dr.logged[:0])
	logged := dr.logged
	dr.placeInStages(run, pipeline, logged)
	run.Policy = dr.policy
	run.Timeout = runBudget(pipeline, data.Argument(run.Argument))
	run.SetSubject(data.Argument(run.Argument).Subject(dr.policy, run.Workflow, loggedScene(logged)))
	run.Jobs, run.PollFailed = nil, false
	run.Outcome, run.Unverified = outcomeOf(run, pipeline)
	// For most runs of a large export, the log entries are all there is to know.
	if run.Source == nil && !dr.mayHaveResources(run, logged) {
		matcher(nil)
		run.NeedsSteps, run.Doubt = false, nil
		dr.setJobs(run, pipeline, logged)
	} else {
		changesAt = dr.deriveWork(&callFinder{
			policy: dr.policy, run: run, pipeline: pipeline, otherProjects: dr.OtherProjects,
			source: run.Source.CallsIn(run), steps: entries, logged: logged,
		}, matcher)
	}
	if run.Outcome == data.Succeeded && slices.ContainsFunc(run.Jobs, func(job data.Job) bool { return wentWrong(&job) }) {
		run.Outcome = data.Partial
	}
	return changesAt
}

// ReachesHorizon reports whether a run lasted until the oldest resource was created.
func (dr *Deriver) ReachesHorizon(run *data.Run) bool {
	return !dr.Horizon.IsZero() && !run.Latest().Add(data.ClockSlack).Before(dr.Horizon)
}

// deriveWork adds what the source, the step entries and the resources show.
func (dr *Deriver) deriveWork(finder *callFinder, matcher Matcher) (changesAt time.Time) {
	dr.calls = finder.find(dr.calls[:0])
	run, calls := finder.run, dr.calls
	var kept []data.Call
	if dr.mayHaveResources(run, finder.logged) || slices.ContainsFunc(finder.source, outlivesItsStep) ||
		slices.ContainsFunc(calls, func(c data.Call) bool { return c.MayBeOutlived() }) {
		calls = finder.fromSource(calls)
		finder.addMentions(calls)
		calls = slices.Clone(finder.withApplied(calls))
		kept = calls
	}
	for i := range calls {
		calls[i].Index = i
	}
	matches := matcher(kept)
	jobs, changesAt := dr.jobsOfCalls(calls, matches, finder.logged)
	dr.placeUnlogged(run, finder.pipeline, jobs)
	dr.setJobs(run, finder.pipeline, jobs)
	run.NeedsSteps = finder.needsSteps(calls, jobs, matches)
	run.Doubt = finder.doubt(jobs)
	run.PollFailed = finder.pollFailed(jobs)
	return changesAt
}

// jobsOfCalls returns the logged and the unlogged jobs, in the order of their start,
// and when the next request will have lasted long enough to be a job.
func (dr *Deriver) jobsOfCalls(calls []data.Call, matches []match.Result, logged []draft) (jobs []draft, nextAt time.Time) {
	var unlogged []draft
	ends := endsOfJobs(matches, logged)
	for i := range calls {
		c := &calls[i]
		if at := becomesJobAt(c, dr.Now); !at.IsZero() {
			nextAt = slices.MinFunc([]time.Time{at, cmp.Or(nextAt, at)}, time.Time.Compare)
			continue
		}
		var own *draft
		if c.Job != data.NoJob {
			own = &logged[c.Job]
		}
		var found match.Result
		if i < len(matches) {
			found = matches[i].AsSureAs(c, ends)
		}
		unlogged = append(unlogged, jobsOfCall(c, found, own)...)
	}
	dr.jobs = append(append(dr.jobs[:0], logged...), unlogged...)
	jobs = dr.jobs
	slices.SortStableFunc(jobs, func(a, b draft) int { return a.Start.Compare(b.Start) })
	return jobs, nextAt
}

// endsOfJobs lists, in order, when a run's logged jobs and its resources ended.
func endsOfJobs(matches []match.Result, logged []draft) (ends []time.Time) {
	if len(matches) == 0 {
		return nil
	}
	for i := range logged {
		if logged[i].State != data.JobRunning {
			ends = append(ends, logged[i].End())
		}
	}
	for _, m := range matches {
		for _, t := range m.Ties {
			if t.Resource.State.Ended() {
				ends = append(ends, t.Resource.Ended)
			}
		}
	}
	slices.SortFunc(ends, time.Time.Compare)
	return ends
}

// pipeline asks the policy once, since it makes up each unknown one anew.
func (dr *Deriver) pipeline(workflow string) *policy.Pipeline {
	if dr.pipelines[workflow] == nil {
		dr.pipelines[workflow], _ = dr.policy.Pipeline(workflow)
	}
	return dr.pipelines[workflow]
}

func loggedScene(logged []draft) string {
	for i := range logged {
		if logged[i].Scene != "" {
			return logged[i].Scene
		}
	}
	return ""
}

// mayHaveResources reports whether a run's calls are worth keeping: for the
// resources that are held, or for an action to look for work that goes on.
func (dr *Deriver) mayHaveResources(run *data.Run, logged []draft) bool {
	unfinished := slices.ContainsFunc(logged, func(d draft) bool { return d.State != data.JobSucceeded })
	endedWell := run.Outcome == data.Succeeded || run.Outcome == data.Skipped
	return unfinished || dr.ReachesHorizon(run) || !endedWell && !run.Detached && run.State != data.StateUnknown
}

// outlivesItsStep reports whether a call's work matters even in a run that ended well.
func outlivesItsStep(c data.SourceCall) bool {
	return c.Provider.Has(definition.StartsRuns) || c.Waits == definition.No
}

func (dr *Deriver) setJobs(run *data.Run, pipeline *policy.Pipeline, jobs []draft) {
	if len(jobs) == 0 {
		return
	}
	run.Jobs = make([]data.Job, len(jobs))
	for i := range jobs {
		d := &jobs[i]
		if d.call == nil && d.stage != nil {
			d.Provider = registry.OfStage(d.stage)
		}
		if d.call != nil {
			d.OtherProject, d.OffBoard = d.call.OtherProject, d.call.OffBoard
		}
		if d.call != nil && d.State.Broken() {
			d.Exception = d.call.Exception
		}
		if d.isAtWork() && run.Over() {
			neverMeantToWait := d.call.Detaches && !d.call.Polled && run.Outcome == data.Succeeded
			d.LeftBehind = d.LeftBehind || !neverMeantToWait
		}
		d.CutShort = d.wasCutShort(jobs)
		dr.setTimeout(run, pipeline, d)
		run.Jobs[i] = data.Job{JobCourse: d.JobCourse, JobFacts: dr.jobFacts.Of(&d.JobFacts)}
	}
}

// Unclaimed makes the one job of a resource that has no run.
func (dr *Deriver) Unclaimed(run *data.Run, t match.Tie) {
	r := t.Resource
	run.Policy = dr.policy
	run.Detached, run.Location, run.Scene = true, r.Location, r.Scene
	run.Seen = &data.Traces{First: r.Created.UnixNano(), Last: cmp.Or(r.Ended, r.Created).UnixNano()}
	pipeline := dr.pipeline("")
	run.Timeout = pipeline.Timeout
	jobs := []draft{jobOfResource(&data.Call{Target: data.Target{Provider: r.Provider, Detaches: true}}, t)}
	jobs[0].Name = strings.ReplaceAll(cmp.Or(r.Callee, r.Name), " ", "_") // a row's id parts a run from its job by a space
	dr.placeUnlogged(run, pipeline, jobs)
	dr.setJobs(run, pipeline, jobs)
}
