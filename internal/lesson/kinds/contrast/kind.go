// Package contrast learns from outcomes: under which conditions do runs with an action end better than like runs without it?
package contrast

import (
	"context"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/kind"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/mining"
)

// Kind is an action to take or to avoid, which goes with better outcomes.
type Kind struct{ kind.Usual }

// Name is stored in each lesson of this kind.
var Name = model.DefineKind("contrast", model.Traits{ComparesOutcomes: true})

// Find adds the contrasts that no known lesson explains. Known ones are retested apart from the search.
func (Kind) Find(ctx context.Context, search *kind.Search) error {
	options := Options{MinSupport: search.MinSupport, Level: search.Level, Topics: search.Topics, Known: search.Known}
	lessons, tests, err := Find(ctx, search.History, options)

	search.Found = append(search.Found, lessons...)
	search.Tests += tests
	return err
}

// Measures begins with what the lesson claims to improve.
func (Kind) Measures(l *model.Lesson) []model.Metric {
	return []model.Metric{l.Evidence.Metric, wire.Success, wire.Corrections}
}

// Type goes by what the lesson improves, and by whether it says what to do.
func (Kind) Type(l *model.Lesson) wire.PatternType {
	switch {
	case mining.IsLogarithmic(l.Evidence.Metric):
		return wire.EfficiencyOptimization
	case l.Kind == Name && len(l.Actions) > 0:
		return wire.SuccessStrategy
	default:
		return wire.FailureAvoidance
	}
}

// Warning is an early error that foretells failure. It is a contrast between runs without the error and runs with it.
type Warning struct{ Kind }

// WarningName is stored in each warning.
var WarningName = model.DefineKind("warning", model.Traits{ComparesOutcomes: true, ForetellsFailure: true})

// Find finds nothing, since only dreams propose warnings.
func (Warning) Find(context.Context, *kind.Search) error { return nil }
