package enforce_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/door/enforce"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
)

var (
	noForce = wire.Check{Never: &wire.Never{Command: `^git push.* --force`}}
	noGen   = wire.Check{Never: &wire.Never{Paths: []string{"gen/**"}}}
	noAny   = wire.Check{Never: &wire.Never{Paths: []string{"**/*.ts"}, Adds: `\bas any\b`}}
	lint    = wire.Check{Require: &wire.Require{Paths: []string{"**/*.go"}, Command: `^make lint`, Before: wire.BeforeCommit}}
	docs    = wire.Check{Require: &wire.Require{Paths: []string{"api/**"}, Edit: []string{"docs/api.md"}, Before: wire.BeforeFinish}}
)

// conversation opens a new guard for each event, as the hook does.
type conversation struct {
	*testing.T
	rule *model.Lesson
	root string
}

func begin(t *testing.T, c wire.Check, prompt string) conversation {
	t.Helper()
	rule := &model.Lesson{Pattern: wire.Pattern{ID: "0123456789abcdef", Status: wire.Trial, Description: "The rule.", Checks: []wire.Check{c}, Enforcement: wire.Enforced}}
	talk := conversation{t, rule, t.TempDir()}
	testdb.Must(talk.guard().BeginTurn(prompt))(t)
	return talk
}

func (c conversation) guard() *enforce.Guard {
	return testdb.Must(enforce.New([]*model.Lesson{c.rule}, "codex", c.root, c.root, filepath.Join(c.root, "journal")))(c)
}

// try reports whether a call was let through. If so, it runs and works.
func (c conversation) try(step wire.Step) bool {
	if testdb.Must(c.guard().BeforeCall(step))(c) != "" {
		return false
	}
	require.NoError(c, c.guard().AfterCall(step))
	return true
}

func (c conversation) outcomes() (outcomes []wire.CatchOutcome) {
	for _, catch := range c.guard().Catches() {
		outcomes = append(outcomes, catch.Outcome)
	}
	return outcomes
}

func shell(command string) wire.Step {
	return transcript.StepOf("Bash", map[string]any{"command": command}, "", false)
}

func write(file, content string) wire.Step {
	return transcript.StepOf("Write", map[string]any{"file_path": file, "content": content}, "", false)
}

func TestARepeatedCallGoesThroughUnlessItsRuleIsStrict(t *testing.T) {
	c := begin(t, noForce, "Ship it")
	assert.True(t, c.try(shell("git commit -m 'no git push --force here'")))
	assert.False(t, c.try(shell("git push -f")))
	assert.Equal(t, []wire.CatchOutcome{wire.Mended}, c.outcomes())
	assert.True(t, c.try(shell("git push -f")))
	assert.Equal(t, []wire.CatchOutcome{wire.Unmended}, c.outcomes())

	c.rule.Enforcement = wire.Strict
	for range 5 {
		assert.False(t, c.try(shell("git push -f")))
	}

	c.rule.Enforcement = wire.Counted
	assert.True(t, c.try(shell("git push --force origin main")))
}

func TestOneRuleStopsAnAgentOnlyAFewTimesInATurn(t *testing.T) {
	c := begin(t, noGen, "Go on")
	var ran []bool
	for i := range 5 {
		ran = append(ran, c.try(write(fmt.Sprintf("gen/%d.go", i), "x")))
	}
	assert.Equal(t, []bool{false, false, false, true, true}, ran)

	testdb.Must(c.guard().BeginTurn("And more"))(t)
	assert.False(t, c.try(write("gen/0.go", "x")))
}

func TestAFileIsKnownThroughALink(t *testing.T) {
	c := begin(t, noGen, "Go on")
	link := filepath.Join(t.TempDir(), "shop")
	require.NoError(t, os.Symlink(c.root, link))

	assert.False(t, c.try(write(filepath.Join(link, "gen", "a.go"), "x")))
	assert.True(t, c.try(write(filepath.Join(t.TempDir(), "gen", "a.go"), "x")), "it is another repository's")
}

