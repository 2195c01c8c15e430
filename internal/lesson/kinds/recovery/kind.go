package recovery

import (
	"context"
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/backtest"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/kind"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
)

// Kind is a call that is known to fail, and perhaps another that gets past its error.
type Kind struct{ kind.Usual }

// Name is stored in each lesson of this kind.
var Name = model.DefineKind("recovery", model.Traits{AnswersError: true, AdvisesCommand: true})

// Find adds the mistakes that recur, with their fixes.
func (Kind) Find(ctx context.Context, search *kind.Search) error {
	findings, err := minerOn(search.Gate, search.Conversations()).Find(ctx)
	if err != nil {
		return err
	}

	// An error that a person or a language model has given a fix needs no warning, and is no near miss.
	written := append(search.Written(), model.Filter(search.Known, func(l *model.Lesson) bool { return l.Source == wire.FromDream && l.Live() })...)
	hasWrittenFix := func(signature string) bool {
		return slices.ContainsFunc(written, func(l *model.Lesson) bool { return feature.Mentions(feature.Forms(signature), l.When.Errors) })
	}
	lessons := slices.DeleteFunc(findings.Lessons, func(l *model.Lesson) bool { return len(l.Actions) == 0 && hasWrittenFix(l.When.Errors[0]) })
	nearMisses := slices.DeleteFunc(findings.NearMisses, func(miss wire.NearMiss) bool { return hasWrittenFix(miss.Error) })

	search.Found = append(search.Found, lessons...)
	search.NearMisses = append(search.NearMisses, nearMisses...)
	return nil
}

// Backtest tries the fix on every stored failure with its error.
func (Kind) Backtest(l *model.Lesson, gate *backtest.Gate) backtest.Verdict {
	return gate.TestFix(l).Verdict
}

// ReasonToWithdraw leaves a fix that a person or a trial has confirmed.
func (Kind) ReasonToWithdraw(l *model.Lesson, search *kind.Search) string {
	if search.HasReread(l) && !l.Approved && l.Status != wire.Proven {
		return "more runs no longer support it"
	}
	return ""
}

// WarnsOfAvoided is false for a learned recovery, whose triggers are all that is known to fail.
func (Kind) WarnsOfAvoided(l *model.Lesson) bool { return l.Subject == "" }

// Concerns is true of a run that came to the mistake.
func (Kind) Concerns(l *model.Lesson, run *model.Run) bool { return feature.MetMistake(run, l) }

// Metric is the steps that the error costs.
func (Kind) Metric() model.Metric { return wire.StepsLost }

// Measures puts steps first. They can be counted from the error on, while tokens are known only for the whole run.
func (k Kind) Measures(l *model.Lesson) []model.Metric {
	return append([]model.Metric{wire.Steps}, k.Usual.Measures(l)...)
}
