package dream

import (
	"context"
	"math"
	"slices"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/mining"
	"github.com/nightlearn/nightlearn/internal/sys/throttle"
)

const (
	// A cycle adds at most this many techniques, and as many errors and domains.
	maxNewConcepts = 150
	// maxPatterns is how many lessons have a node.
	maxPatterns = 500
	// memory is how much of an edge's old signal is left after a cycle that adds to it.
	memory = 0.9
	// restingWeight is that of concepts that merely occur together.
	restingWeight = 0.15
	patternWeight = 0.8
)

// Learn takes new runs and the present lessons into the graph. History is where a concept must have been seen twice.
func (g *Graph) Learn(ctx context.Context, fresh, history mining.History, lessons []*model.Lesson) error {
	g.add(model.OutcomeConcept, "success", "success")
	g.add(model.OutcomeConcept, "failure", "failure")
	for kind, names := range map[model.ConceptType]func(*mining.Row) []string{
		model.Technique:    func(r *mining.Row) []string { return r.Actions },
		model.ErrorConcept: func(r *mining.Row) []string { return errorsOf(r.Run) },
		model.Domain:       func(r *mining.Row) []string { return mining.TypeScope(r.TaskType) },
	} {
		unknown := model.Filter(history.Frequent(2, names), func(name string) bool { return g.concepts[kind.ID(name)] == nil })
		for _, name := range unknown[:min(len(unknown), maxNewConcepts)] {
			g.add(kind, name, name)
		}
	}

	byType := fresh.ByTaskType()
	for _, taskType := range model.SortedKeys(byType) {
		if err := g.learnType(ctx, taskType, byType[taskType]); err != nil {
			return err
		}
	}
	g.learnLessons(lessons)
	return nil
}

// errorsOf returns the signatures that stand for a run's errors: those of its steps, else those that it listed.
func errorsOf(run *model.Run) []string {
	signatures := slices.Clone(run.Errors)
	for _, step := range run.Steps {
		if step.Error != "" {
			signatures = append(signatures, step.Error)
		}
	}
	return model.Set(signatures...)
}

// conceptsOf returns the known techniques and errors of a run, leaving out what it did on advice.
func (g *Graph) conceptsOf(run *model.Run) (techniques, errors []string) {
	known := func(kind model.ConceptType, names []string) (ids []string) {
		for _, name := range names {
			if c := g.concepts[kind.ID(name)]; c != nil && !run.WasAdvised(name) {
				ids = append(ids, c.ID)
			}
		}
		return ids
	}
	return known(model.Technique, run.Actions), known(model.ErrorConcept, errorsOf(run))
}

// tally sums runs, and how much better than their agent's mean they ended.
type tally struct{ runs, surplus float64 }

func (t tally) plus(surplus float64) tally { return tally{t.runs + 1, t.surplus + surplus} }

// learnType is Hebbian learning with a reward: a link grows when its two ends together go with better outcomes
// than each explains alone.
func (g *Graph) learnType(ctx context.Context, taskType string, rows mining.History) error {
	means := map[string]tally{}
	for _, r := range rows {
		if r.Score != nil {
			means[r.Agent] = means[r.Agent].plus(*r.Score)
		}
	}

	single := map[string]tally{}
	double := map[[2]string]tally{}
	variance := 0.0
	n := float64(len(rows))
	for _, r := range rows {
		if err := throttle.Breathe(ctx); err != nil {
			return err
		}
		surplus := 0.0
		if r.Score != nil {
			surplus = *r.Score - means[r.Agent].surplus/means[r.Agent].runs
		}

		variance += surplus * surplus / n
		techniques, errors := g.conceptsOf(r.Run)
		for _, id := range slices.Concat(techniques, errors) {
			single[id] = single[id].plus(surplus)
		}

		for i, a := range techniques {
			for _, b := range techniques[i+1:] {
				double[[2]string{a, b}] = double[[2]string{a, b}].plus(surplus)
			}
		}
		g.learnSequences(r.Run)
	}

	spread := func(id string) float64 { return single[id].runs / n * (1 - single[id].runs/n) }
	for id, t := range single {
		if domain := model.Domain.ID(taskType); g.concepts[domain] != nil {
			e := g.edge(id, domain, model.CoOccurrence)
			e.Evidence += int(t.runs)
			e.Weight = 2*restingWeight + t.runs/n/4
		}
		if variance > 0 {
			reinforce(g.edge(id, success, model.Causation), t.runs, t.surplus, n*variance*spread(id))
			reinforce(g.edge(id, failure, model.Causation), t.runs, -t.surplus, n*variance*spread(id))
		}
	}

	for pair, t := range double {
		a := single[pair[0]]
		b := single[pair[1]]
		interaction := t.surplus - a.surplus*b.runs/n - b.surplus*a.runs/n
		reinforce(g.edge(pair[0], pair[1], model.CoOccurrence), t.runs, interaction, n*variance*spread(pair[0])*spread(pair[1]))
	}
	return nil
}

// reinforce adds a cycle's signal to an edge. Its weight rises from rest to 1 as the z-score goes from 1 to 4.
func reinforce(e *model.Edge, runs, signal, variance float64) {
	e.Evidence += int(runs)
	e.Signal = memory*e.Signal + signal
	e.Variance = memory*memory*e.Variance + variance
	e.Weight = restingWeight
	if e.Variance > 0 {
		e.Weight += (1 - restingWeight) * min(1, max(0, (e.Signal/math.Sqrt(e.Variance)-1)/3))
	}
}

// learnSequences links each error to the technique that came next.
func (g *Graph) learnSequences(run *model.Run) {
	for i := 1; i < len(run.Steps); i++ {
		if failed, next := run.Steps[i-1], run.Steps[i]; failed.Error != "" && len(next.Calls) > 0 {
			from := model.ErrorConcept.ID(failed.Error)
			to := model.Technique.ID(next.Calls[0].Head)
			if g.concepts[from] != nil && g.concepts[to] != nil {
				e := g.edge(from, to, model.Sequence)
				e.Evidence++
				e.Weight = 0.5 * float64(e.Evidence) / float64(e.Evidence+5)
			}
		}
	}
}

// learnLessons keeps a node for each of the best served originals, linked to what it is about.
func (g *Graph) learnLessons(lessons []*model.Lesson) {
	served := map[string]bool{}
	lessons = model.Filter(lessons, func(l *model.Lesson) bool { return l.Status.Served() && l.Origin == nil })
	slices.SortStableFunc(lessons, func(a, b *model.Lesson) int { return descending(a.Confidence, b.Confidence) })
	for _, l := range lessons[:min(len(lessons), maxPatterns)] {
		id := g.add(model.PatternConcept, l.ID, mining.Advice(l))
		served[id] = true
		for kind, names := range subjectsOf(l) {
			for _, name := range names {
				g.edge(id, g.add(kind, name, name), model.CoOccurrence).Weight = patternWeight
			}
		}
	}

	for _, id := range model.SortedKeys(g.concepts) {
		if g.concepts[id].Type == model.PatternConcept && !served[id] {
			g.drop(id)
		}
	}
}

// subjectsOf names the concepts that a lesson is about.
func subjectsOf(l *model.Lesson) map[model.ConceptType][]string {
	return map[model.ConceptType][]string{model.Technique: l.Mentions(), model.ErrorConcept: l.When.Errors, model.Domain: l.TaskTypes}
}
