// Package gcp talks to Google Cloud through the official clients. Google's
// types stop here, and every call goes through one bounded call.
package gcp

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"cloud.google.com/go/auth"
	logging "cloud.google.com/go/logging/apiv2"
	monitoring "cloud.google.com/go/monitoring/apiv3/v2"
	run "cloud.google.com/go/run/apiv2"
	workflows "cloud.google.com/go/workflows/apiv1"
	executions "cloud.google.com/go/workflows/executions/apiv1"
	"google.golang.org/api/cloudresourcemanager/v1"
	monitoringrest "google.golang.org/api/monitoring/v3"
	"google.golang.org/api/option"
	"google.golang.org/api/storage/v1"
	"google.golang.org/api/workflowexecutions/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"

	"headroom/policy"
)

// A page of a hundred runs with large arguments is far above gRPC's default.
const largestReply = 256 << 20

// Options says which cloud to talk to, and how.
type Options struct {
	Project string
	// Locations narrows metrics and incidents; without any they cover the project.
	Locations []string
	Policy    *policy.Policy
	// Endpoint serves every API in plaintext. It must be a loopback address.
	Endpoint string
	// ReadOnly refuses every write.
	ReadOnly bool
	// Find looks for credentials. Without it an Endpoint gets none, and Google
	// gets Application Default Credentials.
	Find        func() (*auth.Credentials, error)
	Impersonate string
	// Clock is this machine's clock; nil is the real one.
	Clock func() time.Time
}

// Client is one project's APIs. It is safe for concurrent use.
type Client struct {
	project  string
	policy   *policy.Policy
	readOnly bool
	clock    *serverClock
	logLists *limiter
	tokens   *renewingTokens
	// splitFilters is set once the Executions API has rejected an OR.
	splitFilters atomic.Bool

	workflows     *workflows.Client
	executions    *executions.Client
	logging       *logging.Client
	jobs          *run.JobsClient
	jobExecutions *run.ExecutionsClient
	metrics       *monitoring.MetricClient
	alertPolicies *monitoring.AlertPolicyClient
	steps         *workflowexecutions.Service
	incidents     *monitoringrest.Service
	storage       *storage.Service
	projects      *cloudresourcemanager.Service
	closers       []func() error
}

// CheckEndpoint refuses any address but a loopback one, since an endpoint is
// spoken to in plaintext. It returns the address with no name left to resolve.
func CheckEndpoint(endpoint string) (string, error) {
	host, port, err := net.SplitHostPort(endpoint)
	if _, badPort := strconv.ParseUint(port, 10, 16); err != nil || badPort != nil {
		return "", fmt.Errorf("%q is not HOST:PORT, such as 127.0.0.1:8787", endpoint)
	}
	if strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	if address, err := netip.ParseAddr(host); err != nil || !address.IsLoopback() {
		return "", fmt.Errorf("%q is not a loopback address: use 127.0.0.1, localhost or [::1]", endpoint)
	}
	return net.JoinHostPort(host, port), nil
}

// Dial prepares the clients. It sends nothing yet.
func Dial(ctx context.Context, options Options) (*Client, error) {
	c := &Client{
		project: options.Project, policy: options.Policy, readOnly: options.ReadOnly,
		clock: newServerClock(options.Clock), logLists: newLimiter(options.Policy.Calls),
	}
	var err error
	if options.Endpoint == "" || options.Find != nil {
		if c.tokens, err = newTokens(options); err != nil {
			return nil, err
		}
	}
	dial := []grpc.DialOption{
		grpc.WithChainUnaryInterceptor(c.clock.intercept), grpc.WithDisableRetry(),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: c.policy.Calls.Keepalive}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(largestReply)),
	}
	if options.Endpoint != "" {
		err = c.openLoopback(ctx, options.Endpoint, dial)
	} else {
		err = c.openGoogle(ctx, dial)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Client) openGoogle(ctx context.Context, dial []grpc.DialOption) error {
	shared := option.WithAuthCredentials(c.tokens.credentials())
	rpc := []option.ClientOption{shared, option.WithGRPCConnectionPool(1), option.WithTelemetryDisabled()}
	for _, o := range dial {
		rpc = append(rpc, option.WithGRPCDialOption(o))
	}
	return c.open(ctx, rpc, func(string) []option.ClientOption {
		return []option.ClientOption{shared, option.WithTelemetryDisabled()}
	})
}

func (c *Client) openLoopback(ctx context.Context, endpoint string, dial []grpc.DialOption) error {
	address, err := CheckEndpoint(endpoint)
	if err != nil {
		return err
	}
	dial = append(dial, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	if c.tokens != nil {
		dial = append(dial, grpc.WithPerRPCCredentials(c.tokens))
	}
	connection, err := grpc.NewClient("passthrough:///"+address, dial...)
	if err != nil {
		return err
	}
	transport := &http.Transport{}
	web := &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error {
		return http.ErrUseLastResponse // a redirect could lead off the machine
	}}
	c.closers = append(c.closers, connection.Close, func() error { transport.CloseIdleConnections(); return nil })
	return c.open(ctx, []option.ClientOption{option.WithGRPCConn(connection), option.WithoutAuthentication()},
		func(base string) []option.ClientOption {
			return []option.ClientOption{option.WithHTTPClient(web), option.WithEndpoint("http://" + address + base)}
		})
}

func (c *Client) open(ctx context.Context, rpc []option.ClientOption, rest func(base string) []option.ClientOption) error {
	return errors.Join(
		openRPC(ctx, c, &c.workflows, workflows.NewClient, rpc),
		openRPC(ctx, c, &c.executions, executions.NewClient, rpc),
		openRPC(ctx, c, &c.logging, logging.NewClient, rpc),
		openRPC(ctx, c, &c.jobs, run.NewJobsClient, rpc),
		openRPC(ctx, c, &c.jobExecutions, run.NewExecutionsClient, rpc),
		openRPC(ctx, c, &c.metrics, monitoring.NewMetricClient, rpc),
		openRPC(ctx, c, &c.alertPolicies, monitoring.NewAlertPolicyClient, rpc),
		openREST(ctx, &c.steps, workflowexecutions.NewService, rest("/")),
		openREST(ctx, &c.incidents, monitoringrest.NewService, rest("/")),
		openREST(ctx, &c.storage, storage.NewService, rest("/storage/v1/")),
		openREST(ctx, &c.projects, cloudresourcemanager.NewService, rest("/")),
	)
}

type constructor[T any] func(context.Context, ...option.ClientOption) (T, error)

func openREST[T any](ctx context.Context, field *T, construct constructor[T], options []option.ClientOption) (err error) {
	*field, err = construct(ctx, options...)
	return err
}

func openRPC[T interface{ Close() error }](ctx context.Context, c *Client, field *T, construct constructor[T], options []option.ClientOption) error {
	err := openREST(ctx, field, construct, options)
	if err == nil {
		c.closers = append(c.closers, (*field).Close)
	}
	return err
}

// Close releases the connections.
func (c *Client) Close() {
	for _, release := range c.closers {
		_ = release() // clients that share a connection all close it
	}
}

// Now is the time by Google's clock.
func (c *Client) Now() time.Time { return c.clock.now() }

// Skew is how far Google's clock is ahead of this machine's.
func (c *Client) Skew() time.Duration { return time.Duration(c.clock.offset.Load()) }

func (c *Client) projectName() string { return "projects/" + c.project }

func (c *Client) locationName(location string) string {
	return c.projectName() + "/locations/" + location
}
