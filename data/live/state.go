package live

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"headroom/data"
	"headroom/data/internal/stall"
	"headroom/policy"
)

// A source is stale once it has missed this many of its rounds.
const missedRounds = 2.5

// state is what the owning goroutine holds.
type state struct {
	Options
	store *data.Store
	pace  policy.Refresh

	locations map[string]*part
	workflows map[data.WorkflowRef]*watched
	deployed  map[string][]data.Workflow
	// allDeployed joins deployed. Views share it, so it is replaced and never changed.
	allDeployed []data.Workflow

	logs data.Health
	// backfillErr is that of the window's list, and runEntriesErr that of a list by run.
	backfillErr, runEntriesErr error
	pollErr, entryErr          error
	// caughtUp is when the last whole list of arrivals began.
	caughtUp time.Time
	// entryErrAt is the time of the newest entry that was skipped.
	entryErrAt             time.Time
	tailMute               bool
	stalls                 map[*reader]stall.Stall
	cloudRun, monitoring   data.Health
	sources, steps, builds data.Health
	incidents              []data.Incident
	// calledJobs names the Cloud Run jobs that the sources call, and may hold anyJob.
	calledJobs map[string]bool
}

// part is the health of one location or one workflow.
type part struct {
	at    time.Time
	err   error
	tried bool
}

func newState(p *policy.Policy, options Options) *state {
	s := &state{
		Options: options, store: data.NewStore(p), pace: p.Refresh, stalls: map[*reader]stall.Stall{},
		locations:  map[string]*part{},
		workflows:  map[data.WorkflowRef]*watched{},
		deployed:   map[string][]data.Workflow{},
		logs:       data.Health{Loading: true},
		cloudRun:   data.Health{Loading: true},
		monitoring: data.Health{Loading: options.Alerts},
		sources:    data.Health{Loading: true},
		steps:      data.Health{Loading: true},
		calledJobs: map[string]bool{},
	}
	for _, location := range options.Locations {
		s.locations[location] = &part{}
	}
	return s
}

// lasts is how long a source that is read at an interval stays fresh.
func (s *state) lasts(interval time.Duration) time.Duration {
	if !s.Follow {
		return 0
	}
	return time.Duration(missedRounds * float64(interval))
}

// keepSince drops what is older than the window, and the error of a skipped entry with it.
func (s *state) keepSince(cutoff time.Time) {
	s.store.KeepSince(cutoff)
	if s.entryErrAt.Before(cutoff) {
		s.entryErr = nil
	}
}

func (s *state) view(skew time.Duration) *data.View {
	v := &data.View{
		Snapshot: s.store.Snapshot(),
		Runs:     s.runsHealth(), Logs: s.logs, CloudRun: s.cloudRun, Monitoring: s.monitoring,
		Workflows: s.allDeployed, Incidents: s.incidents, Window: s.Window, Skew: skew,
	}
	// One bad entry must not leave every job unconfirmed, and so silent, for good.
	v.Logs.Err = cmp.Or(s.backfillErr, s.runEntriesErr, s.pollErr)
	if s.Follow && s.entryErr != nil {
		v.Logs.Note = s.entryErr.Error()
	} else {
		v.Logs.Err = cmp.Or(v.Logs.Err, s.entryErr)
	}
	if s.tailMute {
		v.Logs.Note = "Cloud Logging's live tail has fallen silent, so entries are read every " +
			policy.FormatDuration(s.pace.Poll)
	}
	if until, dropped := s.store.DroppedWork(); dropped && v.CloudRun.Note == "" {
		v.CloudRun.Note = fmt.Sprintf("The window has more jobs than the %d of refresh.cloud_run_limit, "+
			"so those that ended before %s may be missing", s.pace.CloudRunLimit, until.UTC().Format(time.RFC3339))
	}
	v.Runs = s.withStalls(v.Runs, runsSource)
	v.Logs = s.withStalls(v.Logs, logsSource)
	v.CloudRun = s.withStalls(v.CloudRun, cloudRunSource)
	v.Monitoring = s.withStalls(v.Monitoring, monitoringSource)
	v.Sources = s.withStalls(s.sources, workflowSource)
	v.Steps = s.withStalls(s.steps, stepSource)
	v.Builds = s.withStalls(s.builds, buildSource)
	return v
}

func (s *state) setDeployed(location string, workflows []data.Workflow) {
	s.deployed[location], s.allDeployed = workflows, nil
	for _, location := range s.Locations {
		s.allDeployed = append(s.allDeployed, s.deployed[location]...)
	}
	s.allDeployed = slices.Clip(s.allDeployed)
}

func (s *state) runsHealth() data.Health {
	h := data.Health{Lasts: s.lasts(s.pace.Sweep)}
	var failed []string
	note := func(name string, p *part) {
		h.Loading = h.Loading || !p.tried
		if p.err != nil {
			h.Err = cmp.Or(h.Err, p.err)
		}
		if p.err != nil && name != data.EveryLocation {
			failed = append(failed, name)
		}
	}
	for _, location := range s.Locations {
		note(location, s.locations[location])
	}
	done := 0
	var attended time.Time
	var failing []data.WorkflowRef
	for ref, p := range s.workflows {
		if p.tried {
			done++
		}
		if p.err != nil {
			failing = append(failing, ref)
		}
		if !p.at.IsZero() {
			h.At = earlier(h.At, p.at)
			attended = earlier(attended, latest(p.at, p.passedOver))
		}
	}
	// A round in which a quiet workflow was passed over is not a missed one.
	h.Lasts += attended.Sub(h.At)
	slices.SortFunc(failing, func(a, b data.WorkflowRef) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Location, b.Location))
	})
	for _, ref := range failing {
		note(ref.Name, &s.workflows[ref].part)
	}
	h.Loading = h.Loading || done < len(s.workflows)
	h.Progress = fmt.Sprintf("%d/%d workflows", done, len(s.workflows))
	h.Err = blame(failed, h.Err)
	if h.Err == nil && !h.Loading && len(s.workflows) == 0 {
		where := locationName(strings.Join(s.Locations, ", "))
		h.Note = "No workflow is deployed in " + where + ": check --project and --location"
	}
	return h
}

// earlier takes a zero time for none.
func earlier(held, other time.Time) time.Time {
	if held.IsZero() || other.Before(held) {
		return other
	}
	return held
}

func locationName(location string) string {
	if location == data.EveryLocation {
		return "any location"
	}
	return location
}
