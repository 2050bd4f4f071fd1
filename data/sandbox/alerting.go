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

// ListAlertPolicies gives the fleet's policies with their real gaps: none for
// 95%, and a spike that is counted by the minute.
func (s alertPoliciesServer) ListAlertPolicies(_ context.Context, request *monitoringpb.ListAlertPoliciesRequest) (*monitoringpb.ListAlertPoliciesResponse, error) {
	policy := func(name, metric string, threshold float64, heldFor time.Duration) *monitoringpb.AlertPolicy {
		return &monitoringpb.AlertPolicy{
			Name: request.GetName() + "/alertPolicies/" + name, DisplayName: name, Enabled: wrapperspb.Bool(true),
			Conditions: []*monitoringpb.AlertPolicy_Condition{{Condition: &monitoringpb.AlertPolicy_Condition_ConditionThreshold{
				ConditionThreshold: &monitoringpb.AlertPolicy_Condition_MetricThreshold{
					Filter: fmt.Sprintf(`metric.type=%q AND resource.type="global"`, logMetric+metric), Comparison: monitoringpb.ComparisonType_COMPARISON_GT,
					ThresholdValue: threshold, Duration: durationpb.New(heldFor), Aggregations: []*monitoringpb.Aggregation{{AlignmentPeriod: durationpb.New(time.Minute)}},
				},
			}}},
		}
	}
	page, next, err := pageOf([]*monitoringpb.AlertPolicy{
		policy("blueprint-workflow-job-timeout-usage", "timeout_usage_ratio", 0.8, 5*time.Minute),
		policy(timeoutAlert, "timeout_events", 0, 5*time.Minute),
		policy("blueprint-workflow-job-retry-spike", "retry_exhausted_total", 3, 10*time.Minute),
	}, rpcPaging(request, request.GetName(), pageSizes{usual: 50, most: 1000}))
	return &monitoringpb.ListAlertPoliciesResponse{AlertPolicies: page, NextPageToken: next}, err
}

// listIncidents has one for each of the last day's timeouts, open for two hours.
func (s *Sandbox) listIncidents(r *http.Request) ([]byte, error) {
	const openFor = 2 * time.Hour
	selection, err := filter.Parse(r.FormValue("filter"), "state")
	if err != nil {
		return nil, invalid(err)
	}
	var alerts []*monitoring.Alert
	for i, one := range slices.Backward(s.samples) {
		state := "OPEN"
		if age := s.now.Sub(one.at); age > day {
			break
		} else if age > openFor {
			state = "CLOSED"
		}
		if one.timedOut && selection.Match(func(string) (string, bool) { return state, true }) {
			alerts = append(alerts, &monitoring.Alert{
				Name: fmt.Sprintf("projects/%s/alerts/%d", projectNumber, i), State: state, OpenTime: one.at.Format(time.RFC3339),
				Policy: &monitoring.PolicySnapshot{DisplayName: timeoutAlert, Severity: "WARNING"},
				Metric: &monitoring.Metric{Labels: map[string]string{"workflow": one.workflow, "job": one.job}},
			})
		}
	}
	page, next, err := pageOf(alerts, restPaging(r, "pageSize", r.FormValue("filter"), pageSizes{usual: 50, most: 1000}))
	if err != nil {
		return nil, err
	}
	return json.Marshal(monitoring.ListAlertsResponse{Alerts: page, NextPageToken: next})
}
