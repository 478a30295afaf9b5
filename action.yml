name: func-conformance
description: Check that a Knative func CLI and a func-operator work together
branding:
  icon: check-circle
  color: blue

inputs:
  cli:
    description: The func to test, as a path or a release such as func@1.22.2. Default, the reference CLI.
  operator:
    description: The operator to test, as a path or a release such as func-operator@0.3.2. Default, the reference operator.
  operator-image:
    description: The operator image to test.
  operator-manifest:
    description: The operator's install YAML, with its CRD and RBAC.
  operator-cli:
    description: The func that the operator runs, as a path or a release.
  func-util:
    description: Upstream's func-util executable, which runs wherever a pod asks for its func-utils image.
  config:
    description: A file that declares what cannot be detected about the subjects.
  env:
    description: embedded, kind or existing. Default, embedded.
  suites:
    description: The suites to run, separated by spaces, commas or lines. Default, all.
  scenarios:
    description: The scenario ids to run, separated by spaces, commas or lines.
  profile:
    description: With contract, only what upstream promises or nobody would dispute runs and gates. Default, all.
  runtime:
    description: node, go or python, for every scenario that can use it. Default, each that the subjects can build.
  require:
    description: The features that the subjects must have, separated by spaces, commas or lines.
  level:
    description: With must, only that level gates.
  baseline:
    description: A YAML file of known failures.
  write-baseline:
    description: Where to write this run's failures as a baseline.
  shard:
    description: The part to run, as I/N.
  repeat:
    description: How many times to run each scenario.
  args:
    description: Further arguments, one on each line.
  merge:
    description: A directory whose subdirectories are the reports of all shards or suites. They are merged, and nothing is run.
  base-report:
    description: The report directory of an earlier run of the base. Any base input makes this a review of what has changed.
  base-cli:
    description: The base's func, as a path or a release.
  base-func-util:
    description: The base's func-util.
  base-operator:
    description: The base's operator, as a path or a release.
  base-operator-manifest:
    description: The install YAML of the base's operator.
  base-operator-cli:
    description: The func that the base's operator runs.
  base-config:
    description: The config file for the base's subjects. With base-cli or base-operator, they do not get config.
  diff:
    description: A unified diff from the base. With a base-report that has coverage, only what reaches it runs.
  fail-on-change:
    description: With true, any change fails a review, and not only a regression.
  upgrade:
    description: With true, it says whether the upgrade from the base to the subjects is safe, and runs no review.
  report-dir:
    description: Where to write the reports.
    default: func-conformance-results

outputs:
  verdict:
    description: passed, failed, nothing-ran or error. Empty if the input was refused.
    value: ${{ steps.publish.outputs.verdict }}
  partial:
    description: true if a scenario or a check was skipped, or the evidence for an invariant could not be read.
    value: ${{ steps.publish.outputs.partial }}
  review:
    description: With a base, same, changed, regressed or error.
    value: ${{ steps.publish.outputs.review }}
  upgrade:
    description: With the input upgrade, safe, unsafe or error.
    value: ${{ steps.publish.outputs.upgrade }}
  regressed:
    description: With a base, true if a check broke or stopped running since. Empty if there is no verdict.
    value: ${{ steps.publish.outputs.regressed }}
  passed:
    description: How many scenarios passed.
    value: ${{ steps.publish.outputs.passed }}
  failed:
    description: How many scenarios failed, not counting known failures.
    value: ${{ steps.publish.outputs.failed }}
  skipped:
    description: How many scenarios were skipped.
    value: ${{ steps.publish.outputs.skipped }}

