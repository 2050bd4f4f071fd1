version: 1
default_context: prod
contexts:
  prod:
    project: example-project
    policy: [team.yaml]
    webhook_url: https://pager.example.com/v2/enqueue
    webhook_format: pagerduty
    webhook_key: key-of-the-context
