package activities

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/nightlearn/nightlearn/internal/learn/lifecycle"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/store"
	"github.com/nightlearn/nightlearn/internal/sys/subprocess"
)

const maxScenarios = 500

// Subject names the pattern that a sandbox validates.
type Subject struct {
	Project   string `json:"project"`
	PatternID string `json:"patternId"`
}

// Scenarios lists what to run, and how long one may take.
type Scenarios struct {
	Names []string      `json:"names"`
	Limit time.Duration `json:"limit"`
}

// ListScenarios reads the worker's own settings: a command never comes from a request.
func (a *Activities) ListScenarios(ctx context.Context) (Scenarios, error) {
	settings := a.Settings.Sandbox
	list := Scenarios{Limit: 2*time.Duration(settings.Repeats)*settings.Timeout + time.Minute}
	if len(settings.Command) == 0 {
		return list, classify(ctx, model.Errorf(model.ErrInvalid, "the worker's settings have no sandbox.command"))
	}
	entries, err := os.ReadDir(settings.Scenarios)
	if err != nil {
		return list, classify(ctx, model.Errorf(model.ErrInvalid, "sandbox.scenarios: %w", err))
	}
	for _, entry := range entries {
		if entry.IsDir() && entry.Name()[0] != '.' {
			list.Names = append(list.Names, entry.Name())
		}
	}
	if n := len(list.Names); n == 0 || n > maxScenarios {
		err = model.Errorf(model.ErrInvalid, "sandbox.scenarios: %s has %d folders, and needs 1 to %d", settings.Scenarios, n, maxScenarios)
	}
	return list, classify(ctx, err)
}

// RunScenario returns a scenario's pass rate with the pattern, less that without it.
func (a *Activities) RunScenario(ctx context.Context, subject Subject, name string) (difference float64, err error) {
	defer heartbeat(ctx)()
	defer func() { err = classify(ctx, err) }()
	lesson, err := a.Store.Project(subject.Project).Lesson(ctx, subject.PatternID)
	if err != nil {
		return 0, err
	}
	// A scratch folder does not contain a command; it only keeps runs apart.
	if hazard := lifecycle.Hazard(lesson); hazard != "" && !lesson.Approved {
		return 0, model.Errorf(model.ErrConflict, "pattern %s advises %s; approve it first", lesson.ID, hazard)
	}
	repeats := a.Settings.Sandbox.Repeats
	for i := range 2 * repeats {
		// With, without, without, with: neither arm always has the warm caches.
		patterns, sign := []model.Pattern{lesson.Public()}, 1.0
		if (i+1)/2%2 == 1 {
			patterns, sign = []model.Pattern{}, -1
		}
		passed, err := a.tryScenario(ctx, filepath.Base(name), patterns)
		if err != nil {
			return 0, err
		} else if passed {
			difference += sign / float64(repeats)
		}
	}
	return difference, nil
}

func (a *Activities) tryScenario(ctx context.Context, name string, patterns []model.Pattern) (passed bool, err error) {
	scratch, err := os.MkdirTemp("", "nightlearn-sandbox-")
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	settings, work, file := a.Settings.Sandbox, filepath.Join(scratch, "work"), filepath.Join(scratch, "patterns.json")
	advice, err := json.Marshal(patterns)
	if err := errors.Join(err, os.WriteFile(file, advice, 0o600), os.CopyFS(work, os.DirFS(filepath.Join(settings.Scenarios, name)))); err != nil {
		return false, err
	}
	result, err := subprocess.Command{
		Argv: settings.Command, Dir: work, Timeout: settings.Timeout, Env: []string{"NIGHTLEARN_SCENARIO=" + name, "NIGHTLEARN_PATTERNS=" + file},
	}.Run(ctx)
	return result.OK(), err
}

// RecordSandbox adds the scenarios' differences to the pattern's evidence, in place of any earlier sandbox result.
func (a *Activities) RecordSandbox(ctx context.Context, subject Subject, differences []float64) error {
	return classify(ctx, a.Store.Project(subject.Project).Locked(ctx, func(tx *store.Project, _ *store.Progress) error {
		ledger, err := a.openLedger(ctx, tx)
		if err != nil {
			return err
		}
		lesson, err := ledger.Find(subject.PatternID)
		if err != nil {
			return err
		}
		ledger.CountSandbox(lesson, differences)
		return tx.SaveLessons(ctx, ledger.Changed(), ledger.Versions)
	}))
}
