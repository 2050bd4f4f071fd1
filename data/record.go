package data

import (
	"cmp"
	"time"
)

// Action is a kind of thing that an operator does.
type Action string

// The actions.
const (
	ActionRetry       Action = "retry"
	ActionOverride    Action = "override"
	ActionSubmit      Action = "submit"
	ActionJobOverride Action = "job_override"
	ActionJobRevert   Action = "job_revert"
	// ActionInPlace raises the timeout of a job that is running.
	ActionInPlace  Action = "override_in_place"
	ActionCancel   Action = "cancel"
	ActionUnblock  Action = "unblock"
	ActionRollback Action = "rollback"
	ActionUndo     Action = "undo"
	ActionAck      Action = "ack"
	// ActionCallback answers a callback that a run awaits.
	ActionCallback Action = "callback"
	// ActionPause and ActionResume are about a schedule. Running one is an ActionSubmit.
	ActionPause  Action = "schedule_pause"
	ActionResume Action = "schedule_resume"
	// ActionWait is a promise that one process keeps: to launch a run when it is
	// ready or, with a Job, to restore that job's timeout.
	ActionWait Action = "wait"
)

// Status is how far an action got.
type Status string

// The statuses. Planned and Refused actions changed nothing and are not journalled.
const (
	StatusPlanned   Status = "planned"
	StatusRefused   Status = "refused"
	StatusIntent    Status = "intent"
	StatusUncertain Status = "uncertain"
	StatusFailed    Status = "failed"
	StatusLaunched  Status = "launched"
	StatusDone      Status = "done"
	// StatusWaiting is that of a wait until it is done, or has failed.
	StatusWaiting Status = "waiting"
)

// Open reports whether it is not known if the action took effect.
func (s Status) Open() bool { return s == StatusIntent || s == StatusUncertain }

// RecordVersion is the version of the journal's format.
const RecordVersion = 1

// JournalLog is the id of the Cloud Logging log that mirrors the journal.
const JournalLog = "headroom-journal"

// Record is one line of the journal. An action writes a whole record at each
// step, all with one ID. It never holds an argument.
type Record struct {
	Version int    `json:"v"`
	ID      string `json:"id"`
	// Batch is the id that the actions of one batch share.
	Batch string `json:"batch,omitempty"`
	// Step counts the records of one action.
	Step     int       `json:"step"`
	Time     time.Time `json:"time"`
	Who      string    `json:"who"`
	Action   Action    `json:"action"`
	Status   Status    `json:"status"`
	Project  string    `json:"project"`
	Location string    `json:"location,omitempty"`
	Workflow string    `json:"workflow,omitempty"`
	// Scene is the Work of the subject. The next two are set for a subject of a team's own.
	Scene        string `json:"scene_id,omitempty"`
	SubjectName  string `json:"subject_name,omitempty"`
	SubjectLabel string `json:"subject,omitempty"`
	Job          string `json:"job,omitempty"`
	// Schedule is the ID of the schedule acted on.
	Schedule string `json:"schedule,omitempty"`
	// Run is the run acted on, and Launched the one that the action started.
	Run      string `json:"run,omitempty"`
	Launched string `json:"launched,omitempty"`
	// ArgumentHash is the hash of the argument's bytes, and ValueHash that of its
	// canonical form. Earlier releases write and compare only the first.
	ArgumentHash string `json:"argument_sha256,omitempty"`
	ValueHash    string `json:"value_sha256,omitempty"`
	Change       string `json:"change,omitempty"`
	Reason       string `json:"reason,omitempty"`
	Forced       bool   `json:"forced,omitempty"`
	Result       string `json:"result,omitempty"`
	// Evidence is the size of the errors behind a Result that tells of the launched run's failure.
	Evidence int `json:"evidence_bytes,omitempty"`
	// Bucket and Marker let a move be undone: Marker is the .failed object
	// that the action wrote.
	Bucket string `json:"bucket,omitempty"`
	Marker string `json:"marker,omitempty"`
	// Alert, Level and Until describe an acknowledgement. Until also bounds a wait.
	Alert string    `json:"alert,omitempty"`
	Level string    `json:"level,omitempty"`
	Until time.Time `json:"until,omitzero"`
}

// CanBeUndone reports whether the action is of a kind that has an undo.
func (r Record) CanBeUndone() bool {
	return r.RaisesJob() || r.Action == ActionPause || r.Action == ActionUnblock || r.Action == ActionRollback
}

// RaisesJob reports whether the action overrode a Cloud Run job's timeout, perhaps for one launch.
func (r Record) RaisesJob() bool {
	return r.Action == ActionJobOverride || r.Action == ActionWait && r.Job != ""
}

// PausesOrResumes marks the records that matter for as long as their schedule stays so, whatever their age.
func (r Record) PausesOrResumes() bool { return r.Action == ActionPause || r.Action == ActionResume }

// MirroredRecord is a record as the journal's mirror holds it.
type MirroredRecord struct {
	Record
	// Received is when Logging received it, by Google's clock.
	Received time.Time
}

// Supersedes reports whether r is a later word than old on the same action.
// A known result is never replaced by a doubt.
func (r Record) Supersedes(old Record) bool {
	if r.Status.Open() != old.Status.Open() {
		return old.Status.Open()
	}
	return r.Step > old.Step || r.Step == old.Step && r.Result > old.Result
}

// NewestFirst orders records.
func NewestFirst(a, b Record) int { return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(a.ID, b.ID)) }
