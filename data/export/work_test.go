package export_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"

	"headroom/data"
	"headroom/data/export"
	"headroom/testdata/fixture"
	"headroom/testdata/harness"
)

// unloggedLists gives the key under which a REST reply holds each file's records.
var unloggedLists = map[string]string{
	"workflows.json": "workflows", "executions.json": "executions", "steps.json": "stepEntries",
	"run-jobs.json": "jobs", "run-executions.json": "executions", "builds.json": "builds",
}

func unloggedRecords(t *testing.T, file string) (records []string) {
	for _, item := range gjson.ParseBytes(harness.UnloggedFile(t, "export/"+file)).Array() {
		records = append(records, item.Get("@ugly").Raw)
	}
	return records
}

func unlogged(t *testing.T, files ...string) (text string) {
	for _, file := range files {
		text += string(harness.UnloggedFile(t, "export/"+file))
	}
	return text
}

func wholeUnlogged(t *testing.T) (text string) {
	for file := range unloggedLists {
		text += unlogged(t, file)
	}
	return text
}

func mustRead(t *testing.T, text string, options export.Options) *export.Archive {
	t.Helper()
	archive, err := read(t, text, options)
	fixture.Must(t, err)
	return archive
}

func jobsByResource(archive *export.Archive) map[string]data.Job {
	jobs := map[string]data.Job{}
	for run := range archive.View().All() {
		for _, job := range run.Jobs {
			name := run.ID
			if job.Resource != nil {
				name = job.Resource.Name
			}
			jobs[name] = job
		}
	}
	return jobs
}

func TestEveryFormOfTheWorkGivesTheSameJobs(t *testing.T) {
	options := export.Options{At: harness.UnloggedTime}
	want := jobsByResource(mustRead(t, wholeUnlogged(t), options))
	fixture.Equal(t, "jobs", len(want), 14)
	for name, form := range map[string]func(list string, records []string) string{
		"bare": func(_ string, records []string) string { return strings.Join(records, "\n") },
		"YAML": func(_ string, records []string) string { return asYAML(t, records) },
		"replies": func(list string, records []string) string {
			return fmt.Sprintf(`{%q:[%s],"totalSize":1,"unreachable":[]}`, list, strings.Join(records, ","))
		},
		"replies in YAML": func(list string, records []string) string {
			return asYAML(t, []string{fmt.Sprintf(`{%q:[%s],"totalSize":1}`, list, strings.Join(records, ","))})
		},
		"lists of items": func(_ string, records []string) string {
			return fmt.Sprintf(`{"kind":"List","items":[%s],"metadata":{}}`, strings.Join(records, ","))
		},
	} {
		text := ""
		for file, list := range unloggedLists {
			text += form(list, unloggedRecords(t, file)) + "\n"
		}
		archive := mustRead(t, text, options)
		fixture.Equal(t, name+": warnings", strings.Join(archive.Warnings, "; "), "")
		got := jobsByResource(archive)
		fixture.Equal(t, name+": jobs", len(got), len(want))
		for resource := range want {
			job, other := fixture.Flat(want[resource]), fixture.Flat(got[resource])
			job.Resource, other.Resource = nil, nil
			fixture.Equal(t, name+": the job of "+resource, other, job)
		}
	}
}

// gcloudJob is a job, an execution and a task, as gcloud prints them.
const gcloudJob = `---
apiVersion: run.googleapis.com/v1
kind: Job
metadata:
  name: render
  labels:
    cloud.googleapis.com/location: europe-west1
    run.googleapis.com/lastUpdatedTime: '2026-03-01T00:00:00Z'
spec:
  template:
    spec:
      template:
        spec: {maxRetries: 1, timeoutSeconds: '900'}
---
apiVersion: run.googleapis.com/v1
kind: Execution
metadata:
  name: render-k4x9q
  creationTimestamp: '2026-03-10T02:00:00Z'
  annotations:
    run.googleapis.com/creator: scheduler@example.iam.gserviceaccount.com
  labels:
    cloud.googleapis.com/location: europe-west1
    run.googleapis.com/job: render
    run.googleapis.com/jobUid: 11111111-1111-4111-8111-111111111111
spec:
  parallelism: 2
  taskCount: 4
  template:
    spec:
      containers:
      - args: [--run=22222222-2222-4222-8222-222222222222]
        env:
        - {name: SCENE_ID, value: loft_002}
      timeoutSeconds: '600'
status:
  conditions:
  - {type: Completed, status: Unknown}
  retriedCount: 1
  startTime: '2026-03-10T02:00:05Z'
---
apiVersion: run.googleapis.com/v1
kind: Task
metadata:
  name: render-k4x9q-task0
  labels:
    cloud.googleapis.com/location: europe-west1
    run.googleapis.com/execution: render-k4x9q
status:
  lastAttemptResult:
    status: {code: 4, message: The configured timeout was reached.}
`

