package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"time"

	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"
)

const (
	jobCancelled   = "The execution was cancelled"
	longestTimeout = 168 * time.Hour
)

type jobsServer struct {
	runpb.UnimplementedJobsServer
	*Sandbox
}

type launchesServer struct {
	runpb.UnimplementedExecutionsServer
	*Sandbox
}

// launch is a Cloud Run execution.
type launch struct {
	name, job, scene string
	created, ended   time.Time
	timeout          time.Duration
	retries          int32
	annotations      map[string]string
	stop             func()
}

func (l *launch) limit() time.Duration { return l.timeout * time.Duration(l.retries+1) }

func (s *Sandbox) jobName(job string) string {
	return "projects/" + Project + "/locations/" + s.fleet.Location + "/jobs/" + job
}

func task(job string, timeout time.Duration, retries int32, env ...*runpb.EnvVar) *runpb.TaskTemplate {
	return &runpb.TaskTemplate{
		Timeout: durationpb.New(timeout), Retries: &runpb.TaskTemplate_MaxRetries{MaxRetries: retries},
		Containers: []*runpb.Container{{Image: "example.invalid/" + job, Env: env}},
	}
}

func (s *Sandbox) defineJobs() {
	for _, w := range s.fleet.Workflows {
		for _, stage := range w.Stages {
			if t := s.fleet.Templates[stage.Job]; !stage.Build {
				s.jobs[stage.Job] = &runpb.Job{
					Name: s.jobName(stage.Job), Etag: strconv.FormatInt(s.next(), 10), UpdateTime: timestamppb.New(s.now),
					Annotations: map[string]string{"owner": "pipelines"}, CreateExecution: &runpb.Job_StartExecutionToken{StartExecutionToken: "deploy"},
					Template: &runpb.ExecutionTemplate{Template: task(stage.Job, cmp.Or(t.Timeout, stage.Timeout), t.Retries)},
				}
			}
		}
	}
}

func (s *Sandbox) launchJob(r *run, stage *stage, sent time.Duration) *launch {
	const fiveLetters = 36 * 36 * 36 * 36 * 36
	template := s.jobs[stage.Job].GetTemplate()
	l := &launch{
		name: fmt.Sprintf("%s/executions/%s-%05s", s.jobName(stage.Job), stage.Job, strconv.FormatInt(s.next()*7_654_321%fiveLetters, 36)),
		job:  stage.Job, scene: r.scene, created: s.now, annotations: template.GetAnnotations(),
		timeout: template.GetTemplate().GetTimeout().AsDuration(), retries: template.GetTemplate().GetMaxRetries(),
	}
	if stage.PassesTimeout || template == nil {
		l.timeout = sent
	}
	s.launches = append(s.launches, l)
	return l
}

func (s *Sandbox) logJob(l *launch, severity, text string) {
	if s.recent() {
		s.log(&entry{
			logID: "run.googleapis.com%2Fstdout", resourceType: "cloud_run_job", severity: severity, text: text,
			resource: map[string]string{"job_name": l.job, "location": s.fleet.Location, "project_id": Project},
			labels:   map[string]string{"run.googleapis.com/execution_name": path.Base(l.name), "run.googleapis.com/task_index": "0"},
		})
	}
}

func (s *Sandbox) logProgress(l *launch, takes time.Duration) {
	const batches = 8
	s.logJob(l, "", "loading scene "+l.scene)
	for batch := 1; batch < batches && s.recent(); batch++ {
		s.after(takes*time.Duration(batch)/batches, func() {
			if l.ended.IsZero() {
				s.logJob(l, "", fmt.Sprintf("processed batch %d of %d", batch, batches))
			}
		})
	}
}

func (s *Sandbox) endJob(l *launch, problem string) {
	if l.ended, l.stop = s.now, nil; problem == "" {
		s.logJob(l, "INFO", "The task finished")
	} else {
		s.logJob(l, "ERROR", problem)
	}
}

func (l *launch) message() *runpb.Execution {
	e := &runpb.Execution{
		Name: l.name, Job: l.job, CreateTime: timestamppb.New(l.created), Annotations: l.annotations,
		Template: task(l.job, l.timeout, l.retries, &runpb.EnvVar{Name: "SCENE_ID", Values: &runpb.EnvVar_Value{Value: l.scene}}),
	}
	if !l.ended.IsZero() {
		e.CompletionTime = timestamppb.New(l.ended)
	}
	return e
}

