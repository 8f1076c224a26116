version: "2"

run:
  timeout: 20m

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/skillreg/skillreg]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - godox
    - misspell
    - nilnesserr
    - noctx
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - wastedassign
  exclusions:
    generated: lax
    presets: [std-error-handling]
    rules:
      # Tests may reach across layers to build what they test against.
      - path: _test\.go$
        linters: [bodyclose, depguard, noctx]
      - path: _test\.go$
        linters: [revive]
        text: context-as-argument
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
          arguments: [{ allowTypesBefore: "*testing.T,testing.TB" }]
        - name: context-keys-type
        - name: error-naming
        - name: error-return
        - name: indent-error-flow
        - name: receiver-naming
        - name: superfluous-else
        - name: time-naming
        - name: unreachable-code
        - name: var-declaration
    # Imports point down the picture in docs/architecture.md.
    depguard:
      rules:
        words:
          files:
            - "**/internal/platform/page/**"
            - "**/internal/skill/**"
            - "**/internal/platform/text/**"
          list-mode: lax
          allow: [github.com/skillreg/skillreg/internal/skill]
          deny:
            - { pkg: github.com/skillreg/skillreg, desc: these packages import only the domain's words }
        parts:
          files:
            - "**/internal/platform/budget/**"
            - "**/internal/search/embed/**"
            - "**/internal/registry/sources/gitfetch/**"
            - "**/internal/ingest/**"
            - "**/internal/daemon/localdb/**"
            - "**/internal/platform/outbound/**"
            - "**/internal/platform/provision/**"
            - "**/internal/scan/**"
            - "**/internal/platform/seal/**"
            - "**/internal/search/**"
            - "**/internal/store/**"
          deny:
            - { pkg: github.com/skillreg/skillreg/internal/registry/access, desc: it is built on this package }
            - { pkg: github.com/skillreg/skillreg/internal/search/finder, desc: it is built on this package }
            - { pkg: github.com/skillreg/skillreg/internal/registry/insight, desc: it is built on this package }
            - { pkg: github.com/skillreg/skillreg/internal/registry, desc: it is built on this package }
        base:
          files:
            - "**/internal/registry/access/**"
            - "**/internal/search/finder/**"
            - "**/internal/platform/jobs/**"
          deny:
            - { pkg: github.com/skillreg/skillreg/internal/registry/webhooks, desc: it is built on this package }
            - { pkg: github.com/skillreg/skillreg/internal/registry/insight, desc: it is built on this package }
            - { pkg: github.com/skillreg/skillreg/internal/registry, desc: it is built on this package }
            - { pkg: github.com/skillreg/skillreg/internal/registry/access, desc: access and finder do not know each other }
            - { pkg: github.com/skillreg/skillreg/internal/search/finder, desc: access and finder do not know each other }
        registry:
          files:
            - "**/internal/registry/**"
          deny:
            - { pkg: github.com/skillreg/skillreg/internal/registry/insight, desc: it is built on the registry }
            - { pkg: github.com/skillreg/skillreg/internal/registry/sets, desc: it is built on the registry }
            - { pkg: github.com/skillreg/skillreg/internal/registry/sources, desc: it is built on the registry }
        below-the-doors:
          files:
            - "**/internal/registry/access/**"
            - "**/internal/platform/budget/**"
            - "**/internal/search/embed/**"
            - "**/internal/search/finder/**"
            - "**/internal/registry/sources/gitfetch/**"
            - "**/internal/ingest/**"
            - "**/internal/registry/insight/**"
            - "**/internal/platform/jobs/**"
            - "**/internal/platform/outbound/**"
            - "**/internal/platform/seal/**"
            - "**/internal/registry/sets/**"
            - "**/internal/registry/sources/**"
            - "**/internal/registry/webhooks/**"
            - "**/internal/daemon/localdb/**"
            - "**/internal/platform/provision/**"
            - "**/internal/registry/**"
            - "**/internal/scan/**"
            - "**/internal/search/**"
            - "**/internal/store/**"
          deny:
            - { pkg: github.com/skillreg/skillreg/api, desc: only doors know the wire format }
            - { pkg: github.com/skillreg/skillreg/client, desc: only doors know the wire format }
            - { pkg: github.com/skillreg/skillreg/internal/api, desc: doors use this package }
            - { pkg: github.com/skillreg/skillreg/internal/console, desc: doors use this package }
            - { pkg: github.com/skillreg/skillreg/internal/daemon, desc: the daemon wires this package }
            - { pkg: google.golang.org/grpc, desc: only doors know the wire format }
        no-database:
          files: ["**/internal/search/embed/**", "**/internal/ingest/**", "**/internal/scan/**"]
          deny:
            - { pkg: github.com/jackc/pgx, desc: this package works without a database }
            - { pkg: github.com/skillreg/skillreg/internal/store, desc: this package works without a database }
        doors:
          files: ["**/internal/api/**", "**/internal/console/**"]
          deny:
            - { pkg: github.com/jackc/pgx, desc: doors go through use cases and their access checks }
            - { pkg: github.com/skillreg/skillreg/internal/store, desc: doors go through use cases and their access checks }
            - { pkg: github.com/skillreg/skillreg/internal/search/finder, desc: doors go through use cases and their access checks }
            - { pkg: github.com/skillreg/skillreg/internal/daemon, desc: the daemon wires the doors }
        client:
          files: ["${base-path}/client/**"]
          deny:
            - { pkg: github.com/skillreg/skillreg/internal/api, desc: a program that links our copy of Google's protos beside Google's own can panic }
            - { pkg: github.com/skillreg/skillreg/internal/search/embed, desc: clients build without cgo }
            - { pkg: github.com/skillreg/skillreg/internal/registry/access, desc: clients do not link the server }
            - { pkg: github.com/skillreg/skillreg/internal/search/finder, desc: clients do not link the server }
            - { pkg: github.com/skillreg/skillreg/internal/registry/insight, desc: clients do not link the server }
            - { pkg: github.com/skillreg/skillreg/internal/registry, desc: clients do not link the server }
            - { pkg: github.com/skillreg/skillreg/internal/store, desc: clients do not link the server }
