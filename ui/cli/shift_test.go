package cli

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"headroom/data"
	"headroom/data/sandbox"
	"headroom/testdata/fixture"
	"headroom/testdata/harness"
)

// shift is one machine's commands against a sandbox whose clock can be moved on.
type shift struct {
	t *testing.T
	// desk is a colleague, on another machine.
	desk         *harness.Desk
	clock        *fixture.Clock
	home, policy string
}

// newShift has the sandbox's scenarios and little else, since each command reads all of it.
func newShift(t *testing.T, launchTakes time.Duration) *shift {
	return newShiftWith(t, sandbox.Options{LaunchTakes: launchTakes, History: harness.ShortHistory})
}

func newShiftWith(t *testing.T, options sandbox.Options) *shift {
	s := &shift{t: t, clock: fixture.RunningClock(), home: t.TempDir()}
	options.Clock, options.Faults = s.clock.Now, []string{harness.FastQuota}
	s.desk = harness.Serve(t, options).Desk("colleague")
	s.desk.Feed.Stop() // its first board is all that is needed
	s.policy = filepath.Join(s.home, "fast.yaml")
	fixture.Must(t, os.WriteFile(s.policy, []byte(harness.Fast), 0o600))
	return s
}

// elsewhere is the same sandbox from a machine with another journal.
func (s *shift) elsewhere() *shift {
	other := *s
	other.home = s.t.TempDir()
	return &other
}

// arguments splits a line, in which @scene is that scene's first run, and + a space within a word.
func (s *shift) arguments(line string) (args []string) {
	for _, word := range strings.Fields(line) {
		if scene, isRun := strings.CutPrefix(word, "@"); isRun {
			word = s.desk.Scene(scene).ID
		}
		args = append(args, strings.ReplaceAll(word, "+", " "))
	}
	return append(args, "--endpoint", s.desk.Box.Address, "--policy", s.policy)
}

// run checks a command's exit status.
func (s *shift) run(status int, line string) result {
	s.t.Helper()
	got := invoke(s.t, &app{}, s.home, s.arguments(line)...)
	if got.status != status {
		s.t.Fatalf("%s: exit status %d, want %d\n%s%s", line, got.status, status, got.stdout, got.stderr)
	}
	return got
}

func (r result) says(t *testing.T, texts ...string) result {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(r.stdout+r.stderr, text) {
			t.Errorf("%q is not printed:\n%s%s", text, r.stdout, r.stderr)
		}
	}
	return r
}

func (r result) omits(t *testing.T, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if strings.Contains(r.stdout+r.stderr, text) {
			t.Errorf("%q is printed:\n%s%s", text, r.stdout, r.stderr)
		}
	}
}

// launch runs a command that launches, and returns the run as Google has it.
func (s *shift) launch(workflow, line string) (data.Execution, result) {
	s.t.Helper()
	printed := s.run(0, line+" --yes -o json")
	id := gjson.Get(printed.stdout, "0.execution_id").Str
	e, err := s.desk.Client.Execution(s.t.Context(), data.WorkflowRef{Location: harness.Location, Name: workflow}, id)
	fixture.Must(s.t, err)
	return e, printed
}

func (s *shift) launches() int { return s.desk.Box.Calls()["executions/CreateExecution"] }

// process is a command that runs by itself, and can be killed.
type process struct {
	*exec.Cmd
	t       *testing.T
	mu      sync.Mutex
	printed bytes.Buffer
}

func (s *shift) start(line string) *process {
	p := &process{t: s.t, Cmd: exec.CommandContext(s.t.Context(), "headroom", s.arguments(line)...)}
	p.Env, p.Stdout, p.Stderr = isolatedEnvironment(s.home), p, p
	fixture.Must(s.t, p.Start())
	return p
}

func (p *process) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.printed.Write(text)
}

func (p *process) output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.printed.String()
}

func (p *process) await(text string) *process {
	p.t.Helper()
	harness.Eventually(p.t, func() string {
		return harness.Unless(strings.Contains(p.output(), text), text+" is not printed:\n"+p.output())
	})
	return p
}

// exits waits for the process's last words and its status, which is -1 after a signal that it could not catch.
func (p *process) exits(status int, lastWords string) result {
	p.t.Helper()
	p.await(lastWords)
	_ = p.Wait() // the status says how it ended
	fixture.Equal(p.t, "the exit status after:\n"+p.output(), p.ProcessState.ExitCode(), status)
	return result{status: status, stdout: p.output()}
}

// kill is kill -9.
func (p *process) kill() {
	p.t.Helper()
	fixture.Must(p.t, p.Process.Kill())
	p.exits(-1, "")
}
