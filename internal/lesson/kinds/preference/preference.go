// Package preference is the kind of lesson that package reader makes of what a user asked for.
package preference

import (
	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/kind"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
)

// Kind is a standing preference in one sentence, with the user's own words behind it.
type Kind struct{ kind.Usual }

// Name is stored in each lesson of this kind.
var Name = model.DefineKind("preference", model.Traits{IsWish: true, IsQuoted: true})

// prior is the confidence in advice that its user asked for.
const prior = 0.85

// New returns a preference that has no quotation yet. It is told again before a task that speaks of the same job.
func New(sentence string) *model.Lesson {
	l := &model.Lesson{Kind: Name, Prior: prior}
	l.Description, l.Type, l.Source = sentence, wire.Rule, wire.FromExperience
	l.Evidence.Metric = wire.Corrections
	l.When.Jobs = feature.JobsAskedFor(sentence)
	return l
}

// FitsTask lets a preference that the briefing had no room for come with a task.
func (Kind) FitsTask(_ *model.Lesson, task kind.Task) bool { return !task.HasText || task.AsksForWork }

// Metric is how often the user has to correct the agent.
func (Kind) Metric() model.Metric { return wire.Corrections }

// Type is a rule.
func (Kind) Type(*model.Lesson) wire.PatternType { return wire.Rule }
