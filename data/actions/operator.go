// Package actions makes every change to the outside world. Each is first a
// Plan that can be shown, then checked again, journalled, applied and verified.
// The console and the commands share it.
package actions

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"headroom/data"
	"headroom/data/journal"
	"headroom/policy"
)

// Cloud is what actions read and change.
type Cloud interface {
	Now() time.Time
	Workflow(ctx context.Context, ref data.WorkflowRef) (data.Workflow, error)
	Executions(ctx context.Context, ref data.WorkflowRef, query data.ExecutionQuery, each func([]data.Execution)) error
	Execution(ctx context.Context, ref data.WorkflowRef, id string) (data.Execution, error)
	Launch(ctx context.Context, ref data.WorkflowRef, argument data.Argument, labels map[string]string) (data.Execution, error)
	CancelExecution(ctx context.Context, ref data.WorkflowRef, id string) error
	CloudJob(ctx context.Context, location, name string) (data.CloudJob, error)
	SetJobTimeout(ctx context.Context, seen data.CloudJob, timeout time.Duration, override data.JobOverride) error
	CloudExecutions(ctx context.Context, location, job string, since time.Time) ([]data.CloudExecution, error)
	CancelCloudExecution(ctx context.Context, e data.CloudExecution) error
	ReadObject(ctx context.Context, bucket, name string) (data.Object, string, error)
	Objects(ctx context.Context, bucket, prefix string) ([]data.Object, error)
	MoveObject(ctx context.Context, from data.Object, to string) error
	CreateObject(ctx context.Context, bucket, name, body string) error
	HeldPermissions(ctx context.Context, permissions []string) ([]string, error)
	Mirror(ctx context.Context, record data.Record) error
}

// Board is the live board that actions consult and report to.
type Board interface {
	View() data.View
	Observe(data.Execution)
	ObserveRecord(data.Record)
	Refresh()
}

// Operator acts for one person on one project.
type Operator struct {
	Cloud        Cloud
	Board        Board
	Journal      *journal.Journal
	Policy       *policy.Policy
	Project, Who string
	// ReadOnly refuses every action. Plans can still be made.
	ReadOnly bool
}

// Consent is what the operator said to a plan.
type Consent struct {
	// Force passes the checks that the plan showed as Blocked, and no others.
	Force  bool
	Reason string
}

// Result is what came of a plan.
type Result struct {
	Status data.Status
	// Detail says what happened, or why not.
	Detail string
	// ID is the action's id in the journal.
	ID string
	// Launched is the new run's id.
	Launched string
	// Warning tells of a record that could not be written.
	Warning string

	err error
	// record is the journal's latest word on the action.
	record data.Record
}

// OK reports whether the action took effect.
func (r Result) OK() bool { return r.Status == data.StatusLaunched || r.Status == data.StatusDone }

// executionsKept is how long Google keeps an execution that has ended.
const executionsKept = 90 * 24 * time.Hour

const readOnlyReason = "Headroom is read-only (--read-only)"

func refused(why string) Result { return Result{Status: data.StatusRefused, Detail: why} }

// outcomeOf words a write's error. One that is not a rejection may hide success.
func outcomeOf(err error, done string) Result {
	switch {
	case err == nil:
		return Result{Status: data.StatusDone, Detail: done}
	case data.Rejected(err):
		return Result{Status: data.StatusFailed, Detail: data.Explain(err), err: err}
	}
	return Result{Status: data.StatusUncertain, Detail: err.Error() + "; it may have taken effect, so look before you repeat it", err: err}
}

// Apply carries out a plan that the operator has seen. It makes the plan
// afresh first, since a dialog can stay open for long.
func (o *Operator) Apply(ctx context.Context, shown *Plan, consent Consent) Result {
	if o.ReadOnly {
		return refused(readOnlyReason)
	}
	if why := shown.Obstacle(consent.Force); why != "" {
		return refused(why)
	}
	plan := shown.again(ctx)
	if why := plan.surprise(shown); why != "" {
		return refused("since the plan was shown: " + why)
	}
	if ctx.Err() != nil {
		return refused("interrupted before anything was sent")
	}
	record := plan.record
	record.ID, record.Time, record.Who, record.Project = uuid.NewString(), o.Cloud.Now(), o.Who, o.Project
	record.Status, record.Reason, record.Forced = data.StatusIntent, data.Mask(consent.Reason), shown.NeedsForce()
	if err := o.Journal.Append(record, plan.guard); err != nil {
		return refused(err.Error())
	}
	result := plan.apply(ctx, record.ID)
	result.ID = record.ID
	result.record, result.Warning = o.conclude(ctx, record, result)
	return result
}

// conclude journals and mirrors a result, and says what went wrong in that.
func (o *Operator) conclude(ctx context.Context, record data.Record, result Result) (_ data.Record, warning string) {
	record.Step, record.Status, record.Launched, record.Result = record.Step+1, result.Status, result.Launched, data.Mask(result.Detail)
	if record.Status == data.StatusRefused {
		record.Status = data.StatusFailed
	}
	journalErr := o.Journal.Append(record, nil)
	o.Board.ObserveRecord(record)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), o.Policy.Actions.CheckTimeout)
	defer cancel()
	if err := o.Cloud.Mirror(ctx, record); err != nil {
		journalErr = errors.Join(journalErr, fmt.Errorf("colleagues will not see this action: %s", data.Explain(err)))
	}
	if journalErr != nil {
		warning = journalErr.Error()
	}
	return record, warning
}

// Reconcile puts the local journal on the board, looks up the launches whose
// fate it does not know, and returns them: found ones as launched, the others
// as uncertain. It sends none.
func (o *Operator) Reconcile(ctx context.Context) ([]data.Record, error) {
	contents, err := o.Journal.Read()
	var looked []data.Record
	for _, record := range contents.Records {
		age := o.Cloud.Now().Sub(record.Time)
		if age < o.Board.View().Window || record.Until.After(o.Cloud.Now()) {
			o.Board.ObserveRecord(record)
		}
		if !record.Status.Open() || record.ArgumentHash == "" || age > executionsKept {
			continue
		}
		record.Status = data.StatusUncertain
		if e, found := o.lookUp(ctx, data.WorkflowRef{Location: record.Location, Name: record.Workflow}, record.ID); found {
			if !o.ReadOnly {
				o.conclude(ctx, record, Result{Status: data.StatusLaunched, Launched: e.ID, Detail: "found by its label"})
			}
			record.Status, record.Launched = data.StatusLaunched, e.ID
		} else if superseded(record, contents.Records) || age > o.Policy.RunTimeout {
			continue // still looked for, but no longer news
		}
		looked = append(looked, record)
	}
	return looked, err
}

// lookUp finds a launch by its label. Finding nothing proves nothing.
func (o *Operator) lookUp(ctx context.Context, ref data.WorkflowRef, launchID string) (found data.Execution, ok bool) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), o.Policy.Actions.CheckTimeout)
	defer cancel()
	_ = o.Cloud.Executions(ctx, ref, data.ExecutionQuery{Label: data.LabelLaunch, Value: launchID}, func(page []data.Execution) {
		for _, e := range page {
			if e.LaunchID == launchID {
				found, ok = e, true
			}
		}
	})
	return found, ok
}
