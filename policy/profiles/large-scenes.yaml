pipelines:
  usd-assembly-pipeline:
    stages:
      replicator: {timeout: 3600}
      isaac-lab: {timeout: 3600}
