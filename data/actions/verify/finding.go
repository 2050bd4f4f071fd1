package verify

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"headroom/data"
	"headroom/data/actions"
	"headroom/data/diagnose"
	"headroom/data/match"
	"headroom/data/provider/registry"
	"headroom/policy"
)

// IgnoredPrefix begins the result of a launch whose timeout did not take effect.
const IgnoredPrefix = "override ignored: "

// FailedPrefix comes before the reason in the result of a launch whose run failed.
func FailedPrefix(run *data.Run) string { return run.ShortID() + " failed: " }

// followed is a launched run, as the board shows it now.
type followed struct {
	run    *data.Run
	expect actions.Expectation
	// settled is set once the run has ended and its entries have had time to come.
	settled bool
}

// examine says what became of a launch, and false while that is not yet known.
func (v *Verifier) examine(ctx context.Context, f followed) (Verification, bool) {
	repeated := slices.IndexFunc(f.run.Jobs, func(job data.Job) bool { return slices.Contains(f.expect.Skipped, job.Stage) })
	switch {
	case repeated >= 0:
		detail := fmt.Sprintf("resume ignored: %s runs the finished stage %s again", f.run.ShortID(), f.run.Jobs[repeated].Stage)
		return Verification{Outcome: Ignored, Detail: detail, StopsBatch: true}, true
	case f.failed():
		return failedVerification(f.run), true
	case f.run.Outcome == data.Skipped:
		detail := fmt.Sprintf("%s skipped: %s", f.run.ShortID(), diagnose.ParseFailure(f.run.Result).Message)
		return Verification{Outcome: Skipped, Detail: detail}, true
	case f.run.Over() && !f.settled:
		return Verification{}, false
	}
	start := v.findStart(ctx, f)
	if ctx.Err() != nil || !start.proven && !f.settled {
		return Verification{}, false
	}
	found := f.conclusion(start)
	switch skipped := strings.Join(f.expect.Skipped, ", "); {
	case skipped == "" || found.Outcome == Ignored:
	case f.expect.StartsAlike && !f.run.Over() && len(f.run.Jobs) < 2:
		found.Detail += "; the first stage has the same job, so it is not known yet whether it resumed"
		found.Outcome = Unconfirmed
	case start.job != nil:
		found.Detail += ", and did not run " + skipped + " again"
	default:
		found.Outcome, found.Detail = Unconfirmed, found.Detail+"; none of its jobs was seen, so it is not known whether it resumed"
	}
	return found, true
}

func (f followed) failed() bool {
	if f.expect.Leased { // a run may go on after a broken job, and still need its override
		reached := slices.ContainsFunc(f.run.Jobs, func(job data.Job) bool {
			return job.Stage == f.expect.Stage && job.State != data.JobExhausted
		})
		return f.settled && !reached && (f.run.Broken() || f.run.Outcome == data.Cancelled)
	}
	if f.run.BrokenJob() != nil {
		return true
	}
	return f.settled && (f.run.Broken() || f.run.Outcome == data.Cancelled)
}

func failedVerification(run *data.Run) Verification {
	failure, job := diagnose.FailureOf(run, nil), run.BrokenJob()
	return Verification{
		Outcome:        Failed,
		Detail:         FailedPrefix(run) + failure.Message,
		evidence:       EvidenceOf(run),
		ProviderFailed: failure.Category == policy.Retryable || job != nil && job.State == data.JobExhausted,
		StopsBatch:     failure.StopsBatch(),
		provisional:    failure.Vague && failure.Code != 0 && (!run.Over() || ownWordIsUnread(run)),
	}
}

// ownWordIsUnread reports whether only the log has told of a run's end, without its result or its error.
func ownWordIsUnread(run *data.Run) bool {
	return run.Unverified || run.State == data.StateFailed && run.ErrorPayload == ""
}

// jobStart is what is known of the start of the expected job.
type jobStart struct {
	job       *data.Job
	execution *data.Resource
	proven    bool
}

