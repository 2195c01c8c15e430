package serving

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/lesson/conduct"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/outline"
)

// RunStory is a run as it was recorded, as learning reads it, and with the advice that it got.
type RunStory struct {
	Experience *model.Record
	Run        *model.Run
	Result     wire.RunResult
	Advice     wire.RunAdvice
	// RecurringErrors has, by the number of a step, the id of its error if another run has had that too.
	RecurringErrors map[int]string
}

// StoryOf returns the story of a stored run.
func StoryOf(ctx context.Context, p *db.Project, id string) (RunStory, error) {
	record, err := run.Read(ctx, p, id)
	if err != nil {
		return RunStory{}, err
	}

	derived := feature.Derive(&record)
	advice, errAdvice := adviceTo(ctx, p, &record, derived)
	if errAdvice == nil && record.TaskID != "" && record.Context.ConversationID != "" {
		advice.Items, errAdvice = withOtherTurns(ctx, p, &record, advice.Items)
	}

	recurring, errRecurring := recurringErrorsIn(ctx, p, derived)
	story := RunStory{Experience: &record, Run: derived, Result: outline.Result(derived), Advice: advice, RecurringErrors: recurring}
	return story, errors.Join(errAdvice, errRecurring)
}

// withOtherTurns judges a turn's advice by its whole conversation, and adds what an earlier turn was told and this one followed or ran into.
func withOtherTurns(ctx context.Context, p *db.Project, turn *model.Record, own []wire.Told) ([]wire.Told, error) {
	// Reading a long conversation is slow, and most imported ones were never told anything.
	if recalls, err := dealtIn(ctx, p, turn.TaskID); err != nil || len(recalls)+len(own) == 0 {
		return own, err
	}

	story, err := ConversationStoryOf(ctx, p, turn.TaskID)
	isHere := func(at *wire.StepPlace) bool { return at != nil && at.RunID == turn.ID }
	for _, told := range story.Advice.Items {
		switch at := slices.IndexFunc(own, func(known wire.Told) bool { return known.PatternID == told.PatternID }); {
		case at >= 0 && (told.Moment != wire.UnknownMoment || own[at].Moment == wire.UnknownMoment):
			own[at] = told
		case at < 0 && (isHere(told.ErrorAt) || isHere(told.ActionAt)):
			own = append(own, told)
		}
	}
	return own, err
}

func recurringErrorsIn(ctx context.Context, p *db.Project, r *model.Run) (map[int]string, error) {
	byStep := map[int]string{}
	for i, step := range r.Steps {
		if signature := outline.SignatureOf(step); signature != "" {
			byStep[i+1] = model.ErrorID(signature)
		}
	}

	recurring, err := run.ErrorsOfOtherRuns(ctx, p, r.ID, model.Set(slices.Collect(maps.Values(byStep))...))
	maps.DeleteFunc(byStep, func(_ int, id string) bool { return !slices.Contains(recurring, id) })
	return byStep, err
}

// Sighting is where a run bears on a lesson.
type Sighting struct {
	Run    *model.Run
	Result wire.RunResult
	// ErrorStep had the lesson's error, and ActionStep then did what it advises. They count from 1, and are 0 for none.
	ErrorStep, ActionStep int
}

// Sightings returns a lesson's example runs, as far as they are still stored.
func Sightings(ctx context.Context, p *db.Project, lessonID string) ([]Sighting, error) {
	l, err := lesson.Load(ctx, p, lessonID)
	if err != nil {
		return nil, err
	}

	runs, err := run.ByID(ctx, p, l.SupportingExperiences)
	sightings := make([]Sighting, len(runs))
	for i, run := range runs {
		sightings[i] = sightingOf(run, l)
	}
	return sightings, err
}

func sightingOf(run *model.Run, l *model.Lesson) Sighting {
	errorStep, actionStep := conduct.Example(run, l)
	return Sighting{Run: run, Result: outline.Result(run), ErrorStep: errorStep, ActionStep: actionStep}
}

// Locate says where a run bears on a lesson.
func Locate(ctx context.Context, p *db.Project, run *model.Run, lessonID string) (wire.Pattern, Sighting, error) {
	l, err := lesson.Load(ctx, p, lessonID)
	if err != nil {
		return wire.Pattern{}, Sighting{}, err
	}
	return l.Public(), sightingOf(run, l), nil
}
