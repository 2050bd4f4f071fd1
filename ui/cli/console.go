package cli

import (
	"context"
	"io"
	"os"
	"runtime"

	"github.com/atotto/clipboard"
	"github.com/charmbracelet/x/ansi"
	"github.com/pkg/browser"
	"golang.org/x/term"

	"headroom/ui"
)

func (a *app) console(ctx context.Context, filter string) error {
	if _, err := parseFilter(filter); err != nil {
		return err
	}
	c, err := a.connect(ctx, needs{follow: true, alerts: true, lines: true, writes: true, console: true, onPanic: terminalRestorer()})
	if err != nil {
		return err
	}
	defer c.close()
	options := ui.Options{
		Source: c.source, Operator: c.operator, Project: c.project, Locations: c.locations,
		Filter: filter, UTC: a.utc, Reveal: a.reveal, Getenv: a.getenv,
	}
	switch {
	case a.demo:
		options.Badge = "DEMO"
	case a.endpoint != "":
		options.Badge = "SANDBOX"
	case c.feed == nil:
		options.Badge = "EXPORT"
	}
	// Without a desktop, xdg-open would start a text browser over the console.
	desktop := runtime.GOOS != "linux" || a.getenv("DISPLAY")+a.getenv("WAYLAND_DISPLAY") != ""
	if desktop && a.getenv("SSH_CONNECTION") == "" {
		browser.Stdout, browser.Stderr = io.Discard, io.Discard
		options.Browse, options.Copy = browser.OpenURL, clipboard.WriteAll
	}
	return ui.Run(ctx, options)
}

// terminalRestorer undoes the console's modes after a panic that Bubble Tea
// cannot see, because it is on a goroutine of ours.
func terminalRestorer() func() {
	descriptor := int(os.Stdout.Fd())
	state, err := term.GetState(descriptor)
	return func() {
		_, _ = os.Stdout.WriteString(ansi.KittyKeyboard(0, 1) + ansi.ResetModifyOtherKeys + ansi.ResetStyle + ansi.ResetMode(
			ansi.ModeMouseButtonEvent, ansi.ModeMouseExtSgr, ansi.ModeBracketedPaste, ansi.ModeAltScreenSaveCursor) + ansi.ShowCursor)
		if err == nil {
			_ = term.Restore(descriptor, state)
		}
	}
}
