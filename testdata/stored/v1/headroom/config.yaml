version: 1
default_context: prod
contexts:
  prod:
    project: blueprint-prod
    locations: [us-central1, europe-west1]
    policy: [team.yaml]
    read_only: true
  staging:
    project: blueprint-staging
    impersonate_service_account: operator@blueprint-staging.iam.gserviceaccount.com
