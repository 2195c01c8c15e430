package derive

import (
	"strings"
	"testing"

	"github.com/nightlearn/nightlearn/internal/model"

	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/internal/lesson/check"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/rule"
)

var shop = Habits{ways: map[model.Job]map[string]int{model.TestJob: {"go test": 9, "npm test": 2}, model.LintJob: {"make lint": 4}}, edited: map[string]int{"api/schema.graphql": 2, "cart/cart.go": 20, "cart/smoke_test/pay.go": 3, "web/app.ts": 1, "docs/guide/NEWS.md": 2}}

func described(markdown, folder string) string {
	var all []string
	for _, r := range rule.Parse(markdown, folder) {
		all = append(all, check.DescribeAll(FromWords(r.Text, r.Scope, shop)))
	}
	return strings.TrimSpace(strings.Join(all, " "))
}

func TestPlainWordsMakeChecks(t *testing.T) {
	const lint = "After an edit of `**/*.go`, run `make lint` before a commit."

	for markdown, wanted := range map[string]string{
		"Run `make lint` before you commit.":                                                      lint,
		"## Before every commit\n- `make lint`":                                                   lint,
		"## Before committing\n**Do not skip these:**\n```\nmake lint # all\n```":                 lint,
		"Before opening a PR, run `uv run pytest -q tests/`.":                                     "After an edit of `**/*.py`, run `pytest` before a push.",
		"Always run `npm run check` after making changes.":                                        "After an edit of `**/*.ts`, run `npm run check` before the turn ends.",
		"Run `make gen` after schema changes.":                                                    "After an edit of `api/schema.graphql`, run `make gen` before the turn ends.",
		"When changing smoke tests, run `just smoke`.":                                            "After an edit of `cart/smoke_test/**`, run `just smoke` before the turn ends.",
		"When you change `api/`, update `NEWS.md`.":                                               "After an edit of `api/**`, also edit `docs/guide/NEWS.md` before the turn ends.",
		"Run the tests and the linter before committing.":                                         "After an edit of `**/*.go`, run `go test` before a commit. " + lint,
		"When making changes to TypeScript, make sure tests pass.":                                "After an edit of `**/*.ts`, run `npm test` before the turn ends.",
		"Before you finish, run npm test and lint.":                                               "After an edit of `**/*.ts`, run `npm test` before the turn ends. After an edit of `**/*.ts`, run `npm lint` before the turn ends.",
		"Run `make lint` after each change to catch slips early.":                                 "After an edit of `**/*.go`, run `make lint` before the turn ends.",
		"When editing the API (`api/`), you must regenerate:\n```\nmake gen\n# or\nmake all\n```": "After an edit of `api/**`, run `make gen` before the turn ends.",

		"Use pnpm, not npm or yarn.":                         "Never run `npm`. Never run `yarn`.",
		"Use `uv` instead of `pip` for installing packages.": "Never run `pip`.",
		"Never use git add -A.":                              "Never run `git add -A`.",
		"No default exports.":                                "Never add a line that matches `^\\s*export default\\b` to `**/*.ts`.",
		"Do not bypass git hooks.":                           "Never run `git commit --no-verify`.",
		"Never force-push.":                                  "Never run `git push --force`.",
		"Do not run `terraform apply` without asking.":       "Never run `terraform apply`.",
		"## What not to do\n- Run `make reset`":              "Never run `make reset`.",
		"Use `pnpm` instead of `npm`.":                       "Never run `npm`.",
		"## Never do these\n- Run `make reset`":              "Never run `make reset`.",
		"**Do not** edit `gen/` or `go.sum` by hand.":        "Never edit `gen/**, go.sum`.",
		"`cart/pay.pb.go` is generated. Never edit it.":      "Never edit `cart/pay.pb.go`.",
		"Do not use `fmt.Println()` in `cart/`.":             "Never add `fmt.Println(` to `cart/**/*.go`.",
		"No `@ts-ignore`.":                                   "Never add `@ts-ignore` to `**/*.go`.",
	} {
		assert.Equal(t, wanted, described(markdown, ""), markdown)
	}
}

func TestAHeadingThatForbidsChangesNothingInAnItemThatDoesToo(t *testing.T) {
	items := []string{
		"Never run `git push --force`.", "Don't edit files in `dist/`.", "No `console.log`.", "❌ Do not use `as any`",
		"**Secrets**: never commit `.env`", "You must not run `make reset`", "Avoid `fmt.Println()`",
	}

	for _, item := range items {
		alone := described("- "+item, "")
		assert.NotEmpty(t, alone, item)
		for _, heading := range []string{"Never", "Don'ts", "Things to avoid", "Forbidden", "What not to do"} {
			assert.Equal(t, alone, described("## "+heading+"\n- "+item, ""), "%s: %s", heading, item)
		}
	}
}

func TestARuleWithAConditionOrARemarkMakesNone(t *testing.T) {
	for _, markdown := range []string{
		"Do not use `fmt.Println()` for errors.",
		"Do not use `SELECT_ALL` if the table is large.",
		"In handlers, never call `os.Exit()`.",
		"Handlers must not call `os.Exit()`.",
		"Never use `time.Sleep()`. Except in tests.",
		"Once a review has begun, add commits; don't force push.",
		"Do not use `null`.",
		"Do not edit the old migrations in `db/`.",
		"Do not forget to run `make docs`.",
		"## Never\n- Do not forget to run `make docs`.",
		"## Never\n- Use `npm` instead of `pnpm`.",
		"The hook runs `make lint` automatically before each commit.",
		"Run `make bench` before and after the change.",
		"Run `make lint` or `just lint` before you commit.",
		"Run `make billing` after billing changes.",
		"## Before every commit\nA lint error → run `make fix`.",
		"Build with `make all`.",
		"Use `uv run pytest` instead of `pytest`.",
		"Always use `uv run`. Never call `python` directly.",
		"Run the integration tests before you commit.",
		"Run the formatter before you commit.",
		"Do not use npm packages with native code.",
		"No default exports in hooks.",
		"Use `errors.New()` instead of `fmt.Errorf()` for wrapping nothing.",
		"Run `npm run watch` after any change.",
	} {
		assert.Empty(t, described(markdown, ""), markdown)
	}
}

func TestAScopeNarrowsACheck(t *testing.T) {
	assert.Equal(t, "After an edit of `web/**/*.ts`, run `npm test` before a commit.", described("Run `npm test` before you commit.", "web"))
	assert.Equal(t, "Never edit `web/dist/**`.", described("Never edit `dist/`.", "web"))
	assert.Empty(t, described("Never run `npm install`.", "web"), "a command has no folder")
}
