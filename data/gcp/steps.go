package gcp

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/api/workflowexecutions/v1"

	"headroom/data"
)

// Launches returns the steps of a run that may be retried, with their attempts.
func (c *Client) Launches(ctx context.Context, ref data.WorkflowRef, id string) ([]data.Launch, error) {
	// A long run polls for hours; its launches are among the first entries.
	const mostEntries = 10 * largePage
	var entries []*workflowexecutions.StepEntry
	err := pages(ctx, c, executionsRead, read, func(ctx context.Context, token string) ([]*workflowexecutions.StepEntry, string, error) {
		reply, err := c.steps.Projects.Locations.Workflows.Executions.StepEntries.
			List(c.executionName(ref, id)).PageSize(largePage).PageToken(token).Context(ctx).Do()
		if err != nil {
			return nil, "", err
		}
		return reply.StepEntries, reply.NextPageToken, nil
	}, func(page []*workflowexecutions.StepEntry) bool {
		entries = append(entries, page...)
		return len(entries) < mostEntries
	})
	return launchesOf(entries), err
}

// launchesOf gives each entry to its nearest try/retry/except ancestor. How
// retries nest is undocumented, so it goes by their number, not their place.
func launchesOf(entries []*workflowexecutions.StepEntry) []data.Launch {
	var launches []data.Launch
	owner := map[int64]int{}
	for _, entry := range entries {
		at, _ := time.Parse(time.RFC3339Nano, entry.CreateTime)
		if entry.StepType == "STEP_TRY_RETRY_EXCEPT" {
			owner[entry.EntryId] = len(launches)
			launches = append(launches, data.Launch{
				Step: entry.Step, Began: at, InProgress: entry.State == "STATE_IN_PROGRESS", Attempts: []data.Attempt{{At: at}},
			})
			continue
		}
		if entry.NavigationInfo == nil || entry.StepType == "STEP_EXCEPT" {
			continue
		}
		index, owned := owner[entry.NavigationInfo.Parent]
		if !owned {
			continue
		}
		owner[entry.EntryId] = index
		launch := &launches[index]
		progress := cmp.Or(entry.StepEntryMetadata, &workflowexecutions.StepEntryMetadata{})
		retry := launch.Retries()
		if progress.ProgressType == "PROGRESS_TYPE_RETRY" {
			retry = min(int(progress.ProgressNumber), largePage)
		} else if entry.StepType == "STEP_RETRY" {
			retry++
		}
		for launch.Retries() < retry {
			launch.Attempts = append(launch.Attempts, data.Attempt{At: at})
		}
		if entry.Exception != nil {
			launch.Attempts[launch.Retries()].Error = data.ParseFailure(entry.Exception.Payload).Message
		}
	}
	return launches
}
