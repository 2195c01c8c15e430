// Package conduct reads from a run's steps where it met a lesson's error, and whether it did as the lesson says.
package conduct

import (
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
)

// Locate returns the first step that failed with a lesson's error, and the first after it that did what the lesson advises.
// Steps count from 1, and 0 stands for none.
func Locate(run *model.Run, l *model.Lesson) (errorStep, actionStep int) {
	errorStep = 1 + slices.IndexFunc(run.Steps, func(step model.Step) bool { return feature.FailsWith(step, l.When.Errors) })

	advised := func(step model.Step) bool {
		return slices.ContainsFunc(l.Actions, func(action string) bool { return feature.Runs(step, action) })
	}
	if at := slices.IndexFunc(run.Steps[errorStep:], advised); at >= 0 {
		actionStep = errorStep + at + 1
	}
	return errorStep, actionStep
}

// Followed reports whether a run did all that a lesson advises and nothing that it avoids.
// It is nil for free text, and if the run had no occasion to.
func Followed(run *model.Run, l *model.Lesson, moment wire.Moment) *bool {
	if len(l.Mentions()) == 0 {
		return nil
	}

	// Advice that answers an error cannot have prevented it, so only what came after counts.
	judged := run
	if errorStep, _ := Locate(run, l); errorStep > 0 && moment != wire.Beforehand {
		judged = &model.Run{Steps: run.Steps[errorStep:], Actions: model.Without(run.Actions, run.Opening...)}
	}

	followed := feature.Followed(judged, l)
	if !followed && !kinds.Of(l).Concerns(l, run) {
		return nil
	}
	return &followed
}
