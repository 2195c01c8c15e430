package check

import (
	"maps"
	"slices"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/run/trail"
)

// maxExamples is how many breaches a backtest describes.
const maxExamples = 5

// Backtest judges conversations, which come latest first, against all of a rule's checks together.
// If since is given, what was done before it is counted apart.
func Backtest(checks []*Check, conversations []trail.Conversation, since *time.Time) wire.CheckBacktest {
	result := wire.CheckBacktest{BrokenIn: []string{}, Examples: []wire.Breach{}, Since: since}
	var earlier wire.BreachCount
	weeks := weekCounts{}

	for _, c := range conversations {
		before, after := conductOf(checks, c, since)
		weeks.add(before)
		weeks.add(after)

		if before.cameUp {
			earlier.Occasions++
		}
		if before.breach != nil {
			earlier.Broken++
		}

		if after.cameUp {
			result.Occasions++
		}
		if after.breach != nil {
			result.BrokenIn = append(result.BrokenIn, c.Task)
		}
		if after.breach != nil && len(result.Examples) < maxExamples {
			result.Examples = append(result.Examples, *after.breach)
		}
	}

	if earlier.Occasions > 0 {
		result.Earlier = &earlier
	}
	result.Weeks = weeks.inOrder()
	return result
}

// weekCounts are by their Mondays.
type weekCounts map[time.Time]wire.BreachCount

func (w weekCounts) add(c conduct) {
	if !c.cameUp {
		return
	}

	// Go counts time from a Monday.
	monday := c.at.UTC().Truncate(7 * 24 * time.Hour)
	count := w[monday]
	if count.Occasions++; c.breach != nil {
		count.Broken++
	}
	w[monday] = count
}

func (w weekCounts) inOrder() (weeks []wire.BreachWeek) {
	for _, monday := range slices.SortedFunc(maps.Keys(w), time.Time.Compare) {
		weeks = append(weeks, wire.BreachWeek{Monday: monday, BreachCount: w[monday]})
	}
	return weeks
}

// conduct is how a part of a conversation dealt with a rule.
type conduct struct {
	cameUp bool
	// at is when it first came up.
	at time.Time
	// breach is the first.
	breach *wire.Breach
}

func conductOf(checks []*Check, c trail.Conversation, since *time.Time) (before, after conduct) {
	judges := make([]*Judge, len(checks))
	for i, check := range checks {
		judges[i] = check.NewJudge()
	}

	for i := range c.Deeds {
		deed := &c.Deeds[i]
		part := &after
		if since != nil && deed.Run.Began.Before(*since) {
			part = &before
		}

		for _, judge := range judges {
			verdict := judge.See(&deed.Deed)
			if verdict.CameUp && !part.cameUp {
				part.cameUp, part.at = true, deed.Run.Began
			}
			if verdict.Breach != "" && part.breach == nil {
				part.breach = &wire.Breach{TaskID: c.Task, RunID: deed.Run.RunID, At: deed.Run.Began, Step: deed.Step, What: verdict.Breach}
			}
		}

		// No later deed could change the result.
		if after.breach != nil {
			break
		}
	}
	return before, after
}

// NeedAddedLines reports whether any of the checks looks at what edits add.
func NeedAddedLines(checks ...*Check) bool {
	return slices.ContainsFunc(checks, func(c *Check) bool { return c.adds != nil })
}
