package lifecycle_test

import (
	"io/fs"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/correction"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/kind"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/recovery"
	"github.com/nightlearn/nightlearn/internal/lesson/lifecycle"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/runtest"
)

// renew does to a ledger what a cycle does with some runs.
func renew(t *testing.T, g *lifecycle.Ledger, runs ...[][]string) {
	t.Helper()

	search := &kind.Search{History: runtest.History(slices.Concat(runs...)...), Known: g.Lessons, MinSupport: 3, Level: 0.05}
	require.NoError(t, kinds.FindAll(t.Context(), search))
	g.Renew(search)
	g.Admit(10)
}

func TestALessonThatIsNotFoundAgainIsWithdrawn(t *testing.T) {
	g := newProject(1).Ledger
	renew(t, g, runtest.Repeat(10, "npm test"))
	require.Len(t, g.Served(), 1)
	old := g.Served()[0]

	renew(t, g)
	assert.Equal(t, wire.Trial, old.Status, "runs that were swept are no evidence against it")

	renew(t, g, runtest.Repeat(10, "npm test"), runtest.Repeat(5, "pnpm test"))
	assert.Equal(t, "the habit is now `pnpm test`", old.Reason)
	require.Len(t, g.Served(), 1)
	assert.Equal(t, []string{"pnpm test"}, g.Served()[0].Actions)
}

func TestAFixIsHeldServedAndHeldAgainAsItsRecordChanges(t *testing.T) {
	const failure = "./ship !! Error: cannot find the key"
	fixed, otherwise := []string{failure, "KEY=dev ./ship"}, []string{failure, "./ship --key-file=k.pem"}

	g := newProject(1).Ledger
	renew(t, g, [][]string{fixed, {failure}})
	require.Len(t, g.Lessons, 1)
	l := g.Lessons[0]
	assert.Equal(t, wire.Held, l.Status)
	assert.Equal(t, "it waits for more runs or for a person, because the fix was seen in only 1 task", l.Reason)

	renew(t, g, [][]string{fixed, {failure}, fixed})
	assert.Equal(t, []*model.Lesson{l}, g.Served())

	renew(t, g, [][]string{fixed, {failure}, fixed, otherwise, otherwise})
	assert.Empty(t, g.Served())

	versions := len(g.Versions)
	renew(t, g, [][]string{fixed, {failure}, fixed, otherwise, otherwise})
	assert.Len(t, g.Versions, versions, "the same runs change nothing")
}

func TestAStoredLessonThatWasNeverBacktestedPassesOrGoes(t *testing.T) {
	const cause = "error: unrecognized arguments: --cov"
	stored := func(id string, lessonKind model.Kind, subject, action string, errors ...string) *model.Lesson {
		l := &model.Lesson{Kind: lessonKind, Subject: subject, When: model.Conditions{Errors: errors}, Prior: 0.75}
		l.ID, l.Status, l.Source, l.SupportingExperiences = id, wire.Trial, wire.FromExperience, []string{"swept"}
		l.Actions = model.Without([]string{action}, "")
		return l
	}

	misspelled := stored("misspelled", recovery.Name, "without --cov of pytest", "pytest -q -p", cause)
	misspelled.Evidence.Trial = &wire.Estimate{Tasks: 3}
	coincidence := stored("coincidence", recovery.Name, "first git ls-remote", "git ls-remote", "Permission denied (publickey)")
	overheard := stored("overheard", correction.Name, "git commit", "")
	approved := stored("approved", recovery.Name, "first make keys", "make keys", "there is no key here")
	approved.Approved = true
	approved.When.Triggers = []model.Trigger{{Has: []string{"command make"}}}

	g := newProject(1).Ledger
	g.Lessons = []*model.Lesson{misspelled, coincidence, overheard, approved}
	renew(t, g, runtest.Repeat(2, "pytest -q -p plug# --cov !! "+cause, "pytest -q -p plug#"))

	assert.Equal(t, "its backtest failed: `pytest -q -p` is not a command that was seen to work", misspelled.Reason)
	assert.Equal(t, "its backtest failed: no stored run has its error", coincidence.Reason)
	assert.Equal(t, "its backtest failed: no stored run has it as the user's own standing rule", overheard.Reason)

	require.Len(t, g.Served(), 2)
	assert.Same(t, approved, g.Served()[0], "a person's word stands")
	assert.Empty(t, approved.When.Triggers, "but it stops only calls that are known to fail")
	assert.Equal(t, []string{"pytest -p <tests>"}, g.Served()[1].Actions)
}

func TestALessonIsWithdrawnWhileItsScriptIsGone(t *testing.T) {
	with := fstest.MapFS{"package.json": {Data: []byte(`{"scripts": {"test:unit": "vitest"}}`)}}
	without := fstest.MapFS{"package.json": {Data: []byte(`{"scripts": {"test": "vitest"}}`)}}
	runs := runtest.Repeat(4, "npm run test:unit")

	g := newProject(1).Ledger
	follow := func(checkouts ...fs.FS) []*model.Lesson {
		renew(t, g, runs)
		_, err := g.FollowCheckouts(checkouts)
		require.NoError(t, err)
		g.Admit(10)
		return g.Served()
	}

	assert.Len(t, follow(), 1)
	assert.Len(t, follow(without, with), 1, "another working tree has it")
	assert.Empty(t, follow(without))
	assert.Empty(t, follow(without), "the old runs do not bring it back")
	assert.Equal(t, "`test:unit` is no longer in the checkout", g.Lessons[0].Reason)
	assert.Len(t, follow(with), 1)
}
