package actions

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"headroom/data"
)

// holdChange gives a job's next holds from its present ones.
type holdChange func([]data.Hold) []data.Hold

// withHold adds a hold, in place of any with its id.
func withHold(hold data.Hold) holdChange {
	return func(holds []data.Hold) []data.Hold { return append(withoutHold(hold.ID)(holds), hold) }
}

func withoutHold(id string) holdChange {
	return func(holds []data.Hold) []data.Hold {
		return slices.DeleteFunc(holds, func(h data.Hold) bool { return h.ID == id })
	}
}

func (o *Operator) newHold(id string, timeout, lasts time.Duration) data.Hold {
	return data.Hold{ID: id, Seconds: int64(timeout / time.Second), By: o.Who, Due: o.dueAfter(lasts)}
}

func (o *Operator) dueAfter(lasts time.Duration) time.Time {
	return o.Cloud.Now().Add(lasts).UTC().Round(time.Second)
}

// lastingTimeout is the timeout that a job has once every raise for one launch has ended.
func (o *Operator) lastingTimeout(job data.CloudJob) time.Duration {
	return timeoutUnder(job, slices.DeleteFunc(job.Holds(o.Policy), func(h data.Hold) bool { return !h.Standing() }))
}

// timeoutUnder is the timeout that a job has under some holds.
func timeoutUnder(job data.CloudJob, holds []data.Hold) time.Duration {
	var longest time.Duration
	for _, hold := range holds {
		longest = max(longest, hold.Timeout())
	}
	return cmp.Or(longest, job.OriginalTimeout())
}

// overrideFor keeps the first original value through any number of changes.
func (o *Operator) overrideFor(job data.CloudJob, holds []data.Hold) (data.JobOverride, error) {
	if len(holds) == 0 {
		return data.JobOverride{}, nil
	}
	now := o.Cloud.Now()
	next := data.JobOverride{Original: job.Timeout, Since: now}
	if job.Overridden() {
		next = job.Override
	}
	if timeout := timeoutUnder(job, holds); timeout != next.Timeout {
		longest := slices.IndexFunc(holds, func(h data.Hold) bool { return h.Timeout() == timeout })
		next.Timeout, next.Changed, next.By = timeout, now, holds[longest].By
	}
	listed, err := json.Marshal(holds)
	next.Holds = string(listed)
	return next, err
}

// setHolds gives a job a timeout and its holds, provided that it is still as it was seen.
func (o *Operator) setHolds(ctx context.Context, seen data.CloudJob, timeout time.Duration, holds []data.Hold) error {
	override, err := o.overrideFor(seen, holds)
	if err != nil {
		return err
	}
	defer o.Board.Refresh()
	err = o.Cloud.SetJobTimeout(ctx, seen, timeout, override)
	if data.Rejected(err) {
		return err
	}
	return o.awaitJob(ctx, seen, err, func(now data.CloudJob) bool {
		// Once Cloud Run has answered, a difference can only be someone's later change.
		return err == nil || now.Timeout == timeout && now.Override.Holds == override.Holds
	})
}

// awaitJob reads the job back, which also settles a lost reply. A job shows a
// change at once, so its status must say that it was applied.
func (o *Operator) awaitJob(
	ctx context.Context, job data.CloudJob, sendErr error, shows func(data.CloudJob) bool,
) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), o.Policy.Actions.CheckTimeout)
	defer cancel()
	for {
		now, err := o.Cloud.CloudJob(ctx, job.Location, job.Name)
		settled := err == nil && shows(now) && !now.Reconciling
		switch {
		case settled && now.Failure != "":
			message := "the change could not be applied: " + now.Failure
			return &data.Fault{Kind: data.Invalid, Service: "Cloud Run", Message: message}
		case settled:
			return nil
		case err != nil:
			slog.DebugContext(ctx, "could not read a job back", "job", job.Name, "error", err)
		}
		if !o.nextPoll(ctx) {
			return cmp.Or(sendErr, fmt.Errorf("the change was accepted, but %s does not show it yet", job.Name))
		}
	}
}

// changeHolds changes a job's holds as they are now, and returns the timeout
// that it then has. It starts again whenever someone else's change comes first.
func (o *Operator) changeHolds(ctx context.Context, job data.CloudJob, change holdChange) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, o.Policy.LaunchBound().Timeout)
	defer cancel()
	for {
		seen, err := o.Cloud.CloudJob(ctx, job.Location, job.Name)
		if err != nil {
			return 0, err
		}
		holds := change(seen.Holds(o.Policy))
		if !slices.Equal(holds, seen.Holds(o.Policy)) {
			err = o.setHolds(ctx, seen, timeoutUnder(seen, holds), holds)
		}
		if !data.IsFault(err, data.Conflict) || !o.nextPoll(ctx) {
			return timeoutUnder(seen, holds), err
		}
	}
}
