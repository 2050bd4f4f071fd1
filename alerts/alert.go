package alerts

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"headroom/data"
	"headroom/policy"
)

// Kind is what an alert is about.
type Kind string

// The kinds. Incident is one of Cloud Monitoring's, listed beside Headroom's own.
const (
	TimeoutUsage   Kind = "timeout_usage"
	TimedOut       Kind = "timed_out"
	SoftTimeout    Kind = "soft_timeout"
	RetryStreak    Kind = "retry_streak"
	RunFailed      Kind = "run_failed"
	RetryExhausted Kind = "retry_exhausted"
	RetrySpike     Kind = "retry_spike"
	Incident       Kind = "incident"
)

// Alert is derived from timestamps and a given time, so it opens and closes by
// itself, and has the same id on every console.
type Alert struct {
	ID    string
	Kind  Kind
	Level policy.Level
	// Row is what it is about; its Run is nil for a spike or an incident.
	Row
	Workflow, JobName string
	// Since is when it opened, and Escalated when it reached its level.
	Since, Escalated time.Time
	Message          string
	// Unconfirmed marks a job that may in truth have ended.
	Unconfirmed bool
	// Ack is the acknowledgement in force, or nil.
	Ack *data.Record

	// until is when an alert about finished work closes.
	until time.Time
}

func alertID(kind Kind, subject string) string {
	sum := sha256.Sum256([]byte(subject))
	return fmt.Sprintf("%s-%x", kind, sum[:5])
}

func worstFirst(a, b *Alert) int {
	return cmp.Or(cmp.Compare(b.Level, a.Level), b.Since.Compare(a.Since), cmp.Compare(a.ID, b.ID))
}

// Open lists the alerts that are open at a time: those about work in progress
// first, then those about finished work, then Cloud Monitoring's.
func (d *Digest) Open(view data.View, records []data.Record, now time.Time) []*Alert {
	var open []*Alert
	for _, run := range d.snapshot.Ticking {
		from := len(open)
		open = appendAlerts(open, d.snapshot, run, now)
		for _, alert := range open[from:] {
			alert.Unconfirmed = alert.Job != nil && alert.Job.State == data.JobRunning && view.Unconfirmed(run, now)
		}
	}
	if spike := d.spike(now); spike != nil {
		open = append(open, spike)
	}
	slices.SortFunc(open, worstFirst)
	open = slices.Grow(open, len(d.settled)+len(view.Incidents))
	for _, alert := range d.settled {
		if now.Before(alert.until) {
			open = append(open, alert)
		}
	}
	for _, incident := range view.Incidents {
		alert := &Alert{
			ID: alertID(Incident, incident.ID), Kind: Incident, Level: policy.Warning, Workflow: incident.Workflow, JobName: incident.Job,
			Since: incident.Opened, Escalated: incident.Opened, Message: "Cloud Monitoring: " + incident.Policy,
		}
		if incident.Severity == "CRITICAL" {
			alert.Level = policy.Critical
		}
		open = append(open, alert)
	}
	acknowledge(open, records, now)
	return open
}

// acknowledge applies each acknowledgement until it lapses or its alert escalates.
func acknowledge(open []*Alert, records []data.Record, now time.Time) {
	for i := len(records) - 1; i >= 0; i-- {
		record := &records[i]
		if record.Action != data.ActionAck || record.Status != data.StatusDone || !now.Before(record.Until) {
			continue
		}
		for j, alert := range open {
			if alert.ID == record.Alert && (alert.Level == policy.Warning || record.Level == alert.Level.String()) {
				open[j] = new(*alert) // the digest's own must not change
				open[j].Ack = record
			}
		}
	}
}

// spike is open while more than the policy's count of exhaustions, not yet
// mended, lie within its window.
func (d *Digest) spike(now time.Time) *Alert {
	rules := d.snapshot.Policy.Alerts
	last, _ := slices.BinarySearchFunc(d.exhaustions, now.Add(1), func(e exhaustion, at time.Time) int { return e.at.Compare(at) })
	count := 0
	for i := last - 1; i >= 0 && now.Sub(d.exhaustions[i].at) < rules.SpikeWindow; i-- {
		if !d.exhaustions[i].mended {
			count++
		}
	}
	if count <= rules.SpikeCount {
		return nil
	}
	// It keeps its id for as long as it has been open without a break.
	first := last - 1
	for first > rules.SpikeCount && d.exhaustions[first].at.Sub(d.exhaustions[first-1-rules.SpikeCount].at) < rules.SpikeWindow {
		first--
	}
	since := d.exhaustions[first].at
	return &Alert{
		ID: alertID(RetrySpike, since.UTC().Format(time.RFC3339)), Kind: RetrySpike, Level: policy.Critical, Since: since, Escalated: since,
		Message: fmt.Sprintf("%d launches gave up in the last %s", count, policy.FormatDuration(rules.SpikeWindow)),
	}
}

// Find resolves an alert's id, or a unique prefix of it or of its run's id.
func Find(open []*Alert, reference string) (*Alert, error) {
	var ids []string
	var found *Alert
	for _, alert := range open {
		if reference != "" && (strings.HasPrefix(alert.ID, reference) || alert.Run != nil && strings.HasPrefix(alert.Run.ID, reference)) {
			found, ids = alert, append(ids, alert.ID)
		}
	}
	switch len(ids) {
	case 0:
		return nil, fmt.Errorf("no open alert matches %q: `headroom alerts` lists them", reference)
	case 1:
		return found, nil
	}
	return nil, fmt.Errorf("%q matches %d alerts, such as %s and %s", reference, len(ids), ids[0], ids[1])
}

// Bell decides which alerts deserve to wake someone.
type Bell struct {
	// From is when watching began; what was critical before is history.
	From time.Time
	rung map[string]time.Time
}

// Ring returns the alerts that have newly become critical, each only once.
// The exhaustions of a spike ring as the spike.
func (b *Bell) Ring(open []*Alert, now time.Time) (fresh []*Alert) {
	const remembered = 24 * time.Hour
	if b.rung == nil {
		b.rung = map[string]time.Time{}
	}
	spike := slices.ContainsFunc(open, func(a *Alert) bool { return a.Kind == RetrySpike })
	for _, alert := range open {
		if alert.Level != policy.Critical || alert.Unconfirmed || !alert.Escalated.After(b.From) {
			continue
		}
		if b.rung[alert.ID].IsZero() && alert.Ack == nil && (!spike || alert.Kind != RetryExhausted) {
			fresh = append(fresh, alert)
		}
		b.rung[alert.ID] = now
	}
	for id, seen := range b.rung {
		if now.Sub(seen) > remembered {
			delete(b.rung, id)
		}
	}
	return fresh
}
