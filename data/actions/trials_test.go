package actions_test

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"headroom/data"
	"headroom/data/actions"
	"headroom/data/actions/catalog"
	"headroom/data/actions/launch"
	"headroom/data/gcp"
	"headroom/data/google"
	"headroom/data/journal"
	"headroom/data/live"
	"headroom/data/match"
	"headroom/data/sandbox"
	"headroom/data/store"
	"headroom/policy"
	"headroom/testdata/fixture"
	"headroom/testdata/harness"
)

var (
	trials       = flag.Int("trials", 160, "how many trials run with one journal, or with claims")
	mirrorTrials = flag.Int("mirror-trials", 24, "how many trials run with two machines that share only the mirror")
	narrowTrials = flag.Int("narrow-trials", 12, "how many trials run on the narrow reads of a command")
)

const (
	trialsPerSandbox = 40
	trialRunTakes    = 40 * time.Second
	trialPolicy      = `
calls: {base_delay: 1ms, max_delay: 2ms, log_lists_per_minute: 100000}
generation: {retry_base_delay: 1ms, retry_max_delay: 2ms}
actions: {check_timeout: 150ms, agree_within: 150ms, verify_poll: 1ms}`
	// distantPolicy leaves time for several round trips of 80 ms.
	distantPolicy = "actions: {check_timeout: 600ms, agree_within: 1500ms}"
)

// team is who takes part in a trial.
type team struct {
	machines int
	overlay  string
	// always are the faults of every round, and each round meets one of mirrorFaults too.
	always, mirrorFaults []string
	// mortal machines have clocks of their own, and may die within a launch.
	mortal bool
	// seesActive has a board hold the runs that are under way.
	seesActive bool
	// readsNarrowly has each command load a board of its own, with a command's scope.
	readsNarrowly bool
}

