package data

import (
	"cmp"
	"errors"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"headroom/data/definition"
)

// Revision is one version of a workflow, with its source.
type Revision struct {
	WorkflowRef
	ID string
	// NamedProject is the id in its resource name. It is empty if that has the number.
	NamedProject string
	// ServiceAccount is an email, or a resource name that ends in one.
	ServiceAccount string
	Env            map[string]string
	Source         string
	// Deployed is zero where it is not known.
	Deployed time.Time
	// Definition is set by Parsed. Where it is nil, Err says why the source
	// could not be fetched or read.
	Definition *definition.Definition
	Err        error

	Calls   []SourceCall
	regions []string
}

// SourceCall is a long call, with what holds of it in every run.
type SourceCall struct {
	*definition.Call
	Work definition.Work
	// fixed is set if no run's argument can change the work.
	fixed   bool
	Stamped bool
	// LoopWait is how long a loop polls for the work, unless it varies with the argument.
	LoopWait       time.Duration
	LoopWaitVaries bool
}

// Parsed returns the revision with its source read. That can take a tenth of a
// second, so a caller may do it away from the store's goroutine.
func (r Revision) Parsed(providers []*Provider) *Revision {
	switch {
	case r.Definition != nil || r.Err != nil:
		return &r
	case strings.TrimSpace(r.Source) == "":
		r.Err = errors.New("no source was given")
		return &r
	}
	r.Definition, r.Err = definition.Parse(r.Name, []byte(r.Source), providers)
	if r.Err != nil {
		return &r
	}
	for _, call := range r.Definition.Calls() {
		work := call.Resolve(r.Context(nil))
		pollWait, varies := call.PollWait(r.Context(nil))
		r.Calls = append(r.Calls, SourceCall{
			LoopWait: pollWait, LoopWaitVaries: varies,
			Call:    call,
			Work:    work,
			fixed:   isDecided(call, work),
			Stamped: call.Stamped(r.Context(NewRun(Execution{ID: anyRunID}))) == definition.Yes,
		})
	}
	r.regions = r.findRegions()
	return &r
}

const anyRunID = "00000000-0000-4000-8000-000000000000"

func isDecided(call *definition.Call, work definition.Work) bool {
	timeoutKnown := work.Placement == definition.NotStated || work.Timeout > 0
	nameMatters := call.Provider.HasResources() && !call.Provider.Has(definition.RunsBuilds)
	nameKnown := !nameMatters || work.Name != "" && work.Location != "" && !hasUnknownLevel(work.Scope)
	return timeoutKnown && nameKnown && work.Wait > 0
}

// ProjectID is the id of the project that the workflow runs in, if that is known.
func (r *Revision) ProjectID() string { return cmp.Or(r.NamedProject, r.Project) }

// Context is what the source's expressions can know of a run. With a nil run,
// it is what holds in every run.
func (r *Revision) Context(run *Run) definition.Run {
	context := definition.Run{
		Project: r.ProjectID(), Location: r.Location, Workflow: r.Name, Revision: r.ID, Env: r.Env, EnvKnown: true,
	}
	if run != nil {
		context.ID = run.ID
	}
	if run != nil && run.HasArgument && Argument(run.Argument).Valid() { // Logging may have cut it
		context.Argument = cmp.Or(run.Argument, "null")
	}
	return context
}

// CallsIn returns the long calls as one run makes them. It may be nil.
func (r *Revision) CallsIn(run *Run) []SourceCall {
	if r == nil {
		return nil
	}
	if !slices.ContainsFunc(r.Calls, func(c SourceCall) bool { return !c.fixed }) {
		return r.Calls
	}
	calls, context := slices.Clone(r.Calls), r.Context(run)
	for i := range calls {
		if !calls[i].fixed {
			calls[i].Work = calls[i].Resolve(context)
		}
	}
	return calls
}

// Readable reports whether the source was read and parsed. The revision may be nil.
func (r *Revision) Readable() bool { return r != nil && r.Definition != nil }

