package rehearsal

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/lesson/lifecycle"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/access"
	"github.com/nightlearn/nightlearn/internal/runner/headless"
	"github.com/nightlearn/nightlearn/internal/sys/scratch"
)

const (
	maxScenarios = 500
	// maxProblemBytes keeps the errors of all scenarios within one of Temporal's payloads.
	maxProblemBytes = 500
)

// Subject names the lesson that a sandbox validates.
type Subject struct {
	Project   string `json:"project"`
	PatternID string `json:"patternId"`
}

// SandboxPlan lists what to run, how long one may take, and how many run at a time.
type SandboxPlan struct {
	Names  []string      `json:"names"`
	Limit  time.Duration `json:"limit"`
	AtOnce int           `json:"atOnce,omitempty"`
}

// ListScenarios reads the worker's own settings: a command never comes from a request.
func (wk *Worker) ListScenarios() (SandboxPlan, error) {
	settings := wk.Settings.Sandbox
	names, err := wk.sandboxScenarios()
	return SandboxPlan{Names: names, Limit: 2*time.Duration(settings.Repeats)*settings.Timeout + time.Minute, AtOnce: settings.AtOnce}, err
}

func (wk *Worker) sandboxScenarios() (names []string, err error) {
	settings := wk.Settings.Sandbox
	if len(settings.Command) == 0 {
		return nil, model.Errorf(model.ErrInvalid, "the worker's settings have no sandbox.command")
	}
	entries, err := os.ReadDir(settings.Scenarios)
	if err != nil {
		return nil, model.Errorf(model.ErrInvalid, "sandbox.scenarios: %w", err)
	}

	for _, entry := range entries {
		if entry.IsDir() && entry.Name()[0] != '.' {
			names = append(names, entry.Name())
		}
	}

	if len(names) == 0 || len(names) > maxScenarios {
		return nil, model.Errorf(model.ErrInvalid, "sandbox.scenarios: %s has %d folders, and needs 1 to %d", settings.Scenarios, len(names), maxScenarios)
	}
	return names, nil
}

// safeLesson refuses dangerous advice that no person has approved. A copy keeps runs apart, but does not confine them.
func safeLesson(ctx context.Context, project *db.Project, id string) (*model.Lesson, error) {
	lesson, err := lesson.Load(ctx, project, id)
	if err != nil {
		return nil, err
	}
	if hazard := lifecycle.Hazard(lesson); hazard != "" && !lesson.Approved {
		return nil, model.Errorf(model.ErrConflict, "lesson %s advises %s; approve it first", lesson.ID, hazard)
	}
	return lesson, nil
}

// CompareScenario counts a scenario's passes with a lesson and without it. It stops at the first pair that is an error.
func (wk *Worker) CompareScenario(ctx context.Context, subject Subject, name string) (tally wire.SandboxScenario, err error) {
	if err := wk.RequirePermit(ctx, access.ValidationPermit(subject.Project, subject.PatternID)); err != nil {
		return tally, err
	}

	lesson, err := safeLesson(ctx, wk.Pool.Project(subject.Project), subject.PatternID)
	if err != nil {
		return tally, err
	}
	script := Script{Advice: ofLesson(lesson)}

	tally.Name = name
	for repeat := range wk.Settings.Sandbox.Repeats {
		// The arms take turns at going first, so that neither always has the warm caches.
		withFirst := repeat%2 == 0

		attempts := map[bool]wire.Attempt{}
		for _, with := range []bool{withFirst, !withFirst} {
			text, patterns := Arm{With: with}.advice(script)
			result, _, err := wk.runHarness(ctx, name, text, patterns, nil)
			if err != nil {
				return tally, err
			}
			attempts[with] = wire.Attempt{Passed: passes(result), TimedOut: result.WasCutOff(), Error: result.Problem}
		}

		if problem := pairError(attempts[true], attempts[false]); problem != "" {
			return wire.SandboxScenario{Name: name, Error: model.Shorten(capture.Clean(problem), maxProblemBytes)}, nil
		}

		tally.Runs++
		if attempts[true].Passed {
			tally.With++
		}
		if attempts[false].Passed {
			tally.Without++
		}
	}

	return tally, nil
}

// harness is the operator's sandbox command, which runs an agent and judges it. The runner's wrapper and token limit are not for it.
func (wk *Worker) harness() headless.Agent {
	settings := wk.Settings
	return headless.Agent{Type: cmp.Or(settings.Runner.Agent, "sandbox"), Argv: settings.Sandbox.Command, Timeout: settings.Sandbox.Timeout, Price: settings.Runner.Price}
}

func passes(result headless.Result) bool {
	return result.Ending == headless.Finished && result.ExitCode == 0
}

// runHarness runs the sandbox command in a fresh copy of a scenario's folder, and also returns where that was.
func (wk *Worker) runHarness(ctx context.Context, name, advice string, patterns []wire.Pattern, progress func(int64)) (result headless.Result, dir string, err error) {
	folder, err := scratch.New(ctx, wk.Settings.Runner.Dir)
	if err != nil {
		return result, "", err
	}
	defer func() { err = errors.Join(err, folder.Close()) }()

	if err := os.CopyFS(folder.Work, os.DirFS(filepath.Join(wk.Settings.Sandbox.Scenarios, filepath.Base(name)))); err != nil {
		return result, "", err
	}

	file := filepath.Join(folder.Temp, "patterns.json")
	encoded, err := json.Marshal(patterns)
	if err := errors.Join(err, os.WriteFile(file, encoded, 0o600)); err != nil {
		return result, "", err
	}

	result, err = wk.harness().Run(ctx, headless.Job{
		Folder: folder, Prompt: advice, Progress: progress, Variables: []string{"NIGHTLEARN_SCENARIO=" + name, "NIGHTLEARN_PATTERNS=" + file},
	})
	return result, folder.Work, err
}

// RecordSandbox adds the scenarios' differences to the lesson's evidence, in place of any earlier sandbox result.
func (wk *Worker) RecordSandbox(ctx context.Context, subject Subject, differences []float64) (err error) {
	permit := access.ValidationPermit(subject.Project, subject.PatternID)
	if err := wk.RequirePermit(ctx, permit); err != nil {
		return err
	}

	err = wk.Lessons.Edit(ctx, wk.Pool.Project(subject.Project), func(e lesson.Editing) error {
		l, err := e.Find(subject.PatternID)
		if err == nil {
			e.CountSandbox(l, differences)
		}
		return err
	})
	if err != nil {
		return err
	}
	return access.Grant(ctx, wk.Pool, permit, 0)
}
