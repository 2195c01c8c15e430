package recurring

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
)

func hour(n int) time.Time { return time.Date(2026, 6, 1, n, 0, 0, 0, time.UTC) }

func TestErrorsAreRankedByStepsLostInSeveralTasks(t *testing.T) {
	var marks []model.RunMark
	for i := range 6 {
		marks = append(marks, model.RunMark{Ordinal: int64(i), At: hour(i), Unit: fmt.Sprint("task-", i/2), TokensPerStep: 100})
	}

	hit := func(ordinal int64, signature string, lost int) model.ErrorHit {
		return model.ErrorHit{Ordinal: ordinal, Signature: signature, Times: 1, StepsLost: lost, Finding: signature == "red test"}
	}
	record := NewRecord(marks, []model.ErrorHit{
		hit(0, "often", 1), hit(2, "often", 1), hit(4, "often", 1), hit(0, "dear", 9), hit(2, "dear", 1),
		hit(0, "one task's retries", 10), hit(1, "one task's retries", 10), hit(0, "red test", 10), hit(5, "red test", 10),
	})

	ranked := record.Rank(time.Time{}, false)
	require.Len(t, ranked, 2)
	assert.Equal(t, []any{"dear", 10, new(1000.0), hour(2)}, []any{ranked[0].Signature, ranked[0].StepsLost, ranked[0].TokensLost, ranked[0].LastSeen})
	assert.Equal(t, "red test", record.Rank(time.Time{}, true)[0].Signature)

	lately := record.Rank(hour(2), false)
	require.Len(t, lately, 1)
	assert.Equal(t, []any{"often", 2}, []any{lately[0].Signature, lately[0].Tasks})
}

func TestAHistoryCountsEachRunOfItsTaskTypesOnceOnItsSide(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 100 {
		lessonSince := hour(random.IntN(60))
		marks := []model.RunMark{{Ordinal: -1, At: hour(-1), TaskType: "web"}}
		hits := []model.ErrorHit{{Ordinal: -1, Signature: "x"}}
		want := map[bool]*wire.Incidence{false: {Runs: 1, Hit: 1}, true: {}}

		for i := range int64(random.IntN(400)) {
			mark := model.RunMark{Ordinal: i, At: hour(random.IntN(50)), TaskType: []string{"web", "docs"}[random.IntN(2)]}
			marks = append(marks, mark)
			if mark.TaskType == "docs" {
				continue
			}

			side := want[!mark.At.Before(lessonSince)]
			side.Runs++
			if random.IntN(3) == 0 {
				side.Hit++
				hits = append(hits, model.ErrorHit{Ordinal: i, Signature: "x"})
			}
		}

		record := NewRecord(marks, hits)
		e, _ := record.Find(model.ErrorID("x"))
		record.Describe(&e, &lessonSince)
		require.Equal(t, []wire.Incidence{*want[false], *want[true]}, []wire.Incidence{e.History.Before, e.History.After})
		for _, stretch := range e.History.Stretches {
			require.Equal(t, stretch.After, !stretch.From.Before(lessonSince))
			require.Equal(t, stretch.After, !stretch.To.Before(lessonSince))
		}
	}
}

func TestLessonsAreFoundByAnyFormOfAnError(t *testing.T) {
	about := func(id string, status wire.Status, signature string) *model.Lesson {
		return &model.Lesson{Pattern: wire.Pattern{ID: id, Status: status}, When: model.Conditions{Errors: []string{signature}}}
	}
	index := IndexLessons([]*model.Lesson{
		about("exact", wire.Retired, `Missing script: "test"`), about("general", wire.Trial, "Missing script: <name>"),
		about("other", wire.Proven, `Missing script: "lint"`), about("part", wire.Proven, "missing script: test"),
	})

	var ids []string
	for _, l := range index.About(`Missing script: "test"`) {
		ids = append(ids, l.ID)
	}
	assert.Equal(t, []string{"part", "general", "exact"}, ids)
}
