package gke_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"headroom/data"
	"headroom/data/diagnose"
	"headroom/data/gcp"
	"headroom/policy"
	"headroom/testdata/fixture"
	"headroom/testdata/harness"
)

const viewer, developer = "container.viewer", "container.developer"

func TestOnARealCluster(t *testing.T) {
	k := startControlPlane(t)
	// Once the controller has made a pod, it is at work, and no deadline below runs while it starts.
	first := k.namespace(t, "first")
	first.awaitPod(first.apply("first", 600))
	for name, test := range map[string]func(*testing.T, namespace){
		"raised":      aRaisedJobOutlivesItsFirstDeadline,
		"deadline":    aJobAtItsDeadlineHasTimedOut,
		"target":      aFailingJobIsNotRaised,
		"cancel":      cancelRemovesThePods,
		"namesake":    aLaterJobOfTheSameNameSurvives,
		"meanwhile":   aRaiseYieldsOnlyToAnotherDeadline,
		"lost-reply":  aChangeWhoseReplyIsLostHasSucceeded,
		"failures":    aFailureHasItsPodsCause,
		"suspended":   aSuspendedJobIsQueued,
		"permissions": aViewerChangesNothing,
		"records":     recordsAreTrimmed,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, k.namespace(t, name))
		})
	}
}

// operator has the documented roles in one namespace.
type operator struct {
	*project
	scope string
}

func (n namespace) operator(options gcp.Options, roles ...string) operator {
	n.grant(roles...)
	return operator{project: newProject(n.t, clusters(clusterAt("work", n.address, n.ca)), options), scope: "work/" + n.name}
}

// operatorBehind reaches the cluster through a proxy, which gives the first request of a method to a handler.
func (n namespace) operatorBehind(method string, first func(w http.ResponseWriter, r *http.Request, cluster http.Handler)) operator {
	n.grant(viewer, developer)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: n.address})
	proxy.Transport = n.web.Transport
	var handled atomic.Bool
	front := serveCluster(n.t, "work", func(w http.ResponseWriter, r *http.Request) {
		if r.Method == method && !handled.Swap(true) {
			first(w, r, proxy)
		} else {
			proxy.ServeHTTP(w, r)
		}
	})
	return operator{project: newProject(n.t, clusters(front), gcp.Options{}), scope: "work/" + n.name}
}

// await lists until the Job with a uid is in a state.
func (o operator) await(uid string, state data.ResourceState) (job data.Resource) {
	o.t.Helper()
	harness.Eventually(o.t, func() string {
		jobs, err := o.list(o.scope, time.Time{})
		fixture.Must(o.t, err)
		for _, job = range jobs {
			if job.UID == uid && job.State == state {
				return ""
			}
		}
		return fmt.Sprintf("%s is not in state %d: %#v", uid, state, jobs)
	})
	return job
}

// raise gives a Job an hour.
func (o operator) raise(job data.Resource) (data.Resource, error) {
	return o.SetLimit(o.t.Context(), job, time.Hour)
}

func failureOf(job data.Resource) diagnose.Failure {
	run := data.NewRun(data.Execution{})
	run.Policy = policy.Builtin()
	return diagnose.FailureOf(run, data.NewJob(data.JobFacts{Resource: &job}, data.JobCourse{State: data.JobFailed}))
}

func aRaisedJobOutlivesItsFirstDeadline(t *testing.T, n namespace) {
	o := n.operator(gcp.Options{}, viewer, developer)
	uid := n.apply("render", 600)
	n.report(uid, `{"phase":"Pending","conditions":[{"type":"PodScheduled","status":"False","reason":"Unschedulable","message":"no GPU"}]}`)
	job := o.await(uid, data.ResourceRunning)
	fixture.Equal(t, "where it runs", job.Location+" "+job.Scope, "us-central1-a work/raised")
	fixture.Equal(t, "why it waits", job.Waiting, "a pod is Pending: Unschedulable: no GPU")
	fixture.Equal(t, "its limit", job.Limit(), 10*time.Minute)

	// Kubernetes lets nobody move a Job's start, so its deadline is brought near.
	// Its younger twin, which is not raised, then shows when that deadline has passed.
	n.report(uid, `{"phase":"Running","conditions":[{"type":"PodScheduled","status":"True"}]}`)
	twin := n.apply("twin", 600)
	near := time.Since(job.Started).Truncate(time.Second) + 6*time.Second
	for _, name := range []string{"render", "twin"} {
		n.must(http.MethodPatch, n.jobs()+"/"+name, fmt.Sprintf(`{"spec":{"activeDeadlineSeconds":%.0f}}`, near.Seconds()))
	}
	job.Timeout = near
	raised, err := o.raise(job)
	fixture.Must(t, err)
	fixture.Equal(t, "the new limit", raised.Limit(), time.Hour)
	fixture.Equal(t, "it is marked as overridden", raised.Overridden, true)
	o.await(twin, data.ResourceTimedOut)
	current, err := o.Resource(t.Context(), job)
	fixture.Must(t, err)
	fixture.Equal(t, "it works on", current.AtWork() && current.Waiting == "" && current.Overridden, true)

	n.report(uid, `{"phase":"Succeeded"}`)
	done := o.await(uid, data.ResourceSucceeded)
	fixture.Equal(t, "it ran past the first deadline", done.Ended.Sub(done.Started) >= near, true)
}

