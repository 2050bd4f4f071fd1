package sandbox

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"time"
)

// jobEvent is the payload of a bp_metric entry.
type jobEvent struct {
	Metric    string   `json:"bp_metric"`
	Event     string   `json:"event,omitempty"`
	Workflow  string   `json:"workflow"`
	Job       string   `json:"job"`
	Scene     string   `json:"scene_id,omitempty"`
	Tier      string   `json:"bundle_tier,omitempty"`
	Status    string   `json:"status,omitempty"`
	Timeout   float64  `json:"timeout_seconds,omitempty"`
	Duration  *float64 `json:"duration_seconds,omitempty"`
	Ratio     *float64 `json:"timeout_usage_ratio,omitempty"`
	TimedOut  *bool    `json:"timed_out,omitempty"`
	Start     string   `json:"start_time,omitempty"`
	Execution string   `json:"execution_name,omitempty"`
	RetryMax  int      `json:"retry_max,omitempty"`
	Error     string   `json:"error,omitempty"`
}

func (t *stageRun) report(event, status string) {
	if t.stage.Unlogged {
		return
	}
	severity, took := "INFO", t.now.Sub(t.started)
	if status == "FAILED" {
		severity = "ERROR"
	}
	if t.stage.Maintenance {
		if t.timedOut {
			event = "timeout"
		} else if status == "FAILED" {
			event = "failed"
		}
		t.emit(severity, jobEvent{Metric: "maintenance_job", Event: event})
		return
	}
	ratio := took.Seconds() / t.timeout.Seconds()
	timedOut := t.timedOut || took >= t.timeout
	e := jobEvent{
		Metric: "job_invocation", Event: event, Status: status, Tier: t.run.get("bundle_tier").Str,
		Start:   t.started.Format(time.RFC3339Nano),
		Timeout: t.timeout.Seconds(), Duration: new(took.Seconds()), Ratio: new(ratio), TimedOut: &timedOut,
	}
	if t.stage.NamesExecution {
		e.Execution = t.execution
		if event == "start" {
			e.Status, e.Ratio = "", nil
		}
	}
	t.emit(severity, e)
	t.samples = append(t.samples, sample{
		at: t.now, kind: invocation, workflow: t.run.workflow.Name, job: t.stage.Job, scene: t.run.scene,
		event: event, status: e.Status, seconds: took.Seconds(), ratio: ratio, timedOut: timedOut,
	})
}

func (t *stageRun) emit(severity string, e jobEvent) {
	e.Workflow, e.Job, e.Scene = t.run.workflow.Name, t.stage.Job, t.run.scene
	payload, err := json.Marshal(e)
	if err != nil {
		slog.Debug("the sandbox could not log a job event", "job", e.Job, "error", err)
		return
	}
	t.log(&entry{
		logID: "Workflows", resourceType: workflowResource, resource: t.run.resource, labels: t.run.labels,
		severity: severity, payload: string(payload),
	})
}

func (t *stageRun) writeOutputs() {
	if t.stage.Outputs == "" {
		return
	}
	for part := range 3 {
		t.put(t.run.object(fmt.Sprintf("%s/%s-%d.bin", t.stage.Outputs, t.stage.Step, part)), "partial output")
	}
}

// clearOutputs is the written policy's clean-up after a job failed to start.
func (t *stageRun) clearOutputs() {
	if t.stage.Outputs != "" {
		folder := t.run.object(t.stage.Outputs + "/")
		for _, name := range t.objectNames(folder.bucket, folder.name) {
			delete(t.objects, objectKey{bucket: folder.bucket, name: name})
		}
	}
}

func (t *stageRun) markFailed(code, message string) {
	if breaker := t.run.workflow.Breaker; breaker != "" {
		t.put(t.run.object(breaker), `{"state":"open","failure_count":1}`)
	}
	if t.stage.Outputs != "" {
		t.put(t.run.object(t.stage.Outputs+"/.failed"), fmt.Sprintf(
			`{"scene_id":%s,"job_name":%q,"status":"failed","timestamp":%q,"error":{"code":%q,"message":%q},`+
				`"context":{"workflow_execution_id":%q,"attempt_number":1}}`,
			quote(t.run.scene), t.stage.Job, t.now.Format(time.RFC3339), code, message, t.run.id))
	}
}
