package recovery_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/recovery"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/mining"
	"github.com/nightlearn/nightlearn/internal/run/runtest"
)

const edit = `Edit {"file_path": "/home/dev/app/src/cart.rs"}`

func find(t *testing.T, runs ...[]string) recovery.Findings {
	t.Helper()

	miner, err := recovery.NewMiner(t.Context(), runtest.History(runs...).Conversations(), 3)
	require.NoError(t, err)
	findings, err := miner.Find(t.Context())
	require.NoError(t, err)
	return findings
}

// actions returns the fixes that would be served.
func actions(findings recovery.Findings) []string {
	var all []string
	for _, l := range findings.Lessons {
		if l.Doubt == "" {
			all = append(all, strings.Join(l.Actions, " and "))
		}
	}
	return all
}

func TestAFixIsServedFromItsSecondConversationAndHeldBefore(t *testing.T) {
	for wanted, steps := range map[string][]string{
		"bundle exec rspec <arguments>": {"rspec spec/part#_spec.rb !! rspec: command not found", "ls bin", "bundle exec rspec spec/part#_spec.rb"},
		"python3 <arguments>":           {"python tools/part#.py !! bash: python: command not found", "python3 tools/part#.py"},
		"docker compose <arguments>":    {"docker-compose up -d !! zsh: command not found: docker-compose", "docker compose up -d"},
		"./mvnw <arguments>":            {"mvn -q test !! mvn: command not found", "ls -a", "./mvnw -q test"},
		".venv/bin/python <arguments>":  {`python3 -c "import yaml" !! ModuleNotFoundError: No module named 'yaml'`, `.venv/bin/python -c "import yaml, part#"`},
		"pnpm vitest run":               {`npm test !! npm error Missing script: "test"`, "cat package.json", "pnpm vitest run"},
		"uv run pytest <tests>": {
			"pytest tests/test_#.py !! ImportError while loading conftest\nE   ModuleNotFoundError: No module named 'yaml'", "uv run pytest tests/test_#.py",
		},
		"just test": {
			"make test !! make: *** No rule to make target 'test'.  Stop.", "just test !! assertion failed: left == right", edit, "just test",
		},
		"grep -rn <name>": {"rg -n name# src !! rg: command not found", "grep -rn name# src"},
		"Watch":           {"sleep 6# && cat out.log !! Blocked: sleep 6#. To wait for something, use Watch.", `Watch {"until": "part # ends"}`},

		"cargo test --features sqlite": {"cargo test !! error: target `db` requires the features: `sqlite`", "cargo test --features sqlite"},
		"SQLX_OFFLINE=true cargo build": {
			"cargo build !! error: error communicating with database: Connection refused (os error 111)\nerror: could not compile `shop` due to 3 previous errors",
			"SQLX_OFFLINE=true cargo build",
		},
		"uv pip install -r <path>": {"uv pip install --user -r needs/#.txt !! error: unexpected argument '--user' found", "uv pip install -r needs/#.txt"},
		"cd server && mix test":    {"mix test !! ** (Mix) Could not find a Mix.Project", "ls", "cd /home/dev/app/server && mix test"},
		"gh run list":              {"gh run list --brief !! unknown flag: --brief", "gh run list"},
		"gh issue view <number> --json voters,<names>": {
			`gh issue view 1# --json title,votes !! Unknown JSON field: "votes"`, "gh issue view 1# --json field§,voters",
		},
		"cargo test <test>":                    {"cargo test cart_§ tax_§ !! error: unexpected argument 'tax_§' found", "cargo test cart_§"},
		"grep -r <name> --include='<pattern>'": {"grep -r name# --include=*.rs !! (eval):1: no matches found: --include=*.rs", "grep -r name# --include='*.rs'"},
		"make check":                           {"timeout 6# make check !! zsh: command not found: timeout", "make check"},
		"cargo test -p shop-core":              {"cargo test -p core !! error: package ID specification `core` did not match any packages", "cargo test -p shop-core"},
		"cargo +nightly fmt":                   {"cargo fmt !! error: this setting needs the nightly channel", "cargo +nightly fmt"},
		"cargo test --all-features":            {"cargo test !! error[E0432]: unresolved import `shop::tax`", "cargo test --all-features"},
		"pnpm add <name>":                      {"npm install lib§ !! npm error Unsupported URL Type", "pnpm add lib§"},
		"cat -e <path>":                        {"cat -A f#.txt | head => cat: illegal option -- A", "cat -e f#.txt"},
		"colima start":                         {"make up !! Cannot connect to the daemon", "colima start", "make up"},
		". env/bin/activate":                   {"pytest !! pytest: command not found", ". env/bin/activate && python -m pytest"},
		`Task {"subagent_type": "kit:critic"}`: {
			`Task {"subagent_type": "critic", "prompt": "#"} !! Agent type 'critic' not found`, `Task {"subagent_type": "kit:critic", "prompt": "#"}`,
		},
		"just spec <tests>":    {"make spec T=part§ !! Error: cannot find a suite part§ in this tree", "just spec part§ | grep fail => 3 passed"},
		"src/shared/config.ts": {`Read {"file_path": "/home/dev/app/config/config.ts"} !! File does not exist.`, edit, `Read {"file_path": "/home/dev/app/src/shared/config.ts"}`},
		"cargo test --bins":    {"cargo test --lib !! error: no library targets found", edit, "cargo test --bins"},
		"bundle exec rake test": {
			"rake test !! Gem::LoadError: cannot load rake 13", "gem list rake", "ruby -e 1", "rbenv rehash", "gem pristine rake", "make -n", "bundle exec rake test",
		},
		"make test ENV=ci": {"make test ENV=dev !! Error: there is no database for ENV=dev", "make test ENV=ci"},
		"mcp__web__page_snapshot": {
			`mcp__web__page_click {"ref": "e#"} !! Ref e# not found in the snapshot`, `mcp__web__page_snapshot {}`, `mcp__web__page_click {"ref": "f#"}`,
		},
		`tracker.list {"team": "core"}`: {`tracker.list {"team": "main"} !! Error: cannot find that team`, `tracker.list {"team": "core"}`},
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
		"git pull --rebase origin <name>": {
			"git push origin work-# !! error: failed to push some refs", "git pull --rebase origin work-#", "git push origin work-#",
		},

		"crm.find_contact": {
			`crm.tag {"contact_id": "Ann #"} !! Contact not found`, `think {"thought": "hm"}`, `crm.find_contact {"name": "Ann"}`, `crm.tag {"contact_id": "4#"}`,
		},
		`report.draw {"until": "<value>"}`: {`report.draw {"from": "May"} !! An end date is missing`, `report.draw {"from": "May", "until": "June #"}`},
		`mcp__db__query {"tables": "<list>"}`: {
			`mcp__db__query {"tables": "t#", "command": "wc -l"} !! Input validation error: expected array`, `mcp__db__query {"tables": ["t#"], "command": "wc -l"}`,
		},
		`mcp__docs__render {"path": "/<absolute-path>"}`: {
			`mcp__docs__render {"path": "docs/p#.md"} !! ENOENT: no such file or directory, open '/opt/docs/p#.md'`, `mcp__docs__render {"path": "/home/dev/app/docs/p#.md"}`,
		},
		`crm.list {"team": "<value>"}`:   {`crm.list {"team": "#", "top": 5} !! An unexpected parameter 'top' was provided`, `crm.list {"team": "#"}`},
		`Skill {"skill": "kit:release"}`: {`Skill {"skill": "release"} !! Unknown skill: release`, `Skill {"skill": "kit:release"}`},
		"crm.tag":                        {`tag {"id": "#"} !! tag is not a valid tool`, `crm.tag {"id": "#"}`},
	} {
		t.Run(wanted, func(t *testing.T) {
			runs := runtest.Repeat(2, steps...)
			assert.Empty(t, find(t, runs[0]).Lessons, "an error that has not come back is no lesson")
			assert.Empty(t, actions(find(t, runs[0], runs[1][:1])), "one sighting is not served")

			findings := find(t, runs...)
			require.Equal(t, []string{wanted}, actions(findings))
			failure := feature.ReadStep(runtest.Step(runs[1][0]), "/home/dev/app")
			assert.True(t, feature.FailsWith(failure, findings.Lessons[0].When.Errors))
		})
	}
}

