package flood

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"
)

const jobTimeout = time.Hour

var stages = []string{"prepare", "render"}

// job is one stage of a run, which logs it and has Cloud Run do it.
type job struct {
	*run
	stage int
}

func jobName(workflow, stage int) string {
	return fmt.Sprintf("flood-%02d-%s-job", workflow%workflows, stages[stage])
}

func (j job) name() string { return jobName(j.number, j.stage) }

func (j job) start() time.Time {
	start := j.run.start.Add(stepTime)
	for _, took := range j.takes[:j.stage] {
		start = start.Add(took + stepTime)
	}
	return start
}

func (j job) end() time.Time { return j.start().Add(j.takes[j.stage]) }

func (j job) fails() bool { return j.run.fails() && j.stage == len(j.takes)-1 }

func (j job) executionName() string {
	return fmt.Sprintf("%s/jobs/%s/executions/%[2]s-%05s", parent, j.name(), strconv.FormatInt(int64(j.number), 36))
}

func taskTemplate(variables ...*runpb.EnvVar) *runpb.TaskTemplate {
	return &runpb.TaskTemplate{
		Timeout: durationpb.New(jobTimeout), Retries: &runpb.TaskTemplate_MaxRetries{},
		Containers: []*runpb.Container{{Image: "example/worker", Env: variables}},
	}
}

func (j job) message() *runpb.Execution {
	completed := &runpb.Condition{Type: "Completed", State: runpb.Condition_CONDITION_RECONCILING}
	e := &runpb.Execution{
		Name: j.executionName(), Job: j.name(), Creator: account, TaskCount: 1, Parallelism: 1, RunningCount: 1,
		CreateTime: timestamppb.New(j.start()), StartTime: timestamppb.New(j.start()),
		Template:   taskTemplate(&runpb.EnvVar{Name: "SCENE_ID", Values: &runpb.EnvVar_Value{Value: j.scene()}}),
		Conditions: []*runpb.Condition{completed},
	}
	if j.end().After(time.Now()) {
		return e
	}
	e.RunningCount, e.CompletionTime = 0, timestamppb.New(j.end())
	if j.fails() {
		completed.State, completed.Message, e.FailedCount = runpb.Condition_CONDITION_FAILED, "The container exited with an error.", 1
	} else {
		completed.State, e.SucceededCount = runpb.Condition_CONDITION_SUCCEEDED, 1
	}
	return e
}

type jobsServer struct{ runpb.UnimplementedJobsServer }

func (jobsServer) ListJobs(context.Context, *runpb.ListJobsRequest) (*runpb.ListJobsResponse, error) {
	reply := &runpb.ListJobsResponse{}
	for n := range workflows {
		for stage := range stages {
			reply.Jobs = append(reply.Jobs, &runpb.Job{
				Name: parent + "/jobs/" + jobName(n, stage), Template: &runpb.ExecutionTemplate{Template: taskTemplate()},
			})
		}
	}
	return reply, nil
}

type cloudExecutionsServer struct {
	runpb.UnimplementedExecutionsServer
	*Server
}

func (s cloudExecutionsServer) ListExecutions(
	_ context.Context, request *runpb.ListExecutionsRequest,
) (*runpb.ListExecutionsResponse, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	wanted := path.Base(request.GetParent())
	page, next := newestFirst(s.jobs, job.start, paging{token: request.GetPageToken(), size: int(request.GetPageSize())},
		func(j job) bool { return wanted == "-" || wanted == j.name() })
	reply := &runpb.ListExecutionsResponse{NextPageToken: next}
	for _, j := range page {
		reply.Executions = append(reply.Executions, j.message())
	}
	return reply, nil
}

func (s cloudExecutionsServer) GetExecution(_ context.Context, request *runpb.GetExecutionRequest) (*runpb.Execution, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, j := range slices.Backward(s.jobs) {
		if j.executionName() == request.GetName() {
			return j.message(), nil
		}
	}
	return nil, status.Error(codes.NotFound, request.GetName())
}
