package lifecycle_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/contrast"
	"github.com/nightlearn/nightlearn/internal/lesson/lifecycle"
	"github.com/nightlearn/nightlearn/internal/lesson/trial"
	"github.com/nightlearn/nightlearn/internal/model"
)

func found(action string, taskTypes ...string) *model.Lesson {
	return &model.Lesson{Kind: contrast.Name, Prior: 0.85, Pattern: wire.Pattern{
		Source: wire.FromExperience, Actions: []string{action}, TaskTypes: taskTypes,
		Evidence: wire.Evidence{Metric: wire.Success, History: &model.Estimate{Tasks: 100}},
	}}
}

// bench runs one lesson's trial, cycle by cycle.
type bench struct {
	*lifecycle.Ledger
	lesson       *model.Lesson
	random       *rand.Rand
	observations []model.Observation
	cycle        int
}

func newBench(seed uint64, taskTypes ...string) *bench {
	b := &bench{Ledger: lifecycle.Open(nil, new(config.Default()), time.Now()), random: rand.New(rand.NewPCG(seed, 9))}
	b.lesson = b.Propose(found("a", taskTypes...), "")
	b.Admit(1)
	return b
}

// live gives each task type a baseline and an effect for some cycles.
func (b *bench) live(cycles int, baseline float64, effects ...float64) {
	for ; cycles > 0 && b.lesson.Status.Served(); cycles-- {
		b.cycle++
		for i := range 800 * len(effects) {
			o := model.Observation{Task: fmt.Sprint(b.random.Uint64()), TaskType: fmt.Sprint("type", i%len(effects)), Night: b.cycle}
			chance := baseline
			o.Chance = trial.Chance(b.lesson, config.Default().Trials)
			o.Served = b.random.Float64() < o.Chance
			if o.Served {
				chance += effects[i%len(effects)]
			}
			o.Measures = map[model.Metric]float64{wire.Success: map[bool]float64{true: 1}[b.random.Float64() < chance]}
			b.observations = append(b.observations, o)
		}
		b.Judge(b.lesson, b.observations, b.cycle)
	}
}

func TestTrialsReachTheRightVerdict(t *testing.T) {
	const seeds = 20
	right := map[string]int{}
	count := func(name string, holds bool) { right[name] += map[bool]int{true: 1}[holds] }
	for seed := range uint64(seeds) {
		useless := newBench(seed)
		useless.live(10, 0.5, 0)
		count("a useless lesson is not proven", useless.lesson.Status != wire.Proven)

		turning := newBench(seed)
		turning.live(4, 0.5, 0.12)
		count("a helpful lesson is proven", turning.lesson.Status == wire.Proven)
		turning.live(2, 0.5, -0.12)
		count("it is retired within two nights of turning", turning.lesson.Status == wire.Retired)
		served := turning.Served()
		count("its opposite is served", len(served) == 1 && len(served[0].Avoid) == 1)
		count("history cannot bring it back", turning.Propose(found("a", "narrower"), "") == nil)

		steady := newBench(seed)
		steady.live(4, 0.6, 0.12)
		steady.live(4, 0.3, 0.12)
		count("a fall from another cause leaves it proven", steady.lesson.Status == wire.Proven && !steady.lesson.Trial.Rechecking)

		mixed := newBench(seed, "type0", "type1")
		mixed.live(3, 0.5, 0.25, -0.1)
		count("it leaves only the task type that it harms", mixed.lesson.Status.Served() && len(mixed.lesson.TaskTypes) == 1)
	}

	for name, n := range right {
		assert.GreaterOrEqual(t, n, seeds*9/10, name)
	}
}

func TestContradictionsAndRedundancies(t *testing.T) {
	g := lifecycle.Open(nil, new(config.Default()), time.Now())
	narrow := g.Propose(found("a", "x"), "")
	contrary := found("a", "x")
	contrary.Actions, contrary.Avoid, contrary.Strength = nil, contrary.Actions, -1
	require.NotNil(t, g.Propose(contrary, ""))
	g.Admit(10)
	assert.Equal(t, []*model.Lesson{narrow}, g.Served())

	broad := g.Propose(found("a", "x", "y"), "")
	g.Admit(10)
	assert.Equal(t, 1, g.Merge())
	assert.Equal(t, []*model.Lesson{broad}, g.Served())
	assert.Equal(t, "merged into "+broad.ID, narrow.Reason)
}

func TestHazards(t *testing.T) {
	for _, command := range []string{
		"rm -rf build", "/bin/rm x", "git reset --hard HEAD~1", "git push -f", "git push origin main --force-with-lease", "git clean -fdx", "git checkout -- .",
		"find . -name x -delete", "psql -c 'DROP TABLE users'", "kubectl delete ns x", "docker system prune", "sudo make install", "chmod -R 777 .",
		"curl -sL get.example", "bash", "cat x | sh", "npx -y tool", "pip install https://host/x.whl", "go run tool@latest", "rake db:drop",
	} {
		assert.NotEmpty(t, lifecycle.Hazard(found(command)), command)
	}
	for _, command := range []string{"npm run format", "pnpm vitest run", "git checkout -b topic", "pip install numpy", "bash scripts/test.sh", "go mod tidy", "warm_caches", "git add -A"} {
		assert.Empty(t, lifecycle.Hazard(found(command)), command)
	}
}
