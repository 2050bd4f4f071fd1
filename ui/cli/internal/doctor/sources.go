package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"headroom/data"
	"headroom/data/definition"
	"headroom/policy"
	"headroom/ui/internal/text"
)

// survey is what is deployed, which decides what else is worth checking.
type survey struct {
	workflows []data.Workflow
	// revisions has the latest of each workflow. One that could not be fetched has no Source.
	revisions []*data.Revision
}

func (d doctor) takeSurvey(ctx context.Context) (s survey, findings []Finding) {
	for _, location := range d.Locations {
		workflows, err := d.cloud.Workflows(ctx, location)
		findings = append(findings, d.describeWorkflows(location, workflows).unless(err, failed))
		s.workflows = append(s.workflows, workflows...)
	}
	s.revisions = make([]*data.Revision, len(s.workflows))
	var group errgroup.Group
	group.SetLimit(d.Policy.Calls.Concurrency)
	for i, workflow := range s.workflows {
		group.Go(func() error {
			revision, err := d.cloud.Revision(ctx, workflow.WorkflowRef, "")
			revision.WorkflowRef, revision.Err = workflow.WorkflowRef, err
			s.revisions[i] = revision.Parsed()
			return err
		})
	}
	fetchErr := group.Wait()
	return s, append(findings, s.describeSources(fetchErr)...)
}

func (d doctor) describeWorkflows(location string, workflows []data.Workflow) Finding {
	named := 0
	for _, workflow := range workflows {
		if _, known := d.Policy.Pipeline(workflow.Name); known {
			named++
		}
	}
	remedy := "Find their location with `headroom doctor --location -`, and pass --location"
	if location == data.EveryLocation {
		location, remedy = "every location", "Check --project"
	}
	finding := pass("workflows in "+location, fmt.Sprintf("%d, of which the policy names %d", len(workflows), named))
	if len(workflows) > 0 {
		return finding
	}
	finding.Status = failed
	return finding.withRemedy(remedy)
}

// describeSources has one finding for them all, and one for each that cannot be parsed.
func (s survey) describeSources(fetchErr error) (findings []Finding) {
	if len(s.revisions) == 0 {
		return nil
	}
	readable, calls := 0, 0
	for _, revision := range s.revisions {
		switch {
		case revision.Definition != nil:
			readable++
			calls += len(revision.Definition.Calls())
		case revision.Source != "" || fetchErr == nil:
			findings = append(findings, unreadableSource(revision))
		}
	}
	detail := fmt.Sprintf("%d of %d can be read, with %s", readable, len(s.revisions), text.Count(calls, "long call"))
	all := pass("workflow source", detail).unless(fetchErr, warning)
	if readable < len(s.revisions) {
		all.Status = warning
	}
	return slices.Insert(findings, 0, all)
}

func unreadableSource(revision *data.Revision) Finding {
	finding := Finding{
		Check:  "source of " + revision.Name,
		Status: warning,
		Detail: "only its logged jobs can be shown: " + data.Mask(revision.Err.Error()),
	}
	return finding.withRemedy(fmt.Sprintf(
		"Look at it with `gcloud workflows describe %s --location %s`, correct it, and deploy it again",
		revision.Name, revision.Location))
}

func (s survey) hasReadableSource() bool {
	return slices.ContainsFunc(s.revisions, func(r *data.Revision) bool { return r.Definition != nil })
}

// locationsCalled has the location of each call to a provider, which is empty where it is not known.
func locationsCalled(revision *data.Revision, provider definition.Provider) (locations []string) {
	if revision.Definition == nil {
		return nil
	}
	for _, call := range revision.Definition.Calls() {
		if call.Provider == provider {
			locations = append(locations, call.Resolve(revision.Context(nil)).Location)
		}
	}
	return locations
}

// cloudRunLocations are those given, those of the workflows, and those that the sources name.
func (d doctor) cloudRunLocations() []string {
	locations := slices.Clone(d.Locations)
	for _, revision := range d.revisions {
		locations = append(locations, revision.Location)
		locations = append(locations, locationsCalled(revision, definition.CloudRun)...)
	}
	locations = slices.DeleteFunc(locations, func(l string) bool { return l == "" || l == data.EveryLocation })
	slices.Sort(locations)
	return slices.Compact(locations)
}

// buildLocations is empty for a project whose sources and policy start no build.
func (d doctor) buildLocations() (locations []string) {
	for _, revision := range d.revisions {
		called := locationsCalled(revision, definition.CloudBuild)
		for _, location := range called {
			locations = append(locations, cmp.Or(location, data.GlobalLocation))
		}
		pipeline, _ := d.Policy.Pipeline(revision.Name)
		inPolicy := slices.ContainsFunc(pipeline.Stages, func(stage policy.Stage) bool { return stage.CloudBuild })
		if inPolicy && len(called) == 0 {
			locations = append(locations, data.GlobalLocation)
		}
	}
	slices.Sort(locations)
	return slices.Compact(locations)
}
