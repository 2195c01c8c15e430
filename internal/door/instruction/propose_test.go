package instruction_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/door/instruction"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
	"github.com/nightlearn/nightlearn/internal/testenv/testrepo"
)

const before = `# Shop

## Never

- Commit secrets

## Commits

* Keep each commit small.
* Read ` + "`tools/old/release.sh`" + ` first.
* Start ` + "`tools/lost.sh`" + `.
* Be cheerful.
`

const after = `# Shop

## Never

- Commit secrets

## Commits

* Keep each commit small.
* Read ` + "`tools/release.sh`" + ` first.
* Sign each commit.

## Preferences

- Write American spelling.
- Never guess.
`

func preference(sentence string, times int) client.Pattern {
	return client.Pattern{Description: sentence, Status: client.Trial, Said: make([]client.Quotation, times)}
}

func TestAProposalAddsMendsAndCuts(t *testing.T) {
	for _, lineEnd := range []string{"\n", "\r\n"} {
		dir := testrepo.New(t, testrepo.Files{"CLAUDE.md": strings.ReplaceAll(before, "\n", lineEnd), "tools/release.sh": ""}).Dir
		repository := testdb.Must(instruction.Open(t.Context(), dir))(t)
		file := testdb.Must(instruction.Read(filepath.Join(dir, "CLAUDE.md")))(t)

		var reports []client.RuleReport
		for _, r := range testdb.Must(repository.Describe(t.Context(), file))(t).Rules {
			reports = append(reports, client.RuleReport{Pattern: client.Pattern{Description: r.Text, File: &client.RuleFile{Path: file.Name, RuleFacts: r.RuleFacts}}})
		}
		reports[len(reports)-1].Verdict = client.NoEffect

		personal, waiting, skill, rare := preference("Answer briefly.", 2), preference("Prefer tabs.", 1), preference("Release the shop.", 3), preference("Bump it.", 2)
		personal.Personal, waiting.Status = true, client.Held
		skill.Skill, rare.Skill = &client.Skill{Name: "release", Steps: []string{"Tag it.", "Build it."}}, &client.Skill{Name: "bump", Steps: []string{"A", "B"}}
		lessons := []client.Pattern{
			preference("Sign each commit.", 2), preference("Write American spelling.", 2), preference("Never guess.", 2), preference("Keep each commit small.", 2),
			preference("Test in /home/someone/shop.", 2), preference("Use my own key.", 2), personal, waiting, skill, rare,
		}

		proposal := repository.Propose([]*instruction.File{file}, reports, lessons)
		require.Len(t, proposal.Drafts, 2)
		assert.Equal(t, strings.ReplaceAll(after, "\n", lineEnd), proposal.Drafts[0].Content)
		assert.Equal(t, ".claude/skills/release/SKILL.md", proposal.Drafts[1].Name)
		assert.Equal(t, "---\nname: release\ndescription: \"Release the shop.\"\n---\n\n1. Tag it.\n2. Build it.\n", proposal.Drafts[1].Content)
	}
}