func (v *Verifier) findStart(ctx context.Context, f followed) jobStart {
	job, onBoard := v.expectedJob(f)
	if job == nil {
		return jobStart{}
	}
	start := jobStart{job: job}
	if r := job.Resource; f.expect.Leased && r != nil { // it may be in another location
		start.execution, start.proven = r, true
		return start
	}
	candidates, err := v.cloud.Resources(ctx, data.ResourceQuery{
		Provider: registry.Logged, Location: f.run.Location, Callee: job.Name, Since: job.Start.Add(-v.Policy.Refresh.Overlap),
	})
	matches, sure := match.ResourcesOf(v.Board.View().Snapshot, f.run, job, candidates)
	if sure && (onBoard || f.run.Subject().Scene != "") {
		start.execution, start.proven = &matches[0], true
		return start
	}
	// A start event comes before the first attempt, so it proves a start only in
	// time, and not against Cloud Run's word: the exhaustion's entry may be late.
	contradicted := err == nil && len(candidates) == 0 && v.isCloudRunJob(f.run.Location, job.Name)
	outlastedRetries := job.Elapsed(v.Now()) > data.LaunchWindow(v.Policy, f.run, job.Stage)
	ran := job.State != data.JobRunning && job.State != data.JobExhausted
	start.proven = onBoard && (ran || job.State == data.JobRunning && outlastedRetries && !contradicted)
	return start
}

// HasStarted reports whether a run is known to have started the job that is expected of it.
func (v *Verifier) HasStarted(ctx context.Context, run *data.Run, expect actions.Expectation) bool {
	return v.findStart(ctx, followed{run: run, expect: expect}).proven
}

// expectedJob returns the job that the run should reach. With no entry of it
// yet, a first stage can still be looked for in Cloud Run.
func (v *Verifier) expectedJob(f followed) (job *data.Job, onBoard bool) {
	for i := range f.run.Jobs {
		if f.expect.Stage == "" || f.run.Jobs[i].Stage == f.expect.Stage {
			return &f.run.Jobs[i], true
		}
	}
	pipeline, _ := v.Policy.Pipeline(f.run.Workflow)
	stage := pipeline.Stage(f.expect.Stage)
	if stage == nil || stage != &pipeline.Stages[0] || f.run.Start.IsZero() {
		return nil, false
	}
	return data.NewJob(data.JobFacts{Name: stage.Job, Stage: stage.Name}, data.JobCourse{Start: f.run.Start}), false
}

func (v *Verifier) isCloudRunJob(location, name string) bool {
	_, defined := v.Board.View().CloudJob(location, name)
	return defined
}

// conclusion words a launch that got through. Only the Cloud Run execution's
// own timeout confirms an override.
func (f followed) conclusion(start jobStart) Verification {
	id, want := f.run.ShortID(), f.expect.Timeout
	wanted := policy.FormatDuration(want)
	switch {
	case want == 0 && f.run.Over():
		return Verification{Outcome: Started, Detail: fmt.Sprintf("%s ran: %s", id, f.run.Outcome)}
	case want == 0:
		return Verification{Outcome: Started, Detail: fmt.Sprintf("%s started %s", id, start.job.Name)}
	case f.expect.SetsWait:
	case start.execution != nil && f.expect.Leased && start.execution.Timeout > want:
		return Verification{Outcome: Confirmed, Detail: fmt.Sprintf(
			"%s started with %s from another override, as Cloud Run confirms",
			id, policy.FormatDuration(start.execution.Timeout))}
	case start.execution != nil && start.execution.Timeout == want:
		return Verification{Outcome: Confirmed, Detail: fmt.Sprintf(
			"%s started with the new timeout of %s, as Cloud Run confirms", id, wanted)}
	case start.execution != nil:
		return Verification{Outcome: Ignored, Detail: IgnoredPrefix + fmt.Sprintf(
			"%s started, but Cloud Run gave %s %s, not %s",
			id, start.job.Name, policy.FormatDuration(start.execution.Timeout), wanted)}
	case f.expect.Leased: // the workflow logs its own value, not the job's
	case start.job != nil && start.job.Logged > 0 && start.job.Logged != want:
		return Verification{Outcome: Ignored, Detail: IgnoredPrefix + fmt.Sprintf(
			"%s started with %s, not %s", id, policy.FormatDuration(start.job.Logged), wanted)}
	}
	return Verification{Outcome: Unconfirmed, Detail: fmt.Sprintf(
		"%s started; the timeout of %s is requested, unconfirmed", id, wanted)}
}

// EvidenceOf measures the texts that say why a run failed. It grows with each
// further source, and when a whole error replaces one that Logging has cut.
func EvidenceOf(run *data.Run) int {
	size := len(run.ErrorPayload) + len(run.ErrorContext) + len(run.Result)
	if job := run.BrokenJob(); job != nil {
		size += len(job.Name) + len(job.Error)
		if job.Resource != nil {
			size += len(job.Resource.Message) + len(job.Resource.LastFailure)
		}
	}
	return size
}
