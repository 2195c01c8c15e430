// Package recovery proposes lessons about mistakes and their fixes, from the steps of runs. It needs no outcome labels.
//
// Package episode notes what may have got past each failure. This package groups those sightings by their fix, picks the lines
// by which their error is known, and says where the fix holds. Package backtest decides whether the result is served.
package recovery

import (
	"cmp"
	"context"
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/backtest"
	"github.com/nightlearn/nightlearn/internal/lesson/episode"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/mining"
	"github.com/nightlearn/nightlearn/internal/sys/throttle"
)

// Miner proposes recoveries from the failures that a gate holds.
type Miner struct {
	gate  *backtest.Gate
	texts *texts
}

// NewMiner follows every failure of some conversations.
func NewMiner(ctx context.Context, conversations []*mining.Conversation, minSupport int) (*Miner, error) {
	gate, err := backtest.NewGate(ctx, conversations, minSupport)
	return minerOn(gate, conversations), err
}

func minerOn(gate *backtest.Gate, conversations []*mining.Conversation) *Miner {
	return &Miner{gate: gate, texts: &texts{conversations: conversations}}
}

// claim is a draft of a lesson, together with what the gate found for it.
type claim struct {
	draft *model.Lesson
	*backtest.FixTest
}

func (m *Miner) test(draft *model.Lesson) *claim { return &claim{draft, m.gate.TestFix(draft)} }

// Findings is what a cycle's failures teach.
type Findings struct {
	// Lessons has known ones too. Those with a Doubt are to be held.
	Lessons    []*model.Lesson
	NearMisses []wire.NearMiss
}

// Find returns the lessons that pass the gate, and what came close to being one.
func (m *Miner) Find(ctx context.Context) (Findings, error) {
	var claims []*claim
	for _, sightings := range m.sightingsByFix() {
		if err := throttle.Breathe(ctx); err != nil {
			return Findings{}, err
		}
		claims = append(claims, m.claimsFor(sightings)...)
	}
	claims = withoutRivals(claims)

	var findings Findings
	for _, mistake := range unexplained(m.gate.Episodes, claims) {
		if err := throttle.Breathe(ctx); err != nil {
			return Findings{}, err
		}

		if warning := m.warningOf(mistake); warning != nil {
			claims = append(claims, warning)
		}
		if miss, isNear := m.nearMiss(mistake); isNear {
			findings.NearMisses = append(findings.NearMisses, miss)
		}
	}

	for _, c := range claims {
		findings.Lessons = append(findings.Lessons, m.lesson(c))
	}
	slices.SortStableFunc(findings.NearMisses, func(a, b wire.NearMiss) int { return cmp.Compare(b.Tasks, a.Tasks) })
	return findings, nil
}

// sightingsByFix groups the sightings of each fix, oldest first. A fix that only came next, and only once, is left out.
func (m *Miner) sightingsByFix() [][]*episode.Sighting {
	var all []*episode.Sighting
	for _, e := range m.gate.Episodes {
		all = append(all, e.Sightings...)
	}

	var groups [][]*episode.Sighting
	bySubject := model.GroupBy(all, (*episode.Sighting).Subject)
	for _, subject := range model.SortedKeys(bySubject) {
		if sightings := bySubject[subject]; episode.Seen(sightings, episode.Answered) > 0 || episode.Seen(sightings, episode.Followed) > 1 {
			groups = append(groups, sightings)
		}
	}
	return groups
}

// withoutRivals keeps one fix for each mistake: the one that is served, else the best supported.
func withoutRivals(claims []*claim) []*claim {
	slices.SortStableFunc(claims, func(a, b *claim) int {
		return cmp.Or(
			cmp.Compare(a.Outcome, b.Outcome),
			cmp.Compare(b.Record.Worked, a.Record.Worked),
			cmp.Compare(episode.Seen(b.Sightings, episode.Answered), episode.Seen(a.Sightings, episode.Answered)),
			cmp.Compare(len(b.Triggers), len(a.Triggers)),
		)
	})

	explained := map[*episode.Episode]bool{}
	return model.Filter(claims, func(c *claim) bool {
		own := model.Filter(c.Sightings, func(s *episode.Sighting) bool { return !explained[s.Episode] })
		if 2*len(own) <= len(c.Sightings) {
			return false
		}

		for _, e := range c.Episodes {
			explained[e] = true
		}
		return true
	})
}

// Test puts a fix that was proposed elsewhere to the gate, for a draft's errors, task types and agents.
// It returns a lesson if the fix may be served there, and how many conversations hit the error.
func (m *Miner) Test(draft *model.Lesson) (lesson *model.Lesson, occurrences int) {
	c := m.test(draft)
	if len(c.Sightings) > 0 {
		// The draft may be spelled as the fix is run somewhere else.
		respelled := draftOf(c.Sightings, draft.When.Errors)
		respelled.AgentTypes = draft.AgentTypes
		occurrences, c = c.Record.Occasions, m.test(respelled)
	}

	if c.Outcome != backtest.Serve || len(c.Sightings) == 0 {
		return nil, max(occurrences, c.Record.Occasions)
	}
	return m.lesson(c), occurrences
}
