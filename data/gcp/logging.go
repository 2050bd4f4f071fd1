package gcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"time"

	"cloud.google.com/go/logging/apiv2/loggingpb"
	_ "google.golang.org/genproto/googleapis/cloud/audit" // so that an audit entry's payload can be read
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"headroom/data"
)

const workflowResource = `resource.type="workflows.googleapis.com/Workflow"`

// systemLog is where Workflows itself records each run's start and end.
const systemLog = "workflows.googleapis.com%2Fexecutions_system"

func (c *LoggingAPI) logName(id string) string { return c.projectName() + "/logs/" + id }

// inLog selects one log by its whole name, since only that is indexed.
func (c *LoggingAPI) inLog(id string) string { return "logName=" + strconv.Quote(c.logName(id)) }

// logFilter words a query. OR binds tighter than AND in Logging's language, so
// every group has its parentheses.
func (c *LoggingAPI) logFilter(q data.LogQuery) string {
	var parts []string
	if len(q.Board) > 0 {
		parts = append(parts, c.ofBoard(q))
	}
	if q.Journal {
		parts = append(parts, `resource.type="global" AND `+c.inLog(data.JournalLog))
	}
	if q.Pauses {
		parts = append(parts, `resource.type="global" AND `+c.inLog(data.JournalLog)+" AND jsonPayload.schedule:*")
	}
	if q.Run != "" {
		parts = append(parts, workflowResource+" AND "+ofRuns("="+strconv.Quote(q.Run)))
	}
	parts = append(parts, ofWriters(q.Writers)...)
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

func (c *LoggingAPI) ofBoard(q data.LogQuery) string {
	part := workflowResource
	if !slices.Contains(q.Board, data.EveryLocation) {
		part += " AND resource.labels.location=" + anyOf(q.Board)
	}
	if len(q.Workflows) > 0 {
		part += " AND resource.labels.workflow_id:" + anyOf(q.Workflows)
	}
	part += " AND (jsonPayload.bp_metric:* OR " + c.inLog(systemLog) + ")"
	var choices []string
	if len(q.OnlyRuns) > 0 {
		choices = append(choices, ofRuns("="+anyOf(q.OnlyRuns)))
	}
	if len(q.IDParts) > 0 {
		choices = append(choices, ofRuns(":"+anyOf(q.IDParts)))
	}
	if len(q.Scenes) > 0 {
		choices = append(choices, "jsonPayload.scene_id:"+anyOf(q.Scenes), "jsonPayload.start.argument:"+anyOf(q.Scenes))
	}
	if q.NoRun {
		choices = append(choices, "(NOT "+ofRuns(":*")+")")
	}
	if len(choices) == 0 {
		return part
	}
	return part + " AND (" + strings.Join(choices, " OR ") + ")"
}

// ofWriters has a part for each provider and location.
func ofWriters(writers []data.Writer) (parts []string) {
	names := map[data.Writer][]string{}
	for _, w := range writers {
		group := data.Writer{Provider: w.Provider, Location: w.Location}
		names[group] = append(names[group], w.Name)
	}
	for group, names := range names {
		for _, log := range group.Provider.Logs {
			part := "resource.type=" + strconv.Quote(log.Type) + " AND " + fieldPath(log.Field) + "=" + anyOf(names)
			if group.Location != "" {
				part += " AND resource.labels.location=" + strconv.Quote(group.Location)
			}
			parts = append(parts, part)
		}
	}
	slices.Sort(parts)
	return parts
}

func fieldPath(keys []string) string {
	keys = slices.Clone(keys)
	for i, key := range keys {
		if strings.ContainsAny(key, "./-") {
			keys[i] = strconv.Quote(key)
		}
	}
	return strings.Join(keys, ".")
}

func joinQuoted(values []string, separator string) string {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = strconv.Quote(value)
	}
	return strings.Join(quoted, separator)
}

