package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/testenv/testapi"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
	"github.com/nightlearn/nightlearn/internal/testenv/testrepo"
)

func rulesOf(t *testing.T, api *client.Client) (rules []string) {
	t.Helper()
	for _, report := range testdb.Must(client.Collect(api.Rules(t.Context()), 0))(t) {
		rules = append(rules, report.Pattern.File.Path+": "+report.Pattern.Description)
	}
	return rules
}

func TestInstructionFilesAreReadAsTheAgentsReadThem(t *testing.T) {
	scratchHome(t)
	api := testapi.Start(t, "operator")
	outside := filepath.Join(t.TempDir(), "private.md")
	require.NoError(t, os.WriteFile(outside, []byte("- Keep this private."), 0o600))

	repository := testrepo.New(t, testrepo.Files{
		"AGENTS.md":             "This repository is a web shop.\n\n- Keep prices in cents.\n\n@docs/style.md\n\n@" + outside + "\n\n@leak.md\n\n`@docs/other.md`\n",
		"docs/style.md":         "- Write short sentences.\n\n@../AGENTS.md\n",
		"docs/other.md":         "- Nobody loads this.\n",
		"web/CLAUDE.md":         "- Name components in capitals.\n",
		".claude/rules/db.md":   "---\npaths:\n  - \"db/**/*.{sql,go}\"\n---\n- Name each index.\n",
		".cursor/rules/css.mdc": "---\nglobs: *.css\n---\n- Sort the properties.\n",
		"vendor/lib/AGENTS.md":  "- Obey the library.\n",
	})
	require.NoError(t, os.Symlink("AGENTS.md", filepath.Join(repository.Dir, "CLAUDE.md")))
	require.NoError(t, os.Symlink(outside, filepath.Join(repository.Dir, "leak.md")))
	t.Chdir(filepath.Join(repository.Dir, "web"))

	status, printed := run(t, api, "", "rules", "import")
	require.Zero(t, status, printed)
	wanted := []string{
		".claude/rules/db.md: Name each index. (Only for `db/**/*.sql`, `db/**/*.go`.)",
		".cursor/rules/css.mdc: Sort the properties. (Only for `**/*.css`.)",
		"AGENTS.md: Keep prices in cents.",
		"docs/style.md: Write short sentences.",
		"web/CLAUDE.md: Name components in capitals. (Only for `web/**`.)",
	}
	assert.Equal(t, wanted, rulesOf(t, api))

	_, printed = run(t, api, "", "rules", "import", "../CLAUDE.md")
	assert.Contains(t, printed, "AGENTS.md: 0 new, 0 edited, 1 unchanged")

	require.NoError(t, os.Remove("CLAUDE.md"))
	run(t, api, "", "rules", "import")
	assert.Equal(t, wanted[:4], rulesOf(t, api))
}

func TestRulesAreCheckedAcceptedAndReported(t *testing.T) {
	scratchHome(t)
	api := testapi.Start(t, "operator")
	repository := testrepo.New(t, testrepo.Files{
		"Makefile": "lint:\n\ttrue\n", "tools/kept.sh": "", ".gitignore": "tools/out/\n",
		"AGENTS.md": "## Tools\n\n- Never run `make reset`.\n- Never run `npm test`.\n- Lint with `make lint`, and publish with `make docs`.\n" +
			"- Read `tools/kept.sh` and `tools/lost.sh`, and look in `tools/out/`.\n",
	})
	t.Chdir(repository.Dir)
	run(t, api, "", "rules", "import")

	_, printed := run(t, api, "", "rules", "check")
	assert.Contains(t, printed, "It has not come up since it was written on")
	assert.Contains(t, printed, "Nothing is stopped for 2 rules.")

	_, printed = run(t, api, "", "rules", "check", "--check", `{"never": {"command": "^npm test"}}`)
	assert.Contains(t, printed, "step 2: ran `npm test`")

	_, printed = run(t, api, "no\nstrictly\n", "rules", "accept")
	assert.Equal(t, 2, strings.Count(printed, "Enforce it?"))
	assert.Equal(t, 1, strings.Count(printed, " is strict from"))

	_, printed = run(t, api, "", "rules", "report")
	assert.Contains(t, printed, "4 rules: 2 with checks, 1 enforced.")
	assert.Contains(t, printed, "AGENTS.md:5  The repository has no `docs`.")
	assert.Contains(t, printed, "AGENTS.md:6  The repository has no `tools/lost.sh`.")
	assert.Less(t, strings.Count(printed, "\n"), 24)

	status, printed := run(t, api, "", "patterns", "add", "--check", `{"never": {"paths": ["gen/[a"]}}`)
	assert.NotZero(t, status)
	assert.Contains(t, printed, "check.never.paths[0]")

	_, printed = run(t, api, "", "patterns", "add", "--check", `{"never": {"command": "^just test"}}`)
	assert.Contains(t, printed, "Check, enforced: Never run `just test`.")
	assert.Contains(t, printed, "and was broken in")
}

func TestAPreferenceGoesFromTheInboxIntoAFile(t *testing.T) {
	scratchHome(t)
	api := testapi.Start(t, "operator")
	claude := filepath.Join(os.Getenv("HOME"), ".claude")
	require.NoError(t, os.Mkdir(claude, 0o700))
	t.Chdir(testrepo.New(t, testrepo.Files{"AGENTS.md": "- Keep prices in cents.\n"}).Dir)

	var ids []string
	for _, sentence := range []string{"Sign each commit.", "Prefer tabs.", "Answer briefly."} {
		stated := client.StatedRule{Description: sentence, Said: "in other words", TaskID: "talk"}
		ids = append(ids, testdb.Must(api.StateRule(t.Context(), stated))(t).ID)
	}

	status, printed := run(t, api, "y\nn\na\n", "inbox")
	require.Zero(t, status, printed)
	assert.Equal(t, client.Retired, testdb.Must(api.Pattern(t.Context(), ids[1]))(t).Status)
	assert.Equal(t, "## Preferences\n\n- Answer briefly.\n", string(testdb.Must(os.ReadFile(filepath.Join(claude, "CLAUDE.md")))(t)))

	status, printed = run(t, api, "", "rules", "propose", "--exit-code")
	assert.Equal(t, 1, status)
	assert.Contains(t, printed, "+- Sign each commit.")

	run(t, api, "", "rules", "propose", "--write")
	assert.Equal(t, "- Keep prices in cents.\n\n## Preferences\n\n- Sign each commit.\n", string(testdb.Must(os.ReadFile("AGENTS.md"))(t)))
	status, _ = run(t, api, "", "rules", "propose", "--exit-code")
	assert.Zero(t, status)
}
