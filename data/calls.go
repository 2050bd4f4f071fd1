package data

import (
	"cmp"
	"slices"
	"time"

	"headroom/data/definition"
	"headroom/policy"
)

// defaultBuildTimeout is Cloud Build's, where a build states none.
const defaultBuildTimeout = time.Hour

// callFinder works out one run's calls from all that is known of it.
type callFinder struct {
	policy   *policy.Policy
	run      *Run
	pipeline *policy.Pipeline
	// source is empty if the run's revision has not been read.
	source []sourceCall
	steps  steps
	logged []draft
}

// find lists the calls: those of logged jobs first, in their order.
func (f *callFinder) find() []call {
	fromSteps := f.fromSteps()
	calls := make([]call, len(f.logged), len(f.logged)+len(fromSteps))
	for i := range f.logged {
		var own *call
		own, fromSteps = f.takeStepOf(&f.logged[i], fromSteps)
		calls[i] = f.fromLog(i, own)
	}
	return append(calls, fromSteps...)
}

// targetOf describes a call of the source. Several stand for a step whose
// caller is not known, and give what they agree on.
func (f *callFinder) targetOf(calls ...sourceCall) target {
	first, work := calls[0], calls[0].work
	if len(calls) > 1 {
		var all []*definition.Call
		for _, c := range calls {
			all = append(all, c.Call)
		}
		work = definition.Resolve(all, f.run.Source.Context(f.run))
	}
	t := target{
		provider:  first.Provider,
		step:      first.Step,
		callee:    work.Name,
		location:  work.Location,
		scene:     f.run.Scene,
		creator:   f.run.Source.creator(),
		placement: work.Placement,
		wait:      work.Wait,
		detaches:  first.Waits == definition.No,
		stamped:   !slices.ContainsFunc(calls, func(c sourceCall) bool { return !c.stamped }),
		elsewhere: f.run.Source.isElsewhere(work),
		trigger:   first.Provider == definition.CloudBuild && first.TimeoutField == "",
	}
	t.stepIsUnsure = slices.ContainsFunc(calls, func(c sourceCall) bool { return c.Step != first.Step })
	switch {
	case work.Placement == definition.InPlace:
		t.limit = work.Timeout
	case t.provider == definition.CloudBuild && !t.trigger && work.Placement == definition.NotStated:
		t.limit = defaultBuildTimeout
	}
	return t
}

// windowOf is how long after a call's start its attempts can go on.
func (f *callFinder) windowOf(source sourceCall) time.Duration {
	window := f.policy.Actions.LaunchMargin
	if source.Retry != nil {
		window += source.Retry.Schedule.Over(f.policy.Retry).Overhead()
	}
	return window
}

// fromSteps makes a call of each step entry of a long call, with its retries.
func (f *callFinder) fromSteps() (calls []call) {
	if len(f.source) == 0 {
		return nil
	}
	type attemptsKey struct {
		step   definition.Step
		thread string
		block  int64
	}
	failed := map[attemptsKey]int{}
	for i := range f.steps {
		step := &f.steps[i]
		sources, block := f.sourcesOf(step)
		if len(sources) == 0 {
			continue
		}
		key := attemptsKey{step: step.place(), thread: step.Thread, block: block.ID}
		at, isRetry := failed[key]
		if !isRetry {
			at = len(calls)
			calls = append(calls, f.newTimedCall(step, sources))
		}
		delete(failed, key)
		c := &calls[at]
		f.addAttempt(c, step)
		if step.State == StepFailed && c.retried {
			failed[key] = at
			c.awaitRetry(block, f.run)
		}
	}
	return calls
}

// sourcesOf returns the calls that an entry may stand for, and the try block
// around it, which is empty if there is none.
func (f *callFinder) sourcesOf(step *Step) (sources []sourceCall, block Step) {
	d := f.run.Source.Definition
	if step.Kind != CallStep || len(d.Find(step.place())) == 0 {
		return nil, Step{}
	}
	var callers []definition.Step
	var blocks []*Step
	for _, above := range f.steps.ancestors(step) {
		callers = append(callers, above.place())
		if above.Kind == RetryBlock {
			blocks = append(blocks, above)
		}
	}
	found := d.Find(step.place(), callers...)
	for _, source := range f.source {
		if slices.Contains(found, source.Call) {
			sources = append(sources, source)
		}
	}
	if len(blocks) > 0 {
		block = *blocks[0]
	}
	return sources, block
}

