package cli

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"strings"
)

// release is the version of a package or an archive. The linker sets it; see .goreleaser.yaml.
var release string

func version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "unknown"
	}
	return describeBuild(release, info)
}

// describeBuild gives the release, if there is one, and the commit that Go stamped into the binary.
func describeBuild(release string, info *debug.BuildInfo) string {
	stamps := map[string]string{}
	for _, setting := range info.Settings {
		stamps[setting.Key] = setting.Value
	}
	commit := stamps["vcs.revision"]
	if commit == "" {
		unknown := release + " of an unknown commit (built without -buildvcs), " + info.GoVersion
		return strings.TrimSpace(unknown)
	}
	release = cmp.Or(release, tagOf(info.Main.Version, commit))
	if stamps["vcs.modified"] == "true" {
		commit += " with local changes"
	}
	build := fmt.Sprintf("%s (%s), %s", commit, stamps["vcs.time"], info.GoVersion)
	if release == "" {
		return build
	}
	return release + ", commit " + build
}

// tagOf returns a module's version if it is a tag. For a commit with none, Go makes one up that ends in its hash.
func tagOf(moduleVersion, commit string) string {
	tag, isVersion := strings.CutPrefix(strings.TrimSuffix(moduleVersion, "+dirty"), "v")
	const hashDigits = 12
	if !isVersion || strings.HasSuffix(tag, commit[:min(hashDigits, len(commit))]) {
		return ""
	}
	return tag
}
