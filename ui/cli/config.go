package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"gopkg.in/ini.v1"

	"headroom/policy"
)

const configVersion = 1

type configFile struct {
	Version  int                     `yaml:"version"`
	Default  string                  `yaml:"default_context"`
	Contexts map[string]namedContext `yaml:"contexts"`
}

type namedContext struct {
	Project     string   `yaml:"project"`
	Locations   []string `yaml:"locations"`
	Policy      []string `yaml:"policy"`
	ReadOnly    bool     `yaml:"read_only"`
	Impersonate string   `yaml:"impersonate_service_account"`
}

func (a *app) configPath() string {
	if folder := a.xdgFolder("XDG_CONFIG_HOME", ".config"); folder != "" {
		return filepath.Join(folder, "config.yaml")
	}
	return ""
}

func (a *app) readConfig() (file configFile, err error) {
	path := a.configPath()
	content, err := readSmall(path)
	if errors.Is(err, fs.ErrNotExist) {
		return file, nil
	} else if err != nil {
		return file, fmt.Errorf("cannot read the config file: %w", err)
	}
	documents, err := policy.ParseYAML(path, content)
	for i := 0; i < len(documents) && err == nil; i++ {
		err = decodeConfig(path, documents[i], &file)
	}
	for name, c := range file.Contexts {
		if err == nil && c.Project != "" && !projectID.MatchString(c.Project) {
			err = fmt.Errorf("%s: context %s: %q is not a project id", path, name, c.Project)
		}
	}
	return file, err
}

func decodeConfig(path string, document ast.Node, file *configFile) (err error) {
	const shape = "a context has project, locations: [a, b], policy: [a, b], read_only: true or false, and impersonate_service_account"
	defer func() {
		if recover() != nil { // the decoder does so on some tags
			err = fmt.Errorf("%s: cannot be read; %s", path, shape)
		}
	}()
	var header struct{ Version int }
	if yaml.NodeToValue(document, &header) == nil && header.Version > configVersion {
		return fmt.Errorf("%s has version %d, and this Headroom reads version %d: upgrade it", path, header.Version, configVersion)
	}
	err = yaml.NodeToValue(document, file, yaml.Strict(), yaml.AllowDuplicateMapKey())
	if located, ok := errors.AsType[yaml.Error](err); ok && located.GetToken() != nil {
		problem := located.GetMessage()
		if _, wrongType := errors.AsType[*yaml.TypeError](err); wrongType {
			problem = fmt.Sprintf("%q is the wrong kind of value", located.GetToken().Value)
		}
		return fmt.Errorf("%s:%d: %s; %s", path, located.GetToken().Position.Line, problem, shape)
	} else if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// chosenContext returns the context in force. The demo takes none by itself,
// so that no setting can spoil it.
func (a *app) chosenContext() (namedContext, error) {
	if a.demo && a.context == "" {
		return namedContext{}, nil
	}
	file, err := a.readConfig()
	name := cmp.Or(a.context, a.getenv("HEADROOM_CONTEXT"), file.Default)
	chosen, known := file.Contexts[name]
	switch {
	case err != nil || name == "":
		return chosen, err
	case len(file.Contexts) == 0:
		return chosen, fmt.Errorf("there is no context %q: define it in %s", name, a.configPath())
	case !known:
		return chosen, fmt.Errorf("%s has no context %q: %s", a.configPath(), name, policy.Suggest(name, slices.Sorted(maps.Keys(file.Contexts))))
	}
	for i, path := range chosen.Policy {
		if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
			chosen.Policy[i] = filepath.Join(a.home(), rest)
		} else if !filepath.IsAbs(path) {
			chosen.Policy[i] = filepath.Join(filepath.Dir(a.configPath()), path)
		}
	}
	return chosen, nil
}

// gcloudSetting reads a core property of gcloud's active configuration.
func (a *app) gcloudSetting(key string) string {
	if value := a.getenv("CLOUDSDK_CORE_" + strings.ToUpper(key)); value != "" {
		return value
	}
	folder := a.getenv("CLOUDSDK_CONFIG")
	if windows := a.getenv("APPDATA"); folder == "" && windows != "" {
		folder = filepath.Join(windows, "gcloud")
	} else if folder == "" {
		folder = filepath.Join(a.getenv("HOME"), ".config", "gcloud")
	}
	active, _ := os.ReadFile(filepath.Join(folder, "active_config")) // without it, the default is active
	name := cmp.Or(a.getenv("CLOUDSDK_ACTIVE_CONFIG_NAME"), strings.TrimSpace(string(active)), "default")
	file, err := ini.Load(filepath.Join(folder, "configurations", "config_"+name))
	if err != nil {
		return ""
	}
	return file.Section("core").Key(key).String()
}
