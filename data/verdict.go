package data

import (
	"cmp"
	"time"

	"headroom/data/definition"
)

// Verdict is what one of Cloud Run's own log entries says of an execution. It has
// either Ended or FailedAttempt.
type Verdict struct {
	// Ended is the execution as its audit entry gives it. Unless Described is set,
	// only its name and its end are known.
	Ended     *Resource
	Described bool
	// FailedAttempt says how one attempt at a task failed.
	FailedAttempt string
}

// logged is what Cloud Run's entries say of an execution, beside what was read of it.
type logged struct {
	read, audited *Resource
	described     bool
	lastFailure   string
	failedAt      time.Time
}

func (s *Store) addVerdict(e *Entry) {
	key := resourceKey{provider: definition.CloudRun, location: e.Location, name: e.CloudExecution}
	l := s.work.logged[key]
	if l == nil {
		l = &logged{read: s.work.of(key.provider).resources.get(key)}
		s.work.logged[key] = l
	}
	l.add(e.Verdict, e.Time)
	if r := l.resource(); r != nil {
		r.Location = e.Location
		s.setResource(r)
	}
}

func (l *logged) add(v *Verdict, at time.Time) {
	if v.Ended == nil {
		if cmp.Or(at.Compare(l.failedAt), cmp.Compare(v.FailedAttempt, l.lastFailure)) > 0 {
			l.lastFailure, l.failedAt = v.FailedAttempt, at
		}
		return
	}
	saysMore := l.audited == nil || v.Described && !l.described || v.Described == l.described && v.Ended.supersedes(l.audited)
	if saysMore {
		l.audited, l.described = v.Ended, v.Described
	}
}

// resource is the execution as read, with the end that its entries give it. It is
// nil while only failed attempts are known.
func (l *logged) resource() *Resource {
	base := cmp.Or(l.read, l.audited)
	if base == nil {
		return nil
	}
	r := *base
	if !r.State.Ended() && l.audited != nil {
		r.State, r.Ended, r.Message = l.audited.State, l.audited.Ended, l.audited.Message
	}
	r.LastFailure = cmp.Or(r.LastFailure, l.lastFailure)
	if r.State == ResourceFailed && ParseFailure(r.Message).Vague && ParseFailure(r.LastFailure).TimedOut {
		r.State = ResourceTimedOut
	}
	return &r
}