# Inputs reach the scripts only through env, so no input can become a command.
runs:
  using: composite
  steps:
    - id: install
      name: Build func-conformance
      shell: bash
      run: |
        make -C "$GITHUB_ACTION_PATH" build
        echo "marker=$(mktemp "$RUNNER_TEMP/func-conformance.XXXXXX")" >> "$GITHUB_OUTPUT"

    - id: git-repos
      name: Make the directory that upstream's operator clones into
      if: (inputs.operator != '' || inputs.operator-image != '' || inputs.base-operator != '') && inputs.merge == ''
      shell: bash
      env:
        GIT_REPOS: /git-repos
      run: |
        [[ -w $GIT_REPOS ]] || mkdir "$GIT_REPOS" 2> /dev/null || sudo -n install -d -o "$(id -u)" "$GIT_REPOS" ||
          echo "::warning title=func-conformance::Cannot make $GIT_REPOS writable. Upstream's operator needs it."

    - id: run
      name: Run func-conformance
      shell: bash
      env:
        INPUT_CLI: ${{ inputs.cli }}
        INPUT_OPERATOR: ${{ inputs.operator }}
        INPUT_OPERATOR_IMAGE: ${{ inputs.operator-image }}
        INPUT_OPERATOR_MANIFEST: ${{ inputs.operator-manifest }}
        INPUT_OPERATOR_CLI: ${{ inputs.operator-cli }}
        INPUT_FUNC_UTIL: ${{ inputs.func-util }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_ENV: ${{ inputs.env }}
        INPUT_SUITES: ${{ inputs.suites }}
        INPUT_SCENARIOS: ${{ inputs.scenarios }}
        INPUT_PROFILE: ${{ inputs.profile }}
        INPUT_RUNTIME: ${{ inputs.runtime }}
        INPUT_REQUIRE: ${{ inputs.require }}
        INPUT_LEVEL: ${{ inputs.level }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_WRITE_BASELINE: ${{ inputs.write-baseline }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_REPEAT: ${{ inputs.repeat }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_MERGE: ${{ inputs.merge }}
        INPUT_REPORT_DIR: ${{ inputs.report-dir }}
        INPUT_BASE_REPORT: ${{ inputs.base-report }}
        INPUT_BASE_CLI: ${{ inputs.base-cli }}
        INPUT_BASE_CONFIG: ${{ inputs.base-config }}
        INPUT_BASE_FUNC_UTIL: ${{ inputs.base-func-util }}
        INPUT_BASE_OPERATOR: ${{ inputs.base-operator }}
        INPUT_BASE_OPERATOR_MANIFEST: ${{ inputs.base-operator-manifest }}
        INPUT_BASE_OPERATOR_CLI: ${{ inputs.base-operator-cli }}
        INPUT_DIFF: ${{ inputs.diff }}
        INPUT_FAIL_ON_CHANGE: ${{ inputs.fail-on-change }}
        INPUT_UPGRADE: ${{ inputs.upgrade }}
      run: |
        option() { [[ -z $2 ]] || args+=("--$1=$2"); }
        each() { while read -r word; do option "$1" "$word"; done < <(tr -s ',[:space:]' '\n' <<< "$2"); }
        refuse() { echo "::error title=func-conformance::$1"; exit 2; }

        base=$INPUT_BASE_CLI$INPUT_BASE_FUNC_UTIL$INPUT_BASE_OPERATOR$INPUT_BASE_OPERATOR_MANIFEST$INPUT_BASE_OPERATOR_CLI
        [[ -z $base || -z $INPUT_MERGE ]] || refuse "A base subject cannot be used with merge."
        [[ -z $INPUT_FUNC_UTIL || -z $INPUT_BASE_CLI || $INPUT_BASE_CLI == func@* || -n $INPUT_BASE_FUNC_UTIL ]] ||
          refuse "With func-util, a base-cli that is a path needs base-func-util."
        # The first job of a branch has no earlier run to download.
        [[ -f $INPUT_BASE_REPORT/report.json ]] || INPUT_BASE_REPORT='' INPUT_DIFF=''
        [[ -z $INPUT_CONFIG || -z $INPUT_BASE_CLI$INPUT_BASE_OPERATOR ]] || : "${INPUT_BASE_CONFIG:=/dev/null}"

        args=(run)
        if [[ -n $INPUT_MERGE ]]; then
          [[ $INPUT_MERGE == /* ]] || INPUT_MERGE=./$INPUT_MERGE
          args=(report merge "$INPUT_MERGE"/*/)
        elif [[ -n $base$INPUT_BASE_REPORT || $INPUT_UPGRADE == true ]]; then
          args=(review)
          [[ $INPUT_UPGRADE != true ]] || args=(upgrade)
          option base-report "$INPUT_BASE_REPORT"
          option base-cli "$INPUT_BASE_CLI"
          option base-func-util "$INPUT_BASE_FUNC_UTIL"
          option base-operator "$INPUT_BASE_OPERATOR"
          option base-operator-manifest "$INPUT_BASE_OPERATOR_MANIFEST"
          option base-operator-cli "$INPUT_BASE_OPERATOR_CLI"
          option base-config "$INPUT_BASE_CONFIG"
          option diff "$INPUT_DIFF"
          [[ $INPUT_FAIL_ON_CHANGE != true ]] || args+=(--fail-on-change)
        fi
        option cli "$INPUT_CLI"
        option operator "$INPUT_OPERATOR"
        option operator-image "$INPUT_OPERATOR_IMAGE"
        option operator-manifest "$INPUT_OPERATOR_MANIFEST"
        option operator-cli "$INPUT_OPERATOR_CLI"
        option func-util "$INPUT_FUNC_UTIL"
        option config "$INPUT_CONFIG"
        option env "$INPUT_ENV"
        each suite "$INPUT_SUITES"
        each scenario "$INPUT_SCENARIOS"
        option profile "$INPUT_PROFILE"
        option runtime "$INPUT_RUNTIME"
        each require "$INPUT_REQUIRE"
        option level "$INPUT_LEVEL"
        option baseline "$INPUT_BASELINE"
        option write-baseline "$INPUT_WRITE_BASELINE"
        option shard "$INPUT_SHARD"
        option repeat "$INPUT_REPEAT"
        option report-dir "$INPUT_REPORT_DIR"
        while read -r line; do [[ -z $line ]] || args+=("$line"); done <<< "$INPUT_ARGS"

        # For the rest of this step, nothing that a subject prints is taken for a workflow command.
        echo "::stop-commands::$(node -p 'crypto.randomUUID()')"
        # With exec, the signal of a cancelled job reaches the harness, which cleans up and writes its reports.
        exec node "$GITHUB_ACTION_PATH/bin/func-conformance.js" "${args[@]}"

    - id: publish
      name: Write the job summary and annotations
      if: always() && steps.install.outcome == 'success'
      shell: bash
      env:
        INPUT_REPORT_DIR: ${{ inputs.report-dir }}
        INPUT_BASE_REPORT: ${{ inputs.base-report }}
        MARKER: ${{ steps.install.outputs.marker }}
      run: |
        # A report older than the marker was left by an earlier step.
        if [[ $INPUT_REPORT_DIR/upgrade.json -nt $MARKER ]]; then
          cat -- "$INPUT_REPORT_DIR/upgrade.md" >> "$GITHUB_STEP_SUMMARY"
          node -p '"upgrade=" + JSON.parse(fs.readFileSync(0)).verdict' < "$INPUT_REPORT_DIR/upgrade.json" >> "$GITHUB_OUTPUT"
        elif [[ $INPUT_REPORT_DIR/report.json -nt $MARKER || $INPUT_REPORT_DIR/review.json -nt $MARKER ]]; then
          args=(report github)
          if [[ -n $INPUT_BASE_REPORT && ! -f $INPUT_BASE_REPORT/report.json ]]; then
            echo "::warning title=func-conformance::base-report holds no report.json, so it was not used."
          elif [[ -n $INPUT_BASE_REPORT && ! -f $INPUT_REPORT_DIR/review.json ]]; then
            # A merge runs nothing, so only its checks can be compared.
            args+=("--base=$INPUT_BASE_REPORT")
          fi
          node "$GITHUB_ACTION_PATH/bin/func-conformance.js" "${args[@]}" -- "$INPUT_REPORT_DIR"
        else
          echo "::error title=func-conformance::No report was written. The log of this step says why."
        fi
