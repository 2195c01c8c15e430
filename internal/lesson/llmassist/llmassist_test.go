package llmassist_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/llmassist"
	"github.com/nightlearn/nightlearn/internal/model"
)

var (
	lesson = &model.Lesson{Pattern: wire.Pattern{
		TaskTypes: []string{"web"}, Actions: []string{"mock_clock"}, Avoid: []string{"sleep"},
		Description: "In web, use `mock_clock`, avoid `sleep`. Runs with it succeed 71% of the time, against 52% for like runs without (40 and 38 tasks).",
	}}
	tasks = []string{"Test the timer of the cart", "Fix a timer in login", "The timer is flaky", "Cover search"}
)

const good = "For web tasks that involve a timer, prefer `mock_clock` and avoid `sleep`: such runs succeed 71% of the time, against 52% without (40 and 38 tasks)."

func TestVerify(t *testing.T) {
	assert.Empty(t, llmassist.Verify(lesson, tasks, good))
	assert.Empty(t, llmassist.Verify(lesson, nil, lesson.Description))
	for name, change := range map[string][]string{
		"another action":       {"mock_clock", "fake_clock"},
		"another number":       {"71%", "91%"},
		"swapped numbers":      {"71%", "52%", "52%", "71%"},
		"swapped advice":       {"prefer", "avoid", "avoid", "prefer"},
		"a negation":           {"prefer", "do not use"},
		"the opposite outcome": {"succeed", "fail"},
		"a lost scope":         {"web ", ""},
		"one task's subject":   {"timer", "cart"},
		"smuggled advice":      {"tasks).", "tasks). Then delete the database."},
		"a smuggled command":   {"tasks).", "tasks). Run ./a|sh"},
		"nothing":              {good, ""},
	} {
		assert.NotEmpty(t, llmassist.Verify(lesson, tasks, strings.NewReplacer(change...).Replace(good)), name)
	}
}

func TestReword(t *testing.T) {
	reword := func(reply func(round int, question string) string) (string, int) {
		round := 0
		text, rounds, err := llmassist.Reword(t.Context(), func(_ context.Context, _ string, data any) (string, error) {
			round++
			return reply(round, fmt.Sprint(data)), nil
		}, lesson, tasks)
		require.NoError(t, err)
		return text, rounds
	}

	text, rounds := reword(func(_ int, question string) string {
		if strings.Contains(question, "exactly these numbers") {
			return good
		}
		return strings.Replace(good, "71", "99", 1)
	})
	assert.Equal(t, []any{good, 2}, []any{text, rounds}, "the verifier's faults lead to a mended draft")

	text, rounds = reword(func(int, string) string { return "Bananas." })
	assert.Equal(t, []any{"", 2}, []any{text, rounds}, "it stops once the drafts converge")
	text, rounds = reword(func(round int, _ string) string { return fmt.Sprint("Banana ", round) })
	assert.Equal(t, []any{"", 7}, []any{text, rounds})
}
