commands:
  build: {argv: [go, build, -o, /dev/null, ./...], repeatable: true}
  run-unit-tests: {argv: [go, test, -short, ./...], repeatable: true}
  run-integration-tests: {argv: [go, test, ./...], repeatable: true}
  check-races: {argv: [go, test, -race, ./...], repeatable: true}
  check-flakiness: {argv: [go, test, -count=3, -shuffle=on, ./...], repeatable: true}
  measure-coverage: {argv: [go, test, -cover, ./...], repeatable: true}
  analyze-gaps: {argv: [sh, -c, 'go test -coverprofile="$0" ./... && go tool cover -func="$0"', "{tmp}/cover.out"], repeatable: true}
  benchmark: {argv: [go, test, -run, ^$, -bench, ., ./...], repeatable: true}
  run-linters: {argv: [go, vet, ./...], repeatable: true}
  verify-dependencies: {argv: [go, mod, verify], repeatable: true}
tests: {argv: [go, test, "{folders}"]}
sensors:
  - {argv: [go, build, -o, /dev/null, ./...], exit: build.ok}
  - {argv: [go, vet, ./...], exit: lint.clean}
  - {argv: [go, test, "-coverprofile={tmp}/cover.out", ./...], exit: tests.passing, format: gocover, file: "{tmp}/cover.out"}
