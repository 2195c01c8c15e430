package service

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/lesson/conduct"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run"
	"github.com/nightlearn/nightlearn/internal/run/feature"
)

const (
	// A list outlines this many of the latest runs that no cycle has, and reads at most this many stored bytes for that at a time.
	freshRuns, freshBytes = 200, 1 << 20

	cachedOutlines = 4096
)

type outlineKey struct{ project, run string }

// Runs lists the runs that pass a filter, the latest first.
func (p *Project) Runs(ctx context.Context, w Window, filter wire.RunFilter) (wire.RunList, error) {
	if err := checkRunFilter(filter); err != nil {
		return wire.RunList{}, err
	}

	fresh, unlisted, err := p.freshOutlines(ctx)
	if err != nil {
		return wire.RunList{}, err
	}

	page, err := run.ListOutlines(ctx, p.db, w, filter, fresh)
	return wire.RunList{Items: page.Items, Next: page.Next, Unlisted: unlisted}, err
}

func checkRunFilter(f wire.RunFilter) error {
	switch {
	case !slices.Contains([]wire.RunResult{"", wire.RunSucceeded, wire.RunFailed, wire.RunUnknown}, f.Outcome):
		return model.Errorf(model.ErrInvalid, "outcome: must be succeeded, failed or unknown")
	case !slices.Contains([]string{"", "errors", "corrections"}, f.With):
		return model.Errorf(model.ErrInvalid, "with: must be errors or corrections")
	default:
		return checkSearch(f.Search)
	}
}

// freshOutlines outlines the latest runs that wait for a cycle, so that a person finds what an agent has just done. It counts the others.
func (p *Project) freshOutlines(ctx context.Context) (fresh []model.Outline, others int, err error) {
	latest, total, err := run.UnoutlinedRuns(ctx, p.db, feature.Version, freshRuns)
	if err != nil {
		return nil, 0, err
	}

	keys := map[string]outlineKey{}
	bytes := 0
	for _, run := range latest {
		key := outlineKey{p.db.Name, run.Key}
		if outline, isCached := p.outlines.Get(key); isCached {
			fresh = append(fresh, outline)
		} else if bytes < freshBytes {
			keys[run.ID] = key
			bytes += run.Size
		}
	}

	bodies, err := run.Bodies(ctx, p.db, model.SortedKeys(keys))
	if err != nil {
		return nil, 0, err
	}

	for _, stored := range bodies {
		// A record that cannot be read stays among the others, until a cycle sets it aside and says why.
		if experience, err := capture.Read(stored.Body); err == nil {
			experience.ID = stored.ID
			outline := conduct.Outlines(feature.Derive(&experience))[0]
			p.outlines.Add(keys[stored.ID], outline)
			fresh = append(fresh, outline)
		}
	}

	return fresh, total - len(fresh), nil
}

// RunKinds returns the agent types and the task types that runs have had.
func (p *Project) RunKinds(ctx context.Context) (agentTypes, taskTypes []string, err error) {
	return run.Kinds(ctx, p.db)
}

// RunStory is a run as it was recorded, as learning reads it, and with the advice that it got.
type RunStory struct {
	Experience *model.Experience
	Run        *model.Run
	Result     wire.RunResult
	Advice     wire.RunAdvice
	// RecurringErrors has, by the number of a step, the id of its error if another run has had that too.
	RecurringErrors map[int]string
}

// RunStory returns a stored run's.
func (p *Project) RunStory(ctx context.Context, id string) (RunStory, error) {
	experience, err := p.readExperience(ctx, id)
	if err != nil {
		return RunStory{}, err
	}

	run := feature.Derive(&experience)
	advice, errAdvice := p.adviceTo(ctx, &experience, run)
	recurring, errRecurring := p.recurringErrorsIn(ctx, run)

	story := RunStory{Experience: &experience, Run: run, Result: conduct.Result(run), Advice: advice, RecurringErrors: recurring}
	return story, errors.Join(errAdvice, errRecurring)
}

func (p *Project) recurringErrorsIn(ctx context.Context, r *model.Run) (map[int]string, error) {
	byStep := map[int]string{}
	for i, step := range r.Steps {
		if signature := conduct.SignatureOf(step); signature != "" {
			byStep[i+1] = model.ErrorID(signature)
		}
	}

	recurring, err := run.ErrorsOfOtherRuns(ctx, p.db, r.ID, model.Set(slices.Collect(maps.Values(byStep))...))
	maps.DeleteFunc(byStep, func(_ int, id string) bool { return !slices.Contains(recurring, id) })
	return byStep, err
}

// Sighting is where a run bears on a pattern.
type Sighting struct {
	Run    *model.Run
	Result wire.RunResult
	// ErrorStep had the pattern's error, and ActionStep then did what it advises. They count from 1, and are 0 for none.
	ErrorStep, ActionStep int
}

// Sightings returns a pattern's example runs, as far as they are still stored.
func (p *Project) Sightings(ctx context.Context, patternID string) ([]Sighting, error) {
	l, err := lesson.Load(ctx, p.db, patternID)
	if err != nil {
		return nil, err
	}

	runs, err := run.ByID(ctx, p.db, l.SupportingExperiences)
	sightings := make([]Sighting, len(runs))
	for i, run := range runs {
		sightings[i] = sightingOf(run, l)
	}
	return sightings, err
}

func sightingOf(run *model.Run, l *model.Lesson) Sighting {
	errorStep, actionStep := conduct.Locate(run, l)
	return Sighting{Run: run, Result: conduct.Result(run), ErrorStep: errorStep, ActionStep: actionStep}
}

// Locate says where a run bears on a pattern.
func (p *Project) Locate(ctx context.Context, run *model.Run, patternID string) (model.Pattern, Sighting, error) {
	l, err := lesson.Load(ctx, p.db, patternID)
	if err != nil {
		return model.Pattern{}, Sighting{}, err
	}
	return l.Public(), sightingOf(run, l), nil
}

// RecurringErrors lists the errors that came up in several tasks, the dearest first.
func (p *Project) RecurringErrors(ctx context.Context, w Window, filter wire.ErrorFilter) (wire.Page[wire.RecurringError], error) {
	return p.monitor.RecurringErrors(ctx, p.db, w, filter)
}

// RecurringError returns one of them.
func (p *Project) RecurringError(ctx context.Context, id string) (wire.RecurringError, error) {
	return p.monitor.RecurringError(ctx, p.db, id)
}

// FirstSteps returns, by run id, the step in which each of some runs first hit an error.
func (p *Project) FirstSteps(ctx context.Context, errorID string, runIDs []string) (map[string]int, error) {
	return run.FirstSteps(ctx, p.db, errorID, runIDs)
}
