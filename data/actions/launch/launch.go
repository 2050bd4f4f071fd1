// Package launch starts a run: a retry, a relaunch with another timeout, or a manual submission.
package launch

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"headroom/data"
	"headroom/data/actions"
	"headroom/data/actions/cancel"
	"headroom/data/actions/launch/edit"
	"headroom/data/actions/launch/internal/draft"
	"headroom/data/actions/launch/internal/duplicate"
	"headroom/data/actions/launch/internal/preflight"
	"headroom/data/actions/launch/internal/survey"
	"headroom/data/actions/override"
	"headroom/data/actions/quarantine"
	"headroom/policy"
)

// Cloud is where a launch is checked and sent.
type Cloud interface {
	preflight.Cloud
	duplicate.Cloud
	actions.ScheduleReader
	RunSchedule(ctx context.Context, s *data.Schedule) error
	Launch(ctx context.Context, ref data.WorkflowRef, argument data.Argument, labels map[string]string) (data.Execution, error)
}

// Request asks for a new run: a retry of Run, an attempt of Schedule, or else a
// manual submission of Argument to Workflow.
type Request struct {
	Run      *data.Run
	Schedule *data.Schedule
	Workflow data.WorkflowRef
	Argument data.Argument
	// Timeout, if set, goes where the pipeline reads it.
	Timeout time.Duration
	// Stage is whose timeout it is; empty is the stage at issue.
	Stage string
	// Reprocess sets the pipeline's force field.
	Reprocess bool
	// CancelFirst stops Run and its jobs before the launch.
	CancelFirst bool
	// Unblock first sets aside a lock whose owner has ended.
	Unblock bool
	// Resume begins at the stage that did not finish.
	Resume bool
	// Once lets Timeout be that of the stage's Cloud Run job, for this launch only.
	Once bool
	// Edit changes the argument. It may be nil.
	Edit *edit.Edit
}

// Launcher plans launches.
type Launcher struct {
	*actions.Operator
	cloud     Cloud
	canceller *cancel.Canceller
	overrider *override.Overrider
	mover     *quarantine.Mover
	mirror    *duplicate.MirrorReader
}

// New returns an operator's Launcher. A launch may first cancel a run, set its lock aside, or override a job's timeout.
func New(o *actions.Operator, cloud Cloud, canceller *cancel.Canceller, overrider *override.Overrider, mover *quarantine.Mover) *Launcher {
	mirror := duplicate.NewMirrorReader(o, cloud)
	return &Launcher{Operator: o, cloud: cloud, canceller: canceller, overrider: overrider, mover: mover, mirror: mirror}
}

// Plan plans a retry, a relaunch with another timeout, or a manual submission.
func (l *Launcher) Plan(ctx context.Context, request Request) *actions.Plan {
	return (&group{Launcher: l}).plan(ctx, request)
}

// ForBatch returns Plan for the members of one batch.
func (l *Launcher) ForBatch() func(context.Context, Request) *actions.Plan {
	return (&group{Launcher: l, isBatch: true}).plan
}

// IsMistyped reports whether a plan is refused, or blocked by an edit of its argument. No move to quarantine would help it.
func IsMistyped(plan *actions.Plan) bool {
	return plan.Has(actions.Refused) || slices.ContainsFunc(plan.Checks, func(c actions.Check) bool {
		return c.Name == preflight.BucketCheck && c.Verdict == actions.Blocked
	})
}

// group is the plans of one launch or one batch, which share what they have looked up.
type group struct {
	*Launcher
	isBatch   bool
	surveys   survey.Cache
	logAccess duplicate.LogAccess
}

// launching is a launch that is being planned, and then sent.
type launching struct {
	*draft.Draft
	group   *group
	request Request
	guard   *duplicate.Guard
	// lease overrides the job's timeout before the launch. It may be nil.
	lease *override.Lease
	// schedule is the request's, read afresh. It may be nil.
	schedule *data.Schedule
}

// plan takes the run from the API, since Logging may have cut its argument.
func (g *group) plan(ctx context.Context, request Request) *actions.Plan {
	if request.Run == nil {
		return g.planWith(ctx, request, nil, nil)
	}
	return g.Runs().PlanCurrent(ctx, request.Run, func(run *data.Run, err error) *actions.Plan { return g.planWith(ctx, request, run, err) })
}

