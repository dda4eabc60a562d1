# Detects an agent release that a source reads incorrectly.
name: sweep
on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  sweep:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    env:
      AGENTSVIEW_TEST_ALL: "1" # a missing program fails the test, where it would be skipped
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-go@v7
        with:
          go-version-file: go.mod
      - uses: actions/setup-node@v7
        with:
          node-version: 26
      - run: sudo apt-get update && sudo apt-get install -y tmux
      - run: go test -v -count=1 -timeout 50m -tags live -run TestSweep ./cmd/agentsview | tee sweep.log
        shell: bash # sets pipefail
      - name: Publish the table
        if: ${{ !cancelled() }}
        run: grep '^|' sweep.log >>"$GITHUB_STEP_SUMMARY"