func (f *callFinder) newTimedCall(step *Step, sources []sourceCall) call {
	return call{
		run:     f.run.ID,
		job:     noJob,
		target:  f.targetOf(sources...),
		from:    step.Created,
		timed:   true,
		window:  f.windowOf(sources[0]),
		retried: sources[0].Retry != nil,
		entry:   step.ID,
	}
}

// addAttempt makes a step entry the call's latest attempt.
func (f *callFinder) addAttempt(c *call, step *Step) {
	c.lastAttempt, c.state, c.exception = step.Created, step.State, step.Exception
	c.until = step.Updated
	if step.State == StepInProgress {
		c.until = f.runEnd()
	}
	if step.State == StepInProgress && f.run.Over() {
		c.state = StepCancelled
	}
	// A connector also raises such errors later, while it polls.
	c.rejected = wasRejected(step.Exception) && step.Updated.Sub(step.Created) < c.window
	if c.hasResource() {
		c.mentioned += " " + resourcesNamedIn(c.provider, step.Exception)
	}
}

// awaitRetry keeps a failed call open while its try block goes on.
func (c *call) awaitRetry(block Step, run *Run) {
	if block.State == StepInProgress && !run.Over() && c.rejected {
		c.state, c.until, c.rejected = StepInProgress, time.Time{}, false
	}
}

// runEnd is zero while the run goes on.
func (f *callFinder) runEnd() time.Time {
	if f.run.Over() {
		return f.run.Latest()
	}
	return time.Time{}
}

// takeStepOf removes the calls that a logged job's entries stand around, and
// returns the one that started its work, or nil.
func (f *callFinder) takeStepOf(job *draft, calls []call) (own *call, rest []call) {
	for _, c := range calls {
		refusedAgain := own != nil && own.rejected && c.step == own.step
		if f.isStepOf(job, &c) && (own == nil || refusedAgain) {
			own = &c
			continue
		}
		rest = append(rest, c)
	}
	return own, rest
}

func (f *callFinder) isStepOf(job *draft, c *call) bool {
	during := !c.from.Before(job.Start.Add(-clockSlack)) && (job.State == JobRunning || !c.from.After(job.End()))
	if !during || c.provider == definition.HTTP {
		return false
	}
	if c.callee == job.Name {
		return true
	}
	// A workflow may log a job under a name of its own.
	soonAfter := c.from.Sub(job.Start) <= LaunchWindow(f.policy, f.run, &job.Job)
	return soonAfter && !f.isKnownJob(c.callee) && !f.sourceCalls(job.Name)
}

// isKnownJob reports whether the log or the policy has a job of a name.
func (f *callFinder) isKnownJob(name string) bool {
	logged := slices.ContainsFunc(f.logged, func(d draft) bool { return d.Name == name })
	return logged || f.pipeline.StageAfter(-1, name) >= 0
}

func (f *callFinder) sourceCalls(name string) bool {
	return slices.ContainsFunc(f.source, func(c sourceCall) bool { return c.work.Name == name })
}

// stepStates gives the end of a step that a logged end tells of.
var stepStates = map[JobState]StepState{
	JobSucceeded: StepSucceeded, JobFailed: StepFailed, JobTimedOut: StepFailed, JobExhausted: StepFailed,
}

// fromLog makes the call of a logged job, with what its step entry adds.
func (f *callFinder) fromLog(index int, step *call) call {
	job := &f.logged[index]
	c := call{run: f.run.ID, timed: true, retried: true}
	if step != nil {
		c = *step
	} else {
		c.target = f.targetOfLogged(job)
	}
	c.job, c.named = index, job.CloudExecution
	c.scene = cmp.Or(job.Scene, f.run.Scene)
	c.window = max(c.window, LaunchWindow(f.policy, f.run, &job.Job))
	c.wait = cmp.Or(c.wait, job.Wait)
	if c.provider == definition.CloudRun {
		c.callee, c.location = cmp.Or(c.callee, job.Name), cmp.Or(c.location, f.run.Location)
	}
	if step == nil {
		c.from = job.Start
		c.rejected = job.State == JobExhausted && job.Duration < c.window && wasRejected(job.Error)
	}
	if job.State != JobRunning && (step == nil || c.until.IsZero()) {
		c.until, c.state, c.exception = job.End(), stepStates[job.State], job.Error
	}
	if job.Error != "" {
		c.mentioned += " " + resourcesNamedIn(c.provider, job.Error)
	}
	return c
}