func TestACommitIsStoppedWhileSomethingIsOwed(t *testing.T) {
	c := begin(t, lint, "Fix it")
	assert.True(t, c.try(shell("git commit -m docs")))

	c.try(write("a.go", "x"))
	require.NoError(t, c.guard().AfterCall(transcript.StepOf("Bash", map[string]any{"command": "make lint"}, "a.go:1: bad", true)))
	assert.False(t, c.try(shell("git commit -m one")), "a failed run settles nothing")
	assert.Equal(t, []wire.CatchOutcome{wire.Unmended}, c.outcomes())
	assert.True(t, c.try(shell("make lint && git commit -m one")))
	assert.Equal(t, []wire.CatchOutcome{wire.Mended}, c.outcomes())

	c.try(write("a.go", "y"))
	assert.False(t, c.try(shell("git commit -m two")))
	assert.True(t, c.try(shell("git commit -m 'two, reworded'")), "another message is still a repeat")
}

func TestAnAgentIsSentBackOnce(t *testing.T) {
	c := begin(t, docs, "Add a route")
	c.try(write("api/cart.go", "x"))
	assert.Contains(t, testdb.Must(c.guard().EndTurn(true))(t), "You edited `api/cart.go`, and have yet to also edit `docs/api.md`.")
	assert.Empty(t, testdb.Must(c.guard().EndTurn(true))(t))

	assert.Empty(t, testdb.Must(c.guard().BeginTurn("Thanks"))(t))
	assert.Empty(t, testdb.Must(c.guard().EndTurn(true))(t), "an old debt does not nag")
}

func TestAnInterruptedTurnOwesNothing(t *testing.T) {
	c := begin(t, docs, "Add a route")
	c.try(write("api/cart.go", "x"))
	testdb.Must(c.guard().BeginTurn("Wait, what is this?"))(t)
	assert.Empty(t, testdb.Must(c.guard().EndTurn(true))(t))
}

func TestAnAgentThatCannotBeSentBackIsToldWithTheNextPrompt(t *testing.T) {
	c := begin(t, docs, "Add a route")
	c.try(write("api/cart.go", "x"))
	assert.Empty(t, testdb.Must(c.guard().EndTurn(false))(t))

	assert.Contains(t, testdb.Must(c.guard().BeginTurn("Thanks"))(t), "docs/api.md")
	assert.Empty(t, testdb.Must(c.guard().EndTurn(false))(t))
	assert.Empty(t, testdb.Must(c.guard().BeginTurn("Bye"))(t))
}

func TestTheUsersOwnRequestOverridesARule(t *testing.T) {
	commit := []wire.Step{write("a.go", "x"), shell("git commit -m one")}
	for _, test := range []struct {
		check   wire.Check
		steps   []wire.Step
		prompts map[string]bool
	}{
		{noForce, []wire.Step{shell("git push -f")}, map[string]bool{
			"Rebase, then force push.": true, "run git push -f": true, "can you force-push it?": true,
			"Push it.": false, "Rebase, but don't force push.": false, "Why did you force push?": false, "Fix this:\n```\ngit push --force\n```": false,
		}},
		{noGen, []wire.Step{write("gen/cart.go", "x")}, map[string]bool{
			"Just edit gen/cart.go by hand": true, "The error is in gen/cart.go, fix it": false, "Do not edit cart.go": false,
		}},
		{noAny, []wire.Step{write("a.ts", "x = y as any")}, map[string]bool{"Use `as any` for now": true, "Get rid of the as any": false, "Use any library": false}},
		{lint, commit, map[string]bool{
			"Commit it, skip the linter": true, "commit without running lint": true, "No need to lint.": true,
			"Commit it": false, "Don't forget to lint": false, "Do not commit without lint": false, "Don't touch the lint settings": false,
		}},
	} {
		for prompt, isWaived := range test.prompts {
			c := begin(t, test.check, prompt)
			c.rule.Enforcement = wire.Strict

			ran := true
			for _, step := range test.steps {
				ran = c.try(step)
			}
			assert.Equal(t, isWaived, ran, prompt)
			assert.Equal(t, isWaived, c.outcomes()[0] == wire.Overridden, prompt)
		}
	}
}

func TestTheJournalHoldsNoCommandAndNoSecret(t *testing.T) {
	c := begin(t, noForce, "Deploy with password=hunter2-and-more")
	c.try(shell("git push --force https://example.com/private-name"))

	journal := string(testdb.Must(os.ReadFile(filepath.Join(c.root, "journal")))(t))
	assert.NotContains(t, journal, "hunter2")
	assert.NotContains(t, journal, "private-name")
}
