package feature_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/runtest"
)

func read(line string) model.Step { return feature.ReadStep(runtest.Step(line), "/home/dev/app") }

func TestSignature(t *testing.T) {
	for output, wanted := range map[string]string{
		"Exit code 1": "",
		"Exit code 127\n/bin/bash: line 12: jq: command not found":                                     "jq: command not found",
		"/opt/env/bin/python3.11: No module named yaml":                                                "No module named yaml",
		"Traceback (most recent call last):\n  File \"a.py\", line 3\n    missing()\nKeyError: 'user'": "KeyError: 'user'",
		"\x1b[31msrc/app/main.go:14:2: undefined: Foo\x1b[0m\nsrc/app/b.go:1:1: undefined: Bar":        "undefined: Foo",
		"dial tcp 10.0.0.7:5432: connection refused after 1.5s (trace 9f8e7d6c5b4a)":                   "dial tcp <n>:<n>: connection refused after <n> (trace <hash>)",
		"[check] $ ./verify\n[check] cannot reach the registry\n[check] ERROR task failed":             "cannot reach the registry",
		"a.go:3:\t// unknown keys are invalid\nopen /home/ann/cache/x: permission denied":              "open <path>: permission denied",
		"找不到模块": "找不到模块",
	} {
		assert.Equal(t, wanted, feature.Signature(output))
	}
	assert.Equal(t, "Table <name> doesn't exist", feature.General("Table 'shop.orders' doesn't exist"))
}

func TestHeadsRolesAndJobs(t *testing.T) {
	for line, wanted := range map[string]string{
		"CI=1 npm test -- x":                         "npm test//test",
		"pnpm --filter api run lint:fix":             "pnpm run lint:fix//lint",
		"python3 ./tools/run_tests.py orders":        "tools/run_tests.py//test",
		"python -m venv x":                           "python -m venv x//",
		"bin/test orders":                            "bin/test//test",
		"./gradlew :app:test --tests Cart":           "./gradlew :app:test//test",
		"mvn -q test":                                "mvn test//test",
		"bundle exec rspec spec/a_spec.rb":           "bundle exec rspec//test",
		"cargo clippy --all-targets":                 "cargo clippy//lint",
		"cargo fmt":                                  "cargo fmt//format",
		"uv run ruff format .":                       "uv run ruff format//format",
		"npx tsc --noEmit":                           "npx tsc//type-check",
		"mise exec -- go build ./...":                "mise exec -- go build//build",
		"pip install -r requirements.txt":            "pip install//install",
		"pip install requests":                       "pip install//",
		"git -C /home/dev/app status":                "git status/look/",
		"git stash pop":                              "git stash pop/edit/",
		"sed -i s/a/b/ x.rb":                         "sed/edit/",
		"grep word":                                  "grep/look/",
		"pytest --version":                           "pytest/look/",
		"node -e 'console.log(1)'":                   "node -e/try/",
		"source .venv/bin/activate":                  "source/set-up/",
		`think {"thought": "hm"}`:                    "think/plan/",
		`Edit {"file_path": "a.go"}`:                 "Edit/edit/",
		`editor {"command": "view", "path": "b.go"}`: "editor/look/",
		`orders.search {"query": "late"}`:            "orders.search//",
	} {
		call := read(line).Calls[0]
		assert.Equal(t, wanted, fmt.Sprintf("%s/%s/%s", call.Head, call.Role, call.Job), line)
	}
}

func TestHowEachCallEnded(t *testing.T) {
	for line, wanted := range map[string]string{
		"make a && make b":                    "worked worked",
		"make a | tail":                       "unknown",
		"make a | tail => done":               "worked",
		"make a | grep -c x => 3":             "unknown",
		"make a | tail => Error: no compiler": "failed",
		"cargo test | tail => test result: FAILED. 1 passed; 1 failed":           "failed",
		"go test ./... | tail => Error: expected in this test\nok  \tshop\t0.1s": "worked",
		"go build ./... 2>&1 | head => cart.go:3:1: undefined: x":                "failed",
		"grep -n x a.go | head => a.go:3:1: undefined: x":                        "worked",
		"cat build.log => Error: no compiler":                                    "worked",
		"rg x | head => zsh: command not found: rg":                              "failed",
		"make fmt && make lint && make test !! make: *** [lint] Error 1":         "worked failed unknown",
		"yq . a.yml && make !! bash: yq: command not found":                      "failed unknown",
		"git push ?? not yet": "unknown",
		`orders.get {"id": "7"} => {"error": "no such order"}`:                    "failed",
		`orders.get {"id": "7"} => {"error": null, "note": "Error: in the text"}`: "worked",
		`Read {"file_path": "a.log"} => Error: no compiler`:                       "worked",
	} {
		var results []string
		for _, call := range read(line).Calls {
			results = append(results, map[model.CallResult]string{model.CallWorked: "worked", model.CallFailed: "failed", model.CallUnknown: "unknown"}[call.Result])
		}
		assert.Equal(t, wanted, strings.Join(results, " "), line)
	}
}

func TestAnExcerptTellsAsMuchAsItsOutput(t *testing.T) {
	lines := []string{
		"Compiling shop v0.1.0", "", "ok  \tshop\t0.1s", "Error: no compiler", "--- FAIL: TestCart", "cart.go:3:1: undefined: x", "3 passed",
		"bash: make: command not found", "[lint] ERROR task failed", "        if err != nil {", "warning: unused", "Tests: 1 failed, 2 passed",
	}

	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		output := "starting\n"
		for range random.IntN(8) {
			output += lines[random.IntN(len(lines))] + "\n"
		}

		whole := wire.Step{Action: "shell", Input: "make check 2>&1 | tail"}
		brief := whole
		feature.Settle(&whole, output)
		feature.Settle(&brief, feature.Excerpt(output))
		assert.Equal(t, whole, brief, output)
	}
}

func TestCallsNameNobodysFolders(t *testing.T) {
	call := read("cd /home/dev/app/web && CACHE=/home/dev/.cache lint /home/dev/app/web/a.ts /Users/ann/b.ts").Calls[0]
	assert.Equal(t, "web", call.Dir)
	assert.Equal(t, "CACHE=~/.cache lint a.ts ~/b.ts", call.String())
}

func TestOnlyOpeningChoicesAreActions(t *testing.T) {
	steps := []string{"ls", `Task {"prompt": "look"}`}
	for i := range 30 {
		steps = append(steps, fmt.Sprintf("tool%d {}", i))
	}

	run := feature.Derive(runtest.Experience(1, steps...))
	assert.Len(t, run.Actions, 8)
	assert.Nil(t, run.Score, "an absent success is unknown")
	assert.True(t, feature.Did(run, "tool29"))
}

func FuzzDerive(f *testing.F) {
	f.Add("a=1; f() { x <(y) | z; } && export", "Error: 'x' at /a/b.c:1")
	f.Add("", "\n")
	f.Fuzz(func(t *testing.T, input, output string) {
		step := wire.Step{Input: input, Error: output}
		run := feature.Derive(&model.Record{Steps: []wire.Step{step, step}})
		assert.NotContains(t, run.Actions, "")
		if signature := run.Steps[0].Error; signature != "" {
			assert.Contains(t, feature.Signatures(output), signature)
		}
	})
}
