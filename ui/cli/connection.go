package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/user"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"headroom/data"
	"headroom/data/actions"
	"headroom/data/export"
	"headroom/data/gcp"
	"headroom/data/journal"
	"headroom/data/live"
	"headroom/data/sandbox"
	"headroom/ui"
	"headroom/ui/internal/present"
)

const defaultWindow = 24 * time.Hour

// needs says what a command wants of its source.
type needs struct {
	follow, alerts, lines bool
	// writes is set if the command may change something.
	writes bool
	// console leaves loading, and telling of it, to the console.
	console bool
	onPanic func()
}

// connection is an open source of data. Only files have no client.
type connection struct {
	settings
	app      *app
	source   ui.Source
	client   *gcp.Client
	feed     *live.Feed
	operator *actions.Operator
	closers  []func()
}

func (c *connection) close() {
	for _, release := range slices.Backward(c.closers) {
		release()
	}
}

// dial prepares Google's clients, for the real cloud or for a sandbox.
func (a *app) dial(ctx context.Context, s settings, writes bool) (*connection, error) {
	c := &connection{settings: s, app: a}
	options := gcp.Options{Project: s.project, Policy: s.policy, Endpoint: a.endpoint, ReadOnly: s.readOnly || !writes, Clock: a.clock}
	options.Locations = s.locations
	switch {
	case s.project == "":
		return nil, errNoProject
	case a.demo:
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
		if err != nil {
			return nil, fmt.Errorf("the demo needs a loopback port: %w", err)
		}
		box, err := sandbox.Start(listener, sandbox.Options{Seed: a.seed})
		if err != nil {
			return nil, err
		}
		options.Endpoint, c.closers = listener.Addr().String(), append(c.closers, box.Close)
	case a.endpoint == "":
		options.Impersonate = s.impersonate
	}
	var err error
	if c.client, err = gcp.Dial(ctx, options); err != nil {
		c.close()
		return nil, err
	}
	c.closers = append(c.closers, c.client.Close)
	return c, nil
}

// connect opens the source that the flags name and, but for the console,
// waits until it has been read.
func (a *app) connect(ctx context.Context, n needs) (*connection, error) {
	s, err := a.settle()
	if err != nil {
		return nil, err
	}
	if len(a.from) > 0 {
		return a.readFiles(ctx, s, n)
	}
	c, err := a.dial(ctx, s, n.writes)
	if err != nil {
		return nil, err
	}
	c.feed = live.Start(ctx, c.client, s.policy, live.Options{
		Locations: s.locations, Window: cmp.Or(a.since, defaultWindow), Follow: n.follow, Alerts: n.alerts, OnPanic: n.onPanic,
	})
	c.source, c.closers = c.feed, append(c.closers, c.feed.Stop)
	c.operator = &actions.Operator{
		Cloud: c.client, Board: c.feed, Journal: a.journalOf(s), Policy: s.policy, Project: s.project, Who: a.who(ctx, c), ReadOnly: s.readOnly || !n.writes,
	}
	if n.console {
		return c, nil
	}
	if a.demo {
		a.note("DEMO: this is the built-in sandbox, not a real project.")
	}
	if err := c.awaitLoaded(ctx); err != nil {
		c.close()
		return nil, err
	}
	for _, doubt := range present.Doubts(c.operator.Reconcile(ctx)) {
		a.warn(doubt)
	}
	return c, nil
}

func (a *app) readFiles(ctx context.Context, s settings, n needs) (*connection, error) {
	const gcPercent = 300 // a command is soon over, and the console sets its own
	if a.getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	archive, err := export.Read(ctx, s.policy, a.from, export.Options{At: a.at, Since: a.since, Locations: s.locations, KeepLines: n.lines, Stdin: a.stdin})
	if err != nil {
		return nil, err
	}
	for _, warning := range archive.Warnings {
		a.warn("skipped " + data.Mask(warning))
	}
	return &connection{settings: s, app: a, source: archive}, nil
}

func (c *connection) awaitLoaded(ctx context.Context) error {
	const reportEvery = 5 * time.Second
	for report := time.Tick(reportEvery); ; {
		select {
		case <-c.feed.Loaded():
			return ctx.Err()
		case <-report:
			view := c.feed.View()
			c.app.note("Still reading: " + strings.Trim(view.Runs.Progress+", "+view.Logs.Progress, ", "))
			// A feed that follows would wait for quota without end.
			if c.feed.Follow && !view.Runs.Loading && data.IsFault(view.Logs.Err, data.Throttled) {
				return nil
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// journalOf keeps each project's journal apart, and sandboxes' from them all.
func (a *app) journalOf(s settings) *journal.Journal {
	state := a.xdgFolder("XDG_STATE_HOME", filepath.Join(".local", "state"))
	switch {
	case state == "":
		return journal.At(os.DevNull) // it cannot be written, so no action happens
	case a.demo:
		return journal.At(filepath.Join(state, "demo"))
	case a.endpoint != "":
		return journal.At(filepath.Join(state, "endpoint", url.QueryEscape(s.project)))
	}
	return journal.At(filepath.Join(state, "projects", url.QueryEscape(s.project)))
}

// who is the name in the journal. It is a courtesy; Google's audit log is the proof.
func (a *app) who(ctx context.Context, c *connection) string {
	if a.demo {
		return "demo"
	}
	name := cmp.Or(a.getenv("USER"), a.getenv("USERNAME"))
	if current, err := user.Current(); name == "" && err == nil {
		name = current.Username
	}
	if host, err := os.Hostname(); err == nil {
		name += "@" + host
	}
	name = cmp.Or(c.client.Identity(ctx).Account, a.gcloudSetting("account"), name)
	if c.impersonate != "" && a.endpoint == "" {
		name += " as " + c.impersonate
	}
	return name
}

func (c *connection) look() *present.Look {
	look := &present.Look{View: c.source.View(), Now: c.source.Now(), Zone: time.Local, Reveal: c.app.reveal, Project: c.project}
	if c.app.utc {
		look.Zone = time.UTC
	}
	return look
}

// find resolves a reference to a run.
func (c *connection) find(ctx context.Context, reference string) (run *data.Run, err error) {
	if c.feed == nil {
		run, err = c.source.View().Find(reference)
	} else {
		run, err = c.feed.Find(ctx, reference)
	}
	if gaps := c.source.View().Gaps(c.source.Now()); errors.Is(err, data.ErrNoSuchRun) && len(gaps) > 0 {
		err = fmt.Errorf("%w\n%s", err, gaps[0])
	}
	return run, err
}

// conclude says what a listing lacks, and gives the exit status for that.
func (c *connection) conclude(look *present.Look) error {
	for _, note := range []string{look.Runs.Note, look.Logs.Note} {
		if note != "" {
			c.app.warn(note)
		}
	}
	if look.CloudRun.Err != nil && c.feed != nil {
		c.app.warn("timeouts that Cloud Run enforces are not applied: " + data.Explain(look.CloudRun.Err))
	}
	gaps := look.Gaps(look.Now)
	for _, gap := range gaps {
		c.app.warn(data.Mask(gap.String()))
	}
	if len(gaps) > 0 {
		return exit{status: exitIncomplete}
	}
	return nil
}

// listing runs a command that only looks.
func (a *app) listing(ctx context.Context, n needs, list func(*connection, *present.Look) error) error {
	c, err := a.connect(ctx, n)
	if err != nil {
		return err
	}
	defer c.close()
	look := c.look()
	if err := list(c, look); err != nil {
		return err
	}
	return c.conclude(look)
}
