package mining

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/learn/feature"
	"github.com/nightlearn/nightlearn/internal/learn/stats"
	"github.com/nightlearn/nightlearn/internal/model"
)

// findFix returns the command that works after an error in most tasks, and is rare otherwise.
func (h History) findFix(signature string, episodes []*episode, minSupport int, level float64) *recovery {
	if episodes = perTask(episodes); len(episodes) < minSupport {
		return nil
	}
	support := map[string]int{}
	for _, e := range episodes {
		for start := range e.tried {
			support[start]++
		}
	}
	var passed []*recovery
	for _, start := range model.SortedKeys(support) {
		if support[start] < minSupport || 2*support[start] < len(episodes) {
			continue
		}
		r := &recovery{fix: start, signatures: []string{signature}, episodes: episodes}
		if r.mostly((*episode).spells) && h.isSpecific(r, level) && !h.isRoutine(r) {
			passed = append(passed, r)
		}
	}
	if len(passed) == 0 {
		return nil
	}
	// The likeliest command, spelled out as far as most tasks agree.
	likeliest := slices.MaxFunc(passed, func(a, b *recovery) int { return cmp.Compare(a.score(), b.score()) })
	best := likeliest
	for _, r := range passed {
		if strings.HasPrefix(r.fix, best.fix+" ") && 5*support[r.fix] >= 4*support[likeliest.fix] {
			best = r
		}
	}
	return best
}

func (r *recovery) mostly(holds func(e *episode, fix string) bool) bool {
	fixed := r.fixed()
	return 2*len(model.Filter(fixed, func(e *episode) bool { return holds(e, r.fix) })) > len(fixed)
}

// isRoutine reports whether the fix also follows the failed command where that works, as a commit follows a test run.
func (h History) isRoutine(r *recovery) bool {
	if r.mostly((*episode).resembles) {
		return false
	}
	failing, controls, followed := r.failing(), 0, 0
	for _, row := range h {
		at := slices.IndexFunc(row.Steps, func(step model.Move) bool {
			return slices.ContainsFunc(failing, func(head string) bool { return feature.Runs(step, head) })
		})
		if at < 0 || slices.ContainsFunc(row.Steps, func(step model.Move) bool { return feature.FailsWith(step, r.signatures) }) {
			continue
		}
		if controls++; slices.ContainsFunc(row.Steps[at:], func(step model.Move) bool { return feature.Runs(step, r.fix) }) {
			followed++
		}
	}
	return followed >= 2 && 2*followed > controls
}

// isSpecific tests the fix against how often it is run where its error has not occurred.
func (h History) isSpecific(r *recovery, level float64) bool {
	var steps, uses, window float64
	looks := feature.Looks(strings.Fields(r.fix))
	for _, row := range h {
		// Once a run has the fix, using it again says nothing new.
		for _, step := range row.Steps {
			if feature.FailsWith(step, r.signatures) || row.WasAdvised(r.fix) {
				break
			}
			if looks || slices.ContainsFunc(step.Commands, func(c model.Command) bool { return !feature.Looks(c) }) {
				steps++
			}
			if feature.Runs(step, r.fix) {
				uses++
				if !looks {
					break
				}
			}
		}
	}
	for _, e := range r.episodes {
		window += float64(max(1, e.window)) / float64(len(r.episodes))
	}
	r.chance = 1 - math.Pow(1-(uses+0.5)/(steps+unseenSteps), window)
	fixed, tasks := len(r.fixed()), len(r.episodes)
	return float64(fixed) >= minLift*r.chance*float64(tasks) && stats.BinomialTail(fixed, tasks, r.chance) <= level
}

// score prefers the fix that more tasks share, then one that resembles the failed command, and then one that comes sooner.
func (r *recovery) score() (score float64) {
	for _, e := range r.fixed() {
		score += 1 - 0.02*float64(e.tried[r.fix])
		if e.resembles(r.fix) {
			score += 0.5
		}
	}
	return score
}

// TestFix tests a given fix on the errors and task types of a draft. It returns a lesson if the fix holds at the level,
// and how many tasks hit the error.
func (h History) TestFix(draft *model.Lesson, level float64) (lesson *model.Lesson, tasks int) {
	h = h.Where(func(r *Row) bool {
		return model.Admits(draft.TaskTypes, r.TaskType) && model.Admits(draft.AgentTypes, r.Agent)
	})
	r := &recovery{fix: draft.Actions[0], signatures: draft.When.Errors, taskTypes: draft.TaskTypes}
	for _, row := range h.Where(func(row *Row) bool { return !row.WasAdvised(r.fix) }) {
		if slices.ContainsFunc(row.Steps, func(step model.Move) bool { return feature.FailsWith(step, r.signatures) }) {
			r.episodes = append(r.episodes, model.Filter(row.episodes(), func(e *episode) bool { return feature.FailsWith(e.Steps[e.at], r.signatures) })...)
		}
	}
	r.episodes = perTask(r.episodes)
	// Two tasks are enough here, since the fix was named in advance.
	if fixed := len(r.fixed()); fixed < 2 || 3*fixed < len(r.episodes) || !h.isSpecific(r, level) || h.isRoutine(r) {
		return nil, len(r.episodes)
	}
	return r.lesson(h), len(r.episodes)
}
