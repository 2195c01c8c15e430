package lifecycle_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/lesson/lifecycle"
	"github.com/nightlearn/nightlearn/internal/lesson/trial"
	"github.com/nightlearn/nightlearn/internal/model"
)

// neighbours is a simulated project in which the same tasks get two lessons.
type neighbours struct {
	*lifecycle.Ledger
	lessons      []*model.Lesson
	random       *rand.Rand
	observations map[string][]model.Observation
	cycle        int
}

func newNeighbours(seed uint64) *neighbours {
	n := &neighbours{
		Ledger: lifecycle.Open(nil, new(config.Default()), time.Now()),
		random: rand.New(rand.NewPCG(seed, 21)), observations: map[string][]model.Observation{},
	}
	n.lessons = []*model.Lesson{n.Propose(found("first"), ""), n.Propose(found("second"), "")}
	n.Admit(2)
	return n
}

// live does some days' tasks. Agents take each action by habit in three tasks of ten, and ignore advice in one of five.
func (n *neighbours) live(cycles int, baseline float64, effects ...float64) {
	settings := config.Default().Trials
	chanceOf := func(l *model.Lesson) float64 { return trial.Chance(l, settings) }

	for range cycles {
		n.cycle++
		lessons := model.Filter(n.lessons, func(l *model.Lesson) bool { return l.Status.Served() })
		for range 600 {
			task := fmt.Sprint(n.random.Uint64())
			served, draws := trial.Lot{Task: task}.Deal(lessons, chanceOf, 1)

			run := &model.Run{}
			chance, obeys := baseline, n.random.Float64() < 0.8
			for i, l := range n.lessons {
				if n.random.Float64() < 0.3 || obeys && slices.Contains(served, l) {
					run.Actions = append(run.Actions, l.Actions[0])
					chance += effects[i]
				}
			}
			run.Score = new(map[bool]float64{true: 1}[n.random.Float64() < chance])

			for i, l := range lessons {
				o := trial.Observe(run, l, draws[i], draws)
				o.Task, o.Night = task, n.cycle
				n.observations[l.ID] = append(n.observations[l.ID], o)
			}
		}

		for _, l := range lessons {
			n.Judge(l, n.observations[l.ID], n.cycle)
		}
	}
}

// rechecks counts in how many of some projects each thing that should follow a fall in outcomes did.
func rechecks(projects int) map[string]int {
	right := map[string]int{}
	count := func(name string, holds bool) { right[name] += map[bool]int{true: 1}[holds] }

	for seed := range uint64(projects) {
		turning := newNeighbours(seed)
		turning.live(3, 0.4, 0.25, 0.2)
		turning.live(1, 0.4, -0.25, 0.2)
		holdouts := config.Default().Trials
		count("the lesson that turned is withheld more than its neighbour",
			turning.lessons[0].Status == wire.Retired || trial.Chance(turning.lessons[0], holdouts) <= trial.Chance(turning.lessons[1], holdouts))

		turning.live(2, 0.4, -0.25, 0.2)
		count("it is retired within three nights", turning.lessons[0].Status == wire.Retired)
		count("its neighbour stays", turning.lessons[1].Status.Served())

		outage := newNeighbours(seed)
		outage.live(3, 0.4, 0.25, 0.2)
		outage.live(3, 0.1, 0.25, 0.2)
		count("an outage retires neither", len(outage.Served()) == 2 && outage.Moved(wire.Retired) == 0)
	}
	return right
}

func TestAFallIsLaidOnTheLessonThatCausedIt(t *testing.T) {
	const projects = 20
	for name, n := range rechecks(projects) {
		assert.GreaterOrEqual(t, n, projects*9/10, name)
	}
}

func TestHarmThatShowsAsARecheckBeginsPutsTheOppositeOnTrial(t *testing.T) {
	b := newBench(1)
	b.lesson.Trial.Rechecking = true
	b.lesson.Trial.ChangedAt = 2
	b.live(1, 0.5, -0.2)

	assert.Equal(t, wire.Harms, b.lesson.Trial.Verdict)
	require.Len(t, b.Served(), 1)
	assert.Equal(t, []string{"a"}, b.Served()[0].Avoid)
}

func TestAProofHandsItsShareOfTheBudgetOn(t *testing.T) {
	lowAfter := func(status wire.Status) float64 {
		b := newBench(1)
		earlier := b.Propose(found("b"), "")
		earlier.Status = status
		earlier.Trial.Number = 1

		b.live(1, 0.5, 0.1)
		return b.lesson.Evidence.Trial.Low
	}

	assert.Greater(t, lowAfter(wire.Proven), lowAfter(wire.Trial))
	assert.InDelta(t, lowAfter(wire.Trial), lowAfter(wire.Retired), 1e-9, "a trial that proved nothing has spent its share")
}
