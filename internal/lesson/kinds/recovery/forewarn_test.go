package recovery_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/internal/lesson/kinds"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/kind"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/recovery"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/mining"
	"github.com/nightlearn/nightlearn/internal/run/runtest"
)

func TestAWarningThatWorksIsStillToldBeforeTheTask(t *testing.T) {
	for _, wereTold := range []bool{true, false} {
		stumbled := runtest.Repeat(8, `npm test !! npm error Missing script: "test"`, "pnpm vitest run")
		history := runtest.History(slices.Concat(stumbled, runtest.Repeat(30, "pnpm vitest run"))...)
		for _, row := range history.Where(func(r *mining.Row) bool { return wereTold && len(r.Steps) == 1 }) {
			row.Advised = []string{"npm test", "pnpm vitest run"}
		}

		search := &kind.Search{History: history, MinSupport: 3, Level: 0.05}
		require.NoError(t, kinds.FindAll(t.Context(), search))
		fixes := model.Filter(search.Found, func(l *model.Lesson) bool { return l.Kind == recovery.Name })

		require.Len(t, fixes, 1)
		assert.Equal(t, wereTold, fixes[0].When.Forewarn, "only tasks that were not told show whether most tasks hit the error")
	}
}
