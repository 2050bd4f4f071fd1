package ui_test

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"headroom/data"
	"headroom/data/gcp"
	"headroom/data/google"
	"headroom/data/live"
	"headroom/data/sandbox"
	"headroom/policy"
	"headroom/testdata/fixture"
	"headroom/testdata/harness"
)

// timedTail notes when a job's entry was last delivered.
type timedTail struct {
	*google.Client
	delivered atomic.Int64
}

func (c *timedTail) Tail(ctx context.Context, query data.LogQuery, opened func(), each func(data.LogBatch)) error {
	return c.Client.Tail(ctx, query, opened, func(batch data.LogBatch) {
		if slices.ContainsFunc(batch.Entries, func(e data.Entry) bool { return e.Job != nil }) {
			c.delivered.Store(time.Now().UnixNano())
		}
		each(batch)
	})
}

func BenchmarkEntryToScreen(b *testing.B) {
	for _, runs := range []int{0, 100_000} {
		b.Run(fmt.Sprint("more-runs=", runs), func(b *testing.B) {
			d := harness.Serve(b, sandbox.Options{Faults: []string{harness.FastQuota}}).Desk("on-call")
			d.Feed.Stop()
			cloud := &timedTail{Client: d.Box.Dial(gcp.Options{Policy: policy.Builtin()})}
			d.Feed = harness.Feed(b, cloud, policy.Builtin(), live.Options{Follow: true})
			for n := range runs {
				d.Feed.Observe(fixture.Busy(n, time.Since(fixture.Zero).Seconds()-3600, true).Execution)
			}
			for d.Feed.View().Len() < runs {
				time.Sleep(time.Millisecond)
			}
			term := open(b, d).Press("1", "tab", "/", "scene:probe", "enter")
			var worst time.Duration
			for n := 0; b.Loop(); n++ {
				scene := fmt.Sprint("probe_", n)
				ref := data.WorkflowRef{Location: harness.Location, Name: "objects-pipeline"}
				_, err := cloud.Launch(b.Context(), ref, data.Argument(`{"scene_id":"`+scene+`"}`), nil)
				fixture.Must(b, err)
				term.See(scene, "%")
				worst = max(worst, time.Since(time.Unix(0, cloud.delivered.Load())))
			}
			b.ReportMetric(float64(worst.Milliseconds()), "worst-ms")
		})
	}
}
