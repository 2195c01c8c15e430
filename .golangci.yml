version: "2"

run:
  build-tags: [browser, clients, frameworks, slow]
linters:
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - revive
    - testifylint
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    staticcheck:
      checks: [all, -QF1005] # math.Pow(x, 2) reads better than x written twice
    testifylint:
      disable: [encoded-compare] # some tests mean byte for byte
    misspell:
      ignore-rules: [cancelled, mosquitto]
    thelper:
      tb:
        name: false
    # Imports go one way: doors -> service -> starter -> workflows -> activities -> store and algorithms -> model.
    depguard:
      rules:
        client:
          files: ["**/client/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd]
        postgres:
          files: [$all, "!$test", "!**/internal/store/**", "!**/internal/testenv/**"]
          deny:
            - { pkg: github.com/jackc/pgx, desc: only the store knows PostgreSQL }
            - { pkg: github.com/pgvector, desc: only the store knows PostgreSQL }
        temporal:
          files: [$all, "!$test", "!**/workflows/**", "!**/activities/**", "!**/worker/**", "!**/starter/**", "!**/internal/testenv/**"]
          deny:
            - { pkg: go.temporal.io, desc: only the four Temporal packages know Temporal }
        doors:
          files: ["**/internal/cli/**", "**/internal/door/**", "!$test"]
          deny:
            - { pkg: github.com/nightlearn/nightlearn/internal/store, desc: doors go through the service }
            - { pkg: github.com/nightlearn/nightlearn/starter, desc: doors go through the service }
            - { pkg: github.com/nightlearn/nightlearn/workflows, desc: doors go through the service }
            - { pkg: github.com/nightlearn/nightlearn/activities, desc: doors go through the service }
        below-doors:
          files: [$all, "!**/main.go", "!**/internal/{app,cli,door,testenv}/**", "!$test"]
          deny:
            - { pkg: github.com/nightlearn/nightlearn/internal/door, desc: only a process and its doors know the doors and the service }
            - { pkg: github.com/nightlearn/nightlearn/internal/service, desc: only a process and its doors know the doors and the service }
            - { pkg: github.com/nightlearn/nightlearn/internal/cli, desc: only a process and its doors know the doors and the service }
        service:
          files: ["**/internal/service/**", "!$test"]
          deny:
            - { pkg: github.com/nightlearn/nightlearn/workflows, desc: the service goes through the starter }
            - { pkg: github.com/nightlearn/nightlearn/activities, desc: the service goes through the starter }
        below-temporal:
          files: ["**/internal/{embedding,ingest,learn,model,monitor,plan,store,sys}/**", "!$test"]
          deny:
            - { pkg: github.com/nightlearn/nightlearn/starter, desc: the Temporal packages are above this one }
            - { pkg: github.com/nightlearn/nightlearn/workflows, desc: the Temporal packages are above this one }
            - { pkg: github.com/nightlearn/nightlearn/activities, desc: the Temporal packages are above this one }
        workflows:
          files: ["**/workflows/**", "!$test"]
          deny:
            - { pkg: github.com/nightlearn/nightlearn/internal/store, desc: workflows touch nothing themselves }
            - { pkg: github.com/nightlearn/nightlearn/internal/config, desc: settings reach workflows through activities }
        ingest:
          files: ["**/internal/ingest/**", "**/internal/sys/**", "!$test"]
          deny:
            - { pkg: github.com/nightlearn/nightlearn/internal/store, desc: their callers do the storing }
        algorithms:
          files: ["**/internal/learn/**", "**/internal/model/**", "**/internal/monitor/*/*.go", "**/internal/planning/goap/**", "**/internal/ingest/capture/**", "!$test"]
          deny:
            - { pkg: os, desc: algorithms do no I/O }
            - { pkg: net, desc: algorithms do no I/O }
            - { pkg: github.com/nightlearn/nightlearn/internal/store, desc: algorithms do no I/O }
            - { pkg: github.com/nightlearn/nightlearn/internal/embedding, desc: algorithms are given their vectors }
  exclusions:
    rules:
      # Closing what was only read, or a listener, has nothing to report.
      - linters: [errcheck]
        source: '^\s*defer [\w.]+\.Close\((ctx|[tb]\.Context\(\))?\)$'

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
