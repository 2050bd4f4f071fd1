// Package ui is the console: a thin root model, and a file for each screen.
// Nothing here does I/O in Update or View; that runs in commands.
package ui

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"headroom/alerts"
	"headroom/data"
	"headroom/data/actions"
	"headroom/ui/internal/present"
)

// Source is a board, live or from files, and the evidence behind it.
type Source interface {
	View() data.View
	Now() time.Time
	Changed() <-chan struct{}
	Refresh()
	Logs(ctx context.Context, run *data.Run) (data.Lines, error)
	FollowLogs(ctx context.Context, run *data.Run, from data.Lines) <-chan []data.Entry
	Markers(ctx context.Context, run *data.Run) ([]data.Marker, error)
	Launches(ctx context.Context, run *data.Run) ([]data.Launch, error)
	Metrics(ctx context.Context, window time.Duration) (data.Metrics, error)
	AlertConditions(ctx context.Context) ([]data.AlertCondition, error)
}

// Options says what the console shows.
type Options struct {
	Source Source
	// Operator is nil for files, which cannot be acted on.
	Operator  *actions.Operator
	Project   string
	Locations []string
	// Badge marks a source that is not a real project, such as DEMO.
	Badge       string
	Filter      string
	UTC, Reveal bool
	// Browse opens a URL, and Copy reaches this machine's clipboard. Either may
	// be nil, as over SSH; copying always goes through the terminal too.
	Browse, Copy func(string) error
	Getenv       func(string) string
}

// Run shows the console until the user quits or ctx ends.
func Run(ctx context.Context, options Options, program ...tea.ProgramOption) error {
	const framesPerSecond = 20
	work, stop := context.WithCancel(ctx)
	c := newConsole(work, options)
	_, err := tea.NewProgram(c, append(program, tea.WithContext(ctx), tea.WithFPS(framesPerSecond))...).Run()
	stop()
	c.acting.Lock() // an action in flight must get to journal its result
	defer c.acting.Unlock()
	if ctx.Err() != nil && !errors.Is(err, tea.ErrProgramPanic) || errors.Is(err, tea.ErrInterrupted) {
		return nil
	}
	return err
}

// console is the root model.
type console struct {
	Options
	ctx    context.Context
	acting sync.RWMutex

	look   present.Look
	digest *alerts.Digest
	counts alerts.Counts
	open   []*alerts.Alert
	bell   alerts.Bell
	// lastLoading is the last time that a source was seen loading.
	lastLoading time.Time

	width, height int
	theme         *theme
	screens       []screen
	current       int
	// layers are the pages and dialogs over the current screen.
	layers []pane
	prompt *prompt
	notice notice
	batch  *runningBatch
}

// step is a change to the console, made in Update on behalf of a command.
type step func() tea.Cmd

// background does work off the Update loop, then hands its result back to it.
func background[T any](work func() T, then func(T) tea.Cmd) tea.Cmd {
	return func() tea.Msg {
		result := work()
		return step(func() tea.Cmd { return then(result) })
	}
}

func newConsole(ctx context.Context, options Options) *console {
	c := &console{Options: options, ctx: ctx, width: 80, height: 24}
	c.look = present.Look{View: options.Source.View(), Now: options.Source.Now(), Zone: time.Local, Reveal: options.Reveal, Project: options.Project}
	if options.UTC {
		c.look.Zone = time.UTC
	}
	if c.Getenv == nil {
		c.Getenv = func(string) string { return "" }
	}
	// Some terminals do not answer the colour query, but set this to a white background.
	colours := c.Getenv("COLORFGBG")
	c.theme = newTheme(!strings.HasSuffix(colours, ";15") && !strings.HasSuffix(colours, ";7"), false)
	c.screens = []screen{
		{name: "Runs", pane: newBoard(c, false)}, {name: "Jobs", pane: newBoard(c, true)}, {name: "Triage", pane: newTriage(c)},
		{name: "Trends", pane: newTrends(c)}, {name: "Policy", pane: newPolicy(c)}, {name: "Journal", pane: newJournal(c)}, {name: "Alerts", pane: newAlerts(c)},
	}
	return c
}

// Init implements tea.Model.
func (c *console) Init() tea.Cmd {
	return tea.Batch(tea.RequestBackgroundColor, c.watch(reading{}), c.nextTick(), c.reconcile())
}

// Update implements tea.Model.
func (c *console) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case step:
		return c, msg()
	case tea.WindowSizeMsg:
		c.width, c.height = msg.Width, msg.Height
	case tea.BackgroundColorMsg:
		c.theme = newTheme(msg.IsDark(), c.theme.sixteen)
	case tea.ColorProfileMsg:
		c.theme = newTheme(c.theme.dark, msg.Profile <= colorprofile.ANSI)
	case tea.MouseWheelMsg:
		c.scroll(msg.Button)
	case tea.KeyPressMsg:
		return c, c.press(msg)
	case tea.PasteMsg:
		if typist := c.typist(); typist != nil {
			return c, typist.typed(msg)
		}
	}
	return c, nil
}

func (c *console) top() pane {
	if len(c.layers) > 0 {
		return c.layers[len(c.layers)-1]
	}
	return c.screens[c.current].pane
}

func (c *console) push(p pane) tea.Cmd {
	c.layers = append(c.layers, p)
	return p.refresh()
}

// drop closes the top layer.
func (c *console) drop() {
	if closer, ok := c.top().(interface{ close() }); ok {
		closer.close()
	}
	c.layers = c.layers[:len(c.layers)-1]
}

func (c *console) pop() tea.Cmd {
	c.drop()
	return c.top().refresh()
}

func (c *console) show(screen int) tea.Cmd {
	for len(c.layers) > 0 {
		c.drop()
	}
	c.current = screen
	return c.top().refresh()
}

func (c *console) live() bool { return c.Operator != nil }
