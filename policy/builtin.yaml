# BlueprintPipeline's timeout and retry policy. docs/reference/policy.md explains each key.
version: 1

thresholds: {warning: 0.80, critical: 0.95}
run_timeout: 24h
soft_timeout: 6h
default_timeout_seconds: 3600
connector_wait: 1800
max_job_timeout: 168h
concurrency_limit: 10000 # Google's, of active runs in a project and region
bundle_tier: {standard: 900, pro: 1800, enterprise: 2700}
scene_complexity: {low: 3600, medium: 5400, high: 7200}
retry: {max_retries: 5, base_delay_seconds: 1, max_delay_seconds: 60, backoff_factor: 2}

# A log entry, or an object under storage.scene_prefix, names a scene too.
subject: {name: scene, fields: [scene_id, data.scene_id], identifies_work: true}

storage:
  scene_prefix: scenes/
  quarantine: headroom-quarantine/ # outside scenes/, so that no trigger matches it
  failed_marker: .failed
  scene_env: SCENE_ID

generation:
  timeout_seconds: 60
  max_retries: 5
  retry_base_delay: 1
  retry_max_delay: 60
  candidate_min: 1
  candidate_max: 8

calls:
  timeout: 15s
  max_retries: 3
  base_delay: 250ms
  max_delay: 8s
  jitter: 0.2
  concurrency: 32
  credentials_timeout: 1500ms
  keepalive: 60s
  log_lists_per_minute: 30 # half of the project's quota
  log_lists_floor: 6

refresh:
  publish: 100ms
  sweep: 30s
  discover: 5m
  nudges_per_minute: 36
  poll: 10s
  tail_audit: 60s
  tail_retry: 60s
  tail_buffer: 500ms
  overlap: 2m
  lateness: 1h
  slow: 60s
  patience: 20s
  cloud_run_limit: 5000
  log_lines: 5000
  triage_samples: 8
  step_lists_per_minute: 150
  cloud_run_gets_per_minute: 240

actions:
  check_timeout: 5s
  verify_poll: 1s
  verify_timeout: 10m
  wave_wait: 60s
  failed_waves: 3
  parallel: 4
  lists_per_minute: 900 # Workflows allows 1,200 of each kind
  job_pages_per_minute: 2000 # Cloud Run allows 3,000 reads in a region
  job_stops_per_minute: 160 # Cloud Run allows 180 writes in a region
  cool_off: 15m
  claim_for: 10m
  agree_within: 30s
  launch_margin: 15s
  override_for: 4h
  once_lease: 3m
  ready_within: 6h
  quiet_for: 5m

alerts:
  retry_streak: 3
  spike_count: 3
  spike_window: 10m
  keep_failures: 4h
  keep_usage: 30m
  ack_for: 1h
  schedule_grace: 5m
  queue_warning: 15m
  queue_critical: 1h

watch:
  storm_limit: 20
  storm_window: 10m
  spike_wait: 30s
  resend_after: 5s
  resend_refused_after: 1m
  write_metrics_every: 30s

history:
  exact_window: 48h
  min_samples: 10
  min_peers: 3
  likely_below: 0.5
  tight_share: 0.1
  wasteful_below: 0.1
  wasteful_samples: 50
  target_usage: 0.7
  timed_out_factor: 1.25
  round_to: 5m
  just_before: 1h

cadence:
  follow_within: 5m
  quiet_factor: 3
  quiet_after: 1h
  min_runs: 5

monitoring:
  duration: blueprint_job_invocation_duration_seconds
  usage: blueprint_job_timeout_usage_ratio
  timeouts: blueprint_job_timeout_events
  exhaustions: blueprint_job_retry_exhausted_total
  invocations: blueprint_job_invocation_total

