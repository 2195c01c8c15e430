package lifecycle

import (
	"context"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/learn/mining"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/throttle"
)

const (
	// keepZ is the evidence that a lesson needs to stay, which is less than it needed to be found.
	keepZ = 2.58
	// keepLevel is the same for a recovery.
	keepLevel = 0.05
	// contraryZ withdraws a lesson even when fewer runs are at hand than it was learned from.
	contraryZ = -2
)

// Propose enters a finding as a candidate, or as fresh evidence for the lesson that it repeats.
// It returns the stored lesson, or nil if the finding is too weak or was ruled out before.
func (g *Ledger) Propose(found *model.Lesson, reason string) *model.Lesson {
	if found.Prior < g.settings.Learning.MinConfidence || slices.ContainsFunc(g.Lessons, func(l *model.Lesson) bool { return l.Forbids(found) }) {
		return nil
	}
	l := g.byID[found.Key()]
	if i := slices.IndexFunc(g.Lessons, func(other *model.Lesson) bool {
		imported := l == nil && other.Source == client.FromImport && other.Status == client.Candidate && other.SameAdvice(found) && other.Covers(found)
		return imported || other.Verdict != model.ByMerge && sameRecovery(other, found)
	}); i >= 0 {
		l = g.Lessons[i]
	}
	switch {
	case l == nil:
		g.add(found, client.Candidate, reason)
		return found
	case l.Status == client.Retired:
		return nil
	case l.Verdict == model.ByHistory:
		l.Verdict = ""
		g.absorb(l, found)
		g.revise(l, client.Candidate, "the runs now support it")
	case found.Evidence.History.Tasks >= historyTasks(l):
		g.absorb(l, found)
	}
	return l
}

// sameRecovery sees through what changes as evidence grows: more errors, more task types, a fix spelled longer or shorter.
func sameRecovery(a, b *model.Lesson) bool {
	if a.Kind != model.Recovery || b.Kind != model.Recovery || a.Origin != nil || len(a.Actions) != 1 || !a.Meets(b) {
		return false
	}
	x, y := a.Actions[0]+" ", b.Actions[0]+" "
	return strings.HasPrefix(x, y) || strings.HasPrefix(y, x)
}

func historyTasks(l *model.Lesson) int {
	if l.Evidence.History == nil {
		return 0
	}
	return l.Evidence.History.Tasks
}

// absorb gives a lesson the evidence of a finding. Its advice and scope follow too, until a trial or a person has judged them.
func (g *Ledger) absorb(l, found *model.Lesson) {
	if l.Source == client.FromPerson {
		l.Evidence.History = found.Evidence.History
		g.touch(l)
		return
	}
	before := *l
	switch {
	case l.Evidence.Trial == nil && !l.Approved:
		l.Actions, l.Avoid, l.AgentTypes, l.TaskTypes, l.When = found.Actions, found.Avoid, found.AgentTypes, found.TaskTypes, found.When
	case slices.Equal(l.Actions, found.Actions) && slices.Equal(l.TaskTypes, found.TaskTypes):
		l.When.Errors = append(slices.Clone(l.When.Errors), model.Without(found.When.Errors, l.When.Errors...)...)
	default:
		return
	}
	l.Description, l.Effectiveness, l.SupportingExperiences = found.Description, found.Effectiveness, found.SupportingExperiences
	l.Evidence.Metric, l.Evidence.History = found.Evidence.Metric, found.Evidence.History
	l.Strength, l.Prior, l.Learners = found.Strength, found.Prior, found.Learners
	switch {
	case l.Key() == before.Key() && l.When.Forewarn == before.When.Forewarn:
		g.touch(l)
	case l.Status.Served() && Hazard(l) != "":
		g.admit(l)
	default:
		g.revise(l, l.Status, "more runs changed its conditions or wording")
	}
}

// Retest holds what history proposed against the runs at hand, and withdraws what they no longer support.
// A lesson whose trial has begun is the trial's to judge.
func (g *Ledger) Retest(ctx context.Context, history mining.History) error {
	for _, l := range g.Lessons {
		if err := throttle.Breathe(ctx); err != nil {
			return err
		}
		if !l.Live() || l.Evidence.History == nil || l.Source == client.FromPerson {
			continue
		}
		// Fewer runs than before, as after a sweep, are no reason to forget what more of them showed.
		asMany := func(tasks int) bool { return 5*tasks >= 4*historyTasks(l) }
		failed := false
		if l.Kind == model.Recovery {
			found, tasks := history.TestFix(l, keepLevel)
			failed = found == nil && asMany(tasks)
		} else {
			c := history.Test(l)
			failed = c.Z() < contraryZ || c.Z() < keepZ && asMany(c.Tasks)
			if c.Z() >= keepZ && asMany(c.Tasks) {
				history.Support(l, c)
				g.touch(l)
			}
		}
		if failed && l.Trial.Odds == 0 && !l.Approved {
			l.Verdict = model.ByHistory
			g.revise(l, client.Candidate, "more runs no longer support it")
		}
	}
	return nil
}
