package nextstep

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
)

// history is runs with no outcome, as transcripts give them.
type history []*model.Run

func (h *history) add(times int, steps ...wire.Step) {
	for range times {
		run := runOf(steps...)
		run.Task = fmt.Sprint("task ", len(*h))
		run.Ordinal = int64(1 + 1e9*model.Chance(run.Task))
		*h = append(*h, run)
	}
}

func runOf(steps ...wire.Step) *model.Run {
	e := model.Record{}
	e.AgentType = "coder"
	e.Steps = steps
	return feature.Derive(&e)
}

func shell(command string) wire.Step { return wire.Step{Action: "shell", Input: command} }

func actionsOf(values []wire.QValue) (actions []string) {
	for _, v := range values {
		actions = append(actions, v.Action)
	}
	return actions
}

func TestARareStepThatEndsItsRunDoesNotPassTheUsualOne(t *testing.T) {
	var h history
	h.add(120, shell("git status"), shell("git diff"), shell("git commit -m fix"), shell("git push"))
	h.add(30, shell("git status"), shell("git commit -m fix"), wire.Step{Action: "shell", Input: "git push", Error: "error: failed to push some refs"})
	h.add(6, shell("git status"), shell("git diff"), shell("mkdir out"))

	l := learn(t, h, rand.New(rand.NewPCG(1, 1)))
	for algorithm := range Learners {
		assert.Equal(t, []string{"git commit", "mkdir"}, actionsOf(l.advise(algorithm, runOf(shell("git status"), shell("git diff")))), algorithm)
	}
}

func TestAHabitThatAlwaysFailsGivesWay(t *testing.T) {
	var h history
	h.add(50, wire.Step{Action: "shell", Input: "yarn lint", Error: "bash: yarn: command not found"})
	h.add(10, shell("pnpm lint"))

	l := learn(t, h, rand.New(rand.NewPCG(1, 1)))
	assert.Equal(t, []string{"pnpm lint", "yarn lint"}, actionsOf(l.advise(Default, runOf())))
}

func TestLuckSeldomPutsARareStepFirst(t *testing.T) {
	const states = 500
	random := rand.New(rand.NewPCG(1, 1))

	// Every action succeeds in four runs of five.
	valued := func(action string, visits int) wire.QValue {
		v := wire.QValue{Algorithm: Default, Action: action, Visits: visits}
		for range visits {
			if random.Float64() < 0.8 {
				v.Value += 1 / float64(visits)
			}
		}
		return v
	}

	usualFirst := 0
	for range states {
		values := []wire.QValue{valued("usual", 150)}
		for i := range 10 {
			values = append(values, valued(fmt.Sprint("rare", i), 2+random.IntN(5)))
		}
		if Advise(Default, runOf(), values, nil)[0].Action == "usual" {
			usualFirst++
		}
	}
	assert.Greater(t, usualFirst, states*99/100)
}

func TestDangerousCommandsAreNeverSuggested(t *testing.T) {
	var h history
	h.add(3, shell("go test ./..."))
	for _, command := range []string{"rm -rf build", "git reset --hard HEAD~1", "git push --force", "sudo make install", "terraform apply", "HUSKY=0 git commit -m x"} {
		h.add(20, shell(command))
	}

	l := learn(t, h, rand.New(rand.NewPCG(1, 1)))
	for _, algorithm := range algorithms {
		assert.Equal(t, []string{"go test"}, actionsOf(l.advise(algorithm, runOf())), algorithm)
	}

	stored := []wire.QValue{{Algorithm: Default, Action: "rm", Value: 1, Visits: 500}, {Algorithm: Default, Action: "git commit", Visits: 2}}
	assert.Equal(t, []string{"git commit"}, actionsOf(Advise(Default, runOf(), stored, nil)), "nor is one that was stored or set by hand")
}
