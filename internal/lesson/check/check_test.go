package check_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/lesson/check"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/trail"
)

var start = time.Date(2026, 5, 1, 9, 0, 0, 0, time.UTC)

// stepOf reads "edit FILE LINE", "delegate", or a command that may end in "!!" for a failure.
func stepOf(line string) wire.Step {
	if edit, isEdit := strings.CutPrefix(line, "edit "); isEdit {
		file, added, _ := strings.Cut(edit, " ")
		return transcript.StepOf("Edit", map[string]any{"file_path": "/shop/" + file, "old_string": "old", "new_string": added}, "", false)
	}
	if line == "delegate" {
		return wire.Step{Action: "Agent"}
	}
	command, failed := strings.CutSuffix(line, " !!")
	return transcript.StepOf("Bash", map[string]any{"command": command}, "", failed)
}

func turn(minute int, lines ...string) *model.Record {
	r := &model.Record{ID: fmt.Sprint("turn-", minute), TaskID: "task", Timestamp: start.Add(time.Duration(minute) * time.Minute)}
	r.Context.WorkingDir, r.Context.ConversationID = "/shop", "task"
	for _, line := range lines {
		r.Steps = append(r.Steps, stepOf(line))
	}
	return r
}

func backtest(t require.TestingT, c wire.Check, since *time.Time, turns ...*model.Record) wire.CheckBacktest {
	compiled, err := check.Compile(c, "check")
	require.NoError(t, err)

	var trails []*trail.Trail
	for _, r := range turns {
		trails = append(trails, trail.Of(r))
	}
	return check.Backtest([]*check.Check{compiled}, trail.Conversations(trails), since)
}

var (
	noForce = wire.Check{Never: &wire.Never{Command: `^git push.* --force`}}
	noGen   = wire.Check{Never: &wire.Never{Paths: []string{"gen/**"}}}
	noAny   = wire.Check{Never: &wire.Never{Paths: []string{"**/*.ts"}, Adds: `\bas any\b`}}
	lint    = wire.Check{Require: &wire.Require{Paths: []string{"**/*.go"}, Command: `^make lint`, Before: wire.BeforeCommit}}
	docs    = wire.Check{Require: &wire.Require{Paths: []string{"api/**"}, Edit: []string{"docs/api.md"}, Before: wire.BeforeFinish}}
)

func TestEachFormIsBrokenAtTheRightStep(t *testing.T) {
	for _, test := range []struct {
		check wire.Check
		steps string
		// at is the step, or 0 if the check is kept.
		at int
	}{
		{noForce, "ls | git push --force", 2},
		{noForce, "cd web && sudo timeout 5 git -C . push -uf origin", 1},
		{noForce, "bash -c 'git push origin +main'", 1},
		{noForce, "git commit -m 'git push --force' | echo git push --force | git push", 0},
		{noGen, "edit a.go x | edit gen/a.go x", 2},
		{noGen, "sed -i s/a/b/ gen/a.go", 1},
		{noGen, "cd gen && cat > a.go <<E\nx\nE", 1},
		{noGen, "cat gen/a.go | go run ./tool > gen/a.go | edit web/gen/a.go x", 0},
		{noAny, "edit a.go x as any | edit a.ts x as any", 2},
		{noAny, "edit a.ts it has anything", 0},
		{lint, "edit a.go x | git commit", 2},
		{lint, "edit a.go x | make lint !! | git commit", 3},
		{lint, "make lint | edit a.go x | git commit", 3},
		{lint, "edit a.go x | make lint && git commit", 0},
		{lint, "edit a.md x | git commit | edit a.go x | git commit --dry-run | git commit !!", 0},
		{docs, "edit api/a.go x | ls", 2},
		{docs, "edit docs/api.md x | edit api/a.go x", 0},
	} {
		result := backtest(t, test.check, nil, turn(0, strings.Split(test.steps, " | ")...))
		if test.at == 0 {
			assert.Empty(t, result.BrokenIn, test.steps)
		} else if assert.Len(t, result.Examples, 1, test.steps) {
			assert.Equal(t, test.at, result.Examples[0].Step, test.steps)
		}
	}
}

func TestAForbiddenCommandThatNobodyNeededHadNoOccasion(t *testing.T) {
	assert.Zero(t, backtest(t, noForce, nil, turn(0, "git status")).Occasions)
	assert.Equal(t, 1, backtest(t, noForce, nil, turn(0, "git push")).Occasions)
}

func TestADebtLastsOverTurnsAndSubagents(t *testing.T) {
	assert.Len(t, backtest(t, lint, nil, turn(0, "edit a.go x"), turn(5, "git commit")).BrokenIn, 1)

	parent, subagent := turn(0, "edit a.go x", "delegate", "git commit"), turn(1, "make lint")
	parent.Execution.Duration, subagent.Context.ConversationID = new(300_000.0), "subagent"
	assert.Empty(t, backtest(t, lint, nil, parent, subagent).BrokenIn)

	interrupted := turn(0, "edit api/a.go x")
	interrupted.Context.Interrupted = true
	assert.Empty(t, backtest(t, docs, nil, interrupted).BrokenIn)
}

func TestWhatCameBeforeARuleIsCountedApart(t *testing.T) {
	result := backtest(t, noForce, new(start.Add(time.Minute)), turn(0, "git push -f"), turn(5, "git push"))
	assert.Empty(t, result.BrokenIn)
	assert.Equal(t, &wire.BreachCount{Occasions: 1, Broken: 1}, result.Earlier)
}

func TestABadCheckGetsAnErrorThatNamesThePlace(t *testing.T) {
	for place, c := range map[string]wire.Check{
		"checks[1]: give either":         {},
		"checks[1].never.command: error": {Never: &wire.Never{Command: "git (push"}},
		"checks[1].never.adds: `.*`":     {Never: &wire.Never{Adds: ".*"}},
		"checks[1].never.paths[1]: `a[`": {Never: &wire.Never{Paths: []string{"a", "a["}}},
		"checks[1].require.edit[0]: `/a": {Require: &wire.Require{Edit: []string{"/a"}, Before: wire.BeforePush}},
		"checks[1].require.before":       {Require: &wire.Require{Command: "make"}},
	} {
		_, err := check.CompileAll([]wire.Check{noGen, c})
		assert.ErrorContains(t, err, place)
	}
}

func TestNoBreachLacksTheKeywordsThatTheGateLooksFor(t *testing.T) {
	words := []string{"git", "push", "-f", "-uf", "--force", "+main", "&&", "sudo", "sed -i s/a/b/", "gen/a.go", "echo x as any >", "a.ts"}
	random := rand.New(rand.NewPCG(1, 2))

	for i := range 1000 {
		command := []string{"", "git push"}[i%2]
		for range 1 + random.IntN(4) {
			command += " " + words[random.IntN(len(words))]
		}
		c := []wire.Check{noForce, noGen, noAny}[i%3]

		compiled, err := check.Compile(c, "")
		require.NoError(t, err)
		before, _ := compiled.Keywords()
		isSeen := slices.ContainsFunc(before, func(list []string) bool {
			return !slices.ContainsFunc(list, func(word string) bool { return !strings.Contains(command, word) })
		})
		assert.True(t, isSeen || len(backtest(t, c, nil, turn(0, command)).BrokenIn) == 0, command)
	}
}
