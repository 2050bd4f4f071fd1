// Package debuglog sends Headroom's log, and that of Go's log package, to a file
// or to nowhere. Neither may reach the terminal, where it would spoil the console.
package debuglog

import (
	"fmt"
	"log/slog"
	"os"

	"headroom/data"
)

// Discard drops all that is logged.
func Discard() { slog.SetDefault(slog.New(slog.DiscardHandler)) }

// Start appends the log to a file, with secrets masked, until stop is called.
func Start(path string) (stop func() error, err error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("--debug-log: %w", err)
	}
	slog.SetDefault(
		slog.New(slog.NewTextHandler(file, &slog.HandlerOptions{Level: slog.LevelDebug, ReplaceAttr: mask})))
	return func() error {
		Discard()
		return file.Close()
	}, nil
}

// mask sees a value with its key, since that may be what gives a secret away.
func mask(_ []string, attribute slog.Attr) slog.Attr {
	kind := attribute.Value.Kind()
	if kind != slog.KindString && kind != slog.KindAny {
		return attribute
	}
	prefix := attribute.Key + "="
	masked := data.Mask(prefix + data.Mask(attribute.Value.String()))
	return slog.String(attribute.Key, masked[len(prefix):])
}
