version: 1
storage: {claims: gs://example-ops/headroom-claims}
refresh: {triage_samples: 3, step_lists_per_minute: 100, cloud_run_gets_per_minute: 200}
actions: {claim_for: 11m, override_for: 2h, once_lease: 4m, ready_within: 3h, quiet_for: 7m}
history: {just_before: 30m}
cadence: {follow_within: 6m, quiet_factor: 4, quiet_after: 90m, min_runs: 8}
watch:
  storm_limit: 10
  storm_window: 5m
  spike_wait: 20s
  resend_after: 2s
  resend_refused_after: 40s
  write_metrics_every: 1m
errors:
  ledger-locked:
    pattern: 'ledger is locked'
    category: retryable
    advice: Retry after 03:00.
    runbook: https://example.com/runbooks/ledger
  out-of-time:
    pattern: 'gave up at its deadline'
    category: non_retryable
    timed_out: true
    fallback: true
  memory-limit:
    runbook: https://example.com/runbooks/memory
  connection:
    pattern: ''
pipelines:
  nightly-load: {}
  nightly-report: {after: [nightly-load, usd-assembly-pipeline/replicator]}
