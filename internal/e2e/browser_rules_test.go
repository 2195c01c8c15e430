//go:build browser

package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/runtest"
	"github.com/nightlearn/nightlearn/internal/testenv"
	"github.com/nightlearn/nightlearn/internal/testenv/testrepo"
)

// codingTurn is a turn of Claude Code in a repository, some days ago.
func codingTurn(dir, conversation string, daysAgo int, prompt string, steps ...string) client.Experience {
	turn := *runtest.Experience(0, steps...)
	turn.ID, turn.TaskID, turn.AgentType = model.Hash(conversation, prompt), conversation, "claude-code"
	turn.Timestamp = time.Now().AddDate(0, 0, -daysAgo)
	turn.Execution.Input = map[string]any{"task": prompt}
	turn.Context = client.RunContext{ConversationID: conversation, WorkingDir: dir, RepositoryRoot: dir}
	turn.Outcome.Tokens = new(50_000.0)
	turn.Outcome.TokensByModel = map[string]client.TokenCounts{"house-model": {Input: 49_000, Output: 1000, Requests: 1}}
	return turn
}

const editCart = `Edit {"file_path": "src/cart.ts"}`

// shopWithRules has three conversations, of which two committed without the linter.
func shopWithRules(t *testing.T) (*testenv.Server, *testrepo.Repository) {
	t.Helper()
	s := testenv.Start(t, func(c *config.Config) { c.Monitor.Prices = []string{"house-model 10 10 10 10"} })
	repository := testrepo.New(t, testrepo.Files{"README.md": "A shop.\n"})
	testrepo.Write(t, repository.Dir, testrepo.Files{"AGENTS.md": "# Shop\n\n- Keep **prices** in [cents](javascript:alert(1)), and never write " + markup + ".\n" +
		"- Run `pnpm lint` before every commit.\n\n## Never do these\n\n- Rename a column of the orders table.\n"})

	must(s.Record(t.Context(),
		codingTurn(repository.Dir, "first", 15, "Add a cart", editCart, "git commit -m cart"),
		codingTurn(repository.Dir, "second", 8, "Add a total", editCart, "pnpm lint", "git commit -m total"),
		codingTurn(repository.Dir, "third", 1, "Add a discount. Never add comments to the code.", "ls", editCart, "git commit -m discount"),
	))(t)
	ok(t, s.Client, "rules", "import", filepath.Join(repository.Dir, "AGENTS.md"))
	testenv.Learn(t, s.Client)
	return s, repository
}

func TestBrowserShowsWhichRulesWereBrokenAndEnforcesOne(t *testing.T) {
	t.Parallel()
	s, _ := shopWithRules(t)
	b := openBrowser(t, s.URL)

	b.visit("overview")
	assert.Equal(t, []string{"What was caught?", "What did you have to repeat?", "What did it cost?"}, b.texts("main h2")[:3])
	assert.Contains(t, b.text("#cost"), "All 3 conversations used 150k tokens, $1.50 at list prices.")
	assert.NotRegexp(t, "Transfers|Agents|Goals|Rehearsals|Dreams", b.text("header nav"), "one developer sees none of the fleet's machinery")
	assert.Empty(t, b.texts("#loop"))
	b.audit()

	b.follow("#caught a")
	assert.Regexp(t, `^counted .*Run pnpm lint before every commit\. .*came up in 3 conversations, and was broken in 2\.`, b.texts("#rules > li")[0])
	assert.Equal(t, 2, call[int](b, `() => document.querySelectorAll("#breaches .breach").length`), "each of two weeks had a breach")
	assert.Equal(t, []string{"prices"}, b.texts("#rules .markdown strong"))
	assert.Contains(t, b.text("#rules"), "Keep prices in cents, and never write "+markup)
	assert.Contains(t, b.text("#rules"), "Never do these: Rename a column", "a rule keeps the heading that forbids it")
	assert.Empty(t, b.texts("#rules .markdown a, #rules .markdown img"))
	b.audit()

	b.fill("[name=search]", "COLUMN rename")
	b.press(kb.Enter)
	assert.Len(t, b.texts("#rules > li"), 1)
	b.visit("rules?sort=tokens")
	assert.Contains(t, b.texts("#rules > li")[0], "Keep prices")

	b.visit("rules")
	b.click("#rules summary")
	b.follow(".breaches a")
	assert.Contains(t, b.text(".steps > :target"), "git commit -m discount")

	b.visit("rules")
	b.follow("#rules button")
	assert.Contains(t, b.text("#changed"), "Run pnpm lint before every commit.")
	assert.Regexp(t, `^enforced `, b.texts("#rules > li")[0])

	b.follow("#rules li a")
	assert.Contains(t, b.text("#checks"), "was broken in 2")
	assert.Contains(t, b.text("#scope"), "Edit it there")
	assert.Empty(t, b.texts("#approve, #edit, #pin"), "a rule that is in its file is the file's to change")
	b.audit()

	b.visit("overview")
	assert.Contains(t, b.text("#caught"), "Broken on 2 of 3 occasions (67%) before enforcement")
}

