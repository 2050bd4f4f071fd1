package data

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"headroom/policy"
)

// TaskLimit is Cloud Run's limit on a task.
type TaskLimit struct {
	// Timeout applies to each attempt.
	Timeout time.Duration
	Retries int
}

// Total is the limit over all attempts.
func (l TaskLimit) Total() time.Duration { return l.Timeout * time.Duration(l.Retries+1) }

// CloudJob is a Cloud Run job's definition.
type CloudJob struct {
	Name, Location string
	TaskLimit
	Updated  time.Time
	Override JobOverride
	GPU      bool
	// ServiceAccount is empty if the job runs as the project's default account.
	ServiceAccount string
	// Reconciling is set while Cloud Run applies the latest change, and Failure
	// says why it could not.
	Reconciling bool
	Failure     string
}

// JobOverride is an operator's change to a job's timeout, as kept on the job.
type JobOverride struct {
	Original, Timeout time.Duration
	// Since is the first change, and Changed the latest.
	Since, Changed time.Time
	By             string
}

// Overridden reports whether an override stands. A redeploy ends one.
func (j CloudJob) Overridden() bool {
	return j.Override.Original > 0 && j.Override.Timeout == j.Timeout
}

// CloudJob returns the Cloud Run job of a name in a location. Another location
// can have a different job of the same name.
func (s *Snapshot) CloudJob(location, name string) (CloudJob, bool) {
	for _, job := range s.CloudJobs {
		if job.Location == location && job.Name == name {
			return job, true
		}
	}
	return CloudJob{}, false
}

// CloudExecution is one execution of a Cloud Run job.
type CloudExecution struct {
	Name, Job, Location, Scene string
	Created                    time.Time
	TaskLimit
	Running bool
	// Overridden is set if the execution got its timeout from a standing override.
	Overridden bool
}

// MatchCloudExecutions returns the executions in a run's location that may be a
// job's: the one it names, else those of its job and scene that were created
// while it was being started. More than one is ambiguous.
func MatchCloudExecutions(p *policy.Policy, run *Run, job *Job, candidates []CloudExecution) []CloudExecution {
	from, until := job.Start.Add(-time.Second), job.Start.Add(LaunchWindow(p, run, job))
	if job.State != JobRunning && job.End().Before(until) {
		until = job.End()
	}
	mayBeIts := func(e CloudExecution) bool {
		if e.Location != "" && e.Location != run.Location {
			return false
		}
		if job.CloudExecution != "" {
			return e.Name == job.CloudExecution
		}
		return e.key() == executionKeyOf(run, job) && !e.Created.Before(from) && !e.Created.After(until)
	}
	var matches []CloudExecution
	for _, e := range candidates {
		if mayBeIts(e) {
			matches = append(matches, e)
		}
	}
	return matches
}

func (e CloudExecution) key() executionKey {
	return executionKey{job: e.Job, scene: e.Scene}
}

// RetryPolicy returns the backoff between the attempts to start a job.
func RetryPolicy(p *policy.Policy, run *Run, job *Job) policy.Retry {
	pipeline, _ := p.Pipeline(run.Workflow)
	return p.RetryFor(pipeline, pipeline.Stage(job.Stage), Argument(run.Argument).Option("bundle_tier"))
}

// LaunchWindow is how long after its start event the attempts to start a job may go on.
func LaunchWindow(p *policy.Policy, run *Run, job *Job) time.Duration {
	return RetryPolicy(p, run, job).Overhead() + p.Actions.LaunchMargin
}

// cloudRun is what the store knows of Cloud Run.
type cloudRun struct {
	policy     *policy.Policy
	jobs       map[jobKey]CloudJob
	executions map[executionKey][]CloudExecution
}

type (
	jobKey       struct{ location, name string }
	executionKey struct{ job, scene string }
)

func jobKeyOf(run *Run, job *Job) jobKey { return jobKey{location: run.Location, name: job.Name} }

func executionKeyOf(run *Run, job *Job) executionKey {
	return executionKey{job: job.Name, scene: cmp.Or(job.Scene, run.Scene)}
}

func newCloudRun(p *policy.Policy) cloudRun {
	return cloudRun{policy: p, jobs: map[jobKey]CloudJob{}, executions: map[executionKey][]CloudExecution{}}
}

