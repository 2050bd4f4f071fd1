package sandbox

import (
	"context"
	"fmt"
	"hash/fnv"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// perMinute holds Google's quotas.
var perMinute = map[string]int{
	"logging/ListLogEntries": 60, "executions/ListExecutions": 1200, "executions/GetExecution": 6000,
	"executions/CreateExecution": 6000, "executions/ListStepEntries": 1200, "workflows/ListWorkflows": 1200,
}

// Calls counts the calls so far by method, such as logging/ListLogEntries.
func (s *Sandbox) Calls() map[string]int {
	defer s.enter()()
	return maps.Clone(s.calls)
}

// shortMethod turns /google.logging.v2.LoggingServiceV2/Tail into logging/Tail.
func shortMethod(full string) string {
	service, method, _ := strings.Cut(strings.TrimPrefix(full, "/"), "/")
	parts := strings.Split(service, ".")
	return parts[len(parts)-3] + "/" + method
}

// The untyped values are gRPC's own signature.
func (s *Sandbox) intercept(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	var resource string
	switch r := request.(type) {
	case interface{ GetParent() string }:
		resource = r.GetParent()
	case interface{ GetName() string }:
		resource = r.GetName()
	}
	err := s.admit(ctx, shortMethod(info.FullMethod), resource)
	defer s.enter()()
	_ = grpc.SetHeader(ctx, metadata.Pairs("date", s.now.Format(http.TimeFormat)))
	if err != nil {
		return nil, err
	}
	return handle(ctx, request)
}

// admit counts a call, and applies the faults and the quotas to it.
func (s *Sandbox) admit(ctx context.Context, method, resource string) error {
	leave := s.enter()
	f, overQuota := s.faults, s.spend(method)
	leave()
	wait := func(done <-chan time.Time) {
		select {
		case <-done:
		case <-ctx.Done():
		case <-s.closed:
		}
	}
	if f.latency > 0 {
		wait(time.After(f.latency))
	}
	if sent, isRPC := metadata.FromIncomingContext(ctx); isRPC && f.token != "" && !slices.Contains(sent.Get("authorization"), "Bearer "+f.token) {
		return status.Error(codes.Unauthenticated, "Request had invalid authentication credentials")
	}
	if one, fails := f.failureOf(method + " " + resource); fails && one.code == codes.OK {
		wait(nil)
		return status.Error(codes.DeadlineExceeded, "The call hung")
	} else if fails {
		return status.Error(one.code, one.message)
	}
	if overQuota {
		return status.Errorf(codes.ResourceExhausted, "Quota exceeded for %s: %d a minute", method, perMinute[method])
	}
	return nil
}

func (f faults) failureOf(call string) (failure, bool) {
	for _, one := range f.failures {
		if strings.Contains(strings.ToLower(call), one.match) {
			return one, true
		}
	}
	return failure{}, false
}

func (s *Sandbox) spend(method string) (overQuota bool) {
	s.calls[method]++
	limit, limited := perMinute[method]
	recent := s.quotas[method]
	for len(recent) > 0 && s.now.Sub(recent[0]) >= s.faults.quotaWindow {
		recent = recent[1:]
	}
	if overQuota = limited && len(recent) >= limit; limited && !overQuota {
		recent = append(recent, s.now)
	}
	s.quotas[method] = recent
	return overQuota
}

// paging is one request for a page. A token is good only for the same query.
type paging struct {
	query, token      string
	size, usual, most int
}

func (p paging) seal(position string) string {
	sum := fnv.New32a()
	_, _ = sum.Write([]byte(p.query))
	return fmt.Sprintf("%08x.%s", sum.Sum32(), position)
}

func (p paging) position() (string, error) {
	position, ours := strings.CutPrefix(p.token, p.seal(""))
	if p.token != "" && !ours || p.size < 0 {
		return "", status.Error(codes.InvalidArgument, "The page token does not match the request")
	}
	return position, nil
}

func (p paging) limit() int {
	if p.size == 0 {
		return p.usual
	}
	return min(p.size, p.most)
}

// pageOf cuts a page by offset, so that rows shift when the list changes.
func pageOf[T any](all []T, p paging) (page []T, next string, err error) {
	position, err := p.position()
	from, _ := strconv.Atoi(position)
	from = min(max(from, 0), len(all))
	to := min(from+p.limit(), len(all))
	if to < len(all) {
		next = p.seal(strconv.Itoa(to))
	}
	return all[from:to], next, err
}

func invalid(err error) error { return status.Error(codes.InvalidArgument, err.Error()) }

func notFound(name string) error {
	return status.Errorf(codes.NotFound, "Resource '%s' was not found", name)
}

// segments returns the values of a resource name with the given collections.
func segments(name string, collections ...string) ([]string, error) {
	parts := strings.Split(name, "/")
	values := make([]string, len(collections))
	for i, collection := range collections {
		if len(parts) != 2*len(collections) || parts[2*i] != collection || parts[2*i+1] == "" {
			return nil, status.Errorf(codes.InvalidArgument, "Malformed name: '%s'", name)
		}
		values[i] = parts[2*i+1]
	}
	return values, nil
}