// targetOfLogged finds a logged job in the source. Without it, the job is taken
// to be the Cloud Run job of its name, unless the policy says that it is a build.
func (f *callFinder) targetOfLogged(job *draft) target {
	isBuild := job.stage != nil && job.stage.CloudBuild
	var named, unclaimed []sourceCall
	for _, source := range f.source {
		switch {
		case source.Provider == definition.HTTP || isBuild && source.Provider != definition.CloudBuild:
		case source.work.Name == job.Name:
			named = append(named, source)
		case !f.isKnownJob(source.work.Name):
			unclaimed = append(unclaimed, source)
		}
	}
	switch {
	case len(named) > 0:
		return f.targetOf(f.callsOfStage(job.stage, named)...)
	case len(unclaimed) == 1 || isBuild && len(unclaimed) > 0:
		return f.targetOf(unclaimed...)
	case isBuild:
		return target{provider: definition.CloudBuild}
	}
	return target{provider: definition.CloudRun, creator: f.run.Source.creator()}
}

// callsOfStage narrows the calls of one job to a stage's own, if the policy has
// a stage for each of them. Both are then in the same order.
func (f *callFinder) callsOfStage(stage *policy.Stage, calls []sourceCall) []sourceCall {
	if stage == nil {
		return calls
	}
	var stages []string
	for _, other := range f.pipeline.Stages {
		if other.Job == stage.Job {
			stages = append(stages, other.Name)
		}
	}
	turn := slices.Index(stages, stage.Name)
	if turn < 0 || len(stages) != len(calls) {
		return calls
	}
	return calls[turn : turn+1]
}

// fromSource adds the calls that the run may have made with no entry to show
// it. The run's span stands for their steps'.
func (f *callFinder) fromSource(known []call) []call {
	if f.run.Start.IsZero() || f.run.Outcome == Skipped || f.steps.upToDate(f.run) {
		return known
	}
	calls := known
	for _, source := range f.reachedCalls() {
		t := f.targetOf(source)
		repeats := source.InLoop || source.InParallel
		if !t.hasResource() || f.isAccountedFor(source, t, known) {
			continue
		}
		calls = append(calls, call{
			run:     f.run.ID,
			job:     noJob,
			target:  t,
			from:    latest(f.run.Start, f.steps.knownUntil()),
			until:   f.runEnd(),
			window:  f.windowOf(source),
			retried: source.Retry != nil,
			repeats: repeats,
		})
	}
	return calls
}

// currentCalls returns the calls whose work an active run is waiting for.
func (f *callFinder) currentCalls() []*definition.Call {
	if f.run.Over() || f.run.Step == "" || len(f.source) == 0 {
		return nil
	}
	return f.run.Source.Definition.Current(definition.Step{Routine: cmp.Or(f.run.Routine, "main"), Name: f.run.Step})
}

// reachedCalls leaves out the calls that an active run has yet to come to.
func (f *callFinder) reachedCalls() []sourceCall {
	current := f.currentCalls()
	for i, source := range slices.Backward(f.source) {
		if slices.Contains(current, source.Call) && !source.InLoop && !source.InParallel {
			return f.source[:i+1]
		}
	}
	return f.source
}

// isAccountedFor reports whether entries tell of a call of the source, or would.
func (f *callFinder) isAccountedFor(source sourceCall, t target, known []call) bool {
	same := func(c call) bool { return c.step == t.step && c.callee == t.callee }
	if len(f.logged) == 0 {
		return !source.InLoop && !source.InParallel && slices.ContainsFunc(known, same)
	}
	// A workflow that logs its jobs will log this one, unless it is of another kind.
	expectedInLog := t.provider == definition.CloudBuild || t.calleeUnknown() || f.isKnownJob(t.callee)
	return expectedInLog || slices.ContainsFunc(known, same) || f.hasUnplacedJob(known)
}

// hasUnplacedJob reports whether a logged job could be any of the source's calls.
func (f *callFinder) hasUnplacedJob(known []call) bool {
	return slices.ContainsFunc(known, func(c call) bool { return c.job != noJob && c.step == definition.Step{} })
}

// addMentions lets the run's result and error name the resources of its calls.
func (f *callFinder) addMentions(calls []call) {
	byProvider := map[Provider]string{}
	for i := range calls {
		c := &calls[i]
		names, known := byProvider[c.provider]
		if !known {
			names = resourcesNamedIn(c.provider, f.run.Result, f.run.ErrorPayload)
			byProvider[c.provider] = names
		}
		if names != "" {
			c.mentioned += " " + names
		}
	}
}
