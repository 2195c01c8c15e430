package rule_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/internal/lesson/kinds/rule"
)

const file = `---
description: House rules
---
# Shop

@docs/more.md

Prices are whole cents,
never floats.

## Testing

Run the tests with:

~~~sh
make test
~~~

Before you commit:

1. Format the code.
2. Update the changelog.
   - Add one line.

<!-- a note for people -->

## Never

* Edit generated files.

<!-- nightlearn:begin -->
- A lesson that was exported.
<!-- nightlearn:end -->
`

var wanted = []string{
	"[Shop] Prices are whole cents, never floats.",
	"[Testing] Run the tests with: `make test`",
	"[Testing] Before you commit: Format the code.",
	"[Testing] Before you commit: Update the changelog. Add one line.",
	"Never: Edit generated files.",
}

func texts(content string) []string {
	var all []string
	for _, r := range rule.Parse(content, "") {
		all = append(all, r.Text)
	}
	return all
}

func TestParse(t *testing.T) {
	assert.Equal(t, wanted, texts(file))
	assert.Equal(t, wanted, texts(strings.ReplaceAll(file, "\n", "\r\n")))
	assert.Equal(t, []string{"One.", "Two more."}, texts("- One.\r-\u00a0Two\u00a0more.\r"))
	assert.Equal(t, 8, rule.Parse(file, "")[0].Line)
}

func TestARuleTakesTheSenseOfWhatStandsAboveIt(t *testing.T) {
	for above, wanted := range map[string]string{
		"## Never do these":                           "Never do these: Squash",
		"## 🚫 Things you must not do (ever)":          "🚫 Things you must not do (ever): Squash",
		"## Don’ts":                                   "Don’ts: Squash",
		"## **Forbidden actions:**":                   "Forbidden actions: Squash",
		"What to avoid\n---":                          "What to avoid: Squash",
		"# Shop\n## Never\n### In git":                "Never: In git: Squash",
		"# Anti-patterns\n## In git":                  "Anti-patterns: In git: Squash",
		"## Never\nOn a shared branch:":               "Never: On a shared branch: Squash",
		"## Git\n**Do NOT**":                          "Git: Do NOT: Squash",
		"Never do any of the following.":              "Never do any of the following: Squash",
		"Do not:\n\n<!-- agreed in May -->":           "Do not: Squash",
		"<details><summary>Never</summary>":           "Never: Squash",
		"<forbidden_actions>":                         "forbidden actions: Squash",
		"## Verboten":                                 "[Verboten] Squash",
		"禁止：":                                         "禁止： Squash",
		"# Shop\n## Releases\n### On Windows":         "[Releases > On Windows] Squash",
		"## Do's and don'ts":                          "[Do's and don'ts] Squash",
		"## Do's and don'ts\n### Don't":               "Do's and don'ts: Don't: Squash",
		"## Never merge red builds":                   "[Never merge red builds] Squash",
		"## Never\n### In git\n## Always":             "[Always] Squash",
		"**Never**\n\n- Rebase\n\n**Always**":         "[Always] Squash",
		"<never>\n\n- Rebase\n\n</never>":             "Squash",
		"Do not:\n\n- Rebase\n\nHistory stays short.": "Squash",
		"# AGENTS.md":                                 "Squash",
	} {
		all := texts(above + "\n\n- Squash\n")
		assert.Equal(t, wanted, all[len(all)-1], above)
	}

	assert.Equal(t, []string{"Never run: `make clean`", "Never run: `make reset`"}, texts("Never run:\n```\nmake clean\n```\n```\nmake reset\n```"))
	assert.Equal(t, []string{"Never do this: Squash.", "Rebase."}, texts("Never do this:\n\nSquash.\n\nRebase."))
}

func TestADangerUnderAForbiddingHeadingIsKnownAsOne(t *testing.T) {
	isDangerous := func(command string) bool { return strings.HasPrefix(command, "git reset") }
	for content, wanted := range map[string]bool{
		"## Never do these\n- Drop the orders table":                   true,
		"## ❌\n- Run `git reset --hard`":                               true,
		"## Banned\n### On any of our shared branches\n- git reset -q": true,
		"## Never do these\n- Abbreviate names":                        false,
		"## To start over\n- Run `git reset --hard`":                   false,
	} {
		assert.Equal(t, wanted, rule.ForbidsDanger(texts(content)[0], isDangerous), content)
	}
}

func TestMovingOneRuleLeavesTheOthersAsTheyWere(t *testing.T) {
	for _, content := range []string{file, strings.ReplaceAll(file, "\n", "\r\n")} {
		for i, r := range rule.Parse(content, "") {
			placeholder := rule.Placeholder("0123456789abcdef")
			moved := content[:r.Start] + placeholder + content[r.End:]

			assert.Equal(t, slices.Delete(slices.Clone(wanted), i, i+1), texts(moved))
			assert.Equal(t, content, strings.Replace(moved, placeholder, r.Markdown, 1))
		}
	}
}

func TestADescriptionIsNoRule(t *testing.T) {
	for markdown, isRule := range map[string]bool{
		"This file tells agents about the repository.":       false,
		"# Shop\nA small shop for tea and coffee.":           false,
		"- `cart/`: the basket and its prices":               false,
		"## Tech stack\n- **Language**: Go":                  false,
		"## Layout\n```\ncart/\nweb/\n```":                   false,
		"- [Manual](https://example.com): all of the routes": false,

		"- `cart/`: the basket. Never import it from `web/`.": true,
		"## Conventions\n- The receiver is one letter.":       true,
		"# Shop\nA price must be in cents.":                   true,
		"Dates are in UTC.":                                   true,
		"- `cart/`: nie von Hand ändern":                      true,
	} {
		assert.Equal(t, isRule, len(texts(markdown)) == 1, markdown)
	}
}
