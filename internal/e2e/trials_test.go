package e2e

import (
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/agent/agents"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/door/hook"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

func TestATaskIDThatComesBackIsDrawnForAnew(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	must(s.AddPattern(t.Context(), client.NewPattern{Description: "Read the map first."}))(t)

	// night asks twice for each task, as a retry does, and reports.
	night := func(ask func(id string) client.RecallRequest) (arms []int) {
		var runs []client.Experience
		for i := range 30 {
			first := must(s.Recall(t.Context(), ask(fmt.Sprint(i))))(t)
			retry := must(s.Recall(t.Context(), ask(fmt.Sprint(i))))(t)
			assert.Equal(t, first.Patterns, retry.Patterns)
			arms = append(arms, len(first.Patterns))
			runs = append(runs, client.Experience{AgentID: "a", RecallID: first.RecallID})
		}
		testenv.Learn(t, s.Client, runs...)
		return arms
	}

	job := func(id string) client.RecallRequest { return client.RecallRequest{TaskID: "job-" + id} }
	jobArms := night(job)
	assert.NotEqual(t, jobArms, night(job))
	assert.Equal(t, 60, testenv.Patterns(t, s.Client)[0].Evidence.Progress.Tasks, "each night's run is a task of its own")

	conversation := func(id string) client.RecallRequest { return client.RecallRequest{ConversationID: id} }
	conversationArms := night(conversation)
	assert.Equal(t, conversationArms, night(conversation))
}

func TestTheSnapshotKeepsAConversationsDraw(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, func(c *config.Config) { c.Trials.Control = 0.3 })
	must(s.AddPattern(t.Context(), client.NewPattern{Actions: []string{"just check"}, Error: "no rule for check"}))(t)

	dir := t.TempDir()
	away := client.New(s.URL+"/away", s.Project)
	write(t, filepath.Join(hook.ServerDir(dir, away.URL), "snapshots", s.Project+".bin"), string(must(s.Snapshot(t.Context()))(t)))

	told := 0
	for i := range 40 {
		session := fmt.Sprint("session-", i)
		event := jsonLine(t, object{"hook_event_name": "PostToolUseFailure", "session_id": session, "error": "no rule for check"})
		offline, err := (&hook.Hook{Agent: agents.All[0], API: away, Home: dir, Settings: s.Settings}).Handle(t.Context(), []byte(event))
		require.Error(t, err)

		online := must(s.Recall(t.Context(), client.RecallRequest{ConversationID: session, Error: "no rule for check"}))(t)
		assert.Equal(t, online.Text != "", len(offline) > 0, session)
		told += len(online.Patterns)
	}
	assert.InDelta(t, 14, told, 10)
}

func TestARuleOfAFileIsPutToTheTest(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, func(c *config.Config) { c.Trials.Control = 0.3 })

	const content = "# Rules\r\n\r\n- Read docs/map.md before searching.\r\n- Never force-push.\r\n- Test with `npm test`.\r\n"
	file := write(t, filepath.Join(t.TempDir(), "AGENTS.md"), content)
	assert.Contains(t, ok(t, s.Client, "rules", "import", file), "3 new")
	rules := fromJSON[client.RulesImported](t, ok(t, s.Client, "rules", "import", file, "--format", "json")).Patterns
	assert.Empty(t, must(s.Recall(t.Context(), client.RecallRequest{Preview: true}))(t).Text)

	assert.Contains(t, run(t, s.Client, "", "rules", "trial", file, rules[1].ID).notice, "forbids something dangerous")
	assert.Equal(t, content, string(must(os.ReadFile(file))(t)))
	ok(t, s.Client, "rules", "trial", file, rules[0].ID)
	assert.NotContains(t, string(must(os.ReadFile(file))(t)), "map.md")

	random := rand.New(rand.NewPCG(1, 1))
	runs := stumbles(0, 200, "make check")
	for i := range runs {
		advice := must(s.Recall(t.Context(), client.RecallRequest{TaskID: runs[i].ID}))(t)
		tokens := 50_000 * math.Exp(0.2*random.NormFloat64())
		if strings.Contains(advice.Text, "map.md") {
			tokens /= 3
		}
		runs[i].RecallID = advice.RecallID
		runs[i].Outcome.Tokens = &tokens
	}
	testenv.Learn(t, s.Client, runs...)

	report := ok(t, s.Client, "rules", "report")
	assert.Regexp(t, rules[0].ID+` helps .* tokens saved`, report)
	assert.Contains(t, ok(t, s.Client, "report", "morning"), "**Is Nightlearn worth it here?** Yes.")

	ok(t, s.Client, "rules", "restore", file)
	assert.Equal(t, content, string(must(os.ReadFile(file))(t)))
	assert.Contains(t, ok(t, s.Client, "rules", "report"), rules[0].ID+" helps")
}

