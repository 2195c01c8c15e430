version: "2"

run:
  build-tags: [browser, clients, frameworks, long, slow]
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
    # Imports go one way: doors -> features -> core -> run and lesson -> db and sys. docs/contributing.md has the picture.
    depguard:
      rules:
        client:
          files: ["**/client/**", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/nightlearn/nightlearn/client/wire]
        postgres:
          files: [$all, "!**/*_sql.go", "!**/internal/db/**", "!**/internal/testenv/**", "!$test"]
          deny:
            - { pkg: github.com/jackc/pgx, desc: SQL has files of its own }
            - { pkg: github.com/pgvector, desc: SQL has files of its own }
        temporal:
          files: [$all, "!**/{workflows,activities,worker,starter}/**", "!**/internal/testenv/**", "!$test"]
          deny:
            - { pkg: go.temporal.io, desc: only the four Temporal packages know Temporal }
        below-temporal:
          files: ["**/internal/**", "!**/internal/{app,features,testenv}/**", "!$test"]
          deny:
            - { pkg: github.com/nightlearn/nightlearn/starter, desc: a feature starts workflows through a small interface }
            - { pkg: github.com/nightlearn/nightlearn/workflows, desc: a feature starts workflows through a small interface }
            - { pkg: github.com/nightlearn/nightlearn/activities, desc: a feature starts workflows through a small interface }
            - { pkg: github.com/nightlearn/nightlearn/worker, desc: a feature starts workflows through a small interface }
        below-doors:
          files: [$all, "!**/main.go", "!**/internal/{app,cli,door,testenv}/**", "!**/worker/**", "!$test"]
          deny:
            - { pkg: github.com/nightlearn/nightlearn/internal/door, desc: only a process and its doors know these }
            - { pkg: github.com/nightlearn/nightlearn/internal/cli, desc: only a process and its doors know these }
            - { pkg: github.com/nightlearn/nightlearn/internal/features, desc: only a process and its doors know these }
        http-client:
          files: [$all, "!**/internal/{app,cli,door,simulation,testenv}/**", "!**/client/**", "!$test"]
          deny:
            - { pkg: github.com/nightlearn/nightlearn/client$, desc: the types are in client/wire }
        core:
          files: ["**/internal/{core,project,cycle,monitor,lesson,rules,reader,cost,history,run,runner,agent,ingest,db,embedding,model,sys}/**", "!$test"]
          deny:
            - { pkg: github.com/nightlearn/nightlearn/internal/planning, desc: an optional feature registers itself with the core }
            - { pkg: github.com/nightlearn/nightlearn/internal/rehearsal, desc: an optional feature registers itself with the core }
            - { pkg: github.com/nightlearn/nightlearn/internal/routing, desc: an optional feature registers itself with the core }
            - { pkg: github.com/nightlearn/nightlearn/internal/nextstep, desc: an optional feature registers itself with the core }
            - { pkg: github.com/nightlearn/nightlearn/internal/ranking, desc: an optional feature registers itself with the core }
            - { pkg: github.com/nightlearn/nightlearn/internal/dream, desc: an optional feature registers itself with the core }
            - { pkg: github.com/nightlearn/nightlearn/internal/transfer, desc: an optional feature registers itself with the core }
            - { pkg: github.com/nightlearn/nightlearn/internal/qvalue, desc: an optional feature registers itself with the core }
        optional:
          files: ["**/internal/{planning,rehearsal,routing,nextstep,ranking,dream,transfer}/**", "!**/internal/planning/**", "!$test"]
          deny:
            - { pkg: github.com/nightlearn/nightlearn/internal/planning, desc: each of these can be removed alone }
            - { pkg: github.com/nightlearn/nightlearn/internal/rehearsal, desc: each of these can be removed alone }
            - { pkg: github.com/nightlearn/nightlearn/internal/routing, desc: each of these can be removed alone }
            - { pkg: github.com/nightlearn/nightlearn/internal/nextstep, desc: each of these can be removed alone }
            - { pkg: github.com/nightlearn/nightlearn/internal/ranking, desc: each of these can be removed alone }
        planning:
          files: ["**/internal/planning/**", "!$test"]
          deny:
            - { pkg: github.com/nightlearn/nightlearn/internal/rehearsal, desc: each of these can be removed alone }
            - { pkg: github.com/nightlearn/nightlearn/internal/routing, desc: each of these can be removed alone }
            - { pkg: github.com/nightlearn/nightlearn/internal/nextstep, desc: each of these can be removed alone }
            - { pkg: github.com/nightlearn/nightlearn/internal/ranking, desc: each of these can be removed alone }
        agents:
          files: [$all, "!**/internal/agent/agents/**", "!**/internal/testenv/**", "!$test"]
          deny:
            - { pkg: github.com/nightlearn/nightlearn/internal/agent/claudecode, desc: the list in agent/agents is the only way to a coding agent }
            - { pkg: github.com/nightlearn/nightlearn/internal/agent/codex, desc: the list in agent/agents is the only way to a coding agent }
            - { pkg: github.com/nightlearn/nightlearn/internal/agent/gemini, desc: the list in agent/agents is the only way to a coding agent }
            - { pkg: github.com/nightlearn/nightlearn/internal/agent/opencode, desc: the list in agent/agents is the only way to a coding agent }
        workflows:
          files: ["**/workflows/**", "!$test"]
          deny:
            - { pkg: github.com/nightlearn/nightlearn/internal/db, desc: workflows touch nothing themselves }
            - { pkg: github.com/nightlearn/nightlearn/internal/config, desc: workflows touch nothing themselves }
        plumbing:
          files: ["**/internal/{agent,ingest,sys}/**", "!$test"]
          deny:
            - { pkg: github.com/nightlearn/nightlearn/internal/db, desc: their callers do the storing }
        algorithms:
          files: ["**/internal/{model,stats,vector}/**", "**/internal/run/{feature,mining,outline,shell,toolchain,topic,trail}/**", "**/internal/{rules/derive,reader/likely,cost/usage,history/match}/**", "**/internal/lesson/{backtest,check,conduct,episode,kinds,lifecycle,llmassist,recall,trial}/**", "**/internal/monitor/*/*.go", "**/internal/planning/goap/**", "**/internal/ingest/capture/**", "!$test"]
          deny:
            - { pkg: os, desc: algorithms do no I/O }
            - { pkg: net, desc: algorithms do no I/O }
            - { pkg: github.com/nightlearn/nightlearn/internal/db, desc: algorithms do no I/O }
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
