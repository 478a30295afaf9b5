name: embedded

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: embedded-${{ github.ref }}
  cancel-in-progress: true

jobs:
  embedded:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { node: 20, tools: conda-forge }
          - { node: 24, tools: makers }
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-node@v7
        with:
          node-version: ${{ matrix.node }}
          cache: npm
      - name: Take conda off PATH, so that the tools come from their makers
        if: matrix.tools == 'makers'
        run: |
          sudo rm -f /usr/bin/conda
          if command -v conda mamba micromamba; then exit 1; fi
      # With a cache, the downloads would be tried only when a pin changes.
      - uses: actions/cache@v6
        if: matrix.tools != 'makers'
        with:
          path: ~/.cache/func-conformance/tools
          key: embedded-${{ runner.os }}-${{ runner.arch }}-${{ hashFiles('src/environments/tools/catalogue.ts') }}
      - run: make lint
      - run: make test
      - run: make test-e2e
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: results-embedded-node-${{ matrix.node }}
          path: results/
