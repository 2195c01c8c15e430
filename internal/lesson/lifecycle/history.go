package lifecycle

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/contrast"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/mining"
	"github.com/nightlearn/nightlearn/internal/sys/throttle"
)

const (
	// keepZ is the evidence that a contrast needs to stay, which is less than it needed to be found.
	keepZ = 2.58
	// contraryZ withdraws a lesson even when fewer runs are at hand than it was learned from.
	contraryZ = -2
)

// Propose enters a finding as a candidate, or as fresh evidence for the lesson that it repeats.
// It returns the stored lesson, or nil if the finding is too weak or was ruled out before.
func (g *Ledger) Propose(found *model.Lesson, reason string) *model.Lesson {
	isForbidden := slices.ContainsFunc(g.Lessons, func(l *model.Lesson) bool { return l.Forbids(found) })
	if found.Prior < g.settings.Learning.MinConfidence || isForbidden {
		return nil
	}

	switch l := storedAs(g, found); {
	case l == nil:
		g.add(found, wire.Candidate, reason)
		return found
	case l.Status == wire.Retired:
		return nil
	case l.Verdict == model.ByHistory:
		l.Verdict = ""
		absorb(g, l, found)
		g.revise(l, wire.Candidate, "the runs now support it")
		return l
	default:
		isUngated := l.Evidence.Backtest == nil && found.Evidence.Backtest != nil
		if l.Subject != found.Subject || isUngated || asManyTasks(historyTasks(found), l) {
			absorb(g, l, found)
		}
		return l
	}
}

// storedAs returns the lesson that a finding repeats, or nil.
func storedAs(g *Ledger, found *model.Lesson) *model.Lesson {
	byKey := g.byID[found.Key()]
	for _, l := range g.Lessons {
		imported := byKey == nil && l.Source == wire.FromImport && l.Status == wire.Candidate && l.SameAdvice(found) && l.Covers(found)

		// A withdrawn lesson cannot take on other advice once its own has been tried or approved.
		isSuperseded := l.Verdict == model.ByHistory && l.Status == wire.Candidate && isSettled(l) && !slices.Equal(l.Actions, found.Actions)
		if imported || l.Verdict != model.ByMerge && !isSuperseded && sameFinding(l, found) {
			return l
		}
	}
	return byKey
}

// sameFinding sees through what changes as evidence grows: more errors, more task types, a fix spelled longer or shorter.
func sameFinding(l, found *model.Lesson) bool {
	if l.Kind != found.Kind || found.Subject == "" || l.Origin != nil && !l.IsFromOtherProject() {
		return false
	}
	if l.Subject != "" {
		return l.Subject == found.Subject && (len(l.TaskTypes) == 0 || len(found.TaskTypes) == 0 || model.Overlap(l.TaskTypes, found.TaskTypes))
	}

	// A recovery with no subject is matched by its command, as when a person wrote it.
	if !l.Traits().AnswersError || len(l.Actions) != 1 || len(found.Actions) != 1 || !l.Meets(found) {
		return false
	}
	x := l.Actions[0] + " "
	y := found.Actions[0] + " "
	return strings.HasPrefix(x, y) || strings.HasPrefix(y, x)
}

func historyTasks(l *model.Lesson) int {
	if l.Evidence.History == nil {
		return 0
	}
	return l.Evidence.History.Tasks
}

// asManyTasks reports whether about as many tasks are at hand as a lesson was learned from.
// Fewer, as after a sweep, are no reason to forget what more of them showed.
func asManyTasks(tasks int, l *model.Lesson) bool { return 5*tasks >= 4*historyTasks(l) }

// isSettled reports whether a trial or a person has judged a lesson's advice as it stands.
func isSettled(l *model.Lesson) bool { return l.Evidence.Trial != nil || l.Approved }

// absorb gives a lesson the evidence of a finding. Its advice and scope follow too, until a trial or a person has judged them.
func absorb(g *Ledger, l, found *model.Lesson) {
	if l.Source == wire.FromPerson {
		l.Evidence.History = cmp.Or(found.Evidence.History, l.Evidence.History)
		g.touch(l)
		return
	}

	before := *l
	switch {
	case !isSettled(l):
		l.Actions = found.Actions
		l.Avoid = found.Avoid
		l.AgentTypes = found.AgentTypes
		l.TaskTypes = found.TaskTypes
		l.When = found.When
	case slices.Equal(l.Actions, found.Actions) && slices.Equal(l.TaskTypes, found.TaskTypes):
		l.When = found.When
	default:
		return
	}

	// A lesson from another repository that this one's runs bear out is this one's own.
	if l.IsFromOtherProject() {
		l.Origin = nil
		l.Source = found.Source
	}

	// So is one from the repository's file.
	if l.Shared != nil {
		l.Shared = nil
		l.Source = found.Source
	}

	l.Subject = found.Subject
	l.Description = found.Description
	l.Evidence.Metric = found.Evidence.Metric
	l.Evidence.History = found.Evidence.History
	l.Evidence.Backtest = found.Evidence.Backtest
	l.Said = found.Said
	l.Effectiveness = found.Effectiveness
	l.Strength = found.Strength
	l.Prior = found.Prior
	l.SupportingExperiences = found.SupportingExperiences
	l.Learners = found.Learners
	l.Folders = found.Folders

	switch {
	case before.Shared != nil && l.Status == wire.Held:
		g.revise(l, wire.Candidate, "this project's own runs found it, so it no longer rests on the repository's file")
	case l.Key() == before.Key() && l.When.Forewarn == before.When.Forewarn:
		g.touch(l)
	case l.Status.Served() && Hazard(l) != "":
		g.admit(l)
	default:
		g.revise(l, l.Status, "more runs changed its conditions or wording")
	}
}

// Retest holds the contrasts that history proposed against the runs at hand, and withdraws what they no longer support.
// A lesson whose trial has begun is the trial's to judge.
func (g *Ledger) Retest(ctx context.Context, history mining.History) error {
	for _, l := range g.Lessons {
		if err := throttle.Breathe(ctx); err != nil {
			return err
		}

		isComparison := l.Traits().ComparesOutcomes
		if !isComparison || !l.Live() || l.Evidence.History == nil || l.Source == wire.FromPerson {
			continue
		}

		c := contrast.Test(history, l)
		switch {
		case l.Approved && c.Z() < keepZ, l.Pinned:
		case l.Status != wire.Proven && contrast.IsSymptom(history, l):
			withdraw(g, l, "it marks big tasks, and does not cause their cost")
		case c.Z() >= keepZ && asManyTasks(c.Tasks, l):
			contrast.Support(history, l, c)
			g.touch(l)
		case l.Trial.Odds == 0 && (c.Z() < contraryZ || c.Z() < keepZ && asManyTasks(c.Tasks, l)):
			withdraw(g, l, "more runs no longer support it")
		}
	}
	return nil
}

// withdraw stops serving a lesson until history supports it again.
func withdraw(g *Ledger, l *model.Lesson, reason string) {
	l.Verdict = model.ByHistory
	g.revise(l, wire.Candidate, reason)
}
