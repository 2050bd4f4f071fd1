package actions

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"headroom/data"
	"headroom/policy"
)

// StageAtIssue returns the stage whose timeout an operator means: that of the
// job given, else of the run's running, broken or fullest job, else the first.
// The run and the job may be nil, and so may the result.
func StageAtIssue(pipeline *policy.Pipeline, run *data.Run, job *data.Job) *policy.Stage {
	if run != nil && len(run.Jobs) > 0 {
		fullest := slices.MaxFunc(run.Jobs, func(a, b data.Job) int {
			return cmp.Compare(a.Duration.Seconds()/a.Timeout.Seconds(), b.Duration.Seconds()/b.Timeout.Seconds())
		})
		if stage := pipeline.Stage(cmp.Or(job, run.RunningJob(), run.BrokenJob(), &fullest).Stage); stage != nil {
			return stage
		}
	}
	if len(pipeline.Stages) == 0 {
		if pipeline.Override.Field != "" {
			return &policy.Stage{Job: "its job", Lever: policy.LeverOverride}
		}
		return nil
	}
	return &pipeline.Stages[0]
}

// redeploySnippet is the change to a workflow that gives a stage a timeout.
func redeploySnippet(stage *policy.Stage, timeout time.Duration) string {
	seconds := int(timeout.Seconds())
	if stage.CloudBuild {
		return fmt.Sprintf("# in the step that starts the build of %s\nargs:\n  body:\n    timeout: \"%ds\"\n%s", stage.Job, seconds, waitLines(timeout))
	}
	return fmt.Sprintf("# in the step that launches %s\nargs:\n  body:\n    overrides:\n      timeout: \"%ds\"\n%s", stage.Job, seconds, waitLines(timeout))
}

func waitSnippet(job string, timeout time.Duration) string {
	return fmt.Sprintf("# in the step that launches %s\nargs:\n%s", job, waitLines(timeout))
}

// waitLines leaves the connector time to see the job start and end.
func waitLines(timeout time.Duration) string {
	const margin = 5 * time.Minute
	return fmt.Sprintf("  connector_params:\n    timeout: %d", int((timeout + margin).Seconds()))
}

// chooseLever finds the argument field that takes the timeout, or says why
// there is none and what does change it.
func (l *launching) chooseLever() (refusal string) {
	timeout := policy.FormatDuration(l.Timeout)
	if l.Timeout%time.Second != 0 {
		return timeout + " is not a whole number of seconds"
	}
	if l.stage = cmp.Or(l.pipeline.Stage(l.Stage), StageAtIssue(l.pipeline, l.Run, nil)); l.stage == nil {
		return fmt.Sprintf("%s would ignore an override, as far as the policy knows: if it reads one, set override.field for it", l.Workflow.Name)
	}
	if l.Stage != "" && l.Stage != l.stage.Name {
		return fmt.Sprintf("%s has no stage %q", l.Workflow.Name, l.Stage)
	}
	limit := l.pipeline.Override.Max
	switch l.stage.Lever {
	case policy.LeverJob:
		return fmt.Sprintf("%s would ignore an override in its argument. The timeout of %s is the Cloud Run job's own: `headroom override %[1]s %[3]s --job %[2]s`",
			l.Workflow.Name, l.stage.Job, timeout)
	case policy.LeverRedeploy:
		l.plan.Snippet = redeploySnippet(l.stage, l.Timeout)
		return fmt.Sprintf("%s would ignore an override: the timeout of %s is written in the workflow, so only a redeploy changes it", l.Workflow.Name, l.stage.Job)
	case policy.LeverArgument:
		if l.field = l.stage.Field; l.stage.FieldSetsWait {
			limit = cmp.Or(l.stage.Timeout, limit)
			l.plan.fact("Effect", fmt.Sprintf("the workflow waits %s for %s; the job's own limit stays %s", timeout, l.stage.Job, policy.FormatDuration(limit)))
		}
	case policy.LeverOverride:
		l.field = l.Argument.OverridePath(l.pipeline.Override)
	}
	if l.Timeout > limit {
		return fmt.Sprintf("%s is above the limit of %s for %s", timeout, policy.FormatDuration(limit), l.Workflow.Name)
	}
	return ""
}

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
// launch has one, and then the shortest.
func waitOf(stage *policy.Stage, source string) time.Duration {
	source = withoutComments(source)
	waits := connectorWait.FindAllStringSubmatch(source, -1)
	if len(waits) == 0 || len(waits) < strings.Count(source, ".jobs.run") {
		return stage.Wait
	}
	var shortest time.Duration
	for _, wait := range waits {
		if d, err := policy.ParseTimeout(wait[1]); err == nil && (shortest == 0 || d < shortest) {
			shortest = d
		}
	}
	return cmp.Or(shortest, stage.Wait)
}

