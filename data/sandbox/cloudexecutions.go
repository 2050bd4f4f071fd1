package sandbox

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"
)

const (
	jobCancelled = "The execution was cancelled"
	// startUp is the least time that Cloud Run was seen to take to start a task.
	startUp = 27 * time.Second
)

type cloudExecutionsServer struct {
	runpb.UnimplementedExecutionsServer
	*Sandbox
}

// cloudExecution is one execution of a Cloud Run job.
type cloudExecution struct {
	id, location, job, scene string
	created, ended           time.Time
	// problem says why it failed, if it did.
	problem     string
	task        template
	annotations map[string]string
	// cancel is nil once it has ended.
	cancel func()
}

func (e *cloudExecution) name() string { return jobName(e.location, e.job) + "/executions/" + e.id }

// limit is the timeout over all attempts.
func (e *cloudExecution) limit() time.Duration {
	return e.task.Timeout * time.Duration(e.task.Retries+1)
}

// startCloudExecution runs the job with a resource name. Its timeout is zero
// if the job is not defined, as in a recording.
func (s *Sandbox) startCloudExecution(name, scene string) *cloudExecution {
	const fiveLetters = 36 * 36 * 36 * 36 * 36
	parent, job, _ := strings.Cut(name, "/jobs/")
	definition := s.jobs[name].GetTemplate()
	task := definition.GetTemplate()
	e := &cloudExecution{
		id:       fmt.Sprintf("%s-%05s", job, strconv.FormatInt(s.next()*7_654_321%fiveLetters, 36)),
		location: path.Base(parent), job: job, scene: scene, created: s.now,
		task:        template{Timeout: task.GetTimeout().AsDuration(), Retries: task.GetMaxRetries()},
		annotations: definition.GetAnnotations(),
	}
	s.cloudExecutions = append(s.cloudExecutions, e)
	s.startNamesake(e)
	return e
}

// startNamesake gives an execution a twin in the second region, which differs
// only in its location and timeout, and has already failed.
func (s *Sandbox) startNamesake(original *cloudExecution) {
	namesake := s.fleet.Namesake
	if original.job != namesake.Job || original.scene != namesake.Scene {
		return
	}
	twin := *original
	twin.location, twin.task = namesake.Location, template{Timeout: namesake.Timeout}
	twin.ended, twin.problem = s.now, "The container exited with exit code 1"
	s.cloudExecutions = append(s.cloudExecutions, &twin)
	if s.recent() {
		// An id of its own keeps the serial numbers of the first region as they are.
		line := twin.logLine("ERROR", "This line is from "+twin.location)
		line.insertID, line.at, line.received = "twin-"+twin.id, s.now, s.now
		s.entries = append(s.entries, line)
	}
}

func (e *cloudExecution) logLine(severity, text string) *entry {
	return &entry{
		logID: "run.googleapis.com%2Fstdout", resourceType: "cloud_run_job", severity: severity, text: text,
		resource: map[string]string{"job_name": e.job, "location": e.location, "project_id": Project},
		labels:   map[string]string{"run.googleapis.com/execution_name": e.id, "run.googleapis.com/task_index": "0"},
	}
}

func (s *Sandbox) logJob(e *cloudExecution, severity, text string) {
	if s.recent() {
		s.log(e.logLine(severity, text))
	}
}

func (s *Sandbox) logProgress(e *cloudExecution, takes time.Duration) {
	const batches = 8
	if !s.recent() {
		return
	}
	s.logJob(e, "", "loading scene "+e.scene)
	for batch := 1; batch < batches; batch++ {
		s.after(takes*time.Duration(batch)/batches, func() {
			if e.ended.IsZero() {
				s.logJob(e, "", fmt.Sprintf("processed batch %d of %d", batch, batches))
			}
		})
	}
}

func (s *Sandbox) endCloudExecution(e *cloudExecution, problem string) {
	e.ended, e.problem, e.cancel = s.now, problem, nil
	if problem == "" {
		s.logJob(e, "INFO", "The task finished")
	} else {
		s.logJob(e, "ERROR", problem)
	}
}

func (e *cloudExecution) message() *runpb.Execution {
	scene := &runpb.EnvVar{Name: "SCENE_ID", Values: &runpb.EnvVar_Value{Value: e.scene}}
	message := &runpb.Execution{
		Name:        e.name(),
		Job:         e.job,
		CreateTime:  timestamppb.New(e.created),
		Annotations: e.annotations,
		Template:    taskTemplate(e.job, e.task, scene),
		Conditions:  []*runpb.Condition{{Type: "Completed", State: e.completed(), Message: e.problem}},
	}
	// One that is cancelled before it starts never gets a completion time.
	neverStarted := e.problem == jobCancelled && e.ended.Sub(e.created) < startUp
	if !e.ended.IsZero() && !neverStarted {
		message.CompletionTime = timestamppb.New(e.ended)
	}
	return message
}

func (e *cloudExecution) completed() runpb.Condition_State {
	switch {
	case e.ended.IsZero():
		return runpb.Condition_CONDITION_RECONCILING
	case e.problem != "":
		return runpb.Condition_CONDITION_FAILED
	}
	return runpb.Condition_CONDITION_SUCCEEDED
}

// ListExecutions lists an unknown job as empty, as Cloud Run does.
func (s cloudExecutionsServer) ListExecutions(
	_ context.Context, request *runpb.ListExecutionsRequest,
) (*runpb.ListExecutionsResponse, error) {
	parts, err := segments(request.GetParent(), "projects", "locations", "jobs")
	if err != nil {
		return nil, err
	}
	location, job := parts[1], parts[2]
	var matching []*cloudExecution
	for _, e := range slices.Backward(s.cloudExecutions) {
		if e.location == location && (job == "-" || job == e.job) {
			matching = append(matching, e)
		}
	}
	page, next, err := pageOf(matching, rpcPaging(request, request.GetParent(), pageSizes{usual: 100, most: 500}))
	reply := &runpb.ListExecutionsResponse{NextPageToken: next}
	for _, e := range page {
		reply.Executions = append(reply.Executions, e.message())
	}
	return reply, err
}

func (s cloudExecutionsServer) CancelExecution(
	_ context.Context, request *runpb.CancelExecutionRequest,
) (*longrunningpb.Operation, error) {
	parts, err := segments(request.GetName(), "projects", "locations", "jobs", "executions")
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(s.cloudExecutions, func(e *cloudExecution) bool {
		return e.location == parts[1] && e.job == parts[2] && e.id == parts[3]
	})
	if at < 0 {
		return nil, notFound(request.GetName())
	}
	e := s.cloudExecutions[at]
	if e.cancel == nil {
		return nil, status.Error(codes.FailedPrecondition, "The execution has already ended")
	}
	e.cancel()
	return finishedOperation("operations/cancel", e.message())
}
