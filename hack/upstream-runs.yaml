# The runs of upstream's programs that fixtures/defects names. The counts and features are from each one's report.json.

- id: main
  baseline: func-main-operator-v0.3.2.yaml
  func: main
  operator: v0.3.2
  scenarios: the whole catalogue
  counts:
    passed: 303
    failed: 147
    skipped: 56
  features:
    present:
      [
        cli:build,
        cli:engine,
        cli:event-extensions,
        cli:keda,
        cli:logs,
        cli:pipeline-files,
        cli:prompts,
        cli:pull-secret,
        cli:raw,
        cli:remote-build,
        cli:sync,
        operator:annotations,
        operator:auto-update,
        operator:builds,
        operator:clone-directory,
        operator:history,
        operator:keda,
        operator:latest-middleware,
        operator:manifest,
        operator:process,
        operator:raw,
        operator:repository,
        operator:service-status,
        operator:ssh,
        operator:status-details,
        operator:stoppable,
        operator:subdirectory,
        operator:watch-namespace,
      ]
    lacking: []
- id: func-1.22.2
  baseline: func-v1.22.2.yaml
  func: 1.22.2
  scenarios: selected scenarios that judge the CLI
  counts:
    passed: 5
    failed: 54
    skipped: 15
  features:
    present:
      [
        cli:build,
        cli:keda,
        cli:raw,
        cli:remote-build,
        operator:annotations,
        operator:auto-update,
        operator:builds,
        operator:cli-download,
        operator:clone-directory,
        operator:first-deploy,
        operator:global-credential,
        operator:history,
        operator:keda,
        operator:latest-middleware,
        operator:leader-election,
        operator:manifest,
        operator:older-middleware,
        operator:process,
        operator:raw,
        operator:repository,
        operator:revision,
        operator:service-status,
        operator:source,
        operator:ssh,
        operator:status-details,
        operator:stoppable,
        operator:subdirectory,
        operator:watch-namespace,
      ]
    lacking: [cli:sync]
- id: op-0.2.1
  baseline: func-operator-v0.2.1.yaml
  func: 1.22.2
  operator: v0.2.1
  scenarios: selected scenarios that judge an operator
  counts:
    passed: 7
    failed: 64
    skipped: 10
  features:
    present:
      [
        cli:build,
        cli:keda,
        cli:raw,
        cli:remote-build,
        operator:auto-update,
        operator:builds,
        operator:cli-download,
        operator:clone-directory,
        operator:keda,
        operator:latest-middleware,
        operator:manifest,
        operator:process,
        operator:raw,
        operator:repository,
        operator:status-details,
        operator:stoppable,
        operator:subdirectory,
        operator:watch-namespace,
      ]
    lacking: [cli:sync]
- id: op-0.3.2
  baseline: func-operator-v0.3.2.yaml
  operator: v0.3.2
  scenarios: selected scenarios that judge an operator
  counts:
    passed: 10
    failed: 64
    skipped: 1
  features:
    present:
      [
        cli:build,
        cli:event-extensions,
        cli:git-secret,
        cli:keda,
        cli:logs,
        cli:older-middleware,
        cli:pull-secret,
        cli:raw,
        cli:remote-build,
        cli:sync,
        operator:annotations,
        operator:auto-update,
        operator:builds,
        operator:cli-download,
        operator:clone-directory,
        operator:history,
        operator:keda,
        operator:latest-middleware,
        operator:manifest,
        operator:older-middleware,
        operator:process,
        operator:raw,
        operator:repository,
        operator:service-status,
        operator:ssh,
        operator:status-details,
        operator:stoppable,
        operator:subdirectory,
        operator:watch-namespace,
      ]
    lacking: []
- id: op-0.1.0
  baseline: func-operator-v0.1.0.yaml
  operator: v0.1.0
  scenarios: selected scenarios that judge an operator
  counts:
    passed: 8
    failed: 53
    skipped: 0
  features:
    present:
      [
        cli:build,
        cli:event-extensions,
        cli:git-secret,
        cli:keda,
        cli:logs,
        cli:older-middleware,
        cli:pull-secret,
        cli:raw,
        cli:remote-build,
        cli:sync,
        operator:builds,
        operator:clone-directory,
        operator:first-deploy,
        operator:latest-middleware,
        operator:manifest,
        operator:older-middleware,
        operator:process,
        operator:source,
        operator:stoppable,
      ]
    lacking: [operator:repository]
