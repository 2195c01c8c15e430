package practice

import (
	"context"
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/backtest"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/correction"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/kind"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/recovery"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/mining"
)

// Kind is the command that does an everyday job in a repository.
type Kind struct{ kind.Usual }

// Name is stored in each lesson of this kind.
var Name = model.DefineKind("practice", model.Traits{AdvisesCommand: true, IsRoutine: true})

// Find adds a practice for each job that has one.
func (Kind) Find(_ context.Context, search *kind.Search) error {
	objections := model.Filter(search.Found, func(l *model.Lesson) bool { return l.Kind == recovery.Name || l.Kind == correction.Name })

	practices, nearMisses := Find(search.Conversations(), Options{
		MinSupport: search.MinSupport,
		Against:    append(objections, search.Written()...),
		Served:     model.Filter(search.Known, func(l *model.Lesson) bool { return l.Status.Served() }),
	})

	search.Found = append(search.Found, practices...)
	search.NearMisses = append(search.NearMisses, nearMisses...)
	return nil
}

// Backtest checks that the command ran as it is spelled, and still runs.
func (Kind) Backtest(l *model.Lesson, gate *backtest.Gate) backtest.Verdict {
	return gate.TestPractice(l)
}

// ReasonToWithdraw follows the habit.
func (Kind) ReasonToWithdraw(l *model.Lesson, search *kind.Search) string {
	for _, found := range search.Found {
		isForSameJob := len(l.When.Jobs) > 0 && slices.Equal(found.When.Jobs, l.When.Jobs)
		if found.Kind == Name && isForSameJob && slices.Equal(found.TaskTypes, l.TaskTypes) {
			return "the habit is now " + mining.Code(found.Actions[0])
		}
	}

	if search.HasReread(l) && !l.Approved {
		return "it is no longer how this is done"
	}
	return ""
}

// FitsTask lets a practice wait for a task that names its job, or its command.
func (Kind) FitsTask(l *model.Lesson, task kind.Task) bool {
	return !task.HasText && len(l.When.Jobs) > 0
}

// Concerns is true of a run that did the practice's job, in whatever way.
func (Kind) Concerns(l *model.Lesson, run *model.Run) bool {
	doesJob := func(call model.Call) bool {
		return slices.Contains(l.When.Jobs, call.Job) || feature.Does(&call, l.Actions[0])
	}
	return slices.ContainsFunc(run.Steps, func(step model.Step) bool { return slices.ContainsFunc(step.Calls, doesJob) })
}

// Metric is the steps that a task takes.
func (Kind) Metric() model.Metric { return wire.Steps }

// Type is a practice.
func (Kind) Type(*model.Lesson) wire.PatternType { return wire.Practice }
