package harness

import (
	"testing"
	"time"

	"headroom/data/sandbox"
	"headroom/testdata/fixture"
	"headroom/testdata/unlogged"
)

// UnloggedTime is the moment of the unlogged case.
var UnloggedTime = time.Date(2026, 3, 10, 3, 12, 0, 0, time.UTC)

// UnloggedFile returns a file of the unlogged case.
func UnloggedFile(t testing.TB, name string) []byte {
	t.Helper()
	text, err := unlogged.Files.ReadFile(name)
	fixture.Must(t, err)
	return text
}

// Unlogged returns the unlogged case, for a sandbox to serve.
func Unlogged(t testing.TB) *sandbox.Recording {
	t.Helper()
	return &sandbox.Recording{
		Workflows:          UnloggedFile(t, "export/workflows.json"),
		Executions:         UnloggedFile(t, "export/executions.json"),
		StepEntries:        UnloggedFile(t, "export/steps.json"),
		CloudRunJobs:       UnloggedFile(t, "export/run-jobs.json"),
		CloudRunExecutions: UnloggedFile(t, "export/run-executions.json"),
		Builds:             UnloggedFile(t, "export/builds.json"),
	}
}
