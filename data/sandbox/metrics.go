package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/monitoring/apiv3/v2/monitoringpb"
	"google.golang.org/genproto/googleapis/api/distribution"
	"google.golang.org/genproto/googleapis/api/label"
	"google.golang.org/genproto/googleapis/api/metric"
	"google.golang.org/genproto/googleapis/api/monitoredres"
	"google.golang.org/protobuf/types/known/timestamppb"

	"headroom/data/sandbox/internal/filter"
)

const (
	logMetric     = "logging.googleapis.com/user/blueprint_job_"
	finiteBuckets = 80
	pointsPerPage = 300
)

type metricsServer struct {
	monitoringpb.UnimplementedMetricServiceServer
	*Sandbox
}

type sampleKind uint8

const (
	invocation sampleKind = iota
	exhaustion
	runEnded
)

// sample is one event that the metrics count.
type sample struct {
	at                                  time.Time
	kind                                sampleKind
	workflow, job, scene, event, status string
	seconds, ratio                      float64
	timedOut                            bool
}

func (s *sample) label(key string) string {
	switch key {
	case "workflow", "workflow_id":
		return s.workflow
	case "job":
		return s.job
	case "scene_id":
		return s.scene
	case "event":
		return s.event
	}
	return s.status
}

// definition is a counter or, with a value, a distribution.
type definition struct {
	labels []string
	counts func(*sample) bool
	value  func(*sample) float64
	unit   string
	// Buckets grow by a factor from scale, or with no factor are scale wide.
	scale, growth float64
}

func completed(s *sample) bool { return s.kind == invocation && s.event == "complete" }

func ofKind(kind sampleKind) func(*sample) bool {
	return func(s *sample) bool { return s.kind == kind }
}

var definitions = map[string]definition{
	logMetric + "invocation_duration_seconds": {
		labels: []string{"workflow", "job", "scene_id", "status"}, counts: completed,
		value: func(s *sample) float64 { return s.seconds }, unit: "s", scale: 1, growth: 1.15,
	},
	logMetric + "timeout_usage_ratio": {
		labels: []string{"workflow", "job", "scene_id"}, counts: completed,
		value: func(s *sample) float64 { return s.ratio }, scale: 0.05,
	},
	logMetric + "timeout_events": {
		labels: []string{"workflow", "job", "scene_id"}, counts: func(s *sample) bool { return s.timedOut },
	},
	logMetric + "retry_exhausted_total": {
		labels: []string{"workflow", "job", "scene_id"}, counts: ofKind(exhaustion),
	},
	logMetric + "invocation_total": {
		labels: []string{"workflow", "job", "scene_id", "event", "status"}, counts: ofKind(invocation),
	},
	"workflows.googleapis.com/finished_execution_count": {labels: []string{"status"}, counts: ofKind(runEnded)},
	"workflows.googleapis.com/execution_times": {
		counts: ofKind(runEnded),
		value:  func(s *sample) float64 { return s.seconds }, unit: "s", scale: 0.001, growth: 1.3,
	},
}

func (s *Sandbox) definitionOf(metricType string) (definition, error) {
	d, defined := definitions[metricType]
	isLogDistribution := d.value != nil && strings.HasPrefix(metricType, logMetric)
	if !defined || s.faults.upstreamMetrics && isLogDistribution {
		return d, notFound(metricType)
	}
	return d, nil
}

func (d definition) valueType() metric.MetricDescriptor_ValueType {
	if d.value != nil {
		return metric.MetricDescriptor_DISTRIBUTION
	}
	return metric.MetricDescriptor_INT64
}

func (s metricsServer) GetMetricDescriptor(
	_ context.Context, request *monitoringpb.GetMetricDescriptorRequest,
) (*metric.MetricDescriptor, error) {
	_, metricType, _ := strings.Cut(request.GetName(), "/metricDescriptors/")
	d, err := s.definitionOf(metricType)
	if err != nil {
		return nil, err
	}
	descriptor := &metric.MetricDescriptor{
		Name: request.GetName(), Type: metricType, Unit: d.unit,
		MetricKind: metric.MetricDescriptor_DELTA, ValueType: d.valueType(),
	}
	for _, key := range d.labels {
		descriptor.Labels = append(descriptor.Labels, &label.LabelDescriptor{Key: key})
	}
	return descriptor, nil
}

// groupsOf checks an aggregation, and returns the labels that tell series apart.
func (d definition) groupsOf(a *monitoringpb.Aggregation) ([]string, error) {
	aligner, reducer := a.GetPerSeriesAligner(), a.GetCrossSeriesReducer()
	switch {
	case aligner != monitoringpb.Aggregation_ALIGN_SUM && aligner != monitoringpb.Aggregation_ALIGN_DELTA:
		return nil, fmt.Errorf("the aligner %s is not served for a DELTA %s", aligner, d.valueType())
	case a.GetAlignmentPeriod().AsDuration() < time.Minute:
		return nil, errors.New("the alignment period must be at least 60 seconds")
	case reducer == monitoringpb.Aggregation_REDUCE_NONE:
		return append([]string{"workflow_id"}, d.labels...), nil
	case reducer != monitoringpb.Aggregation_REDUCE_SUM:
		return nil, fmt.Errorf("the reducer %s is not served", reducer)
	}
	var keys []string
	for _, field := range a.GetGroupByFields() {
		key := field[strings.LastIndex(field, ".")+1:]
		isMetricLabel := field == "metric.label."+key && slices.Contains(d.labels, key)
		if !isMetricLabel && field != "resource.label.workflow_id" {
			return nil, fmt.Errorf("the metric has no field %s", field)
		}
		keys = append(keys, key)
	}
	return keys, nil
}

