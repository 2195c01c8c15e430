package correction

import (
	"context"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/backtest"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/kind"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
)

// Kind is a standing preference that the user stated against a step.
type Kind struct{ kind.Usual }

// Name is stored in each lesson of this kind.
var Name = model.DefineKind("correction", model.Traits{IsWish: true, IsQuoted: true})

// Find adds the preferences that still stand.
func (Kind) Find(_ context.Context, search *kind.Search) error {
	search.Found = append(search.Found, Find(search.Conversations())...)
	return nil
}

// Backtest serves only a preference that what followed confirms.
func (Kind) Backtest(l *model.Lesson, gate *backtest.Gate) backtest.Verdict {
	return gate.TestPreference(l)
}

// ReasonToWithdraw lets a later remark replace an earlier one.
func (Kind) ReasonToWithdraw(l *model.Lesson, search *kind.Search) string {
	if search.HasReread(l) && !l.Approved {
		return "the user has since said otherwise"
	}
	return ""
}

// FitsTask lets a preference against a command wait for that command.
func (Kind) FitsTask(l *model.Lesson, task kind.Task) bool {
	return !task.HasText || len(l.Avoid) == 0 && task.AsksForWork
}

// Concerns is true of a run that came to the mistake.
func (Kind) Concerns(l *model.Lesson, run *model.Run) bool { return feature.MetMistake(run, l) }

// Metric is how often the user has to correct the agent.
func (Kind) Metric() model.Metric { return wire.Corrections }

// Type is a rule.
func (Kind) Type(*model.Lesson) wire.PatternType { return wire.Rule }