func TestOneSightingWaitsForAPerson(t *testing.T) {
	failure := "mvn test !! mvn: command not found"
	lessons := find(t, []string{failure, "./mvnw test"}, []string{failure}).Lessons

	require.Len(t, lessons, 1)
	assert.Equal(t, "the fix was seen in only 1 task", lessons[0].Doubt)
}

func TestSubagentsAreNoSeparateConversations(t *testing.T) {
	history := runtest.History(runtest.Repeat(4, "mvn test !! mvn: command not found", "./mvnw test")...)
	for _, row := range history {
		row.Task, row.Conversation = "one", row.ID
	}

	miner, err := recovery.NewMiner(t.Context(), history.Conversations(), 3)
	require.NoError(t, err)
	findings, err := miner.Find(t.Context())
	require.NoError(t, err)
	assert.Empty(t, findings.Lessons)
}

func TestAFixMustBeHowMostGotPast(t *testing.T) {
	const failure = "make seed !! Error: cannot reach the database"
	withVariable := runtest.Repeat(2, failure, "DB=local make seed")

	assert.Equal(t, []string{"DB=local make seed"}, actions(find(t, append(withVariable, []string{failure, "make seed"})...)))
	assert.Empty(t, actions(find(t, slices.Concat(withVariable, runtest.Repeat(2, failure, "make seed"))...)), "a retry did as well")
	assert.Empty(t, actions(find(t, slices.Concat(withVariable, runtest.Repeat(2, "DB=local "+failure))...)), "it failed as often with the fix")
}