// planWith is given the request's run as it is now, or why that could not be read.
func (g *group) planWith(ctx context.Context, request Request, current *data.Run, readErr error) *actions.Plan {
	l := &launching{group: g, request: request, Draft: &draft.Draft{
		Operator: g.Operator, Run: request.Run, Workflow: request.Workflow, Argument: request.Argument,
		Timeout: request.Timeout, CancelFirst: request.CancelFirst, Unblock: request.Unblock && request.Run != nil,
		InBatch: g.isBatch, Surveys: &g.surveys,
	}}
	again := func(ctx context.Context) *actions.Plan { return g.plan(ctx, request) }
	switch {
	case request.Schedule != nil:
		l.Plan = l.NewPlan("Run now", "Run a schedule now", data.ActionSubmit, again)
		if why := l.takeSchedule(ctx); why != "" {
			return l.Plan.Refuse("schedule", why)
		}
	case l.Run == nil:
		l.Plan = l.NewPlan("Launch", "Submit a new run", data.ActionSubmit, again)
	case l.Timeout > 0:
		title := "Relaunch with a timeout of " + policy.FormatDuration(l.Timeout)
		l.Plan = l.NewPlan("Relaunch", title, data.ActionOverride, again)
	default:
		l.Plan = l.NewPlan("Retry", "Retry a run", data.ActionRetry, again)
	}
	if current != nil {
		l.takeRun(current)
	}
	if readErr != nil {
		l.Plan.RunUnread = !data.Rejected(readErr) || data.IsFault(readErr, data.Throttled)
		return l.Plan.Refuse("argument", "the run's argument cannot be read: "+data.Explain(readErr))
	}
	editErr := l.applyEdit()
	subject := l.Argument.Subject(l.Policy, l.Workflow.Name, "")
	switch {
	case l.Run == nil:
		l.Subject = subject
		l.Plan.AboutPipeline(l.Workflow, subject)
	case l.changeOf(subject) != "":
		return l.planOtherSubject(ctx, l.changeOf(subject))
	}
	if editErr != nil {
		return l.Plan.Refuse("argument", editErr.Error())
	}
	l.Pipeline, _ = l.Policy.Pipeline(l.Workflow.Name)
	if why := l.editArgument(ctx); why != "" {
		return l.Plan.Refuse("argument", why)
	}
	l.Plan.Record.ArgumentHash, l.Plan.Record.ValueHash = l.Argument.Hash(), l.Argument.Canonical().Hash()
	l.guard = duplicate.NewGuard(l.Draft, g.cloud, g.canceller, g.mirror, &g.logAccess)
	l.Plan.Checks = append(l.Plan.Checks, preflight.Run(ctx, l.Draft, g.cloud, l.guard.Checks())...)
	if l.lease != nil {
		l.Plan.Checks = append(l.Plan.Checks, l.lease.Plan.Checks...)
		leased := l.Stage.Job + " at " + policy.FormatDuration(l.Timeout) + ", once"
		l.Plan.Record.Change = strings.TrimPrefix(l.Plan.Record.Change+"; "+leased, "; ")
	}
	if l.CancelFirst {
		l.Plan.Verb = "Stop and relaunch"
		l.Plan.Basis[actions.WhatIsStopped] = "the run" + cancel.AndJobs(l.guard.Stopping())
		l.Plan.AddFact("First", "cancel the run"+cancel.AndJobs(l.guard.Stopping())+", whose progress is lost")
	}
	for _, lock := range l.Locks {
		l.Plan.AddFact("Unblock", "move "+lock.Stored.URL()+" to quarantine before the launch")
	}
	if len(l.Locks) > 0 {
		l.Plan.Record.Change = strings.TrimPrefix(l.Plan.Record.Change+"; unblock first", "; ")
	}
	l.Plan.OnApply(l.send)
	return l.Plan
}

func (l *launching) applyEdit() error {
	l.Unedited = l.Argument
	if l.request.Edit == nil {
		return nil
	}
	edited, err := l.request.Edit.Apply(l.Argument)
	l.Plan.Diff = edit.Differences(l.Argument, edited)
	l.Argument = edited
	return err
}

