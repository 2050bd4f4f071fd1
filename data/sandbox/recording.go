package sandbox

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"cloud.google.com/go/logging/apiv2/loggingpb"
	"cloud.google.com/go/workflows/executions/apiv1/executionspb"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// Recording is a project as gcloud prints it: two JSON arrays. The sandbox
// serves it as it stands, with no Cloud Run jobs.
type Recording struct{ Executions, Entries []byte }

// eachRecorded decodes each item of a JSON array into a message like empty.
func eachRecorded[T proto.Message](list []byte, empty T, take func(T) error) error {
	var items []json.RawMessage
	if err := json.Unmarshal(list, &items); err != nil && len(list) > 0 {
		return fmt.Errorf("a recording must be a JSON array: %w", err)
	}
	for _, item := range items {
		message := proto.CloneOf(empty)
		err := protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(item, message)
		if err == nil {
			err = take(message)
		}
		if err != nil {
			return fmt.Errorf("a recorded item: %w", err)
		}
	}
	return nil
}

func (s *Sandbox) replay(recording *Recording) error {
	err := eachRecorded(recording.Executions, &executionspb.Execution{}, func(e *executionspb.Execution) error {
		parts := strings.Split(e.GetName(), "/")
		if len(parts) != 8 {
			return fmt.Errorf("%q is not an execution's name", e.GetName())
		}
		w := s.workflow(parts[3], parts[5])
		if w == nil {
			w = &workflow{Name: parts[5], location: parts[3], OnSuccess: "null"}
			s.fleet.Workflows = append(s.fleet.Workflows, w)
		}
		r := &run{Execution: e, workflow: w, id: path.Base(e.GetName())}
		s.runs[r.id], w.runs = r, append(w.runs, r)
		return nil
	})
	if err != nil {
		return err
	}
	for _, w := range s.fleet.Workflows {
		slices.SortStableFunc(w.runs, func(a, b *run) int {
			return a.GetStartTime().AsTime().Compare(b.GetStartTime().AsTime())
		})
	}
	return eachRecorded(recording.Entries, &loggingpb.LogEntry{}, func(e *loggingpb.LogEntry) error {
		s.entries = append(s.entries, entryOf(e))
		return nil
	})
}
