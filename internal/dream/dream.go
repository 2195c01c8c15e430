package dream

import (
	"context"
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/recovery"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/mining"
	"github.com/nightlearn/nightlearn/internal/sys/throttle"
)

const (
	maxUntested = 2
	// minShare keeps a kind of hypothesis that has been failing from never being tried again.
	minShare = 0.1
	// minGuess is how strong an association must be to be kept with no data behind it.
	minGuess = 0.05
)

// Dream is the input to one REM phase. The same input gives the same result.
type Dream struct {
	Graph *Graph
	// History tests the hypotheses; Recent, a part of it, seeds the activation.
	History, Recent mining.History
	Lessons         []*model.Lesson
	Insights        map[string]model.Insight
	// Past holds the latest dreams, whose successes steer the budget.
	Past []wire.Dream
	// Proposed holds a language model's drafts, made without a look at any outcome.
	Proposed []*model.Lesson
	// About names the concepts to start from, in place of recent runs.
	About      []string
	Seed       int64
	Settings   config.Dream
	MinSupport int
	// Level is the chance of a false insight that each kind of hypothesis may spend.
	Level float64

	byType    map[string]mining.History
	byConcept map[string]*model.Lesson
	typesOf   map[string][]string
	failures  *recovery.Miner
	// family counts, by kind, the hypotheses that the dream could have chosen from.
	family map[string]int
}

// Finding is an insight with the lesson behind it, which is only a draft if the insight is untested.
type Finding struct {
	Insight model.Insight
	Lesson  *model.Lesson
}

// Run dreams, and returns the findings and the dream's record.
func (d *Dream) Run(ctx context.Context) ([]Finding, wire.Dream, error) {
	record := wire.Dream{Seed: d.Seed, Concepts: len(d.Graph.concepts), Hypotheses: map[string]wire.Tally{}}
	d.prepare()

	var err error
	if d.failures, err = recovery.NewMiner(ctx, d.History.Conversations(), d.MinSupport); err != nil {
		return nil, record, err
	}

	associations, agents, err := d.associate(ctx)
	if err != nil {
		return nil, record, err
	}
	if d.Settings.Proposer == "random" {
		associations = d.shuffled()
	}

	record.Agents = agents
	record.Associations = len(associations)
	hypotheses, err := d.choose(ctx, associations)
	if err != nil {
		return nil, record, err
	}

	var tested, guesses []Finding
	for _, h := range hypotheses {
		if err := throttle.Breathe(ctx); err != nil {
			return nil, record, err
		}
		v, lesson := d.test(h, d.History)
		tally := record.Hypotheses[h.kind]
		if v != untested {
			tally.Tested++
		}

		_, known := d.Insights[h.draft.Key()]
		switch {
		case v == held && len(tested) < d.Settings.TargetInsights:
			tally.Held++
			tested = append(tested, d.finding(h, lesson))
		case v == untested && h.kind == carryOver && h.origin.strength >= minGuess && !known && len(guesses) < maxUntested:
			guesses = append(guesses, guess(h))
		}
		record.Hypotheses[h.kind] = tally
	}

	return append(tested, guesses...), record, nil
}

func (d *Dream) prepare() {
	d.byType = d.History.ByTaskType()
	d.byConcept = map[string]*model.Lesson{}
	d.typesOf = map[string][]string{}
	for _, l := range d.Lessons {
		if l.Status.Served() {
			d.byConcept[model.PatternConcept.ID(l.ID)] = l
		}
	}

	// The graph has seen the outcomes, so a pair that it proposes pays for every pair that it might have proposed.
	d.family = map[string]int{together: 1, warning: 1, carryOver: d.Settings.Hypotheses, merger: 1, proposed: len(d.Proposed)}
	for _, taskType := range model.SortedKeys(d.byType) {
		actions := d.byType[taskType].Frequent(minTasks, func(r *mining.Row) []string { return r.Actions })
		signatures := d.byType[taskType].Frequent(minTasks, func(r *mining.Row) []string { return r.Errors })
		d.family[together] += len(actions) * (len(actions) - 1) / 2
		d.family[warning] += len(signatures)
		for kind, names := range map[model.ConceptType][]string{model.Technique: actions, model.ErrorConcept: signatures} {
			for _, name := range names {
				d.typesOf[kind.ID(name)] = append(d.typesOf[kind.ID(name)], taskType)
			}
		}
	}
}