# The first rule that matches decides. A fallback rule yields to an HTTP status.
errors:
  job-timeout:
    pattern: '(?m)The configured timeout was reached|reached the maximum timeout|Job was active longer than specified deadline|exit code:? 50005|(?:^reason:|ended with status) TIMEOUT$'
    category: non_retryable
    timed_out: true
  memory-limit:
    pattern: '(?i)configured memory limit was reached|Memory limit of \d+ ?\w+ exceeded|Out-of-memory event detected|ran out[- ]of[- ]memory|java\.lang\.OutOfMemoryError|OOMKilled'
    category: non_retryable
    advice: 'The job ran out of memory, and will again: raise its memory limit, or give it less to hold.'
  preempted:
    pattern: '(?i)exit code:? 50001\b|The pod was disrupted|imminent node shutdown|\b(?:Spot|VM|instance|node)\b[^.\n]{0,40}\bpreempt'
    category: retryable
    advice: 'Google took the machine back, as it may with Spot VMs: a retry should help. If it recurs, use standard machines.'
  no-capacity:
    pattern: '(?i)RESOURCE_POOL_EXHAUSTED|\b(?:GCE_)?STOCKOUT\b|Resources are insufficient in region|does not have enough resources available'
    category: retryable
    advice: 'Google had no such machines free: a later retry should help. If it recurs, use another zone or machine type.'
  write-conflict:
    pattern: '(?m)Could not serialize access|(?:aborted|failed) due to concurrent update|Too much contention on these|^status: ABORTED$'
    category: retryable
    advice: 'Another writer changed the same data first: a retry should help. If it recurs, keep the writers from running at once.'
  resource-busy:
    pattern: '(?m)^reason: (?:operationInProgress|resourceNotReady|RESOURCE_NOT_READY|CLUSTER_ALREADY_HAS_OPERATION)$|another operation (?:was|is) already in progress'
    category: retryable
    advice: 'Another operation holds the resource: retry once that has ended.'
  provider-fault:
    pattern: '(?m)Internal error running task|failed with (?:exit code: \d+ and )?message: Internal error\.?$|exit code:? 5000[1-46]\b|(?:^reason:|ended with status) (?:INTERNAL_ERROR|(?:backend|internal|jobBackend|jobInternal)Error)$'
    category: retryable
    advice: 'The fault is Google''s, not the job''s: a retry should help.'
  daily-quota: # before rate-limit, since Google gives both the reason RATE_LIMIT_EXCEEDED
    pattern: '(?im)^reason: daily_?Limit_?Exceeded|^quota: .*(?:per[ _-]?day|daily|(?:imports|appends|modifications|operations|copies) .*per .*table|free query bytes)|\bdaily (?:limit|quota) exceeded'
    category: non_retryable
    stops_batch: true
    advice: 'Wait up to a day, since {quota} is daily and used up: a retry now fails too. If it recurs, ask for more or use less.'
  rate-limit:
    pattern: '(?im)rate_?limit_?exceeded|exceeded (?:\w+ ){0,2}rate limit|rate limits? (?:\w+ )?(?:exceeded|reached)|quota exceeded .* per (?:\d+ )?(?:minute|second)|^quota: .*per[ _-]?(?:\d+ ?)?(?:minute|second)'
    category: retryable
    advice: 'A rate limit was hit: a retry should help once the load has passed. If it recurs, raise the quota.'
  allocation-quota:
    pattern: '(?m)^reason: (?:QUOTA_EXCEEDED|RESOURCE_QUOTA_EXCEEDED|CODE_GCE_QUOTA_EXCEEDED)$|Quota ''[\w-]+'' exceeded|Insufficient ''[\w-]+'' quota|quota metrics exceed quota limits|exceeded quota: [\w.-]+, requested|(?i:^quota: .*(?:alloc|total allowable|cpus|gpus))'
    category: non_retryable
    stops_batch: true
    advice: 'Ask for more, or end other work that uses it: {quota} is all in use, and waiting alone frees none.'
  long-term-quota:
    pattern: '(?m)^reason: quotaExceeded$|Quota exceeded: Your \w+ exceeded|Custom quota exceeded'
    category: non_retryable
    stops_batch: true
    advice: 'Wait ten minutes or more, since {quota} is used up: a retry now fails too. If it recurs, ask for more or use less.'
  misplaced-timeout:
    pattern: 'Unknown name \\?"timeout(?:Seconds)?\\?"'
    category: non_retryable
    advice: 'The workflow sends a timeout where the API has no such field: `headroom lint` finds the line, and `--patch` moves it.'
  connector-wait:
    pattern: '(?i)\bTimeout of \d+(?:\.\d+)? seconds exceeded'
    category: may_be_running
    fallback: true
  non-zero-exit:
    pattern: '(?i)\b(?:exit(?:ed)?(?: with)?(?: (?:code|status))?[:= (]+[1-9]\d*|non[-_]?zero[ _]?(?:exit|status|code)|BackoffLimitExceeded|exited with an error)'
    category: non_retryable
    advice: 'The job itself failed, and the same input will probably fail the same way: fix the cause in its log before you retry.'
    fallback: true
  workflow-error:
    pattern: '(?m)^(?:(?:Key|Type|Value|Index|ZeroDivision|Recursion|ParallelNesting|ResponseType|ResourceLimit)Error\b|Memory usage limit exceeded)'
    category: non_retryable
    advice: 'The code failed on this input, and will again: fix the workflow or the argument before you retry.'
    fallback: true
  refused-request:
    pattern: '(?m)^reason: (?:invalid|invalidQuery|notFound|accessDenied|resourcesExceeded|ContainerMissing|CONTAINER_MISSING|INVALID_ARGUMENT|NOT_FOUND|PERMISSION_DENIED|UNAUTHENTICATED)$'
    category: non_retryable
    fallback: true
  provider-unavailable:
    pattern: '(?m)^reason: (?:INTERNAL|UNAVAILABLE)$|(?i:\b(?:rate[ -]?limit(?:s|ed|ing)?|too many requests|quota exceeded|RESOURCE_EXHAUSTED)\b)'
    category: retryable
    fallback: true
  connection:
    pattern: '(?i)\b(?:Connection(?:Failed)?Error|broken pipe|connection (?:was )?(?:error|refused|reset|failed|aborted|closed|timed out))\b'
    category: retryable
    fallback: true
  call-timeout:
    pattern: '(?i)\b(?:(?:read|connect|request|call|download|upload|storage|GCS|API)(?: \w+)? (?:timed out|timeout)|deadline[ _]exceeded|TimeoutError)\b'
    category: retryable
    fallback: true

