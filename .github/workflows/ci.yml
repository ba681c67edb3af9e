name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  ci:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Install the tools
        run: |
          sudo apt-get update
          sudo apt-get install --yes curl wrk
          rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt --no-self-update
          rustup default 1.95

      # The limit is on the step, so that the report of a run that overruns is still published.
      - name: Run the checks
        run: cargo xtask ci
        timeout-minutes: 45

      - name: Check the drop-in for tokio
        run: .ci/run tokio
        timeout-minutes: 30

      - name: Show the loom report
        if: always()
        run: |
          report=target/loom-report/report.md
          if [[ ! -f $report ]]; then
            mkdir -p "$(dirname "$report")"
            printf '# Loom models of gmp: NOT RUN\n\nCI stopped before the models.\n' >"$report"
          fi
          cat "$report" >>"$GITHUB_STEP_SUMMARY"

      - name: Keep the loom report
        if: always()
        uses: actions/upload-artifact@v4
        with:
          name: loom-report
          path: target/loom-report/
          if-no-files-found: error