func anyOf(values []string) string { return "(" + joinQuoted(values, " OR ") + ")" }

// ofRuns puts a test to both of the labels that can hold a run's id.
func ofRuns(test string) string {
	return fmt.Sprintf(`(labels.execution_id%s OR labels."workflows.googleapis.com/execution_id"%[1]s)`, test)
}

func (c *LoggingAPI) newLogDecoder(q data.LogQuery) *decoder {
	d := c.newDecoder()
	d.Text = q.Run != "" || len(q.Writers) > 0
	return d
}

// logBatch decodes a page into the room that is given, which may be nil.
func (d *decoder) logBatch(entries [][]byte, room []data.Entry) (batch data.LogBatch) {
	d.beginPage()
	d.batch.Entries = slices.Grow(room[:0], len(entries))
	entry := &loggingpb.LogEntry{}
	for _, encoded := range entries {
		if d.add(entry, encoded) {
			continue
		}
		_ = proto.Unmarshal(encoded, entry) // only its time is wanted, if it has one
		if at := timeOf(entry.GetTimestamp()); at.After(batch.DamagedAt) {
			batch.DamagedAt = at
		}
	}
	batch.Entries, batch.Damaged = d.batch.Entries, d.damaged
	return batch
}

// Entries lists log entries newest first, a page at a time, until each returns false.
// The next page takes the place of the last, so each must copy the entries that it keeps.
func (c *LoggingAPI) Entries(ctx context.Context, query data.LogQuery, each func(data.LogBatch) bool) error {
	filter, list, d := c.logFilter(query), newRawList(), c.newLogDecoder(query)
	fetch := func(ctx context.Context, token string) (Page[[]byte], error) {
		reply, err := c.logging.ListLogEntries(ctx, &loggingpb.ListLogEntriesRequest{
			ResourceNames: []string{c.projectName()}, Filter: filter, OrderBy: "timestamp desc",
			PageSize: cmp.Or(query.PageSize, LargePage), PageToken: token,
		}, list.option())
		return PageOf(list.records, reply), err
	}
	return Pages(ctx, c.Conn, loggingRead, logList, fetch, func(entries [][]byte) bool { return each(d.logBatch(entries, d.batch.Entries)) })
}

// Tail delivers entries as they arrive, and returns when the stream ends. It
// calls opened once the request is sent.
func (c *LoggingAPI) Tail(ctx context.Context, query data.LogQuery, opened func(), each func(data.LogBatch)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// Only the opening has a deadline; a quiet stream can be a healthy one.
	opening := time.AfterFunc(c.Policy.Calls.Timeout, cancel)
	list, d := newRawList(), c.newLogDecoder(query)
	stream, err := c.openTail(ctx, query, list)
	opening.Stop()
	if err != nil {
		return c.fault(ctx, loggingRead, err)
	}
	slog.DebugContext(ctx, "opened the log tail")
	opened()
	for {
		reply, err := stream.Recv()
		if err != nil {
			return c.fault(ctx, loggingRead, err)
		}
		batch := d.logBatch(list.records, nil)
		for _, notice := range reply.GetSuppressionInfo() {
			batch.Suppressed += max(int(notice.GetSuppressedCount()), 1)
		}
		each(batch)
	}
}

func (c *LoggingAPI) openTail(
	ctx context.Context, query data.LogQuery, list *rawList,
) (loggingpb.LoggingServiceV2_TailLogEntriesClient, error) {
	stream, err := c.logging.TailLogEntries(ctx, list.option())
	if err != nil {
		return nil, err
	}
	err = stream.Send(&loggingpb.TailLogEntriesRequest{
		ResourceNames: []string{c.projectName()},
		Filter:        c.logFilter(query),
		BufferWindow:  durationpb.New(c.Policy.Refresh.TailBuffer),
	})
	if errors.Is(err, io.EOF) { // the stream has ended, and Recv has the reason
		_, err = stream.Recv()
	}
	return stream, err
}
