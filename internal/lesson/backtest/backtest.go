// Package backtest is the gate that a learned lesson must pass before it is served.
//
// The kinds of lesson only propose. The gate looks at nothing but a lesson as it would be stored, and asks what would have
// happened in the stored runs had it been told: was its error there, did its command work, would a stop have been right?
package backtest

import (
	"fmt"
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/mining"
)

// Outcome is what the gate decides.
type Outcome int

// The outcomes.
const (
	// Serve lets a lesson go on trial.
	Serve Outcome = iota
	// Hold is for a lesson that may well be right. It waits for more runs, or for a person.
	Hold
	// Reject is for a lesson that history does not bear out.
	Reject
	// Over is for a lesson that was right, until the thing that it is about changed.
	Over
)

// Verdict is the gate's word on one lesson.
type Verdict struct {
	Outcome Outcome
	// Reason completes the sentence "It is not served, because …".
	Reason string
	// Record is nil for a kind of lesson that the gate does not judge.
	Record *wire.TrackRecord
	// Triggers describe the calls that the lesson may stop.
	Triggers []model.Trigger
}

// Passes reports whether a lesson is worth keeping, to be served or to be held.
func (v *Verdict) Passes() bool { return v.Outcome <= Hold }

// WriteInto gives a lesson the figures, the stops and the doubt of a verdict.
func (v *Verdict) WriteInto(l *model.Lesson) {
	if v.Record != nil {
		l.Evidence.Backtest = v.Record
		l.When.Triggers = v.Triggers
		l.Doubt = v.Reason
	}
}

func (v *Verdict) decide(outcome Outcome, format string, arguments ...any) {
	v.Outcome = outcome
	v.Reason = fmt.Sprintf(format, arguments...)
}

// latestTries is how many of a command's latest calls show whether it still runs.
const latestTries = 10

// TestPractice judges a lesson that names the command for a job.
func (g *Gate) TestPractice(l *model.Lesson) Verdict {
	v := Verdict{Record: &wire.TrackRecord{}}

	action := l.Actions[0]
	calls := feature.CallsOf(action)
	if len(calls) == 0 {
		v.decide(Reject, "%s is no command", mining.Code(action))
		return v
	}

	command := &calls[len(calls)-1]
	tries := model.Filter(g.usesOf(l, feature.HeadMark(command.Head)), func(u *use) bool {
		return feature.Does(u.Call, action) && u.step().FolderOf(u.Call) == feature.FolderFrom(command)
	})
	worked := model.Filter(tries, func(u *use) bool { return u.Result == model.CallWorked })
	v.Record.Occasions, v.Record.Worked = len(unitsOf(tries)), len(unitsOf(worked))

	latest := tries[max(0, len(tries)-latestTries):]
	switch {
	case !slices.ContainsFunc(worked, func(u *use) bool { return feature.IsSpelled(u.Call, action) }):
		v.decide(Reject, "%s is not a command that was seen to work", mining.Code(action))
	case len(l.When.Jobs) > 0 && command.Job != l.When.Jobs[0]:
		v.decide(Reject, "%s does not do that job", mining.Code(action))
	case feature.ActsOutside(command):
		v.decide(Reject, "its command acts outside this machine")
	case v.Record.Worked < g.MinSupport:
		v.decide(Reject, "it has worked in only %s", model.Count(v.Record.Worked, worked[0].conversation.Noun()))
	case 2*len(model.Filter(latest, (*use).ran)) < len(latest):
		v.decide(Reject, "most of its latest calls failed")
	}
	return v
}
