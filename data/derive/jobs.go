package derive

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"headroom/data"
	"headroom/data/definition"
	"headroom/data/diagnose"
	"headroom/data/match"
)

var jobStates = map[data.ResourceState]data.JobState{
	data.ResourceQueued:    data.JobRunning,
	data.ResourceRunning:   data.JobRunning,
	data.ResourceSucceeded: data.JobSucceeded,
	data.ResourceCancelled: data.JobCancelled,
	data.ResourceFailed:    data.JobFailed,
	data.ResourceTimedOut:  data.JobTimedOut,
}

// jobsOfCall applies what was matched to a call's logged job, which may be nil,
// and returns the jobs that nobody logged.
func jobsOfCall(c *data.Call, m match.Result, logged *draft) []draft {
	var unlogged []draft
	ties := m.Ties
	switch {
	case logged != nil:
		ties = logged.attach(c, m)
	case c.Timed && len(ties) == 0 && (c.Selector == "" || len(m.Rivals) > 0):
		unlogged = append(unlogged, jobOfStep(c, m))
	}
	for _, t := range ties {
		job := jobOfResource(c, t)
		if logged != nil {
			job.stage, job.Stage = logged.stage, logged.Stage
			job.Logged, job.tier, job.complexity = logged.Logged, logged.tier, logged.complexity
		}
		isLast := t == m.Ties[len(m.Ties)-1]
		job.reconcile(c, isLast)
		unlogged = append(unlogged, job)
	}
	markDuplicates(c, logged, unlogged)
	return unlogged
}

func newUnlogged(c *data.Call) draft {
	name := c.Callee
	if name == "" || !c.Provider.Has(definition.NamesJobs) && c.Selector == "" {
		name = strings.TrimSuffix(c.Step.Name, ".try")
	}
	return draft{call: c, JobCourse: data.JobCourse{Scene: c.Scene}, JobFacts: data.JobFacts{
		Name: name, Stage: c.Stage, Provider: c.Provider, Step: c.KnownStep(), Unlogged: true, Entry: c.Entry,
		Applied: c.Selector != "",
	}}
}

// jobOfStep is the job of a call with no resource, timed by its latest attempt.
func jobOfStep(c *data.Call, m match.Result) draft {
	job := newUnlogged(c)
	job.Start, job.Error = c.LastAttempt, c.Exception
	job.State, job.GaveUp = stateOfStep(c), c.OutlastedPolling()
	if job.State != data.JobRunning {
		job.Duration = max(c.Until.Sub(job.Start), 0)
	} else if c.RunMovedOn { // its entries are late or lost
		job.State = data.JobUnreported
	}
	job.markAmbiguous(c, m)
	return job
}

func stateOfStep(c *data.Call) data.JobState {
	waitIsItsLimit := !c.Provider.Has(definition.AlwaysLimits) && c.Limit == 0
	switch {
	case c.State == data.StepInProgress:
		return data.JobRunning
	case c.State == data.StepSucceeded && c.Detaches:
		return data.JobSubmitted
	case c.State == data.StepSucceeded:
		return data.JobSucceeded
	case c.State == data.StepCancelled && c.Provider == definition.Callback: // other work outlasts its step
		return data.JobCancelled
	case c.State != data.StepFailed:
		return data.JobUnreported
	case c.Rejected && c.Retried:
		return data.JobExhausted
	case waitIsItsLimit && (c.WaitRanOut || c.OutlastedPolling()), strings.Contains(c.Exception, diagnose.TimeoutMessage):
		return data.JobTimedOut
	}
	return data.JobFailed
}

// markAmbiguous keeps a job running while work that may be its own goes on.
func (d *draft) markAmbiguous(c *data.Call, m match.Result) {
	if len(m.Rivals) > 0 {
		d.Match, d.rivals = data.Ambiguous, m.Rivals
	}
	if m.Outlived {
		d.resume()
		d.LeftBehind = !c.Detaches
	}
}

// resume takes back a job's end, since its work goes on.
func (d *draft) resume() {
	d.LoggedEnd, d.State = d.State, data.JobRunning
	d.Duration, d.EndedAt = 0, 0
}

// jobOfResource is a job timed by its resource, so that a queue does not count.
func jobOfResource(c *data.Call, t match.Tie) draft {
	r := t.Resource
	job := newUnlogged(c)
	if r.Provider.Has(definition.NamesJobs) {
		job.Name = r.Callee
	}
	job.Scene = cmp.Or(r.Scene, job.Scene)
	job.setResource(t)
	job.Start = cmp.Or(r.ClockStart(), r.Created)
	job.Queued = r.State == data.ResourceQueued && !r.Provider.Has(definition.CountsQueue)
	job.State, job.Error = data.JobUnreported, r.Message
	if state, known := jobStates[r.State]; known {
		job.State = state
	}
	if r.State.Ended() && !r.ClockStart().IsZero() {
		job.Duration = max(r.Ended.Sub(r.ClockStart()), 0)
	}
	return job
}

func (d *draft) setResource(t match.Tie) {
	d.Resource, d.Match, d.Launched = t.Resource, t.How, true
	d.Provider = t.Resource.Provider
	if t.Resource.Provider.Has(definition.DefinesJobs) {
		d.CloudExecution = t.Resource.Name
	}
}

