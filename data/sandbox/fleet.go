package sandbox

import (
	"cmp"
	_ "embed"
	"fmt"
	"strings"
	"time"

	"cloud.google.com/go/workflows/apiv1/workflowspb"
	"github.com/goccy/go-yaml"
)

//go:embed fleet.yaml
var fleetFile []byte

type fleet struct {
	Bucket    string              `yaml:"bucket"`
	Location  string              `yaml:"location"`
	Rooms     []string            `yaml:"rooms"`
	Templates map[string]template `yaml:"templates"`
	Namesake  namesake            `yaml:"namesake"`
	Workflows []*workflow         `yaml:"workflows"`
	Scenarios []scenario          `yaml:"scenarios"`
}

// namesake is a Cloud Run job in a second region that has the name of one in the first.
type namesake struct {
	Location string        `yaml:"location"`
	Job      string        `yaml:"job"`
	Scene    string        `yaml:"scene"`
	Timeout  time.Duration `yaml:"timeout"`
}

// template is a Cloud Run job's task template.
type template struct {
	Timeout time.Duration `yaml:"timeout"`
	Retries int32         `yaml:"retries"`
	GPU     bool          `yaml:"gpu"`
}

type workflow struct {
	Name        string  `yaml:"name"`
	PerDay      float64 `yaml:"per_day"`
	SkipsPerDay float64 `yaml:"skips_per_day"`
	Trigger     string  `yaml:"trigger"`
	Argument    string  `yaml:"argument"`
	// Override is top_level or by_job_id, where the workflow reads one.
	Override   string                   `yaml:"override"`
	Tiers      map[string]time.Duration `yaml:"tiers"`
	Lock       string                   `yaml:"lock"`
	Breaker    string                   `yaml:"breaker"`
	Done       string                   `yaml:"done"`
	DoneEarly  bool                     `yaml:"done_early"`
	ForceField string                   `yaml:"force_field"`
	// OnFailure is the result that hides a failed job; without it the run fails.
	OnFailure string  `yaml:"on_failure"`
	OnSuccess string  `yaml:"on_success"`
	OnSkip    string  `yaml:"on_skip"`
	Stages    []stage `yaml:"stages"`

	location string
	runs     []*run
	// revisions are in the order of their deployment.
	revisions []*workflowspb.Workflow
}

type stage struct {
	Job     string        `yaml:"job"`
	Step    string        `yaml:"step"`
	Timeout time.Duration `yaml:"timeout"`
	Typical time.Duration `yaml:"typical"`
	// Large is the typical time of a large scene, where that matters.
	Large                    time.Duration `yaml:"large"`
	Wait                     time.Duration `yaml:"wait"`
	WaitField                string        `yaml:"wait_field"`
	TimeoutField             string        `yaml:"timeout_field"`
	Outputs                  string        `yaml:"outputs"`
	Build                    bool          `yaml:"build"`
	PassesTimeout            bool          `yaml:"passes_timeout"`
	Optional                 bool          `yaml:"optional"`
	NoCompletion             bool          `yaml:"no_completion"`
	Unlogged                 bool          `yaml:"unlogged"`
	Maintenance              bool          `yaml:"maintenance"`
	Submits                  bool          `yaml:"submits"`
	NamesExecution           bool          `yaml:"names_execution"`
	CompletesAfterExhaustion bool          `yaml:"completes_after_exhaustion"`
}

// scenario is what happens to one stage of a run. The zero value is an ordinary run.
type scenario struct {
	Workflow     string        `yaml:"workflow"`
	Scene        string        `yaml:"scene"`
	Stage        int           `yaml:"stage"`
	Ago          time.Duration `yaml:"ago"`
	Takes        time.Duration `yaml:"takes"`
	Override     time.Duration `yaml:"override"`
	Queued       time.Duration `yaml:"queued"`
	StartError   int           `yaml:"start_error"`
	Fails        bool          `yaml:"fails"`
	Outlives     bool          `yaml:"outlives"`
	CancelAfter  time.Duration `yaml:"cancel_after"`
	RetriedAfter time.Duration `yaml:"retried_after"`
}

func loadFleet() (*fleet, error) {
	f := &fleet{}
	if err := yaml.UnmarshalWithOptions(fleetFile, f, yaml.Strict()); err != nil {
		return nil, fmt.Errorf("the sandbox's fleet: %w", err)
	}
	for _, w := range f.Workflows {
		w.location = f.Location
		w.Argument = cmp.Or(w.Argument, `{"data":{"bucket":"{bucket}","name":"scenes/{scene}/`+w.Trigger+`"}}`)
		w.OnSuccess = cmp.Or(w.OnSuccess, `{"status":"SUCCESS"}`)
		w.OnSkip = cmp.Or(w.OnSkip, `{"status":"SKIPPED","message":"Not a completion marker"}`)
		for i := range w.Stages {
			s := &w.Stages[i]
			s.Step = cmp.Or(s.Step, "run_"+strings.ReplaceAll(s.Job, "-", "_"))
		}
		w.deploy()
	}
	return f, nil
}

// source sketches the deployed workflow: enough to show which fields it reads.
// Those that ignore an override mention it in a comment, as real ones might.
func (w *workflow) source() string {
	var out strings.Builder
	out.WriteString("main:\n  params: [event]\n  steps:\n")
	out.WriteString("    - init:\n        assign:\n          - bucket: ${event.data.bucket}\n")
	read := func(field string) {
		if field != "" {
			fmt.Fprintf(&out, "          - value: '${map.get(event, %q)}'\n", field)
		}
	}
	read(w.ForceField)
	if w.Override != "" {
		read(overrideField)
	} else {
		out.WriteString("    # " + overrideField + " is not supported here\n")
	}
	for _, s := range w.Stages {
		read(s.WaitField)
		read(s.TimeoutField)
	}
	for _, s := range w.Stages {
		call := "googleapis.run.v2.projects.locations.jobs.run"
		if s.Build {
			call = "googleapis.cloudbuild.v1.projects.builds.create"
		}
		fmt.Fprintf(&out, "    - %s:\n        try:\n          call: %s\n          args: {name: %s}\n        retry: ${http.default_retry}\n", s.Step, call, s.Job)
	}
	return out.String()
}
