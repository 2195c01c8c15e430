package e2e

import (
	"fmt"
	"path"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/runtest"
	"github.com/nightlearn/nightlearn/internal/simulation"
	"github.com/nightlearn/nightlearn/internal/testenv"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
)

func TestARepositorysLessonsComeInTimeAndSeldom(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	testenv.Learn(t, s.Client, simulation.NewRepository(1).Unadvised(60)...)

	var actions []string
	for _, p := range testenv.Patterns(t, s.Client, client.Trial, client.Held) {
		actions = append(actions, p.Actions...)
	}

	assert.ElementsMatch(t, []string{
		"bundle exec rspec", "bundle exec rubocop <arguments>", "docker compose up -d db", // fixes
		"bundle exec rspec", "bundle exec rubocop <files>", "bin/rails db:migrate", // practices
		"yarn add", // a correction
	}, actions)

	// Another agent than the one that they were learned from asks.
	told := func(r client.RecallRequest) string {
		r.AgentType = "newcomer"
		r.TaskType = simulation.RepositoryTaskType
		r.Preview = true
		return must(s.Recall(t.Context(), r))(t).Text
	}

	before := func(command string) string {
		return told(client.RecallRequest{Step: &client.Step{Action: "Bash", Input: object{"command": command}}})
	}

	assert.Contains(t, told(client.RecallRequest{Input: object{"task": "Make the linter happy"}}), "`bundle exec rubocop")
	assert.Contains(t, before("cd /srv/shop && rake test | tail"), "Use `bundle exec rspec` instead")
	assert.Contains(t, before("npm install left-pad"), "use `yarn add`, not `npm install`")
	assert.Contains(t, told(client.RecallRequest{Error: "ActiveRecord::ConnectionNotEstablished: could not connect to server: Connection refused"}), "docker compose up -d db")

	assert.Empty(t, before("bundle exec rspec"))
	assert.Empty(t, before("docker compose up -d db && bin/rails db:migrate"))
	assert.Empty(t, told(client.RecallRequest{Error: "NoMethodError: undefined method 'total' for nil\n4 examples, 1 failure"}))
}

func runsIn(dir string, runs [][]string) []client.Experience {
	var all []client.Experience
	for i, steps := range runs {
		run := runtest.Experience(i, steps...)
		run.ID = model.Hash(fmt.Sprint(steps, i))
		run.Context.WorkingDir = dir
		all = append(all, *run)
	}
	return all
}

func TestWhatHoldsInSeveralRepositoriesIsOfferedToTheOthers(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	for _, name := range []string{"a", "b"} {
		testenv.Learn(t, s.In(name), runsIn("/home/dev/"+name, runtest.Repeat(2, "python x#.py !! python: command not found", "python3 x#.py"))...)
	}

	testenv.Learn(t, s.In("strangers"), runsIn("/home/other/c", runtest.Repeat(1, "ls"))...)
	assert.Empty(t, testenv.Patterns(t, s.In("strangers")))

	ofFolder := s.In("notes" + model.FolderSuffix)
	testenv.Learn(t, ofFolder, runsIn("/home/dev/notes", runtest.Repeat(1, "ls"))...)
	assert.Empty(t, testenv.Patterns(t, ofFolder), "work outside any repository shares nothing")

	testenv.Learn(t, s.Client, runsIn("/home/dev/c", runtest.Repeat(1, "ls"))...)
	assert.Contains(t, ok(t, s.Client, "recall", "--step", "python setup.py"), "Seen in 2 of your other repositories: `python` fails")
	assert.Empty(t, must(s.Recall(t.Context(), client.RecallRequest{Input: object{"task": "What does this do?"}}))(t).Patterns)

	testenv.Learn(t, s.Client, runsIn("/home/dev/c", runtest.Repeat(1, "python setup.py"))...)
	assert.Empty(t, testenv.Patterns(t, s.Client, client.Trial), "the call works here")
}

func TestNothingIsOfferedWhereItsReaderMayBeSomeoneElse(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	teach := func(parent string, steps ...string) {
		for _, name := range []string{"a", "b"} {
			testenv.Learn(t, s.In(path.Base(parent)+"-"+name), runsIn(parent+"/"+name, runtest.Repeat(2, steps...))...)
		}
	}
	offered := func(project string, dirs ...string) []client.Pattern {
		for _, dir := range dirs {
			testenv.Learn(t, s.In(project), runsIn(dir, runtest.Repeat(1, "ls "+dir))...)
		}
		return testenv.Patterns(t, s.In(project))
	}

	profile := []string{"report # !! Error: cannot find a profile", "PROFILE=north report #"}
	teach("/srv/acme", profile...)
	assert.Empty(t, offered("rival", "/opt/rival"), "folders outside a home are not one person's")

	teach("/home/files", "mytool !! Error: cannot find its settings", "mytool --settings etc/north.yaml")
	assert.Empty(t, offered("files-c", "/home/files/c"), "the fix names a file of its repository")

	teach("/home/dev", profile...)
	assert.Len(t, offered("dev-c", "/home/dev/c"), 1)
	assert.Empty(t, offered("team", "/home/other/d", "/home/dev/d"), "two people work in this one")

	testdb.Exec(t, s.Settings.Database.URL, `INSERT INTO tokens (project, id, name, hash, scopes) VALUES ('guest', 'id', 'guest', 'hash', '{read}')`)
	assert.Empty(t, offered("guest", "/home/dev/e"), "its token cannot read the others")
}

func TestANearMissSaysHowToAddItsFix(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	failing := runtest.Repeat(5, "make e2e !! Error: cannot find a browser")
	must(s.Record(t.Context(), runsIn("", failing[:4])...))(t)

	const miss = "`make e2e` failed with \"cannot find a browser\" in 4 tasks, and none found a fix."
	assert.Contains(t, ok(t, s.Client, "learn", "train"), miss+" Add a fix with: nightlearn patterns add --error 'cannot find a browser' --action COMMAND")
	assert.Contains(t, ok(t, s.Client, "report", "morning"), "## What came close - "+miss)

	ok(t, s.Client, "patterns", "add", "--error", "cannot find a browser", "--action", "make browsers")
	testenv.Learn(t, s.Client, runsIn("", failing)[4])
	assert.Empty(t, must(client.Collect(s.NearMisses(t.Context()), 0))(t))
	assert.Contains(t, ok(t, s.Client, "recall", "--step", "make e2e"), "make browsers", "it is now told before the call")
}

func TestRunsOfAnEarlierReleaseAreDerivedAgain(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	testenv.Learn(t, s.Client, stumbles(0, 8, "make web")...)
	testdb.Exec(t, s.Settings.Database.URL, `
		DELETE FROM patterns;
		UPDATE runs SET version = 1, features = (features::jsonb || '{"steps": [{"commands": [["npm", "test"]], "failed": true}]}')::json`)

	assert.Equal(t, 8, testenv.Learn(t, s.Client).Phases[0].Counts["derivedAgain"])
	require.Len(t, find(testenv.Patterns(t, s.Client, client.Trial), "make web"), 1)
	assert.Zero(t, testenv.Learn(t, s.Client).Phases[0].Counts["derivedAgain"])
}
