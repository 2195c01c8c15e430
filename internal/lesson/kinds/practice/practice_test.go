package practice_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/practice"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/runtest"
)

func find(o practice.Options, runs ...[][]string) (lessons []*model.Lesson, descriptions []string) {
	o.MinSupport = 3
	lessons, _ = practice.Find(runtest.History(slices.Concat(runs...)...).Conversations(), o)
	for _, l := range lessons {
		descriptions = append(descriptions, l.Description)
	}
	return lessons, descriptions
}

func TestEachJobGetsAWholeCommand(t *testing.T) {
	_, found := find(practice.Options{}, runtest.Repeat(4,
		"cd /home/dev/app && bundle install", "cargo test part_§ | tail => test result: ok", "timeout 600 cargo test --workspace",
		"cargo fmt && cargo clippy -- -D warnings", "cd web && npx tsc --noEmit", "make build",
	))

	assert.ElementsMatch(t, []string{
		"Install the dependencies with `bundle install`. That worked in 4 tasks.",
		"Run the tests with `cargo test --workspace`. That worked in 4 tasks.",
		"Format the code with `cargo fmt`. That worked in 4 tasks.",
		"Lint with `cargo clippy -- -D warnings`. That worked in 4 tasks.",
		"Check the types with `cd web && npx tsc --noEmit`. That worked in 4 tasks.",
		"Build with `make build`. That worked in 4 tasks.",
	}, found)
}

func TestOneTasksArgumentsAreLeftOut(t *testing.T) {
	_, found := find(practice.Options{}, runtest.Repeat(4, "bundle exec rspec spec/part#_spec.rb:1#"))
	assert.Equal(t, []string{"Run the tests with `bundle exec rspec <tests>`. That worked in 4 tasks."}, found)
}

func TestWhatIsNoPractice(t *testing.T) {
	for name, steps := range map[string][]string{
		"it never worked":          {"make test !! No rule to make target"},
		"its end was not seen":     {"make test | grep -c ok"},
		"it is a scratch script":   {"cat > test_it.py <<EOF\nx\nEOF", "python test_it.py"},
		"it adds one package":      {"npm install left-pad"},
		"it ran somewhere else":    {"cd /tmp/other && make test"},
		"it is the language's own": {"python3 -m json.tool a.json"},
		"it only checks a format":  {"cargo fmt --check"},
		"it only asks for a help":  {"pytest --help"},
	} {
		_, found := find(practice.Options{}, runtest.Repeat(6, steps...))
		assert.Empty(t, found, name)
	}
}

func TestThePracticeFollowsTheHabit(t *testing.T) {
	before := runtest.Repeat(30, "npm test")
	served, _ := find(practice.Options{}, before)

	lessons, _ := find(practice.Options{Served: served}, before, runtest.Repeat(1, "pnpm test"))
	assert.Equal(t, []string{"npm test"}, lessons[0].Actions, "one run is no new habit")

	lessons, _ = find(practice.Options{Served: served}, before, runtest.Repeat(4, "pnpm test"))
	assert.Equal(t, []string{"pnpm test"}, lessons[0].Actions)
}

func TestWhatTheUserRuledOutIsNoPractice(t *testing.T) {
	ruledOut := &model.Lesson{Pattern: wire.Pattern{Avoid: []string{"pip install"}}}
	_, found := find(practice.Options{Against: []*model.Lesson{ruledOut}}, runtest.Repeat(5, "pip install -e ."))
	assert.Empty(t, found)
}

func TestEachToolchainHasItsJobs(t *testing.T) {
	for command, job := range map[string]model.Job{
		"mvn -q clean verify": model.TestJob, "make check": model.TestJob, "./gradlew :app:testDebugUnitTest": model.TestJob,
		"./gradlew spotlessApply": model.FormatJob, "./gradlew assemble": model.BuildJob, "cargo check": model.TypeCheckJob,
	} {
		lessons, _ := find(practice.Options{}, runtest.Repeat(3, command))
		if assert.Len(t, lessons, 1, command) {
			assert.Equal(t, []model.Job{job}, lessons[0].When.Jobs, command)
		}
	}
}

func TestAPracticeIsVolunteeredOnlyWhereAgentsStumble(t *testing.T) {
	lessons, _ := find(practice.Options{}, runtest.Repeat(6, "cargo test !! assertion failed", "cargo test"))
	assert.True(t, lessons[0].When.OnRequest)

	lessons, _ = find(practice.Options{}, runtest.Repeat(4, "just test"), runtest.Repeat(2, "make test !! No rule to make target 'test'", "just test"))
	assert.False(t, lessons[0].When.OnRequest)

	lessons, _ = find(practice.Options{}, runtest.Repeat(4, "pytest a#.py !! pytest: command not found", "uv run pytest a#.py", "yarn test"))
	assert.Equal(t, []string{"yarn test"}, lessons[0].Actions)
	assert.True(t, lessons[0].When.OnRequest, "the stumble was on the way to another command")
}

func TestAPartOfAJobMayHaveItsOwnCommand(t *testing.T) {
	_, found := find(practice.Options{}, runtest.Repeat(6, "npm test", "npm run test:e2e", "npm run verify", "npm run sync-locales"))

	assert.Equal(t, []string{
		"Run the tests with `npm test`. That worked in 6 tasks.",
		"Run the tests (e2e) with `npm run test:e2e`. That worked in 6 tasks.",
		"Run the checks with `npm run verify`. That worked in 6 tasks.",
		"Agents often run `npm run sync-locales`. It worked in 6 tasks.",
	}, found)
}
