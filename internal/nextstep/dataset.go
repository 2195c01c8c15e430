package nextstep

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/nightlearn/nightlearn/internal/model"
)

// These bound the time that training takes, and the size of a network.
const (
	maxSamples = 20_000
	maxSignals = 512
	maxActions = 256
	// maxChoices is how many of a state's actions are weighed against each other, the commonest first.
	maxChoices = 16
	// minSignalTasks keeps a network from learning single tasks by heart.
	minSignalTasks = 5
)

// sample is a transition as a network sees it.
type sample struct {
	inputs []input
	reward float64
	// next is nil at the end of a run.
	next *sample

	// choices are the rows of the actions that runs took in its state, and shares say how often.
	choices []int
	shares  []float64
	// taken is a place among the choices, or -1 for a rare action, which teaches only the state's value.
	taken int
}

// walked is a run with the part of its episode that is learned from.
type walked struct {
	run *model.Run
	// skipped is the start of a run that is too long.
	skipped, steps Episode
}

// latestWalks returns the newest runs, up to maxSamples steps. They are not chosen by outcome, as the replay's are.
func latestWalks(runs []*model.Run) (walks []walked) {
	newestFirst := slices.SortedFunc(slices.Values(runs), func(a, b *model.Run) int { return cmp.Compare(b.Ordinal, a.Ordinal) })

	count := 0
	for _, run := range newestFirst {
		steps := episode(run)
		if count += len(steps); count > maxSamples {
			break
		}
		if len(steps) > 0 {
			whole, _ := Walk(run)
			walks = append(walks, walked{run, whole[:len(whole)-len(steps)], steps})
		}
	}

	return walks
}

// signals returns those before each step.
func (w walked) signals() (all [][]signal) {
	task := taskSignals(w.run)
	whole := slices.Concat(w.skipped, w.steps)
	for i, step := range w.steps {
		all = append(all, slices.Concat(task, stepSignals(whole[:len(w.skipped)+i], step.State)))
	}
	return all
}

// dataset is runs as samples, with the names of their inputs and outputs.
type dataset struct {
	signals, actions []string
	samples          []*sample
}

// newDataset returns nil if no state has two actions to choose from.
func newDataset(walks []walked) *dataset {
	signals := make([][][]signal, len(walks))
	tasksWith := map[string]int{}
	lastTask := map[string]string{}
	taken := map[string]int{}
	takenIn := map[string]map[string]int{}

	slices.SortStableFunc(walks, func(a, b walked) int { return cmp.Compare(a.run.Task, b.run.Task) })
	for i, w := range walks {
		signals[i] = w.signals()
		for _, s := range slices.Concat(signals[i]...) {
			if task, seen := lastTask[s.name]; !seen || task != w.run.Task {
				lastTask[s.name] = w.run.Task
				tasksWith[s.name]++
			}
		}

		for _, step := range w.steps {
			if takenIn[step.State] == nil {
				takenIn[step.State] = map[string]int{}
			}
			takenIn[step.State][step.Action]++
			taken[step.Action]++
		}
	}

	d := &dataset{signals: commonest(tasksWith, minSignalTasks, maxSignals), actions: commonest(taken, minVisits, maxActions)}
	names := &Network{Signals: d.signals, Actions: d.actions}

	states := map[string]sample{}
	hasChoice := false
	for state, counts := range takenIn {
		states[state] = choicesOf(counts, names)
		hasChoice = hasChoice || len(states[state].choices) > 1
	}

	if !hasChoice || len(d.signals) == 0 {
		return nil
	}

	for i, w := range walks {
		var next *sample
		for j, step := range slices.Backward(w.steps) {
			s := states[step.State]
			s.inputs = names.inputs(signals[i][j])
			s.reward = step.Reward
			s.next = next

			s.taken = -1
			if row, known := names.actionRow(step.Action); known {
				s.taken = slices.Index(s.choices, row)
			}

			next = &s
			d.samples = append(d.samples, next)
		}
	}

	return d
}

// choicesOf returns a sample that has only a state's choices.
func choicesOf(counts map[string]int, names *Network) (s sample) {
	total := 0.0
	for _, action := range commonest(counts, minVisits, maxChoices) {
		if row, known := names.actionRow(action); known {
			s.choices = append(s.choices, row)
			s.shares = append(s.shares, float64(counts[action]))
			total += float64(counts[action])
		}
	}

	for i := range s.shares {
		s.shares[i] /= total
	}
	return s
}

func (d *dataset) draw(random *rand.Rand) *sample { return d.samples[random.IntN(len(d.samples))] }