// Creator is the email that its resources name as their creator, if known.
func (r *Revision) Creator() string {
	if r == nil || !strings.Contains(r.ServiceAccount, "@") {
		return ""
	}
	return path.Base(r.ServiceAccount)
}

// OtherProjectOf returns the project of some work, unless that may be the workflow's own.
func (r *Revision) OtherProjectOf(work definition.Work) string {
	if ProjectsDiffer(work.Project, r.ProjectID()) {
		return work.Project
	}
	return ""
}

// ProjectsDiffer is false if either is a number, which cannot be compared with an id.
func ProjectsDiffer(a, b string) bool {
	isID := func(project string) bool { return strings.Trim(project, "0123456789") != "" }
	return isID(a) && isID(b) && a != b
}

// Revisions holds each workflow's revisions, in the order of their ids. A
// snapshot shares it, so it is copied to be changed.
type Revisions map[WorkflowRef][]*Revision

// Find returns one revision of a workflow, or nil.
func (all Revisions) Find(ref WorkflowRef, id string) *Revision {
	for _, revision := range all[ref] {
		if revision.ID == id {
			return revision
		}
	}
	return nil
}

// Of returns a run's own revision. One with no id stands for any.
func (all Revisions) Of(run *Run) *Revision {
	if len(all) == 0 {
		return nil
	}
	return cmp.Or(all.Find(run.Ref(), run.Revision), all.Find(run.Ref(), ""))
}

// Revision returns one revision of a workflow, or nil if it has not been read.
func (s *Snapshot) Revision(ref WorkflowRef, id string) *Revision {
	return s.Revisions.Find(ref.In(s.Project), id)
}

// LatestRevision returns the newest revision that was read of a workflow, or nil.
func (s *Snapshot) LatestRevision(ref WorkflowRef) *Revision {
	if list := s.Revisions[ref.In(s.Project)]; len(list) > 0 {
		return list[len(list)-1]
	}
	return nil
}

// LatestRevisions returns the newest revision that was read of each workflow,
// in the order of their names.
func (s *Snapshot) LatestRevisions() []*Revision {
	var latest []*Revision
	for list := range maps.Values(s.Revisions) {
		latest = append(latest, list[len(list)-1])
	}
	slices.SortFunc(latest, func(a, b *Revision) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Location, b.Location))
	})
	return latest
}

// JobNames lists the names that the revision's jobs have in every run, and whether a run can give others.
func (r *Revision) JobNames() (names []string, mayBeOthers bool) {
	for _, c := range r.Calls {
		names = append(names, c.JobName(c.Work))
		mayBeOthers = mayBeOthers || c.Work.Name == "" && c.Provider.Has(definition.NamesJobs)
	}
	return names, mayBeOthers || !r.Readable()
}

// regionName is how Google names a region, as in us-east1.
var regionName = regexp.MustCompile(`\b(?:africa|asia|australia|europe|me|northamerica|southamerica|us)-` +
	`(?:central|(?:north|south)?(?:east|west)|north|south)\d{1,2}\b`)

// NamedRegions lists those that the source or its variables name. A call that
// chooses its region as it runs, as on a failover, most likely chooses one of them.
func (r *Revision) NamedRegions() []string {
	if r == nil {
		return nil
	}
	return r.regions
}

func (r *Revision) findRegions() []string {
	regions := regionName.FindAllString(r.Source, -1)
	for _, value := range r.Env {
		regions = append(regions, regionName.FindAllString(value, -1)...)
	}
	slices.Sort(regions)
	return slices.Clip(slices.Compact(regions))
}

// MayStartUnreadWork reports whether a workflow may start work on a service that Headroom does not read.
func (r *Revision) MayStartUnreadWork() bool {
	return slices.ContainsFunc(r.Calls, func(c SourceCall) bool {
		isRequest := c.OnlyReads || c.Brief && c.Provider == definition.HTTP || c.Provider == definition.Callback
		return c.OnlyAwaits() || !c.Provider.HasResources() && (!isRequest || c.IsPolled())
	})
}

func hasUnknownLevel(scope string) bool {
	return scope != "" && slices.Contains(strings.Split(scope, "/"), "")
}
