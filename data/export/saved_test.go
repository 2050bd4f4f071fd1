package export_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"headroom/data"
	"headroom/data/export"
	"headroom/testdata/fixture"
)

const (
	activeName  = "projects/1/locations/us-central1/workflows/greeter/executions/aaaa"
	failedName  = "projects/1/locations/us-central1/workflows/greeter/executions/bbbb"
	activeStart = "2026-03-10T02:15:00.250000Z"
	failedStart = "2026-03-10T02:00:00.250000Z"
	failedEnd   = "2026-03-10T02:01:00.250000Z"

	activeYAML = "name: " + activeName + "\nstartTime: '" + activeStart + "'\nstate: ACTIVE\n"
	failedYAML = "endTime: '" + failedEnd + "'\nname: " + failedName + "\nstartTime: '" + failedStart +
		"'\nstate: FAILED\n"
	listing = `[{"name":"` + activeName + `","state":"ACTIVE","startTime":"` + activeStart + `"},` + "\n" +
		`{"name":"` + failedName + `","state":"FAILED","startTime":"` + failedStart +
		`","endTime":"` + failedEnd + `"}]`

	banner  = "Waiting for execution [aaaa] to complete...\r⠶\r....done.     \n"
	prompt  = "me@cloudshell:~ (demo)$ gcloud workflows executions list greeter\n"
	notice  = "WARNING: This command is using service account impersonation.\n"
	updates = "\n\nUpdates are available for some Google Cloud CLI components.  To install them,\nplease run:\n" +
		"  $ gcloud components update\n\n"
)

// rows prints the listing's header and its two runs, each in a format.
func rows(format string) (header, active, failed string) {
	return fmt.Sprintf(format, "NAME", "STATE", "START_TIME", "END_TIME"),
		fmt.Sprintf(format, activeName, "ACTIVE", activeStart, ""),
		fmt.Sprintf(format, failedName, "FAILED", failedStart, failedEnd)
}

func table(format string) string {
	header, active, failed := rows(format)
	return header + active + failed
}

func headless(format string) string {
	_, active, failed := rows(format)
	return active + failed
}

func TestAListingAsGcloudPrintsItGivesTheSameBoard(t *testing.T) {
	const aligned = "%-68s%-8s%-29s%s\n"
	header, active, failed := rows(aligned)
	widerHeader, _, widerFailed := rows("%-80s%-11s%-29s%s\n")
	boxHeader, boxActive, boxFailed := rows("│ %-68s │ %-8s │ %-29s │ %-29s │\n")
	want := mustRead(t, listing, export.Options{})
	for name, text := range map[string]string{
		"a table":            table(aligned),
		"a table in a paste": prompt + table(aligned) + updates,
		"two tables":         header + active + "Listed 0 items.\n" + widerHeader + widerFailed,
		"a squeezed table":   table("%s %s %s %s\n"),
		"a table with tabs":  table("%s\t%s\t%s\t%s\n"),
		"a table with CRLF":  withCRLF(header + active + failed),
		"a box":              "┌─┐\n" + boxHeader + "├┼┤\n" + boxActive + boxFailed + "└┘",
		"an ASCII box":       "+--+--+\n" + table("| %s | %s | %s | %s |\n") + "+--+--+\n",
		"Cloud Shell's":      headless("NAME: %s\nSTATE: %s\nSTART_TIME: %s\nEND_TIME: %s\n\n"),
		"flattened":          headless("---\nname:      %s\nstate:     %s\nstartTime: %s\nendTime:   %s\n"),
		"value()":            headless("%s\t%s\t%s\t%s\n"),
		"value(), reordered": headless("%[4]s\t%[2]s\t%[1]s\t%[3]s\n"),
		"no heading":         headless(aligned),
		"CSV, no heading":    headless("%s,%s,%s,%s\n"),
		"CSV with CR":        table("%s,%s,%s,%s\r"),
		"CSV in title case":  "Name,State,Start Time,End Time\n" + headless("%s,%s,%s,%s\n"),
		"banners and YAML":   banner + activeYAML + banner + failedYAML + updates,
		"joined YAML":        activeYAML + failedYAML,
		"banners and JSON":   notice + banner + listing + updates,
	} {
		sameBoard(t, name, mustRead(t, text, export.Options{}), want)
	}
}

