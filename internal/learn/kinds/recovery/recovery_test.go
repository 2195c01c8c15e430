package recovery_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/learn/feature"
	"github.com/nightlearn/nightlearn/internal/learn/kinds/recovery"
	"github.com/nightlearn/nightlearn/internal/learn/learntest"
)

const edit = `Edit {"file_path": "/home/dev/app/src/cart.rs"}`

func find(t *testing.T, runs ...[]string) recovery.Findings {
	t.Helper()

	miner, err := recovery.NewMiner(t.Context(), learntest.History(runs...).Conversations(), 3)
	require.NoError(t, err)
	findings, err := miner.Find(t.Context())
	require.NoError(t, err)
	return findings
}

func actions(findings recovery.Findings) []string {
	var all []string
	for _, l := range findings.Lessons {
		all = append(all, strings.Join(l.Actions, " and "))
	}
	return all
}

func TestAStrongFixCountsFromItsFirstSighting(t *testing.T) {
	for wanted, steps := range map[string][]string{
		"bundle exec rspec": {"rspec spec/part#_spec.rb !! rspec: command not found", "ls bin", "bundle exec rspec spec/part#_spec.rb"},
		"python3":           {"python tools/part#.py !! bash: python: command not found", "python3 tools/part#.py"},
		"docker compose":    {"docker-compose up -d !! zsh: command not found: docker-compose", "docker compose up -d"},
		"./mvnw":            {"mvn -q test !! mvn: command not found", "ls -a", "./mvnw -q test"},
		"pnpm vitest run":   {`npm test !! npm error Missing script: "test"`, "cat package.json", "pnpm vitest run"},
		"uv run pytest":     {"pytest tests/test_#.py !! ImportError while loading conftest\nE   ModuleNotFoundError: No module named 'yaml'", "uv run pytest tests/test_#.py"},
		"just test": {
			"make test !! make: *** No rule to make target 'test'.  Stop.", "just test !! assertion failed: left == right", edit, "just test",
		},
		"grep -rn": {"rg -n name# src !! rg: command not found", "grep -rn name# src"},

		"cargo test --features sqlite": {"cargo test !! error: target `db` requires the features: `sqlite`", "cargo test --features sqlite"},
		"SQLX_OFFLINE=true cargo build": {
			"cargo build !! error: error communicating with database: Connection refused (os error 111)\nerror: could not compile `shop` due to 3 previous errors",
			"SQLX_OFFLINE=true cargo build",
		},
		"cd server && mix test": {"mix test !! ** (Mix) Could not find a Mix.Project", "ls", "cd /home/dev/app/server && mix test"},
		"gh run list":           {"gh run list --brief !! unknown flag: --brief", "gh run list"},
		"compose.yaml": {
			`Read {"file_path": "/home/dev/app/compose.yml"} !! File does not exist.`, `Read {"file_path": "/home/dev/app/compose.yaml"}`,
		},

		"go mod tidy":          {"go test ./... !! missing go.sum entry", "go mod tidy", "go test ./...", "git push"},
		"bundle install":       {"bin/rails test !! Could not find pg-1.5.4 in locally installed gems", "bundle install", "bin/rails test"},
		"cp .env.example .env": {"make run !! open .env: no such file or directory", "cp .env.example .env", "make run"},
		"chmod +x ./gradlew":   {"./gradlew test !! bash: ./gradlew: Permission denied", "chmod +x ./gradlew && ./gradlew test"},
		"source .venv/bin/activate": {
			"pytest !! pytest: command not found", "ls -a", "source .venv/bin/activate && pytest !! 1 failed, 3 passed",
		},
		"git pull --rebase": {
			"git push origin work-# !! error: failed to push some refs", "git pull --rebase origin work-#", "git push origin work-#",
		},

		"crm.find_contact": {
			`crm.tag {"contact_id": "Ann #"} !! Contact not found`, `think {"thought": "hm"}`, `crm.find_contact {"name": "Ann"}`, `crm.tag {"contact_id": "4#"}`,
		},
		"report.draw until=…": {`report.draw {"from": "May"} !! An end date is missing`, `report.draw {"from": "May", "until": "June #"}`},
		"crm.tag":             {`tag {"id": "#"} !! tag is not a valid tool`, `crm.tag {"id": "#"}`},
	} {
		t.Run(wanted, func(t *testing.T) {
			runs := learntest.Repeat(2, steps...)
			assert.Empty(t, actions(find(t, runs[0])), "an error that has not come back is no lesson")

			gaveUp := runs[1][:1]
			findings := find(t, runs[0], gaveUp)
			require.Equal(t, []string{wanted}, actions(findings))
			assert.True(t, feature.Mentions(feature.Signatures(learntest.Step(gaveUp[0]).Error), findings.Lessons[0].When.Errors) || wanted == "compose.yaml")
		})
	}
}