func TestBrowserTriesACheckBeforeItIsSaved(t *testing.T) {
	t.Parallel()
	s, _ := shopWithRules(t)
	before := len(testenv.Patterns(t, s.Client))
	b := openBrowser(t, s.URL)

	b.visit("rules/new")
	call[string](b, `() => document.querySelector("[name=kind]").value = "never-run"`)
	assert.Len(t, b.texts(".editor .for"), 1, "only the field that this kind uses is shown")

	b.fill("[name=command]", "^git (commit")
	assert.Equal(t, http.StatusUnprocessableEntity, b.follow("#try"))
	assert.Contains(t, b.text("[role=alert]"), "never.command")
	assert.Equal(t, "^git (commit", b.value("[name=command]"))
	b.audit()

	b.fill("[name=command]", "^git commit")
	b.follow("#try")
	assert.Contains(t, b.text("#backtest"), "It came up in 3 conversations, and was broken in 3.")
	assert.Len(t, testenv.Patterns(t, s.Client), before, "trying stores nothing")
	b.audit()

	b.follow("#save")
	assert.Regexp(t, `^Its checks enforced Never run git commit`, b.text("#checks"))

	b.follow("#edit-checks")
	b.fill("[name=command]", "^git push")
	b.follow("#save")
	assert.Equal(t, "^git push", testenv.Patterns(t, s.Client)[0].Checks[0].Never.Command)
}

func TestBrowserTakesAPreferenceFromTheInboxToTheDiff(t *testing.T) {
	t.Parallel()
	s, repository := shopWithRules(t)
	b := openBrowser(t, s.URL)

	b.visit("diff")
	assert.Contains(t, b.text("main"), "Nothing to add, mend or cut")

	must(s.StateRule(t.Context(), client.StatedRule{
		Description: "Do not stash changes.", Said: "we don't stash here", Checks: []client.Check{{Never: &client.Never{Command: "^git stash"}}},
	}))(t)
	b.visit("inbox")
	assert.Contains(t, b.text("#inbox blockquote"), "Never add comments to the code.")
	assert.Regexp(t, `Never run git stash\. It has not come up\. Approve and enforce`, b.text("#inbox"))
	b.audit()

	b.follow("[name=enforcement]")
	assert.Contains(t, b.text("#changed a"), "Do not stash changes.")

	b.follow("#open-diff")
	assert.Contains(t, b.texts("#diff .added"), "+- Do not stash changes.")
	assert.NotContains(t, string(must(os.ReadFile(filepath.Join(repository.Dir, "AGENTS.md")))(t)), "stash")
	b.audit()

	b.visit("inbox")
	b.follow("#inbox blockquote a")
	assert.Contains(t, b.text("h1"), "Add a discount")
}

func TestBrowserGoesFromTheCostsToAConversation(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	ctx := t.Context()
	must(s.AddPattern(ctx, client.NewPattern{Actions: []string{"just docs"}, Pinned: true}))(t)
	rule := must(s.AddPattern(ctx, client.NewPattern{Checks: []client.Check{{Never: &client.Never{Command: "^git stash"}}}}))(t)

	first := codingTurn("/work/shop", "talk", 0, "Look at the docs", "ls")
	first.RecallID = must(s.Recall(ctx, client.RecallRequest{AgentType: "claude-code", ConversationID: "talk", Briefing: 400}))(t).RecallID
	helper := codingTurn("/work/shop", "talk", 0, "Find the index", "grep -r index docs")
	helper.Context.ConversationID = "talk/helper"
	second := codingTurn("/work/shop", "talk", 0, "Now build them", "git stash", "just docs")
	second.Steps[0].Result, second.Context.Catches = client.StepStopped, []client.Catch{{PatternID: rule.ID, Outcome: client.Mended}}
	must(s.Record(ctx, first, helper, second))(t)

	b := openBrowser(t, s.URL)
	b.visit("costs")
	assert.Contains(t, b.text("#models"), "house-model 150k tokens, unpriced")
	b.audit()

	b.follow("#dearest a")
	assert.Regexp(t, `Turns 2 Subagents 1 Steps 4 .*claude --resume talk`, b.text("#facts"))
	assert.Regexp(t, `^1 Look at the docs .*\nsubagent Find the index .*\n2 Now build them `, b.text("#turns > li"))
	assert.Regexp(t, `mended Never run git stash\. stopped git stash Step 1 of turn 2`, b.text("#stopped"))

	const conduct = "The agent followed it."
	assert.Contains(t, ok(t, s.Client, "told", "talk"), conduct)
	assert.Contains(t, b.text("#advice"), "Told in the briefing. "+conduct+" What it advises is in step 2 of turn 2.")
	b.audit()

	for _, turn := range []client.Experience{first, second} {
		b.visit("runs/" + turn.ID)
		assert.Contains(t, b.text("#advice"), conduct, "each turn's page agrees")
	}
	assert.Contains(t, b.text("#step-1"), "stopped by Nightlearn")

	b.visit("overview")
	assert.Contains(t, b.text("#caught"), "1 breach was stopped, and the agent then mended it.")
}
