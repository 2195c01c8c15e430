package lifecycle

import (
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/backtest"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/kind"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/mining"
)

// Renew enters what a search found, and then puts every learned lesson to the gate as it is stored.
// It returns how many it withdrew.
func (g *Ledger) Renew(search *kind.Search) (withdrawn int) {
	findingOf := map[*model.Lesson]*model.Lesson{}
	for _, found := range search.Found {
		findingOf[g.Propose(found, "found in the runs")] = found
	}

	for _, l := range g.Lessons {
		if l.Source == wire.FromPerson {
			anticipate(g, l, search.Gate)
		}
		if !isLearned(l) {
			continue
		}

		if reason := putToGate(g, l, search, findingOf[l] != nil); reason != "" {
			withdraw(g, l, reason)
			withdrawn++

			// The same mistake may have been found with better advice.
			if found := findingOf[l]; found != nil && found != l {
				g.Propose(found, "found in the runs")
			}
		}
	}
	return withdrawn
}

// isLearned reports whether a lesson came from this project's runs, and is served or may come to be.
func isLearned(l *model.Lesson) bool {
	isOwn := l.Source == wire.FromExperience || l.Source == wire.FromDream
	return isOwn && len(l.Checks) == 0 && (l.Live() || l.Verdict == model.ByCheckout)
}

// putToGate gives a lesson the gate's verdict, and returns the reason to withdraw it, if there is one.
func putToGate(g *Ledger, l *model.Lesson, search *kind.Search, isFoundAgain bool) (reason string) {
	verdict := kinds.Of(l).Backtest(l, search.Gate)

	// A lesson that passed once is not judged again on what a sweep has left of its runs.
	mayBeJudged := verdict.Record != nil && (l.Evidence.Backtest == nil || search.HasReread(l))
	if mayBeJudged {
		takeVerdict(g, l, verdict)
	}

	switch {
	case l.Pinned:
		return ""
	case verdict.Outcome == backtest.Over, verdict.Outcome == backtest.Reject && mayBeJudged && !isVouchedFor(l):
		return "its backtest failed: " + verdict.Reason
	case !isFoundAgain && l.Source == wire.FromExperience:
		return kinds.Of(l).ReasonToWithdraw(l, search)
	default:
		return ""
	}
}

// isVouchedFor reports whether a person or a trial has confirmed a lesson, which weighs more than history does.
func isVouchedFor(l *model.Lesson) bool { return l.Approved || l.Status == wire.Proven }

// takeVerdict stores a verdict's figures and stops. It holds a lesson that has come into doubt, and frees one that no longer is.
func takeVerdict(g *Ledger, l *model.Lesson, verdict backtest.Verdict) {
	before := *l
	verdict.WriteInto(l)
	if isVouchedFor(l) {
		l.Doubt = ""
	}

	switch {
	case verdict.Outcome == backtest.Hold && l.Doubt != "" && (l.Status.Served() || l.Status == wire.Held && l.Doubt != before.Doubt):
		g.revise(l, wire.Held, reasonToHold(l))
	case verdict.Outcome == backtest.Serve && l.Status == wire.Held && before.Doubt != "":
		g.revise(l, wire.Candidate, "more runs bear it out")
	case !reflect.DeepEqual(*l, before):
		g.touch(l)
	}
}

func reasonToHold(l *model.Lesson) string {
	return "it waits for more runs or for a person, because " + l.Doubt
}

// anticipate has a fix that a person wrote told before the calls that are known to hit its error.
func anticipate(g *Ledger, l *model.Lesson, gate *backtest.Gate) {
	if !l.Traits().AnswersError || !l.Live() {
		return
	}

	triggers := gate.StopsFor(l)
	if !slices.EqualFunc(triggers, l.When.Triggers, func(a, b model.Trigger) bool { return a.String() == b.String() }) {
		l.When.Triggers = triggers
		g.touch(l)
	}
}

// FollowCheckouts withdraws each learned lesson that relies on something which all the given checkouts lack, and brings
// back those whose script or file has returned. With no checkout at hand, it changes nothing.
func (g *Ledger) FollowCheckouts(checkouts []fs.FS) (withdrawn int, err error) {
	for _, l := range g.Lessons {
		if len(checkouts) == 0 || !isLearned(l) || l.Pinned {
			continue
		}

		switch gone, errGone := goneFromAll(l, checkouts); {
		case errGone != nil:
			err = errors.Join(err, fmt.Errorf("lesson %s: %w", l.ID, errGone))
		case gone != "" && l.Live():
			l.Verdict = model.ByCheckout
			g.revise(l, wire.Candidate, mining.Code(gone)+" is no longer in the checkout")
			withdrawn++
		case gone == "" && !l.Live():
			l.Verdict = ""
			g.revise(l, wire.Candidate, "what it relies on is back in the checkout")
		}
	}
	return withdrawn, err
}

func goneFromAll(l *model.Lesson, checkouts []fs.FS) (gone string, err error) {
	for _, checkout := range checkouts {
		if gone, err = backtest.Gone(l, checkout); gone == "" {
			break
		}
	}
	return gone, err
}
