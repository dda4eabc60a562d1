name: test
on:
  push:
  pull_request:
permissions:
  contents: read
jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-go@v7
        with:
          go-version-file: go.mod
      - uses: actions/setup-node@v7
        with:
          node-version: 26
      - uses: actions/cache@v6
        with:
          path: ~/.cache/agentsview-test
          key: agents-${{ hashFiles('cmd/agentsview/live*_test.go') }}
      - run: .ci/run
  macos:
    runs-on: macos-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-go@v7
        with:
          go-version-file: go.mod
      # macOS has zsh and sshd, and a bash from 2007.
      - run: brew install bash fish nushell oh-my-posh starship tmux zellij
      - run: go test -v ./...