func (s *Sandbox) jobNamed(name string) (*runpb.Job, error) {
	parts, err := segments(name, "projects", "locations", "jobs")
	if err == nil && parts[1] == s.fleet.Location && s.jobs[parts[2]] != nil {
		return s.jobs[parts[2]], nil
	}
	return nil, cmp.Or(err, notFound(name))
}

func finished(result proto.Message) (*longrunningpb.Operation, error) {
	response, err := anypb.New(result)
	return &longrunningpb.Operation{Name: "operations/done", Done: true, Result: &longrunningpb.Operation_Response{Response: response}}, err
}

func (s jobsServer) ListJobs(_ context.Context, request *runpb.ListJobsRequest) (*runpb.ListJobsResponse, error) {
	parts, err := segments(request.GetParent(), "projects", "locations")
	if err != nil || parts[1] != s.fleet.Location {
		return &runpb.ListJobsResponse{}, err
	}
	names, next, err := pageOf(slices.Sorted(maps.Keys(s.jobs)), rpcPaging(request, request.GetParent(), pageSizes{usual: 100, most: 1000}))
	reply := &runpb.ListJobsResponse{NextPageToken: next}
	for _, name := range names {
		reply.Jobs = append(reply.Jobs, s.jobs[name])
	}
	return reply, err
}

func (s jobsServer) GetJob(_ context.Context, request *runpb.GetJobRequest) (*runpb.Job, error) {
	return s.jobNamed(request.GetName())
}

// UpdateJob replaces the whole job, and starts it if the job holds a token.
func (s jobsServer) UpdateJob(_ context.Context, request *runpb.UpdateJobRequest) (*longrunningpb.Operation, error) {
	job := request.GetJob()
	old, err := s.jobNamed(job.GetName())
	task := job.GetTemplate().GetTemplate()
	switch {
	case err != nil:
		return nil, err
	case job.GetEtag() != "" && job.GetEtag() != old.GetEtag():
		return nil, status.Error(codes.Aborted, "The job has changed since it was read")
	case len(task.GetContainers()) == 0 || task.GetTimeout().AsDuration() <= 0 || task.GetTimeout().AsDuration() > longestTimeout:
		return nil, invalid(errors.New("a job needs a container, and a timeout of at most 168 hours"))
	}
	name := path.Base(job.GetName())
	job.Etag, job.UpdateTime, s.jobs[name] = strconv.FormatInt(s.next(), 10), timestamppb.New(s.now), job
	if job.GetCreateExecution() != nil {
		s.launchJob(&run{}, &stage{Job: name}, 0)
	}
	return finished(job)
}

func (s launchesServer) ListExecutions(_ context.Context, request *runpb.ListExecutionsRequest) (*runpb.ListExecutionsResponse, error) {
	parts, err := segments(request.GetParent(), "projects", "locations", "jobs")
	if err == nil && parts[2] != "-" {
		_, err = s.jobNamed(request.GetParent())
	}
	if err != nil || parts[1] != s.fleet.Location {
		return &runpb.ListExecutionsResponse{}, err
	}
	var matching []*launch
	for _, l := range slices.Backward(s.launches) {
		if parts[2] == "-" || parts[2] == l.job {
			matching = append(matching, l)
		}
	}
	page, next, err := pageOf(matching, rpcPaging(request, request.GetParent(), pageSizes{usual: 100, most: 500}))
	reply := &runpb.ListExecutionsResponse{NextPageToken: next}
	for _, l := range page {
		reply.Executions = append(reply.Executions, l.message())
	}
	return reply, err
}

func (s launchesServer) CancelExecution(_ context.Context, request *runpb.CancelExecutionRequest) (*longrunningpb.Operation, error) {
	parts, err := segments(request.GetName(), "projects", "locations", "jobs", "executions")
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(s.launches, func(l *launch) bool { return l.job == parts[2] && path.Base(l.name) == parts[3] })
	if at < 0 {
		return nil, notFound(request.GetName())
	}
	if s.launches[at].stop == nil {
		return nil, status.Error(codes.FailedPrecondition, "The execution has already ended")
	}
	s.launches[at].stop()
	return finished(s.launches[at].message())
}
