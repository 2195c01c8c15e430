package routing

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/qvalue"
)

// The chances of success in a fleet in which each kind of task has one specialist.
const specialistSkill, otherSkill = 0.8, 0.4

func specialistTasks(random *rand.Rand) (tasks []task) {
	const agents, kinds = 20, 5

	for range 2500 {
		kind := random.IntN(kinds)
		t := task{kind: fmt.Sprint("kind", kind), scores: map[string]float64{}}
		for agent := range agents {
			skill := otherSkill
			if agent == kind {
				skill = specialistSkill
			}

			t.scores[fmt.Sprint("agent", agent)] = 0
			if random.Float64() < skill {
				t.scores[fmt.Sprint("agent", agent)] = 1
			}
		}
		tasks = append(tasks, t)
	}
	return tasks
}

// amongSpecialists returns what the second half of each stream got, as a share of perfect routing, from the worst stream to the best.
func amongSpecialists(streams int) (shares []float64) {
	for stream := range streams {
		random := rand.New(rand.NewPCG(uint64(stream), 1))
		scores := routeAll(specialistTasks(random), nil, random)
		shares = append(shares, mean(scores[len(scores)/2:])/specialistSkill)
	}

	slices.Sort(shares)
	return shares
}

func TestASpecialistIsFoundAlthoughItFailsAtOtherWork(t *testing.T) {
	assert.Greater(t, mean(amongSpecialists(6)), 0.88, "the share of perfect routing; any other agent would give 0.5")
}

func BenchmarkColdStartAmongSpecialists(b *testing.B) {
	for b.Loop() {
		shares := amongSpecialists(100)
		b.Logf("share of perfect routing  mean: %.3f  tenth percentile: %.3f", mean(shares), shares[len(shares)/10])
	}
}

func TestAnAgentIsNotWrittenOffBesideAnotherTypesBusySpecialist(t *testing.T) {
	values := []wire.QValue{value(qvalue.Rewards, "web", "specialist", 0.9, 500)}
	for _, agent := range []string{"a", "b", "c", "d", "e", "f"} {
		values = append(values, value(qvalue.Rewards, "web", agent, 0.4, 10), value(qvalue.Rewards, "sql", agent, 0.4, 10))
	}
	values = append(values, value(qvalue.Rewards, "web", "average", 0.4, 10))

	expected, _ := newRecord(values, qvalue.Rewards).expect("average", "sql")
	assert.InDelta(t, 0.4, expected, 0.1, "it is as good as most agents on the other type")
}
