package sandbox

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"cloud.google.com/go/workflows/executions/apiv1/executionspb"
	"github.com/tidwall/gjson"
)

const (
	startRetries  = 5
	connectorWait = 1800 * time.Second
)

// stageRun is one stage of one run, as it is played.
type stageRun struct {
	*Sandbox
	run      *run
	stage    *stage
	index    int
	scenario scenario
	started  time.Time
	timeout  time.Duration
	timedOut bool
	// execution is Cloud Run's name for the job, once it has started.
	execution string
}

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

func (s *Sandbox) startStage(r *run, index int) {
	w := r.workflow
	if w.Done != "" && (index == len(w.Stages) || w.DoneEarly && index == 1) {
		s.put(r.object(w.Done), `{"status":"completed"}`)
	}
	if index == len(w.Stages) {
		s.openStep(r, "done", "STEP_RETURN")
		s.succeed(r, w.OnSuccess)
		return
	}
	t := &stageRun{Sandbox: s, run: r, stage: &w.Stages[index], index: index, started: s.now}
	t.timeout = r.timeoutOf(t.stage)
	if r.scenario.Stage == index {
		t.scenario = r.scenario
	}
	s.logText(r, "INFO", "Launching "+t.stage.Job)
	if !t.stage.Submits {
		t.report("start", "STARTED")
	}
	s.openStep(r, t.stage.Step, "STEP_TRY_RETRY_EXCEPT")
	t.attempt(0)
}

// attempt tries to start the job. Workflows retries 429 and 503, but not 403.
func (t *stageRun) attempt(retry int) {
	code := t.scenario.StartError
	if t.run.launched && t.faults.runThrottled {
		code = http.StatusTooManyRequests
	}
	if retry > 0 {
		t.openRetry(t.run, t.stage.Step, retry)
	} else {
		t.openStep(t.run, t.stage.Step, "STEP_TRY")
	}
	t.openStep(t.run, t.stage.Step+".try", "STEP_CALL")
	if code == 0 || t.stage.Build {
		t.work()
		return
	}
	payload := fmt.Sprintf(`{"code":%d,"message":"HTTP server responded with error code %[1]d","tags":["HttpError"],`+
		`"body":{"error":{"code":%[1]d,"message":%q}}}`, code, http.StatusText(code))
	t.raise(t.run, payload)
	t.closeStep(t.run, stepFailed)
	if code != http.StatusForbidden && retry < startRetries {
		t.then(t.run, t.run.paced(time.Second<<retry), func() { t.attempt(retry + 1) })
	} else {
		t.then(t.run, t.run.paced(time.Second), func() { t.exhaust(payload) })
	}
}

func (t *stageRun) exhaust(payload string) {
	message := gjson.Get(payload, "message").Str
	if t.stage.Maintenance {
		t.report("complete", "FAILED")
	} else if !t.stage.Unlogged {
		t.emit("ERROR", jobEvent{Metric: "job_retry_exhausted", RetryMax: startRetries, Error: message})
		t.samples = append(t.samples, sample{
			at: t.now, kind: exhaustion, workflow: t.run.workflow.Name, job: t.stage.Job, scene: t.run.scene,
		})
	}
	if t.stage.CompletesAfterExhaustion {
		t.report("complete", "FAILED")
	}
	t.clearOutputs()
	t.markFailed("job_start_failed", message)
	t.fail(t.run, executionspb.Execution_FAILED, payload)
}

// work runs the job. Only overrides.timeout reaches Cloud Run.
func (t *stageRun) work() {
	takes, limit := t.run.takes[t.index], t.timeout
	var job worker
	var life *activity
	if t.stage.Build {
		b := &build{
			activity: activity{created: t.now, starts: t.now.Add(min(time.Minute, takes/4))},
			id:       randomID(t.extra), location: globalRegion, image: "example.invalid/" + t.stage.Job, timeout: t.timeout,
		}
		t.builds = append(t.builds, b)
		job, life = b, &b.activity
	} else {
		e := t.startCloudExecution(jobName(t.fleet.Location, t.stage.Job), workflowAccount)
		e.scene = t.run.scene
		t.startNamesake(e)
		if t.stage.PassesTimeout || e.task.Timeout == 0 {
			e.task.Timeout = t.timeout
		}
		t.execution, limit = e.name(), e.limit()
		job, life = e, &e.activity
	}
	if wait := cmp.Or(t.run.seconds(t.stage.WaitField), t.stage.Wait); wait > 0 {
		limit = min(limit, wait)
	}
	if t.stage.Outputs != "" {
		for part := range 3 {
			t.put(t.run.object(fmt.Sprintf("%s/%s-%d.bin", t.stage.Outputs, t.stage.Step, part)), "partial output")
		}
	}
	if t.scenario.Outlives {
		const gaveUp = `{"message":"Timeout of 1800 seconds exceeded","tags":["TimeoutError"]}`
		t.then(t.run, connectorWait, func() {
			t.raise(t.run, gaveUp)
			t.exhaust(gaveUp)
		})
	}
	life.onEnd = func() {
		t.logEnd(job, life.problem)
		if !t.run.over() {
			t.closeAllSteps(t.run, stepSucceeded)
			t.conclude(life.problem)
		}
	}
	t.logProgress(job, life, "loading scene "+t.run.scene, takes)
	t.after(min(takes, limit), func() {
		switch {
		case takes > limit:
			t.end(life, jobTimedOut)
		case t.scenario.Fails:
			t.end(life, jobCrashed)
		default:
			t.end(life, "")
		}
	})
}

func (t *stageRun) conclude(problem string) {
	r, w := t.run, t.run.workflow
	switch {
	case t.stage.NoCompletion:
	case problem != "":
		t.timedOut = problem == jobTimedOut
		t.report("complete", "FAILED")
	case t.stage.Submits:
		t.report("complete", "SUBMITTED")
	default:
		t.report("complete", "SUCCEEDED")
	}
	if problem != "" {
		t.logText(r, "ERROR", t.stage.Job+" failed: "+problem)
		t.markFailed("job_failed", problem)
	}
	t.then(r, r.paced(stepTime), func() {
		switch {
		case problem == "" || t.stage.Optional:
			t.startStage(r, t.index+1)
		case w.OnFailure != "":
			t.succeed(r, w.OnFailure)
		default:
			message := fmt.Sprintf("%s failed for scene %s: %s", t.stage.Job, r.scene, problem)
			t.fail(r, executionspb.Execution_FAILED, `{"message":`+quote(message)+`}`)
		}
	})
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