func TestLeavingOutALauncherIsAWayPast(t *testing.T) {
	const failure = "terse deno task test !! error: unrecognized subcommand 'deno'"
	runs := slices.Concat(runtest.Repeat(6, failure, "deno task test"), runtest.Repeat(2, failure, "terse test deno task test"))

	assert.Equal(t, []string{"deno task test"}, actions(find(t, runs...)))
}

func TestTwoSpellingsOfOneLauncherAreNoRivals(t *testing.T) {
	const failure = "hk check !! command not found: hk"
	runs := slices.Concat(runtest.Repeat(2, failure, "mise exec -- hk check"), runtest.Repeat(2, failure, "mise x hk -- hk check"))
	assert.Len(t, actions(find(t, runs...)), 1)
}

func TestTheLogsOfAJobMayHaveAnotherAddress(t *testing.T) {
	runs := runtest.Repeat(2, "gh run view --job 100000# --log !! job 100000# is in progress; logs come later", "git status", "gh api repos/a/b/jobs/100000#/logs")
	assert.Equal(t, []string{"gh api repos/a/b/jobs/<number>/logs"}, actions(find(t, runs...)))
}

func TestAnotherCommandOnTheSameFileIsNoStandIn(t *testing.T) {
	for _, next := range []string{"git add run#.sh", "shfmt -w run#.sh", "./upload run#.sh"} {
		assert.Empty(t, find(t, runtest.Repeat(2, "shellcheck run#.sh !! command not found: shellcheck", next)...).Lessons, next)
	}
}

