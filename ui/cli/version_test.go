package cli

import (
	"runtime/debug"
	"testing"

	"headroom/testdata/fixture"
)

func TestTheVersionNamesTheReleaseAndTheCommit(t *testing.T) {
	const (
		commit = "0123456789abcdef0123456789abcdef01234567"
		rest   = " (2026-03-10T00:00:00Z), go1.26.0"
	)
	for name, c := range map[string]struct{ release, module, commit, modified, want string }{
		"a package": {release: "1.2.0", module: "v1.2.0", commit: commit, want: "1.2.0, commit " + commit + rest},
		"a snapshot of a tagged commit": {
			release: "1.2.1-snapshot", module: "v1.2.0", commit: commit, want: "1.2.1-snapshot, commit " + commit + rest,
		},
		"go install at a tag": {module: "v1.2.0-rc.1", commit: commit, want: "1.2.0-rc.1, commit " + commit + rest},
		"go install at a tag, edited": {
			module: "v1.2.0+dirty", commit: commit, modified: "true",
			want: "1.2.0, commit " + commit + " with local changes" + rest,
		},
		"go install after a tag": {module: "v1.2.1-0.20260310000000-0123456789ab", commit: commit, want: commit + rest},
		"go run":                 {module: "(devel)", want: "of an unknown commit (built without -buildvcs), go1.26.0"},
	} {
		info := &debug.BuildInfo{GoVersion: "go1.26.0", Main: debug.Module{Version: c.module}}
		info.Settings = []debug.BuildSetting{
			{Key: "vcs.revision", Value: c.commit},
			{Key: "vcs.time", Value: "2026-03-10T00:00:00Z"},
			{Key: "vcs.modified", Value: c.modified},
		}
		fixture.Equal(t, name, describeBuild(c.release, info), c.want)
	}
}
