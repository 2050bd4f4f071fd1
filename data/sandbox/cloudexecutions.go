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
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// startUp is the least time that Cloud Run was seen to take to start a task.
const startUp = 27 * time.Second

type cloudExecutionsServer struct {
	runpb.UnimplementedExecutionsServer
	*Sandbox
}

type tasksServer struct {
	runpb.UnimplementedTasksServer
	*Sandbox
}

// cloudExecution is one execution of a Cloud Run job, with one task.
type cloudExecution struct {
	activity
	id, location, job, creator string
	// scene and stamp, a run's id, are in its variables unless they are empty.
	scene, stamp string
	task         template
	annotations  map[string]string
	// recorded is served in place of the rest, until it is cancelled.
	recorded *runpb.Execution
}

func (e *cloudExecution) name() string { return jobName(e.location, e.job) + "/executions/" + e.id }

// limit is the timeout over all attempts.
func (e *cloudExecution) limit() time.Duration {
	return e.task.Timeout * time.Duration(e.task.Retries+1)
}

// startCloudExecution runs the job with a resource name. Its timeout is zero
// if the job is not defined, as in a recording.
func (s *Sandbox) startCloudExecution(name, creator string) *cloudExecution {
	const fiveLetters = 36 * 36 * 36 * 36 * 36
	parent, job, _ := strings.Cut(name, "/jobs/")
	definition := s.jobs[name].GetTemplate()
	task := definition.GetTemplate()
	e := &cloudExecution{
		activity: activity{created: s.now, starts: s.now},
		id:       fmt.Sprintf("%s-%05s", job, strconv.FormatInt(s.next()*7_654_321%fiveLetters, 36)),
		location: path.Base(parent), job: job, creator: creator,
		task:        template{Timeout: task.GetTimeout().AsDuration(), Retries: task.GetMaxRetries()},
		annotations: definition.GetAnnotations(),
	}
	s.cloudExecutions = append(s.cloudExecutions, e)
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
	twin.ended, twin.problem = s.now, jobCrashed
	s.cloudExecutions = append(s.cloudExecutions, &twin)
	s.logWork(&twin, "ERROR", "This line is from "+twin.location)
}

func (e *cloudExecution) logLine(severity, text string) *entry {
	return &entry{
		logID: "run.googleapis.com%2Fstdout", resourceType: "cloud_run_job", severity: severity, text: text,
		resource: map[string]string{"job_name": e.job, "location": e.location, "project_id": Project},
		labels:   map[string]string{"run.googleapis.com/execution_name": e.id, "run.googleapis.com/task_index": "0"},
	}
}

func (e *cloudExecution) variables() (all []*runpb.EnvVar) {
	if e.scene != "" {
		all = append(all, &runpb.EnvVar{Name: "SCENE_ID", Values: &runpb.EnvVar_Value{Value: e.scene}})
	}
	if e.stamp != "" {
		all = append(all, &runpb.EnvVar{Name: "WORKFLOW_RUN", Values: &runpb.EnvVar_Value{Value: e.stamp}})
	}
	return all
}

// retried counts the task's attempts after the first. Each attempt but the last
// used up its timeout, unless the task crashed, which it then did in every one.
func (e *cloudExecution) retried(now time.Time) int32 {
	if e.problem == jobCrashed {
		return e.task.Retries
	}
	if e.over() {
		now = e.ended
	}
	if e.task.Timeout == 0 || !now.After(e.starts) {
		return 0
	}
	return min(int32((now.Sub(e.starts)-1)/e.task.Timeout), e.task.Retries)
}

func (e *cloudExecution) message(now time.Time) *runpb.Execution {
	if e.recorded != nil && e.problem != jobCancelled {
		return proto.CloneOf(e.recorded)
	}
	message := proto.CloneOf(e.recorded)
	if message == nil {
		message = &runpb.Execution{
			Name: e.name(), Job: e.job, Creator: e.creator, Annotations: e.annotations,
			CreateTime: timestamppb.New(e.created), TaskCount: 1, Parallelism: 1, RetriedCount: min(e.retried(now), 1),
			Template: taskTemplate(e.job, e.task, e.variables()...),
		}
		if e.hasStarted(now) {
			message.StartTime, message.RunningCount = timestamppb.New(e.starts), 1
		}
	}
	message.Conditions, message.Reconciling = []*runpb.Condition{e.completed()}, !e.over()
	if e.over() {
		e.settle(message)
	}
	return message
}

func (e *cloudExecution) settle(message *runpb.Execution) {
	message.RunningCount = 0
	switch e.problem {
	case "":
		message.SucceededCount = 1
	case jobCancelled:
		message.CancelledCount = 1
	default:
		message.FailedCount = 1
	}
	// One that is cancelled before its task starts never gets a completion time.
	neverStarted := e.problem == jobCancelled && e.ended.Sub(e.created) < startUp
	if !neverStarted {
		message.CompletionTime = timestamppb.New(e.ended)
	}
}

