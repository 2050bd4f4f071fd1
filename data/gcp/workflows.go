package gcp

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"cloud.google.com/go/workflows/apiv1/workflowspb"
	"cloud.google.com/go/workflows/executions/apiv1/executionspb"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"headroom/data"
	"headroom/data/internal/wire"
)

// The largest pages that the services allow.
const (
	fullViewPage = 100
	largePage    = 1000
)

func (c *Client) workflowName(ref data.WorkflowRef) string {
	return c.locationName(ref.Location) + "/workflows/" + ref.Name
}

func (c *Client) executionName(ref data.WorkflowRef, id string) string {
	return c.workflowName(ref) + "/executions/" + id
}

// Workflows lists the workflows of a location.
func (c *Client) Workflows(ctx context.Context, location string) ([]data.Workflow, error) {
	var unreachable []string
	all, err := collect(ctx, c, workflowsRead, func(ctx context.Context, token string) ([]*workflowspb.Workflow, string, error) {
		list := c.workflows.ListWorkflows(ctx, &workflowspb.ListWorkflowsRequest{Parent: c.locationName(location)}, once)
		items, next, err := list.InternalFetch(largePage, token)
		if reply, ok := list.Response.(*workflowspb.ListWorkflowsResponse); ok {
			unreachable = append(unreachable, reply.GetUnreachable()...)
		}
		return items, next, err
	}, func(w *workflowspb.Workflow) data.Workflow {
		return data.Workflow{WorkflowRef: data.WorkflowRef{Location: location, Name: path.Base(w.GetName())}, Revision: w.GetRevisionId()}
	})
	if err == nil && len(unreachable) > 0 {
		err = c.fault(workflowsRead, errors.New("unreachable: "+strings.Join(unreachable, ", ")))
	}
	return all, err
}

// Workflow returns the latest revision of a workflow, with its source.
func (c *Client) Workflow(ctx context.Context, ref data.WorkflowRef) (data.Workflow, error) {
	w, err := call(ctx, c, workflowsRead, read, func(ctx context.Context) (*workflowspb.Workflow, error) {
		return c.workflows.GetWorkflow(ctx, &workflowspb.GetWorkflowRequest{Name: c.workflowName(ref)}, once)
	})
	return data.Workflow{WorkflowRef: ref, Revision: w.GetRevisionId(), Source: w.GetSourceContents()}, err
}

// Executions lists a workflow's executions in the FULL view, a page at a time.
func (c *Client) Executions(ctx context.Context, ref data.WorkflowRef, query data.ExecutionQuery, each func([]data.Execution)) error {
	var clauses []string
	if query.UnderWay {
		clauses = append(clauses, `state="ACTIVE"`, `state="QUEUED"`)
	}
	if !query.EndedSince.IsZero() {
		clauses = append(clauses, fmt.Sprintf("endTime>=%q", query.EndedSince.UTC().Format(time.RFC3339)))
	}
	if query.Label != "" {
		clauses = append(clauses, fmt.Sprintf("labels.%q:%q", query.Label, query.Value))
	}
	// Google's examples show only AND, so be ready for OR to be rejected.
	if len(clauses) > 1 && !c.splitFilters.Load() {
		if err := c.listExecutions(ctx, ref, strings.Join(clauses, " OR "), each); !data.IsFault(err, data.Invalid) {
			return err
		}
	}
	for _, clause := range clauses {
		if err := c.listExecutions(ctx, ref, clause, each); err != nil {
			return err
		}
	}
	if len(clauses) > 1 {
		c.splitFilters.Store(true)
	}
	return nil
}

func (c *Client) listExecutions(ctx context.Context, ref data.WorkflowRef, filter string, each func([]data.Execution)) error {
	request := &executionspb.ListExecutionsRequest{Parent: c.workflowName(ref), Filter: filter, View: executionspb.ExecutionView_FULL}
	var damaged error
	err := pages(ctx, c, executionsRead, read, func(ctx context.Context, token string) ([]*executionspb.Execution, string, error) {
		return c.executions.ListExecutions(ctx, request, once).InternalFetch(fullViewPage, token)
	}, func(rows []*executionspb.Execution) bool {
		batch, err := decode(rows, false)
		damaged = errors.Join(damaged, err)
		each(batch.Executions)
		return true
	})
	return errors.Join(err, damaged)
}

// Execution returns one execution in the FULL view.
func (c *Client) Execution(ctx context.Context, ref data.WorkflowRef, id string) (data.Execution, error) {
	return oneExecution(call(ctx, c, executionsRead, read, func(ctx context.Context) (*executionspb.Execution, error) {
		return c.executions.GetExecution(ctx, &executionspb.GetExecutionRequest{Name: c.executionName(ref, id), View: executionspb.ExecutionView_FULL}, once)
	}))
}

// Launch creates an execution. Unless data.Rejected says so, an error does not
// prove that none was created.
func (c *Client) Launch(ctx context.Context, ref data.WorkflowRef, argument data.Argument, labels map[string]string) (data.Execution, error) {
	return oneExecution(call(ctx, c, executionsWrite, launch, func(ctx context.Context) (*executionspb.Execution, error) {
		return c.executions.CreateExecution(ctx, &executionspb.CreateExecutionRequest{
			Parent: c.workflowName(ref), Execution: &executionspb.Execution{Argument: string(argument), Labels: labels},
		}, once)
	}))
}

// CancelExecution stops an execution, but not the jobs that it launched.
func (c *Client) CancelExecution(ctx context.Context, ref data.WorkflowRef, id string) error {
	_, err := call(ctx, c, executionsWrite, safeWrite, func(ctx context.Context) (*executionspb.Execution, error) {
		return c.executions.CancelExecution(ctx, &executionspb.CancelExecutionRequest{Name: c.executionName(ref, id)}, once)
	})
	return err
}

func oneExecution(row *executionspb.Execution, err error) (data.Execution, error) {
	if err != nil {
		return data.Execution{}, err
	}
	batch, err := decode([]*executionspb.Execution{row}, false)
	if err != nil || len(batch.Executions) == 0 {
		return data.Execution{}, errors.Join(errors.New("the reply holds no readable execution"), err)
	}
	return batch.Executions[0], nil
}

// decode reads replies by way of their JSON form, as exports are read. The
// error is the first item that had to be left out.
func decode[T proto.Message](items []T, withText bool) (batch wire.Batch, damaged error) {
	decoder := wire.Decoder{Text: withText}
	var text []byte
	for _, item := range items {
		var err error
		if text, err = (protojson.MarshalOptions{}).MarshalAppend(text[:0], item); err == nil {
			err = errors.Join(decoder.Decode(text, &batch)...)
		}
		if damaged == nil {
			damaged = err
		}
	}
	return batch, damaged
}
