package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"headroom/data"
	"headroom/data/internal/crash"
	"headroom/policy"
)

// Find resolves a reference to a run. A whole id or resource name is also
// found outside the window.
func (f *Feed) Find(ctx context.Context, reference string) (*data.Run, error) {
	const idLength = 36
	view := f.View()
	run, err := view.Find(reference)
	if !errors.Is(err, data.ErrNoSuchRun) {
		return run, err
	}
	candidates := view.Workflows
	ref, id, named := data.ParseReference(reference)
	if named {
		candidates = []data.Workflow{{WorkflowRef: ref}}
	} else if len(id) != idLength {
		return nil, fmt.Errorf("%w in the last %s; give its whole id, or widen --since",
			err, policy.FormatDuration(f.Window))
	}
	found, failures := make([]data.Execution, len(candidates)), make([]error, len(candidates))
	var group crash.Group
	for i, workflow := range candidates {
		group.Go(func() { found[i], failures[i] = f.cloud.Execution(ctx, workflow.WorkflowRef, id) })
	}
	group.Wait()
	at := slices.Index(failures, nil)
	if at < 0 {
		unanswered := slices.DeleteFunc(failures, func(e error) bool { return data.IsFault(e, data.NotFound) })
		return nil, cmp.Or(cmp.Or(unanswered...), err)
	}
	store := data.NewStore(f.policy)
	store.AddExecution(&found[at], f.Now())
	query := data.LogQuery{
		Board: []string{found[at].Location}, OnlyRuns: []string{id}, Since: f.earliest(store.Snapshot().Run(id)),
	}
	err = f.cloud.Entries(ctx, query, func(batch data.LogBatch) bool {
		for i := range batch.Entries {
			store.AddEntry(&batch.Entries[i])
		}
		return true
	})
	if err != nil {
		f.update(func(s *state) { s.backfillErr = err })
		f.flush()
	}
	return store.Snapshot().Run(id), nil
}

// Launches reads the attempts to start a run's jobs, and lets the alerts know of them.
func (f *Feed) Launches(ctx context.Context, run *data.Run) ([]data.Launch, error) {
	launches, err := f.cloud.Launches(ctx, run.Ref(), run.ID)
	if err == nil && len(launches) > 0 {
		f.update(func(s *state) { s.store.SetLaunch(run.ID, launches[len(launches)-1]) })
	}
	return launches, err
}

// Markers reads a run's failure markers.
func (f *Feed) Markers(ctx context.Context, run *data.Run) ([]data.Marker, error) {
	bucket := data.Argument(run.Argument).Bucket(f.policy)
	if bucket == "" {
		return nil, data.ErrNoBucket
	}
	paths, err := data.MarkerPaths(f.policy, run)
	if err != nil {
		return nil, err
	}
	markers, failures := make([]data.Marker, len(paths)), make([]error, len(paths))
	var group crash.Group
	for i, path := range paths {
		group.Go(func() {
			if object, body, err := f.cloud.ReadObject(ctx, bucket, path); err == nil {
				markers[i] = data.ParseMarker(object, body, run)
			} else if !data.IsFault(err, data.NotFound) {
				failures[i] = err
			}
		})
	}
	group.Wait()
	return slices.DeleteFunc(markers, func(m data.Marker) bool { return m.Name == "" }), cmp.Or(failures...)
}

// cloudExecutions names the Cloud Run executions of a run's jobs.
func (f *Feed) cloudExecutions(ctx context.Context, run *data.Run) (names, notes []string) {
	pipeline, _ := f.policy.Pipeline(run.Workflow)
	for i := range run.Jobs {
		job := &run.Jobs[i]
		if job.CloudExecution != "" {
			names = append(names, job.CloudExecution)
			continue
		}
		if stage := pipeline.Stage(job.Stage); stage != nil && stage.CloudBuild {
			notes = append(notes, job.Name+" runs on Cloud Build, whose logs are not shown")
			continue
		}
		candidates, err := f.cloud.CloudExecutions(ctx, run.Location, job.Name, job.Start.Add(-f.pace.Overlap))
		switch matches := data.MatchCloudExecutions(f.policy, run, job, candidates); {
		case len(matches) == 1:
			names = append(names, matches[0].Name)
		case len(matches) > 1:
			notes = append(notes, fmt.Sprintf("%d Cloud Run executions could be %s, so its lines are not shown",
				len(matches), job.Name))
		case err != nil && !data.IsFault(err, data.NotFound):
			return names, append(notes, "The jobs' own lines are missing: "+data.Explain(err))
		}
	}
	return names, notes
}

