name: kind

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: kind-${{ github.ref }}
  cancel-in-progress: true

jobs:
  kind:
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3]
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-node@v7
        with:
          node-version: 20
          cache: npm
      - uses: actions/cache@v6
        with:
          path: ~/.cache/func-conformance/tools
          key: kind-${{ runner.os }}-${{ runner.arch }}-${{ hashFiles('src/environments/tools/catalogue.ts') }}
      - run: make test-e2e ENV=kind ARGS="--shard ${{ matrix.shard }}/3"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: results-kind-${{ matrix.shard }}
          path: results/
