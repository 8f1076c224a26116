# What "make dist" builds. It publishes nothing.
version: 2
project_name: skillreg

release:
  disable: true

snapshot:
  version_template: "{{ .Env.VERSION }}"

builds:
  - &common
    id: skillctl
    main: ./cmd/skillctl
    binary: skillctl
    env: [CGO_ENABLED=0]
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64, windows_arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/skillreg/skillreg/internal/platform/version.release={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

  # Runs no model itself: it searches by keyword, or through --embedding-url.
  - &registryd
    <<: *common
    id: registryd-nocgo
    main: ./cmd/registryd
    binary: registryd
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64]

  # The whole daemon needs the C compiler of its own system, so of these four,
  # all but this machine's are skipped.
  - &cgo
    <<: *registryd
    id: registryd-linux-amd64
    env: [CGO_ENABLED=1]
    targets: [linux_amd64]
    skip: '{{ ne (print .Runtime.Goos "_" .Runtime.Goarch) "linux_amd64" }}'
  - <<: *cgo
    id: registryd-linux-arm64
    targets: [linux_arm64]
    skip: '{{ ne (print .Runtime.Goos "_" .Runtime.Goarch) "linux_arm64" }}'
  - <<: *cgo
    id: registryd-darwin-amd64
    targets: [darwin_amd64]
    skip: '{{ ne (print .Runtime.Goos "_" .Runtime.Goarch) "darwin_amd64" }}'
  - <<: *cgo
    id: registryd-darwin-arm64
    targets: [darwin_arm64]
    skip: '{{ ne (print .Runtime.Goos "_" .Runtime.Goarch) "darwin_arm64" }}'

archives:
  - id: skillctl
    ids: [skillctl]
    name_template: "skillctl_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    format_overrides: [{ goos: windows, formats: [zip] }]
    files: [LICENSE]
  # The daemon comes with the example skills, for a first search.
  - id: registryd
    ids: [registryd-linux-amd64, registryd-linux-arm64, registryd-darwin-amd64, registryd-darwin-arm64]
    name_template: "registryd_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    files: &daemon-files [LICENSE, README.md, CHANGELOG.md, CONTRIBUTING.md, SECURITY.md, docs, api/proto, examples/skills]
  - id: registryd-nocgo
    ids: [registryd-nocgo]
    name_template: "registryd-nocgo_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    files: *daemon-files

checksum:
  name_template: checksums.txt
  # The wheel and the source archive, which the Makefile builds.
  extra_files: [{ glob: .tools/python-dist/skillreg-* }]
