package actions_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"headroom/data"
	"headroom/data/actions"
	"headroom/data/gcp"
	"headroom/data/journal"
	"headroom/data/sandbox"
	"headroom/policy"
	"headroom/testdata/fixture"
	"headroom/testdata/harness"
)

var trials = flag.Int("trials", 160, "how many trials the launch property test runs")

const (
	trialsPerSandbox = 40
	sandboxesAtOnce  = 4
	trialRunTakes    = 40 * time.Second
	trialPolicy      = `
calls: {base_delay: 1ms, max_delay: 2ms, log_lists_per_minute: 100000}
generation: {retry_base_delay: 1ms, retry_max_delay: 2ms}
actions: {check_timeout: 150ms}`
)

// Each command of a trial meets one fault of each kind. Most are none, so that
// many commands get as far as launching.
var (
	readFaults = []string{
		"", "", "", "", "", "", "", "", "latency=3ms",
		"slow=executions/ListExecutions:40ms", "slow=GetExecution:40ms", "slow=storage:40ms",
		"429=executions/ListExecutions", "429=GetExecution", "429=storage",
		"hang=executions/ListExecutions", "hang=run/", "hang=storage/GetObject", "503=executions/ListExecutions",
	}
	writeFaults = []string{"", "", "", "launch=lose-request", "launch=lose-reply", "launch=commit-late", "storage=lose-reply"}
	logFaults   = []string{"", "late=90s", "duplicates", "deny=logging"}
)

// stillBoard is what one command read before it acted.
type stillBoard struct {
	noBoard
	view data.View
}

func (b stillBoard) View() data.View { return b.view }

// trialGround is one sandbox with a clock that moves only when told, so that a run
// launched in a trial is still active at its end.
type trialGround struct {
	t      *testing.T
	box    *harness.Sandbox
	clock  *fixture.Clock
	policy *policy.Policy
	client *gcp.Client
}

func newTrialGround(t *testing.T, overlay string) *trialGround {
	clock := fixture.NewClock(time.Now())
	box := harness.Serve(t, sandbox.Options{Clock: clock.Now, History: time.Hour, LaunchTakes: trialRunTakes})
	p := fixture.Policy(t, trialPolicy, overlay)
	return &trialGround{t: t, box: box, clock: clock, policy: p, client: box.Dial(gcp.Options{Policy: p, Clock: clock.Now})}
}

func (g *trialGround) setFaults(faults ...string) {
	g.box.Break(slices.DeleteFunc(faults, func(fault string) bool { return fault == "" })...)
}

// failTwice leaves two failed runs of a scene.
func (g *trialGround) failTwice(scene string) (ids []string) {
	for range 2 {
		e, err := g.client.Launch(g.t.Context(), ref(arena), arenaArgument(scene), nil)
		fixture.Must(g.t, err)
		ids = append(ids, e.ID)
	}
	g.clock.Advance(trialRunTakes)
	return ids
}

// load reads a board as a command would, and like a command goes on without
// what it cannot read.
func (g *trialGround) load(since time.Time) stillBoard {
	ctx, cancel := context.WithTimeout(g.t.Context(), g.policy.Actions.CheckTimeout)
	defer cancel()
	store := data.NewStore(g.policy)
	var view data.View
	view.Logs.Err = g.client.Entries(ctx, data.LogQuery{Board: []string{harness.Location}, Journal: true, Since: since},
		func(batch data.LogBatch) bool {
			for i := range batch.Entries {
				store.AddEntry(&batch.Entries[i])
			}
			return true
		})
	view.Runs.Err = g.client.Executions(ctx, ref(arena), data.ExecutionQuery{EndedSince: since}, func(page []data.Execution) {
		for i := range page {
			store.AddExecution(&page[i], since)
		}
	})
	view.Snapshot = store.Snapshot()
	return stillBoard{view: view}
}

// trial has some machines try, in three rounds, to launch one piece of work.
type trial struct {
	*trialGround
	random   *rand.Rand
	scene    string
	began    time.Time
	failed   []string
	journals []*journal.Journal
	history  []string
}

func (g *trialGround) newTrial(seed, machines int) *trial {
	tr := &trial{
		trialGround: g, random: rand.New(rand.NewPCG(uint64(seed), 0)), scene: fmt.Sprint("trial_", seed), began: g.clock.Now(),
	}
	for range machines {
		tr.journals = append(tr.journals, journal.At(g.t.TempDir()))
	}
	g.setFaults("run-429", tr.pick(logFaults))
	tr.failed = g.failTwice(tr.scene)
	return tr
}

func (tr *trial) pick(choices []string) string { return choices[tr.random.IntN(len(choices))] }

