// Package kind says what a kind of lesson defines. Each kind has a package beside this one, and package kinds lists them.
package kind

import (
	"context"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/backtest"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/mining"
)

// Kind is how one kind of lesson is found, matched, measured and worded. A kind embeds Usual, and defines what differs.
type Kind interface {
	// Find proposes all that the runs seem to teach to a search, with descriptions, whether it is known already or not.
	Find(ctx context.Context, search *Search) error
	// Backtest puts a learned lesson to the gate, whether it has just been found or was stored long ago.
	Backtest(l *model.Lesson, gate *backtest.Gate) backtest.Verdict
	// ReasonToWithdraw is asked about a learned lesson that a search did not find again. It returns "" if the lesson stays.
	ReasonToWithdraw(l *model.Lesson, search *Search) string

	// FitsTask reports whether a lesson is worth telling before a task whose words do not call for it.
	FitsTask(l *model.Lesson, task Task) bool
	// WarnsOfAvoided reports whether any call of what a lesson avoids is reason to tell it.
	WarnsOfAvoided(l *model.Lesson) bool
	// Concerns reports whether a run had occasion to follow a lesson.
	Concerns(l *model.Lesson, run *model.Run) bool

	// Metric is what a lesson claims to improve, if no evidence says otherwise.
	Metric() model.Metric
	// Measures lists what a lesson's trial may be judged on, the best first.
	Measures(l *model.Lesson) []model.Metric

	// Type is the name of a lesson's kind in the API.
	Type(l *model.Lesson) wire.PatternType
}

// Task is what is known of a task before it begins.
type Task struct {
	// HasText is false if the caller gave only a task type or attributes.
	HasText bool
	// AsksForWork is false for a question or a greeting.
	AsksForWork bool
}

// Usual is what holds for a kind that does not say otherwise.
type Usual struct{}

// Find finds nothing, as for a kind that people write.
func (Usual) Find(context.Context, *Search) error { return nil }

// Backtest passes a lesson whose own test is a comparison of outcomes, or a trial.
func (Usual) Backtest(*model.Lesson, *backtest.Gate) backtest.Verdict { return backtest.Verdict{} }

// ReasonToWithdraw lets a lesson stay.
func (Usual) ReasonToWithdraw(*model.Lesson, *Search) string { return "" }

// FitsTask holds back a lesson that answers an error, unless the error is so common that it is worth a warning.
func (Usual) FitsTask(l *model.Lesson, task Task) bool {
	if len(l.When.Errors) == 0 {
		return true
	}

	// A caller that names the task type has said what kind of work this is.
	return l.When.Forewarn && (!task.HasText || len(l.TaskTypes) > 0 || task.AsksForWork)
}

// WarnsOfAvoided is false for a lesson that waits for an error, which has not happened yet.
func (Usual) WarnsOfAvoided(l *model.Lesson) bool { return len(l.When.Errors) == 0 }

// Concerns is true of every run.
func (Usual) Concerns(*model.Lesson, *model.Run) bool { return true }

// Metric is success.
func (Usual) Metric() model.Metric { return wire.Success }

// Measures puts tokens first, since transcripts have them and they vary less than success does.
func (Usual) Measures(*model.Lesson) []model.Metric {
	return []model.Metric{wire.Tokens, wire.Success, wire.Steps, wire.Cost, wire.Duration, wire.FailedSteps, wire.Corrections}
}

// Type is that of a lesson which keeps an agent from a failure.
func (Usual) Type(*model.Lesson) wire.PatternType { return wire.FailureAvoidance }

// Search is one look through a project's runs for lessons. The kinds take turns, and each sees what the earlier ones found.
type Search struct {
	History mining.History
	Topics  []model.Topic
	// Known is every stored lesson, whatever its status.
	Known []*model.Lesson
	// MinSupport is the least number of tasks behind a lesson.
	MinSupport int
	// Level is the false discovery rate that this look may spend.
	Level float64

	Found      []*model.Lesson
	NearMisses []wire.NearMiss
	// Tests counts the statistical tests that were made.
	Tests int
	// Gate is set before the first kind has its turn.
	Gate *backtest.Gate

	conversations []*mining.Conversation
	runIDs        map[string]bool
}

// Conversations returns the runs, joined by the contexts that they shared.
func (s *Search) Conversations() []*mining.Conversation {
	if s.conversations == nil {
		s.conversations = s.History.Conversations()
	}
	return s.conversations
}

// Written returns the live lessons that people wrote.
func (s *Search) Written() []*model.Lesson {
	return model.Filter(s.Known, func(l *model.Lesson) bool { return l.Source == wire.FromPerson && l.Live() })
}

// HasReread reports whether most of the runs that taught a lesson were searched. If they were swept, not finding it again means nothing.
func (s *Search) HasReread(l *model.Lesson) bool {
	if s.runIDs == nil {
		s.runIDs = map[string]bool{}
		for _, row := range s.History {
			s.runIDs[row.ID] = true
		}
	}

	atHand := model.Filter(l.SupportingExperiences, func(id string) bool { return s.runIDs[id] })
	return 2*len(atHand) > len(l.SupportingExperiences)
}
