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
	// A long run polls for hours; the steps that start its jobs are among the first entries.
	const mostEntries = 10 * largePage
	fetch := func(ctx context.Context, token string) (page[*stepEntry], error) {
		list := c.steps.Projects.Locations.Workflows.Executions.StepEntries.List(c.executionName(ref, id))
		reply, err := list.PageSize(largePage).PageToken(token).Context(ctx).Do()
		if err != nil {
			return page[*stepEntry]{}, err
		}
		return page[*stepEntry]{items: reply.StepEntries, nextToken: reply.NextPageToken}, nil
	}
	var entries []*stepEntry
	err := pages(ctx, c, executionsRead, read, fetch, func(more []*stepEntry) bool {
		entries = append(entries, more...)
		return len(entries) < mostEntries
	})
	return retriedSteps(entries), err
}

type stepEntry = workflowexecutions.StepEntry

// retriedSteps gives each entry to its nearest try/retry/except ancestor.
func retriedSteps(entries []*stepEntry) []data.Launch {
	var steps []data.Launch
	stepOf := map[int64]int{}
	for _, entry := range entries {
		at := parseTime(entry.CreateTime)
		if entry.StepType == "STEP_TRY_RETRY_EXCEPT" {
			stepOf[entry.EntryId] = len(steps)
			steps = append(steps, data.Launch{
				Step:       entry.Step,
				Began:      at,
				InProgress: entry.State == "STATE_IN_PROGRESS",
				Attempts:   []data.Attempt{{At: at}},
			})
			continue
		}
		if entry.NavigationInfo == nil || entry.StepType == "STEP_EXCEPT" {
			continue
		}
		if index, inside := stepOf[entry.NavigationInfo.Parent]; inside {
			stepOf[entry.EntryId] = index
			addToAttempts(&steps[index], entry, at)
		}
	}
	return steps
}

// addToAttempts goes by a retry's number, since how retries nest is undocumented.
func addToAttempts(step *data.Launch, entry *stepEntry, at time.Time) {
	const mostRetries = 1000
	progress := cmp.Or(entry.StepEntryMetadata, &workflowexecutions.StepEntryMetadata{})
	retry := step.Retries()
	if progress.ProgressType == "PROGRESS_TYPE_RETRY" {
		retry = min(int(progress.ProgressNumber), mostRetries)
	} else if entry.StepType == "STEP_RETRY" {
		retry++
	}
	for step.Retries() < retry {
		step.Attempts = append(step.Attempts, data.Attempt{At: at})
	}
	if entry.Exception != nil {
		step.Attempts[step.Retries()].Error = data.ParseFailure(entry.Exception.Payload).Message
	}
}