// request is a retry of either failed run, or a submission of their argument.
func (tr *trial) request() actions.Launch {
	id := tr.pick(append(slices.Clone(tr.failed), ""))
	if id == "" {
		return actions.Launch{Workflow: ref(arena), Argument: arenaArgument(tr.scene)}
	}
	execution := data.Execution{ID: id, Workflow: arena, Location: harness.Location}
	return actions.Launch{Run: &data.Run{Execution: execution, Scene: tr.scene}}
}

// round has two commands confirm at the same instant.
func (tr *trial) round() {
	faults := []string{tr.pick(readFaults), tr.pick(writeFaults), tr.pick(logFaults)}
	var cloud actions.Cloud = tr.client
	if tr.random.IntN(3) == 0 {
		cloud = laggingLists{tr.client}
		tr.history = append(tr.history, "lagging lists")
	}
	tr.history = append(tr.history, fmt.Sprintf("%q", faults))
	tr.setFaults(faults...)
	board := tr.load(tr.began)
	var group sync.WaitGroup
	for command := range 2 {
		machine, request := command%len(tr.journals), tr.request()
		o := &actions.Operator{
			Cloud: cloud, Board: board, Journal: tr.journals[machine], Policy: tr.policy,
			Project: sandbox.Project, Who: fmt.Sprint("machine ", machine),
		}
		group.Go(func() { o.Apply(tr.t.Context(), o.PlanLaunch(tr.t.Context(), request), yes) })
	}
	group.Wait()
}

// play returns the runs that the trial's commands started.
func (tr *trial) play() (launched []data.Execution) {
	for range 3 {
		tr.round()
		tr.clock.Advance(trialRunTakes / 8) // after two rounds, a late launch has committed
	}
	tr.setFaults()
	tr.clock.Advance(2 * trialRunTakes)
	query := data.ExecutionQuery{UnderWay: true, EndedSince: tr.began}
	fixture.Must(tr.t, tr.client.Executions(tr.t.Context(), ref(arena), query, func(page []data.Execution) {
		for _, e := range page {
			if e.LaunchID != "" && strings.Contains(e.Argument, tr.scene+"/") {
				launched = append(launched, e)
			}
		}
	}))
	return launched
}

func (tr *trial) journalled(e data.Execution) bool {
	return slices.ContainsFunc(tr.journals, func(j *journal.Journal) bool {
		contents, err := j.Read()
		fixture.Must(tr.t, err)
		return slices.ContainsFunc(contents.Records, func(r data.Record) bool {
			return r.ID == e.LaunchID && r.Status != data.StatusFailed
		})
	})
}

// playTrials runs a sandbox's worth of trials, and counts those that launched.
// Even ones have one machine, and odd ones two with claims.
func playTrials(t *testing.T, first int) (launches int) {
	grounds := map[int]*trialGround{1: newTrialGround(t, ""), 2: newTrialGround(t, withClaims)}
	for seed := first; seed < min(first+trialsPerSandbox, *trials); seed++ {
		machines := 1 + seed%2
		tr := grounds[machines].newTrial(seed, machines)
		launched := tr.play()
		if len(launched) > 1 {
			t.Errorf("trial %d launched %d runs, under %v", seed, len(launched), tr.history)
		}
		for _, e := range launched {
			if !tr.journalled(e) {
				t.Errorf("trial %d has no record of its launch, under %v", seed, tr.history)
			}
		}
		launches += len(launched)
	}
	return launches
}

func TestNoFaultLeadsToASecondLaunch(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var group sync.WaitGroup
	launches, turns := 0, make(chan struct{}, sandboxesAtOnce)
	for first := 0; first < *trials; first += trialsPerSandbox {
		turns <- struct{}{}
		group.Go(func() {
			defer func() { <-turns }()
			t.Run(fmt.Sprint("from ", first), func(t *testing.T) {
				n := playTrials(t, first)
				mu.Lock()
				defer mu.Unlock()
				launches += n
			})
		})
	}
	group.Wait()
	t.Logf("%d trials, of which %d launched", *trials, launches)
	if launches < *trials/4 {
		t.Errorf("only %d of %d trials launched, so they show little", launches, *trials)
	}
}

// This shows that the trials can find a duplicate, and that claims are what
// prevents one.
func TestWithoutClaimsTwoMachinesCanBothLaunch(t *testing.T) {
	t.Parallel()
	ground := newTrialGround(t, "")
	for seed := range trialsPerSandbox {
		if len(ground.newTrial(seed, 2).play()) > 1 {
			return
		}
	}
	t.Error("no trial launched twice")
}
