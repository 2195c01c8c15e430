package recall_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/recall"
	"github.com/nightlearn/nightlearn/internal/model"
)

func learned(id string, kind model.Kind, tasks int, stepsLost float64) *model.Lesson {
	l := &model.Lesson{Kind: kind, Pattern: wire.Pattern{ID: id, Description: "About " + id + ".", Status: wire.Trial, Actions: []string{id}}}
	l.Evidence.History = &wire.Estimate{Tasks: tasks, Effect: stepsLost}
	return l
}

func TestABriefingHasWishesThenTheCostliestTrapsThenPractices(t *testing.T) {
	repeatsAFix := learned("again", model.Practice, 99, 0)
	repeatsAFix.Actions = []string{"slow"}

	catalogue := recall.NewCatalogue(recall.Contents{Lessons: []*model.Lesson{
		learned("lint", model.Practice, 5, 0), learned("test", model.Practice, 50, 0), repeatsAFix,
		learned("frequent", model.Recovery, 20, 1), learned("slow", model.Recovery, 5, 9), learned("fair", model.Recovery, 4, 2),
		learned("cheap", model.Recovery, 3, 1), learned("rare", model.Recovery, 2, 99),
		learned("wish", model.Correction, 1, 0), learned("contrast", model.Contrast, 500, 0),
	}})

	var ids []string
	for _, l := range catalogue.Briefing(recall.Query{Briefing: 400}) {
		ids = append(ids, l.ID)
	}
	assert.Equal(t, []string{"wish", "slow", "frequent", "fair", "test", "lint"}, ids)
}

func TestABriefingStaysWithinItsBudget(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	tag := func(id string) string { return "[nightlearn:" + id + "]" }

	for range 200 {
		var lessons []*model.Lesson
		for i := range 20 {
			l := learned(fmt.Sprintf("%016d", i), []model.Kind{model.Practice, model.Recovery, model.Correction}[i%3], 5, 1)
			l.Description = strings.Repeat("é word ", 1+random.IntN(150))
			lessons = append(lessons, l)
		}

		tokens := 1 + random.IntN(1000)
		briefing := recall.NewCatalogue(recall.Contents{Lessons: lessons}).Briefing(recall.Query{Briefing: tokens})
		assert.LessOrEqual(t, len(recall.Text(model.Public(briefing), tag)), 3*tokens)
	}
}
