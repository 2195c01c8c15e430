// Package conduct reads from a run's steps where it met a lesson's error, and whether it did as the lesson says.
package conduct

import (
	"slices"

	"github.com/nightlearn/nightlearn/internal/lesson/episode"
	"github.com/nightlearn/nightlearn/internal/run/mining"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
)

// Locate returns the first step that failed with a lesson's error, and the first after it that did what the lesson advises and no longer had that error.
// Steps count from 1, and 0 stands for none.
func Locate(run *model.Run, l *model.Lesson) (errorStep, actionStep int) {
	errorStep = firstError(run, l)

	advised := func(step model.Step) bool {
		return !feature.FailsWith(step, l.When.Errors) && slices.ContainsFunc(l.Actions, func(action string) bool { return feature.Runs(step, action) })
	}
	if at := slices.IndexFunc(run.Steps[errorStep:], advised); at >= 0 {
		actionStep = errorStep + at + 1
	}
	return errorStep, actionStep
}

func firstError(run *model.Run, l *model.Lesson) int {
	return 1 + slices.IndexFunc(run.Steps, func(step model.Step) bool { return feature.FailsWith(step, l.When.Errors) })
}

// Example is Locate for a run that a lesson was learned from. It finds the very steps that the gate counted, which may spell the fix in another way.
func Example(run *model.Run, l *model.Lesson) (errorStep, actionStep int) {
	if len(l.When.Errors) == 0 || l.Source == wire.FromPerson {
		return Locate(run, l)
	}

	for _, c := range mining.NewHistory([]*model.Run{run}).Conversations() {
		for _, e := range episode.Of(c) {
			if at := slices.IndexFunc(e.Sightings, func(s *episode.Sighting) bool { return s.IsFixOf(l) }); at >= 0 && feature.FailsWith(*e.Step().Step, l.When.Errors) {
				return e.At + 1, e.Sightings[at].At + 1
			}
		}
	}
	return Locate(run, l)
}

// Followed reports whether a run did all that a lesson advises and nothing that it avoids.
// It is nil for free text, and if the run had no occasion to.
func Followed(run *model.Run, l *model.Lesson, moment wire.Moment) *bool {
	if len(l.Mentions()) == 0 {
		return nil
	}

	// Advice that answers an error cannot have prevented it, so only what came after counts.
	judged := run
	if errorStep := firstError(run, l); errorStep > 0 && moment != wire.Beforehand {
		judged = &model.Run{Steps: run.Steps[errorStep:], Actions: model.Without(run.Actions, run.Opening...)}
	}

	followed := feature.Followed(judged, l)
	if !followed && !kinds.Of(l).Concerns(l, run) {
		return nil
	}
	return &followed
}