# A SUCCEEDED run has failed if its result is one of these.
failed_results:
  operation: {fields: {done: ^true$, error.code: '^[1-9]'}}
  compute-operation: {fields: {status: ^DONE$, error.errors.0.code: .}}
  bigquery-job: {fields: {status.errorResult.reason: .}}
  operation-error: {fields: {code: '^([2-9]|1[0-6])$', message: .}, only: [code, message, details]}
  operation-cancelled: {fields: {code: ^1$, message: (?i)cancel}, only: [code, message, details]}
  compute-error: {fields: {errors.0.code: .}, only: [errors, kind]}
  bigquery-error: {fields: {reason: '^[a-z][A-Za-z]+$', message: ., location: .}, only: [reason, message, location, debugInfo]}
  api-error: {fields: {error.code: '^([1-9]|1[0-6]|[45]\d\d)$', error.message: .}, only: [error]}

pipelines:
  usd-assembly-pipeline:
    after: [source-orchestrator]
    template: '{"data":{"bucket":"{bucket}","name":"scenes/{scene}/assets/.stage1_complete"}}'
    required: &storage-event [data.bucket, data.name]
    resume_field: start_at # used only where the deployed source reads it, as the demo's does
    blockers:
      lock: {kind: lock, object: "scenes/{scene}/locks/usd-assembly.lock"}
    stages:
      convert: {job: usd-assembly-job, timeout: 3600, lever: job, outputs: "scenes/{scene}/usd/"}
      simready:
        timeout: 3600
        lever: job
        outputs: scenes/{scene}/simready/
        resume_value: simready
        marker_polling: {max_retries: 12, base_delay_seconds: 5, max_delay_seconds: 60, backoff_factor: 2}
      interactive:
        timeout: 1800
        unwritten: true
        logs_no_completion: true
        lever: job
        outputs: scenes/{scene}/assets/interactive/
        resume_value: interactive
      assembly: {job: usd-assembly-job, timeout: 3600, lever: job, outputs: "scenes/{scene}/usd/", resume_value: assembly}
      replicator: {timeout: 1800, lever: job, outputs: "scenes/{scene}/replicator/", resume_value: replicator}
      isaac-lab: {timeout: 1800, lever: job, outputs: "scenes/{scene}/isaac_lab/", resume_value: isaac-lab}

  episode-generation-pipeline:
    after: [usd-assembly-pipeline/assembly]
    template: '{"data":{"bucket":"{bucket}","name":"scenes/{scene}/usd/.usd_complete"}}'
    required: *storage-event
    blockers:
      complete: {kind: marker, object: "scenes/{scene}/episodes/.episodes_complete"}
    stages:
      episode-generation:
        timeout: 21600
        cloud_build: true
        # Its connector waits the default 1800. build_poll_timeout_seconds bounds only a loop after that.
        lever: redeploy
        outputs: scenes/{scene}/episodes/
        kubernetes:
          clusters: [blueprint-cluster, blueprint-cluster-secondary]
          namespace: blueprint
          labels: ["app=episode-generation,scene-id={scene}", "app=staging-e2e,scene-id={scene}"]
      quality-gate:
        timeout: 1800
        unwritten: true
        lever: job
        failure_markers: ["scenes/{scene}/episodes/.failed"]

  genie-sim-export-pipeline:
    after: [variation-assets-pipeline]
    template: '{"data":{"bucket":"{bucket}","name":"scenes/{scene}/variation_assets/.variation_pipeline_complete"}}'
    required: *storage-event
    blockers:
      complete: {kind: marker, object: "scenes/{scene}/geniesim/.geniesim_complete"}
      canary-rollback: {kind: marker, object: "scenes/{scene}/geniesim/.canary_rollback"}
      breaker: &breaker {kind: breaker, object: "scenes/{scene}/geniesim/.circuit_breaker.json", open_for: 600}
    stages:
      genie-sim-export: {timeout: 2700, lever: job, outputs: "scenes/{scene}/geniesim/"}
      genie-sim-gpu:
        timeout: 14400
        unwritten: true
        cloud_build: true
        lever: redeploy
        failure_markers: ["scenes/{scene}/geniesim/.failed"]
        kubernetes:
          clusters: [blueprint-cluster]
          namespace: blueprint
          labels: ["component=genie-sim-gpu-local,scene-id={scene}"]

  genie-sim-import-pipeline:
    after: [genie-sim-export-pipeline]
    skip_pattern: ^Circuit breaker open
    template: '{"job_id":"{job_id}","status":"completed","scene_id":"{scene}"}'
    gates:
      status: {field: status|data.status, skip_unless: "^(completed)?$", advice: only a completed job is imported}
    inputs: ["scenes/{scene}/episodes/"]
    blockers:
      imported: {kind: marker, object: "scenes/{scene}/geniesim/idempotency/import/{job_id}.json"}
      breaker: *breaker
    stages:
      genie-sim-import:
        timeout: 1800
        passes_timeout: true
        lever: redeploy
        outputs: scenes/{scene}/episodes/
        failure_markers: ["scenes/{scene}/geniesim/.failed"]
        deletes_inputs: true

  arena-export-pipeline:
    after: [usd-assembly-pipeline/assembly, usd-assembly-pipeline/isaac-lab, genie-sim-export-pipeline]
    template: '{"data":{"bucket":"{bucket}","name":"scenes/{scene}/usd/.usd_complete"}}'
    required: *storage-event
    stages:
      arena-export: {timeout: 1800, lever: job, outputs: "scenes/{scene}/arena/"}

  objects-pipeline:
    skip_pattern: ^(objects skip|objects-job already completed)
    template: &layout '{"data":{"bucket":"{bucket}","name":"scenes/{scene}/layout/scene_layout.json"}}'
    required: *storage-event
    stages:
      objects: {timeout: 3600, lever: job, outputs: "scenes/{scene}/objects/"}

  scale-pipeline:
    skip_pattern: ^(scale skip|scale-job already completed)
    template: *layout
    required: *storage-event
    inputs: ["scenes/{scene}/layout/scene_layout.json"]
    blockers:
      complete: {kind: marker, object: "scenes/{scene}/layout/scene_layout_scaled.done"}
    stages:
      scale: {timeout: 3600, lever: job, outputs: "scenes/{scene}/layout/", deletes_inputs: true}

  scene-generation-pipeline:
    template: '{"bucket":"{bucket}","scenes_per_run":{scenes_per_run}}'
    stages:
      scene-generation: {timeout: 3600, lever: job}

  dream2flow-preparation-pipeline:
    after: [source-orchestrator]
    template: &stage1 '{"data":{"bucket":"{bucket}","name":"scenes/{scene}/assets/.stage1_complete"}}'
    required: *storage-event
    blockers:
      lock: {kind: lock, object: "scenes/{scene}/locks/dream2flow-prep.lock"}
      complete: {kind: marker, object: "scenes/{scene}/dream2flow/.dream2flow_complete"}
    stages:
      dream2flow-preparation:
        timeout: 3600
        lever: job
        outputs: scenes/{scene}/dream2flow/
        failure_markers: ["scenes/{scene}/dream2flow/.dream2flow_failed"]
      dream2flow-inference: {timeout: 3600, lever: job, outputs: "scenes/{scene}/dream2flow/"}

  dwm-preparation-pipeline:
    after: [source-orchestrator]
    template: *stage1
    required: *storage-event
    blockers:
      lock: {kind: lock, object: "scenes/{scene}/locks/dwm-prep.lock"}
      complete: {kind: marker, object: "scenes/{scene}/dwm/.dwm_complete"}
    stages:
      dwm-preparation:
        timeout: 3600
        lever: job
        outputs: scenes/{scene}/dwm/
        failure_markers: ["scenes/{scene}/dwm/.dwm_failed"]
      dwm-inference: {timeout: 3600, lever: job, outputs: "scenes/{scene}/dwm/"}

  variation-assets-pipeline:
    after: [usd-assembly-pipeline/replicator]
    template: '{"data":{"bucket":"{bucket}","name":"scenes/{scene}/replicator/.replicator_complete"}}'
    required: *storage-event
    stages:
      variation-gen: {timeout: 1800, lever: job, outputs: "scenes/{scene}/variation_assets/"}
      simready: {timeout: 3600, lever: job, outputs: "scenes/{scene}/variation_assets/", deletes_inputs: true}
      isaac-lab: {timeout: 1800, unwritten: true, lever: job}

  interactive-pipeline:
    skip_pattern: ^interactive skip
    failure_pattern: ^Interactive \+ simready pipeline failed
    template: '{"data":{"bucket":"{bucket}","name":"scenes/{scene}/assets/scene_assets.json"}}'
    required: *storage-event
    stages:
      interactive:
        timeout: 1800
        passes_timeout: true
        lever: redeploy
        outputs: scenes/{scene}/assets/interactive/
        failure_markers: ["scenes/{scene}/assets/.failed"]

  regen3d-pipeline:
    template: '{"data":{"bucket":"{bucket}","name":"scenes/{scene}/assets/.assets_ready"}}'
    required: *storage-event
    inputs: ["scenes/{scene}/assets/.assets_ready"]
    blockers:
      complete: {kind: marker, object: "scenes/{scene}/assets/.regen3d_complete"}
    stages:
      regen3d-adapter:
        timeout: 3600
        lever: job
        outputs: scenes/{scene}/assets/
        deletes_inputs: true
        marker_polling: {max_retries: 6, base_delay_seconds: 1, max_delay_seconds: 30, backoff_factor: 2}

  training-pipeline:
    override: {field: timeout_override_seconds, under: data, top_level_if: job_id}
    template: '{"job_id":"{job_id}","output_path":"{output_path}","scene_id":"{scene}","episode_count":{episode_count}}'
    required: [job_id|data.job_id, output_path|data.output_path]
    gates:
      episodes: {field: episode_count|data.episode_count, skip_when: "^(0|-.*)$", advice: it needs at least one episode}
    inputs: ["{output_path}/"]
    stages:
      training: {timeout: 21600, passes_timeout: true, lever: override, outputs: "{output_path}/", deletes_inputs: true}

  upsell-features-pipeline:
    override: {field: timeout_override_seconds}
    template: '{"data":{"bucket":"{bucket}","name":"scenes/{scene}/episodes/.episodes_complete"},"bundle_tier":"{bundle_tier}"}'
    required: [data.bucket, data.name, bundle_tier]
    force_field: force_reprocess
    gates:
      tier: {field: bundle_tier, skip_when: "^(standard)?$", advice: submit it with bundle_tier pro or enterprise}
    blockers:
      complete: {kind: marker, object: "scenes/{scene}/episodes/upsell_outputs/.upsell_complete"}
    stages:
      upsell-features:
        lever: override
        outputs: scenes/{scene}/episodes/upsell_outputs/
        failure_markers: ["scenes/{scene}/episodes/upsell_outputs/.upsell_failed"]

  retention-cleanup:
    template: '{"bucket":"{bucket}","retention_days":{retention_days},"dry_run":true}'
    stages:
      retention-cleanup: {timeout: 3600, unwritten: true, lever: job}

  delivery-integrity-audit:
    stages:
      dataset-delivery-integrity-audit: {timeout: 7200, unwritten: true, lever: job}

  # The last two log no jobs. They are here for their timeout field and their lock.
  scene-batch:
    template: '{"manifest_object":"{manifest_object}"}'
    stages:
      scene-batch: {lever: argument, field: timeout_seconds}

  source-orchestrator:
    blockers:
      lock: {kind: lock, object: "scenes/{scene}/locks/source-orchestrator-{generation}.lock"}
