package actions

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"headroom/data"
	"headroom/policy"
)

var (
	// A # begins a comment only outside quotes, and only after a space.
	commentOrQuoted = regexp.MustCompile(`(?m)"(?:[^"\\\n]|\\.)*"|(?:^|[\s:\[{,(])'[^'\n]*'|(?:^|\s)#.*$`)
	connectorWait   = regexp.MustCompile(`connector_params"?\s*:[\s{]*"?timeout"?\s*:\s*(\d+)`)
)

func withoutComments(source string) string {
	return commentOrQuoted.ReplaceAllStringFunc(source, func(match string) string {
		if strings.HasPrefix(strings.TrimSpace(match), "#") {
			return "\n"
		}
		return match
	})
}

// waitOf is how long a deployed workflow waits for a stage. Its source does
// not say which step a connector_params is for, so one counts only where every
// call of a job has one, and then the shortest.
func waitOf(stage *policy.Stage, source string) time.Duration {
	source = withoutComments(source)
	waits := connectorWait.FindAllStringSubmatch(source, -1)
	if len(waits) == 0 || len(waits) < strings.Count(source, ".jobs.run") {
		return stage.Wait
	}
	var shortest time.Duration
	for _, wait := range waits {
		d, err := policy.ParseTimeout(wait[1])
		if err == nil && (shortest == 0 || d < shortest) {
			shortest = d
		}
	}
	return cmp.Or(shortest, stage.Wait)
}

// checkDeployment compares the launch with the revision that it would run.
func (l *launching) checkDeployment(ctx context.Context) ([]Check, error) {
	workflow, err := l.Cloud.Workflow(ctx, l.Workflow)
	if data.IsFault(err, data.NotFound) {
		detail := fmt.Sprintf("%s is not deployed in %s", l.Workflow.Name, l.Workflow.Location)
		return []Check{{Verdict: Refused, Detail: detail}}, nil
	}
	if err != nil {
		return nil, err
	}
	l.plan.basis["the revision"] = workflow.Revision
	checks := []Check{compareRevision(l.Run, workflow.Revision)}
	if l.field == "" {
		return checks, nil
	}
	checks = append(checks, checkSourceReads(workflow.Source, l.field))
	wait := waitOf(l.stage, workflow.Source)
	if !l.stage.FieldSetsWait && wait > 0 && l.Timeout > wait {
		checks = append(checks, Check{Verdict: Warned, Detail: fmt.Sprintf(
			"the workflow may stop waiting after %s, unless connector_params says more", policy.FormatDuration(wait))})
	}
	return checks, nil
}

// compareRevision takes a nil run for a manual submission.
func compareRevision(run *data.Run, deployed string) Check {
	switch {
	case run == nil:
		return Check{Verdict: Passed, Detail: "revision " + deployed}
	case run.Revision == "":
		return Check{Verdict: Unchecked, Detail: "the run's revision is not known; the new run uses " + deployed}
	case run.Revision == deployed:
		return Check{Verdict: Passed, Detail: "revision " + deployed + " is unchanged since the run"}
	}
	return Check{Verdict: Warned, Detail: fmt.Sprintf(
		"the revision has changed from %s to %s, so the new run may behave differently", run.Revision, deployed)}
}

// checkSourceReads looks for the last part of a field's path in a workflow's source.
func checkSourceReads(source, field string) Check {
	name := field[strings.LastIndex(field, ".")+1:]
	if source == "" {
		detail := "Google sent no source, so it is not known whether the workflow reads " + name
		return Check{Verdict: Unchecked, Detail: detail}
	}
	word := regexp.MustCompile(`\b` + regexp.QuoteMeta(name) + `\b`)
	if !word.MatchString(withoutComments(source)) {
		detail := fmt.Sprintf("the deployed source does not read %s, so it would ignore the override", name)
		return Check{Verdict: Blocked, Detail: detail}
	}
	return Check{Verdict: Passed, Detail: "the deployed source reads " + name}
}

// checkEnforced warns where the workflow logs an override but may not pass it on.
func (l *launching) checkEnforced(ctx context.Context) ([]Check, error) {
	const misplaced = "the workflow passes its timeout outside overrides.timeout"
	if l.field == "" || l.stage.PassesTimeout || l.stage.CloudBuild || l.stage.Name == "" {
		return nil, nil
	}
	job, err := l.Cloud.CloudJob(ctx, l.Workflow.Location, l.stage.Job)
	if err != nil {
		return []Check{{Verdict: Warned, Detail: misplaced + ", where Cloud Run may ignore it"}}, err
	}
	enforced := policy.FormatDuration(job.Timeout)
	if job.Timeout >= l.Timeout {
		return []Check{{Verdict: Passed, Detail: fmt.Sprintf("Cloud Run allows %s %s", job.Name, enforced)}}, nil
	}
	return []Check{{Verdict: Warned, Detail: fmt.Sprintf(
		"%s, so Cloud Run may keep the job's own %s; --job %s changes that", misplaced, enforced, job.Name)}}, nil
}