// checkDeployment compares the launch with the revision that it would run.
func (l *launching) checkDeployment(ctx context.Context) ([]Check, error) {
	workflow, err := l.Cloud.Workflow(ctx, l.Workflow)
	if data.IsFault(err, data.NotFound) {
		return []Check{{Verdict: Refused, Detail: fmt.Sprintf("%s is not deployed in %s", l.Workflow.Name, l.Workflow.Location)}}, nil
	} else if err != nil {
		return nil, err
	}
	l.plan.basis["the revision"] = workflow.Revision
	revision := Check{Verdict: Passed, Detail: "revision " + workflow.Revision}
	switch {
	case l.Run == nil:
	case l.Run.Revision == "":
		revision = Check{Verdict: Unchecked, Detail: "the run's revision is not known; the new run uses " + workflow.Revision}
	case l.Run.Revision == workflow.Revision:
		revision.Detail += " is unchanged since the run"
	default:
		revision = Check{Verdict: Warned, Detail: fmt.Sprintf("the revision has changed from %s to %s, so the new run may behave differently", l.Run.Revision, workflow.Revision)}
	}
	checks := []Check{revision}
	if l.field == "" {
		return checks, nil
	}
	name := l.field[strings.LastIndex(l.field, ".")+1:]
	switch {
	case workflow.Source == "":
		checks = append(checks, Check{Verdict: Unchecked, Detail: "Google sent no source, so it is not known whether the workflow reads " + name})
	case !regexp.MustCompile(`\b` + regexp.QuoteMeta(name) + `\b`).MatchString(withoutComments(workflow.Source)):
		checks = append(checks, Check{Verdict: Blocked, Detail: fmt.Sprintf("the deployed source does not read %s, so it would ignore the override", name)})
	default:
		checks = append(checks, Check{Verdict: Passed, Detail: "the deployed source reads " + name})
	}
	if wait := waitOf(l.stage, workflow.Source); !l.stage.FieldSetsWait && wait > 0 && l.Timeout > wait {
		checks = append(checks, Check{Verdict: Warned, Detail: fmt.Sprintf(
			"the workflow may stop waiting after %s, unless connector_params says more", policy.FormatDuration(wait))})
	}
	return checks, nil
}

// checkEnforced warns where the workflow logs an override but may not pass it on.
func (l *launching) checkEnforced(ctx context.Context) ([]Check, error) {
	if l.field == "" || l.stage.PassesTimeout || l.stage.CloudBuild || l.stage.Name == "" {
		return nil, nil
	}
	job, err := l.Cloud.CloudJob(ctx, l.Workflow.Location, l.stage.Job)
	if err != nil {
		return []Check{{Verdict: Warned, Detail: "the workflow passes its timeout outside overrides.timeout, where Cloud Run may ignore it"}}, err
	}
	if job.Timeout >= l.Timeout {
		return []Check{{Verdict: Passed, Detail: fmt.Sprintf("Cloud Run allows %s %s", job.Name, policy.FormatDuration(job.Timeout))}}, nil
	}
	return []Check{{Verdict: Warned, Detail: fmt.Sprintf(
		"the workflow passes its timeout outside overrides.timeout, so Cloud Run may keep the job's own %s; --job %s changes that", policy.FormatDuration(job.Timeout), job.Name)}}, nil
}