func TestCloudRunAsGcloudPrintsIt(t *testing.T) {
	archive := mustRead(t, gcloudJob, export.Options{})
	job, _ := archive.View().CloudJob("europe-west1", "render")
	fixture.Equal(t, "the job's limit", job.TaskLimit, data.TaskLimit{Timeout: 15 * time.Minute, Retries: 1})
	r := jobsByResource(archive)["render-k4x9q"].Resource
	started := time.Date(2026, 3, 10, 2, 0, 5, 0, time.UTC)
	fixture.Equal(t, "the execution's limit", r.TaskLimit, data.TaskLimit{Timeout: 10 * time.Minute, Retries: 3})
	fixture.Equal(t, "its scene", r.Scene, "loft_002")
	fixture.Equal(t, "its progress", r.Progress, data.Progress{
		State: data.ResourceRunning, Started: started, Tasks: 4, Parallelism: 2,
		Creator: "scheduler@example.iam.gserviceaccount.com", Stamps: "22222222-2222-4222-8222-222222222222",
		Retried: 1, LastFailure: "The configured timeout was reached.",
	})
	fixture.Equal(t, "the default time", archive.Now(), started)
	fixture.Equal(t, "the note on jobs", archive.View().Health[data.Logging].Note, "")
}

const cloudExecutionStart = `{"name":"projects/p/locations/l/jobs/j/executions/j-aaaaa",` +
	`"createTime":"2026-03-10T02:00:00Z"`

func TestACloudRunExecutionsStateIsItsCompletedConditions(t *testing.T) {
	const settled = `,"lastTransitionTime":"2026-03-10T02:01:00Z"`
	for condition, want := range map[string]data.ResourceState{
		`"state":"CONDITION_PENDING"`:                                          data.ResourceQueued,
		`"state":"CONDITION_SUCCEEDED"`:                                        data.ResourceSucceeded,
		`"state":"CONDITION_FAILED","message":"exit code 1"`:                   data.ResourceFailed,
		`"state":"CONDITION_FAILED","executionReason":"CANCELLED"`:             data.ResourceCancelled,
		`"status":"False","message":"The configured\u00a0timeout was reached"`: data.ResourceTimedOut,
		`"status":"False","message":"The configured timeout was reached"`:      data.ResourceTimedOut,
	} {
		text := cloudExecutionStart + `,"conditions":[{"type":"Completed",` + condition + settled + `}]}`
		r := jobsByResource(mustRead(t, text, export.Options{}))["j-aaaaa"].Resource
		fixture.Equal(t, "the state with "+condition, r.State, want)
		fixture.Equal(t, "it has an end with "+condition, !r.Ended.IsZero(), want.Ended())
	}
}

func TestDamagedWorkIsSkippedWithItsCause(t *testing.T) {
	const step = `{"name":"projects/p/locations/l/workflows/w/executions/e/stepEntries/1"`
	const build = `{"name":"projects/p/locations/global/builds/b","createTime":"2026-03-10T02:00:00Z"`
	for record, cause := range map[string]string{
		step + `,"state":"STATE_FAILED"}`:                                  "without a createTime",
		step + `,"createTime":"2026-03-10T02:00:00Z","state":"STATE_FAI"}`: "not the state of a step entry",
		build + `,"status":"WORK"}`:                                        "not the status of a build",
		build + `,"status":"WORKING","timeout":"20 minutes"}`:              "not a number of seconds",
		cloudExecutionStart + `,"template":{"maxRetries":-1}}`:             "not a whole number",
		`{"name":"projects/p/locations/l/jobs/j","flavour":"plain"}`:       "not a log entry",
		`{"workflows":[],"unreachable":["europe-west1"]}`:                  "could not reach europe-west1",
	} {
		archive := mustRead(t, entry("a")+"\n"+record, export.Options{})
		fixture.Equal(t, "warnings for "+record, len(archive.Warnings), 1)
		fixture.Contains(t, "the gaps", fmt.Sprint(archive.View().Omissions(archive.Now())), cause)
	}
}

