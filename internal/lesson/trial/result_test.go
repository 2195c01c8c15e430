package trial

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestHandingSharesOnKeepsTheBudget(t *testing.T) {
	const budget, trials = 0.1, 5000
	random := rand.New(rand.NewPCG(1, 1))

	for range 30 {
		proven := random.Perm(60)[:1+random.IntN(50)]
		for i := range proven {
			proven[i]++
		}

		sum := 0.0
		for number := 1; number <= trials; number++ {
			if !slices.Contains(proven, number) {
				level := LevelAfter(budget, number, proven)
				sum += level
				assert.GreaterOrEqual(t, level, LevelAfter(budget, number, proven[1:]), "a further proof takes from nobody")
			}
		}
		assert.LessOrEqual(t, sum, budget)
		assert.InDelta(t, budget, sum, budget/1000)
	}
}
