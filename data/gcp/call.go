package gcp

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/googleapis/gax-go/v2"

	"headroom/data"
	"headroom/policy"
)

// once turns a client's own retries off, or they would nest inside ours.
var once = gax.WithRetry(nil)

// kind says how a call may be repeated.
type kind uint8

const (
	// read and safeWrite may be repeated after any transient failure.
	read kind = iota
	safeWrite
	// logList is a read that spends the project's scarcest quota.
	logList
	// launch is repeated only after a definite rejection, or it could run twice.
	launch
)

// call is the one bounded call: a deadline on each attempt, a bounded number
// of retries with backoff and jitter, and none after a permanent failure.
func call[T any](ctx context.Context, c *Client, s service, k kind, attempt func(context.Context) (T, error)) (result T, err error) {
	if c.readOnly && (k == safeWrite || k == launch) {
		return result, &data.Fault{Kind: data.Denied, Service: s.name, Message: "Headroom is read-only"}
	}
	bound := c.policy.CallBound()
	if k == launch {
		bound = c.policy.LaunchBound()
	}
	delays := bound.Retry.Delays()
	for n := 0; ; n++ {
		if k == logList {
			if err := c.logLists.wait(ctx); err != nil {
				return result, c.fault(s, err)
			}
		}
		timed, cancel := context.WithTimeout(ctx, bound.Timeout)
		result, err = attempt(timed)
		cancel()
		if err == nil {
			return result, nil
		}
		err = c.fault(s, err)
		throttled := data.IsFault(err, data.Throttled)
		if throttled && k == logList {
			c.logLists.halve()
		}
		again := throttled || k != launch && data.IsFault(err, data.Transient)
		if !again || n == len(delays) || gax.Sleep(ctx, jittered(delays[n], bound)) != nil {
			return result, err
		}
	}
}

func jittered(delay time.Duration, bound policy.Bound) time.Duration {
	return delay + time.Duration(rand.Float64()*bound.Jitter*float64(delay))
}

// pages fetches each page by a bounded call of its own, since the clients'
// iterators hide their requests. An empty page with a token is not the end.
// It stops early when each returns false.
func pages[T any](ctx context.Context, c *Client, s service, k kind,
	fetch func(ctx context.Context, token string) ([]T, string, error), each func([]T) bool,
) error {
	for token := ""; ; {
		var next string
		items, err := call(ctx, c, s, k, func(ctx context.Context) (items []T, err error) {
			items, next, err = fetch(ctx, token)
			return items, err
		})
		if err != nil || !each(items) || next == "" {
			return err
		}
		if next == token {
			return &data.Fault{Kind: data.Transient, Service: s.name, Message: "it sent the same page token twice"}
		}
		token = next
	}
}

// collect gathers every page, converting each item.
func collect[T, U any](ctx context.Context, c *Client, s service,
	fetch func(ctx context.Context, token string) ([]T, string, error), convert func(T) U,
) (all []U, err error) {
	err = pages(ctx, c, s, read, fetch, func(items []T) bool {
		for _, item := range items {
			all = append(all, convert(item))
		}
		return true
	})
	return all, err
}
