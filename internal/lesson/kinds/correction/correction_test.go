package correction_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/backtest"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/correction"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/mining"
	"github.com/nightlearn/nightlearn/internal/run/runtest"
)

func descriptions(history mining.History) []string {
	var all []string
	for _, l := range correction.Find(history.Conversations()) {
		all = append(all, l.Description)
	}
	return all
}

func TestAStandingPreferenceIsALessonAfterOneTime(t *testing.T) {
	for wanted, steps := range map[string][]string{
		"Use `poetry add`, not `pip install`. The user said: \"we use poetry here\".":          {"pip install httpx ?? No, we use poetry here.", "poetry add httpx"},
		"Use `pnpm`, not `npm install`. The user said: \"use pnpm, not npm\".":                 {"npm install ?? use pnpm, not npm"},
		"Use `uv`, not `pip install`. The user said: \"don't use pip, we use uv\".":            {"pip install x ?? don’t use pip, we use uv"},
		"Use `just test`, not `cargo test`. The user said: \"Always use 'just test'\".":        {"cargo test ?? Always use `just test`. Now go on."},
		"Do not run `git push --force`. The user said: \"never force push\".":                  {"git push --force origin work ?? never force push"},
		"Do not run `git push main`. The user said: \"Never push to main\".":                   {"git push origin main ?? Never push to main!"},
		"Do not run `terraform apply`. The user said: \"never run that yourself\".":            {"terraform apply ?? stop, never run that yourself"},
		"The user said: \"never commit the lock file\".":                                       {"git commit -am x ?? never commit the lock file"},
		"The user said: \"always run the linter before you commit\".":                          {"git commit -m x ?? always run the linter before you commit"},
		"The user said: \"From now on, put new tests beside the code that they are testing\".": {`Write {"file_path": "t/a.rb"} ?? From now on, put new tests beside the code that they are testing`},
	} {
		assert.Equal(t, []string{wanted}, descriptions(runtest.History(steps)))
	}
}

func TestARemarkAboutOneTaskIsNone(t *testing.T) {
	for _, step := range []string{
		"git commit -m x ?? don't commit yet",
		"git push ?? rebase first",
		"git push ?? not on this branch, use the other one",
		"pip install x ?? use version 2 for now",
		"make lint ?? never mind, go on",
		"make deploy ?? do we always deploy on Fridays?",
		"pip install x ?? always use pip3 until the demo",
		"make test ?? Never seen that error before.",
		"make test ?? Always fails on the second click",
		"make test ?? No, we never got the email.",
		"npm ci ?? The page says: always use yarn",
		"npm ci ?? no\n```\nNever use npm.\n```\nis that old?",
		"mkdir docs ?? use a comment for the plan",
		"make seed ?? use the small fixture instead of the big one",
		`Edit {"file_path": "a.go"} ?? use a switch instead of these ifs`,
		`Edit {"file_path": "a.go"} ?? we use that value further down`,
		`Edit {"file_path": "a.go"} ?? never do that again`,
		`Edit {"file_path": "a.go"} ?? always return early in this function`,
	} {
		assert.Empty(t, descriptions(runtest.History([]string{step})), step)
	}
}

func TestACorrectionMayComeWithTheRunOrInTheNextPrompt(t *testing.T) {
	wanted := []string{"Use `poetry add`, not `pip install`. The user said: \"we use poetry here\"."}

	listed := runtest.Experience(1, "pip install httpx !! refused", "poetry add httpx")
	listed.Context.Corrections = []string{"we use poetry here"}
	assert.Equal(t, wanted, descriptions(mining.NewHistory([]*model.Run{feature.Derive(listed)})))

	first := runtest.Experience(1, "pip install httpx", "make test")
	second := runtest.Experience(2, "poetry add httpx")
	first.Context.ConversationID = "c"
	second.Context.ConversationID = "c"
	second.Execution.Input = map[string]any{"task": "no, we use poetry here"}
	assert.Equal(t, wanted, descriptions(mining.NewHistory([]*model.Run{feature.Derive(first), feature.Derive(second)})))
}

func TestTheLaterPreferenceStands(t *testing.T) {
	history := runtest.History([]string{"npm ci ?? we use yarn here"}, []string{"yarn install ?? we use npm now"})
	lessons := correction.Find(history.Conversations())

	require.Len(t, lessons, 1)
	assert.Equal(t, []string{"npm"}, lessons[0].Actions)
}

func TestWordsCountWhereverTheyWereTypedUnlessTheyWereRewound(t *testing.T) {
	e := runtest.Experience(1, "npm install dayjs", "pnpm add dayjs")
	e.Context.Remarks = []wire.Remark{{Text: "Always use pnpm, never npm.", AfterSteps: 1}}
	assert.Equal(t, []string{"Use `pnpm add`, not `npm install`. The user said: \"Always use pnpm, never npm\"."}, descriptions(mining.NewHistory([]*model.Run{feature.Derive(e)})))

	e.Context.Rewound = true
	assert.Empty(t, descriptions(mining.NewHistory([]*model.Run{feature.Derive(e)})))
}

func TestOnlyWhatFollowedConfirmsAPreference(t *testing.T) {
	for _, c := range []struct {
		steps   []string
		outcome backtest.Outcome
	}{
		{[]string{"pip install httpx ?? we use poetry here", "poetry add httpx"}, backtest.Serve},
		{[]string{"git push --force ?? never force push", "git push"}, backtest.Serve},
		{[]string{"pip install httpx ?? we use poetry here"}, backtest.Hold},
		{[]string{"pip install httpx ?? we use poetry here", "poetry add httpx !! poetry: command not found"}, backtest.Hold},
		{[]string{"pip install httpx ?? we use poetry here", "poetry add httpx", "pip install rich"}, backtest.Hold},
		{[]string{"git commit -am x ?? never commit the lock file", "git commit -m x"}, backtest.Hold},
	} {
		conversations := runtest.History(c.steps).Conversations()
		gate, err := backtest.NewGate(t.Context(), conversations, 3)
		require.NoError(t, err)

		lessons := correction.Find(conversations)
		require.Len(t, lessons, 1)
		assert.Equal(t, c.outcome, gate.TestPreference(lessons[0]).Outcome, c.steps)
		assert.Equal(t, "run-0", lessons[0].Said[0].RunID)
	}
}