func (e *cloudExecution) completed() *runpb.Condition {
	condition := &runpb.Condition{Type: "Completed", State: runpb.Condition_CONDITION_RECONCILING}
	if !e.over() {
		return condition
	}
	condition.State, condition.LastTransitionTime = runpb.Condition_CONDITION_FAILED, timestamppb.New(e.ended)
	result := attemptResult(e.problem)
	condition.Message = fmt.Sprintf("Task %s-task0 failed with exit code: %d and message: %s",
		e.id, result.GetExitCode(), result.GetStatus().GetMessage())
	switch e.problem {
	case "":
		condition.State, condition.Message = runpb.Condition_CONDITION_SUCCEEDED, "Execution completed successfully."
	case jobCancelled:
		condition.Message = result.GetStatus().GetMessage()
		condition.Reasons = &runpb.Condition_ExecutionReason_{ExecutionReason: runpb.Condition_CANCELLED}
	case jobCrashed:
		condition.Reasons = &runpb.Condition_ExecutionReason_{ExecutionReason: runpb.Condition_NON_ZERO_EXIT_CODE}
	}
	return condition
}

// attemptResult gives a timeout the exit code 0, as Cloud Run does.
func attemptResult(problem string) *runpb.TaskAttemptResult {
	switch problem {
	case jobTimedOut:
		return &runpb.TaskAttemptResult{Status: status.New(codes.DeadlineExceeded, jobTimedOut+".").Proto()}
	case jobCrashed:
		crash := status.New(codes.Aborted, "The container exited with an error.")
		return &runpb.TaskAttemptResult{Status: crash.Proto(), ExitCode: 1}
	case jobCancelled:
		return &runpb.TaskAttemptResult{Status: status.New(codes.Canceled, "Cancelled by user.").Proto()}
	}
	return &runpb.TaskAttemptResult{Status: status.New(codes.OK, "").Proto()}
}

// taskMessage keeps the start of the first attempt, so it does not tell when a retry began.
func (e *cloudExecution) taskMessage(now time.Time) *runpb.Task {
	execution := e.message(now)
	task := &runpb.Task{
		Name: e.name() + "/tasks/" + e.id + "-task0", Job: e.job, Execution: e.id,
		CreateTime: execution.GetCreateTime(), StartTime: execution.GetStartTime(),
		CompletionTime: execution.GetCompletionTime(), Conditions: execution.GetConditions(),
		Timeout: execution.GetTemplate().GetTimeout(), MaxRetries: e.task.Retries, Retried: e.retried(now),
	}
	if e.over() {
		task.LastAttemptResult = attemptResult(e.problem)
	} else if task.GetRetried() > 0 {
		task.LastAttemptResult = attemptResult(jobTimedOut)
	}
	return task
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
		reply.Executions = append(reply.Executions, e.message(s.now))
	}
	return reply, err
}

func (s *Sandbox) cloudExecutionNamed(name string) (*cloudExecution, error) {
	parts, err := segments(name, "projects", "locations", "jobs", "executions")
	if err != nil {
		return nil, err
	}
	for _, e := range slices.Backward(s.cloudExecutions) {
		if e.location == parts[1] && e.job == parts[2] && e.id == parts[3] {
			return e, nil
		}
	}
	return nil, notFound(name)
}

func (s cloudExecutionsServer) GetExecution(
	_ context.Context, request *runpb.GetExecutionRequest,
) (*runpb.Execution, error) {
	e, err := s.cloudExecutionNamed(request.GetName())
	if err != nil {
		return nil, err
	}
	return e.message(s.now), nil
}

func (s cloudExecutionsServer) CancelExecution(
	_ context.Context, request *runpb.CancelExecutionRequest,
) (*longrunningpb.Operation, error) {
	e, err := s.cloudExecutionNamed(request.GetName())
	if err != nil {
		return nil, err
	}
	if err := s.stop(&e.activity); err != nil {
		return nil, err
	}
	return finishedOperation("operations/cancel", e.message(s.now))
}

// ListTasks has none for a recorded execution.
func (s tasksServer) ListTasks(_ context.Context, request *runpb.ListTasksRequest) (*runpb.ListTasksResponse, error) {
	e, err := s.cloudExecutionNamed(request.GetParent())
	if err != nil {
		return nil, err
	}
	if e.recorded != nil {
		return &runpb.ListTasksResponse{}, nil
	}
	return &runpb.ListTasksResponse{Tasks: []*runpb.Task{e.taskMessage(s.now)}}, nil
}
