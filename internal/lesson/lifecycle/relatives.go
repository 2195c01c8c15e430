package lifecycle

import (
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
)

// Merge retires each served lesson that a broader one, at least as well proven, makes redundant.
func (g *Ledger) Merge() (merged int) {
	served := g.Served()
	advice := func(l *model.Lesson) string { return strings.Join(l.Mentions(), "\x00") }
	alike := model.GroupBy(served, advice)
	pairs := model.Filter(served, isPair)

	for _, narrow := range served {
		others := slices.Concat(alike[advice(narrow)], pairs)
		i := slices.IndexFunc(others, func(broad *model.Lesson) bool {
			return broad != narrow && broad.Status.Served() && (broad.SameAdvice(narrow) || isHalfOf(narrow, broad)) && broad.Covers(narrow) &&
				(broad.Status == wire.Proven || narrow.Status == wire.Trial)
		})

		if i >= 0 && !narrow.Pinned && narrow.File == nil {
			merge(g, narrow, others[i].ID)
			merged++
		}
	}

	return merged
}

// isPair reports whether a lesson is a dream's finding that two actions help only together.
func isPair(l *model.Lesson) bool {
	return l.Traits().RatesActions() && l.Source == wire.FromDream && len(l.Actions) == 2
}

// isHalfOf reports whether a learned contrast advises one action of a pair. That action looked good only because some runs took the other too.
func isHalfOf(half, pair *model.Lesson) bool {
	return isPair(pair) && half.Traits().RatesActions() && half.Source != wire.FromPerson && half.Evidence.Metric == pair.Evidence.Metric &&
		len(half.Actions) == 1 && len(half.Avoid) == 0 && slices.Contains(pair.Actions, half.Actions[0])
}

func merge(g *Ledger, narrow *model.Lesson, broadID string) {
	narrow.MergedInto = broadID
	g.retire(narrow, model.ByMerge, "merged into "+broadID)
}

// standIn returns the lesson that is served in a merged one's place, through any further merges, or nil if that is gone.
func standIn(g *Ledger, l *model.Lesson) *model.Lesson {
	for range g.Lessons {
		if l == nil || l.Verdict != model.ByMerge {
			break
		}
		l = g.byID[l.MergedInto]
	}
	return l
}

// Consequences lists, by id, what a retirement does to other lessons.
type Consequences struct {
	// Retired are unproven copies that go with it, Kept are copies that stand by themselves, and Back had been merged into it.
	Retired, Kept, Back []string
}

func (c Consequences) String() string {
	var text string
	say := func(what string, ids []string) {
		if len(ids) > 0 {
			text += "; " + what + ": " + strings.Join(ids, ", ")
		}
	}

	say("copies retired with it", c.Retired)
	say("copies that stay, being proven or pinned", c.Kept)
	say("merged lessons that are served again", c.Back)
	return text
}

// consequencesOf says what retiring a lesson would do to the others.
func consequencesOf(g *Ledger, gone *model.Lesson) Consequences {
	var c Consequences
	for _, l := range g.Lessons {
		switch {
		case l.Verdict == model.ByMerge && l != gone && standIn(g, l) == gone:
			c.Back = append(c.Back, l.ID)
		case !l.Live() || originOf(g, l) != gone:
		case l.Status == wire.Proven || l.Pinned:
			c.Kept = append(c.Kept, l.ID)
		default:
			c.Retired = append(c.Retired, l.ID)
		}
	}

	return c
}

// originOf returns the lesson that a copy was made from, within this project.
func originOf(g *Ledger, l *model.Lesson) *model.Lesson {
	if l.Origin == nil || l.IsFromOtherProject() {
		return nil
	}
	return g.byID[l.Origin.PatternID]
}

// FollowWithdrawals retires the unproven copies of lessons that are no longer served, and brings back those that were merged into them.
func (g *Ledger) FollowWithdrawals() {
	for _, l := range g.Lessons {
		if l.Verdict != model.ByMerge {
			continue
		}

		broad := standIn(g, l)
		if broad != nil && broad.Live() {
			continue
		}

		l.Verdict, l.MergedInto = "", ""
		status, reason := g.entry(l, "the lesson that it was merged into was withdrawn")
		if broad != nil {
			l.Undo = &model.Undo{Of: broad.ID, Status: wire.Retired, Verdict: model.ByMerge}
		}
		g.revise(l, status, reason)
	}

	for _, l := range g.Lessons {
		origin := originOf(g, l)
		if origin == nil || origin.Live() || origin.Verdict == model.ByMerge || !l.Live() || l.Status == wire.Proven || l.Pinned {
			continue
		}

		undo := &model.Undo{Of: origin.ID, Status: l.Status}
		g.retire(l, model.ByHistory, "its origin, "+origin.ID+", was withdrawn")
		l.Undo = undo
	}
}

// undoConsequences gives back their earlier state to the lessons that only followed a retirement, and names them.
// One that a trial or a person has judged since stays as it is.
func undoConsequences(g *Ledger, restored *model.Lesson) (ids []string) {
	for _, l := range g.Lessons {
		undo := l.Undo
		if undo == nil || undo.Of != restored.ID {
			continue
		}

		l.Undo = nil
		switch {
		case undo.Verdict != model.ByMerge:
			l.Verdict = ""
			g.revise(l, undo.Status, "its origin, "+restored.ID+", was restored")
		case l.Status == wire.Proven || l.Pinned:
			continue
		default:
			merge(g, l, restored.ID)
		}
		ids = append(ids, l.ID)
	}
	return ids
}
