package gcp

import (
	"cmp"
	"context"
	"path"
	"slices"
	"time"

	"cloud.google.com/go/monitoring/apiv3/v2/monitoringpb"
	monitoring "google.golang.org/api/monitoring/v3"

	"headroom/data"
)

// Incidents lists Cloud Monitoring's open alerts.
func (c *Client) Incidents(ctx context.Context) ([]data.Incident, error) {
	var open []data.Incident
	err := pages(ctx, c, monitoringRead, read, func(ctx context.Context, token string) ([]*monitoring.Alert, string, error) {
		reply, err := c.incidents.Projects.Alerts.List(c.projectName()).Filter("state=OPEN").PageSize(largePage).PageToken(token).Context(ctx).Do()
		if err != nil {
			return nil, "", err
		}
		return reply.Alerts, reply.NextPageToken, nil
	}, func(page []*monitoring.Alert) bool {
		for _, alert := range page {
			if alert.State != "OPEN" {
				continue
			}
			policy, labels := cmp.Or(alert.Policy, &monitoring.PolicySnapshot{}), cmp.Or(alert.Metric, &monitoring.Metric{}).Labels
			opened, _ := time.Parse(time.RFC3339Nano, alert.OpenTime)
			open = append(open, data.Incident{
				ID: path.Base(alert.Name), Policy: cmp.Or(policy.DisplayName, path.Base(policy.Name)), Severity: policy.Severity, Opened: opened,
				Workflow: cmp.Or(labels["workflow"], cmp.Or(alert.Resource, &monitoring.MonitoredResource{}).Labels["workflow_id"]), Job: labels["job"],
			})
		}
		return true
	})
	return open, err
}

// AlertConditions lists the thresholds of Cloud Monitoring's alert policies.
func (c *Client) AlertConditions(ctx context.Context) ([]data.AlertCondition, error) {
	byPolicy, err := collect(ctx, c, monitoringRead, func(ctx context.Context, token string) ([]*monitoringpb.AlertPolicy, string, error) {
		return c.alertPolicies.ListAlertPolicies(ctx, &monitoringpb.ListAlertPoliciesRequest{Name: c.projectName()}, once).InternalFetch(largePage, token)
	}, func(p *monitoringpb.AlertPolicy) (conditions []data.AlertCondition) {
		for _, condition := range p.GetConditions() {
			if threshold := condition.GetConditionThreshold(); threshold != nil {
				one := data.AlertCondition{
					Policy: p.GetDisplayName(), Filter: threshold.GetFilter(), Enabled: p.GetEnabled() == nil || p.GetEnabled().GetValue(),
					Threshold: threshold.GetThresholdValue(), HeldFor: threshold.GetDuration().AsDuration(),
				}
				for _, aggregation := range threshold.GetAggregations() {
					one.Period = max(one.Period, aggregation.GetAlignmentPeriod().AsDuration())
				}
				conditions = append(conditions, one)
			}
		}
		return conditions
	})
	return slices.Concat(byPolicy...), err
}
