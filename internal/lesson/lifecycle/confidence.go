package lifecycle

import (
	"cmp"
	"fmt"
	"math"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/stats"
)

const (
	// One vote multiplies or divides the odds that a lesson helps by this much.
	agentVote, personVote = 1.5, 2.5
	// Before its trial, this is the chance that a lesson does nothing at all: one that runs support, and one that someone only wrote down.
	idleIfLearned, idleIfWritten = 0.1, 0.45
)

// confidence is the probability that a lesson helps, where it might also harm or do nothing.
func confidence(l *model.Lesson) float64 {
	idle := idleIfLearned
	if l.Evidence.History == nil && (l.Traits().IsWritten || l.Source == wire.FromPerson || l.Source == wire.FromImport) {
		idle = idleIfWritten
	}

	helps := (1 - idle) * l.Prior * cmp.Or(l.Trial.Helps, 1) * otherOdds(l)
	harms := (1 - idle) * (1 - l.Prior) * cmp.Or(l.Trial.Harms, 1)
	return helps / (helps + harms + idle)
}

// isDoubted reports whether a lesson is far likelier to harm than to help. That it may do nothing is no reason to end its trial.
func (g *Ledger) isDoubted(l *model.Lesson) bool {
	return stats.Update(l.Prior, cmp.Or(l.Trial.Odds, 1)*otherOdds(l)) < g.settings.Trials.RetireBelow
}

// otherOdds is what sandbox runs, rehearsals and feedback say.
func otherOdds(l *model.Lesson) float64 {
	odds := cmp.Or(l.Trial.SandboxOdds, 1) * rehearsalOdds(l)
	votes := l.Evidence.Feedback
	pardoned := l.Trial.Pardoned
	if votes == nil {
		return odds
	}

	agents := votes.AgentsFor - max(0, votes.AgentsAgainst-pardoned.AgentsAgainst)
	people := votes.PeopleFor - max(0, votes.PeopleAgainst-pardoned.PeopleAgainst)

	// Praise is capped, so that it cannot outweigh a trial that shows harm.
	return odds * min(personVote*personVote, math.Pow(agentVote, float64(agents))*math.Pow(personVote, float64(people)))
}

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

	g.retire(l, model.ByTrial, "a rehearsal showed that it harms: "+passes+consequencesOf(g, l).String())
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