// reconcile settles a running resource against a step that has ended.
func (d *draft) reconcile(c *data.Call, isLast bool) {
	switch {
	case d.State != data.JobRunning:
	case !isLast:
		d.LeftBehind = true // the workflow gave it up, and started the work again
	case c.Detaches:
	case !c.Timed && c.RunMovedOn && d.wasLastSeenBefore(c.Until) && c.Until.Sub(d.Resource.Created) < c.Wait:
		d.State, d.Queued, d.Duration = data.JobSucceeded, false, max(c.Until.Sub(d.Start), 0)
	case !c.Timed:
		d.LeftBehind = !c.Until.IsZero()
	case c.Until.IsZero():
	case d.hasEndedWithItsStep(c):
		d.State, d.Error, d.Queued = stateOfStep(c), c.Exception, false
		d.Duration = max(c.Until.Sub(d.Start), 0)
	default:
		d.LeftBehind = true
	}
}

// hasEndedWithItsStep reports whether the workflow saw the end of work that was last read as running.
func (d *draft) hasEndedWithItsStep(c *data.Call) bool {
	if !c.HandedOver.IsZero() { // a loop may be left for any reason
		return !c.MayBeOutlived() && d.wasLastSeenBefore(c.Until)
	}
	return c.State == data.StepSucceeded || d.endedUnseen(c.Until, c.State == data.StepFailed, c.Exception)
}

func (d *draft) wasLastSeenBefore(at time.Time) bool {
	return !d.Resource.Seen.IsZero() && d.Resource.Seen.Before(at)
}

// endedUnseen reports whether the workflow saw the work fail after its resource
// was last read.
func (d *draft) endedUnseen(end time.Time, failed bool, exception string) bool {
	return failed && d.wasLastSeenBefore(end) && !waitEnded(exception)
}

// attach gives a logged job its resource, and returns the call's others.
func (d *draft) attach(c *data.Call, m match.Result) (others []match.Tie) {
	d.call, d.Step = c, c.KnownStep()
	if d.stage != nil || c.Step.Name != "" {
		d.Provider = c.Provider
	}
	// A workflow may log several steps as one job, but not under the name of one step's work.
	hasEnded := d.State == data.JobRunning && c.Callee == d.Name && !c.Detaches && (c.RunMovedOn || c.State == data.StepSucceeded)
	if hasEnded && (len(m.Ties) == 0 || c.State == data.StepSucceeded && m.Ties[len(m.Ties)-1].Resource.AtWork()) {
		d.State, d.Duration = data.JobUnreported, max(c.Until.Sub(d.Start), 0)
	}
	if len(m.Ties) == 0 {
		d.markAmbiguous(c, m)
		return nil
	}
	own := slices.IndexFunc(m.Ties, func(t match.Tie) bool { return t.Resource.Name == c.Named })
	if own < 0 && d.State == data.JobSucceeded {
		own = len(m.Ties) - 1
	}
	own = max(own, 0)
	d.setResource(m.Ties[own])
	d.followResource(own == len(m.Ties)-1)
	return slices.Delete(slices.Clone(m.Ties), own, own+1)
}

// followResource lets the resource say whether a logged job's work goes on. The
// job keeps its logged clock.
func (d *draft) followResource(isLast bool) {
	r := d.Resource
	saidNoEnd := d.State == data.JobRunning || d.State == data.JobUnreported || d.State == data.JobSubmitted
	switch {
	case d.State == data.JobSucceeded:
	case r.State.Ended() && saidNoEnd:
		d.State, d.Error = jobStates[r.State], r.Message
		d.Duration, d.EndedAt = max(r.Ended.Sub(d.Start), 0), 0
	case r.State == data.ResourceTimedOut && d.State == data.JobFailed:
		d.State = data.JobTimedOut
	case r.State.Ended(), d.State == data.JobUnreported && d.call.State == data.StepSucceeded && !d.call.Detaches:
	case d.State == data.JobRunning:
		d.LeftBehind = !isLast
	case !d.endedUnseen(d.End(), d.State.Broken(), d.Error):
		d.LeftBehind = d.State.Broken()
		d.resume()
	}
}

// markDuplicates marks the jobs of one call that are at work at once.
func markDuplicates(c *data.Call, logged *draft, unlogged []draft) {
	var running []*draft
	if logged != nil && logged.isAtWork() {
		running = append(running, logged)
	}
	for i := range unlogged {
		if unlogged[i].isAtWork() {
			running = append(running, &unlogged[i])
		}
	}
	for _, job := range running {
		job.Duplicate = len(running) > 1 && !c.Repeats
		if c.Repeats { // nothing says that the loop has given any of them up
			job.LeftBehind = false
		}
	}
}

func (d *draft) isAtWork() bool { return d.State == data.JobRunning && d.Resource != nil }

// wasShortRequest reports whether a request ended before it could count as a job.
func wasShortRequest(c *data.Call) bool {
	return c.Brief && !c.Until.IsZero() && c.Until.Sub(c.LastAttempt) < data.LongStep && !c.WaitRanOut &&
		(c.State != data.StepCancelled || !c.MayHaveStartedWork())
}

// becomesJobAt returns when a request that is still short will count as a job, or zero if it counts now.
func becomesJobAt(c *data.Call, now time.Time) time.Time {
	if at := c.LastAttempt.Add(data.LongStep); c.Brief && c.Until.IsZero() && now.Before(at) {
		return at
	}
	return time.Time{}
}
