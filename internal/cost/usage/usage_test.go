package usage_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/cost/price"
	"github.com/nightlearn/nightlearn/internal/cost/usage"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/trail"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
)

func read(file string, tokens int) wire.Step {
	return transcript.StepOf("Read", map[string]any{"file_path": "/shop/" + file}, strings.Repeat("word", tokens), false)
}

func shell(command string, tokens int, took time.Duration) wire.Step {
	step := transcript.StepOf("Bash", map[string]any{"command": command}, strings.Repeat("word", tokens), false)
	step.Duration = float64(took.Milliseconds())
	return step
}

// turn makes one request before each step and one after the last, of the given sizes.
func turn(task, context string, prompts []int64, steps ...wire.Step) *usage.Usage {
	r := &model.Record{ID: task + context, TaskID: task, AgentType: "coder", Steps: steps, Timestamp: time.Date(2026, 5, 3, 9, len(context), 0, 0, time.UTC)}
	r.Context.WorkingDir, r.Context.ConversationID = "/shop", task+context

	var tokens wire.TokenCounts
	for i, prompt := range prompts {
		r.Context.Requests = append(r.Context.Requests, wire.Request{AfterSteps: i, PromptTokens: prompt})
		tokens.CacheRead += prompt
	}
	r.Outcome.TokensByModel = map[string]wire.TokenCounts{"claude-haiku-4-5-20251001": tokens}
	return usage.Of(r, trail.Of(r))
}

func findings(runs ...*usage.Usage) map[wire.FindingKind]wire.CostFinding {
	byKind := map[wire.FindingKind]wire.CostFinding{}
	for _, f := range usage.Costs(runs, nil, 0).Findings {
		byKind[f.Kind] = f
	}
	return byKind
}

func thrice(of func(task string) *usage.Usage) []*usage.Usage {
	return []*usage.Usage{of("a"), of("b"), of("c")}
}

func TestAResultIsChargedUntilItsContextIsCompacted(t *testing.T) {
	found := findings(thrice(func(task string) *usage.Usage {
		return turn(task, "", []int64{10_000, 50_000, 60_000, 12_000, 13_000}, read("cart.go", 1000), shell("ls", 1, 0), shell("ls", 1, 0), shell("ls", 1, 0))
	})...)

	assert.EqualValues(t, 3*2*1000, found[wire.MuchReadFile].Tokens)
	assert.EqualValues(t, 3*5*10_000, found[wire.FixedPrefix].Tokens)
	assert.EqualValues(t, 3*60_000, found[wire.Compactions].Tokens)
}

func TestWaitingIsNoCommandsTime(t *testing.T) {
	asked := shell("make deploy", 1, time.Hour)
	asked.MayIncludeWait = true
	runs := thrice(func(task string) *usage.Usage {
		return turn(task, "", []int64{1}, asked, shell("sleep 600 && make status", 1, time.Hour), shell("make test", 1, 2*time.Minute))
	})

	slow := model.Filter(usage.Costs(runs, nil, 0).Findings, func(f wire.CostFinding) bool { return f.Kind == wire.SlowCommand })
	require.Len(t, slow, 1)
	assert.Equal(t, []any{"make test", (6 * time.Minute).Milliseconds()}, []any{slow[0].Subject, slow[0].Milliseconds})
}

func TestOnlyTheSecondSubagentToReadAFileIsCharged(t *testing.T) {
	var runs []*usage.Usage
	for _, task := range []string{"a", "b", "c"} {
		for _, context := range []string{"", "-1", "-22"} {
			runs = append(runs, turn(task, context, []int64{1000, 2000}, read("cart.go", 1000)))
		}
	}
	assert.EqualValues(t, 3*1000, findings(runs...)[wire.SubagentsAgain].Tokens)
}

func TestOnlyAFormThatWasSeenToWorkIsAdvised(t *testing.T) {
	tooLarge := transcript.StepOf("Read", map[string]any{"file_path": "/shop/all.sql"}, "File content (40000 tokens) exceeds maximum allowed tokens (25000).", true)
	tips := usage.Tips(thrice(func(task string) *usage.Usage {
		return turn(task, "", nil, shell("pytest", 3000, 0), shell("pytest -q", 100, 0), shell("make all", 3000, 0), shell("make all | tail", 100, 0), tooLarge)
	}))

	require.Len(t, tips, 2)
	assert.Equal(t, "Add `-q` to `pytest`, which then prints far less.", tips[0].Text)
	assert.Contains(t, tips[1].Text, "`all.sql` is too large to read whole.")
}

func TestAnUnknownModelIsUnpricedAndNeverFree(t *testing.T) {
	known, unknown := turn("a", "", []int64{1e6}), turn("b", "", nil)
	unknown.ByModel = map[string]wire.TokenCounts{"claude-haiku-9": {Output: 500}}

	costs := usage.Costs([]*usage.Usage{known, unknown}, testdb.Must(price.New(nil))(t), 0)
	assert.InDelta(t, 0.1, *costs.USD, 1e-9)
	assert.EqualValues(t, 500, costs.Unpriced)
	assert.Nil(t, costs.ByModel[1].USD)
	assert.Equal(t, "2026-04-27", costs.ByWeek[0].Name)

	own := testdb.Must(price.New([]string{"claude-haiku-9 0 0 0 2000"}))(t)
	assert.InDelta(t, 1.1, *usage.Costs([]*usage.Usage{known, unknown}, own, 0).USD, 1e-9)

	_, err := price.New([]string{"claude-haiku-9 1 2 -3 4"})
	assert.ErrorContains(t, err, `"claude-haiku-9 1 2 -3 4" is not`)
}

func TestNoFindingSavesMoreThanWasUsed(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 50 {
		runs := thrice(func(task string) *usage.Usage {
			prompts := []int64{random.Int64N(30_000)}
			var steps []wire.Step
			for range random.IntN(30) {
				size := random.IntN(9000)
				steps = append(steps, read(fmt.Sprint(random.IntN(3), ".go"), size))
				prompts = append(prompts, prompts[len(prompts)-1]+int64(size))
			}
			return turn(task, "", prompts, steps...)
		})

		costs := usage.Costs(runs, nil, 0)
		var saved int64
		for _, f := range costs.Findings {
			saved += f.Tokens
		}
		assert.LessOrEqual(t, saved, costs.Tokens.Total())
	}
}

func TestAFlagThatAlwaysHadAValueIsNotAdvisedAlone(t *testing.T) {
	assert.Empty(t, usage.Tips(thrice(func(task string) *usage.Usage {
		return turn(task, "", nil, shell("deployer status", 3000, 0), shell("deployer status -q .state", 100, 0))
	})))
}
