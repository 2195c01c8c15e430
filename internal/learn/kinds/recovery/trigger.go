package recovery

import (
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/learn/feature"
	"github.com/nightlearn/nightlearn/internal/model"
)

// triggersFor returns descriptions of the calls that are likely to fail with a claim's error.
func (u *usage) triggersFor(c *claim) []model.Trigger {
	var all []scoredTrigger
	calls := u.candidates(c)
	for _, start := range model.SortedKeys(calls) {
		all = append(all, c.triggersFrom(start, calls[start])...)
	}

	slices.SortStableFunc(all, func(a, b scoredTrigger) int { return b.hits - a.hits })
	var triggers []model.Trigger
	for _, best := range all[:min(len(all), maxTriggers)] {
		triggers = append(triggers, best.Trigger)
	}
	return triggers
}

type scoredTrigger struct {
	model.Trigger
	// hits counts the conversations in which the call that it describes failed, of all that had such a call.
	hits, all int
}

// isPrecise reports whether a trigger's calls mostly fail. One failure is enough, unless marks were picked for that failure.
func (t scoredTrigger) isPrecise() bool {
	enough := t.hits >= 2 || t.hits == 1 && t.all == 1 && len(t.Has) == 1
	return enough && float64(t.hits) >= minPrecision*float64(t.all)
}

func score(trigger model.Trigger, calls []marked) scoredTrigger {
	fitting := firsts(trigger, calls)
	return scoredTrigger{trigger, len(hits(fitting)), len(fitting)}
}

// triggersFrom returns the trigger that a mark makes by itself, or those that one more mark makes if they tell the failures apart better.
func (c *claim) triggersFrom(start string, calls []marked) []scoredTrigger {
	plain := score(c.sameMistake(start), calls)
	isSettled := len(plain.Has) > 1 || float64(plain.hits) >= nearlyAll*float64(plain.all)
	if isSettled && plain.isPrecise() {
		return []scoredTrigger{plain}
	}

	var refined []scoredTrigger
	covered := 0
	open := hits(calls)
	for _, more := range model.Filter(commonMarks(open, start), c.bearsOnError) {
		stillOpen := model.Filter(open, func(call marked) bool { return !slices.Contains(call.marks, more) })
		if len(open)-len(stillOpen) < 2 {
			continue
		}

		trigger := score(model.Trigger{Has: append(slices.Clone(plain.Has), more), Lacks: plain.Lacks}, calls)
		if trigger.isPrecise() && trigger.all < plain.all {
			refined = append(refined, trigger)
			covered += trigger.hits
			open = stillOpen
		}
	}

	if plain.isPrecise() && float64(covered) < nearlyAll*float64(plain.hits) {
		return []scoredTrigger{plain}
	}
	return refined
}

// bearsOnError reports whether a mark could have to do with the error. Of a tool's arguments, only those that the error or its fix names can.
func (c *claim) bearsOnError(mark string) bool {
	name, isArgument := feature.ArgumentOf(mark)
	switch {
	case !isArgument:
		return !c.episodes[0].failed.Tool
	case len(c.sightings) > 0 && c.sightings[0].shape == withArgument:
		return name == c.sightings[0].what
	default:
		return name == "" || sharesWord(name, strings.Join(c.signatures, " "))
	}
}

// commonMarks returns the marks that several of the failed calls have, the commonest first.
func commonMarks(failed []marked, start string) []string {
	const most = 40

	counts := map[string]int{}
	for _, call := range failed {
		for _, mark := range call.marks {
			counts[mark]++
		}
	}

	common := model.Filter(model.SortedKeys(counts), func(mark string) bool { return counts[mark] >= 2 && mark != start })
	slices.SortStableFunc(common, func(a, b string) int { return counts[b] - counts[a] })
	return common[:min(len(common), most)]
}
