package lint

import (
	"fmt"
	"slices"
	"strings"

	"headroom/data/definition"
	"headroom/policy"
)

func (l *linter) timeoutMismatch(c call) []Finding {
	if c.stage == nil || c.stage.Timeout == 0 || c.work.Timeout == 0 || c.work.Timeout == c.stage.Timeout {
		return nil
	}
	outcome := "the work is stopped before it has had the policy's time"
	if c.work.Timeout > c.stage.Timeout {
		outcome = "the work goes on after the policy's time is up"
	}
	if c.work.Placement == definition.Misplaced {
		outcome = "once the timeout is in its place, " + outcome
	}
	return finding(PolicyMismatch, policy.Warning, c.Line,
		"the timeout is %s, but the policy gives %s %s, so %s.",
		describeBudget(c), c.stage.Name, policy.FormatDuration(c.stage.Timeout), outcome)
}

func (l *linter) retryMismatch(c call) []Finding {
	if c.stage == nil {
		return nil
	}
	want := l.policy.RetryFor(l.pipeline, c.stage, "")
	if c.Retry == nil && len(want.Delays()) == 0 {
		return nil
	}
	if c.Retry == nil {
		return finding(PolicyMismatch, policy.Warning, c.Line,
			"the step has no retry, but the policy gives %s %d retries, so an error that the connector "+
				"does not retry by itself fails the step at once.", c.stage.Name, len(want.Delays()))
	}
	differences := scheduleDifferences(c.Retry.Schedule, want)
	if len(differences) == 0 {
		return nil
	}
	return finding(PolicyMismatch, policy.Warning, c.Retry.Line,
		"a failed start is not retried on the policy's schedule: %s.", strings.Join(differences, "; "))
}

// scheduleDifferences passes over what the source does not decide.
func scheduleDifferences(got, want policy.Retry) (differences []string) {
	compare := func(key, got, want string) {
		if got != want {
			differences = append(differences, fmt.Sprintf("%s is %s, not %s", key, got, want))
		}
	}
	if got.MaxRetries != nil && want.MaxRetries != nil {
		compare("max_retries", fmt.Sprint(*got.MaxRetries), fmt.Sprint(*want.MaxRetries))
	}
	if got.BaseDelay > 0 {
		compare("initial_delay", policy.FormatDuration(got.BaseDelay), policy.FormatDuration(want.BaseDelay))
	}
	if got.MaxDelay > 0 {
		compare("max_delay", policy.FormatDuration(got.MaxDelay), policy.FormatDuration(want.MaxDelay))
	}
	if got.Factor > 0 {
		compare("multiplier", fmt.Sprint(got.Factor), fmt.Sprint(want.Factor))
	}
	return differences
}

// overridesUnread finds the argument fields that the policy names and the source never reads.
func (l *linter) overridesUnread(d *definition.Definition) (findings []Finding) {
	for _, path := range overridePaths(l.pipeline.Override) {
		if !d.Reads(path) {
			findings = append(findings, unread(path, l.stagesWhere(func(stage policy.Stage) bool {
				return stage.Lever == policy.LeverOverride
			})))
		}
	}
	for _, stage := range l.pipeline.Stages {
		if stage.Lever == policy.LeverArgument && !d.Reads(stage.Field) {
			findings = append(findings, unread(stage.Field, []policy.Stage{stage}))
		}
	}
	return findings
}

func (l *linter) stagesWhere(keep func(policy.Stage) bool) []policy.Stage {
	return slices.DeleteFunc(slices.Clone(l.pipeline.Stages), func(stage policy.Stage) bool { return !keep(stage) })
}

// overridePaths lists the places where Headroom may put an override.
func overridePaths(o policy.Override) []string {
	switch {
	case o.Field == "":
		return nil
	case o.Under == "":
		return []string{o.Field}
	case o.TopLevelIf == "":
		return []string{o.Under + "." + o.Field}
	}
	return []string{o.Field, o.Under + "." + o.Field}
}

func unread(path string, stages []policy.Stage) Finding {
	f := Finding{
		Rule: PolicyMismatch, Level: policy.Warning, Line: 1,
		Message: fmt.Sprintf("the policy says that %s in the argument sets a timeout, but no expression "+
			"takes that field by name, so an override there is probably ignored.", path),
	}
	for _, stage := range stages {
		f.affect(call{stage: &stage})
	}
	return f
}
