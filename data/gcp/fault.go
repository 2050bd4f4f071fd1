package gcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"google.golang.org/api/googleapi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"headroom/data"
)

// service is an API, with the role that a call to it needs.
type service struct{ name, api, role string }

var (
	workflowsRead   = service{"Workflows", "workflows", "workflows.viewer"}
	executionsRead  = service{"Workflow Executions", "workflowexecutions", "workflows.viewer"}
	executionsWrite = service{"Workflow Executions", "workflowexecutions", "workflows.invoker"}
	loggingRead     = service{"Cloud Logging", "logging", "logging.viewer"}
	loggingWrite    = service{"Cloud Logging", "logging", "logging.logWriter"}
	runRead         = service{"Cloud Run", "run", "run.viewer"}
	runCancel       = service{"Cloud Run", "run", "run.jobsExecutor"}
	runUpdate       = service{"Cloud Run", "run", "run.developer"}
	storageRead     = service{"Cloud Storage", "storage", "storage.objectViewer"}
	storageWrite    = service{"Cloud Storage", "storage", "storage.objectUser"}
	monitoringRead  = service{"Cloud Monitoring", "monitoring", "monitoring.viewer"}
	projectsRead    = service{"Resource Manager", "cloudresourcemanager", "browser"}
)

const loginRemedy = "Run `gcloud auth application-default login`"

var (
	grpcKinds = map[codes.Code]data.FaultKind{
		codes.PermissionDenied: data.Denied, codes.Unauthenticated: data.Unauthenticated, codes.NotFound: data.NotFound,
		codes.InvalidArgument: data.Invalid, codes.OutOfRange: data.Invalid, codes.FailedPrecondition: data.Conflict,
		codes.Aborted: data.Conflict, codes.AlreadyExists: data.Conflict, codes.ResourceExhausted: data.Throttled,
		codes.Unimplemented: data.Unsupported,
	}
	httpKinds = map[int]data.FaultKind{
		http.StatusForbidden: data.Denied, http.StatusUnauthorized: data.Unauthenticated, http.StatusNotFound: data.NotFound,
		http.StatusBadRequest: data.Invalid, http.StatusConflict: data.Conflict, http.StatusPreconditionFailed: data.Conflict,
		http.StatusTooManyRequests: data.Throttled, http.StatusNotImplemented: data.Unsupported,
		http.StatusUnsupportedMediaType: data.Unsupported, http.StatusMethodNotAllowed: data.Unsupported,
	}
	kindWords = map[data.FaultKind]string{
		data.Denied: "permission denied", data.Unauthenticated: "not signed in", data.NotFound: "not found",
		data.Invalid: "rejected", data.Conflict: "conflict", data.Throttled: "over quota (429)",
		data.Unsupported: "not available", data.Transient: "no answer",
	}
)

// fault words an error from any client, with its remedy.
func (c *Client) fault(s service, err error) error {
	if fault, ok := errors.AsType[*data.Fault](err); ok {
		return fault
	}
	kind, message := data.Transient, err.Error()
	if web, ok := errors.AsType[*googleapi.Error](err); ok {
		kind, message = cmp.Or(httpKinds[web.Code], kind), cmp.Or(web.Message, http.StatusText(web.Code))
	} else if rpc, ok := status.FromError(err); ok {
		kind, message = cmp.Or(grpcKinds[rpc.Code()], kind), rpc.Message()
		if rpc.Code() == codes.DeadlineExceeded {
			err = context.DeadlineExceeded
		}
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		message = "the deadline passed"
	case kind == data.Transient && strings.Contains(message, "connection refused"):
		message = "connection refused"
	case kind == data.Unauthenticated && strings.Contains(message, unreachableTokens):
		kind = data.Transient
	}
	fault := &data.Fault{Kind: kind, Service: s.name, Message: kindWords[kind] + ": " + strings.TrimRight(data.Mask(message), ". \n")}
	switch lower := strings.ToLower(message); {
	case kind == data.Unauthenticated:
		fault.Remedy = loginRemedy
		c.tokens.discard()
	case kind == data.Denied && (strings.Contains(lower, "quota project") || strings.Contains(lower, "serviceusage")):
		fault.Remedy = fmt.Sprintf("Run `gcloud auth application-default set-quota-project %s`", c.project)
	case kind == data.Denied && (strings.Contains(lower, "has not been used") || strings.Contains(lower, "is disabled")):
		fault.Remedy = fmt.Sprintf("Run `gcloud services enable %s.googleapis.com --project %s`", s.api, c.project)
	case kind == data.Denied:
		fault.Remedy = c.GrantCommand(s.role)
	case kind == data.Throttled:
		fault.Remedy = "The whole project shares this quota; wait a minute"
	case kind == data.Transient:
		fault.Remedy = "Check the network, and Google Cloud's status page"
	}
	return fault
}

// GrantCommand says how an administrator grants a role.
func (c *Client) GrantCommand(role string) string {
	return fmt.Sprintf("Ask for roles/%s: `gcloud projects add-iam-policy-binding %s --member=user:EMAIL --role=roles/%[1]s`", role, c.project)
}