func TestOnlyARulesOwnRemedyGetsPastItsBlock(t *testing.T) {
	for next, wanted := range map[string][]string{"just commit": {"just commit"}, "/usr/bin/git commit -m x": nil} {
		var runs []*model.Run
		for n := range 3 {
			e := runtest.Experience(n, "git commit -m x !! Direct commits are blocked. Use `just commit`.", next)
			e.Steps[0].Result = wire.StepRefused
			runs = append(runs, feature.Derive(e))
		}

		miner, err := recovery.NewMiner(t.Context(), mining.NewHistory(runs).Conversations(), 3)
		require.NoError(t, err)
		findings, err := miner.Find(t.Context())
		require.NoError(t, err)
		assert.Equal(t, wanted, actions(findings))
	}
}

func TestAFixNeverActsOutsideTheMachine(t *testing.T) {
	prepared := runtest.Repeat(5, "gh api repos/a/b/pulls/1 !! gh: Not Found (HTTP 404)", "gh pr comment 1 --body hello", "gh api repos/a/b/pulls/1")
	assert.Empty(t, find(t, prepared...).Lessons)

	changed := find(t, runtest.Repeat(5, "git push !! fatal: the branch has no upstream. To push it, use --set-upstream", "git push --set-upstream origin b#")...)
	require.Len(t, changed.Lessons, 1)
	assert.Equal(t, "its command acts outside this machine", changed.Lessons[0].Doubt)
}

func TestALessonHangsOnTheCauseAndNotOnTheBanner(t *testing.T) {
	const failure = "bun test !! # Unhandled error between tests\nerror: REGION is required\n 1 error"
	lessons := find(t, runtest.Repeat(2, failure, "REGION=eu bun test")...).Lessons

	require.Len(t, lessons, 1)
	assert.Equal(t, []string{"error: REGION is required"}, lessons[0].When.Errors)
}

func TestAnErrorThatNamesItsRemedyIsNotRepeatedToTheAgent(t *testing.T) {
	steps := []string{"go build ./...", "go build ./... !! go: updates to go.mod needed; to update it:\n\tgo mod tidy", "go mod tidy", "go build ./..."}
	lessons := find(t, runtest.Repeat(2, steps...)...).Lessons

	require.Len(t, lessons, 1)
	assert.Equal(t, []string{"go mod tidy"}, lessons[0].Actions)
	assert.True(t, lessons[0].When.OnRequest)
	assert.Empty(t, lessons[0].When.Triggers)
}

func TestALessonKnowsItsPackage(t *testing.T) {
	api := runtest.Repeat(3, `cd packages/api && npm test !! npm error Missing script: "test"`, "cd packages/api && pytest")
	lessons := find(t, slices.Concat(api, runtest.Repeat(6, "cd packages/web && npm test"))...).Lessons

	require.Len(t, lessons, 1)
	assert.Equal(t, "In `packages/api`, `npm test` fails with \"Missing script: 'test'\". Use `pytest` instead; that worked in all 3 tasks that hit this.", lessons[0].Description)
	assert.Equal(t, []string{"packages/api"}, lessons[0].When.Folders)
}

func TestACallIsStoppedOnlyIfNineInTenFailed(t *testing.T) {
	for worked, isStopped := range map[int]bool{0: true, 1: true, 2: false} {
		sound := runtest.Repeat(worked, "yarn test")
		lessons := find(t, slices.Concat(sound, runtest.Repeat(10-worked, "yarn test !! error: the engine is unsupported", "nvm use && yarn test"))...).Lessons

		require.Len(t, lessons, 1)
		assert.Equal(t, isStopped, len(lessons[0].When.Triggers) > 0, "%d of 10 worked", worked)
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
		"another linter has nothing to say":      {"mdlint a.md", "mdlint a.md !! a.md:3 error MD024 Two headings are alike", "npx textlint a.md"},
		"reading a log":                          {"docker logs api 2>&1 | tail => Error: connect ECONNREFUSED", "docker restart api", "docker logs api"},
		"a look before the user mends it":        {"git fetch !! fatal: Permission denied (publickey)", "git ls-remote", "git fetch"},
		"an editor's own rule":                   {edit + " !! File has not been read yet", `Read {"file_path": "src/cart.rs"}`, edit},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Empty(t, find(t, runtest.Repeat(8, steps...)...).Lessons)
		})
	}
}

