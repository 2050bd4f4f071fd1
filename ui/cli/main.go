// Package cli is Headroom's commands. Each reads its flags, opens a backend and
// prints a result; the work is in the packages below it.
package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"headroom/data"
	"headroom/ui/cli/internal/debuglog"
	"headroom/ui/cli/internal/output"
	"headroom/ui/cli/internal/status"
)

// Main runs Headroom with the process's arguments, and returns its exit status.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // a second interrupt ends the process at once
	debuglog.Discard()
	return run(ctx, os.Args[1:], &app{
		stdin:    os.Stdin,
		out:      &output.Printer{Stdout: os.Stdout, Stderr: os.Stderr, ToTerminal: isTerminal(os.Stdout)},
		env:      os.Getenv,
		canAsk:   isTerminal(os.Stdin) && isTerminal(os.Stderr),
		onScreen: isTerminal(os.Stdout) && os.Getenv("TERM") != "dumb",
	})
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func run(ctx context.Context, args []string, a *app) int {
	defer a.stopDebugLog()
	root := rootCommand(a)
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	exit := exitOf(ctx, a, err)
	if exit.Err == nil {
		return exit.Code
	}
	a.out.Warn(data.Explain(exit.Err))
	if exit.Code == status.WrongUsage {
		a.out.Note("See `" + command.CommandPath() + " --help`.")
	}
	if isCheck(command) {
		return cannotTell(a.out, exit.Err)
	}
	return exit.Code
}

func exitOf(ctx context.Context, a *app, err error) status.Exit {
	exit, hasStatus := errors.AsType[status.Exit](err)
	switch {
	case hasStatus:
		return exit
	case !a.began:
		return status.Exit{Code: status.WrongUsage, Err: err}
	case ctx.Err() != nil:
		return status.Exit{Code: status.Failed, Err: errors.New("interrupted")}
	}
	return status.Exit{Code: status.Failed, Err: err}
}

func isCheck(command *cobra.Command) bool {
	check, err := command.Flags().GetBool("check")
	return err == nil && check
}
