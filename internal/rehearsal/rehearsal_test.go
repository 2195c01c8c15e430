package rehearsal

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/runner/guard"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func TestPairsGoThroughAllScenariosInARandomOrder(t *testing.T) {
	script := Script{Scenarios: strings.Fields("a b c d e f g h i j")}
	limits := Limits{MaxPairs: 1000, Repeats: 20, AtOnce: 1000, Margin: testMargin}

	cues := script.Next("seed", nil, 0, limits).Cues
	require.Len(t, cues, 200)

	for round := range slices.Chunk(cues, len(script.Scenarios)) {
		var scenarios []string
		for _, cue := range round {
			scenarios = append(scenarios, cue.Scenario)
		}
		assert.ElementsMatch(t, script.Scenarios, scenarios)
		assert.NotEqual(t, script.Scenarios, scenarios)
	}
	assert.InDelta(t, 100, len(model.Filter(cues, func(cue Cue) bool { return cue.WithFirst })), 25)

	resumed := script.Next("seed", []wire.Pair{{Number: 2}}, 0, limits).Cues
	assert.Equal(t, slices.Delete(cues, 1, 2), resumed, "the same pairs are asked for again, but for the one that is done")
}

func TestWhyARehearsalEndsUndecided(t *testing.T) {
	script := Script{Scenarios: strings.Fields("a b c d e")}
	repeated := func(n int, pair wire.Pair) []wire.Pair { return slices.Repeat([]wire.Pair{pair}, n) }
	tie := wire.Pair{With: wire.Attempt{Passed: true}, Without: wire.Attempt{Passed: true}}
	broken := wire.Pair{Error: "not logged in"}

	for reason, pairs := range map[string][]wire.Pair{
		"it has used its 5 scenarios 3 times each": repeated(15, tie),
		"the agent passed no scenario":             repeated(hopeless, wire.Pair{}),
		"the harness is broken: not logged in":     append(repeated(4, tie), repeated(brokenInARow, broken)...),
	} {
		turn := script.Next("seed", pairs, len(pairs), Limits{MaxPairs: 60, Repeats: 3, AtOnce: 1})
		assert.Empty(t, turn.Cues)
		assert.Contains(t, turn.Reason, reason)
	}

	mended := script.Next("seed", repeated(brokenInARow, broken), 0, Limits{MaxPairs: 60, Repeats: 3, AtOnce: 1})
	assert.Len(t, mended.Cues, 1, "a harness that was broken last time is tried again")
}

func TestWhichCommitsAreCandidates(t *testing.T) {
	code := wire.ChangedFile{Path: "cart.py", Added: 5}
	test := wire.ChangedFile{Path: "tests/test_cart.py", Added: 5}

	for name, commit := range map[string]struct {
		files []wire.ChangedFile
		fits  bool
	}{
		"code and a test":     {[]wire.ChangedFile{code, test, {Path: "CHANGELOG.md", Added: 900}}, true},
		"only code":           {[]wire.ChangedFile{code}, false},
		"a test and its docs": {[]wire.ChangedFile{test, {Path: "README.md", Added: 3}}, false},
		"a test that goes":    {[]wire.ChangedFile{code, {Path: test.Path, Removed: 5}}, false},
		"a rewrite":           {[]wire.ChangedFile{{Path: code.Path, Added: 900}, test}, false},
	} {
		scenario, fits := Candidate("abc", "Add a cart\n\nSigned-off-by: Test <test@example.com>\n", noon, commit.files, guard.IsTest)
		assert.Equal(t, commit.fits, fits, name)
		assert.Equal(t, "Add a cart", scenario.Task)
	}
}

func TestAScenarioThatTaughtALessonIsKnown(t *testing.T) {
	scenario := wire.Scenario{Commit: "abc", Time: noon, Code: []string{"src/cart.py"}}
	wrote := func(file string, before time.Duration) *model.Run {
		return &model.Run{Time: noon.Add(-before), Steps: []model.Step{{Wrote: []string{file}}}}
	}

	for name, test := range map[string]struct {
		run    *model.Run
		taught bool
	}{
		"a rehearsal of it":       {&model.Run{Task: taskID("abc")}, true},
		"the work that became it": {wrote("/home/u/shop/src/cart.py", time.Hour), true},
		"the same file, long ago": {wrote("src/cart.py", 72*time.Hour), false},
		"another file":            {wrote("src/minicart.py", time.Hour), false},
	} {
		assert.Equal(t, test.taught, taught([]*model.Run{test.run}, scenario), name)
	}
}

func TestOneRuleIsTakenOutOfItsFile(t *testing.T) {
	const content = "# Rules\r\n\r\n- Always run the tests with `make check`.\r\n- Never edit generated files.\r\n"
	rule := &model.Lesson{Pattern: wire.Pattern{Description: "[Rules] Never edit generated files.", File: &wire.RuleFile{Path: "AGENTS.md"}}}

	advice, err := ofRule(rule, content)
	require.NoError(t, err)
	assert.Contains(t, advice.With, "generated")
	assert.NotContains(t, advice.Without, "generated")
	assert.Contains(t, advice.Without, "make check")

	_, err = ofRule(rule, "# Rules\n")
	assert.ErrorContains(t, err, "AGENTS.md no longer has")
}

func TestOnlyAFileOfRulesCanBeNamed(t *testing.T) {
	for name, allowed := range map[string]bool{"AGENTS.md": true, ".cursor/rules/go.mdc": true, ".env": false, "../notes.md": false, "/notes.md": false} {
		assert.Equal(t, allowed, checkFileName(name) == nil, name)
	}
}

func TestTheNightPrefersLessonsThatAreCommonAndInDoubt(t *testing.T) {
	lesson := func(id string, tasks int, confidence float64) *model.Lesson {
		l := &model.Lesson{Pattern: wire.Pattern{ID: id, Status: wire.Trial, Confidence: confidence}}
		l.Evidence.History = &wire.Estimate{Tasks: tasks}
		return l
	}
	rare := lesson("rare", 3, 0.6)
	sure := lesson("sure", 50, 0.95)
	doubted := lesson("doubted", 50, 0.6)

	pinned := lesson("pinned", 99, 0.5)
	rehearsed := lesson("rehearsed", 99, 0.5)
	anothers := lesson("another's", 99, 0.5)
	pinned.Pinned = true
	rehearsed.Evidence.Rehearsed = &wire.Rehearsed{}
	anothers.AgentTypes = []string{"gemini"}

	assert.Equal(t, []*model.Lesson{doubted, sure, rare}, mostValuable([]*model.Lesson{rare, pinned, sure, rehearsed, anothers, doubted}, "codex"))
}