func aJobAtItsDeadlineHasTimedOut(t *testing.T, n namespace) {
	o := n.operator(gcp.Options{}, viewer, developer)
	job := o.await(n.apply("render", 1), data.ResourceTimedOut)
	fixture.Contains(t, "its message", job.Message, "DeadlineExceeded")
	fixture.Equal(t, "it ended after its start", job.Ended.After(job.Started), true)
	fixture.Equal(t, "its failure is a timeout", failureOf(job).TimedOut, true)
	_, err := o.raise(job)
	wantFault(t, err, data.Conflict, "has ended")
	fixture.Must(t, o.CancelResource(t.Context(), job))
	_, err = o.Resource(t.Context(), job)
	fixture.Must(t, err) // a cancel has left its record
}

// A pod that is slow to stop keeps its Job between FailureTarget and Failed.
func aFailingJobIsNotRaised(t *testing.T, n namespace) {
	o := n.operator(gcp.Options{}, viewer, developer)
	uid := n.apply("render", 600)
	n.must(http.MethodPost, n.awaitPod(uid)+"/binding", `{"metadata":{"name":"`+n.podsOf(uid)[0].Str+`"},"target":{"name":"node"}}`)
	n.report(uid, `{"phase":"Running"}`)
	n.must(http.MethodPatch, n.jobs()+"/render", `{"spec":{"activeDeadlineSeconds":1}}`)
	harness.Eventually(t, func() string {
		conditions := n.must(http.MethodGet, n.jobs()+"/render", "").Get("status.conditions.#.type").Raw
		return harness.Unless(conditions == `["FailureTarget"]`, "its conditions are "+conditions)
	})
	_, err := o.raise(o.await(uid, data.ResourceRunning))
	wantFault(t, err, data.Conflict, "its pods are being stopped")
}

func cancelRemovesThePods(t *testing.T, n namespace) {
	o := n.operator(gcp.Options{}, viewer, developer)
	uid, other := n.apply("render", 600), n.apply("other", 600)
	n.awaitPod(uid)
	n.awaitPod(other)
	job := o.await(uid, data.ResourceRunning)
	fixture.Must(t, o.CancelResource(t.Context(), job))
	harness.Eventually(t, func() string { return harness.Unless(len(n.podsOf(uid)) == 0, "its pod is still there") })
	fixture.Equal(t, "the other Job's pods", len(n.podsOf(other)), 1)
	_, err := o.Resource(t.Context(), job)
	wantFault(t, err, data.NotFound, `jobs.batch "render" not found`)
}

// The name changes hands after Headroom has looked, so that only the precondition can save the later Job.
func aLaterJobOfTheSameNameSurvives(t *testing.T, n namespace) {
	later := make(chan string, 1)
	o := n.operatorBehind(http.MethodDelete, func(w http.ResponseWriter, r *http.Request, cluster http.Handler) {
		n.must(http.MethodDelete, n.jobs()+"/render?propagationPolicy=Background", "")
		later <- n.apply("render", 600)
		cluster.ServeHTTP(w, r)
	})
	earlier := o.await(n.apply("render", 600), data.ResourceRunning)
	wantFault(t, o.CancelResource(t.Context(), earlier), data.Conflict, "UID")
	wantFault(t, o.CancelResource(t.Context(), earlier), data.NotFound, "another has its name")
	_, err := o.raise(earlier)
	wantFault(t, err, data.Conflict, "is gone")
	fixture.Equal(t, "the later Job's limit", o.await(<-later, data.ResourceRunning).Timeout, 10*time.Minute)
}

func aRaiseYieldsOnlyToAnotherDeadline(t *testing.T, n namespace) {
	for i, c := range []struct{ meanwhile, refusal string }{
		{meanwhile: `{"metadata":{"labels":{"team":"render"}}}`},
		{meanwhile: `{"spec":{"activeDeadlineSeconds":7200}}`, refusal: "changed to 2h"},
	} {
		n := n.namespace(t, fmt.Sprint(n.name, i))
		o := n.operatorBehind(http.MethodPatch, func(w http.ResponseWriter, r *http.Request, cluster http.Handler) {
			n.must(http.MethodPatch, n.jobs()+"/render", c.meanwhile)
			cluster.ServeHTTP(w, r)
		})
		uid, want := n.apply("render", 600), time.Hour
		if _, err := o.raise(o.await(uid, data.ResourceRunning)); c.refusal == "" {
			fixture.Must(t, err)
		} else {
			wantFault(t, err, data.Conflict, c.refusal)
			want = 2 * time.Hour
		}
		fixture.Equal(t, "the deadline", o.await(uid, data.ResourceRunning).Timeout, want)
	}
}

