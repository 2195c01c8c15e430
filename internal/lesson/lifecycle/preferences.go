package lifecycle

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/preference"
	"github.com/nightlearn/nightlearn/internal/model"
)

const (
	// MaxWaiting is how many lessons with a user's words are held at once.
	MaxWaiting = 20
	// maxSaid is how many conversations a lesson quotes. It keeps the first and the latest.
	maxSaid = 20

	noRoom = "it waits for room in the inbox"
)

// Preferences changes the lessons of a ledger that rest on a user's words.
type Preferences struct{ *Ledger }

// IsOpenPreference reports whether a lesson is a preference that neither a person nor a later remark has decided on.
func IsOpenPreference(l *model.Lesson) bool {
	return l.Kind == preference.Name && l.Status != wire.Retired && !l.Approved && l.Verdict != model.ByFile
}

// Hear stores a preference, which Settle then serves or holds. If the same sentence is stored already, that gets its quotations.
func (g Preferences) Hear(found *model.Lesson) *model.Lesson {
	if known := g.byID[found.Key()]; known != nil {
		g.Restate(known, found.Said)
		return known
	}

	found.Verdict = model.ByHistory
	quote(found, nil)
	g.add(found, wire.Candidate, "found in what the user typed")
	return found
}

// Restate notes that the user has said what a lesson says, once for each conversation.
func (g Preferences) Restate(l *model.Lesson, said []wire.Quotation) {
	before := slices.Clone(l.Said)
	if quote(l, said); !slices.Equal(before, l.Said) {
		g.touch(l)
	}
}

func quote(l *model.Lesson, more []wire.Quotation) {
	// A quotation that names its run takes the place of one that was noted before the run was stored.
	all := slices.Concat(l.Said, more)
	slices.SortStableFunc(all, func(a, b wire.Quotation) int { return min(1, len(b.RunID)) - min(1, len(a.RunID)) })

	l.Said = nil
	for _, q := range all {
		if q.At = q.At.UTC(); !slices.ContainsFunc(l.Said, func(other wire.Quotation) bool { return other.TaskID == q.TaskID }) {
			l.Said = append(l.Said, q)
		}
	}

	slices.SortStableFunc(l.Said, func(a, b wire.Quotation) int { return a.At.Compare(b.At) })
	if extra := len(l.Said) - maxSaid; extra > 0 {
		l.Said = slices.Delete(l.Said, 1, 1+extra)
	}

	if l.Kind == preference.Name {
		l.SupportingExperiences = nil
		for _, q := range model.Filter(l.Said, func(q wire.Quotation) bool { return q.RunID != "" }) {
			l.SupportingExperiences = append(l.SupportingExperiences, q.RunID)
		}
	}
}

// Reverse settles between two lessons that say the opposite. The one that was said last stands, unless a person has decided on the other.
func (g Preferences) Reverse(found, known *model.Lesson) {
	switch {
	case found == known || known.Status == wire.Retired || found.Status == wire.Retired:
	case len(known.Said) > 0 && known.Said[len(known.Said)-1].At.After(found.Said[len(found.Said)-1].At):
		if IsOpenPreference(found) {
			g.retire(found, model.ByHistory, "the user has since said otherwise, in lesson "+known.ID)
		}
	case IsOpenPreference(known):
		g.retire(known, model.ByHistory, "the user has since said otherwise, in lesson "+found.ID)
	default:
		found.Doubt = "it goes against lesson " + known.ID
		g.touch(found)
	}
}

// Drop retires an open preference that a better one has taken the place of.
func (g Preferences) Drop(l *model.Lesson, reason string) { g.retire(l, model.ByHistory, reason) }