func TestWhatTeachesNothing(t *testing.T) {
	const red = " !! E   assert 0 == 3\n===== 1 failed, 20 passed ====="
	for name, steps := range map[string][]string{
		"an edit mends a red test":               {"pytest" + red, edit, "pytest -x -q tests/test_cart.py"},
		"a script mends a red test":              {"pytest" + red, "python3 - <<'EOF'\nfix()\nEOF", "make check", "pytest"},
		"the test was green before the change":   {"pytest" + red, "git stash", "pytest", "git stash pop", edit, "pytest"},
		"fewer tests pass":                       {"pytest" + red, "pytest -k other"},
		"an edit mends a compiler's error":       {"cargo build !! error[E0425]: cannot find value `x`", edit, "cargo check", "cargo build"},
		"an edit mends an error of any wording":  {"make docs !! Error: cannot resolve a link", edit, "make clean", "make docs"},
		"a retry passes":                         {"git fetch !! fatal: unable to access the remote", "git fetch"},
		"the other command failed behind a pipe": {"make e2e !! Error: no browser", "npx cypress run 2>&1 | tail => Error: no browser"},
		"the other command's end is not known":   {"make e2e !! Error: no browser", "npx cypress run | tail"},
		"the other command was refused":          {"make e2e !! Error: no browser", "npx cypress run ?? no"},
		"looking around":                         {"make !! Error: cannot build", "ls", "git status", "cat Makefile"},
		"thinking and handing in":                {`pay {"id": "#"} !! Error: card declined`, `think {"thought": "hm"}`, "submit"},
		"another value of the task's own":        {`user.get {"email": "a#"} !! Error: user not found`, `user.get {"email": "b#"}`},
		"a scratch script":                       {"cat > try.py <<EOF\nx\nEOF", "python try.py !! No module named 'scratch'", "mkdir scratch", "python try.py"},
		"an editor's own rule":                   {edit + " !! File has not been read yet", `Read {"file_path": "src/cart.rs"}`, edit},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Empty(t, find(t, learntest.Repeat(8, steps...)...).Lessons)
		})
	}
}

func TestAFixOfNoShapeMustBePeculiarToItsError(t *testing.T) {
	failing := learntest.Repeat(6, "make deploy !! Error: the lease is held", "leasectl release stale")
	assert.Equal(t, []string{"leasectl release stale"}, actions(find(t, failing...)))

	routine := learntest.Repeat(6, "make deploy", "leasectl release stale")
	assert.Empty(t, actions(find(t, slices.Concat(routine, failing)...)))
}

func TestFollowingAFixDoesNotMakeItARoutine(t *testing.T) {
	const fix = "leasectl release stale --now"
	history := learntest.History(learntest.Repeat(18, "make deploy !! Error: the lease is held", fix)...)
	for _, row := range history[6:] {
		row.Advised = []string{fix}
	}

	miner, err := recovery.NewMiner(t.Context(), history.Conversations(), 3)
	require.NoError(t, err)
	findings, err := miner.Find(t.Context())
	require.NoError(t, err)

	require.Equal(t, []string{fix}, actions(findings))
	assert.Contains(t, findings.Lessons[0].Description, "all 6 tasks", "obeying is no evidence either")
}

func TestAnOperandWithAnEqualsSignIsKept(t *testing.T) {
	const fix = "podman build --build-arg CHANNEL=stable ."
	findings := find(t, learntest.Repeat(4, "podman build . !! Error: no channel was given", fix)...)

	assert.Equal(t, []string{fix}, actions(findings))
}

