package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"headroom/testdata/fixture"
)

// builtBinary builds Headroom, unless HEADROOM_BINARY names one to compare with.
func builtBinary(b *testing.B) string {
	if binary := os.Getenv("HEADROOM_BINARY"); binary != "" {
		return binary
	}
	return build(b, "headroom")
}

func build(b *testing.B, program string) string {
	binary := filepath.Join(b.TempDir(), "program")
	fixture.Must(b, exec.CommandContext(b.Context(), "go", "build", "-o", binary, program).Run())
	return binary
}

func needPrograms(b *testing.B, programs ...string) {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			b.Skip(err)
		}
	}
}
