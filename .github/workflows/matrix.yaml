name: matrix

on:
  schedule:
    - cron: "43 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: pages

jobs:
  matrix:
    runs-on: ubuntu-24.04
    timeout-minutes: 180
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
      - name: Pair upstream's latest releases with each other and with the reference
        # A pairing that fails, with exit code 1, is what the page is there to show.
        run: |
          node bin/func-conformance.js matrix --profile contract --report-dir site \
            --cli func@latest func-ref --operator func-operator@latest func-ref-operator || [[ $? == 1 ]]
      - name: Write the job summary
        if: ${{ !cancelled() && hashFiles('site/matrix.md') != '' }}
        # The links lead into the site, which a summary is not part of.
        run: sed -E 's/\[([^][]*)\]\(cells\/[^)]*\)/\1/g' site/matrix.md >> "$GITHUB_STEP_SUMMARY"
      # Without a verdict for every pairing, the last page stays up.
      - uses: actions/upload-artifact@v7
        if: failure()
        with:
          name: matrix
          path: site/
      - run: cp site/matrix.html site/index.html
      - uses: actions/upload-pages-artifact@v5
        with:
          path: site

  # A job apart, so that the subjects never run with the right to publish.
  publish:
    needs: matrix
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v5