func TestGcloudsErrorsAreNotPassedOver(t *testing.T) {
	for _, message := range []string{
		"ERROR: (gcloud.workflows.executions.list) PERMISSION_DENIED\n",
		"WARNING: The following locations were unreachable: us-east1\n",
	} {
		for _, text := range []string{listing + "\n", activeYAML, table("%s  %s  %s  %s\n")} {
			got := mustRead(t, text+message, export.Options{})
			fixture.Equal(t, fmt.Sprintf("warnings for %.20q after %.20q", message, text), len(got.Warnings), 1)
		}
	}
}

func TestAValueThatCouldBeEitherEndIsNotGuessed(t *testing.T) {
	got := mustRead(t, failedName+"\tFAILED\t"+failedStart+"\n", export.Options{})
	fixture.Equal(t, "the state", got.View().Run("bbbb").State, data.StateFailed)
	fixture.Equal(t, "the start", got.View().Run("bbbb").Start, time.Time{})
	fixture.Contains(t, "the warning", strings.Join(got.Warnings, ""), "value 3, since without a header")

	got = mustRead(t, headless("%s\t%s\t%s%.0s\n"), export.Options{})
	fixture.Equal(t, "the start, which an active run has shown", got.View().Run("bbbb").Start.Minute(), 0)
	fixture.Equal(t, "warnings", len(got.Warnings), 0)
}

func TestHeadersAreKnownInAnySpelling(t *testing.T) {
	for _, file := range []string{"logs.json", "executions.json"} {
		whole, lines := nightShift(t, file)
		header, body, _ := strings.Cut(asCSV(t, lines, ','), "\n")
		want := mustRead(t, whole, export.Options{})
		for name, respelt := range map[string]string{
			"capitals":    strings.ToUpper(header),
			"lower case":  strings.ToLower(header),
			"underscores": strings.NewReplacer(".", "_", "/", "_").Replace(strings.ToLower(header)),
		} {
			sameBoard(t, file+" in "+name, mustRead(t, respelt+"\n"+body, export.Options{}), want)
		}
	}
}

func TestGcloudsShortHeadingsOfEntries(t *testing.T) {
	const text = "timestamp,insert_id,execution_id,bp_metric,event,job,timeout_seconds\n" +
		"2026-03-10T00:00:00Z,x,x,job_invocation,start,j,60\n"
	sameBoard(t, "csv()", mustRead(t, text, export.Options{}), mustRead(t, entry("x"), export.Options{}))
}

// asSinkRow spells an entry as a BigQuery sink does.
func asSinkRow(line string) string {
	payload := `"textPayload":null,"jsonPayload"`
	if strings.Contains(line, "ExecutionsSystemLog") {
		payload = `"jsonPayload":null,"jsonpayload_type_executionssystemlog"`
	}
	line = strings.NewReplacer(
		`"jsonPayload"`, payload, `"@type"`, `"_type"`, `"workflows.googleapis.com/execution_id"`,
		`"workflows_googleapis_com_execution_id"`,
	).Replace(line)
	return regexp.MustCompile(`("timestamp":"[\d-]+)T([\d:.]+)Z`).ReplaceAllString(line, "$1 $2 UTC")
}

func TestRowsOfABigQuerySinkGiveTheSameBoard(t *testing.T) {
	whole, lines := nightShift(t, "logs.json")
	for i := range lines {
		lines[i] = asSinkRow(lines[i])
	}
	want := mustRead(t, whole, export.Options{})
	for name, text := range map[string]string{
		"bq extract": strings.Join(lines, "\n"),
		"bq query": "Waiting on bqjob_r1 ... (0s) Current status: DONE\n[" +
			strings.ReplaceAll(strings.Join(lines, ","), ` UTC"`, `"`) + "]",
		"CSV": asCSV(t, strings.Split(regexp.MustCompile(`"\w+Payload":null,`).
			ReplaceAllString(strings.Join(lines, "\n"), ""), "\n"), ','),
	} {
		sameBoard(t, name, mustRead(t, text, export.Options{}), want)
	}
}

