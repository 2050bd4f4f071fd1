package live

import (
	"cmp"
	"context"
	"slices"
	"time"

	"headroom/data"
	"headroom/data/definition"
	"headroom/data/match"
	"headroom/data/provider/childrun"
	"headroom/data/provider/registry"
)

// shortRun is how much of a target's time is taken as contested before its work is known.
const shortRun = 30 * time.Minute

// rivalry says when each workflow's runs could have started work that is asked about.
// Without those runs, their work would seem to be an asked run's, or nobody's.
type rivalry struct {
	*narrowLoad
	view data.View
	// callers spares the sources from being gone through for each run.
	callers map[callee][]data.WorkflowRef
	spans   map[data.WorkflowRef][]span
	// oldest is the earliest time that is contested.
	oldest time.Time
}

// callee is a provider's job, or anyJob.
type callee struct {
	provider *data.Provider
	name     string
}

// planRivals takes the runs that were under way when asked work was started, and the targets' children.
func (n *narrowLoad) planRivals(view data.View, asked []*data.Run) {
	r := &rivalry{narrowLoad: n, view: view, callers: map[callee][]data.WorkflowRef{}, spans: map[data.WorkflowRef][]span{}}
	var resources []*data.Resource
	n.updateNow(func(s *state) { resources = s.store.Resources() })
	if isClosed(n.stopped) || n.waves == 0 { // the sources are not read yet
		return
	}
	for _, resource := range resources {
		if n.concerns(resource) || !n.Running && resource.AtWork() && r.isWatched(resource) {
			r.contest(callee{resource.Provider, resource.Callee}, resource.Created)
		}
	}
	for _, run := range asked {
		// Every workflow is listed from then on.
		if !n.Running || run.Began().Before(n.from) {
			r.addWorkOf(run, resources)
		}
		r.addChildrenOf(run)
		if n.roles[run.ID] == relative && run.Parent != "" { // an action asks what a run's ancestors will do
			n.roles[run.Parent] = relative
		}
	}
	for ref, spans := range r.spans {
		r.planRunsDuring(ref, merged(spans))
	}
	for _, workflow := range view.Workflows {
		if !r.oldest.IsZero() {
			n.planRevisionsSince(view, workflow.WorkflowRef, r.oldest)
		}
	}
}

func (r *rivalry) isWatched(resource *data.Resource) bool {
	return slices.ContainsFunc(r.callersOf(callee{resource.Provider, resource.Callee}), func(ref data.WorkflowRef) bool {
		return r.watchesWorkOf(ref.Name)
	})
}

// callersOf lists the workflows of which some revision may start a job.
func (r *rivalry) callersOf(job callee) []data.WorkflowRef {
	if known, has := r.callers[job]; has {
		return known
	}
	isJob := func(c data.Callee) bool {
		return c.Provider == job.provider && (c.Name == anyJob || job.name == anyJob || c.Name == job.name)
	}
	var refs []data.WorkflowRef
	for _, workflow := range r.view.Workflows {
		revisions := r.view.Revisions[workflow.WorkflowRef]
		if len(revisions) == 0 || slices.ContainsFunc(revisions, func(revision *data.Revision) bool {
			return !revision.Readable() || slices.ContainsFunc(r.calleesOfRevision(revision), isJob)
		}) {
			refs = append(refs, workflow.WorkflowRef)
		}
	}
	r.callers[job] = refs
	return refs
}

func (n *narrowLoad) calleesOfRevision(revision *data.Revision) []data.Callee {
	if _, known := n.callees[revision]; !known {
		n.callees[revision] = withPolicysCallees(calleesOf(revision, nil), n.policy, revision.Name)
	}
	return n.callees[revision]
}

// contest adds the runs that can have started a job at a time.
func (r *rivalry) contest(job callee, at time.Time) {
	for _, ref := range r.callersOf(job) {
		r.add(ref, span{first: at, last: at})
	}
	r.oldest = earlier(r.oldest, at)
}

// add widens a span, since a rival's own rivals bear on what it can have started.
func (r *rivalry) add(ref data.WorkflowRef, s span) {
	first, last := s.first.Add(-r.pace.Overlap), s.last.Add(r.pace.Overlap)
	r.spans[ref] = append(r.spans[ref], span{first: latest(first, r.cutoff), last: latest(last, r.cutoff)})
}

