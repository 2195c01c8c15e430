package routing

import (
	"compress/gzip"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/qvalue"
)

var matrixFile = flag.String("matrix", "", "gzipped JSON Lines with a run of every agent on every task, for BenchmarkWarmStartOnAMatrix")

// task has the result that each agent would get.
type task struct {
	id, kind string
	scores   map[string]float64
}

func (t task) runBy(agent string) *model.Run {
	return &model.Run{Task: t.id, TaskType: t.kind, Agent: agent, Score: new(t.scores[agent])}
}

// routeAll routes tasks in order after a history, learns from each as the store does, and returns their scores.
func routeAll(tasks []task, history []*model.Run, random *rand.Rand) (scores []float64) {
	q := Question{Fits: map[string]float64{}, Values: fromHistory(history), Exploration: 0.05}
	for agent := range tasks[0].scores {
		q.Fits[agent] = 0
	}

	places := map[[2]string]int{}
	for _, t := range tasks {
		q.TaskType = t.kind
		agent := decide(q, random).AgentType
		scores = append(scores, t.scores[agent])

		key := [2]string{t.kind, agent}
		if _, known := places[key]; !known {
			places[key] = len(q.Values)
			q.Values = append(q.Values, value(qvalue.Rewards, t.kind, agent, 0, 0))
		}
		v := &q.Values[places[key]]
		v.Visits++
		v.Value += (t.scores[agent] - v.Value) / float64(min(Memory, v.Visits))
	}

	return scores
}

func mean(scores []float64) (sum float64) {
	for _, score := range scores {
		sum += score / float64(len(scores))
	}
	return sum
}

// simulate makes tasks for five agents, which succeed in 80, 60, 55, 50 and 45% of them. Half of the tasks are 20 points
// easier than that, and half 20 points harder.
func simulate(n int, random *rand.Rand) (tasks []task) {
	for i := range n {
		t := task{id: fmt.Sprint(i), kind: "web", scores: map[string]float64{}}
		for agent, skill := range []float64{0.8, 0.6, 0.55, 0.5, 0.45} {
			t.scores[fmt.Sprint("agent", agent)] = 0
			if random.Float64() < skill+0.2-0.4*float64(i%2) {
				t.scores[fmt.Sprint("agent", agent)] = 1
			}
		}
		tasks = append(tasks, t)
	}
	return tasks
}

// histories are ways in which 10,000 earlier tasks were given out. In the biased one the best agent got only hard tasks,
// and the others only easy ones, so that it looks the worst.
var histories = map[string]func(i int) string{
	"none":   nil,
	"fair":   func(i int) string { return fmt.Sprint("agent", i%5) },
	"biased": func(i int) string { return fmt.Sprint("agent", (1-i%2)*(1+i/2%4)) },
}

// afterHistory returns the mean score of tasks 1 to 100, 101 to 500, and 501 to 1,000, over some streams.
func afterHistory(name string, streams int) (means [3]float64) {
	random := rand.New(rand.NewPCG(1, 1))

	var history []*model.Run
	for i, t := range simulate(10_000, random) {
		if histories[name] != nil {
			history = append(history, t.runBy(histories[name](i)))
		}
	}

	for range streams {
		scores := routeAll(simulate(1000, random), history, random)
		for i, part := range [][]float64{scores[:100], scores[100:500], scores[500:]} {
			means[i] += mean(part) / float64(streams)
		}
	}
	return means
}

func TestAFairHistoryHelpsAndABiasedOneIsOvercome(t *testing.T) {
	cold := afterHistory("none", 12)
	fair := afterHistory("fair", 12)
	biased := afterHistory("biased", 12)

	assert.Greater(t, fair[0], cold[0]+0.03, "the first 100 tasks after a fair history, against a cold start")
	assert.Less(t, biased[0], fair[0]-0.05, "the bias misleads at first")
	assert.Greater(t, biased[2], 0.75, "tasks 501 to 1,000 after a biased history; the second best agent would give 0.6")
}

func TestHistoryComparesAgentsOnTheSameTasks(t *testing.T) {
	// The senior is called in only where the junior failed, and solves half of those.
	var runs []*model.Run
	for i := range 100 {
		t := task{id: fmt.Sprint(i), scores: map[string]float64{"junior": min(1, float64(i/40)), "senior": float64(i % 2)}}
		runs = append(runs, t.runBy("junior"), t.runBy("junior"))
		if t.scores["junior"] == 0 {
			runs = append(runs, t.runBy("senior"))
		}
	}
	runs = append(runs, &model.Run{Task: "routed", Agent: "junior", Score: new(1.0), RouteID: "r"}, &model.Run{Task: "unknown", Agent: "junior"})

	values := fromHistory(runs)
	require.Len(t, values, 2)
	junior := values[0]
	senior := values[1]
	assert.Equal(t, []int{100, 40}, []int{junior.Visits, senior.Visits}, "tasks, not runs")
	assert.Greater(t, senior.Value, junior.Value, "although the junior solved 60%, and the senior 50%")
}

func BenchmarkWarmStartInASimulation(b *testing.B) {
	for b.Loop() {
		for _, name := range model.SortedKeys(histories) {
			means := afterHistory(name, 200)
			b.Logf("history %-6s  tasks 1-100: %.3f  101-500: %.3f  501-1000: %.3f", name, means[0], means[1], means[2])
		}
	}
}

func readMatrix(b *testing.B) (tasks []task) {
	b.Helper()
	file, err := os.Open(*matrixFile)
	require.NoError(b, err)
	defer file.Close()
	in, err := gzip.NewReader(file)
	require.NoError(b, err)

	places := map[string]int{}
	for decoder := json.NewDecoder(in); decoder.More(); {
		var run wire.Experience
		require.NoError(b, decoder.Decode(&run))

		if _, known := places[run.TaskID]; !known {
			places[run.TaskID] = len(tasks)
			tasks = append(tasks, task{id: run.TaskID, kind: run.TaskType, scores: map[string]float64{}})
		}
		tasks[places[run.TaskID]].scores[run.Agent()] = map[bool]float64{true: 1}[*run.Execution.Success]
	}

	return tasks
}

// BenchmarkWarmStartOnAMatrix takes half of the tasks as history, and routes the other half.
func BenchmarkWarmStartOnAMatrix(b *testing.B) {
	const streams = 100
	if *matrixFile == "" {
		b.Skip("name the runs with -matrix")
	}
	tasks := readMatrix(b)
	agents := model.SortedKeys(tasks[0].scores)

	best := 0.0
	for _, agent := range agents {
		var scores []float64
		for _, t := range tasks {
			scores = append(scores, t.scores[agent])
		}
		best = max(best, mean(scores))
	}
	b.Logf("the best agent in hindsight: %.3f", best)

	for b.Loop() {
		for _, agentsPerTask := range []int{0, 1, len(agents)} {
			var early, late []float64
			for stream := range streams {
				random := rand.New(rand.NewPCG(uint64(stream), 1))
				var live []task
				var history []*model.Run
				for i, place := range random.Perm(len(tasks)) {
					if i%2 == 0 {
						live = append(live, tasks[place])
					}
					for _, agent := range random.Perm(len(agents))[:agentsPerTask*(i%2)] {
						history = append(history, tasks[place].runBy(agents[agent]))
					}
				}

				scores := routeAll(live, history, random)
				early = append(early, scores[:100]...)
				late = append(late, scores[100:]...)
			}
			b.Logf("%2d agents on each task of the history  first 100: %.3f  the rest: %.3f", agentsPerTask, mean(early), mean(late))
		}
	}
}