// cell is one point of one series.
type cell struct {
	series string
	period int
}

func compareCells(a, b cell) int {
	return cmp.Or(cmp.Compare(a.series, b.series), cmp.Compare(a.period, b.period))
}

// selectedProjects counts the projects of the metrics scope whose series a filter selects.
func (s *Sandbox) selectedProjects(selection filter.Filter, scopingProject string) (n int) {
	for _, project := range []string{scopingProject, otherProject} {
		fields := map[string]string{
			"project":                  project,
			"metric.type":              selection.Equal["metric.type"],
			"resource.type":            workflowResource,
			"resource.labels.location": s.fleet.Location,
		}
		if selection.Match(func(name string) (string, bool) { return fields[name], true }) {
			n++
		}
	}
	return n
}

func (s metricsServer) ListTimeSeries(
	_ context.Context, request *monitoringpb.ListTimeSeriesRequest,
) (*monitoringpb.ListTimeSeriesResponse, error) {
	selection, err := filter.Parse(request.GetFilter(),
		"project", "metric.type", "resource.type", "resource.labels.location")
	if err != nil {
		return nil, invalid(err)
	}
	metricType := selection.Equal["metric.type"]
	if metricType == "" {
		return nil, invalid(errors.New("the filter must name one metric type"))
	}
	d, err := s.definitionOf(metricType)
	if err != nil {
		return nil, err
	}
	keys, err := d.groupsOf(request.GetAggregation())
	if err != nil {
		return nil, invalid(err)
	}
	from, to := request.GetInterval().GetStartTime().AsTime(), request.GetInterval().GetEndTime().AsTime()
	period := request.GetAggregation().GetAlignmentPeriod().AsDuration()
	cells := map[cell][]*sample{}
	for range s.selectedProjects(selection, strings.TrimPrefix(request.GetName(), "projects/")) {
		for i := range s.samples {
			one := &s.samples[i]
			if !d.counts(one) || !one.at.After(from) || one.at.After(to) {
				continue
			}
			at := cell{period: int(to.Sub(one.at) / period)}
			for _, key := range keys {
				at.series += one.label(key) + "\x00"
			}
			cells[at] = append(cells[at], one)
		}
	}
	// A page is so many points, newest first, so one series can span two pages.
	p := rpcPaging(request, request.GetFilter(), pageSizes{usual: pointsPerPage, most: pointsPerPage})
	page, next, err := pageOf(slices.SortedFunc(maps.Keys(cells), compareCells), p)
	reply := &monitoringpb.ListTimeSeriesResponse{NextPageToken: next}
	var series *monitoringpb.TimeSeries
	for i, at := range page {
		if i == 0 || at.series != page[i-1].series {
			series = d.series(metricType, keys, cells[at][0])
			reply.TimeSeries = append(reply.TimeSeries, series)
		}
		end := to.Add(-time.Duration(at.period) * period)
		interval := &monitoringpb.TimeInterval{StartTime: timestamppb.New(end.Add(-period)),
			EndTime: timestamppb.New(end)}
		series.Points = append(series.Points, &monitoringpb.Point{Interval: interval, Value: d.sum(cells[at])})
	}
	return reply, err
}

func (d definition) series(metricType string, keys []string, first *sample) *monitoringpb.TimeSeries {
	series := &monitoringpb.TimeSeries{
		Metric:     &metric.Metric{Type: metricType, Labels: map[string]string{}},
		Resource:   &monitoredres.MonitoredResource{Type: workflowResource, Labels: map[string]string{}},
		MetricKind: metric.MetricDescriptor_DELTA, ValueType: d.valueType(),
	}
	for _, key := range keys {
		if key == "workflow_id" {
			series.Resource.Labels[key] = first.workflow
		} else {
			series.Metric.Labels[key] = first.label(key)
		}
	}
	return series
}

func (d definition) sum(samples []*sample) *monitoringpb.TypedValue {
	if d.value == nil {
		count := &monitoringpb.TypedValue_Int64Value{Int64Value: int64(len(samples))}
		return &monitoringpb.TypedValue{Value: count}
	}
	values := &distribution.Distribution{
		Count:         int64(len(samples)),
		BucketCounts:  make([]int64, finiteBuckets+2),
		BucketOptions: &distribution.Distribution_BucketOptions{},
	}
	if d.growth == 0 {
		values.BucketOptions.Options = &distribution.Distribution_BucketOptions_LinearBuckets{
			LinearBuckets: &distribution.Distribution_BucketOptions_Linear{
				NumFiniteBuckets: finiteBuckets, Width: d.scale,
			},
		}
	} else {
		values.BucketOptions.Options = &distribution.Distribution_BucketOptions_ExponentialBuckets{
			ExponentialBuckets: &distribution.Distribution_BucketOptions_Exponential{
				NumFiniteBuckets: finiteBuckets, GrowthFactor: d.growth, Scale: d.scale,
			},
		}
	}
	for _, one := range samples {
		position := d.value(one) / d.scale
		if d.growth > 0 {
			position = math.Log(position) / math.Log(d.growth)
		}
		bucket := min(max(math.Floor(position)+1, 0), finiteBuckets+1) // the first is the underflow
		values.BucketCounts[int(bucket)]++
		values.Mean += d.value(one) / float64(len(samples))
	}
	return &monitoringpb.TypedValue{Value: &monitoringpb.TypedValue_DistributionValue{DistributionValue: values}}
}