func TestNamesAreMaskedWhereTheyVary(t *testing.T) {
	findings := find(t, learntest.Repeat(6, "./app !! Cannot find package 'lib§'", "pnpm add lib§", "./app")...)
	require.Equal(t, []string{"pnpm add"}, actions(findings))
	assert.Equal(t, []string{"Cannot find package <name>"}, findings.Lessons[0].When.Errors)
}

func TestAnAbsentProgramIsAWarningAndANearMiss(t *testing.T) {
	findings := find(t, learntest.Repeat(3, "terraform plan !! bash: terraform: command not found")...)

	require.Len(t, findings.Lessons, 1)
	assert.Equal(t, "`terraform` fails with \"terraform: command not found\". It did so in 3 tasks, and none found a fix.", findings.Lessons[0].Description)
	assert.Equal(t, []string{"terraform"}, findings.Lessons[0].Avoid)

	require.Len(t, findings.NearMisses, 1)
	assert.Equal(t, "nightlearn patterns add --error 'terraform: command not found' --action COMMAND", findings.NearMisses[0].Remedy)
}

func TestAWarningQuotesAnError(t *testing.T) {
	assert.Len(t, find(t, learntest.Repeat(12, `mail.wait {"for": "#"} !! Error: the mailbox is locked`)...).Lessons, 1)
	assert.Empty(t, find(t, learntest.Repeat(12, `mail.wait {"for": "#"} !! `+strings.Repeat("mail.send, ", 15))...).Lessons)
}

func TestOnlyCallsThatWouldFailAreToldBeforehand(t *testing.T) {
	var runs [][]string
	for i := range 4 {
		runs = append(runs,
			[]string{"GOOS=plan9 go test ./... !! exec format error", "GOOS=plan9 go test -c ./..."},
			[]string{"go test ./...", "git push"},
			[]string{fmt.Sprint("git push origin b", i)},
			[]string{"git push !! error: failed to push some refs", "git pull", "git push"},
		)
	}
	lessons := find(t, runs...).Lessons
	require.Len(t, lessons, 2)

	for line, wanted := range map[string]bool{
		"cd cmd && GOOS=plan9 go test ./x | tail": true,
		"GOOS=plan9 go test -c ./x":               false,
		"go test ./x":                             false,
		"git push":                                false,
	} {
		step := feature.ReadStep(learntest.Step(line), "")
		assert.Equal(t, wanted, feature.Triggered(&step, slices.Concat(lessons[0].When.Triggers, lessons[1].When.Triggers)), line)
	}
}

func TestALessonCeasesWhenItsCallWorksAgain(t *testing.T) {
	broken := learntest.Repeat(5, "yarn test !! error: the engine is unsupported", "nvm use && yarn test")
	assert.Equal(t, []string{"nvm use"}, actions(find(t, slices.Concat(broken, learntest.Repeat(5, "nvm use && yarn test"))...)))

	findings := find(t, slices.Concat(broken, learntest.Repeat(5, "yarn test"))...)
	assert.Empty(t, findings.Lessons)
	assert.Len(t, findings.Ceased, 1)
}

func TestRandomWorkTeachesNothing(t *testing.T) {
	commands := []string{"make test", "make lint", "make build", "git add -A", "git commit -m x", "ls", "npm ci", "make test V=1", "cargo doc --open"}
	failures := []string{"--- FAIL: TestCart", "src/a.c:3:1: error: expected ';'", "Error: cannot parse the template"}

	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		other := func() string { return commands[random.IntN(len(commands))] }

		runs := make([][]string, 40)
		for i := range runs {
			for range 6 {
				job := random.IntN(len(failures))
				runs[i] = append(runs[i], other(), commands[job]+" !! "+failures[job], other(), edit, other(), commands[job])
			}
		}
		assert.Empty(t, actions(find(t, runs...)), "seed %d", seed)
	}
}

func TestAReplayKnowsOnlyWhatCameBefore(t *testing.T) {
	runs := learntest.Repeat(10, "mvn test !! mvn: command not found", "./mvnw test", "make docs !! Error: cannot parse page §", "pytest !! 1 failed", edit, "pytest")

	replay, err := recovery.Replay(t.Context(), learntest.History(runs...).Conversations(), 5, 3)
	require.NoError(t, err)
	assert.Equal(t, client.Replay{Repeats: 8, Fixed: 8, Beforehand: 8, SoundSteps: 30}, replay)
}
