package actions

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"headroom/data"
	"headroom/data/internal/crash"
)

func (o *Operator) quarantine(id string) string {
	return strings.Trim(o.Policy.Storage.Quarantine, "/") + "/" + id + "/"
}

// fingerprint changes if any of the objects does.
func fingerprint(objects []data.Object) string {
	sum := sha256.New()
	for _, object := range objects {
		_, _ = fmt.Fprintln(sum, object.Name, object.Generation)
	}
	return fmt.Sprintf("%d objects (%.3x)", len(objects), sum.Sum(nil))
}

// setAside makes a plan move its objects to quarantine, and then do what follows.
func (o *Operator) setAside(plan *Plan, then func(context.Context) error) {
	bucket := plan.Objects[0].Bucket
	plan.basis["the list"], plan.record.Bucket = fingerprint(plan.Objects), bucket
	plan.record.Change = fmt.Sprintf("move %s to quarantine", count(plan.Objects))
	plan.fact("Change", fmt.Sprintf("%s, under gs://%s/%s; nothing is destroyed, and it can be undone", plan.record.Change, bucket, o.quarantine("ID")))
	plan.apply = func(ctx context.Context, id string) Result {
		moved, err := o.move(ctx, plan.Objects, func(name string) string { return o.quarantine(id) + name })
		if err == nil && then != nil {
			err = then(ctx)
		}
		result := outcomeOf(err, "moved "+count(plan.Objects)+" to gs://"+bucket+"/"+o.quarantine(id))
		if err != nil {
			result.Detail = fmt.Sprintf("stopped after %d of %s: %s", moved, count(plan.Objects), result.Detail)
		}
		result.Detail += fmt.Sprintf("; `headroom %s --undo %s` puts things back", plan.record.Action, data.Short(id))
		return result
	}
}

func count(objects []data.Object) string {
	if len(objects) == 1 {
		return "1 object"
	}
	return fmt.Sprintf("%d objects", len(objects))
}

// move starts no more moves after the first failure, but lets those under way
// finish, so that none is left between its copy and its delete.
func (o *Operator) move(ctx context.Context, objects []data.Object, rename func(string) string) (int64, error) {
	var moved atomic.Int64
	group, healthy := errgroup.WithContext(ctx)
	group.SetLimit(o.Policy.Calls.Concurrency)
	for _, object := range objects {
		group.Go(func() error {
			defer crash.Guard()
			if healthy.Err() != nil {
				return ctx.Err()
			}
			if err := o.Cloud.MoveObject(context.WithoutCancel(ctx), object, rename(object.Name)); err != nil {
				return fmt.Errorf("%s: %w", object.Name, err)
			}
			moved.Add(1)
			return nil
		})
	}
	err := group.Wait()
	return moved.Load(), err
}

// PlanUndo plans to put back what an unblock or a rollback moved. The reference
// is a prefix of the action's id, or of its run's for the latest on that run.
func (o *Operator) PlanUndo(ctx context.Context, action data.Action, reference string) *Plan {
	plan := o.newPlan("Put back", "Undo a move to quarantine", data.ActionUndo, func(ctx context.Context) *Plan { return o.PlanUndo(ctx, action, reference) })
	done, err := o.findMove(action, reference)
	if err != nil {
		return plan.refuse("journal", err.Error())
	}
	ref := data.WorkflowRef{Location: done.Location, Name: done.Workflow}
	plan.fact("Action", fmt.Sprintf("%s %s by %s", done.Action, done.ID, done.Who))
	plan.aboutPipeline(ref, done.Scene)
	folder := o.quarantine(done.ID)
	if plan.Objects, err = o.Cloud.Objects(ctx, done.Bucket, folder); err != nil {
		return plan.refuse("objects", data.Explain(err))
	} else if len(plan.Objects) == 0 {
		return plan.refuse("objects", "nothing of that action is left in quarantine")
	}
	restore := func(name string) string { return strings.TrimPrefix(name, folder) }
	present, err := o.occupants(ctx, plan.Objects, restore, done.Marker)
	if err != nil {
		return plan.refuse("objects", data.Explain(err))
	}
	var ours []data.Object
	for _, object := range present {
		if _, body, _ := o.Cloud.ReadObject(ctx, done.Bucket, object.Name); object.Name == done.Marker && strings.Contains(body, markerAuthor) {
			ours = append(ours, object)
		} else if slices.ContainsFunc(plan.Objects, func(q data.Object) bool { return restore(q.Name) == object.Name }) {
			return plan.refuse("objects", object.URL()+" exists again, and Headroom overwrites nothing: move it away first")
		}
	}
	plan.Checks = append(o.runProbes(ctx, o.sceneIsIdle(ref, done.Scene, func(other *data.Run) bool { return other.Workflow == done.Workflow })),
		Check{Name: "triggers", Verdict: Warned, Detail: "an object that is put back counts as new, so a marker among them can trigger the next pipeline"})
	plan.basis["the list"], plan.record.Run = fingerprint(plan.Objects), done.Run
	plan.record.Change = fmt.Sprintf("put back %s of %s %s", count(plan.Objects), done.Action, data.Short(done.ID))
	plan.fact("Change", plan.record.Change)
	plan.apply = func(ctx context.Context, id string) Result {
		_, err := o.move(ctx, ours, func(name string) string { return o.quarantine(id) + name })
		if err == nil {
			_, err = o.move(ctx, plan.Objects, restore)
		}
		return outcomeOf(err, "put back "+count(plan.Objects))
	}
	return plan
}

// occupants lists what now stands where quarantined objects came from.
func (o *Operator) occupants(ctx context.Context, objects []data.Object, restore func(string) string, marker string) ([]data.Object, error) {
	wanted := map[string]bool{marker: true}
	shared := cmp.Or(marker, restore(objects[0].Name))
	for _, object := range objects {
		name := restore(object.Name)
		for wanted[name] = true; !strings.HasPrefix(name, shared); {
			shared = shared[:strings.LastIndex(strings.TrimSuffix(shared, "/"), "/")+1]
		}
	}
	present, err := o.Cloud.Objects(ctx, objects[0].Bucket, shared)
	return slices.DeleteFunc(present, func(object data.Object) bool { return !wanted[object.Name] }), err
}

func (o *Operator) findMove(action data.Action, reference string) (data.Record, error) {
	records, err := o.Records()
	records = slices.DeleteFunc(records, func(r data.Record) bool {
		return r.Action != action || reference == "" || !strings.HasPrefix(r.ID, reference) && !strings.HasPrefix(r.Run, reference)
	})
	switch {
	case err != nil:
		return data.Record{}, err
	case len(records) == 0:
		return data.Record{}, fmt.Errorf("no %s matches %q: `headroom journal` lists them", action, reference)
	case slices.ContainsFunc(records, func(r data.Record) bool { return r.Run != records[0].Run }):
		return data.Record{}, fmt.Errorf("%q matches %d actions, such as %s and %s: give an action's id", reference, len(records), data.Short(records[0].ID), data.Short(records[1].ID))
	}
	return records[0], nil
}
