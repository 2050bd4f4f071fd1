package policy

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Cadence says when a pipeline's absence is worth telling of.
type Cadence struct {
	// FollowWithin is how long a pipeline may take to start once its trigger has come.
	FollowWithin time.Duration `key:"follow_within"`
	// A pipeline is quiet after QuietFactor times its usual interval, and at
	// least QuietAfter. Its usual interval takes MinRuns runs to tell.
	QuietFactor float64       `key:"quiet_factor" check:"factor"`
	QuietAfter  time.Duration `key:"quiet_after"`
	MinRuns     int           `key:"min_runs"`
}

// Trigger is work whose success starts another pipeline for the same scene.
type Trigger struct {
	Pipeline string
	// Stage is empty if it is the whole run.
	Stage string
}

// Triggers reads the pipeline's After. Each of them starts it by itself.
func (p *Pipeline) Triggers() []Trigger {
	triggers := make([]Trigger, len(p.After))
	for i, entry := range p.After {
		triggers[i].Pipeline, triggers[i].Stage, _ = strings.Cut(entry, "/")
	}
	return triggers
}

// orderCheck validates the pipelines' After.
type orderCheck struct {
	policy *Policy
	names  []string
	// path holds the pipelines being visited, each of which comes after the next.
	path             []string
	entered, cleared map[string]bool
}

func (p *Policy) validateOrder() error {
	check := orderCheck{policy: p, entered: map[string]bool{}, cleared: map[string]bool{}}
	for i := range p.Pipelines {
		check.names = append(check.names, p.Pipelines[i].Name)
	}
	for _, name := range check.names {
		if err := check.visit(name); err != nil {
			return err
		}
	}
	return nil
}

func (c *orderCheck) visit(name string) error {
	if c.cleared[name] {
		return nil
	}
	if c.entered[name] {
		return c.cycle(c.path[slices.Index(c.path, name):])
	}
	c.entered[name] = true
	c.path = append(c.path, name)
	pipeline, _ := c.policy.Pipeline(name)
	for _, trigger := range pipeline.Triggers() {
		if problem := c.whyUnknown(trigger); problem != "" {
			return c.refuse(name, problem)
		}
		if err := c.visit(trigger.Pipeline); err != nil {
			return err
		}
	}
	c.path = c.path[:len(c.path)-1]
	c.cleared[name] = true
	return nil
}

func (c *orderCheck) whyUnknown(trigger Trigger) string {
	earlier, known := c.policy.Pipeline(trigger.Pipeline)
	switch {
	case !known:
		return fmt.Sprintf("unknown pipeline %q: %s (or list it under pipelines)",
			trigger.Pipeline, Suggest(trigger.Pipeline, c.names))
	case trigger.Stage == "" || earlier.Stage(trigger.Stage) != nil:
		return ""
	case len(earlier.Stages) == 0:
		return fmt.Sprintf("%s has no stages in the policy: leave out %q", earlier.Name, "/"+trigger.Stage)
	}
	var stages []string
	for _, stage := range earlier.Stages {
		stages = append(stages, stage.Name)
	}
	return fmt.Sprintf("%s has no stage %q: %s", earlier.Name, trigger.Stage, Suggest(trigger.Stage, stages))
}

// cycle blames a link that an overlay made, since the built-in ones have no cycle.
func (c *orderCheck) cycle(ring []string) error {
	overlaid := func(name string) bool { return c.setting(name).Source != builtinName }
	blamed := max(slices.IndexFunc(ring, overlaid), 0)
	names := slices.Concat(ring[blamed:], ring[:blamed+1])
	return c.refuse(ring[blamed], "the order is a cycle ("+strings.Join(names, " after ")+"): remove one link")
}

func (c *orderCheck) setting(name string) Setting {
	return c.policy.Setting("pipelines", name, "after")
}

func (c *orderCheck) refuse(name, problem string) error {
	at := c.setting(name)
	return fmt.Errorf("%s: %s: %s", at.Where(), at.Key, problem)
}
