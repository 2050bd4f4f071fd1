package lint_test

import (
	"slices"
	"strings"
	"testing"

	"headroom/data/lint"
	"headroom/policy"
)

const (
	runV2 = "googleapis.run.v2.projects.locations.jobs.run"
	runV1 = "googleapis.run.v1.namespaces.jobs.run"
)

// step is a workflow of one call, whose args are on line 3.
func step(function, args string) string {
	return "- start:\n    call: " + function + "\n    args: " + args + "\n"
}

func retried(args, retry string) string {
	return "- start:\n    try: {call: " + runV2 + ", args: " + args + "}\n    retry: " + retry + "\n"
}

func withArgument(steps string) string {
	return "main:\n  params: [args]\n  steps:\n" + indent(steps, 4)
}

func indent(text string, by int) string {
	var indented strings.Builder
	for line := range strings.Lines(text) {
		indented.WriteString(strings.Repeat(" ", by) + line)
	}
	return indented.String()
}

func check(t *testing.T, file, text string) []lint.Finding {
	t.Helper()
	findings, err := lint.Check(lint.Source{File: file, Text: []byte(text)}, policy.Builtin())
	if err != nil {
		t.Fatal(err)
	}
	return findings
}

func TestRules(t *testing.T) {
	type found struct {
		line int
		rule lint.Rule
		says string
	}
	const (
		hour     = "{name: jobs/j, body: {overrides: {timeout: 3600s}}}"
		schedule = "{predicate: '${retry.never}', max_retries: 5, " +
			"backoff: {initial_delay: 1, max_delay: 60, multiplier: 2}}"
		arena = "flows/arena_export_pipeline.workflows.yaml"
	)
	for name, test := range map[string]struct {
		file, text string
		want       []found
	}{
		"v2 in place": {text: step(runV2, "{body: {overrides: {timeout: 1800s}}}")},
		"v1 in place": {text: step(runV1, "{body: {overrides: {timeoutSeconds: 60}}}")},
		"an HTTP call's own": {
			text: step("http.post", "{url: 'https://run.googleapis.com/v2/jobs/j:run', timeout: 60}")},
		"a build's own": {text: step("googleapis.cloudbuild.v1.projects.builds.create", "{body: {timeout: 60s}}")},
		"no wait at all": {
			text: step(runV2, "{body: {overrides: {timeout: 9000s}}, connector_params: {skip_polling: true}}")},
		"in the body": {text: step(runV2, "{body: {timeout: 60s}}"),
			want: []found{{3, lint.TimeoutMisplaced, "HTTP 400"}}},
		"in args": {text: step(runV2, "{timeout: 60}"),
			want: []found{{3, lint.TimeoutMisplaced, "refuses to deploy"}}},
		"v2's spelling in v1": {text: step(runV1, "{body: {overrides: {timeout: 60s}}}"),
			want: []found{{3, lint.TimeoutMisplaced, "only at args.body.overrides.timeoutSeconds"}}},
		"a wait beside args": {text: step(runV2, "{}") + "    connector_params: {timeout: 60}\n",
			want: []found{{4, lint.WaitMisplaced, "not known"}}},
		"a short wait": {text: retried(hour, "${http.default_retry_non_idempotent}"),
			want: []found{{2, lint.WaitTooShort, "may take 1h, but the connector waits 30m"}}},
		"a short wait that is retried": {text: retried(hour, "${http.default_retry}"),
			want: []found{{2, lint.WaitTooShort, "1h"}, {3, lint.RetryDuplicates, "started again"}}},
		"a timeout from the argument": {
			text: withArgument(step(runV2, "{body: {overrides: {timeout: '${args.limit}'}}}")),
			want: []found{{5, lint.WaitTooShort, "a run can set the timeout with limit"}}},
		"an endless poll": {text: "- rest:\n    call: sys.sleep\n    next: rest\n",
			want: []found{{2, lint.PollUnbounded, "no counter or deadline"}}},
		"a colon": {text: "- end:\n    return: ${\"a: b\"}\n", want: []found{{2, lint.NotYAML, "colon"}}},
		"a hash":  {text: "- end:\n    return: ${\"a #b\"}\n", want: []found{{2, lint.NotYAML, "comment"}}},
		"the policy's values": {file: arena,
			text: retried("{name: jobs/arena-export-job, body: {overrides: {timeout: 1800s}}}", schedule)},
		"other values": {file: arena,
			text: retried("{name: jobs/arena-export-job, body: {overrides: {timeout: 600s}}}", "{max_retries: 2}"),
			want: []found{
				{2, lint.PolicyMismatch, "is 10m, but the policy gives arena-export 30m"},
				{3, lint.PolicyMismatch, "max_retries is 2, not 5"}}},
		"the policy's budget": {file: "scale-pipeline/workflow.yaml", text: step(runV2, "{name: jobs/scale-job}"),
			want: []found{{2, lint.PolicyMismatch, "no retry"}, {2, lint.WaitTooShort, "1h by the policy"}}},
		"an override that is read": {file: "upsell-features-pipeline.yaml",
			text: withArgument("- end: {return: '${args.timeout_override_seconds}'}\n")},
		"an override in a comment": {file: "upsell-features-pipeline.yaml",
			text: withArgument("- end: {return: 1} # args.timeout_override_seconds\n"),
			want: []found{{1, lint.PolicyMismatch, "timeout_override_seconds"}}},
	} {
		t.Run(name, func(t *testing.T) {
			findings := check(t, test.file, test.text)
			if len(findings) != len(test.want) {
				t.Fatalf("found %v, want %v", findings, test.want)
			}
			for i, want := range test.want {
				got := findings[i]
				if got.Line != want.line || got.Rule != want.rule {
					t.Errorf("found %s at line %d, want %s at line %d", got.Rule, got.Line, want.rule, want.line)
				}
				if !strings.Contains(got.Message, want.says) {
					t.Errorf("the message is %q, want one with %q", got.Message, want.says)
				}
			}
		})
	}
}

const sharedStep = `main:
  steps:
    - convert: {call: run_job, args: {job: usd-assembly-job, seconds: 3600}}
    - simready: {call: run_job, args: {job: simready-job, seconds: 3600}}
    - assemble: {call: run_job, args: {job: usd-assembly-job, seconds: 3600}}
run_job:
  params: [job, seconds]
  steps:
    - start:
        call: ` + runV2 + `
        args:
          name: ${"jobs/" + job}
          body:
            timeout: ${string(seconds) + "s"}
`

func TestOneFindingNamesAllItsStages(t *testing.T) {
	findings := slices.DeleteFunc(check(t, "usd-assembly-pipeline.yaml", sharedStep), func(f lint.Finding) bool {
		return f.Rule != lint.TimeoutMisplaced
	})
	if len(findings) != 1 {
		t.Fatalf("found %v, want one misplaced timeout", findings)
	}
	got := findings[0]
	if want := []string{"convert", "simready", "assembly"}; !slices.Equal(got.Stages, want) {
		t.Errorf("the stages are %v, want %v", got.Stages, want)
	}
	if want := []string{"usd-assembly-job", "simready-job"}; !slices.Equal(got.Jobs, want) {
		t.Errorf("the jobs are %v, want %v", got.Jobs, want)
	}
	if want := "usd-assembly-pipeline.yaml:14: critical timeout_misplaced: "; !strings.HasPrefix(got.String(), want) {
		t.Errorf("it prints as %q, want it to begin %q", got, want)
	}
}
