package rule

import (
	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/kind"
	"github.com/nightlearn/nightlearn/internal/model"
)

// Kind is free text that a person or a language model wrote. No search finds it, and only a trial can judge it.
type Kind struct{ kind.Usual }

// Name is stored in each lesson of this kind.
var Name = model.DefineKind("rule", model.Traits{IsWritten: true, IsQuoted: true})

// Metric is tokens, which every transcript has.
func (Kind) Metric() model.Metric { return wire.Tokens }

// Type is a rule.
func (Kind) Type(*model.Lesson) wire.PatternType { return wire.Rule }