// choose turns associations into new hypotheses, up to each kind's share of the budget.
func (d *Dream) choose(ctx context.Context, associations []association) ([]hypothesis, error) {
	byKind := map[string][]hypothesis{}
	seen := map[string]bool{}
	for _, pair := range associations {
		if err := throttle.Breathe(ctx); err != nil {
			return nil, err
		}
		if pair.a.Type == model.Technique && pair.b.Type == model.Technique && len(byKind[together]) >= d.Settings.Hypotheses {
			continue
		}

		for _, h := range d.interpret(pair) {
			if key := h.draft.Key(); !seen[key] && h.novelty >= d.Settings.Novelty && d.isOpen(h) {
				seen[key] = true
				byKind[h.kind] = append(byKind[h.kind], h)
			}
		}
	}

	var chosen []hypothesis
	quotas := Quotas(model.SortedKeys(byKind), d.Past, d.Settings.Hypotheses)
	for _, kind := range []string{together, carryOver, merger, warning} {
		chosen = append(chosen, byKind[kind][:min(len(byKind[kind]), quotas[kind])]...)
	}

	for _, draft := range d.Proposed {
		mentions := draft.Mentions()
		concept := func(name string) model.Concept { return model.Concept{ID: model.Technique.ID(name)} }
		h := hypothesis{kind: proposed, draft: draft, novelty: 1, origin: association{a: concept(mentions[0]), b: concept(mentions[len(mentions)-1])}}
		if d.isOpen(h) && !slices.ContainsFunc(chosen, func(other hypothesis) bool { return other.draft.Key() == draft.Key() }) {
			chosen = append(chosen, h)
		}
	}
	return chosen, nil
}

// isOpen reports whether nothing known says, contradicts or rules out a draft.
func (d *Dream) isOpen(h hypothesis) bool {
	draft := h.draft
	if old, known := d.Insights[draft.Key()]; known && old.Status != wire.Pending {
		return false
	}

	return !slices.ContainsFunc(d.Lessons, func(l *model.Lesson) bool {
		says := l.Kind == draft.Kind && slices.Equal(l.Actions, draft.Actions) && (l.Traits().AnswersError || l.SameAdvice(draft))
		// A merger meets its own halves, and is known only once something covers it.
		known := says && (h.kind != merger || l.Covers(draft))
		return l.Forbids(draft) || l.Live() && l.Meets(draft) && (known || l.Contradicts(draft))
	})
}

// Quotas shares a budget among kinds of hypothesis, by how often each has held.
func Quotas(kinds []string, past []wire.Dream, budget int) map[string]int {
	rate := func(kind string) float64 {
		held, tested := 1, 20 // what a kind with no record is credited with
		for _, dream := range past {
			held += dream.Hypotheses[kind].Held
			tested += dream.Hypotheses[kind].Tested
		}
		return float64(held) / float64(tested)
	}

	total := 0.0
	for _, kind := range kinds {
		total += rate(kind)
	}

	quotas := map[string]int{}
	for _, kind := range kinds {
		share := minShare + (1-minShare*float64(len(kinds)))*rate(kind)/total
		quotas[kind] = max(1, int(share*float64(budget)))
	}
	return quotas
}

var presentation = map[string]struct {
	insightType wire.InsightType
	title       string
}{
	together:  {wire.InsightNewPattern, "Two actions that work only together"},
	carryOver: {wire.InsightConnection, "A lesson that carries over"},
	merger:    {wire.InsightOptimization, "Two lessons that are one"},
	warning:   {wire.InsightWarning, "An early warning"},
	proposed:  {wire.InsightNewPattern, "A language model's guess that held"},
}

func (h hypothesis) insight() model.Insight {
	return model.Insight{
		ID: h.draft.Key(), Type: presentation[h.kind].insightType, Title: presentation[h.kind].title, Status: wire.Pending,
		AssociatedConcepts: slices.Compact([]string{h.origin.a.ID, h.origin.b.ID}), NoveltyScore: mining.Round(h.novelty),
	}
}

func (d *Dream) finding(h hypothesis, l *model.Lesson) Finding {
	l.Source = wire.FromDream
	i := h.insight()
	i.Tested = true
	i.Actionable = true
	i.Description = l.Description
	i.SuggestedAction = mining.Advice(l)
	i.Confidence = mining.Round(l.Prior)
	i.Evidence = l.Evidence.History
	i.Emergent, i.Consensus = d.poll(h)
	return Finding{i, l}
}

func guess(h hypothesis) Finding {
	const unknown = 0.5
	l := h.draft
	i := h.insight()
	l.Source, l.Prior, l.Description = wire.FromDream, unknown, mining.Advice(l)+" It is carried over from a like case."
	i.Confidence = unknown
	i.Description = "Untested, as too few runs bear on it. " + mining.Advice(l) + " It holds elsewhere: " + h.parents[0].Description
	return Finding{i, l}
}
