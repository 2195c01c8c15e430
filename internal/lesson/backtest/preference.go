package backtest

import (
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/mining"
)

// replacementReach is how many steps after the call that a user objected to are searched for the one that replaced it.
const replacementReach = 24

// TestPreference judges a lesson that rests on a user's words. Words alone are easily misread, so it is served only if what
// followed confirms it: the call that it rules out was replaced by one that worked, and was not made again.
func (g *Gate) TestPreference(l *model.Lesson) Verdict {
	said, confirmed := map[string]bool{}, map[string]bool{}
	for _, quotation := range l.Said {
		if c := g.byRun[quotation.RunID]; c != nil {
			said[c.Unit] = true
			if isConfirmedIn(c, quotation.RunID, l) {
				confirmed[c.Unit] = true
			}
		}
	}

	v := Verdict{Record: &wire.TrackRecord{Occasions: len(said), Worked: len(confirmed)}}
	switch {
	case len(said) == 0:
		v.decide(Reject, "no stored run has it as the user's own standing rule")
	case len(confirmed) == 0:
		v.decide(Hold, "nothing that followed confirms it as a standing rule")
	}
	return v
}

func isConfirmedIn(c *mining.Conversation, runID string, l *model.Lesson) bool {
	if len(l.Avoid) == 0 {
		return false
	}

	// This is the last time that the agent made the call, or tried to.
	var objected *model.Call
	last := -1
	for at, step := range c.Steps {
		if i := slices.IndexFunc(step.Calls, func(call model.Call) bool { return feature.Does(&call, l.Avoid[0]) }); i >= 0 {
			objected, last = &step.Calls[i], at
		}
	}

	place := func(id string) int {
		return slices.IndexFunc(c.Runs, func(run *mining.Row) bool { return run.ID == id })
	}
	if objected == nil || place(c.Steps[last].Run.ID) > place(runID) {
		return false
	}

	return slices.ContainsFunc(c.Steps[last+1:min(len(c.Steps), last+1+replacementReach)], func(step mining.PlacedStep) bool {
		return slices.ContainsFunc(step.Calls, func(call model.Call) bool { return call.Result == model.CallWorked && replaces(&call, objected, l) })
	})
}

// replaces reports whether a call is the one that a lesson asks for or, if it asks for none, the objected one less what was wrong with it.
func replaces(call, objected *model.Call, l *model.Lesson) bool {
	if len(l.Actions) > 0 {
		return feature.Does(call, l.Actions[0])
	}
	return call.Head == objected.Head && strings.HasPrefix(l.Avoid[0], objected.Head+" ")
}