func (r *rivalry) addWorkOf(run *data.Run, resources []*data.Resource) {
	if child, possible := childrun.Of(new(run.Execution())); possible && len(r.callersOf(callee{childrun.Provider, run.Workflow})) > 0 {
		r.contest(callee{childrun.Provider, run.Workflow}, child.Created)
		r.add(run.Ref(), span{first: child.Created, last: child.Created})
	}
	for i := range run.Jobs {
		job := &run.Jobs[i]
		if job.Resource != nil {
			r.contest(callee{job.Resource.Provider, job.Resource.Callee}, job.Resource.Created)
		} else if job.MayBeCloudJob() {
			r.contest(callee{registry.Logged, job.Name}, job.Start)
		}
	}
	for i := range run.Calls {
		c := &run.Calls[i]
		if !c.HasResource() {
			continue
		}
		job := callee{provider: c.Provider}
		if c.Provider.Has(definition.NamesJobs) {
			job.name = c.Callee
		}
		r.contest(job, c.From)
		if !c.Timed && r.isTarget(run) { // its work is not listed yet, and to wait for that would cost a round trip
			for _, ref := range r.callersOf(job) {
				r.add(ref, span{first: c.From, last: earlier(c.Until, c.From.Add(shortRun))})
			}
		}
		if !run.Over() && r.isTarget(run) { // an action matches what has been started since the load
			for _, ref := range r.callersOf(job) {
				r.planWorker(ref)
			}
		}
		if c.Timed && !c.Repeats && c.LastAttempt.Equal(c.FirstAttempt) && !r.isTarget(run) {
			continue
		}
		for _, resource := range resources {
			if resource.Provider == c.Provider && (!c.Timed || c.Repeats || resource.AtWork()) && match.MayClaim(c, resource) {
				r.contest(job, resource.Created)
			}
		}
	}
}

// addChildrenOf lists the runs that a run may have started. A target's children are asked about, since an action stops their work too.
func (r *rivalry) addChildrenOf(run *data.Run) {
	for i := range run.Calls {
		c := &run.Calls[i]
		if !c.Provider.Has(definition.StartsRuns) || !c.HasResource() {
			continue
		}
		for _, workflow := range r.view.Workflows {
			if c.Callee != anyJob && c.Callee != workflow.Name && !c.OnlyAwaits {
				continue
			}
			r.add(workflow.WorkflowRef, span{first: c.From, last: cmp.Or(c.Until, r.began)})
			for _, other := range r.pool.runsOf(workflow.WorkflowRef) {
				if child, possible := childrun.Of(new(other.Execution())); possible && r.roles[run.ID] == relative && match.MayClaim(c, &child) {
					r.take(other, relative)
				}
			}
		}
	}
	for i := range run.Jobs {
		if child := run.Jobs[i].Resource; child != nil && child.Provider == childrun.Provider {
			r.roles[child.Name] = relative
		}
	}
}

// merged joins the spans that meet, and puts them in order.
func merged(spans []span) (joined []span) {
	slices.SortFunc(spans, func(a, b span) int { return a.first.Compare(b.first) })
	for _, s := range spans {
		if last := len(joined) - 1; last >= 0 && !s.first.After(joined[last].last) {
			joined[last].last = latest(joined[last].last, s.last)
		} else {
			joined = append(joined, s)
		}
	}
	return joined
}

// planRunsDuring lists a workflow's runs of some spans, and takes those that the pool has.
func (n *narrowLoad) planRunsDuring(ref data.WorkflowRef, spans []span) {
	const mostListings = 8
	for _, run := range n.pool.runsOf(ref) {
		at, _ := slices.BinarySearchFunc(spans, run.Began(), func(s span, began time.Time) int { return s.last.Compare(began) })
		if at < len(spans) && (!run.Over() || !run.Latest().Before(spans[at].first)) && n.pool.isListed(run.ID) {
			n.take(run, rival)
		}
	}
	missing := slices.DeleteFunc(slices.Clone(spans), func(s span) bool {
		isWithin := func(listed span) bool { return !s.first.Before(listed.first) && !s.last.After(listed.last) }
		return n.hasWorker[ref] && n.pool.holds(ref, s.first) || slices.ContainsFunc(n.listedSpans[ref], isWithin)
	})
	if len(missing) > mostListings {
		n.planWorker(ref)
		n.planListing(ref, missing[0].first)
		return
	}
	for _, s := range missing {
		// The resources are not listed yet, and each comes a little after its call.
		s = span{first: s.first.Add(-n.pace.Overlap), last: s.last.Add(n.pace.Overlap)}
		n.listedSpans[ref] = merged(append(n.listedSpans[ref], s))
		n.reads = append(n.reads, func(ctx context.Context) {
			n.pool.list(ctx, ref, data.ExecutionQuery{UnderWay: true, EndedSince: s.first, StartedBy: s.last})
		})
	}
}
