package policy_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"headroom/policy"
	"headroom/testdata/fixture"
)

// storedPolicy has each key that was added to version 1 after its first release.
func storedPolicy(t *testing.T) *policy.Policy {
	t.Helper()
	text, err := os.ReadFile("../testdata/stored/v1-watch/headroom/team.yaml")
	fixture.Must(t, err)
	p, err := load(string(text))
	fixture.Must(t, err)
	fixture.Equal(t, "warnings", strings.Join(p.Warnings(), "; "), "")
	return p
}

func TestAStoredPolicyKeepsItsSettings(t *testing.T) {
	p := storedPolicy(t)
	fixture.Equal(t, "claims", p.Storage.Claims, "gs://example-ops/headroom-claims")
	fixture.Equal(t, "triage_samples", p.Refresh.TriageSamples, 3)
	fixture.Equal(t, "step_lists_per_minute", p.Refresh.StepListsPerMinute, 100)
	fixture.Equal(t, "cloud_run_gets_per_minute", p.Refresh.CloudRunGetsPerMinute, 200)
	fixture.Equal(t, "claim_for", p.Actions.ClaimFor, 11*time.Minute)
	fixture.Equal(t, "override_for", p.Actions.OverrideFor, 2*time.Hour)
	fixture.Equal(t, "once_lease", p.Actions.OnceLease, 4*time.Minute)
	fixture.Equal(t, "ready_within", p.Actions.ReadyWithin, 3*time.Hour)
	fixture.Equal(t, "quiet_for", p.Actions.QuietFor, 7*time.Minute)
	fixture.Equal(t, "just_before", p.History.JustBefore, 30*time.Minute)
	fixture.Equal(t, "cadence", p.Cadence, policy.Cadence{
		FollowWithin: 6 * time.Minute, QuietFactor: 4, QuietAfter: 90 * time.Minute, MinRuns: 8,
	})
	fixture.Equal(t, "watch", p.Watch, policy.Watch{
		StormLimit: 10, StormWindow: 5 * time.Minute, SpikeWait: 20 * time.Second,
		ResendAfter: 2 * time.Second, ResendRefusedAfter: 40 * time.Second, WriteEvery: time.Minute,
	})
	report, _ := p.Pipeline("nightly-report")
	fixture.Equal(t, "after", strings.Join(report.After, " "), "nightly-load usd-assembly-pipeline/replicator")
}

func TestAStoredPolicyKeepsItsErrorRules(t *testing.T) {
	p := storedPolicy(t)
	category, locked := p.ClassifyError(0, "the ledger is locked")
	fixture.Equal(t, "the category", category, policy.Retryable)
	fixture.Equal(t, "the advice", locked.Advice, "Retry after 03:00.")
	fixture.Equal(t, "the runbook", locked.Runbook, "https://example.com/runbooks/ledger")

	_, late := p.ClassifyError(0, "gave up at its deadline")
	fixture.Equal(t, "timed_out", late.TimedOut, true)
	category, _ = p.ClassifyError(503, "gave up at its deadline")
	fixture.Equal(t, "the category of a fallback under a status", category, policy.Retryable)

	_, memory := p.ClassifyError(0, "The configured memory limit was reached")
	fixture.Equal(t, "a built-in rule's runbook", memory.Runbook, "https://example.com/runbooks/memory")
	_, switchedOff := p.ClassifyError(0, "broken pipe")
	fixture.Equal(t, "the rule that was switched off", switchedOff, nil)
}
