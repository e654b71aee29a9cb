name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        # Steps of .ci/run. 15 and 18 share a job, so that pg_upgrade has a server to go to.
        steps: ["lint", "14", "15 18", "16", "17", "assertions", "sanitizers", "mutants"]
    name: ${{ matrix.steps }}
    steps:
      - uses: actions/checkout@v4
        with:
          # The update test builds 0.1.0 from the history.
          fetch-depth: 0
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /home/runner/.local/bin/micromamba
      - run: bash .ci/run ${{ matrix.steps }}
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: logs-${{ strategy.job-index }}
          path: build/ci