func TestTheNoteOnMissingJobsSaysWhatTheFilesLack(t *testing.T) {
	oneSource := unloggedRecords(t, "workflows.json")[0]
	for text, want := range map[string]string{
		unlogged(t, "executions.json"):                   "and no workflow source",
		unlogged(t, "executions.json") + oneSource:       "lack the revision of",
		unlogged(t, "executions.json", "workflows.json"): "step entry or record of the work itself",
	} {
		fixture.Contains(t, "the note", mustRead(t, text, export.Options{}).View().Health[data.Logging].Note, want)
	}
	fixture.Equal(t, "the note of the whole case", mustRead(t, wholeUnlogged(t), export.Options{}).View().Health[data.Logging].Note, "")
}

func TestMissingPagesAreToldOfForEachKindOfRecord(t *testing.T) {
	text := `{"entries":[` + entry("a") + `]}{"jobs":[],"nextPageToken":"t"}`
	fixture.Contains(t, "the note", mustRead(t, text, export.Options{}).View().Health[data.Executions].Note, "Every REST reply of jobs")
}

func TestAtTakesWorkBackToo(t *testing.T) {
	at := time.Date(2026, 3, 10, 0, 45, 0, 0, time.UTC)
	jobs := jobsByResource(mustRead(t, wholeUnlogged(t), export.Options{At: at}))
	job, listed := jobs["thumbnails-worker-4dkd5"]
	fixture.Equal(t, "a job that ended later is listed", listed, true)
	fixture.Equal(t, "its state", job.State, data.JobRunning)
	_, listed = jobs["backup-69v9b"]
	fixture.Equal(t, "a later job is listed", listed, false)
}

func TestALocationKeepsTheWorkThatItsRunsStartElsewhere(t *testing.T) {
	options := export.Options{At: harness.UnloggedTime, Locations: []string{"us-central1"}}
	jobs := jobsByResource(mustRead(t, wholeUnlogged(t)+cloudExecutionStart+"}", options))
	_, hasBuild := jobs["728a6fcf-303a-47b2-8f2d-f760ae9ca08b"]
	fixture.Equal(t, "a global build is listed", hasBuild, true)
	_, hasStranger := jobs["j-aaaaa"]
	fixture.Equal(t, "another region's job with no run is listed", hasStranger, false)
}

func TestALogHasItsBuildsLines(t *testing.T) {
	line := func(build string) string {
		return fmt.Sprintf(`{"timestamp":"2026-03-10T03:00:00Z","textPayload":"of %s",`+
			`"resource":{"type":"build","labels":{"build_id":%[1]q}}}`, build)
	}
	const build = "728a6fcf-303a-47b2-8f2d-f760ae9ca08b"
	archive := mustRead(t, wholeUnlogged(t)+line(build)+line("another"), export.Options{KeepLines: true})
	lines, err := archive.Logs(t.Context(), archive.View().Run("bb5d6b48-fc3b-46fa-b0d0-b19482450164"))
	fixture.Must(t, err)
	fixture.Equal(t, "lines", len(lines.Entries), 1)
	fixture.Equal(t, "its build", lines.Entries[0].Writer.Name, build)
}

func TestUTF16WithoutAMarkIsRefusedWithTheRemedy(t *testing.T) {
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		text, err := unicode.UTF16(order, unicode.IgnoreBOM).NewEncoder().String(entry("a"))
		fixture.Must(t, err)
		_, err = read(t, text, export.Options{})
		fixture.Contains(t, "the refusal", fmt.Sprint(err), "no byte order mark: save the file as UTF-8")
	}
}
