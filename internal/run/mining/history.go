// Package mining arranges runs for learning, compares like runs, and has the phrases that all kinds of lesson share.
package mining

import (
	"cmp"
	"slices"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/stats"
)

const (
	maxExamples = 20
	// driftZ is how clearly the latest quarter of the runs must differ from the rest to overrule it.
	driftZ = 4
	// An agent is new to an action if it has this many runs, and at most one in untriedOneIn has the action.
	untriedRuns, untriedOneIn = 10, 50
)

// Row is a run with its place in comparisons.
type Row struct {
	*model.Run
	stratum, task int
	// age is the share of its task type's runs that are newer.
	age float64
	// top is the folder that its repository begins in, once Conversations has found that.
	top string
}

// Sample places one of the run's outcomes for a comparison within agent and task type.
func (r *Row) Sample(outcome float64) stats.Sample {
	return stats.Sample{Stratum: r.stratum, Task: r.task, Outcome: outcome}
}

// History is a set of runs, with those of one task adjacent.
type History []*Row

// NewHistory arranges runs for comparison within agent and task type.
func NewHistory(runs []*model.Run) History {
	history := make(History, len(runs))
	for i, run := range runs {
		history[i] = &Row{Run: run}
	}

	slices.SortFunc(history, func(a, b *Row) int { return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(b.Ordinal, a.Ordinal)) })
	strata := map[[2]string]int{}
	tasks := map[string]int{}
	for _, row := range history {
		row.stratum = number(strata, [2]string{row.Agent, row.TaskType})
		row.task = number(tasks, row.Task)
	}

	for _, rows := range history.ByTaskType() {
		for i, row := range rows {
			row.age = float64(i) / float64(len(rows))
		}
	}
	slices.SortStableFunc(history, func(a, b *Row) int { return a.task - b.task })
	return history
}

func number[K comparable](numbers map[K]int, key K) int {
	if _, known := numbers[key]; !known {
		numbers[key] = len(numbers)
	}
	return numbers[key]
}

// Where returns the rows that pass.
func (h History) Where(keep func(*Row) bool) History { return model.Filter(h, keep) }

// Under returns the rows that a lesson applies to.
func (h History) Under(l *model.Lesson) History {
	return h.Where(func(r *Row) bool { return l.Applies(r.Situation()) })
}

// ByTaskType splits the rows by task type.
func (h History) ByTaskType() map[string]History {
	return h.split(func(r *Row) string { return r.TaskType })
}

// ByAgent splits the rows by agent type.
func (h History) ByAgent() map[string]History { return h.split(func(r *Row) string { return r.Agent }) }

func (h History) split(key func(*Row) string) map[string]History {
	parts := map[string]History{}
	for _, row := range h {
		parts[key(row)] = append(parts[key(row)], row)
	}
	return parts
}

// Tasks counts distinct tasks.
func (h History) Tasks() (n int) {
	for i, row := range h {
		if i == 0 || row.task != h[i-1].task {
			n++
		}
	}
	return n
}

// Frequent returns the values that at least minTasks tasks have, the most common first.
func (h History) Frequent(minTasks int, values func(*Row) []string) []string {
	tasks := map[string]int{}
	last := map[string]int{}
	for _, row := range h {
		for _, value := range values(row) {
			if tasks[value] == 0 || last[value] != row.task {
				tasks[value]++
				last[value] = row.task
			}
		}
	}

	frequent := model.Filter(model.SortedKeys(tasks), func(value string) bool { return tasks[value] >= minTasks })
	slices.SortStableFunc(frequent, func(a, b string) int { return tasks[b] - tasks[a] })
	return frequent
}

// Untried reports whether the runs are many, and next to none has all the actions.
func (h History) Untried(actions []string) bool {
	tried := len(h.Where(func(r *Row) bool { return r.didAll(actions) && !r.WasAdvised(actions...) }))
	return len(h) >= untriedRuns && tried <= len(h)/untriedOneIn
}

func (r *Row) didAll(actions []string) bool {
	return !slices.ContainsFunc(actions, func(action string) bool { return !r.Did(action) })
}

// Exposure sorts a run into an arm of a comparison, or leaves it out.
type Exposure func(*Row) (exposed, counts bool)

// Following compares runs that did as advised with those that did the opposite. Runs that were advised are left out.
func Following(actions, avoid []string) Exposure {
	mentioned := slices.Concat(actions, avoid)
	return func(r *Row) (bool, bool) {
		agreed := 0
		for i, action := range mentioned {
			if r.Did(action) == (i < len(actions)) {
				agreed++
			}
		}
		return agreed > 0, agreed%len(mentioned) == 0 && !r.WasAdvised(mentioned...)
	}
}

// Compare tests an exposure within agent and task type.
func (h History) Compare(metric model.Metric, exposure Exposure) stats.Comparison {
	return h.CompareWithin(metric, exposure, 1, func(*Row) int { return 0 })
}

// CompareWithin also holds one more thing equal, which takes values from 0 to levels-1.
func (h History) CompareWithin(metric model.Metric, exposure Exposure, levels int, level func(*Row) int) stats.Comparison {
	samples := make([]stats.Sample, 0, len(h))
	for _, row := range h {
		if outcome, known := row.Measure(metric); known {
			if exposed, counts := exposure(row); counts {
				samples = append(samples, stats.Sample{Stratum: row.stratum*levels + level(row), Task: row.task, Exposed: exposed, Outcome: outcome})
			}
		}
	}
	return stats.Compare(samples)
}

// Current is Compare, except that the latest runs alone decide when they plainly disagree with the older ones.
func (h History) Current(metric model.Metric, exposure Exposure) (c stats.Comparison, drifted bool) {
	recent := h.Where(IsRecent).Compare(metric, exposure)
	older := h.Where(func(r *Row) bool { return !IsRecent(r) }).Compare(metric, exposure)
	if gap := recent.Exceeds(older); recent.Effect*older.Effect < 0 && gap*gap > driftZ*driftZ {
		return recent, true
	}
	return h.Compare(metric, exposure), false
}

// IsRecent reports whether a run is among the latest quarter of its task type.
func IsRecent(r *Row) bool { return r.age < 0.25 }
