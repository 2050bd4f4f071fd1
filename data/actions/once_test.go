package actions_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"headroom/data"
	"headroom/data/actions"
	"headroom/data/actions/catalog"
	"headroom/data/actions/launch"
	"headroom/data/gcp"
	"headroom/data/google"
	"headroom/data/journal"
	"headroom/data/match"
	"headroom/data/sandbox"
	"headroom/data/store"
	"headroom/policy"
	"headroom/testdata/fixture"
	"headroom/testdata/harness"
)

// The steps at which a process is killed.
var killSteps = []string{"kill checking", "kill before sending", "kill after sending", "kill looking up", "kill mirroring"}

// mortalCloud kills its own process at one step.
type mortalCloud struct {
	*google.Client
	step string
	sent bool
}

func (c *mortalCloud) dieAt(step string) {
	if self, err := os.FindProcess(os.Getpid()); step == c.step && err == nil {
		_ = self.Kill()
		select {}
	}
}

func (c *mortalCloud) Workflow(ctx context.Context, ref data.WorkflowRef) (data.Workflow, error) {
	c.dieAt("kill checking")
	return c.Client.Workflow(ctx, ref)
}

func (c *mortalCloud) Launch(ctx context.Context, ref data.WorkflowRef, argument data.Argument, labels map[string]string) (data.Execution, error) {
	c.dieAt("kill before sending")
	defer c.dieAt("kill after sending")
	c.sent = true
	return c.Client.Launch(ctx, ref, argument, labels)
}

func (c *mortalCloud) Executions(ctx context.Context, ref data.WorkflowRef, query data.ExecutionQuery, each func([]data.Execution)) error {
	if c.sent {
		c.dieAt("kill looking up")
	}
	return c.Client.Executions(ctx, ref, query, each)
}

func (c *mortalCloud) Mirror(ctx context.Context, record data.Record) error {
	if record.Status == data.StatusIntent {
		return c.Client.Mirror(ctx, record)
	}
	c.dieAt(c.step) // a step that never came falls here
	return nil
}

// noBoard is a board that has seen nothing, so that only the cloud and the
// journal stand between an operator and a duplicate.
type noBoard struct{ policy *policy.Policy }

func (b noBoard) View() data.View         { return data.View{Snapshot: store.New(b.policy).Snapshot()} }
func (noBoard) Observe(data.Execution)    {}
func (noBoard) ObserveRecord(data.Record) {}
func (noBoard) Refresh()                  {}

func (noBoard) Reread(_ context.Context, e data.Execution) *data.Run { return data.NewRun(e) }

// hurried is the built-in policy with no pause between lists of the mirror.
var hurried = sync.OnceValue(func() *policy.Policy {
	p := *policy.Builtin()
	p.Calls.LogListsPerMinute = 100000
	return &p
})

func operator(cloud catalog.Cloud, folder string) *catalog.Actions {
	p := hurried()
	return catalog.New(cloud, actions.Operator{Board: noBoard{p}, Journal: journal.At(folder), Policy: p, Project: sandbox.Project})
}

func submit(ctx context.Context, o *catalog.Actions, scene string) {
	argument := data.Argument(fmt.Sprintf(`{"data":{"bucket":"b","name":"scenes/%s/usd/.usd_complete"}}`, scene))
	o.Apply(ctx, o.Launch.Plan(ctx, launch.Request{Workflow: ref("arena-export-pipeline"), Argument: argument}), yes)
}

// TestMain lets the test binary be the process that is killed.
func TestMain(m *testing.M) {
	step := os.Getenv("DIE_AT")
	if step == "" {
		harness.WidenParallel()
		os.Exit(m.Run())
	}
	client, err := google.Dial(context.Background(), gcp.Options{Project: sandbox.Project, Endpoint: os.Args[1], Policy: hurried()})
	if err == nil {
		submit(context.Background(), operator(&mortalCloud{Client: client, step: step}, os.Args[2]), filepath.Base(os.Args[2]))
	}
}

