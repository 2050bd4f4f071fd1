package debuglog_test

import (
	"errors"
	"log"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"headroom/testdata/fixture"
	"headroom/ui/cli/internal/debuglog"
)

func TestTheLogHoldsEverythingButSecrets(t *testing.T) {
	path := filepath.Join(t.TempDir(), "debug.log")
	stop, err := debuglog.Start(path)
	fixture.Must(t, err)
	slog.Debug("a call failed", "error", errors.New("bad password: hunter2"), "token", "hunter2", "body", `{"api_key":"hunter2"}`)
	log.Print("a library saw Bearer hunter2hunter2\x1b[2J")
	fixture.Must(t, stop())

	written, err := os.ReadFile(path)
	fixture.Must(t, err)
	for text, want := range map[string]bool{"a call failed": true, "a library saw": true, "hunter2": false, "\x1b": false} {
		fixture.Equal(t, "the log holds "+text, strings.Contains(string(written), text), want)
	}
}
