package record

import (
	"cmp"

	"headroom/alerts"
	"headroom/data"
	"headroom/ui/internal/present"
)

// Run is a row of runs.
type Run struct {
	ID         string   `json:"execution_id"`
	Workflow   *string  `json:"workflow"`
	Location   *string  `json:"location"`
	Scene      *string  `json:"scene_id"`
	State      string   `json:"state"`
	Outcome    string   `json:"outcome"`
	Start      *string  `json:"start_time"`
	Elapsed    *float64 `json:"elapsed_seconds"`
	Ratio      *float64 `json:"usage_ratio"`
	Level      string   `json:"level"`
	RetryOf    *string  `json:"retry_of"`
	MendedBy   *string  `json:"mended_by"`
	Unverified bool     `json:"unverified"`
}

// NewRun judges a run at the look's time.
func NewRun(look *present.Look, run *data.Run) Run {
	judgement := alerts.Judge(look.Policy, alerts.Row{Run: run}, look.Now)
	elapsed, known := run.Elapsed(look.Now)
	return Run{
		ID:         run.ID,
		Workflow:   orNull(run.Workflow),
		Location:   orNull(run.Location),
		Scene:      orNull(run.Scene),
		State:      string(run.State),
		Outcome:    run.Outcome.String(),
		Start:      instant(run.Start),
		Elapsed:    ifKnown(elapsed.Seconds(), known),
		Ratio:      ifKnown(judgement.Ratio, judgement.Known),
		Level:      judgement.Level.String(),
		RetryOf:    orNull(run.RetryOf),
		MendedBy:   runID(look.MendedBy(run, nil)),
		Unverified: run.Unverified,
	}
}

// Job is a row of jobs.
type Job struct {
	ID            *string  `json:"execution_id"`
	Workflow      *string  `json:"workflow"`
	Job           string   `json:"job"`
	Stage         string   `json:"stage"`
	Scene         *string  `json:"scene_id"`
	State         string   `json:"state"`
	Start         *string  `json:"start_time"`
	Elapsed       float64  `json:"elapsed_seconds"`
	Timeout       float64  `json:"timeout_seconds"`
	Source        string   `json:"timeout_source"`
	PolicyTimeout *float64 `json:"policy_timeout_seconds"`
	Ratio         float64  `json:"usage_ratio"`
	Level         string   `json:"level"`
	Wait          float64  `json:"wait_seconds"`
	Unconfirmed   bool     `json:"unconfirmed"`
}

// NewJob judges a row's job at the look's time.
func NewJob(look *present.Look, row alerts.Row) Job {
	job := row.Job
	usage := alerts.JobUsage(look.Policy, job, look.Now)
	return Job{
		ID:            runID(row.Run),
		Workflow:      orNull(row.Run.Workflow),
		Job:           job.Name,
		Stage:         job.Stage,
		Scene:         orNull(job.Scene),
		State:         job.State.String(),
		Start:         instant(job.Start),
		Elapsed:       usage.Elapsed.Seconds(),
		Timeout:       job.Timeout.Seconds(),
		Source:        job.Source.String(),
		PolicyTimeout: orNull(job.PolicyTimeout.Seconds()),
		Ratio:         usage.Ratio,
		Level:         usage.Level.String(),
		Wait:          job.Wait.Seconds(),
		Unconfirmed:   usage.Live && look.Unconfirmed(row.Run, look.Now),
	}
}

// Detail is the result of show.
type Detail struct {
	Run
	Step     *string `json:"step"`
	Revision *string `json:"revision"`
	Argument *string `json:"argument"`
	Result   *string `json:"result"`
	Error    *string `json:"error"`
	Category *string `json:"error_category"`
	Payload  *string `json:"error_payload"`
	Jobs     []Job   `json:"jobs"`
}

// NewDetail describes a run in full.
func NewDetail(look *present.Look, run *data.Run) Detail {
	failure := run.OwnFailure()
	if failure.Message == "" && run.Broken() {
		failure = run.Failure(nil)
	}
	detail := Detail{
		Run:      NewRun(look, run),
		Step:     orNull(run.Step),
		Revision: orNull(run.Revision),
		Argument: ifKnown(look.Mask(run.Argument), run.HasArgument),
		Result:   ifKnown(look.Mask(run.Result), run.HasResult),
		Error:    orNull(look.Mask(failure.Message)),
		Category: ifKnown(string(failure.Category), failure.Message != ""),
		Payload:  orNull(look.Mask(cmp.Or(run.ErrorPayload, run.ErrorContext))),
		Jobs:     []Job{},
	}
	for i := range run.Jobs {
		detail.Jobs = append(detail.Jobs, NewJob(look, alerts.Row{Run: run, Job: &run.Jobs[i]}))
	}
	return detail
}

// LogLine is a row of logs.
type LogLine struct {
	Time           *string `json:"time"`
	Severity       string  `json:"severity"`
	CloudExecution *string `json:"cloud_run_execution"`
	Message        string  `json:"message"`
}

// NewLogLine masks an entry, unless the look reveals secrets.
func NewLogLine(look *present.Look, e data.Entry) LogLine {
	return LogLine{
		Time:           instant(e.Time),
		Severity:       e.Severity,
		CloudExecution: orNull(e.CloudExecution),
		Message:        look.Mask(e.Text),
	}
}