func aChangeWhoseReplyIsLostHasSucceeded(t *testing.T, n namespace) {
	lose := func(w http.ResponseWriter, r *http.Request, cluster http.Handler) {
		cluster.ServeHTTP(httptest.NewRecorder(), r)
		w.WriteHeader(http.StatusBadGateway)
	}
	o := n.operatorBehind(http.MethodPatch, lose)
	raised, err := o.raise(o.await(n.apply("render", 600), data.ResourceRunning))
	fixture.Must(t, err)
	fixture.Equal(t, "the deadline", raised.Timeout, time.Hour)

	n = n.namespace(t, n.name+"-delete")
	o = n.operatorBehind(http.MethodDelete, lose)
	fixture.Must(t, o.CancelResource(t.Context(), o.await(n.apply("render", 600), data.ResourceRunning)))
	fixture.Equal(t, "Jobs that are left", n.must(http.MethodGet, n.jobs(), "").Get("items.#").Int(), 0)
}

func aFailureHasItsPodsCause(t *testing.T, n namespace) {
	const ended = `"containerStatuses":[{"name":"main","image":"none","state":{"terminated":{"exitCode":%d,"reason":%q}}}]`
	o := n.operator(gcp.Options{}, viewer)
	for _, c := range []struct {
		job, status, cause string
		category           policy.Category
	}{
		{job: "silent", status: `"message":""`, cause: "BackoffLimitExceeded", category: policy.NonRetryable},
		{job: "crashed", status: fmt.Sprintf(ended, 3, "Error"), cause: "exit code 3", category: policy.NonRetryable},
		{job: "greedy", status: fmt.Sprintf(ended, 137, "OOMKilled"), cause: "OOMKilled", category: policy.NonRetryable},
		{
			job: "preempted", cause: "imminent node shutdown", category: policy.Retryable,
			status: fmt.Sprintf(ended, 137, "Error") + `,"reason":"Terminated","conditions":[{"type":"DisruptionTarget","status":"True",
				"reason":"TerminationByKubelet","message":"Pod was terminated in response to imminent node shutdown."}]`,
		},
	} {
		t.Run(c.job, func(t *testing.T) {
			t.Parallel()
			n, o := namespace{controlPlane: n.controlPlane, t: t, name: n.name}, operator{project: &project{Client: o.Client, t: t}, scope: o.scope}
			uid := n.apply(c.job, 600)
			n.report(uid, `{"phase":"Failed",`+c.status+`}`)
			job := o.await(uid, data.ResourceFailed)
			fixture.Contains(t, "the Job's message", job.Message, "BackoffLimitExceeded")
			fixture.Contains(t, "the cause", failureOf(job).Message, c.cause)
			fixture.Equal(t, "the category", failureOf(job).Category, c.category)
		})
	}
}

func aSuspendedJobIsQueued(t *testing.T, n namespace) {
	o := n.operator(gcp.Options{}, viewer)
	uid := n.apply("render", 600)
	o.await(uid, data.ResourceRunning)
	n.must(http.MethodPatch, n.jobs()+"/render", `{"spec":{"suspend":true}}`)
	fixture.Equal(t, "its clock has stopped", o.await(uid, data.ResourceQueued).Started.IsZero(), true)
	n.must(http.MethodPatch, n.jobs()+"/render", `{"spec":{"suspend":false}}`)
	fixture.Equal(t, "its clock runs", o.await(uid, data.ResourceRunning).Started.IsZero(), false)
}

func aViewerChangesNothing(t *testing.T, n namespace) {
	o := n.operator(gcp.Options{}, viewer)
	job := o.await(n.apply("render", 600), data.ResourceRunning)
	wantFault(t, o.CancelResource(t.Context(), job), data.Denied, "GKE cluster work", `cannot delete resource "jobs"`, "roles/"+developer)
	_, err := o.raise(job)
	wantFault(t, err, data.Denied, `cannot patch resource "jobs"`, "roles/"+developer)
	_, err = o.list("work/first", time.Time{})
	wantFault(t, err, data.Denied, `cannot list resource "jobs"`, "roles/"+viewer)
}

func recordsAreTrimmed(t *testing.T, n namespace) {
	var mu sync.Mutex
	records := map[string]string{}
	keep := func(record []byte) {
		mu.Lock()
		defer mu.Unlock()
		records[gjson.GetBytes(record, "kind").Str] = string(record)
	}
	o := n.operator(gcp.Options{OnRecord: keep}, viewer)
	uid := n.apply("render", 600)
	n.awaitPod(uid)
	job := o.await(uid, data.ResourceRunning)
	fixture.Equal(t, "its labels", job.Labels, data.LabelsOf(map[string]string{"app": "render"}))
	fixture.Equal(t, "what it has that looks like a run's id", job.Stamps, "")
	fixture.Contains(t, "the Job", records["Job"], `"headroomCluster":"us-central1-a/work"`)
	fixture.Lacks(t, "the Job", records["Job"], "managedFields")
	fixture.Lacks(t, "the Job", records["Job"], "last-applied")
	fixture.Contains(t, "the pod", records["Pod"], uid)
	fixture.Lacks(t, "the pod", records["Pod"], "only-in-the-job")
}
