package gcp_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/credentials"

	"headroom/data"
	"headroom/data/gcp"
	"headroom/data/live"
	"headroom/data/sandbox"
	"headroom/policy"
	"headroom/testdata/rig"
	"headroom/testdata/story"
)

func TestOnlyLoopbackIsAnEndpoint(t *testing.T) {
	for endpoint, want := range map[string]string{
		"127.0.0.1:1": "127.0.0.1:1", "localhost:80": "127.0.0.1:80", "[::1]:9": "[::1]:9",
		"192.0.2.1:80": "", "example.invalid:80": "", ":80": "", "0.0.0.0:80": "", "127.0.0.1": "", "127.0.0.1:http": "", "localhost.example.invalid:80": "",
	} {
		got, err := gcp.CheckEndpoint(endpoint)
		story.Equal(t, endpoint, fmt.Sprint(got, err == nil), fmt.Sprint(want, want != ""))
	}
}

func TestTheBoundedCall(t *testing.T) {
	box := rig.Serve(t, sandbox.Options{History: time.Hour})
	client := box.Dial(gcp.Options{Policy: story.Policy(t, rig.Fast, "calls: {timeout: 300ms, max_retries: 2}")})
	for _, c := range []struct {
		fault, remedy string
		kind          data.FaultKind
		calls         int
	}{
		{"503=", "network", data.Transient, 3}, {"429=", "quota", data.Throttled, 3}, {"hang=", "network", data.Transient, 3},
		{"deny=", "roles/logging.viewer", data.Denied, 1}, {"disabled=", "gcloud services enable logging.googleapis.com", data.Denied, 1},
		{"token=other", "application-default login", data.Unauthenticated, 1},
	} {
		box.Break(c.fault)
		before := box.Calls()["logging/ListLogEntries"]
		// Logging's client retries by itself unless that is turned off.
		err := client.Entries(t.Context(), data.LogQuery{Journal: true}, func(data.LogBatch) bool { return true })
		if !data.IsFault(err, c.kind) || !strings.Contains(data.Remedy(err), c.remedy) {
			t.Errorf("%s: got %v (%s)", c.fault, err, data.Remedy(err))
		}
		story.Equal(t, c.fault+" calls", box.Calls()["logging/ListLogEntries"]-before, c.calls)
	}
}

func TestAFilterWithoutORGivesTheSameRuns(t *testing.T) {
	now := time.Now()
	box := rig.Serve(t, sandbox.Options{Clock: func() time.Time { return now }})
	client := box.Dial(gcp.Options{Policy: policy.Builtin()})
	count := func() (n int) {
		story.Must(t, client.Executions(t.Context(), data.WorkflowRef{Location: rig.Location, Name: "usd-assembly-pipeline"},
			data.ExecutionQuery{UnderWay: true, EndedSince: now.Add(-6 * time.Hour)}, func(page []data.Execution) { n += len(page) }))
		return n
	}
	want := count()
	box.Break("no-or")
	story.Equal(t, "runs", fmt.Sprint(count(), want > 5), fmt.Sprint(want, true))
}

func TestLaunchAttemptsComeFromStepEntries(t *testing.T) {
	d := rig.NewDesk(t, time.Minute)
	for scene, want := range map[string]string{"garage_007": "5 HTTP 429: Too Many Requests", "office_019": "0 HTTP 403: Forbidden"} {
		launches, err := d.Feed.Launches(t.Context(), d.Scene(scene))
		story.Must(t, err)
		story.Equal(t, scene, fmt.Sprint(launches[0].Retries(), " ", launches[0].Attempts[0].Error), want)
	}
}

func TestNoCredentialsIsSaidInTime(t *testing.T) {
	release := make(chan struct{})
	defer close(release)
	for _, find := range []func() (*auth.Credentials, error){
		func() (*auth.Credentials, error) { return nil, errors.New("none") },
		func() (*auth.Credentials, error) { <-release; return nil, errors.New("late") },
	} {
		_, err := gcp.Dial(t.Context(), gcp.Options{Project: "p", Endpoint: "127.0.0.1:1", Find: find, Policy: story.Policy(t, "calls: {credentials_timeout: 50ms}")})
		if remedy := data.Remedy(err); !strings.Contains(remedy, "application-default login") || !strings.Contains(remedy, "--demo") {
			t.Errorf("got %v (%s)", err, remedy)
		}
	}
}

func TestANewLoginTakesEffectWhileTheConsoleIsOpen(t *testing.T) {
	// The token service swaps a refresh token for an access token of the same name.
	tokens := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"access_token":%q,"expires_in":3600}`, r.FormValue("refresh_token"))
	}))
	defer tokens.Close()
	file := filepath.Join(t.TempDir(), "adc.json")
	login := func(name string) {
		story.Must(t, os.WriteFile(file+".new", fmt.Appendf(nil,
			`{"type":"external_account_authorized_user","client_id":"a","client_secret":"b","refresh_token":%q,"token_url":%q}`, name, tokens.URL), 0o600))
		story.Must(t, os.Rename(file+".new", file))
	}
	login("first")
	box, p := rig.Serve(t, sandbox.Options{Faults: []string{"token=first", rig.FastQuota}}), story.Policy(t, rig.Fast)
	client := box.Dial(gcp.Options{Policy: p, Find: func() (*auth.Credentials, error) {
		return credentials.NewCredentialsFromFile(credentials.ExternalAccountAuthorizedUser, file, &credentials.DetectOptions{Client: tokens.Client()})
	}})
	feed := rig.Feed(t, client, p, live.Options{Follow: true})
	gaps := func() string { return fmt.Sprint(feed.View().Gaps(feed.Now())) }
	story.Equal(t, "signed in", gaps(), "[]")
	box.Break("token=second")
	rig.Eventually(t, func() string { return rig.Unless(strings.Contains(gaps(), "application-default login"), gaps()) })
	story.Equal(t, "the old rows stay", feed.View().Len() > 100, true)
	login("second")
	rig.Eventually(t, func() string { return rig.Unless(gaps() == "[]", gaps()) })
}
