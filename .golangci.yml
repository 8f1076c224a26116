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
    - lll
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
    gocritic:
      enabled-checks: [ruleguard]
      settings:
        ruleguard:
          rules: ${base-path}/scripts/lint/rules.go
          failOn: all
    lll:
      line-length: 140
      tab-width: 4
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
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: time-naming
        - name: unreachable-code
        - name: var-declaration
    # Imports point down the picture in docs/architecture.md. Each layer lists what it may
    # import from this module, so a new package is barred from the rest until it is added here.
    depguard:
      rules:
        platform:
          files:
            - "**/internal/platform/**"
          list-mode: lax
          allow:
            - github.com/skillreg/skillreg/internal/platform
          deny:
            - { pkg: github.com/skillreg/skillreg, desc: "platform knows nothing of skills" }
            - { pkg: github.com/jackc/pgx, desc: "all SQL is in internal/store" }
            - { pkg: google.golang.org/grpc, desc: "only doors know the wire format" }
        words:
          files:
            - "**/internal/skill/**"
          list-mode: lax
          allow:
            - github.com/skillreg/skillreg/internal/platform
            - github.com/skillreg/skillreg/internal/skill
          deny:
            - { pkg: github.com/skillreg/skillreg, desc: "every layer imports this one" }
            - { pkg: github.com/jackc/pgx, desc: "all SQL is in internal/store" }
            - { pkg: google.golang.org/grpc, desc: "only doors know the wire format" }
        packages:
          files:
            - "**/internal/ingest/**"
            - "**/internal/scan/**"
          list-mode: lax
          allow:
            - github.com/skillreg/skillreg/internal/ingest
            - github.com/skillreg/skillreg/internal/platform
            - github.com/skillreg/skillreg/internal/scan
            - github.com/skillreg/skillreg/internal/skill
          deny:
            - { pkg: github.com/skillreg/skillreg, desc: "reading and scanning packages needs no database or daemon" }
            - { pkg: github.com/jackc/pgx, desc: "all SQL is in internal/store" }
            - { pkg: google.golang.org/grpc, desc: "only doors know the wire format" }
        store:
          files:
            - "**/internal/store/**"
          list-mode: lax
          allow:
            - github.com/skillreg/skillreg/internal/platform
            - github.com/skillreg/skillreg/internal/skill
            - github.com/skillreg/skillreg/migrations
          deny:
            - { pkg: github.com/skillreg/skillreg, desc: "the store keeps what it is given, and decides nothing" }
            - { pkg: google.golang.org/grpc, desc: "only doors know the wire format" }
        ranking:
          files:
            - "**/internal/search/**"
            - "!**/internal/search/finder/**"
          list-mode: lax
          allow:
            - github.com/skillreg/skillreg/internal/platform
            - github.com/skillreg/skillreg/internal/search/embed
            - github.com/skillreg/skillreg/internal/skill
          deny:
            - { pkg: github.com/skillreg/skillreg, desc: "of the search packages, only finder reads the database" }
            - { pkg: github.com/jackc/pgx, desc: "all SQL is in internal/store" }
            - { pkg: google.golang.org/grpc, desc: "only doors know the wire format" }
        finder:
          files:
            - "**/internal/search/finder/**"
          list-mode: lax
          allow:
            - github.com/skillreg/skillreg/internal/platform
            - github.com/skillreg/skillreg/internal/search
            - github.com/skillreg/skillreg/internal/skill
            - github.com/skillreg/skillreg/internal/store
          deny:
            - { pkg: github.com/skillreg/skillreg, desc: "the use cases call the finder, and check access first" }
            - { pkg: github.com/jackc/pgx, desc: "all SQL is in internal/store" }
            - { pkg: google.golang.org/grpc, desc: "only doors know the wire format" }
        importer:
          files:
            - "**/internal/importer/**"
          list-mode: lax
          allow:
            - github.com/skillreg/skillreg/internal/ingest
            - github.com/skillreg/skillreg/internal/platform
            - github.com/skillreg/skillreg/internal/scan
            - github.com/skillreg/skillreg/internal/skill
          deny:
            - { pkg: github.com/skillreg/skillreg, desc: "skillctl links this package, so it reaches a registry only through its own interface" }
            - { pkg: github.com/jackc/pgx, desc: "all SQL is in internal/store" }
            - { pkg: google.golang.org/grpc, desc: "only doors know the wire format" }
        use-cases:
          files:
            - "**/internal/registry/**"
            - "!**/internal/registry/access/oidc/oidctest/**"
          list-mode: lax
          allow:
            - github.com/skillreg/skillreg/internal/importer
            - github.com/skillreg/skillreg/internal/ingest
            - github.com/skillreg/skillreg/internal/platform
            - github.com/skillreg/skillreg/internal/registry
            - github.com/skillreg/skillreg/internal/scan
            - github.com/skillreg/skillreg/internal/search
            - github.com/skillreg/skillreg/internal/skill
            - github.com/skillreg/skillreg/internal/store
          deny:
            - { pkg: github.com/skillreg/skillreg, desc: "doors and the daemon call the use cases" }
            - { pkg: github.com/jackc/pgx, desc: "all SQL is in internal/store" }
            - { pkg: google.golang.org/grpc, desc: "only doors know the wire format" }
        base-of-the-use-cases:
          files:
            - "**/internal/registry/access/**"
            - "**/internal/registry/admission/**"
            - "**/internal/registry/catalog/**"
            - "**/internal/registry/skilltx/**"
          list-mode: lax
          allow:
            - github.com/skillreg/skillreg/internal/registry/access
            - github.com/skillreg/skillreg/internal/registry/admission
          deny:
            - { pkg: github.com/skillreg/skillreg/internal/registry, desc: "the other use cases are built on this package" }
        doors:
          files:
            - "**/internal/api/**"
            - "**/internal/console/**"
          list-mode: lax
          allow:
            - github.com/skillreg/skillreg/api
            - github.com/skillreg/skillreg/examples/agents
            - github.com/skillreg/skillreg/internal/api
            - github.com/skillreg/skillreg/internal/daemon/datadir
            - github.com/skillreg/skillreg/internal/ingest
            - github.com/skillreg/skillreg/internal/platform
            - github.com/skillreg/skillreg/internal/registry
            - github.com/skillreg/skillreg/internal/scan
            - github.com/skillreg/skillreg/internal/skill
          deny:
            - { pkg: github.com/skillreg/skillreg, desc: "doors go through the use cases and their access checks" }
            - { pkg: github.com/jackc/pgx, desc: "all SQL is in internal/store" }
        cli:
          files:
            - "**/internal/cli/**"
          list-mode: lax
          allow:
            - github.com/skillreg/skillreg/api
            - github.com/skillreg/skillreg/client
            - github.com/skillreg/skillreg/internal/api/mcp/relay
            - github.com/skillreg/skillreg/internal/api/setreport
            - github.com/skillreg/skillreg/internal/cli
            - github.com/skillreg/skillreg/internal/daemon/datadir
            - github.com/skillreg/skillreg/internal/importer
            - github.com/skillreg/skillreg/internal/ingest
            - github.com/skillreg/skillreg/internal/platform
            - github.com/skillreg/skillreg/internal/scan
            - github.com/skillreg/skillreg/internal/skill
          deny:
            - { pkg: github.com/skillreg/skillreg, desc: "skillctl does not link the server" }
            - { pkg: github.com/jackc/pgx, desc: "all SQL is in internal/store" }
        daemon:
          files:
            - "**/internal/daemon/**"
          list-mode: lax
          deny:
            - { pkg: github.com/skillreg/skillreg/internal/cli, desc: "the daemon does not link skillctl" }
            - { pkg: github.com/skillreg/skillreg/internal/testing, desc: "it is for tests alone" }
        client:
          files:
            - "${base-path}/client/**"
          list-mode: lax
          allow:
            - github.com/skillreg/skillreg/api
            - github.com/skillreg/skillreg/client
            - github.com/skillreg/skillreg/internal/ingest
            - github.com/skillreg/skillreg/internal/platform
            - github.com/skillreg/skillreg/internal/skill
          deny:
            - { pkg: github.com/skillreg/skillreg, desc: "clients link neither the server, nor cgo, nor our copy of Google's protos" }
