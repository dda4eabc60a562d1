version: 2
project_name: agentsview
before:
  hooks:
    - >-
      sh -ec 'mkdir -p .generated/completions && go build -o .generated/agentsview -ldflags "-X main.releaseVersion={{ .Version }}" ./cmd/agentsview &&
      for shell in bash zsh fish; do .generated/agentsview completion $shell > .generated/completions/agentsview.$shell; done &&
      .generated/agentsview manual | gzip -9n > .generated/agentsview.1.gz'
builds:
  - main: ./cmd/agentsview
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.releaseVersion={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    targets: [linux_amd64_v1, linux_arm64, darwin_amd64_v1, darwin_arm64, windows_amd64_v1]
archives:
  - formats: [tar.gz]
    format_overrides:
      - {goos: windows, formats: [zip]}
    files:
      - LICENSE
      - README.md
      - docs/*
      - {src: .generated/completions/*, dst: completions, strip_parent: true}
      - {src: .generated/agentsview.1.gz, dst: man, strip_parent: true}
nfpms:
  - formats: [deb]
    maintainer: The agentsview authors
    description: Tell which coding agents await input, work or are done
    license: MIT
    section: utils
    contents:
      - {src: .generated/completions/agentsview.bash, dst: /usr/share/bash-completion/completions/agentsview}
      - {src: .generated/completions/agentsview.zsh, dst: /usr/share/zsh/vendor-completions/_agentsview}
      - {src: .generated/completions/agentsview.fish, dst: /usr/share/fish/vendor_completions.d/agentsview.fish}
      - {src: .generated/agentsview.1.gz, dst: /usr/share/man/man1/agentsview.1.gz}
      - {src: LICENSE, dst: /usr/share/doc/agentsview/copyright}
changelog:
  disable: true
