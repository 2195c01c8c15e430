package dream

import (
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/contrast"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/mining"
	"github.com/nightlearn/nightlearn/internal/stats"
)

// The kinds of hypothesis.
const (
	together  = "together"   // two actions that work only together
	carryOver = "carry-over" // a lesson that also holds for a similar error or task type
	merger    = "merge"      // two lessons that are one
	warning   = "warning"    // an early error that foretells failure
	proposed  = "model"      // a language model's guess
)

const (
	// minTasks is the least in each arm from which runs can judge a hypothesis.
	minTasks = 8
	// clearZ is what a hypothesis's side conditions must reach, and what a contradiction is.
	clearZ = 2.5
)

// hypothesis is a draft lesson that an association suggests.
type hypothesis struct {
	kind    string
	draft   *model.Lesson
	origin  association
	novelty float64
	// parents are the lessons that it extends.
	parents []*model.Lesson
}

// interpret returns the hypotheses that a pair of concepts stands for, one for each task type that has both.
func (d *Dream) interpret(pair association) []hypothesis {
	a, b := pair.a, pair.b
	if b.Type == model.PatternConcept {
		a, b = b, a
	}

	switch {
	case a.Type == model.Technique && b.Type == model.Technique:
		return d.perType(together, pair, model.Lesson{Kind: contrast.Name, Pattern: wire.Pattern{Actions: []string{a.Content, b.Content}}},
			func(r *mining.Row) (bool, bool) { return r.Did(a.Content), r.Did(b.Content) })
	case a.Type == model.ErrorConcept && b.ID == failure:
		return d.perType(warning, pair, model.Lesson{Kind: contrast.WarningName, When: model.Conditions{Errors: []string{a.Content}}},
			func(r *mining.Row) (bool, bool) {
				return slices.Contains(r.Errors, a.Content), r.Score != nil && *r.Score < 0.5
			})
	case a.Type == model.PatternConcept:
		if l := d.byConcept[a.ID]; l != nil && !l.Traits().ForetellsFailure {
			return d.extend(l, b, pair)
		}
	}

	return nil
}

// perType drafts a lesson for each task type in which both concepts occur. Novelty is how rarely they do so together.
func (d *Dream) perType(kind string, pair association, draft model.Lesson, has func(*mining.Row) (bool, bool)) (all []hypothesis) {
	for _, taskType := range d.typesOf[pair.a.ID] {
		if kind == together && !slices.Contains(d.typesOf[pair.b.ID], taskType) {
			continue
		}
		var both, either float64
		for _, row := range d.byType[taskType] {
			if x, y := has(row); x && y {
				both, either = both+1, either+1
			} else if x || y {
				either++
			}
		}

		if both >= minTasks {
			draft.TaskTypes = mining.TypeScope(taskType)
			draft.Evidence.Metric = wire.Success
			all = append(all, hypothesis{kind: kind, draft: new(draft), origin: pair, novelty: 1 - both/either})
		}
	}
	return all
}

func (d *Dream) extend(l *model.Lesson, other model.Concept, pair association) []hypothesis {
	h := hypothesis{kind: carryOver, draft: l.Variant(), origin: pair, novelty: 1, parents: []*model.Lesson{l}}
	switch twin := d.byConcept[other.ID]; {
	// A practice or a preference belongs to its repository, and a warning has no fix to carry over.
	case !l.Traits().ComparesOutcomes && (!l.Traits().AnswersError || len(l.Actions) == 0):
		return nil
	case other.Type == model.Domain && !model.Admits(l.TaskTypes, other.Content):
		h.draft.TaskTypes = []string{other.Content}
		h.draft.AgentTypes = nil
		h.draft.When.Topic = ""
		h.draft.When.TopicLabel = ""
		h.draft.When.Forewarn = false
	case other.Type == model.ErrorConcept && l.Traits().AnswersError && couldFix(l, other.Content):
		h.draft.When = model.Conditions{Errors: []string{other.Content}}
		h.draft.Avoid = nil
	// Lessons whose trials have begun stay apart, since merging would throw those away.
	case twin != nil && l.Traits().RatesActions() && twin.SameAdvice(l) && twin.Evidence.Metric == l.Evidence.Metric &&
		twin.Evidence.Trial == nil && l.Evidence.Trial == nil && len(l.TaskTypes) > 0 && len(twin.TaskTypes) > 0:
		h.kind = merger
		h.parents = append(h.parents, twin)
		h.draft.TaskTypes = model.Set(slices.Concat(l.TaskTypes, twin.TaskTypes)...)
		if !h.draft.Covers(twin) || !sameConditions(l, twin) {
			return nil
		}
	default:
		return nil
	}

	return []hypothesis{h}
}

