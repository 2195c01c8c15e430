package recall_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/contrast"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/correction"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/practice"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/recovery"
	"github.com/nightlearn/nightlearn/internal/lesson/recall"
	"github.com/nightlearn/nightlearn/internal/model"
)

func learned(id string, kind model.Kind, tasks int, stepsLost float64) *model.Lesson {
	l := &model.Lesson{Kind: kind, Pattern: wire.Pattern{ID: id, Description: "About " + id + ".", Status: wire.Trial, Actions: []string{id}}}
	l.Evidence.History = &wire.Estimate{Tasks: tasks, Effect: stepsLost}
	return l
}

func TestABriefingHasWishesThenTheCostliestTrapsThenPractices(t *testing.T) {
	repeatsAFix := learned("again", practice.Name, 99, 0)
	repeatsAFix.Actions = []string{"slow"}

	catalogue := recall.NewCatalogue(recall.Contents{Lessons: []*model.Lesson{
		learned("lint", practice.Name, 5, 0), learned("test", practice.Name, 50, 0), repeatsAFix,
		learned("frequent", recovery.Name, 20, 1), learned("slow", recovery.Name, 5, 9), learned("fair", recovery.Name, 4, 2),
		learned("cheap", recovery.Name, 3, 1), learned("rare", recovery.Name, 2, 99),
		learned("wish", correction.Name, 1, 0), learned("contrast", contrast.Name, 500, 0),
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
			l := learned(fmt.Sprintf("%016d", i), []model.Kind{practice.Name, recovery.Name, correction.Name}[i%3], 5, 1)
			l.Description = strings.Repeat("é word ", 1+random.IntN(150))
			lessons = append(lessons, l)
		}

		tokens := 1 + random.IntN(1000)
		briefing := recall.NewCatalogue(recall.Contents{Lessons: lessons}).Briefing(recall.Query{Briefing: tokens})
		assert.LessOrEqual(t, len(recall.Text(model.Public(briefing), tag)), 3*tokens)
	}
}
