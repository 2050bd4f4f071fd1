package gcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"cloud.google.com/go/monitoring/apiv3/v2/monitoringpb"
	"google.golang.org/genproto/googleapis/api/distribution"
	"google.golang.org/genproto/googleapis/api/metric"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"headroom/data"
	"headroom/data/internal/crash"
)

const logMetricPrefix = "logging.googleapis.com/user/"

// metricQuery is one metric that trends need.
type metricQuery struct {
	into         *data.Metric
	name         string
	distribution bool
	// scale turns the metric's unit into seconds.
	scale float64
}

func (c *Client) metricQueries(m *data.Metrics) []metricQuery {
	names := c.policy.Monitoring
	return []metricQuery{
		{&m.Duration, logMetricPrefix + names.Duration, true, 1},
		{&m.Usage, logMetricPrefix + names.Usage, true, 1},
		{&m.Timeouts, logMetricPrefix + names.Timeouts, false, 1},
		{&m.Exhaustions, logMetricPrefix + names.Exhaustions, false, 1},
		{&m.Invocations, logMetricPrefix + names.Invocations, false, 1},
		{&m.Finished, "workflows.googleapis.com/finished_execution_count", false, 1},
		{&m.RunTimes, "workflows.googleapis.com/execution_times", true, 1e-3},
	}
}

// Metrics returns a window in data.TrendPeriods. Google sums over scenes, so the
// cost does not grow with their number. Each metric fails by itself.
func (c *Client) Metrics(ctx context.Context, window time.Duration) data.Metrics {
	period := max((window / data.TrendPeriods).Truncate(time.Second), time.Minute)
	m := data.Metrics{To: c.Now().Truncate(time.Second)}
	m.From = m.To.Add(-max(window/period, 1) * period)
	var group crash.Group
	for _, query := range c.metricQueries(&m) {
		group.Go(func() {
			query.into.Type = query.name
			query.into.Series, query.into.Err = c.series(ctx, query, m.From, m.To, period)
		})
	}
	group.Wait()
	return m
}

// CheckMetrics says of each metric that trends need why it cannot be used, if so.
func (c *Client) CheckMetrics(ctx context.Context) []data.Metric {
	var checked []data.Metric
	for _, query := range c.metricQueries(&data.Metrics{}) {
		_, err := c.describe(ctx, query)
		checked = append(checked, data.Metric{Type: query.name, Err: err})
	}
	return checked
}

// describe asks for a metric's descriptor, since a fleet may declare a metric
// in a form that Google does not offer.
func (c *Client) describe(ctx context.Context, query metricQuery) (*metric.MetricDescriptor, error) {
	descriptor, err := call(ctx, c, monitoringRead, read, func(ctx context.Context) (*metric.MetricDescriptor, error) {
		return c.metrics.GetMetricDescriptor(ctx, &monitoringpb.GetMetricDescriptorRequest{Name: c.projectName() + "/metricDescriptors/" + query.name}, once)
	})
	want := metric.MetricDescriptor_INT64
	if query.distribution {
		want = metric.MetricDescriptor_DISTRIBUTION
	}
	name, fromLogs := strings.CutPrefix(query.name, logMetricPrefix)
	fault := &data.Fault{Kind: data.NotFound, Service: monitoringRead.name, Remedy: "It appears once a workflow has run"}
	if fromLogs {
		fault.Remedy = fmt.Sprintf("Declare it DELTA %s and run `gcloud logging metrics create %s --config-from-file=FILE`; it fills from then on", want, name)
	}
	switch {
	case data.IsFault(err, data.NotFound):
		fault.Message = name + " does not exist"
	case err != nil:
		return nil, err
	case descriptor.GetMetricKind() != metric.MetricDescriptor_DELTA || descriptor.GetValueType() != want:
		fault.Message = fmt.Sprintf("%s is %s %s", name, descriptor.GetMetricKind(), descriptor.GetValueType())
	default:
		return descriptor, nil
	}
	return nil, fault
}

func (c *Client) series(ctx context.Context, query metricQuery, from, to time.Time, period time.Duration) ([]data.Series, error) {
	descriptor, err := c.describe(ctx, query)
	if err != nil {
		return nil, err
	}
	var groups []string
	if !strings.HasPrefix(query.name, logMetricPrefix) {
		groups = []string{"resource.label.workflow_id"}
	}
	for _, label := range descriptor.GetLabels() {
		if key := label.GetKey(); key == "workflow" || key == "job" || key == "status" || key == "event" {
			groups = append(groups, "metric.label."+key)
		}
	}
	request := &monitoringpb.ListTimeSeriesRequest{
		Name: c.projectName(), Filter: fmt.Sprintf("metric.type=%q", query.name), View: monitoringpb.ListTimeSeriesRequest_FULL,
		Interval: &monitoringpb.TimeInterval{StartTime: timestamppb.New(from), EndTime: timestamppb.New(to)},
		Aggregation: &monitoringpb.Aggregation{
			AlignmentPeriod: durationpb.New(period), PerSeriesAligner: monitoringpb.Aggregation_ALIGN_SUM,
			CrossSeriesReducer: monitoringpb.Aggregation_REDUCE_SUM, GroupByFields: groups,
		},
	}
	all, err := collect(ctx, c, monitoringRead, func(ctx context.Context, token string) ([]*monitoringpb.TimeSeries, string, error) {
		list := c.metrics.ListTimeSeries(ctx, request, once)
		items, next, err := list.InternalFetch(largePage, token)
		if reply, ok := list.Response.(*monitoringpb.ListTimeSeriesResponse); ok && len(reply.GetExecutionErrors()) > 0 {
			err = errors.New("the answer is partial: " + reply.GetExecutionErrors()[0].GetMessage())
		}
		return items, next, err
	}, func(ts *monitoringpb.TimeSeries) data.Series { return oneSeries(ts, query.scale) })
	if err != nil {
		return nil, err
	}
	return all, nil
}

func oneSeries(ts *monitoringpb.TimeSeries, scale float64) data.Series {
	labels := ts.GetMetric().GetLabels()
	series := data.Series{
		Workflow: cmp.Or(labels["workflow"], ts.GetResource().GetLabels()["workflow_id"]),
		Job:      labels["job"], Status: labels["status"], Event: labels["event"],
	}
	for _, p := range ts.GetPoints() {
		values := p.GetValue().GetDistributionValue()
		point := data.Point{End: timeOf(p.GetInterval().GetEndTime()), Count: p.GetValue().GetInt64Value() + values.GetCount()}
		for i, count := range values.GetBucketCounts() {
			if options := values.GetBucketOptions(); count > 0 {
				point.Buckets = append(point.Buckets, data.Bucket{Low: bound(options, i-1) * scale, High: bound(options, i) * scale, Count: count})
			}
		}
		series.Points = append(series.Points, point)
	}
	return series
}

// bound returns the upper bound of bucket i. Bucket 0 is the underflow.
func bound(options *distribution.Distribution_BucketOptions, i int) float64 {
	linear, exponential, explicit := options.GetLinearBuckets(), options.GetExponentialBuckets(), options.GetExplicitBuckets().GetBounds()
	switch {
	case i < 0:
		return 0
	case linear != nil && i <= int(linear.GetNumFiniteBuckets()):
		return linear.GetOffset() + linear.GetWidth()*float64(i)
	case exponential != nil && i <= int(exponential.GetNumFiniteBuckets()):
		return exponential.GetScale() * math.Pow(exponential.GetGrowthFactor(), float64(i))
	case i < len(explicit):
		return explicit[i]
	}
	return math.Inf(1)
}
