package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"headroom/data/sandbox"
	"headroom/policy"
)

const defaultLocation = "us-central1"

var (
	projectID  = regexp.MustCompile(`^[a-z0-9][a-z0-9.:-]*$`)
	locationID = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)

	errNoProject = errors.New("no Google Cloud project is set. Run `headroom --project ID`, or `gcloud config set project ID`; " +
		"or look around first with `headroom --demo`")
)

// settings are the flags, the environment and the config file, in that order
// of precedence.
type settings struct {
	project, impersonate string
	locations            []string
	readOnly             bool
	policy               *policy.Policy
}

func (a *app) readSettings() (s settings, err error) {
	chosen, err := a.chosenContext()
	if err != nil {
		return s, err
	}
	fromEnvironment := cmp.Or(a.getenv("GOOGLE_CLOUD_PROJECT_ID"), a.getenv("GOOGLE_CLOUD_PROJECT"))
	if a.context != "" && a.project == "" && fromEnvironment != "" && chosen.Project != "" && chosen.Project != fromEnvironment {
		a.warn(fmt.Sprintf("the environment's project %s beats %s of context %s", fromEnvironment, chosen.Project, a.context))
	}
	s.project, s.impersonate = cmp.Or(a.project, fromEnvironment, chosen.Project), cmp.Or(a.impersonate, chosen.Impersonate)
	s.locations = firstOf(a.locations, strings.FieldsFunc(a.getenv("WORKFLOW_REGION"), func(r rune) bool { return r == ',' || r == ' ' }), chosen.Locations, []string{defaultLocation})
	switch {
	case a.demo:
		s.project, s.locations = sandbox.Project, firstOf(a.locations, []string{defaultLocation})
	case len(a.from) > 0:
		s.project, s.locations = a.project, a.locations // a file may be of any project
	case s.project == "":
		if s.project = a.gcloudSetting("project"); s.project == "" && a.endpoint != "" {
			s.project = sandbox.Project
		}
	}
	s.locations = slices.Compact(slices.Sorted(slices.Values(s.locations)))
	if s.project != "" && !projectID.MatchString(s.project) {
		return s, usage(fmt.Errorf("%q is not a project id: it has only lower-case letters, digits and hyphens", s.project))
	}
	for _, location := range s.locations {
		if !locationID.MatchString(location) {
			return s, usage(fmt.Errorf("%q is not a location, such as %s", location, defaultLocation))
		}
	}
	s.readOnly = chosen.ReadOnly
	if value := a.getenv("HEADROOM_READ_ONLY"); a.changed("read-only") {
		s.readOnly = a.readOnly
	} else if value != "" {
		if s.readOnly, err = strconv.ParseBool(value); err != nil {
			return s, fmt.Errorf("HEADROOM_READ_ONLY is %q: set it to true or false", value)
		}
	}
	s.policy, err = a.loadPolicy(firstOf(a.policyFiles, filepath.SplitList(a.getenv("HEADROOM_POLICY")), chosen.Policy))
	return s, err
}

func firstOf(lists ...[]string) []string {
	for _, list := range lists {
		if len(list) > 0 {
			return list
		}
	}
	return nil
}

func (a *app) loadPolicy(paths []string) (*policy.Policy, error) {
	var overlays []policy.Overlay
	for _, name := range a.profiles {
		overlay, err := policy.Profile(name)
		if err != nil {
			return nil, err
		}
		overlays = append(overlays, overlay)
	}
	for _, path := range paths {
		content, err := readSmall(path)
		if err != nil {
			return nil, fmt.Errorf("cannot read the policy file: %w", err)
		}
		overlays = append(overlays, policy.Overlay{Name: path, Text: content})
	}
	p, err := policy.Load(a.getenv, overlays...)
	if err != nil {
		return nil, err
	}
	for _, warning := range p.Warnings() {
		a.warn(warning)
	}
	return p, nil
}

// readSmall reads one byte past the limit on a policy file, so that an endless
// file is refused and not read.
func readSmall(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, policy.MaxFileSize+1))
}

func (a *app) home() string { return cmp.Or(a.getenv("HOME"), a.getenv("USERPROFILE")) }

// xdgFolder returns Headroom's folder of a kind, or "" if there is no home.
func (a *app) xdgFolder(variable, belowHome string) string {
	if base := a.getenv(variable); filepath.IsAbs(base) {
		return filepath.Join(base, "headroom")
	}
	if home := a.home(); home != "" {
		return filepath.Join(home, belowHome, "headroom")
	}
	return ""
}
