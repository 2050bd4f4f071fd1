version: 1
thresholds: {warning: 0.75, critical: 0.95}
generation: {max_retries: 3}
pipelines:
  nightly-report:
    timeout: 10m
  usd-assembly-pipeline:
    stages:
      replicator: {timeout: 1h}