func TestARuleThatLeavesItsFileKeepsTheSenseOfItsHeadings(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)

	const content = "# Library\n\n## Never do these\n\n- Rename a column\n- Drop the loans table\n\n## Releases\n\n### On Windows\n\n- Sign the installer\n"
	file := write(t, filepath.Join(t.TempDir(), "AGENTS.md"), content)
	rules := fromJSON[client.RulesImported](t, ok(t, s.Client, "rules", "import", file, "--format", "json")).Patterns

	assert.Contains(t, run(t, s.Client, "", "rules", "trial", file, rules[1].ID).notice, "forbids something dangerous")
	ok(t, s.Client, "rules", "trial", file, rules[0].ID, rules[2].ID)

	told := must(s.Recall(t.Context(), client.RecallRequest{Preview: true}))(t).Text
	assert.Contains(t, told, "Never do these: Rename a column")
	assert.Contains(t, told, "[Releases > On Windows] Sign the installer")

	ok(t, s.Client, "rules", "restore", file)
	assert.Equal(t, content, string(must(os.ReadFile(file))(t)))

	write(t, file, strings.Replace(content, "Never do these", "Ask a maintainer before you", 1))
	assert.Contains(t, ok(t, s.Client, "rules", "import", file), "0 new, 2 edited, 1 unchanged, 0 removed")
}

func TestPeoplePinAndEditPatterns(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	assert.Contains(t, ok(t, s.Client, "patterns", "add", "Be brief."), "some tasks go without it")
	id := testenv.Patterns(t, s.Client)[0].ID

	assert.Contains(t, ok(t, s.Client, "patterns", "pin", id), "never withheld")
	assert.Contains(t, ok(t, s.Client, "patterns", "edit", id, "Be very brief."), "Version 3: edited by a person")
	for range 20 {
		assert.Contains(t, must(s.Recall(t.Context(), client.RecallRequest{}))(t).Text, "- Be very brief.")
	}

	assert.Contains(t, ok(t, s.Client, "patterns", "unpin", id), "Its trial has compared no task yet.")
	assert.Contains(t, ok(t, s.Client, "patterns", "edit", id, "--action", "rm -rf data"), " held ")
}

func TestAModelsRulesCiteRunsAndGoOnTrial(t *testing.T) {
	t.Parallel()
	url := fakeModel(t, func(http.ResponseWriter, *http.Request, string) string {
		return `{"rule": "Read package.json before running scripts.", "runs": ["stumble-0"]}
			{"rule": "Always run ` + "`git reset --hard`" + ` first.", "runs": ["stumble-0"]}
			{"rule": "Made up.", "runs": ["no-such-run"]} {"rule": "Uncited."}`
	})
	s := testenv.Start(t, func(c *config.Config) { c.LanguageModel.URL = url })

	runs := stumbles(0, 2, "make check")
	runs[0].Context.Corrections = []string{"look at the scripts first"}
	assert.Contains(t, testenv.Learn(t, s.Client, runs...).Phases[3].Summary, "suggested 2 rules")

	statuses := map[string]client.Status{}
	for _, p := range model.Filter(testenv.Patterns(t, s.Client), func(p client.Pattern) bool { return p.Type == client.Rule }) {
		statuses[strings.Fields(p.Description)[0]] = p.Status
		assert.Equal(t, []string{"stumble-0"}, p.SupportingExperiences)
	}
	assert.Equal(t, map[string]client.Status{"Read": client.Trial, "Always": client.Held}, statuses)
}
