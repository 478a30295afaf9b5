# The runs of upstream's programs that fixtures/defects names. The counts and features are from each one's report.json.

- id: main
  baseline: func-main-operator-v0.3.2.yaml
  func: main
  operator: v0.3.2
  scenarios: every scenario that judges a subject
  counts:
    passed: 181
    failed: 112
    skipped: 30
  features:
    present: [cli:build, cli:event-extensions, cli:keda, cli:logs, cli:pull-secret, cli:raw, cli:remote-build, cli:sync, operator:annotations, operator:auto-update, operator:builds, operator:clone-directory, operator:history, operator:keda, operator:latest-middleware, operator:manifest, operator:process, operator:raw, operator:repository, operator:service-status, operator:ssh, operator:status-details, operator:stoppable, operator:subdirectory, operator:watch-namespace]
    lacking: []