func TestAFixOfNoShapeMustBePeculiarToItsError(t *testing.T) {
	failing := runtest.Repeat(6, "make deploy !! Error: the lease is held", "leasectl clear stale")
	assert.Equal(t, []string{"leasectl clear stale"}, actions(find(t, failing...)))

	routine := runtest.Repeat(6, "make deploy", "leasectl clear stale")
	assert.Empty(t, actions(find(t, slices.Concat(routine, failing)...)))
}

func TestFollowingAFixDoesNotMakeItARoutine(t *testing.T) {
	const fix = "leasectl clear stale --now"
	history := runtest.History(runtest.Repeat(18, "make deploy !! Error: the lease is held", fix)...)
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
	findings := find(t, runtest.Repeat(4, "podman build . !! Error: no channel was given", fix)...)

	assert.Equal(t, []string{fix}, actions(findings))
}

func TestNamesAreMaskedWhereTheyVary(t *testing.T) {
	findings := find(t, runtest.Repeat(6, "./app !! Cannot find package 'lib§'", "pnpm add lib§", "./app")...)
	require.Equal(t, []string{"pnpm add <name>"}, actions(findings))
	assert.Equal(t, []string{"Cannot find package <name>"}, findings.Lessons[0].When.Errors)
}

func TestAnAbsentProgramIsAWarningAndANearMiss(t *testing.T) {
	findings := find(t, runtest.Repeat(3, "terraform plan !! bash: terraform: command not found")...)

	require.Len(t, findings.Lessons, 1)
	assert.Equal(t, "`terraform` fails with \"terraform: command not found\". It did so in 3 tasks, and no fix is known.", findings.Lessons[0].Description)
	assert.Empty(t, findings.Lessons[0].When.Triggers, "with no fix, nothing is stopped")
	assert.Nil(t, findings.Lessons[0].Evidence.History, "and no steps are saved")
	assert.Equal(t, []string{"terraform"}, findings.Lessons[0].Avoid)

	require.Len(t, findings.NearMisses, 1)
	assert.Equal(t, "nightlearn patterns add --error 'terraform: command not found' --action COMMAND", findings.NearMisses[0].Remedy)
}

func TestAnErrorWithNoFixIsNoLessonUnlessSomethingIsAbsent(t *testing.T) {
	findings := find(t, runtest.Repeat(12, `mail.wait {"for": "#"} !! Error: cannot open the mailbox`)...)
	assert.Empty(t, findings.Lessons)
	assert.Len(t, findings.NearMisses, 1)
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
		step := feature.ReadStep(runtest.Step(line), "")
		assert.Equal(t, wanted, feature.Triggered(&step, slices.Concat(lessons[0].When.Triggers, lessons[1].When.Triggers)), line)
	}
}

func TestALessonCeasesWhenItsCallWorksAgain(t *testing.T) {
	broken := runtest.Repeat(5, "yarn test !! error: the engine is unsupported", "nvm use && yarn test")
	assert.Equal(t, []string{"nvm use"}, actions(find(t, slices.Concat(broken, runtest.Repeat(5, "nvm use && yarn test"))...)))

	assert.Empty(t, find(t, slices.Concat(broken, runtest.Repeat(5, "yarn test"))...).Lessons)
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
	runs := runtest.Repeat(10, "mvn test !! mvn: command not found", "./mvnw test", "make docs !! Error: cannot parse page §", "pytest !! 1 failed", edit, "pytest")

	replay, err := recovery.Replay(t.Context(), runtest.History(runs...).Conversations(), 5, 3)
	require.NoError(t, err)
	assert.Equal(t, wire.Replay{Repeats: 8, Fixed: 8, Beforehand: 8, SoundSteps: 30, Caught: 8}, replay)
}
