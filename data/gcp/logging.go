package gcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"cloud.google.com/go/logging/apiv2/loggingpb"
	"google.golang.org/genproto/googleapis/api/monitoredres"
	severity "google.golang.org/genproto/googleapis/logging/type"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"headroom/data"
)

const workflowResource = `resource.type="workflows.googleapis.com/Workflow"`

// logFilter words a query. OR binds tighter than AND in Logging's language, so
// every group has its parentheses.
func logFilter(q data.LogQuery) string {
	var parts []string
	if len(q.Board) > 0 {
		part := workflowResource + " AND resource.labels.location=" + anyOf(q.Board) +
			` AND (jsonPayload.bp_metric:* OR logName:"executions_system")`
		if len(q.OnlyRuns) > 0 {
			part += " AND " + ofRuns(q.OnlyRuns)
		}
		parts = append(parts, part)
	}
	if q.Journal {
		parts = append(parts, fmt.Sprintf(`resource.type="global" AND logName:%q`, data.JournalLog))
	}
	if q.Run != "" {
		parts = append(parts, workflowResource+" AND "+ofRuns([]string{q.Run}))
	}
	if len(q.CloudExecutions) > 0 {
		parts = append(parts, `resource.type="cloud_run_job" AND labels."run.googleapis.com/execution_name"=`+anyOf(q.CloudExecutions))
	}
	filter := "((" + strings.Join(parts, ") OR (") + "))"
	stamp := func(t time.Time) string { return strconv.Quote(t.UTC().Format(time.RFC3339Nano)) }
	if !q.Since.IsZero() {
		filter += " AND timestamp>=" + stamp(q.Since)
	}
	if !q.Until.IsZero() {
		filter += " AND timestamp<=" + stamp(q.Until)
	}
	if !q.ArrivedSince.IsZero() {
		filter += fmt.Sprintf(" AND (timestamp>=%s OR receiveTimestamp>=%[1]s)", stamp(q.ArrivedSince))
	}
	return filter
}

func anyOf(values []string) string {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = strconv.Quote(value)
	}
	return "(" + strings.Join(quoted, " OR ") + ")"
}

func ofRuns(ids []string) string {
	return fmt.Sprintf(`(labels.execution_id=%s OR labels."workflows.googleapis.com/execution_id"=%[1]s)`, anyOf(ids))
}

func logBatch(entries []*loggingpb.LogEntry, q data.LogQuery) data.LogBatch {
	for _, entry := range entries {
		if entry.GetProtoPayload() != nil { // its type may not be linked in
			entry.Payload = &loggingpb.LogEntry_TextPayload{TextPayload: entry.GetProtoPayload().GetTypeUrl()}
		}
	}
	batch, damaged := decode(entries, q.Run != "")
	return data.LogBatch{Entries: batch.Entries, Damaged: damaged}
}

// Entries lists log entries newest first, a page at a time, until each returns false.
func (c *Client) Entries(ctx context.Context, query data.LogQuery, each func(data.LogBatch) bool) error {
	request := &loggingpb.ListLogEntriesRequest{ResourceNames: []string{c.projectName()}, Filter: logFilter(query), OrderBy: "timestamp desc"}
	return pages(ctx, c, loggingRead, logList, func(ctx context.Context, token string) ([]*loggingpb.LogEntry, string, error) {
		return c.logging.ListLogEntries(ctx, request, once).InternalFetch(largePage, token)
	}, func(page []*loggingpb.LogEntry) bool { return each(logBatch(page, query)) })
}

// Tail delivers entries as they arrive, and returns when the stream ends. It
// calls opened once the request is sent.
func (c *Client) Tail(ctx context.Context, query data.LogQuery, opened func(), each func(data.LogBatch)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// Only the opening has a deadline; a quiet stream is a healthy one.
	opening := time.AfterFunc(c.policy.Calls.Timeout, cancel)
	stream, err := c.logging.TailLogEntries(ctx, once)
	if err == nil {
		err = stream.Send(&loggingpb.TailLogEntriesRequest{
			ResourceNames: []string{c.projectName()}, Filter: logFilter(query), BufferWindow: durationpb.New(c.policy.Refresh.TailBuffer),
		})
	}
	opening.Stop()
	if err == nil {
		opened()
	} else if stream == nil || !errors.Is(err, io.EOF) { // after EOF, Recv has the reason
		return c.fault(loggingRead, err)
	}
	for {
		reply, err := stream.Recv()
		if err != nil {
			return c.fault(loggingRead, err)
		}
		batch := logBatch(reply.GetEntries(), query)
		for _, notice := range reply.GetSuppressionInfo() {
			batch.Suppressed += max(int(notice.GetSuppressedCount()), 1)
		}
		each(batch)
	}
}

// Mirror writes a journal record to Cloud Logging, for colleagues to see.
func (c *Client) Mirror(ctx context.Context, record data.Record) error {
	record.Version = data.RecordVersion
	payload := &structpb.Struct{}
	text, err := json.Marshal(record)
	if err = errors.Join(err, payload.UnmarshalJSON(text)); err != nil {
		return err
	}
	request := &loggingpb.WriteLogEntriesRequest{Entries: []*loggingpb.LogEntry{{
		LogName:  c.projectName() + "/logs/" + data.JournalLog,
		Resource: &monitoredres.MonitoredResource{Type: "global", Labels: map[string]string{"project_id": c.project}},
		InsertId: fmt.Sprintf("%s-%d", record.ID, record.Step), Timestamp: timestamppb.New(c.Now()),
		Severity: severity.LogSeverity_NOTICE, Payload: &loggingpb.LogEntry_JsonPayload{JsonPayload: payload},
	}}}
	_, err = call(ctx, c, loggingWrite, safeWrite, func(ctx context.Context) (*loggingpb.WriteLogEntriesResponse, error) {
		return c.logging.WriteLogEntries(ctx, request, once)
	})
	return err
}
