package gcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/credentials"
	"cloud.google.com/go/auth/credentials/impersonate"
	"github.com/tidwall/gjson"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"headroom/data"
)

const (
	cloudScope = "https://www.googleapis.com/auth/cloud-platform"
	// unreachableTokens marks an outage of the token service, which gRPC would
	// report as a bad credential.
	unreachableTokens = "the token service is unreachable"
)

func applicationDefault() (*auth.Credentials, error) {
	return credentials.DetectDefault(&credentials.DetectOptions{Scopes: []string{cloudScope}})
}

// renewingTokens looks for credentials again once the old ones are refused, so
// that a new login takes effect while the console stays open.
type renewingTokens struct {
	find        func() (*auth.Credentials, error)
	impersonate string
	first       *auth.Credentials

	mu      sync.Mutex
	current *auth.Credentials
}

func newTokens(options Options) (*renewingTokens, error) {
	t := &renewingTokens{find: options.Find, impersonate: options.Impersonate}
	if t.find == nil {
		t.find = applicationDefault
	}
	// With no credentials the library probes for a metadata server, for seconds.
	type result struct {
		found *auth.Credentials
		err   error
	}
	done := make(chan result, 1)
	go func() {
		found, err := t.find()
		done <- result{found, err}
	}()
	r := result{err: errors.New("the search took too long")}
	select {
	case r = <-done:
	case <-time.After(options.Policy.Calls.Credentials):
	}
	if r.err == nil {
		t.first = r.found
		t.current, r.err = t.actAs(r.found)
	}
	if r.err != nil {
		return nil, &data.Fault{
			Kind: data.Unauthenticated, Service: "No usable Google credentials",
			Message: data.Mask(r.err.Error()), Remedy: loginRemedy + ", or look around first with `headroom --demo`",
		}
	}
	return t, nil
}

func (t *renewingTokens) actAs(base *auth.Credentials) (*auth.Credentials, error) {
	if t.impersonate == "" {
		return base, nil
	}
	return impersonate.NewCredentials(&impersonate.CredentialsOptions{
		TargetPrincipal: t.impersonate, Scopes: []string{cloudScope}, Credentials: base,
	})
}

func (t *renewingTokens) credentials() *auth.Credentials {
	return auth.NewCredentials(&auth.CredentialsOptions{
		TokenProvider: t, QuotaProjectIDProvider: auth.CredentialsPropertyFunc(t.first.QuotaProjectID),
	})
}

func (t *renewingTokens) held() (*auth.Credentials, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.current != nil {
		return t.current, nil
	}
	found, err := t.find()
	if err == nil {
		t.current, err = t.actAs(found)
	}
	return t.current, err
}

func (t *renewingTokens) discard() {
	if t != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.current = nil
	}
}

// Token implements auth.TokenProvider.
func (t *renewingTokens) Token(ctx context.Context) (token *auth.Token, err error) {
	held, err := t.held()
	if err == nil {
		token, err = held.Token(ctx)
	}
	if _, offline := errors.AsType[net.Error](err); offline {
		return nil, status.Errorf(codes.Unavailable, "%s: %v", unreachableTokens, err)
	} else if err != nil {
		return nil, status.Errorf(codes.Unauthenticated, "the credentials were refused: %v", err)
	}
	return token, nil
}

// GetRequestMetadata implements gRPC's PerRPCCredentials, for an endpoint.
func (t *renewingTokens) GetRequestMetadata(ctx context.Context, _ ...string) (map[string]string, error) {
	token, err := t.Token(ctx)
	if err != nil {
		return nil, err
	}
	return map[string]string{"authorization": "Bearer " + token.Value}, nil
}

// RequireTransportSecurity is false: an endpoint never leaves the machine.
func (t *renewingTokens) RequireTransportSecurity() bool { return false }

// Identity describes the credentials in use. It is zero for an endpoint.
type Identity struct {
	// Kind is the credentials' type, such as authorized_user.
	Kind, Account, QuotaProject string
}

// Identity describes the credentials without calling anyone.
func (c *Client) Identity(ctx context.Context) Identity {
	if c.tokens == nil {
		return Identity{}
	}
	file := gjson.ParseBytes(c.tokens.first.JSON())
	quota, _ := c.tokens.first.QuotaProjectID(ctx)
	return Identity{
		Kind: cmp.Or(file.Get("type").Str, "metadata server"), QuotaProject: quota,
		Account: cmp.Or(file.Get("client_email").Str, file.Get("account").Str),
	}
}

// CheckToken proves that the credentials give a token.
func (c *Client) CheckToken(ctx context.Context) error {
	_, err := call(ctx, c, service{name: "Credentials"}, read, c.tokens.Token)
	if fault, ok := errors.AsType[*data.Fault](err); ok && c.tokens.impersonate != "" {
		fault.Remedy += fmt.Sprintf(", and ask for roles/iam.serviceAccountTokenCreator on %s", c.tokens.impersonate)
	}
	return err
}
