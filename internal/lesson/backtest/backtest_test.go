package backtest_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/backtest"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/practice"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/recovery"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/runtest"
)

func gateOn(t *testing.T, runs ...[][]string) *backtest.Gate {
	t.Helper()

	gate, err := backtest.NewGate(t.Context(), runtest.History(slices.Concat(runs...)...).Conversations(), 3)
	require.NoError(t, err)
	return gate
}

func fix(subject, signature, action string) *model.Lesson {
	return &model.Lesson{Kind: recovery.Name, Subject: subject, When: model.Conditions{Errors: []string{signature}}, Pattern: wire.Pattern{Actions: []string{action}}}
}

func practiceOf(job model.Job, action string) *model.Lesson {
	return &model.Lesson{Kind: practice.Name, Subject: action, When: model.Conditions{Jobs: []model.Job{job}}, Pattern: wire.Pattern{Actions: []string{action}}}
}

func TestTheGateJudgesALessonAsItIsStored(t *testing.T) {
	const cause = "error: unrecognized arguments: --cov"
	gate := gateOn(t, runtest.Repeat(4, "pytest -p plug# --cov !! # Unhandled error\n"+cause, "pytest -p plug#"))

	passed := gate.TestFix(fix("without --cov of pytest", cause, "pytest -p <name>"))
	assert.Equal(t, backtest.Serve, passed.Outcome)
	assert.Equal(t, &wire.TrackRecord{Occasions: 4, Worked: 4, Calls: 4, FailedCalls: 4}, passed.Record)

	for reason, l := range map[string]*model.Lesson{
		"`pytest -p` is not a command that was seen to work":      fix("without --cov of pytest", cause, "pytest -p"),
		"its error is a line that is printed whatever went wrong": fix("without --cov of pytest", "# Unhandled error", "pytest -p <name>"),
		"no stored run has its error":                             fix("without --cov of pytest", "error: the disk is full", "pytest -p <name>"),
		"no stored run got past the error in this way":            fix("first make clean", cause, "make clean"),
	} {
		verdict := gate.TestFix(l)
		assert.Equal(t, backtest.Reject, verdict.Outcome, reason)
		assert.Equal(t, reason, verdict.Reason)
	}
}

func TestAPracticeMustDoItsJobAsItIsSpelled(t *testing.T) {
	gate := gateOn(t, runtest.Repeat(4, "cargo fmt --check", "uv pip install -r a#.txt -r b#.txt", "cargo test"))

	assert.Equal(t, backtest.Serve, gate.TestPractice(practiceOf(model.TestJob, "cargo test")).Outcome)
	assert.Equal(t, "`cargo fmt --check` does not do that job", gate.TestPractice(practiceOf(model.FormatJob, "cargo fmt --check")).Reason)
	assert.Equal(t, "`uv pip install -r -r` is not a command that was seen to work", gate.TestPractice(practiceOf(model.InstallJob, "uv pip install -r -r")).Reason)
}

func TestWhateverTheHistoryNineInTenStoppedCallsHadFailed(t *testing.T) {
	commands := []string{"make ship", "make ship FAST=1", "CI=1 make ship", "make ship --dry"}
	const failure = " !! Error: cannot find the SIGNER setting"

	stopped := 0
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		chances := []float64{random.Float64() * 1.5, random.Float64() * 1.5, random.Float64() * 1.5, random.Float64() * 1.5}

		runs := make([][]string, 20)
		for i := range runs {
			which := random.IntN(len(commands))
			runs[i] = []string{commands[which]}
			if random.Float64() < chances[which] {
				runs[i] = []string{commands[which] + failure, "SIGNER=me " + commands[which]}
			}
		}

		for _, trigger := range gateOn(t, runs).TestFix(fix("variable SIGNER", "cannot find the SIGNER setting", "SIGNER=me make ship")).Triggers {
			var calls, failed int
			for _, line := range slices.Concat(runs...) {
				if step := feature.ReadStep(runtest.Step(line), ""); feature.Triggered(&step, []model.Trigger{trigger}) {
					calls++
					failed += map[bool]int{true: 1}[step.Failed]
				}
			}
			assert.GreaterOrEqual(t, 10*failed, 9*calls, "seed %d: %s", seed, trigger)
			stopped++
		}
	}
	assert.Positive(t, stopped)
}

func TestALessonReliesOnWhatItsCommandNames(t *testing.T) {
	checkout := fstest.MapFS{
		"Makefile":                  {Data: []byte("lint vet: deps\n\tgolangci-lint run\n")},
		"package.json":              {Data: []byte(`{"scripts": {"test:unit": "vitest"}}`)},
		"mise.toml":                 {Data: []byte("[tasks.fmt]\nrun = 'gofmt -w .'\n")},
		"mise-tasks/test/e2e":       {},
		"scripts/test.sh":           {},
		"packages/web/package.json": {Data: []byte(`{"scripts":{"test":"jest"}}`)},
	}

	for action, gone := range map[string]string{
		"make vet": "", "npm run test:unit": "", "mise run fmt": "", "mise run test:e2e <tests>": "", "bash scripts/test.sh": "",
		"cd packages/web && npm test": "", "cargo test": "", ".venv/bin/pytest <tests>": "", "pnpm --filter api test": "", "go test ./...": "",

		"make test": "test", "npm test": "test", "npm run lint": "lint", "mise run lint": "lint", "./scripts/lint.sh": "scripts/lint.sh",
		"cd packages/api && pytest": "packages/api", "pytest tests/unit/": "tests/unit", "go test ./old/...": "old",
	} {
		found, err := backtest.Gone(practiceOf(model.TestJob, action), checkout)
		require.NoError(t, err)
		assert.Equal(t, gone, found, action)
	}
}
