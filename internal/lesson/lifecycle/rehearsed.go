package lifecycle

import (
	"fmt"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
)

// rehearsalWeight is how much a rehearsal's verdict multiplies or divides the odds that a lesson helps.
// It is modest, since scenarios from the past are not the live work.
const rehearsalWeight = 4

// CountRehearsal takes in a finished rehearsal. That never proves a lesson. It withdraws one that made the agent fail,
// unless a person or a live trial has spoken for the lesson.
func (g *Ledger) CountRehearsal(l *model.Lesson, rehearsed wire.Rehearsed) {
	l.Evidence.Rehearsed = &rehearsed
	passes := fmt.Sprintf("%d of %d runs passed with it, and %d without it", rehearsed.With.Passed, rehearsed.Pairs, rehearsed.Without.Passed)

	causesFailure := rehearsed.Verdict == wire.Harms && rehearsed.Metric == wire.Success
	if !causesFailure || !l.Live() || l.IsNeverWithheld() || l.Status == wire.Proven {
		g.revise(l, l.Status, "it was rehearsed: "+passes)
		return
	}

	g.retire(l, model.ByTrial, "a rehearsal showed that it harms: "+passes+g.consequencesOf(l).String())
	g.FollowWithdrawals()
}

func rehearsalOdds(l *model.Lesson) float64 {
	if l.Evidence.Rehearsed == nil {
		return 1
	}

	switch l.Evidence.Rehearsed.Verdict {
	case wire.Helps:
		return rehearsalWeight
	case wire.Harms:
		return 1.0 / rehearsalWeight
	default:
		return 1
	}
}
