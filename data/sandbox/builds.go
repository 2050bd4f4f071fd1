package sandbox

import (
	"context"
	"errors"
	"slices"
	"time"

	"cloud.google.com/go/cloudbuild/apiv1/v2/cloudbuildpb"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"headroom/data/sandbox/internal/filter"
)

// globalRegion holds the builds of requests that name no region.
const globalRegion = "global"

type buildsServer struct {
	cloudbuildpb.UnimplementedCloudBuildServer
	*Sandbox
}

// build is one build of Cloud Build.
type build struct {
	activity
	id, location, image string
	timeout             time.Duration
	// recorded is served in place of the rest, until it is cancelled.
	recorded *cloudbuildpb.Build
}

var buildEndings = map[string]cloudbuildpb.Build_Status{
	"":           cloudbuildpb.Build_SUCCESS,
	jobTimedOut:  cloudbuildpb.Build_TIMEOUT,
	jobCrashed:   cloudbuildpb.Build_FAILURE,
	jobCancelled: cloudbuildpb.Build_CANCELLED,
}

func (b *build) name() string {
	return "projects/" + projectNumber + "/locations/" + b.location + "/builds/" + b.id
}

// logLine ignores the severity: Cloud Build logs all of its output as INFO.
func (b *build) logLine(_, text string) *entry {
	return &entry{
		logID: "cloudbuild", resourceType: "build", severity: "INFO", text: text,
		resource: map[string]string{"build_id": b.id, "build_trigger_id": "", "project_id": Project},
		labels:   map[string]string{"build_step": "Step #0"},
	}
}

func (b *build) message(now time.Time) *cloudbuildpb.Build {
	if b.recorded != nil {
		message := proto.CloneOf(b.recorded)
		if b.problem == jobCancelled {
			message.Status, message.FinishTime = cloudbuildpb.Build_CANCELLED, timestamppb.New(b.ended)
		}
		return message
	}
	message := &cloudbuildpb.Build{
		Name: b.name(), Id: b.id, ProjectId: Project, Status: cloudbuildpb.Build_QUEUED,
		CreateTime: timestamppb.New(b.created), Timeout: durationpb.New(b.timeout),
		QueueTtl: durationpb.New(time.Hour), Steps: []*cloudbuildpb.BuildStep{{Name: b.image}},
	}
	if b.hasStarted(now) {
		message.Status, message.StartTime = cloudbuildpb.Build_WORKING, timestamppb.New(b.starts)
	}
	if b.over() {
		message.Status, message.FinishTime = buildEndings[b.problem], timestamppb.New(b.ended)
	}
	if b.problem == jobCrashed {
		message.FailureInfo = &cloudbuildpb.Build_FailureInfo{
			Type:   cloudbuildpb.Build_FailureInfo_USER_BUILD_STEP,
			Detail: "Build step failure: build step 0 failed: step exited with non-zero status: 1",
		}
	}
	return message
}

func buildFields(b *cloudbuildpb.Build, tag string) filter.Fields {
	return func(name string) (string, bool) {
		switch name {
		case "status":
			return b.GetStatus().String(), true
		case "build_id":
			return b.GetId(), true
		case "trigger_id":
			return b.GetBuildTriggerId(), true
		case "create_time":
			return timeText(b.GetCreateTime())
		case "start_time":
			return timeText(b.GetStartTime())
		case "finish_time":
			return timeText(b.GetFinishTime())
		}
		return tag, tag != ""
	}
}

// ListBuilds lists one region, newest first. There is no wildcard.
func (s buildsServer) ListBuilds(
	_ context.Context, request *cloudbuildpb.ListBuildsRequest,
) (*cloudbuildpb.ListBuildsResponse, error) {
	location, err := buildRegion(request)
	if err != nil {
		return nil, err
	}
	selection, err := filter.Parse(request.GetFilter(),
		"status", "tags", "build_id", "trigger_id", "create_time", "start_time", "finish_time")
	if err != nil {
		return nil, invalid(err)
	}
	var matching []*cloudbuildpb.Build
	for _, b := range slices.Backward(s.builds) {
		if b.location != location {
			continue
		}
		message := b.message(s.now)
		matchesWith := func(tag string) bool { return selection.Match(buildFields(message, tag)) }
		if matchesWith("") || slices.ContainsFunc(message.GetTags(), matchesWith) {
			matching = append(matching, message)
		}
	}
	p := rpcPaging(request, location+request.GetFilter(), pageSizes{usual: 50, most: 500})
	page, next, err := pageOf(matching, p)
	return &cloudbuildpb.ListBuildsResponse{Builds: page, NextPageToken: next}, err
}

func buildRegion(request *cloudbuildpb.ListBuildsRequest) (string, error) {
	if request.GetProjectId() == "" {
		return "", invalid(errors.New("project_id is required"))
	}
	if request.GetParent() == "" {
		return globalRegion, nil
	}
	parts, err := segments(request.GetParent(), "projects", "locations")
	if err != nil {
		return "", err
	}
	if parts[1] == "-" {
		return "", invalid(errors.New("builds are listed one region at a time"))
	}
	return parts[1], nil
}

// buildRequest names a build in full or, in the global region, by its id.
type buildRequest interface {
	GetName() string
	GetId() string
}

func (s *Sandbox) requestedBuild(request buildRequest) (*build, error) {
	location, id := globalRegion, request.GetId()
	if request.GetName() != "" {
		parts, err := segments(request.GetName(), "projects", "locations", "builds")
		if err != nil {
			return nil, err
		}
		location, id = parts[1], parts[2]
	}
	at := slices.IndexFunc(s.builds, func(b *build) bool { return b.location == location && b.id == id })
	if at < 0 {
		return nil, notFound(id)
	}
	return s.builds[at], nil
}

func (s buildsServer) GetBuild(_ context.Context, request *cloudbuildpb.GetBuildRequest) (*cloudbuildpb.Build, error) {
	b, err := s.requestedBuild(request)
	if err != nil {
		return nil, err
	}
	return b.message(s.now), nil
}

func (s buildsServer) CancelBuild(
	_ context.Context, request *cloudbuildpb.CancelBuildRequest,
) (*cloudbuildpb.Build, error) {
	b, err := s.requestedBuild(request)
	if err != nil {
		return nil, err
	}
	if err := s.stop(&b.activity); err != nil {
		return nil, err
	}
	return b.message(s.now), nil
}
