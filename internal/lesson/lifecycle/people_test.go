package lifecycle_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/rule"
	"github.com/nightlearn/nightlearn/internal/lesson/trial"
	"github.com/nightlearn/nightlearn/internal/model"
)

func statuses(lessons ...*model.Lesson) []wire.Status {
	var all []wire.Status
	for _, l := range lessons {
		all = append(all, l.Status)
	}
	return all
}

func TestRestoringUndoesExactlyWhatRetiringDid(t *testing.T) {
	g := newProject(1).Ledger
	narrow := g.Propose(found("a", "x"), "")
	broad := g.Propose(found("a", "x", "y"), "")
	g.Admit(10)
	g.Merge()

	copyFor := func(taskType string) *model.Lesson {
		copied := found("a", taskType)
		copied.Origin = &wire.Origin{PatternID: broad.ID}
		require.NoError(t, g.Enter(copied, ""))
		return copied
	}

	onTrial := copyFor("p")
	proven := copyFor("q")
	unwanted := copyFor("r")
	proven.Status = wire.Proven
	require.NoError(t, g.Retire(unwanted, ""))
	before := statuses(broad, narrow, onTrial, proven, unwanted)

	require.NoError(t, g.Retire(broad, ""))
	assert.Equal(t, []wire.Status{wire.Trial, wire.Retired, wire.Proven}, statuses(narrow, onTrial, proven))
	assert.Equal(t, "retired by a person; copies retired with it: "+onTrial.ID+"; copies that stay, being proven or pinned: "+proven.ID+
		"; merged lessons that are served again: "+narrow.ID, broad.Reason)

	require.NoError(t, g.Restore(broad, 1, ""))
	assert.Equal(t, before, statuses(broad, narrow, onTrial, proven, unwanted))
}

func TestAPinnedLessonIsInNoTrial(t *testing.T) {
	p := newProject(1)
	l := p.rule(t, "Read the map first.")
	other := p.rule(t, "Be brief.")
	require.NoError(t, p.Pin(l, ""))

	chanceOf := func(l *model.Lesson) float64 { return trial.Chance(l, config.Default().Trials) }
	earlier := []model.Draw{{PatternID: l.ID, Chance: 0.5}, {PatternID: model.AllAdvice, Chance: 0.9}}
	served, _ := trial.Lot{Task: "t", Earlier: earlier}.Deal([]*model.Lesson{l, other}, chanceOf, 0.9)
	assert.Equal(t, []*model.Lesson{l}, served, "not even a task that gets no advice goes without it")

	require.NoError(t, p.Unpin(l, ""))
	assert.InDelta(t, 0.5, chanceOf(l), 0)
}

func TestARuleThatForbidsSomethingDangerousIsNeverWithheld(t *testing.T) {
	p := newProject(1)
	for text, wanted := range map[string]bool{
		"Never run `git reset --hard`.":             true,
		"Do not force-push.":                        true,
		"Never commit secrets.":                     true,
		"Ask before you drop a table.":              true,
		"Don't touch the production database.":      true,
		"Do not add comments to obvious code.":      false,
		"Use `pnpm`, not `npm`.":                    false,
		"Deploys are described in docs/release.md.": false,
	} {
		l := p.rule(t, text)
		assert.Equal(t, wanted, l.Pinned, text)
		assert.Equal(t, wire.Trial, l.Status, text)
		if wanted {
			assert.ErrorIs(t, p.Unpin(l, ""), model.ErrConflict)
		}
	}
}

func TestImportingAgainFollowsEdits(t *testing.T) {
	g := newProject(1).Ledger
	importing := func(content string) wire.RulesImported {
		return g.ImportRules(rule.ImportOf("AGENTS.md", content, ""), 1)
	}
	lessonOf := func(pattern wire.Pattern) *model.Lesson {
		l, err := g.Find(pattern.ID)
		require.NoError(t, err)
		return l
	}

	first := importing("- Run the linter before each commit.\n- Keep functions short.\n- Prefer tables in tests.\n")
	lint := lessonOf(first.Patterns[0])
	short := lessonOf(first.Patterns[1])
	tables := lessonOf(first.Patterns[2])
	g.Admit(10)
	assert.Empty(t, g.Served(), "agents read these by themselves")
	require.ErrorIs(t, g.Approve(lint, ""), model.ErrConflict)

	require.NoError(t, g.MoveRule(tables, 1))
	second := importing("- Use British spelling.\n- Run the linter before each push.\n" + rule.Placeholder(tables.ID) + "\n")
	assert.Equal(t, []int{1, 1, 0, 1}, []int{second.New, second.Edited, second.Unchanged, second.Removed})
	assert.Equal(t, "Run the linter before each push.", lint.Description)
	assert.Equal(t, []wire.Status{wire.Candidate, wire.Retired, wire.Trial}, statuses(lint, short, tables))

	importing("- Keep functions short.\n- Prefer tables in tests.\n")
	assert.Equal(t, []wire.Status{wire.Retired, wire.Candidate, wire.Candidate}, statuses(lint, short, tables))
}
