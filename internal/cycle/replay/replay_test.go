package replay_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/internal/cycle/replay"
	"github.com/nightlearn/nightlearn/internal/model"
)

func TestReplayFavoursSurpriseAndMixesInOldRuns(t *testing.T) {
	var runs []*model.Run
	for i := range 4000 {
		runs = append(runs, &model.Run{ID: fmt.Sprint(i), Ordinal: int64(i + 1), Score: new(float64(min(1, i%10)))})
	}

	chosen := replay.Select(runs, 2000, 400, rand.New(rand.NewPCG(1, 1)))
	assert.Len(t, chosen, 400)
	assert.Len(t, model.Filter(chosen, func(r *model.Run) bool { return r.Ordinal <= 2000 }), 100)
	assert.Greater(t, len(model.Filter(chosen, func(r *model.Run) bool { return *r.Score == 0 })), 120, "one run in ten failed")
	assert.Len(t, replay.Select(runs[:50], 0, 400, rand.New(rand.NewPCG(1, 1))), 50)
}
