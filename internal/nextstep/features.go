package nextstep

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strings"
	"unicode"

	"github.com/nightlearn/nightlearn/internal/model"
)

const (
	// A task is described by its first maxWords distinct words of at least shortestWord bytes.
	maxWords, shortestWord = 24, 4
	// recentSteps is how far back a network sees which commands were run.
	recentSteps = 8
)

// signal is one thing that is known of a situation, and how strongly it counts.
type signal struct {
	name     string
	strength float64
}

// taskSignals describes what a run was asked to do.
func taskSignals(run *model.Run) []signal {
	signals := []signal{{"always", 1}, {"agent " + run.Agent, 1}, {"type " + run.TaskType, 1}}
	for _, key := range model.SortedKeys(run.Attributes) {
		signals = append(signals, signal{"attribute " + key + "=" + run.Attributes[key], 1})
	}

	var words []string
	for word := range strings.FieldsFuncSeq(strings.ToLower(run.Text), func(r rune) bool { return !unicode.IsLetter(r) }) {
		if len(word) >= shortestWord && len(words) < maxWords && !slices.Contains(words, word) {
			words = append(words, word)
		}
	}

	// Together the words count as much as one other signal, however many there are.
	for _, word := range words {
		signals = append(signals, signal{"word " + word, 1 / math.Sqrt(float64(len(words)))})
	}
	return signals
}

// stepSignals describes how a run has gone so far.
func stepSignals(done Episode, state string) []signal {
	failures := len(model.Filter(done, func(t Transition) bool { return t.Failed }))
	signals := []signal{{state, 1}, {fmt.Sprint("steps ", bits.Len(uint(len(done)))), 1}, {fmt.Sprint("failures ", bits.Len(uint(failures))), 1}}

	recent := done[max(0, len(done)-recentSteps):]
	for i, step := range recent {
		name := "worked " + step.Action
		if step.Failed {
			name = "failed " + step.Action
		}

		if age := len(recent) - i; age <= 2 {
			signals = append(signals, signal{fmt.Sprint(age, " ago ", name), 1})
		} else {
			signals = append(signals, signal{"earlier " + name, 1.0 / 3})
		}
	}

	return signals
}

// commonest returns, sorted, up to limit of the names that were counted at least least times.
func commonest(counts map[string]int, least, limit int) []string {
	names := model.Filter(model.SortedKeys(counts), func(name string) bool { return counts[name] >= least })
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(counts[b], counts[a]) })
	return model.Set(names[:min(len(names), limit)]...)
}
