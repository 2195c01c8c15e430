package recall

import (
	"cmp"
	"math"
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
)

const (
	briefedTraps = 3
	// A trap that few tasks met can wait for its own call.
	leastTrapTasks = 3

	// bytesPerToken is lower than for prose, since a lesson is full of commands and ids.
	bytesPerToken = 3
	// lineBytes is what a line of the text has besides the lesson: its dash and its tag.
	lineBytes = len("\n-  [nightlearn:0123456789abcdef]")
)

// Briefing returns what a conversation should know from its start: what the user asked for, the most costly traps,
// and the practices that agents get wrong at first. Their text is at most about the query's number of tokens.
func (c *Catalogue) Briefing(q Query) []*model.Lesson {
	lessons := c.at(c.passing(model.Situation{Agent: q.Agent}, func(l *model.Lesson, s model.Situation) bool {
		return !q.leavesOut(l) && holdsApartFromError(l, s)
	}))

	wishes := model.Filter(lessons, func(l *model.Lesson) bool { return l.Traits().IsWish || l.IsNeverWithheld() && len(l.When.Errors) == 0 })
	slices.SortStableFunc(wishes, func(a, b *model.Lesson) int { return urgencyOf(b) - urgencyOf(a) })
	lessons = model.Filter(lessons, func(l *model.Lesson) bool { return !slices.Contains(wishes, l) })

	traps := model.Filter(lessons, func(l *model.Lesson) bool { return l.Traits().AnswersError && historyOf(l).Tasks >= leastTrapTasks })
	slices.SortStableFunc(traps, func(a, b *model.Lesson) int { return cmp.Compare(costOf(b), costOf(a)) })

	practices := model.Filter(lessons, func(l *model.Lesson) bool { return l.Traits().IsRoutine })
	slices.SortStableFunc(practices, func(a, b *model.Lesson) int { return cmp.Compare(historyOf(b).Tasks, historyOf(a).Tasks) })

	return within(q.Briefing, slices.Concat(wishes, traps[:min(len(traps), briefedTraps)], practices))
}

// urgencyOf puts what a person wrote first, and then what they had to say most often.
func urgencyOf(l *model.Lesson) int {
	if !l.Traits().IsWish {
		return math.MaxInt32
	}
	return len(l.Said)
}

// historyOf is this project's own evidence or, for a lesson from a repository's file, that which the file claims.
func historyOf(l *model.Lesson) wire.Estimate {
	switch {
	case l.Evidence.History != nil:
		return *l.Evidence.History
	case l.Evidence.Backtest != nil:
		return wire.Estimate{Tasks: l.Evidence.Backtest.Occasions}
	case l.Shared != nil:
		return wire.Estimate{Tasks: l.Shared.Tasks}
	default:
		return wire.Estimate{Tasks: len(l.SupportingExperiences)}
	}
}

// costOf is the steps that a trap has cost, of which the failed call is one.
func costOf(l *model.Lesson) float64 {
	history := historyOf(l)
	return float64(history.Tasks) * max(1, history.Effect)
}

// within takes the lessons in order, and passes over those that do not fit or whose command is named already.
func within(tokens int, lessons []*model.Lesson) []*model.Lesson {
	room := tokens*bytesPerToken - len(heading)

	var chosen []*model.Lesson
	var named []string
	for _, l := range lessons {
		size := lineBytes + len(lineOf(l.Public()))
		if size > room || l.Traits().IsRoutine && model.Overlap(commandsOf(l), named) {
			continue
		}

		room -= size
		chosen = append(chosen, l)
		named = append(named, commandsOf(l)...)
	}

	return chosen
}
