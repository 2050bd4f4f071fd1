package cli

import (
	"fmt"
	"runtime/debug"
)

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
