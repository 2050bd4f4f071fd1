// Package cli is Headroom's commands and settings. It wires a source from the
// flags, and hands it to the console or to a command.
package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"headroom/data"
	"headroom/ui/internal/text"
)

// The exit statuses.
const (
	exitFailed     = 1
	exitUsage      = 2
	exitIncomplete = 3
)

// app is one invocation.
type app struct {
	flags
	stdin          io.Reader
	stdout, stderr io.Writer
	getenv         func(string) string
	// interactive is set where a question can be asked, and onScreen where the
	// console can be shown.
	interactive, onScreen bool
	// clock replaces this machine's.
	clock func() time.Time
	// settle reads the settings only once, since a policy may come from a pipe.
	settle func() (settings, error)
	// began is set once the arguments have been accepted.
	began bool
}

// exit ends a command with a status, and with a message unless err is nil.
type exit struct {
	status int
	err    error
}

func (e exit) Error() string {
	if e.err == nil {
		return fmt.Sprintf("exit status %d", e.status)
	}
	return e.err.Error()
}

func usage(err error) error {
	if err == nil {
		return nil
	}
	return exit{exitUsage, err}
}

// Main runs Headroom with the process's arguments, and returns its exit status.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // a second interrupt ends the process at once
	terminal := func(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }
	a := &app{
		stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, getenv: os.Getenv,
		interactive: terminal(os.Stdin) && terminal(os.Stderr), onScreen: terminal(os.Stdout) && os.Getenv("TERM") != "dumb",
	}
	return a.run(ctx, os.Args[1:])
}

func (a *app) run(ctx context.Context, args []string) int {
	a.settle = sync.OnceValues(a.readSettings)
	root := a.rootCommand()
	root.SetArgs(args)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	result := exit{exitFailed, err}
	if own, ok := errors.AsType[exit](err); ok {
		result = own
	} else if !a.began {
		result.status = exitUsage
	} else if ctx.Err() != nil {
		result.err = errors.New("interrupted")
	}
	if result.err == nil {
		return result.status
	}
	a.warn(data.Explain(result.err))
	if result.status == exitUsage {
		a.note("See `" + command.CommandPath() + " --help`.")
	}
	if check := command.Flags().Lookup("check"); check != nil && check.Value.String() == "true" {
		return checkCannotTell // to a monitor, 1 and 2 would be verdicts
	}
	return result.status
}

// note writes progress or advice to standard error.
func (a *app) note(message string) {
	for line := range strings.SplitSeq(strings.TrimRight(message, "\n"), "\n") {
		_, _ = fmt.Fprintln(a.stderr, text.Clean(line))
	}
}

func (a *app) warn(message string) { a.note("headroom: " + message) }

func writeLines(w io.Writer, lines []text.Line) error {
	out := bufio.NewWriter(w)
	for _, line := range lines {
		_, _ = out.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
	return out.Flush()
}

func (a *app) rootCommand() *cobra.Command {
	var filter string
	root := &cobra.Command{
		Use:   "headroom",
		Short: "Every workflow run against its timeout, with retry and override",
		Long:  "Headroom shows Google Cloud Workflows runs and their jobs against their timeouts, live.\nWith no command it opens the console, or prints `runs` if there is no terminal.",
		Example: `  headroom --demo
  headroom --project blueprint-prod --location us-central1
  headroom --from executions.json --from logs.json`,
		Version: version(), SilenceUsage: true, SilenceErrors: true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error {
			a.began, a.changed = true, command.Flags().Changed
			return usage(a.checkFlags(command))
		},
		RunE: func(command *cobra.Command, _ []string) error {
			if a.onScreen && !a.changed("output") {
				return a.console(command.Context(), filter)
			}
			return a.listRuns(command.Context(), listFlags{filter: filter})
		},
	}
	a.addFlags(root)
	addFilter(root, &filter)
	for title, commands := range map[string][]*cobra.Command{
		"look": {a.runsCommand(), a.jobsCommand(), a.showCommand(), a.logsCommand(), a.alertsCommand(), a.triageCommand(), a.trendsCommand(), a.journalCommand(), a.reportCommand()},
		"act":  {a.retryCommand(), a.overrideCommand(), a.cancelCommand(), a.unblockCommand(), a.rollbackCommand(), a.ackCommand()},
		"set":  {a.policyCommand(), a.doctorCommand(), a.sandboxCommand()},
	} {
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	root.AddGroup(&cobra.Group{ID: "look", Title: "Look:"}, &cobra.Group{ID: "act", Title: "Act:"}, &cobra.Group{ID: "set", Title: "Set up:"})
	root.SetOut(a.stdout)
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		if command.Name() == "help" {
			command.Example = "  headroom help retry"
		} else if command.Name() == "completion" {
			command.Example = "  source <(headroom completion bash)"
			for _, shell := range command.Commands() {
				shell.Example = "  headroom completion " + shell.Name()
			}
		}
	}
	return root
}

// arguments takes a number of arguments, and names them if some are missing.
func arguments(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) < least {
			return fmt.Errorf("too few arguments: %s", command.UseLine())
		} else if len(args) > most {
			return fmt.Errorf("unexpected argument %q: %s", args[most], command.UseLine())
		}
		return nil
	}
}

// version gives the commit that Go stamped into the binary.
func version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "unknown"
	}
	stamps := map[string]string{}
	for _, setting := range info.Settings {
		stamps[setting.Key] = setting.Value
	}
	if stamps["vcs.revision"] == "" {
		return "of an unknown commit (built without -buildvcs), " + info.GoVersion
	}
	commit := stamps["vcs.revision"]
	if stamps["vcs.modified"] == "true" {
		commit += " with local changes"
	}
	return fmt.Sprintf("%s (%s), %s", commit, stamps["vcs.time"], info.GoVersion)
}
