package sandbox

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"cloud.google.com/go/monitoring/apiv3/v2/monitoringpb"
	monitoring "google.golang.org/api/monitoring/v3"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"headroom/data/sandbox/internal/filter"
)

type alertPoliciesServer struct {
	monitoringpb.UnimplementedAlertPolicyServiceServer
	*Sandbox
}

const timeoutAlert = "blueprint-workflow-job-timeout"

// alertPolicy is a policy with one threshold on a log-based metric.
type alertPolicy struct {
	name, metric string
	threshold    float64
	heldFor      time.Duration
}

// alertPolicies has the fleet's real gaps: none for 95%, and a spike that is
// counted by the minute.
var alertPolicies = []alertPolicy{
	{name: timeoutAlert + "-usage", metric: "timeout_usage_ratio", threshold: 0.8, heldFor: 5 * time.Minute},
	{name: timeoutAlert, metric: "timeout_events", threshold: 0, heldFor: 5 * time.Minute},
	{name: "blueprint-workflow-job-retry-spike", metric: "retry_exhausted_total", threshold: 3,
		heldFor: 10 * time.Minute},
}

func (p alertPolicy) message(project string) *monitoringpb.AlertPolicy {
	threshold := &monitoringpb.AlertPolicy_Condition_MetricThreshold{
		Filter:         fmt.Sprintf(`metric.type=%q AND resource.type="global"`, logMetric+p.metric),
		Comparison:     monitoringpb.ComparisonType_COMPARISON_GT,
		ThresholdValue: p.threshold,
		Duration:       durationpb.New(p.heldFor),
		Aggregations:   []*monitoringpb.Aggregation{{AlignmentPeriod: durationpb.New(time.Minute)}},
	}
	return &monitoringpb.AlertPolicy{
		Name:        project + "/alertPolicies/" + p.name,
		DisplayName: p.name,
		Enabled:     wrapperspb.Bool(true),
		Conditions: []*monitoringpb.AlertPolicy_Condition{{
			Condition: &monitoringpb.AlertPolicy_Condition_ConditionThreshold{ConditionThreshold: threshold},
		}},
	}
}

func (s alertPoliciesServer) ListAlertPolicies(
	_ context.Context, request *monitoringpb.ListAlertPoliciesRequest,
) (*monitoringpb.ListAlertPoliciesResponse, error) {
	page, next, err := pageOf(alertPolicies, rpcPaging(request, request.GetName(), pageSizes{usual: 50, most: 1000}))
	reply := &monitoringpb.ListAlertPoliciesResponse{NextPageToken: next}
	for _, p := range page {
		reply.AlertPolicies = append(reply.AlertPolicies, p.message(request.GetName()))
	}
	return reply, err
}

// listIncidents has one for each of the last day's timeouts, open for two
// hours, in each project of the metrics scope.
func (s *Sandbox) listIncidents(r *http.Request) ([]byte, error) {
	const openFor = 2 * time.Hour
	query := r.FormValue("filter")
	selection, err := filter.Parse(query, "state")
	if err != nil {
		return nil, invalid(err)
	}
	var alerts []*monitoring.Alert
	for i, one := range slices.Backward(s.samples) {
		age := s.now.Sub(one.at)
		if age > day {
			break
		}
		state := "OPEN"
		if age > openFor {
			state = "CLOSED"
		}
		if one.timedOut && selection.Match(func(string) (string, bool) { return state, true }) {
			alerts = append(alerts,
				s.incident(fmt.Sprint(i), r.PathValue("p"), state, &one),
				s.incident(fmt.Sprint(i, "-other"), otherProject, state, &one))
		}
	}
	page, next, err := pageOf(alerts, restPaging(r, "pageSize", query, pageSizes{usual: 50, most: 1000}))
	if err != nil {
		return nil, err
	}
	return json.Marshal(monitoring.ListAlertsResponse{Alerts: page, NextPageToken: next})
}

func (s *Sandbox) incident(id, project, state string, timeout *sample) *monitoring.Alert {
	return &monitoring.Alert{
		Name:     "projects/" + projectNumber + "/alerts/" + id,
		State:    state,
		OpenTime: timeout.at.Format(time.RFC3339),
		Policy:   &monitoring.PolicySnapshot{DisplayName: timeoutAlert, Severity: "WARNING"},
		Metric:   &monitoring.Metric{Labels: map[string]string{"workflow": timeout.workflow, "job": timeout.job}},
		Resource: &monitoring.MonitoredResource{
			Type:   workflowResource,
			Labels: map[string]string{"project_id": project, "location": s.fleet.Location},
		},
	}
}