// Logs reads the newest lines of a run and its Cloud Run jobs.
func (f *Feed) Logs(ctx context.Context, run *data.Run) (lines data.Lines, err error) {
	lines.CloudExecutions, lines.Notes = f.cloudExecutions(ctx, run)
	lines.Limit = f.pace.LogLines
	query := data.LogQuery{
		Run: run.ID, CloudExecutions: lines.CloudExecutions, CloudLocation: run.Location, Since: f.earliest(run),
	}
	ctx, done := f.showStalls(ctx, logsSource, "")
	defer done()
	var entries []data.Entry
	err = f.cloud.Entries(ctx, query, func(batch data.LogBatch) bool {
		entries = append(entries, batch.Entries...)
		return len(entries) < f.pace.LogLines
	})
	if len(entries) >= f.pace.LogLines {
		lines.Notes = append(lines.Notes, fmt.Sprintf("Only the newest %d lines were read (refresh.log_lines)",
			lines.Limit))
	}
	lines.Add(entries)
	return lines, err
}

// FollowLogs delivers a run's new lines, some of them twice, until ctx ends. It
// widens the board's own tail, and follows one run at a time.
func (f *Feed) FollowLogs(ctx context.Context, run *data.Run, from data.Lines) <-chan []data.Entry {
	out := make(chan []data.Entry)
	me := &follower{
		run: run.ID, location: run.Location, cloudExecutions: from.CloudExecutions,
		limit: f.pace.LogLines, ready: make(chan struct{}, 1),
	}
	locked := func(change func()) {
		f.stream.mu.Lock()
		defer f.stream.mu.Unlock()
		change()
	}
	locked(func() { f.stream.follower = me })
	f.stream.restart.fire()
	go func() {
		defer crash.Guard()
		defer close(out)
		defer f.stream.restart.fire()
		defer locked(func() {
			if f.stream.follower == me {
				f.stream.follower = nil
			}
		})
		rematch := time.NewTicker(f.pace.Poll)
		defer rematch.Stop()
		var lines []data.Entry
		for {
			// Nothing more is taken while a batch waits, so only pending can grow.
			send, arrived := out, me.ready
			if len(lines) == 0 {
				send = nil
			} else {
				arrived = nil
			}
			select {
			case send <- lines:
				lines = nil
			case <-arrived:
				locked(func() { lines = me.takePending() })
			case <-rematch.C:
				current := f.View().Run(run.ID)
				hasUnmatchedJob := current != nil && current.Ticking() && len(current.Jobs) > len(me.cloudExecutions)
				if !hasUnmatchedJob {
					continue
				}
				if names, _ := f.cloudExecutions(ctx, current); len(names) > len(me.cloudExecutions) {
					locked(func() { me.cloudExecutions = names })
					f.stream.restart.fire()
				}
			case <-ctx.Done():
				return
			case <-f.stopped:
				return
			}
		}
	}()
	return out
}

// Metrics reads a long window from Cloud Monitoring.
func (f *Feed) Metrics(ctx context.Context, window time.Duration) (data.Metrics, error) {
	return f.cloud.Metrics(ctx, window), nil
}

// AlertConditions reads Cloud Monitoring's alert policies.
func (f *Feed) AlertConditions(ctx context.Context) ([]data.AlertCondition, error) {
	return f.cloud.AlertConditions(ctx)
}