var (
	oneJournal = team{machines: 1, mirrorFaults: logFaults}
	claimants  = team{machines: 2, overlay: withClaims, mirrorFaults: logFaults}
	// distant machines have the documented roles, so Logging may fail them but never denies a write.
	distant = team{
		machines: 2, overlay: distantPolicy, always: []string{"latency=80ms"}, mortal: true,
		mirrorFaults: []string{
			"", "duplicates", "mirror-lag=100ms", "mirror-lag=300ms", "mirror-lag=300ms", "mirror-lag=600ms",
			"mirror-lag=600ms", "mirror-lag=3s", "late=90s", "429=ListLogEntries", "503=WriteLogEntries",
		},
	}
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

func (b stillBoard) View() data.View  { return b.view }
func (b stillBoard) Flush() data.View { return b.view }

func (b stillBoard) AtWork(_ context.Context, run *data.Run, resources []data.Resource) (match.LiveWork, error) {
	return match.AtWork(b.view.Snapshot, run, resources), nil
}

// trialGround is one sandbox with a clock that moves only when told, so that a run
// launched in a trial is still active at its end.
type trialGround struct {
	team
	t      *testing.T
	box    *harness.Sandbox
	clock  *fixture.Clock
	policy *policy.Policy
	client *google.Client
}

func newTrialGround(t *testing.T, who team) *trialGround {
	clock := fixture.NewClock(time.Now())
	box := harness.Serve(t, sandbox.Options{Clock: clock.Now, History: harness.ShortHistory, LaunchTakes: trialRunTakes})
	p := fixture.Policy(t, trialPolicy, who.overlay)
	client := box.Dial(gcp.Options{Policy: p, Clock: clock.Now})
	return &trialGround{team: who, t: t, box: box, clock: clock, policy: p, client: client}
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
	store := store.New(g.policy)
	var view data.View
	logsErr := g.client.Entries(ctx, data.LogQuery{Board: []string{harness.Location}, Journal: true, Since: since},
		func(batch data.LogBatch) bool {
			for i := range batch.Entries {
				store.AddEntry(&batch.Entries[i])
			}
			return true
		})
	runsErr := g.client.Executions(ctx, ref(arena), data.ExecutionQuery{UnderWay: g.seesActive, EndedSince: since}, func(page []data.Execution) {
		for i := range page {
			store.AddExecution(&page[i], since)
		}
	})
	view.Snapshot = store.Snapshot()
	view.Health = data.HealthTable{data.Logging: {Err: logsErr}, data.Executions: {Err: runsErr}}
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

func (g *trialGround) newTrial(seed int) *trial {
	tr := &trial{
		trialGround: g, random: rand.New(rand.NewPCG(uint64(seed), 0)), scene: fmt.Sprint("trial_", seed), began: g.clock.Now(),
	}
	for range g.machines {
		tr.journals = append(tr.journals, journal.At(g.t.TempDir()))
	}
	g.setFaults("run-429", tr.pick(logFaults))
	tr.failed = g.failTwice(tr.scene)
	return tr
}

func (tr *trial) pick(choices []string) string { return choices[tr.random.IntN(len(choices))] }

// request is a retry of either failed run, or a submission of their argument.
func (tr *trial) request() launch.Request {
	id := tr.pick(append(slices.Clone(tr.failed), ""))
	if id == "" {
		return launch.Request{Workflow: ref(arena), Argument: arenaArgument(tr.scene)}
	}
	execution := data.Execution{ID: id, Workflow: arena, Location: harness.Location}
	run := data.NewRun(execution)
	run.Scene = tr.scene
	return launch.Request{Run: run}
}

// mortalMachine is a cloud as a machine with a wrong clock sees it. The machine
// may die once it has announced a launch, or sent it, and then nothing more leaves it.
type mortalMachine struct {
	catalog.Cloud
	skew       time.Duration
	diesAfter  string
	dead       bool
	stopAction context.CancelFunc
}

var errDead = errors.New("the machine has died")

func (m *mortalMachine) Now() time.Time { return m.Cloud.Now().Add(m.skew) }

func (m *mortalMachine) after(step string) {
	if step == m.diesAfter {
		m.dead = true
		m.stopAction()
	}
}

func (m *mortalMachine) Mirror(ctx context.Context, record data.Record) error {
	if m.dead {
		return errDead
	}
	defer m.after("announcing")
	return m.Cloud.Mirror(ctx, record)
}

func (m *mortalMachine) Launch(
	ctx context.Context, ref data.WorkflowRef, argument data.Argument, labels map[string]string,
) (data.Execution, error) {
	defer m.after("sending")
	return m.Cloud.Launch(ctx, ref, argument, labels)
}

// mortalise gives a machine its clock and its fate for one round.
func (tr *trial) mortalise(cloud catalog.Cloud, stopAction context.CancelFunc) *mortalMachine {
	skews := []time.Duration{0, 0, 3 * time.Second, -3 * time.Second, 20 * time.Minute, -20 * time.Minute}
	m := &mortalMachine{
		Cloud: cloud, skew: skews[tr.random.IntN(len(skews))], stopAction: stopAction,
		diesAfter: tr.pick([]string{"", "", "", "", "", "", "", "", "announcing", "sending"}),
	}
	tr.history = append(tr.history, fmt.Sprintf("skew %s, dies after %q", m.skew, m.diesAfter))
	return m
}

// round has two commands confirm at the same instant.
func (tr *trial) round() {
	faults := append([]string{tr.pick(readFaults), tr.pick(writeFaults), tr.pick(tr.mirrorFaults)}, tr.always...)
	var cloud catalog.Cloud = tr.client
	if tr.random.IntN(3) == 0 {
		cloud = laggingLists{tr.client}
		tr.history = append(tr.history, "lagging lists")
	}
	tr.history = append(tr.history, fmt.Sprintf("%q", faults))
	tr.setFaults(faults...)
	board := tr.load(tr.began)
	var group, loading sync.WaitGroup
	loading.Add(2)
	for command := range 2 {
		machine, request := command%len(tr.journals), tr.request()
		ctx, stop := context.WithCancel(tr.t.Context())
		itsCloud := cloud
		if tr.mortal {
			itsCloud = tr.mortalise(cloud, stop)
		}
		operator := actions.Operator{
			Board: board, Journal: tr.journals[machine], Policy: tr.policy,
			Project: sandbox.Project, Who: fmt.Sprint("machine ", machine),
		}
		group.Go(func() {
			defer stop()
			if tr.readsNarrowly {
				feed := tr.loadNarrowly(&request)
				defer feed.Stop()
				operator.Board = feed
			}
			loading.Done()
			loading.Wait()
			o := catalog.New(itsCloud, operator)
			o.Apply(ctx, o.Launch.Plan(ctx, request), yes)
		})
	}
	group.Wait()
}

// loadNarrowly reads what retry or submit does. It gives a retry its run as the board has it, if it has.
func (g *trialGround) loadNarrowly(request *launch.Request) *live.Feed {
	scope := &data.Scope{Pipelines: []string{arena}}
	if request.Run != nil {
		scope = &data.Scope{Runs: []string{request.Run.ID}, SameWork: true, Samples: true}
	}
	feed := harness.Feed(g.t, harness.ParsingOnce(g.client), g.policy, live.Options{Scope: scope})
	if request.Run != nil {
		request.Run = cmp.Or(feed.View().Run(request.Run.ID), request.Run)
	}
	return feed
}

// play returns the runs that the trial's commands started, with any twin that was then cancelled.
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

// tally counts trials by the number of runs that they launched: none, one, or more.
type tally [3]atomic.Int64

// playTrials runs some trials on one sandbox for each team. The teams take turns.
func playTrials(t *testing.T, teams []team, first, end int, counts *tally) {
	var grounds []*trialGround
	for _, who := range teams {
		grounds = append(grounds, newTrialGround(t, who))
	}
	for seed := first; seed < end; seed++ {
		tr := grounds[seed%len(grounds)].newTrial(seed)
		launched := tr.play()
		if len(launched) > 1 {
			t.Errorf("trial %d launched %d runs, under %v", seed, len(launched), tr.history)
		}
		for _, e := range launched {
			if !tr.journalled(e) {
				t.Errorf("trial %d has no record of its launch, under %v", seed, tr.history)
			}
		}
		counts[min(len(launched), 2)].Add(1)
	}
}

func runTrials(t *testing.T, total, sandboxesAtOnce int, teams ...team) {
	var counts tally
	var group sync.WaitGroup
	turns, share := make(chan struct{}, sandboxesAtOnce), min(trialsPerSandbox, total/sandboxesAtOnce+1)
	for first := 0; first < total; first += share {
		turns <- struct{}{}
		group.Go(func() {
			defer func() { <-turns }()
			t.Run(fmt.Sprint("from ", first), func(t *testing.T) { playTrials(t, teams, first, min(first+share, total), &counts) })
		})
	}
	group.Wait()
	t.Logf("of %d trials, %d launched nothing, %d once and %d more often",
		total, counts[0].Load(), counts[1].Load(), counts[2].Load())
	if counts[1].Load() < int64(total/4) {
		t.Errorf("only %d of %d trials launched, so they show little", counts[1].Load(), total)
	}
}

func TestNoFaultLeadsToASecondLaunch(t *testing.T) {
	harness.SkipTrialsUnderRace(t)
	t.Parallel()
	runTrials(t, *trials, 4, oneJournal, claimants)
}

func TestNoFaultLeadsToASecondLaunchUnderNarrowReads(t *testing.T) {
	harness.SkipTrialsUnderRace(t)
	t.Parallel()
	const impatient = "calls: {timeout: 400ms, max_retries: 1, log_lists_floor: 100000}\nrefresh: {patience: 400ms, poll: 100ms}\n"
	teams := []team{oneJournal, claimants, distant}
	for i := range teams {
		teams[i].readsNarrowly, teams[i].overlay = true, impatient+teams[i].overlay
	}
	runTrials(t, *narrowTrials, min(max(*narrowTrials/40, 2), 8), teams...)
}

// The run that has done the work since is on no first page, and the log does not tell of it.
func TestANarrowReadFindsTheRunThatHasRecoveredAFailure(t *testing.T) {
	t.Parallel()
	g := newTrialGround(t, team{overlay: "calls: {timeout: 15s}\nactions: {check_timeout: 15s}"})
	g.setFaults("run-429")
	failed := g.failTwice("recovered")[0]
	g.setFaults()
	for i := range 130 {
		scene := "recovered"
		if i > 0 {
			scene = fmt.Sprint("other_", i)
		}
		_, err := g.client.Launch(t.Context(), ref(arena), arenaArgument(scene), nil)
		fixture.Must(t, err)
		g.clock.Advance(2 * time.Second)
	}
	g.clock.Advance(10 * time.Minute)
	g.setFaults("deny=logging")
	request := launch.Request{Run: data.NewRun(data.Execution{ID: failed})}
	o := catalog.New(g.client, actions.Operator{Board: g.loadNarrowly(&request), Journal: journal.At(t.TempDir()), Policy: g.policy, Project: sandbox.Project})
	says(t, fmt.Sprint(o.Launch.Plan(t.Context(), request).Checks), "the failure is already recovered")
}

// These trials mostly wait for replies, so many run at once.
func TestNoFaultLeadsToASecondLaunchWithOnlyTheMirror(t *testing.T) {
	harness.SkipTrialsUnderRace(t)
	t.Parallel()
	runTrials(t, *mirrorTrials, min(max(*mirrorTrials/100, 13), 32), distant)
}

// This shows that the trials can find a second launch, and that the mirror is what prevents one.
func TestWithoutTheMirrorTwoMachinesCanBothLaunch(t *testing.T) {
	t.Parallel()
	ground := newTrialGround(t, team{machines: 2, mirrorFaults: []string{"deny=logging"}})
	for seed := range trialsPerSandbox {
		if len(ground.newTrial(seed).play()) > 1 {
			return
		}
	}
	t.Error("no trial launched twice")
}