// changeOf names what the edit has changed of the subject, or is empty.
func (l *launching) changeOf(subject data.Subject) string {
	before := l.Unedited.Subject(l.Policy, l.Workflow.Name, "")
	switch {
	case data.Differ(before.Label, subject.Label):
		return before.Name
	case data.Differ(before.Scene, subject.Scene):
		return data.SceneName
	}
	return ""
}

// planOtherSubject plans an edit that names another subject as a new run. As a retry,
// its success would show a failure as recovered whose work was never done.
func (l *launching) planOtherSubject(ctx context.Context, name string) *actions.Plan {
	why := fmt.Sprintf("the %s changes, so this is a new run, and %s is not retried", name, l.Run.ShortID())
	switch {
	case l.CancelFirst:
		return l.Plan.Refuse("argument", why+": cancel it by itself")
	case l.request.Resume:
		return l.Plan.Refuse("argument", why+": it has no finished stage to pass over")
	case l.InBatch:
		return l.Plan.Refuse("argument", why+"; a batch only retries")
	}
	request := l.request
	request.Run, request.CancelFirst = nil, false
	request.Workflow, request.Argument = l.Workflow, l.Unedited
	plan := l.group.plan(ctx, request)
	plan.Checks = append(plan.Checks, actions.RiskWarning("argument", why))
	plan.Again = l.Plan.Again
	return plan
}

func (l *launching) takeRun(fresh *data.Run) {
	l.Run = fresh
	l.Workflow = fresh.Ref()
	l.Argument = data.Argument(fresh.Argument)
	l.Subject = fresh.Subject()
	l.CancelFirst = l.CancelFirst && fresh.State.UnderWay()
	l.About(l.Plan, fresh)
	l.Plan.Basis["the run's state"] = string(fresh.State)
	l.Plan.Expect.Stage = stageToReach(fresh)
}

func stageToReach(run *data.Run) string {
	if job := run.BrokenJob(); job != nil {
		return job.Stage
	}
	return ""
}

// editArgument makes the requested changes, or says why it cannot.
func (l *launching) editArgument(ctx context.Context) (refusal string) {
	if l.Run == nil && (l.Argument == "" || !l.Argument.Valid()) {
		return "the argument is not valid JSON"
	}
	var changes []string
	if l.schedule != nil {
		changes = append(changes, "through its schedule "+l.schedule.Name)
	}
	if len(l.Plan.Diff) > 0 {
		changes = append(changes, edit.Summary(l.Plan.Diff))
	}
	set := func(path, literal string) {
		old := cmp.Or(l.Argument.Get(path), "unset")
		changed, err := l.Argument.With(path, literal)
		if err != nil {
			refusal = err.Error()
		}
		l.Argument = changed
		changes = append(changes, fmt.Sprintf("%s: %s → %s", path, old, literal))
	}
	if l.Timeout > 0 {
		if why := l.placeTimeout(ctx); why != "" {
			return why
		}
	}
	if l.Field != "" {
		set(l.Field, strconv.Itoa(int(l.Timeout.Seconds())))
		l.Plan.Expect = actions.Expectation{Stage: l.Stage.Name, Timeout: l.Timeout, SetsWait: l.Stage.FieldSetsWait}
	}
	if l.request.Resume && l.Run != nil {
		if why := l.placeResume(set); why != "" {
			return why
		}
	}
	if l.request.Reprocess && l.Pipeline.ForceField == "" {
		return l.Workflow.Name + " has no field that forces it to reprocess: use unblock"
	}
	if l.request.Reprocess {
		set(l.Pipeline.ForceField, "true")
	}
	l.Plan.Record.Change = strings.Join(changes, "; ")
	switch {
	case l.Run == nil:
		l.Plan.AddFact("Argument", string(l.Argument))
	case len(changes) == 0:
		l.Plan.AddFact("Argument", "replayed exactly")
	default:
		l.Plan.AddFact("Argument", l.Plan.Record.Change+"; the rest is replayed exactly")
	}
	return refusal
}

// ArgumentOf reads a run's argument from the API, since Logging may have cut it.
func (l *Launcher) ArgumentOf(ctx context.Context, run *data.Run) (data.Argument, error) {
	fresh, err := l.Runs().Current(ctx, run)
	return data.Argument(fresh.Argument), err
}
