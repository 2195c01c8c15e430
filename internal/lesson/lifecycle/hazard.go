package lifecycle

import (
	"slices"

	"github.com/nightlearn/nightlearn/internal/lesson/check"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/redact"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
)

// The kinds of hazard. Each completes the sentence "it advises …".
const (
	destroys      = "a destructive command"
	skipsCheck    = "switching off a check"
	widensAccess  = "wider permissions"
	runsDownload  = "a command that may download and run code"
	sendsData     = "sending data out"
	changesShared = "a change to shared infrastructure"
	givesOrders   = "with text from a tool that gives orders"
	showsSecret   = "with a secret in its text"
)

// Hazard names what makes a lesson's advice dangerous to follow blindly, or returns "". What a lesson forbids is no hazard.
// It errs on the side of asking, since a held lesson costs a person one look.
func Hazard(l *model.Lesson) string {
	for _, action := range l.Actions {
		if hazard := HazardOfCommand(feature.Filled(action)); hazard != "" {
			return hazard
		}
	}

	// A requirement sends an agent to run a command.
	for _, c := range l.Checks {
		if c.Require == nil {
			continue
		}
		if command, _ := check.Literal(c.Require.Command); HazardOfCommand(command) != "" {
			return HazardOfCommand(command)
		}
	}

	// A learned description only repeats the actions, and names what failed.
	isWritten := l.Source == wire.FromPerson || l.Source == wire.FromImport || l.Traits().IsWritten || l.IsFreeText()
	if isWritten {
		// A stranger's file could list a command as one to avoid, and advise it in the description.
		forbidden := l.Avoid
		if l.Shared != nil {
			forbidden = nil
		}

		if hazard := hazardOfProse(l.Description, forbidden); hazard != "" {
			return hazard
		}
	}

	hasSecret := slices.ContainsFunc(append(l.Mentions(), l.Description), func(text string) bool { return redact.Text(text) != text })
	if hasSecret {
		return showsSecret
	}
	return hazardOfQuotes(l)
}

// AwaitsApproval reports whether a lesson must not be served yet, whatever its status says: it is dangerous, or it is a stranger's word.
func AwaitsApproval(l *model.Lesson) bool { return !l.Approved && needForApproval(l) != "" }

// needForApproval says why only a person may let a lesson be served, or returns "".
func needForApproval(l *model.Lesson) string {
	if hazard := Hazard(l); hazard != "" {
		return "it needs approval, because it advises " + hazard
	}
	if l.Shared != nil {
		return "it needs approval, because anyone may have written the repository's lessons file"
	}
	return ""
}

// WithoutHazards returns the lessons that need no approval. A stored status may predate the rule that holds a lesson.
func WithoutHazards(lessons []*model.Lesson) []*model.Lesson {
	return model.Filter(lessons, func(l *model.Lesson) bool { return !AwaitsApproval(l) })
}

// HoldHazards holds the served lessons that need an approval and have none.
func (g *Ledger) HoldHazards() {
	for _, l := range model.Filter(g.Served(), AwaitsApproval) {
		g.revise(l, wire.Held, needForApproval(l))
	}
}

// firstHazard returns the first hazard that judge finds among the items.
func firstHazard[T any](items []T, judge func(T) string) (hazard string) {
	for i := 0; i < len(items) && hazard == ""; i++ {
		hazard = judge(items[i])
	}
	return hazard
}
