package sandbox

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/api/cloudresourcemanager/v1"
	"google.golang.org/api/workflowexecutions/v1"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

var httpStatus = map[codes.Code]int{
	codes.InvalidArgument: 400, codes.Unauthenticated: 401, codes.PermissionDenied: 403, codes.NotFound: 404,
	codes.FailedPrecondition: 412, codes.ResourceExhausted: 429, codes.Unavailable: 503, codes.DeadlineExceeded: 504,
}

func (s *Sandbox) restRoutes() http.Handler {
	mux := http.NewServeMux()
	route := func(pattern, method string, handle func(*http.Request) ([]byte, error)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			var body []byte
			err := s.admit(r.Context(), method, r.URL.Path)
			if err == nil {
				leave := s.enter()
				body, err = handle(r)
				leave()
			}
			w.Header().Set("Content-Type", "application/json")
			if err != nil {
				code := max(httpStatus[status.Code(err)], http.StatusBadRequest)
				body = fmt.Appendf(nil, `{"error":{"code":%d,"message":%s}}`, code, quote(status.Convert(err).Message()))
				w.WriteHeader(code)
			}
			_, _ = w.Write(body)
		})
	}
	route("GET /v1/projects/{p}/locations/{l}/workflows/{w}/executions/{e}/stepEntries", "executions/ListStepEntries", s.listSteps)
	route("POST /v1/projects/{call}", "resourcemanager/TestIamPermissions", s.testPermissions)
	route("GET /v3/projects/{p}/alerts", "monitoring/ListAlerts", s.listIncidents)
	route("GET /storage/v1/b/{bucket}/o", "storage/ListObjects", s.listObjects)
	route("GET /storage/v1/b/{bucket}/o/{object}", "storage/GetObject", s.getObject)
	route("DELETE /storage/v1/b/{bucket}/o/{object}", "storage/DeleteObject", s.deleteObject)
	route("POST /storage/v1/b/{bucket}/o/{object}/rewriteTo/b/{toBucket}/o/{toObject}", "storage/RewriteObject", s.rewriteObject)
	route("POST /upload/storage/v1/b/{bucket}/o", "storage/CreateObject", s.createObject)
	return mux
}

func restPaging(r *http.Request, sizeName, query string, usual int) paging {
	size, _ := strconv.Atoi(r.FormValue(sizeName))
	return paging{r.URL.Path + query, r.FormValue("pageToken"), size, usual, 1000}
}

func (s *Sandbox) listSteps(r *http.Request) ([]byte, error) {
	run, err := s.runNamed(strings.TrimSuffix(strings.TrimPrefix(r.URL.Path, "/v1/"), "/stepEntries"))
	if err != nil {
		return nil, err
	}
	page, next, err := pageOf(run.steps, restPaging(r, "pageSize", "", 1000))
	if err != nil {
		return nil, err
	}
	return json.Marshal(workflowexecutions.ListStepEntriesResponse{StepEntries: page, NextPageToken: next})
}

// guarded names the method behind a permission, so that a fault can name either.
var guarded = map[string]string{
	"workflows.executions.create": "CreateExecution", "workflows.executions.cancel": "CancelExecution",
	"logging.logEntries.create": "WriteLogEntries", "run.jobs.update": "UpdateJob",
}

// testPermissions grants every permission that no fault names.
func (s *Sandbox) testPermissions(r *http.Request) ([]byte, error) {
	var request cloudresourcemanager.TestIamPermissionsRequest
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil || !strings.HasSuffix(r.PathValue("call"), ":testIamPermissions") {
		return nil, notFound(r.URL.Path)
	}
	return json.Marshal(cloudresourcemanager.TestIamPermissionsResponse{
		Permissions: slices.DeleteFunc(request.Permissions, func(permission string) bool {
			one, fails := s.faults.failureOf(permission + " " + guarded[permission])
			return fails && one.code == codes.PermissionDenied
		}),
	})
}
