package actions

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path"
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
	var listing []byte
	for _, object := range objects {
		listing = fmt.Appendln(listing, object.Name, object.Generation)
	}
	return fmt.Sprintf("%d objects (%.3x)", len(objects), sha256.Sum256(listing))
}

// setAside makes a plan move its objects to quarantine, and then do what follows.
func (o *Operator) setAside(plan *Plan, then func(context.Context) error) {
	bucket := plan.Objects[0].Bucket
	plan.basis["the list"] = fingerprint(plan.Objects)
	plan.record.Bucket = bucket
	plan.record.Change = fmt.Sprintf("move %s to quarantine", count(plan.Objects))
	plan.fact("Change", fmt.Sprintf("%s, under gs://%s/%s; nothing is destroyed, and it can be undone",
		plan.record.Change, bucket, o.quarantine("ID")))
	plan.apply = func(ctx context.Context, id string) Result {
		moved, err := o.move(ctx, plan.Objects, func(name string) string { return o.quarantine(id) + name })
		if err == nil && then != nil {
			err = then(ctx)
		}
		result := outcomeOf(err, "moved "+count(plan.Objects)+" to gs://"+bucket+"/"+o.quarantine(id))
		if err != nil {
			result.Detail = fmt.Sprintf("stopped after %d of %s: %s", moved, count(plan.Objects), result.Detail)
		}
		undo := o.command(fmt.Sprintf("%s --undo %s", plan.record.Action, data.Short(id)))
		result.Detail += "; " + undo + " puts things back"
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
// finish, so that the count of moved objects is right.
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
			err := o.Cloud.MoveObject(context.WithoutCancel(ctx), object, rename(object.Name))
			if err != nil {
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
	again := func(ctx context.Context) *Plan { return o.PlanUndo(ctx, action, reference) }
	plan := o.newPlan("Put back", "Undo a move to quarantine", data.ActionUndo, again)
	done, err := o.findMove(action, reference)
	if err != nil {
		return plan.refuse("journal", err.Error())
	}
	ref := data.WorkflowRef{Location: done.Location, Name: done.Workflow}
	plan.fact("Action", fmt.Sprintf("%s %s by %s", done.Action, done.ID, done.Who))
	plan.aboutPipeline(ref, done.Scene)

	folder := o.quarantine(done.ID)
	plan.Objects, err = o.Cloud.Objects(ctx, done.Bucket, folder)
	if err != nil {
		return plan.refuse("objects", data.Explain(err))
	}
	if len(plan.Objects) == 0 {
		return plan.refuse("objects", "nothing of that action is left in quarantine")
	}
	originalName := func(name string) string { return strings.TrimPrefix(name, folder) }
	var destinations []string
	for _, object := range plan.Objects {
		destinations = append(destinations, originalName(object.Name))
	}
	ownMarker, err := o.checkDestinations(ctx, done, destinations)
	if err != nil {
		return plan.refuse("objects", data.Explain(err))
	}

	samePipeline := func(other *data.Run) bool { return other.Workflow == done.Workflow }
	plan.Checks = append(o.runProbes(ctx, o.sceneIsIdle(ref, done.Scene, samePipeline)), Check{
		Name: "triggers", Verdict: Warned,
		Detail: "an object that is put back counts as new, so a marker among them can trigger the next pipeline",
	})
	plan.basis["the list"] = fingerprint(plan.Objects)
	plan.record.Run = done.Run
	plan.record.Change = fmt.Sprintf("put back %s of %s %s", count(plan.Objects), done.Action, data.Short(done.ID))
	plan.fact("Change", plan.record.Change)
	plan.apply = func(ctx context.Context, id string) Result {
		_, err := o.move(ctx, ownMarker, func(name string) string { return o.quarantine(id) + name })
		if err == nil {
			_, err = o.move(ctx, plan.Objects, originalName)
		}
		return outcomeOf(err, "put back "+count(plan.Objects))
	}
	return plan
}

// checkDestinations fails if anything stands where an undo would put an object,
// other than the marker that the rollback itself wrote. It returns that marker.
func (o *Operator) checkDestinations(
	ctx context.Context, done data.Record, destinations []string,
) (ownMarker []data.Object, err error) {
	names := destinations
	if done.Marker != "" {
		names = append(slices.Clip(names), done.Marker)
	}
	present, err := o.Cloud.Objects(ctx, done.Bucket, commonPrefix(names))
	if err != nil {
		return nil, err
	}
	sorted := slices.Sorted(slices.Values(destinations))
	for _, object := range present {
		if object.Name == done.Marker {
			_, body, err := o.Cloud.ReadObject(ctx, done.Bucket, object.Name)
			if err != nil {
				return nil, err
			}
			if strings.Contains(body, markerAuthor) {
				ownMarker = append(ownMarker, object)
				continue
			}
		}
		if _, inTheWay := slices.BinarySearch(sorted, object.Name); inTheWay {
			return nil, fmt.Errorf("%s exists again, and Headroom overwrites nothing: move it away first", object.URL())
		}
	}
	return ownMarker, nil
}

// commonPrefix returns the one name, or the deepest folder that holds all the names.
func commonPrefix(names []string) string {
	prefix := names[0]
	for _, name := range names {
		for !strings.HasPrefix(name, prefix) {
			prefix, _ = path.Split(strings.TrimSuffix(prefix, "/"))
		}
	}
	return prefix
}

func (o *Operator) findMove(action data.Action, reference string) (data.Record, error) {
	matches, err := o.RecordsWhere(func(r *data.Record) bool {
		named := strings.HasPrefix(r.ID, reference) || strings.HasPrefix(r.Run, reference)
		return r.Action == action && reference != "" && named
	})
	if err != nil {
		return data.Record{}, err
	}
	if len(matches) == 0 {
		return data.Record{}, fmt.Errorf("no %s matches %q: `headroom journal` lists them", action, reference)
	}
	if slices.ContainsFunc(matches, func(r data.Record) bool { return r.Run != matches[0].Run }) {
		return data.Record{}, fmt.Errorf("%q matches %d actions, such as %s and %s: give an action's id",
			reference, len(matches), data.Short(matches[0].ID), data.Short(matches[1].ID))
	}
	return matches[0], nil
}
