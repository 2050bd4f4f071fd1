package config

import (
	"cmp"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"gopkg.in/ini.v1"

	"headroom/policy"
)

// Environment looks up a variable, as os.Getenv does.
type Environment func(name string) string

func (env Environment) home() string { return cmp.Or(env("HOME"), env("USERPROFILE")) }

// xdgFolder returns Headroom's folder of a kind, or "" if there is no home.
func (env Environment) xdgFolder(variable, belowHome string) string {
	if base := env(variable); filepath.IsAbs(base) {
		return filepath.Join(base, "headroom")
	}
	if home := env.home(); home != "" {
		return filepath.Join(home, belowHome, "headroom")
	}
	return ""
}

// StateFolder is where journals are kept, or "" if there is no home.
func (env Environment) StateFolder() string {
	return env.xdgFolder("XDG_STATE_HOME", filepath.Join(".local", "state"))
}

func (env Environment) configPath() string {
	folder := env.xdgFolder("XDG_CONFIG_HOME", ".config")
	if folder == "" {
		return ""
	}
	return filepath.Join(folder, "config.yaml")
}

// Gcloud reads a core property of gcloud's active configuration.
func (env Environment) Gcloud(key string) string {
	if value := env("CLOUDSDK_CORE_" + strings.ToUpper(key)); value != "" {
		return value
	}
	folder := env.gcloudFolder()
	active, _ := os.ReadFile(filepath.Join(folder, "active_config")) // without it, the default is active
	name := cmp.Or(env("CLOUDSDK_ACTIVE_CONFIG_NAME"), strings.TrimSpace(string(active)), "default")
	file, err := ini.Load(filepath.Join(folder, "configurations", "config_"+name))
	if err != nil {
		slog.Debug("gcloud's configuration is not used", "error", err)
		return ""
	}
	return file.Section("core").Key(key).String()
}

func (env Environment) gcloudFolder() string {
	switch {
	case env("CLOUDSDK_CONFIG") != "":
		return env("CLOUDSDK_CONFIG")
	case env("APPDATA") != "":
		return filepath.Join(env("APPDATA"), "gcloud")
	}
	return filepath.Join(env("HOME"), ".config", "gcloud")
}

// ReadSmall reads one byte past the limit on a policy file, so that an endless
// input is refused and not read.
func ReadSmall(input io.Reader) ([]byte, error) {
	return io.ReadAll(io.LimitReader(input, policy.MaxFileSize+1))
}

// ReadSmallFile is ReadSmall for a path.
func ReadSmallFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // it was only read
	return ReadSmall(file)
}