func TestTwoHundredTrialsGiveNoDuplicateAndNoUnrecordedLaunch(t *testing.T) {
	harness.SkipTrialsUnderRace(t)
	t.Parallel()
	// The sandbox's clock stands still, but for the jump that commits late launches.
	clock := fixture.NewClock(time.Now())
	box := harness.Serve(t, sandbox.Options{Clock: clock.Now, History: time.Hour, LaunchTakes: 4 * time.Second})
	client := box.Dial(gcp.Options{Policy: hurried(), Clock: clock.Now})
	random, root, seen := rand.New(rand.NewPCG(3, 0)), t.TempDir(), map[string]int{}
	for trial := range 200 {
		scene := fmt.Sprint("trial_", trial)
		folder := filepath.Join(root, scene)
		o := operator(client, folder)
		fault := []string{"launch=lose-request", "launch=lose-reply", "launch=commit-late", "duplicates"}[random.IntN(4)]
		box.Break(fault)
		step := "no kill"
		if random.IntN(2) == 0 {
			step = killSteps[random.IntN(len(killSteps))]
			child := exec.CommandContext(t.Context(), os.Args[0], box.Address, folder)
			if child.Env = append(os.Environ(), "DIE_AT="+step); child.Run() == nil {
				t.Fatalf("trial %d: the process outlived %s", trial, step)
			}
		} else {
			submit(t.Context(), o, scene)
		}
		seen[fault+" "+step]++

		// The operator starts again and repeats the command, before any late commit.
		box.Break()
		_, err := o.History.Reconcile(t.Context())
		fixture.Must(t, err)
		submit(t.Context(), o, scene)
		clock.Advance(2 * time.Second)
		_, err = o.History.Reconcile(t.Context())
		fixture.Must(t, err)

		var launched []data.Execution
		fixture.Must(t, client.Executions(t.Context(), ref("arena-export-pipeline"), data.ExecutionQuery{UnderWay: true}, func(page []data.Execution) {
			launched = append(launched, slices.DeleteFunc(page, func(e data.Execution) bool { return !strings.Contains(e.Argument, scene+"/") })...)
		}))
		contents, err := o.Journal.Read()
		fixture.Must(t, err)
		recorded := slices.DeleteFunc(slices.Clone(contents.Records), func(r data.Record) bool { return r.Status != data.StatusLaunched })
		neverArrived := step == "kill before sending" || fault == "launch=lose-request" && step != "kill checking"
		switch {
		case neverArrived && (len(launched) > 0 || len(contents.Records) != 1 || !contents.Records[0].Status.Open()):
			t.Fatalf("trial %d (%s, %s): a doubt was resent or lost: %d runs, journal %+v", trial, fault, step, len(launched), contents.Records)
		case !neverArrived && (len(launched) != 1 || len(recorded) != 1 || recorded[0].Launched != launched[0].ID):
			t.Fatalf("trial %d (%s, %s): %d runs, journal %+v", trial, fault, step, len(launched), contents.Records)
		}
	}
	fixture.Equal(t, "combinations tried", len(seen), 4*(len(killSteps)+1))
}

func TestAnUncertainLaunchIsResentOnlyOnAnOperatorsWord(t *testing.T) {
	t.Parallel()
	d := harness.NewCalmDesk(t, slow)
	d.Box.Break("launch=lose-request")
	fixture.Equal(t, "status", d.Apply(t.Context(), retry(t, d, exhausted429), yes).Status, data.StatusUncertain)
	fixture.Equal(t, "sent", d.Box.Calls()["executions/CreateExecution"], 1)
	d.Box.Break()
	run := d.Scene(exhausted429)
	stops(t, d, retry(t, d, exhausted429), yes, "is uncertain")
	stops(t, d, d.Launch.Plan(t.Context(), launch.Request{Workflow: run.Ref(), Argument: data.Argument(run.Argument)}), yes, "is uncertain")
	stops(t, d, planRetries(t, d, run).Plans[0], forced, "launches nothing twice")
	does(t, d, retry(t, d, exhausted429), forced)
}

func TestOnlyADefiniteRejectionIsRetriedByItself(t *testing.T) {
	t.Parallel()
	d := harness.NewCalmDesk(t, slow, "generation: {max_retries: 2}")
	for _, c := range []struct {
		scene, fault string
		status       data.Status
		sent         int
	}{
		{scene: "garage_007", fault: "429=CreateExecution", status: data.StatusFailed, sent: 3},
		{scene: "garage_008", fault: "deny=CreateExecution", status: data.StatusFailed, sent: 1},
		{scene: "loft_011", fault: "503=CreateExecution", status: data.StatusUncertain, sent: 1},
	} {
		d.Box.Break(c.fault)
		before := d.Box.Calls()["executions/CreateExecution"]
		outcome := d.Apply(t.Context(), retry(t, d, c.scene), yes)
		fixture.Equal(t, c.fault+": the status", outcome.Status, c.status)
		fixture.Equal(t, c.fault+": requests sent", d.Box.Calls()["executions/CreateExecution"]-before, c.sent)
	}
}

func TestTwoConfirmationsOnOneMachineLaunchOnce(t *testing.T) {
	t.Parallel()
	d := harness.NewCalmDesk(t, slow)
	d.Box.Break("latency=20ms")
	var group sync.WaitGroup
	for _, plan := range []*actions.Plan{retry(t, d, exhausted429), retry(t, d, exhausted429), retry(t, d, exhausted429)} {
		group.Go(func() { d.Apply(t.Context(), plan, yes) })
	}
	group.Wait()
	fixture.Equal(t, "launches", d.Box.Calls()["executions/CreateExecution"], 1)
}

func (b noBoard) Flush() data.View { return b.View() }

func (b noBoard) AtWork(_ context.Context, run *data.Run, resources []data.Resource) (match.LiveWork, error) {
	return match.AtWork(b.View().Snapshot, run, resources), nil
}
