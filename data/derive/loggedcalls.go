package derive

import (
	"cmp"
	"slices"

	"headroom/data"
	"headroom/data/definition"
	"headroom/data/provider/registry"
	"headroom/policy"
)

// takeStepOf removes the calls that a logged job's entries stand around, and
// returns the one that started its work, or nil.
func (f *callFinder) takeStepOf(job *draft, calls []data.Call) (own *data.Call, rest []data.Call) {
	for _, c := range calls {
		refusedAgain := own != nil && own.Rejected && c.Step == own.Step
		if f.isStepOf(job, &c) && (own == nil || refusedAgain) {
			own = &c
			continue
		}
		rest = append(rest, c)
	}
	return own, rest
}

func (f *callFinder) isStepOf(job *draft, c *data.Call) bool {
	during := !c.From.Before(job.Start.Add(-data.ClockSlack)) && (job.State == data.JobRunning || !c.From.After(job.End()))
	if !during || c.Brief {
		return false
	}
	if c.Callee == job.Name {
		return true
	}
	// A workflow may log a job under a name of its own.
	soonAfter := c.From.Sub(job.Start) <= data.LaunchWindow(f.policy, f.run, job.Stage)
	return soonAfter && !f.isKnownJob(c.Callee) && !f.sourceCalls(job.Name)
}

// isKnownJob reports whether the log or the policy has a job of a name.
func (f *callFinder) isKnownJob(name string) bool {
	logged := slices.ContainsFunc(f.logged, func(d draft) bool { return d.Name == name })
	return logged || f.pipeline.StageAfter(-1, name) >= 0
}

func (f *callFinder) sourceCalls(name string) bool {
	return slices.ContainsFunc(f.source, func(c data.SourceCall) bool { return c.Work.Name == name })
}

// stepStates gives the end of a step that a logged end tells of.
var stepStates = map[data.JobState]data.StepState{
	data.JobSucceeded: data.StepSucceeded, data.JobFailed: data.StepFailed, data.JobTimedOut: data.StepFailed, data.JobExhausted: data.StepFailed,
}

// fromLog makes the call of a logged job, with what its step entry adds.
func (f *callFinder) fromLog(index int, step *data.Call) data.Call {
	job := &f.logged[index]
	c := data.Call{Run: f.run.ID, Timed: true, Retried: true, RetriedOnTimeout: true}
	if step != nil {
		c = *step
	} else {
		c.Target = f.targetOfLogged(job)
		c.RunMovedOn = job.State == data.JobRunning && f.hasMovedOnFromStep(c.KnownStep(), c.Step.Routine)
	}
	c.Job, c.Named = index, job.CloudExecution
	c.Scene = cmp.Or(job.Scene, f.run.Subject().Scene)
	c.Window = max(c.Window, data.LaunchWindow(f.policy, f.run, job.Stage))
	c.Wait = cmp.Or(c.Wait, job.Wait)
	if c.Provider.Has(definition.DefinesJobs) {
		c.Callee = cmp.Or(c.Callee, job.Name)
	}
	if c.Provider.Has(definition.DefinesJobs) && c.Step.Name == "" { // a source that is read may choose another region
		c.Location = f.run.Location
	}
	if step == nil {
		c.From, c.FirstAttempt = job.Start, job.Start
		c.Rejected = job.State == data.JobExhausted && job.Duration < c.Window && wasRejected(job.Error)
	}
	if job.State != data.JobRunning && (step == nil || c.Until.IsZero()) {
		c.Until, c.State, c.Exception = job.End(), stepStates[job.State], job.Error
		c.WaitRanOut = waitEnded(c.Exception)
	}
	if job.Error != "" {
		c.Mentioned += " " + resourcesNamedIn(c.Provider, job.Error)
	}
	return c
}

func (f *callFinder) hasMovedOnFromStep(name, routine string) bool {
	isOther := func(c data.SourceCall) bool { return c.Step != definition.Step{Routine: routine, Name: name} }
	calls := slices.DeleteFunc(slices.Clone(f.source), isOther)
	return len(calls) > 0 && f.hasMovedOnFrom(calls...)
}

// targetOfLogged finds a logged job in the source. Without it, the job is taken
// to be the Cloud Run job of its name, unless the policy says that it is a build.
func (f *callFinder) targetOfLogged(job *draft) data.Target {
	isBuild := job.stage != nil && job.stage.CloudBuild
	named, unclaimed := make([]data.SourceCall, 0, 2), make([]data.SourceCall, 0, 2) // so few stay off the heap
	for _, source := range f.source {
		switch {
		case source.Brief || isBuild && !source.Provider.Serves(job.stage):
		case source.Work.Name == job.Name:
			named = append(named, source)
		case !f.isKnownJob(source.Work.Name):
			unclaimed = append(unclaimed, source)
		}
	}
	switch {
	case len(named) > 0:
		return f.targetOf(f.callsOfStage(job.stage, named)...)
	case len(unclaimed) == 1 || isBuild && len(unclaimed) > 0:
		return f.targetOf(unclaimed...)
	case isBuild:
		return data.Target{Provider: registry.OfStage(job.stage)}
	}
	return data.Target{Provider: registry.Logged, Creator: f.run.Source.Creator()}
}

// callsOfStage narrows the calls of one job to a stage's own, if the policy has
// a stage for each of them. Both are then in the same order.
func (f *callFinder) callsOfStage(stage *policy.Stage, calls []data.SourceCall) []data.SourceCall {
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
