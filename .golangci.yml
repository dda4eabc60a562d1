version: "2"
run:
  build-tags: [live]
linters:
  enable: [bodyclose, copyloopvar, depguard, errorlint, forbidigo, gochecknoinits, gocritic, misspell, nolintlint, revive, unconvert, unparam, usestdlibvars]
  settings:
    depguard:
      rules:
        no-io:
          files: ["**/report/**", "**/format/**", "!$test"]
          deny:
            - {pkg: net, desc: report and format do no I/O}
            - {pkg: os/, desc: report and format do no I/O}
        format-no-os:
          files: ["**/format/**", "!$test"]
          deny:
            - {pkg: os, desc: format only returns text}
        redact:
          list-mode: lax
          files: ["**/report/redact/**", "!$test"]
          allow: [agentsview/report/redact]
          deny:
            - {pkg: agentsview/, desc: see the package table in docs/development.md}
        report:
          list-mode: lax
          files: ["**/report/*.go", "!$test"]
          allow: [agentsview/report/redact$]
          deny:
            - {pkg: agentsview/, desc: see the package table in docs/development.md}
        report-packages:
          list-mode: lax
          files: ["**/report/{merge,query,track,harness,schema,usage}/*.go", "!$test"]
          allow: [agentsview/report$, agentsview/report/redact$]
          deny:
            - {pkg: agentsview/, desc: see the package table in docs/development.md}
        format:
          list-mode: lax
          files: ["**/format/**", "!$test"]
          allow: [agentsview/report]
          deny:
            - {pkg: agentsview/, desc: see the package table in docs/development.md}
        sources:
          list-mode: lax
          files: ["**/sources/*.go", "**/sources/deadline/*.go", "**/sources/internal/**", "!$test"]
          allow: [agentsview/report$, agentsview/report/redact$, agentsview/report/usage, agentsview/report/harness, agentsview/sources$, agentsview/sources/deadline, agentsview/sources/internal]
          deny:
            - {pkg: agentsview/, desc: see the package table in docs/development.md}
        inspect:
          list-mode: lax
          files: ["**/sources/inspect/*.go", "!$test"]
          allow: [agentsview/report$, agentsview/report/redact$, agentsview/report/usage, agentsview/sources$, agentsview/sources/deadline, agentsview/sources/internal, agentsview/report/harness]
          deny:
            - {pkg: agentsview/, desc: see the package table in docs/development.md}
        agents:
          list-mode: lax
          files: ["**/sources/{claude,codex,copilot,gemini,opencode,qwen}/**", "!$test"]
          allow: [agentsview/report$, agentsview/report/redact$, agentsview/report/usage, agentsview/sources$, agentsview/sources/deadline, agentsview/sources/internal, agentsview/report/harness, agentsview/sources/inspect, agentsview/sources/opencode/internal]
          deny:
            - {pkg: agentsview/, desc: see the package table in docs/development.md}
        other-sources:
          list-mode: lax
          files: ["**/sources/{remote,demo,panes}/**", "!$test"]
          allow: [agentsview/report$, agentsview/report/redact$, agentsview/report/usage, agentsview/sources$, agentsview/sources/deadline, agentsview/sources/internal, agentsview/report/harness, agentsview/report/schema, agentsview/report/track, agentsview/sources/panes$]
          deny:
            - {pkg: agentsview/, desc: see the package table in docs/development.md}
        monitor:
          list-mode: lax
          files: ["**/sources/monitor/*.go", "!$test"]
          allow: [agentsview/report$, agentsview/report/redact$, agentsview/report/usage, agentsview/sources$, agentsview/sources/deadline, agentsview/sources/internal, agentsview/report/, agentsview/sources/inspect, agentsview/sources/panes$]
          deny:
            - {pkg: agentsview/, desc: see the package table in docs/development.md}
        navigate:
          list-mode: lax
          files: ["**/sources/navigate/*.go", "!$test"]
          allow: [agentsview/report$, agentsview/report/redact$, agentsview/report/usage, agentsview/sources$, agentsview/sources/deadline, agentsview/sources/internal, agentsview/sources/panes]
          deny:
            - {pkg: agentsview/, desc: see the package table in docs/development.md}
        marks:
          list-mode: lax
          files: ["**/sources/marks/*.go", "!$test"]
          allow: [agentsview/report$, agentsview/report/redact$, agentsview/report/usage, agentsview/sources$, agentsview/sources/deadline, agentsview/sources/internal, agentsview/report/track, agentsview/sources/panes$, agentsview/sources/panes/tmux]
          deny:
            - {pkg: agentsview/, desc: see the package table in docs/development.md}
        registry:
          list-mode: lax
          files: ["**/sources/registry/*.go", "!$test"]
          allow: [agentsview/sources]
          deny:
            - {pkg: agentsview/, desc: see the package table in docs/development.md}
        product:
          files: ["!$test", "!**/sourcetest/*.go", "!**/benchmark/*.go", "!**/capture/*.go", "!**/picture/*.go"]
          deny:
            - {pkg: agentsview/sources/sourcetest, desc: it writes files}
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^os\.(Args|Environ|Getenv|LookupEnv|UserHomeDir|Exit|Stdin|Stdout|Stderr)$
          msg: only cmd touches the process; a source asks its Machine
        - pattern: ^(os\.(Create.*|WriteFile|Mkdir.*|Remove.*|Rename|Symlink|Link|Chmod|Chtimes|Truncate|O_(WRONLY|RDWR|CREATE))|xdg\.(Config|Cache|Data|State|Runtime)File)$
          msg: agentsview writes no file
        - pattern: ^os\.(Open|ReadFile|ReadDir)$
          msg: use package disk, which has limits and never waits on a FIFO
        - pattern: ^termenv\.(Output\.)?(HasDarkBackground|BackgroundColor|ForegroundColor)$
          msg: asking the terminal can hang
  exclusions:
    presets: [std-error-handling]
    rules:
      - {path: '_test\.go$|/sourcetest/|/benchmark/|/capture/|/picture/', linters: [forbidigo]}
      - {path: ^cmd/, linters: [forbidigo], text: only cmd touches}
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
