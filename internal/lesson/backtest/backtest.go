// Package backtest is the gate that a learned lesson must pass before it is served.
//
// The kinds of lesson only propose. The gate looks at nothing but a lesson as it would be stored, and asks what would have
// happened in the stored runs had it been told: was its error there, did its command work, would a stop have been right?
package backtest

import (
	"fmt"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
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