// SetCloudJobs replaces the Cloud Run jobs of a location.
func (s *Store) SetCloudJobs(location string, jobs []CloudJob) {
	old := maps.Clone(s.cloud.jobs)
	maps.DeleteFunc(s.cloud.jobs, func(key jobKey, _ CloudJob) bool { return key.location == location })
	for _, job := range jobs {
		s.cloud.jobs[jobKey{location: location, name: job.Name}] = job
	}
	if !maps.Equal(old, s.cloud.jobs) {
		s.asideDirty = true
		s.rejudge(func(run *Run, job *Job) bool {
			key := jobKeyOf(run, job)
			return old[key] != s.cloud.jobs[key]
		})
	}
}

// AddCloudExecutions takes Cloud Run executions, for the limits that they got.
func (s *Store) AddCloudExecutions(executions []CloudExecution) {
	added := map[executionKey]bool{}
	for _, e := range executions {
		key := e.key()
		known := slices.ContainsFunc(s.cloud.executions[key], func(old CloudExecution) bool {
			return old.Location == e.Location && old.Name == e.Name
		})
		if !known {
			s.cloud.executions[key] = append(s.cloud.executions[key], e)
			added[key] = true
		}
	}
	if len(added) > 0 {
		s.rejudge(func(run *Run, job *Job) bool { return added[executionKeyOf(run, job)] })
	}
}

func (s *Store) rejudge(affected func(*Run, *Job) bool) {
	for _, held := range s.runs {
		for i := range held.run.Jobs {
			if !held.changed && affected(held.run, &held.run.Jobs[i]) {
				s.edit(held)
			}
		}
	}
}

func (c *cloudRun) list() []CloudJob {
	return slices.SortedFunc(maps.Values(c.jobs), func(a, b CloudJob) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Location, b.Location))
	})
}

// prune drops the executions from before both the cutoff and the oldest run,
// and the oldest of any beyond the policy's limit.
func (c *cloudRun) prune(cutoff time.Time, board *Snapshot) {
	if len(c.executions) == 0 || board.Len() == 0 {
		return
	}
	cutoff = cutoff.Add(-c.policy.SoftTimeout) // a run that straddles it may yet be listed
	for run := range board.All() {
		if !run.Ticking() && run.Began().Before(cutoff) {
			cutoff = run.Began()
		}
	}
	var created []time.Time
	for _, list := range c.executions {
		for _, e := range list {
			created = append(created, e.Created)
		}
	}
	slices.SortFunc(created, time.Time.Compare)
	if extra := len(created) - c.policy.Refresh.CloudRunLimit; extra > 0 && created[extra].After(cutoff) {
		cutoff = created[extra]
	}
	ticking := map[string]bool{}
	for _, run := range board.Ticking {
		ticking[run.Scene] = true
	}
	for key, list := range c.executions {
		if ticking[key.scene] {
			continue
		}
		list = slices.DeleteFunc(list, func(e CloudExecution) bool { return e.Created.Before(cutoff) })
		if len(list) == 0 {
			delete(c.executions, key)
		} else {
			c.executions[key] = list
		}
	}
}

// executionOf returns a job's Cloud Run execution, if exactly one may be its.
func (c *cloudRun) executionOf(run *Run, job *Job) (CloudExecution, bool) {
	candidates := c.executions[executionKeyOf(run, job)]
	if len(candidates) == 0 {
		return CloudExecution{}, false
	}
	matches := MatchCloudExecutions(c.policy, run, job, candidates)
	if len(matches) != 1 {
		return CloudExecution{}, false
	}
	return matches[0], true
}

// limits returns the standing override that applied when a job started, and the
// limit that Cloud Run enforces on it. Its execution knows both exactly; the
// job's definition serves where the execution is not known.
func (c *cloudRun) limits(run *Run, job *Job, stage *policy.Stage) (standing, enforced time.Duration) {
	if len(c.jobs)+len(c.executions) == 0 || stage != nil && stage.CloudBuild {
		return 0, 0
	}
	passesOwn := stage != nil && stage.PassesTimeout
	definition, defined := c.jobs[jobKeyOf(run, job)]
	override := definition.Override
	overrideApplied := definition.Overridden() && !passesOwn && !job.Start.Before(override.Changed)

	if execution, known := c.executionOf(run, job); known {
		job.Launched = true
		saysOverridden := execution.Overridden && !passesOwn
		hasOverridesTimeout := overrideApplied && execution.Timeout == override.Timeout
		if saysOverridden || hasOverridesTimeout {
			standing = execution.Timeout
		}
		return standing, execution.Total()
	}
	switch {
	case !defined || passesOwn || stage == nil:
		return 0, 0
	case overrideApplied:
		return override.Timeout, definition.Total()
	case definition.Overridden():
		definition.Timeout = override.Original
	case job.State != JobRunning && definition.Updated.After(job.Start):
		return 0, 0 // it may have had another limit then
	}
	return 0, definition.Total()
}
