package usage

import (
	"cmp"
	"math"
	"slices"

	"github.com/nightlearn/nightlearn/internal/model"
)

// A prompt of at least leastCompacted tokens that shrinks below keptShare of its size has been compacted.
const leastCompacted, keptShare = 40_000, 0.6

// carried is a result with all the tokens that it cost: its own, in each later request of its context.
type carried struct {
	Result
	run  *Usage
	cost int64
}

// thread is one context's runs, oldest first.
type thread struct {
	runs []*Usage
	// prompts has the size of each request, and compacted the size of those that a compaction followed.
	prompts, compacted []int64
	results            []carried
}

func (t *thread) isSubagent() bool {
	return t.runs[0].Context != "" && t.runs[0].Context != t.runs[0].Task
}

func threadsOf(runs []*Usage) (threads []*thread) {
	byContext := model.GroupBy(runs, func(u *Usage) string { return cmp.Or(u.Context, u.RunID) })
	for _, context := range model.SortedKeys(byContext) {
		t := &thread{runs: byContext[context]}
		slices.SortStableFunc(t.runs, func(a, b *Usage) int { return a.At.Compare(b.At) })
		t.carry()
		threads = append(threads, t)
	}
	return threads
}

// carry charges each result for the requests that follow it, until the context is compacted or ends.
func (t *thread) carry() {
	// entered has, for each result that is still in the context, how many requests came before it.
	var entered []int
	leave := func() {
		for i, before := range entered {
			r := &t.results[len(t.results)-len(entered)+i]
			r.cost = r.Tokens * int64(len(t.prompts)-before)
		}
		entered = nil
	}

	for _, run := range t.runs {
		waiting := run.Results
		enter := func(beforeStep int64) {
			for ; len(waiting) > 0 && int64(waiting[0].Step) < beforeStep; waiting = waiting[1:] {
				t.results = append(t.results, carried{Result: waiting[0], run: run})
				entered = append(entered, len(t.prompts))
			}
		}

		for _, request := range run.Requests {
			enter(request[0])
			if n := len(t.prompts); n > 0 && t.prompts[n-1] >= leastCompacted && float64(request[1]) < keptShare*float64(t.prompts[n-1]) {
				t.compacted = append(t.compacted, t.prompts[n-1])
				leave()
			}
			t.prompts = append(t.prompts, request[1])
		}
		enter(math.MaxInt64)
	}
	leave()
}
