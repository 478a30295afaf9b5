name: explore

on:
  schedule:
    - cron: "29 2 * * *"
  workflow_dispatch:
    inputs:
      seed:
        description: The seed of an earlier run. A new one by default
        required: false

permissions:
  contents: read

jobs:
  explore:
    name: ${{ matrix.pair }}
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    strategy:
      fail-fast: false
      matrix:
        include:
          - pair: reference
            cases: 1000
            subjects: ""
          - pair: upstream
            cases: 300
            subjects: --cli func@latest --operator-cli func@latest --operator func-operator@latest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-node@v7
        with:
          node-version: 24
          cache: npm
      - run: make build
      - name: Make the directory that upstream's operator clones into
        run: sudo install -d -o "$(id -u)" /git-repos
      - name: Explore
        env:
          SEED: ${{ inputs.seed }}
        run: |
          node bin/func-conformance.js explore ${{ matrix.subjects }} --cases ${{ matrix.cases }} ${SEED:+--seed "$SEED"}
      - name: Write the job summary
        if: ${{ !cancelled() && hashFiles('results/explore.md') != '' }}
        run: cat results/explore.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: explore-${{ matrix.pair }}
          path: results/explore.*
