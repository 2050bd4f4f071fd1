package policy

import (
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"reflect"
	"strings"
)

//go:embed builtin.yaml
var builtin []byte

//go:embed profiles/*.yaml
var profiles embed.FS

// builtinName is the source of values that no overlay changed.
const builtinName = "built-in"

// Overlay is one policy file's name and content.
type Overlay struct {
	Name string
	Text []byte
}

// Profiles names the written policy's recommended adjustments.
func Profiles() []string {
	files, _ := fs.ReadDir(profiles, "profiles")
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = strings.TrimSuffix(file.Name(), ".yaml")
	}
	return names
}

// Profile returns one of Profiles as an overlay.
func Profile(name string) (Overlay, error) {
	text, err := profiles.ReadFile("profiles/" + name + ".yaml")
	if err != nil {
		return Overlay{}, fmt.Errorf("there is no profile %q: choose %s", name, strings.Join(Profiles(), ", "))
	}
	return Overlay{Name: "profile " + name, Text: text}, nil
}

// Builtin returns the built-in policy.
func Builtin() *Policy {
	p, err := Load(func(string) string { return "" })
	if err != nil {
		panic(err) // the embedded file is checked by the tests
	}
	return p
}

// Load lays the overlays over the built-in policy key by key, and the
// GENERATION_* environment over both.
func Load(getenv func(string) string, overlays ...Overlay) (*Policy, error) {
	p := &Policy{}
	for _, overlay := range append([]Overlay{{builtinName, builtin}}, overlays...) {
		if err := p.apply(overlay); err != nil {
			return nil, err
		}
	}
	if err := p.applyEnvironment(getenv); err != nil {
		return nil, err
	}
	p.fillDefaults()
	if err := p.validate(); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Policy) applyEnvironment(getenv func(string) string) error {
	generation := reflect.ValueOf(&p.Generation).Elem()
	for field, value := range generation.Fields() {
		key := field.Tag.Get("key")
		name := "GENERATION_" + strings.ToUpper(key)
		text := strings.TrimSpace(getenv(name))
		if text == "" {
			continue
		}
		literal, err := setScalar(value, text, field.Tag.Get("check"))
		if err != nil {
			return fmt.Errorf("environment variable %s: %w", name, err)
		}
		p.origins.record([]string{"generation", key}, literal, name, 0)
	}
	return nil
}

func (p *Policy) fillDefaults() {
	for i := range p.Pipelines {
		pipeline := &p.Pipelines[i]
		pipeline.Timeout = cmp.Or(pipeline.Timeout, p.RunTimeout)
		pipeline.Override.Max = cmp.Or(pipeline.Override.Max, min(pipeline.Timeout, p.MaxJobTimeout))
		for j := range pipeline.Stages {
			stage := &pipeline.Stages[j]
			stage.Job = cmp.Or(stage.Job, stage.Name+"-job")
			stage.Wait = cmp.Or(stage.Wait, p.ConnectorWait)
			stage.Lever = cmp.Or(stage.Lever, defaultLever(pipeline, stage))
		}
	}
}

func defaultLever(pipeline *Pipeline, stage *Stage) Lever {
	switch {
	case stage.Field != "":
		return LeverArgument
	case pipeline.Override.Field != "":
		return LeverOverride
	case stage.CloudBuild || stage.PassesTimeout:
		return LeverRedeploy
	}
	return LeverJob
}

// validate refuses values that are possible alone but not together.
func (p *Policy) validate() error {
	for _, pair := range []struct {
		wrong              bool
		section, low, high string
	}{
		{p.Thresholds.Warning >= p.Thresholds.Critical, "thresholds", "warning", "critical"},
		{p.Generation.CandidateMin > p.Generation.CandidateMax, "generation", "candidate_min", "candidate_max"},
		{p.Retry.BaseDelay > p.Retry.MaxDelay, "retry", "base_delay_seconds", "max_delay_seconds"},
		{p.Calls.LogListsFloor > p.Calls.LogListsPerMinute, "calls", "log_lists_floor", "log_lists_per_minute"},
	} {
		if pair.wrong {
			low, high := p.Setting(pair.section, pair.low), p.Setting(pair.section, pair.high)
			blamed := low
			if low.Source == builtinName {
				blamed = high
			}
			return fmt.Errorf("%s: %s (%s) must be below %s (%s): change one of them",
				blamed.Where(), low.Key, low.Value, high.Key, high.Value)
		}
	}
	if strings.Trim(p.Storage.Quarantine, "/") == "" {
		return fmt.Errorf("%s: storage.quarantine must name a folder", p.Setting("storage", "quarantine").Where())
	}
	if p.Storage.Claims != "" && !claimsURL.MatchString(p.Storage.Claims) {
		return fmt.Errorf("%s: storage.claims is %q: write it as gs://BUCKET/PREFIX",
			p.Setting("storage", "claims").Where(), p.Storage.Claims)
	}
	for i := range p.Pipelines {
		if err := p.validatePipeline(&p.Pipelines[i]); err != nil {
			return err
		}
	}
	return nil
}

func (p *Policy) validatePipeline(pipeline *Pipeline) error {
	needs := func(section, name, what string) error {
		at := p.Setting("pipelines", pipeline.Name, section, name)
		return fmt.Errorf("%s: %s needs %s", at.Where(), at.Key, what)
	}
	for _, stage := range pipeline.Stages {
		if stage.Lever == LeverArgument && stage.Field == "" {
			return needs("stages", stage.Name, "a field, since its lever is argument")
		}
		if stage.Lever == LeverOverride && pipeline.Override.Field == "" {
			return needs("stages", stage.Name, "override.field on its pipeline, since its lever is override")
		}
	}
	for _, blocker := range pipeline.Blockers {
		if blocker.Kind == "" || blocker.Object == "" {
			return needs("blockers", blocker.Name, "a kind and an object")
		}
	}
	for _, gate := range pipeline.Gates {
		if gate.Field == "" || gate.When == nil && gate.Unless == nil {
			return needs("gates", gate.Name, "a field, and skip_when or skip_unless")
		}
	}
	return nil
}