// couldFix reports whether an error is new to a recovery, and the fix does not name something that only its own errors have.
func couldFix(l *model.Lesson, signature string) bool {
	if len(l.Actions) != 1 || slices.ContainsFunc(l.When.Errors, func(known string) bool { return known == signature || feature.General(known) == signature }) {
		return false
	}
	return !slices.ContainsFunc(strings.Fields(l.Actions[0]), func(word string) bool {
		return len(word) > 3 && strings.Contains(l.When.Errors[0], word) && !strings.Contains(signature, word)
	})
}

func sameConditions(a, b *model.Lesson) bool {
	wide := *b
	wide.TaskTypes = nil
	return wide.Covers(a)
}

// verdict is what the runs say of a hypothesis.
type verdict int

const (
	refuted verdict = iota
	untested
	held
)

// test judges a hypothesis on some runs, and fills in the lesson if it holds.
func (d *Dream) test(h hypothesis, rows mining.History) (verdict, *model.Lesson) {
	l := new(*h.draft)
	level := d.Level / float64(d.family[h.kind])
	if l.Traits().AnswersError {
		switch found, tasks := d.failures.Test(l); {
		case found != nil && found.Evidence.History.Tasks >= d.MinSupport:
			return held, found
		case tasks < d.MinSupport:
			return untested, nil
		}
		return refuted, nil
	}

	c := contrast.Test(rows, l)
	if min(c.With, c.Without) < max(minTasks, d.MinSupport) {
		return untested, nil
	}

	z := c.Z()
	isPair := h.kind == together || h.kind == proposed && len(l.Actions) == 2
	switch {
	case isPair:
		z = interaction(rows.Under(l), l.Actions[0], l.Actions[1])
	case h.kind == proposed && contrast.IsClosingMove(rows.Under(l), l.Mentions()[0]):
		return refuted, nil
	case h.kind == merger:
		// Each half has passed its own test; they must only agree.
		if gap := contrast.Test(rows, h.parents[0]).Exceeds(contrast.Test(rows, h.parents[1])); gap*gap < clearZ*clearZ {
			level = 1
		} else {
			return refuted, nil
		}
	}

	if c.Z() < clearZ || stats.Tail(z) > level || !isPair && contrast.IsLengthEffect(rows, l, c) || contrast.IsSymptom(rows, l) {
		return refuted, nil
	}
	if h.kind == carryOver {
		contrast.NarrowToTried(rows, l)
	}
	contrast.Support(rows, l, c)
	return held, l
}

// interaction is the z-score by which a helps more where b is done too. It is 0 if either helps by itself.
func interaction(rows mining.History, a, b string) float64 {
	effect := func(of, given string, done bool) stats.Comparison {
		return rows.Where(func(r *mining.Row) bool { return r.Did(given) == done && !r.WasAdvised(given) }).
			Compare(wire.Success, mining.Following([]string{of}, nil))
	}

	alone := effect(a, b, false)
	if alone.Z() > clearZ || effect(b, a, false).Z() > clearZ {
		return 0
	}
	return effect(a, b, true).Exceeds(alone)
}

// poll asks each agent's own runs about a hypothesis that the pooled runs support.
func (d *Dream) poll(h hypothesis) (emergent, consensus bool) {
	byAgent := d.History.Where(func(r *mining.Row) bool { return model.Admits(h.draft.TaskTypes, r.TaskType) }).ByAgent()
	emergent = len(byAgent) > 1
	consensus = true
	for agent, rows := range byAgent {
		if h.draft.Traits().AnswersError {
			h.draft = h.draft.Variant()
			h.draft.AgentTypes = []string{agent}
		}

		v, _ := d.test(h, rows)
		emergent = emergent && v != held
		if h.draft.Traits().AnswersError {
			found, tasks := d.failures.Test(h.draft)
			consensus = consensus && (found != nil || tasks < minTasks)
		} else {
			consensus = consensus && contrast.Test(rows, h.draft).Z() > -clearZ
		}
	}

	return emergent, consensus
}
