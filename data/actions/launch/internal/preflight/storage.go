package preflight

import (
	"context"
	"fmt"

	"headroom/data"
	"headroom/data/actions"
	"headroom/data/actions/internal/blocker"
	"headroom/policy"
)

// BucketCheck names the check that an edited bucket exists.
const BucketCheck = "bucket"

// emptyPrefix holds nothing, so listing it asks only whether the bucket is there.
const emptyPrefix = "headroom-bucket-check/"

// checkBucket looks for a bucket that the operator has just typed.
func (c *checker) checkBucket(ctx context.Context) ([]actions.Check, error) {
	bucket := c.Argument.Bucket(c.Policy)
	edited := bucket != c.Unedited.Bucket(c.Policy)
	submitted := c.Run == nil && bucket != c.Policy.Storage.Bucket
	if bucket == "" || !edited && !submitted {
		return nil, nil
	}
	_, err := c.cloud.Objects(ctx, bucket, emptyPrefix)
	switch {
	case !data.IsFault(err, data.Invalid):
		return actions.OrPassed(nil, "gs://"+bucket+" exists"), err
	case edited:
		return []actions.Check{{Verdict: actions.Blocked, Detail: err.Error(), Lasting: true}}, nil
	}
	// Any workflow can be submitted, and one may make its bucket.
	return []actions.Check{{Verdict: actions.Warned, Detail: err.Error()}}, nil
}

func (c *checker) checkBlockers(ctx context.Context) (checks []actions.Check, err error) {
	if len(c.Pipeline.Blockers) == 0 {
		return nil, nil
	}
	standing, err := blocker.Find(ctx, c.Operator, c.cloud, c.Pipeline, c.Argument, c.Subject.Scene)
	forced := c.Pipeline.ForceField != "" && c.Argument.Get(c.Pipeline.ForceField) == "true"
	for _, b := range standing {
		if b.Kind == policy.Lock && c.Unblock {
			checks = append(checks, c.checkStaleLock(ctx, b))
		} else if b.Kind != policy.Marker || !forced {
			check := c.checkBlocker(b)
			check.General = "the run would skip on a " + string(b.Kind)
			check.Lasting = c.outlastsAnyWait(b)
			checks = append(checks, check)
		}
	}
	return actions.OrPassed(checks, "no marker, lock or breaker stands in the way"), err
}

// checkStaleLock passes a lock that the launch can set aside.
func (c *checker) checkStaleLock(ctx context.Context, lock blocker.Blocker) actions.Check {
	proof := actions.Check{Verdict: actions.Passed, Detail: lock.String() + ", which is cancelled first"}
	if !c.CancelFirst || !c.IsTarget(lock.Owner) {
		proof = blocker.CheckOwner(ctx, c.Operator, c.Run, lock)
	}
	if proof.Verdict != actions.Passed {
		const gist = "the run would skip on a lock whose owner is not proven to have ended"
		return actions.Check{Verdict: actions.Blocked, Detail: "the run would skip: " + proof.Detail, General: gist}
	}
	c.Locks = append(c.Locks, lock)
	return actions.Check{Verdict: actions.Passed, Detail: proof.Detail + ", so it is set aside"}
}

// outlastsAnyWait reports whether only an operator would take a blocker away.
func (c *checker) outlastsAnyWait(b blocker.Blocker) bool {
	ended := c.Run != nil && c.Run.Over()
	return ended && (b.Kind == policy.Marker || b.Kind == policy.Lock && c.IsTarget(b.Owner))
}

func (c *checker) checkBlocker(b blocker.Blocker) actions.Check {
	ownLock := b.Kind == policy.Lock && c.IsTarget(b.Owner)
	switch force := c.Pipeline.ForceField; {
	case b.Kind == policy.Marker && force != "":
		detail := fmt.Sprintf("the run would skip: %s; %s passes it", b, force)
		return actions.Check{Verdict: actions.Blocked, Remedy: actions.Reprocess, Detail: detail}
	case ownLock && c.CancelFirst:
		return actions.Check{Verdict: actions.Blocked, Remedy: actions.UnblockFirst, Detail: fmt.Sprintf(
			"the new run would skip, since a cancelled run leaves its lock %s", b.Stored.URL())}
	case ownLock && c.Run.State.UnderWay():
		return actions.Check{Verdict: actions.Blocked, Detail: "the new run would skip: " + b.String()}
	}
	detail := fmt.Sprintf("the run would skip: %s; unblock sets it aside", b)
	if b.Kind == policy.Lock && c.Run != nil {
		return actions.Check{Verdict: actions.Blocked, Remedy: actions.UnblockFirst, Detail: detail}
	}
	return actions.Check{Verdict: actions.Blocked, Remedy: actions.Unblock, Detail: detail}
}
