package actions

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"headroom/data"
	"headroom/policy"
)

// blocker is an object that makes a pipeline skip right now.
type blocker struct {
	policy.Blocker
	object data.Object
	// owner is a lock's execution, where the lock says.
	owner string
	until time.Time
}

func (b blocker) String() string {
	switch b.Kind {
	case policy.Lock:
		return fmt.Sprintf("the lock %s is held by %s", b.object.URL(), cmp.Or(data.Short(b.owner), "an unnamed run"))
	case policy.Breaker:
		return fmt.Sprintf("the circuit breaker %s is open until %s", b.object.URL(), b.until.UTC().Format("15:04:05 MST"))
	default:
		return fmt.Sprintf("the marker %s exists", b.object.URL())
	}
}

// blockers returns those of a pipeline's blockers that stand. With an error,
// there may be more.
func (o *Operator) blockers(ctx context.Context, pipeline *policy.Pipeline, argument data.Argument, scene string) (standing []blocker, err error) {
	bucket := argument.Bucket(o.Policy)
	if bucket == "" && len(pipeline.Blockers) > 0 {
		return nil, data.ErrNoBucket
	}
	for _, rule := range pipeline.Blockers {
		b := blocker{Blocker: rule}
		name, failed := argument.Path(rule.Object, scene)
		var body string
		if failed == nil {
			b.object, body, failed = o.Cloud.ReadObject(ctx, bucket, name)
		}
		if failed != nil && !data.IsFault(failed, data.NotFound) && (b.object.Name == "" || rule.Kind != policy.Marker) {
			err = cmp.Or(err, failed)
		}
		if b.object.Name == "" {
			continue
		}
		content := gjson.Parse(body)
		b.owner, b.until = content.Get("execution_id").Str, b.object.Updated.Add(rule.OpenFor)
		if _, id, named := data.ParseName(b.owner); named {
			b.owner = id
		}
		closed := strings.EqualFold(cmp.Or(content.Get("state").Str, content.Get("status").Str), "closed") ||
			content.Get("failure_count").Raw == "0" || rule.OpenFor > 0 && !b.until.After(o.Cloud.Now())
		if rule.Kind != policy.Breaker || !closed {
			standing = append(standing, b)
		}
	}
	return standing, err
}

func (l *launching) checkBlockers(ctx context.Context) (checks []Check, err error) {
	if len(l.pipeline.Blockers) == 0 {
		return nil, nil
	}
	standing, err := l.blockers(ctx, l.pipeline, l.Argument, l.scene)
	for _, b := range standing {
		check := Check{Verdict: Blocked, Way: Unblock, Detail: fmt.Sprintf("the run would skip: %s; unblock sets it aside", b)}
		switch force := l.pipeline.ForceField; {
		case b.Kind == policy.Marker && force != "" && l.Argument.Get(force) == "true":
			continue
		case b.Kind == policy.Marker && force != "":
			check.Way, check.Detail = Reprocess, fmt.Sprintf("the run would skip: %s; %s passes it", b, force)
		case b.Kind == policy.Lock && l.CancelFirst && b.owner == l.Run.ID:
			check.Way, check.Detail = NoWay, fmt.Sprintf("the new run would skip, since a cancelled run leaves its lock %s: cancel, unblock, then retry", b.object.URL())
		case b.Kind == policy.Lock && l.Run != nil && l.Run.State.UnderWay() && b.owner == l.Run.ID:
			check.Way, check.Detail = NoWay, "the new run would skip: "+b.String()
		}
		checks = append(checks, check)
	}
	return orPassed(checks, "no marker, lock or breaker stands in the way"), err
}

// PlanUnblock plans to set aside whatever would make a retry of the run skip.
func (o *Operator) PlanUnblock(ctx context.Context, run *data.Run) *Plan {
	plan := o.newPlan("Set aside", "Unblock a retry", data.ActionUnblock, func(ctx context.Context) *Plan { return o.PlanUnblock(ctx, run) })
	plan.about(run)
	pipeline, _ := o.Policy.Pipeline(run.Workflow)
	standing, err := o.blockers(ctx, pipeline, data.Argument(run.Argument), run.Scene)
	switch {
	case len(standing) == 0 && err != nil:
		return plan.refuse("blockers", data.Explain(err))
	case len(standing) == 0:
		return plan.refuse("blockers", "no marker, lock or breaker stands in the way of a retry")
	case err != nil:
		plan.Checks = append(plan.Checks, Check{Name: "blockers", Verdict: Unchecked, Detail: "there may be more: " + data.Explain(err)})
	}
	for _, b := range standing {
		plan.Objects = append(plan.Objects, b.object)
		if b.Kind == policy.Lock {
			plan.Checks = append(plan.Checks, o.checkLockOwner(ctx, run, b))
		} else {
			plan.Checks = append(plan.Checks, Check{Name: string(b.Kind), Verdict: Warned, Detail: b.String() + "; without it the next trigger or retry does the work"})
		}
	}
	o.setAside(plan, nil)
	return plan
}

// checkLockOwner passes a lock only on proof that its owner has ended. Here,
// unlike elsewhere, a check that cannot run does block.
func (o *Operator) checkLockOwner(ctx context.Context, run *data.Run, lock blocker) Check {
	ctx, cancel := context.WithTimeout(ctx, o.Policy.Actions.CheckTimeout)
	defer cancel()
	refuse := func(why string) Check { return Check{Name: "lock", Verdict: Refused, Detail: lock.String() + why} }
	var owner data.Execution
	var err error
	if lock.owner != "" {
		owner, err = o.Cloud.Execution(ctx, run.Ref(), lock.owner)
	}
	switch {
	case err != nil && !data.IsFault(err, data.NotFound):
		return refuse(", which may be active: " + data.Explain(err))
	case owner.ID != "" && !owner.State.Ended():
		return refuse(", which is still active")
	case owner.ID != "":
		return Check{Name: "lock", Verdict: Passed, Detail: fmt.Sprintf("%s, which has ended (%s)", lock, owner.State)}
	}
	// The same pipeline may be deployed in a second location, on the same bucket.
	others, err := o.recentRuns(ctx, run.Ref())
	if err != nil {
		return refuse(", which may be active: " + data.Explain(err))
	}
	for _, other := range append(others, o.Board.View().Ticking...) {
		if other.State.UnderWay() && (other.ID == lock.owner || other.Workflow == run.Workflow && other.Scene == run.Scene) {
			return refuse(fmt.Sprintf(", and run %s of this pipeline and scene is active", other.ShortID()))
		}
	}
	if lock.owner != "" {
		return Check{Name: "lock", Verdict: Blocked, Detail: lock.String() + ", which is not a run of this location: make sure that it is not active in another"}
	}
	return Check{Name: "lock", Verdict: Passed, Detail: lock.String() + ", and no run of this pipeline and scene is active"}
}