func TestBigQuerysConsoleKeepsObjectsInCells(t *testing.T) {
	const text = "timestamp,insertId,labels,jsonPayload\n" +
		`2026-03-10 00:00:00.000000 UTC,x,"{""labels"": {""execution_id"": ""x""}}",` +
		`"{""bp_metric"":""job_invocation"",""event"":""start"",""job"":""j"",` +
		`""timeout_seconds"":""60.0"",""error"":null}"`
	sameBoard(t, "cells", mustRead(t, text, export.Options{}), mustRead(t, entry("x"), export.Options{}))
}

func TestASummaryIsRefusedWithWhatToGiveInstead(t *testing.T) {
	const pointer = "`headroom export FOLDER`"
	for text, want := range map[string]string{
		`[{"execution_id":"a","workflow":"w","resource":null,"usage_ratio":0.5}]`: pointer,
		`{"execution_id":"a","usage_ratio":0.5,"jobs":[]}`:                        pointer,
		`[{"workflow":"w","execution_ids":["a"]}]`:                                pointer,
		"execution_id,workflow,location\na,w,l\n":                                 pointer,
		"   JOB  EXECUTION  REGION  RUNNING  COMPLETE  CREATED  RUN BY\n":         "add --format=json",
		"X Execution render-k4x9q in region us-central1\n1 task failed\n":         "add --format=json",
		"ID  CREATE_TIME  DURATION  SOURCE  IMAGES  STATUS\n":                     "add --format=json",
		"NAME  STATE  REVISION_ID  UPDATE_TIME\n":                                 "workflows describe",
		"7b8f2ab5-3451-4013-9675-f6ad325b55dd\tACTIVE\n":                          "the whole name",
	} {
		_, err := read(t, text, export.Options{})
		fixture.Contains(t, fmt.Sprintf("the error for %.30q", text), fmt.Sprint(err), want)
	}
}

func TestASinksAuditRowGivesTheSameBoard(t *testing.T) {
	const (
		execution = `{"apiVersion":"run.googleapis.com/v1","kind":"Execution","metadata":{"name":"render-k4x9q"},` +
			`"status":{"startTime":"2026-03-10T02:00:00Z","completionTime":"2026-03-10T02:05:00Z",` +
			`"conditions":[{"type":"Completed","status":"False","message":"Task failed"}]}}`
		shape = `{"insertId":"a","timestamp":%q,"resource":{"labels":{"location":"us-central1"}},` +
			`%q:{"methodName":"/Jobs.RunJob",%s}}`
	)
	clean := fmt.Sprintf(shape, "2026-03-10T02:05:00Z", "protoPayload", `"response":`+execution)
	row := fmt.Sprintf(shape, "2026-03-10 02:05:00 UTC", "protopayload_auditlog",
		fmt.Sprintf(`"requestJson":null,"responseJson":%q`, execution))
	want := mustRead(t, clean, export.Options{})
	fixture.Equal(t, "jobs of the clean entry", want.View().Len(), 1)
	sameBoard(t, "an audit row", mustRead(t, row, export.Options{}), want)
}

func TestASinksRowKeepsItsText(t *testing.T) {
	const row = `{"timestamp":"2026-03-10 02:05:00 UTC","jsonPayload":null,"textPayload":"\u001b[1m \"a\"",` +
		`"labels":{"workflows_googleapis_com_execution_id":"x"}}`
	archive := mustRead(t, row, export.Options{KeepLines: true})
	lines, err := archive.Logs(t.Context(), archive.View().Run("x"))
	fixture.Must(t, err)
	fixture.Equal(t, "the line", lines.Entries[0].Text, "\x1b[1m \"a\"")
}