// HandOver stops serving a preference that an instruction file now has. The file's rule gets its quotations and its checks.
func (g Preferences) HandOver(l, inFile *model.Lesson) {
	g.Restate(inFile, l.Said)
	inFile.ServedAt = cmp.Or(l.ServedAt, inFile.ServedAt)
	if len(l.Checks) > 0 && !inFile.IsEnforced() {
		inFile.Checks, inFile.ChecksFrom, inFile.Enforcement, inFile.EnforcedAt = l.Checks, l.ChecksFrom, l.Enforcement, l.EnforcedAt
		g.revise(inFile, inFile.Status, "it has the checks of lesson "+l.ID)
	}

	l.Said = nil
	g.retire(l, model.ByFile, "it now stands in "+inFile.File.Path)
}

// Settle serves the open preferences that history bears out, and holds the best of the others for a person.
func (g Preferences) Settle() (served, held int) {
	var waiting []*model.Lesson
	for _, l := range model.Filter(g.Lessons, IsOpenPreference) {
		switch {
		case l.Skill != nil || l.Status.Served():
		case isBorneOut(l) && !AwaitsApproval(l) && !g.settings.Learning.Review:
			l.Verdict = ""
			g.revise(l, wire.Trial, reasonToServe(l))
			served++
		default:
			waiting = append(waiting, l)
		}
	}

	others := model.Filter(g.Lessons, func(l *model.Lesson) bool { return l.Status == wire.Held && len(l.Said) > 0 && !IsOpenPreference(l) })
	slices.SortStableFunc(waiting, ByMerit)
	for i, l := range waiting {
		switch hasRoom := len(others)+i < MaxWaiting; {
		case hasRoom && l.Status != wire.Held:
			l.Verdict = ""
			g.revise(l, wire.Held, "it waits for a person, because "+cmp.Or(l.Doubt, needForApproval(l), "it was said in only one conversation"))
			held++
		case !hasRoom && l.Status == wire.Held:
			withdraw(g.Ledger, l, noRoom)
		}
	}
	return served, held
}

// ByMerit puts the likeliest preference first.
func ByMerit(a, b *model.Lesson) int {
	return cmp.Or(cmp.Compare(b.Strength, a.Strength), len(b.Said)-len(a.Said))
}

func isBorneOut(l *model.Lesson) bool {
	isConfirmed := l.Evidence.Backtest != nil && l.Evidence.Backtest.Worked > 0
	return l.Doubt == "" && (len(l.Said) > 1 || isConfirmed)
}

func reasonToServe(l *model.Lesson) string {
	if len(l.Said) > 1 {
		return fmt.Sprintf("the user said it in %d conversations", len(l.Said))
	}
	return "the user said it when the agent had gone against it, and the agent then kept it"
}

// Remember takes a preference that an agent records as the user states it. Without a doubt, it is served and enforced at once.
func (g Preferences) Remember(found *model.Lesson) (*model.Lesson, error) {
	if len(found.Checks) > 0 {
		found.ChecksFrom, found.Enforcement = wire.ChecksFromModel, wire.Counted
	}

	l := g.Hear(found)
	switch need := needForApproval(found); {
	case l.Blocks():
		return nil, model.Errorf(model.ErrConflict, "the user has retired this rule, as lesson %s", l.ID)
	case l.Status.Served() && (found.Doubt != "" || len(l.Checks) > 0 || len(found.Checks) == 0):
	case found.Doubt != "" || need != "" || g.settings.Learning.Review:
		l.Verdict = ""
		g.revise(l, cmp.Or(servedStatus(l), wire.Held), "an agent recorded it, and it waits for a person, because "+cmp.Or(found.Doubt, need, "review mode is on"))
	default:
		l.Verdict, l.Doubt, l.Checks, l.ChecksFrom = "", "", found.Checks, found.ChecksFrom
		accept(g.Ledger, l)
		g.revise(l, wire.Trial, "an agent recorded it, in words that the user had just typed")
	}
	return l, nil
}

func servedStatus(l *model.Lesson) wire.Status {
	if l.Status.Served() {
		return l.Status
	}
	return ""
}
