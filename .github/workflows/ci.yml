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

      - name: Install Rust
        run: |
          rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt --no-self-update
          rustup default 1.95

      # `.ci/run` installs its other tools itself, some of them with this.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none

      # The limit is on the step, so that the report of a run that overruns is still published.
      - name: Run every check
        run: |
          sudo apt-get update
          .ci/run
        timeout-minutes: 60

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
