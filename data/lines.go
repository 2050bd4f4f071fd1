package data

import (
	"cmp"
	"slices"

	"headroom/data/definition"
)

// Lines is a run's log, oldest first.
type Lines struct {
	Entries []Entry
	// Writers are the resources whose lines are included.
	Writers []Writer
	// Notes say what is left out, and why.
	Notes []string
	// Limit is how many of the newest entries are kept; zero keeps all.
	Limit int

	// lastDropped is the newest entry that went to keep within Limit.
	lastDropped *Entry
}

// Writer is a resource, as its log entries name it.
type Writer struct {
	Provider *Provider
	Name     string
	// Location is set only in a query, and only if another location can have the same name.
	Location string
}

// LinesOf returns an empty log for a run, which names the resources of its jobs. Logged is the
// provider of an execution that only a log entry or an error names. Unmatched are the jobs that
// may have lines of their own, but no known resource.
func LinesOf(run *Run, logged *Provider) (lines Lines, unmatched []*Job) {
	for i := range run.Jobs {
		switch job := &run.Jobs[i]; {
		case !job.HasLog():
		case job.OtherProject != "":
			lines.Notes = append(lines.Notes, job.Name+" runs in the project "+job.OtherProject+", so its lines are in that project's log")
		case job.Resource != nil:
			lines.Include(job.Resource.Writer())
		case job.CloudExecution != "":
			lines.Include((&Resource{Provider: logged, Location: run.Location, Name: job.CloudExecution}).Writer())
		default:
			unmatched = append(unmatched, job)
		}
	}
	lines.Notes = slices.Compact(lines.Notes)
	return lines, unmatched
}

// Writer returns the resource as its log entries name it. Its provider must have a log.
func (r *Resource) Writer() Writer {
	w := Writer{Provider: r.Provider, Name: r.Name}
	if r.Provider.Logs[0].ByUID {
		w.Name = r.UID
	}
	if r.Provider.Logs[0].ByLocation {
		w.Location = r.Location
	}
	return w
}

// Include names one more resource whose lines belong in the log, and reports whether it is new.
func (l *Lines) Include(w Writer) bool {
	isNew := !slices.Contains(l.Writers, w)
	if isNew {
		l.Writers = append(l.Writers, w)
	}
	return isNew
}

// Includes reports whether one of the log's resources wrote an entry.
func (l *Lines) Includes(e *Entry) bool {
	return slices.ContainsFunc(l.Writers, func(w Writer) bool {
		return w.Provider == e.Writer.Provider && w.Name == e.Writer.Name && !Differ(w.Location, e.Location)
	})
}

// CloudExecution is the name of the entry's writer, if that is an execution of a CloudJob.
func (e *Entry) CloudExecution() string {
	if e.Writer.Provider.Has(definition.DefinesJobs) {
		return e.Writer.Name
	}
	return ""
}

// HasLog reports whether the job's service may have a log of it.
func (j *Job) HasLog() bool { return j.Provider == nil || len(j.Provider.Logs) > 0 }

func compareLines(a, b Entry) int {
	return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.InsertID, b.InsertID), cmp.Compare(a.Text, b.Text))
}

// Add merges entries in, without duplicates, and returns those that were new.
// An entry that is older than what Limit has dropped counts as a duplicate.
func (l *Lines) Add(entries []Entry) (added []Entry) {
	for _, entry := range slices.SortedFunc(slices.Values(entries), compareLines) {
		at, held := slices.BinarySearchFunc(l.Entries, entry, compareLines)
		dropped := l.lastDropped != nil && compareLines(entry, *l.lastDropped) <= 0
		if !held && !dropped {
			l.Entries = slices.Insert(l.Entries, at, entry)
			added = append(added, entry)
		}
	}
	if extra := len(l.Entries) - l.Limit; l.Limit > 0 && extra > 0 {
		l.lastDropped = new(l.Entries[extra-1])
		l.Entries = l.Entries[extra:]
	}
	return added
}

// Severities are Logging's, in rising order.
func Severities() []string {
	return []string{"DEFAULT", "DEBUG", "INFO", "NOTICE", "WARNING", "ERROR", "CRITICAL", "ALERT", "EMERGENCY"}
}

// AtLeast reports whether the entry is as severe as the given severity.
func (e *Entry) AtLeast(severity string) bool {
	all := Severities()
	return max(slices.Index(all, e.Severity), 0) >= slices.Index(all, severity)
}

// MayHaveLines reports whether the job's work has begun, on a service whose log Headroom reads.
func (j *Job) MayHaveLines() bool {
	neverBegan := j.Queued || j.State == JobExhausted && j.Resource == nil
	return j.HasLog() && !neverBegan
}

// WithOnly returns a copy of the run that has just one of its jobs, for reading that job's lines.
func (r *Run) WithOnly(job *Job) *Run {
	narrowed := r.Clone()
	narrowed.Jobs = []Job{*job}
	return narrowed
}
