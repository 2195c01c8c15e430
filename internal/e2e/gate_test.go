package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

// shopLaptop has a repository "shop" with two packages. It returns a function that learns from some conversations in a folder of it.
func shopLaptop(t *testing.T) (l *laptop, learn func(dir string, conversations int, commands ...string) *client.Client) {
	t.Helper()

	s := testenv.Start(t, func(c *config.Config) { c.Trials.Control = 0 })
	l = newLaptop(t, s.URL)
	l.shell(`git init -q shop; cd shop; git remote add origin git@example.com:team/shop.git; mkdir -p packages/api packages/web scripts; touch scripts/test.sh`)

	count := 0
	return l, func(dir string, conversations int, commands ...string) *client.Client {
		arguments := []string{"import"}
		for range conversations {
			count++
			session := fmt.Sprint("old", count)
			arguments = append(arguments, write(t, l.path(session+".jsonl"), conversation(t, session, l.path(dir), commands...)))
		}

		_, after, _ := strings.Cut(l.nightlearn("", arguments...), "project ")
		name, _, _ := strings.Cut(after, ":")
		testenv.Learn(t, s.In(name))
		return s.In(name)
	}
}

func TestALessonOfOnePackageStopsNothingInAnother(t *testing.T) {
	t.Parallel()
	l, learn := shopLaptop(t)
	learn("shop/packages/api", 3, "npm test!"+missingScript, "pytest")

	assert.Contains(t, l.hook("shop", "a", "SessionStart", nil), "In `packages/api`, `npm test` fails")
	assert.Empty(t, l.hook("shop/packages/web", "a", "PreToolUse", bashCall("npm test")))
	assert.Empty(t, l.hook("shop", "a", "PreToolUse", bashCall("npm test")))
	assert.Contains(t, l.hook("shop", "a", "PreToolUse", bashCall("cd packages/api && npm test")), transcript.StopMark)
	assert.Contains(t, l.hook("shop/packages/api", "b", "PreToolUse", bashCall("npm test")), transcript.StopMark)

	assert.Contains(t, l.nightlearn("shop/packages/api", "recall", "--step", "npm test"), "pytest")
	assert.Contains(t, l.nightlearn("shop/packages/web", "recall", "--step", "npm test"), "No advice")
}

func TestTheHooksVolunteerNothingThatTheAgentHas(t *testing.T) {
	t.Parallel()
	l, learn := shopLaptop(t)
	project := learn("shop", 3, "mvn test!mvn: command not found", "./mvnw test", "cargo clippy")
	prompt := object{"prompt": "Run the tests and the linter"}

	briefing := l.hook("shop", "a", "SessionStart", nil) + l.hook("shop", "a", "UserPromptSubmit", prompt)
	assert.NotContains(t, briefing, "./mvnw", "the wrapper is not in this checkout")

	l.shell(`touch shop/mvnw`)
	learn("shop", 1, "ls")
	briefing = l.hook("shop", "b", "SessionStart", nil) + l.hook("shop", "b", "UserPromptSubmit", prompt)
	assert.Contains(t, briefing, "./mvnw")
	assert.NotContains(t, briefing, "clippy", "agents get that right at their first try")
	assert.Contains(t, ok(t, project, "recall", "Run the linter"), "cargo clippy")

	l.shell("echo '@AGENTS.md' > shop/CLAUDE.md; echo 'Test with `./mvnw test`.' > shop/AGENTS.md")
	assert.NotContains(t, l.hook("shop", "c", "SessionStart", nil)+l.hook("shop", "c", "UserPromptSubmit", prompt), "mvnw")
	assert.Contains(t, l.hook("shop", "c", "PreToolUse", bashCall("mvn test")), transcript.StopMark)
}

func TestALessonLeavesWithItsScript(t *testing.T) {
	t.Parallel()
	l, learn := shopLaptop(t)
	project := learn("shop", 2, "npm test!"+missingScript, "./scripts/test.sh")
	require.Contains(t, l.hook("shop", "a", "PreToolUse", bashCall("npm test")), transcript.StopMark)

	l.shell(`rm shop/scripts/test.sh`)
	assert.Empty(t, l.hook("shop", "b", "PreToolUse", bashCall("npm test")), "the hook does not wait for a cycle")

	testenv.Learn(t, project)
	assert.Empty(t, testenv.Patterns(t, project, client.Trial))
	assert.Contains(t, ok(t, project, "patterns", "list", "--all"), "`scripts/test.sh` is no longer in the checkout")
}

func TestFiguresSayWhatTheyCount(t *testing.T) {
	t.Parallel()
	_, learn := shopLaptop(t)
	project := learn("shop", 3, "terraform plan!terraform: command not found", "npm test!"+missingScript, "ls", "pnpm vitest run")

	list := ok(t, project, "patterns", "list")
	assert.NotContains(t, list, "saved")
	assert.Contains(t, list, "It did so in 3 conversations, and no fix is known. It has no fix, so it stops no call.")
	assert.Contains(t, list, "Steps from the error to the fix: 2 on average. It may stop such a call, since 3 of the latest 3 failed.")
}
