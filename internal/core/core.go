// Package core wires together the features that Nightlearn cannot do without: runs, lessons, rules, cycles, projects and the monitor.
// The optional features build on it, and add themselves to its hooks. It imports none of them.
package core

import (
	"context"
	"errors"
	"log/slog"
	"runtime/debug"
	"slices"

	"github.com/nightlearn/nightlearn/internal/cost"
	"github.com/nightlearn/nightlearn/internal/history"

	"github.com/nightlearn/nightlearn/internal/reader"

	"github.com/nightlearn/nightlearn/internal/rules"

	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/embedding"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/lesson/memory"
	"github.com/nightlearn/nightlearn/internal/lesson/serving"
	"github.com/nightlearn/nightlearn/internal/monitor"
	"github.com/nightlearn/nightlearn/internal/project"
	"github.com/nightlearn/nightlearn/internal/project/access"
	"github.com/nightlearn/nightlearn/internal/project/table"
	"github.com/nightlearn/nightlearn/internal/run"
	"github.com/nightlearn/nightlearn/internal/run/intake"
	"github.com/nightlearn/nightlearn/internal/sys/throttle"
)

// Core holds a process's services.
type Core struct {
	Settings *config.Config
	Pool     *db.Pool
	Embedder *embedding.Cached
	// NeedsPermits is set where other accounts can use Temporal. See access.Permit.
	NeedsPermits bool

	Projects *project.Service
	Intake   *intake.Service
	Runs     *run.Service
	Lessons  *lesson.Service
	Rules    *rules.Service
	Reader   *reader.Service
	Costs    *cost.Service
	History  *history.Service
	Notes    *memory.Service
	Advice   *serving.Service
	Cycles   *cycle.Service
	Phases   *cycle.Worker
	Monitor  *monitor.Service

	spellings *run.Spellings
}

// New wires the services. Capture and recall never call the workflows, so they work while Temporal is down.
func New(settings *config.Config, pool *db.Pool, embedder embedding.Embedder, workflows cycle.Workflows) *Core {
	c := &Core{Settings: settings, Pool: pool, Embedder: embedding.WithCache(embedder), spellings: run.NewSpellings()}

	c.Runs = run.NewService(c.Embedder)
	c.Lessons = &lesson.Service{Settings: settings, Spellings: c.spellings}
	c.Notes = &memory.Service{Lessons: c.Lessons, Embedder: c.Embedder}
	c.Cycles = &cycle.Service{Settings: settings, Pool: pool, Embedder: embedder, Workflows: workflows}
	c.Projects = &project.Service{Pool: pool, Cycles: c.Cycles, Lessons: c.Lessons, PurgeCaches: c.purgeCaches}
	c.Intake = &intake.Service{Settings: settings, Projects: c.Projects, Spellings: c.spellings}
	c.Phases = &cycle.Worker{Settings: settings, Pool: pool, Embedder: embedder, Lessons: c.Lessons, Tables: &c.Projects.Tables}
	c.Monitor = &monitor.Service{Settings: settings, Pool: pool, Cycles: c.Cycles}
	c.Advice = serving.NewService(settings, c.Embedder, c.spellings)
	c.Advice.WakeNaps = c.Cycles.WakeNaps

	c.Rules = rules.NewService(settings, pool, c.Lessons, c.Monitor)
	c.Reader = &reader.Service{Settings: settings, Pool: pool, Lessons: c.Lessons}
	c.Costs = &cost.Service{Settings: settings}
	c.History = &history.Service{Runs: c.Runs}
	c.Phases.OnDerive = append(c.Phases.OnDerive, rules.Keep, reader.Keep, cost.Keep, history.Keep)
	c.Phases.AfterConsolidating = append(c.Phases.AfterConsolidating, c.Rules.Derive, c.Reader.Read, cost.Advise)
	c.Monitor.OnReport = append(c.Monitor.OnReport, c.Rules.AddToReport, c.Reader.AddToReport)

	c.AddTables(table.Set{table.Projects}, run.Tables, cycle.Tables, lesson.Tables, serving.Tables, rules.Tables, reader.Tables,
		cost.Tables, history.Tables, memory.Tables, monitor.Tables)
	return c
}

// AddTables makes export, forget, merge, reset and the sweep cover a feature's tables.
func (c *Core) AddTables(sets ...table.Set) {
	for _, t := range slices.Concat(sets...) {
		if !c.Projects.Tables.Has(t.Name) {
			c.Projects.Tables = append(c.Projects.Tables, t)
		}
	}
}

// RequirePermit returns an error if work that runs commands needs a permit here, and has none.
func (c *Core) RequirePermit(ctx context.Context, permit access.Permit) error {
	if !c.NeedsPermits {
		return nil
	}

	isGranted, err := access.IsGranted(ctx, c.Pool, permit)
	if err == nil && !isGranted {
		return access.ErrNotPermitted
	}
	return err
}

// HoldHazards holds, in every project, the served lessons that are dangerous and that no person has approved.
func (c *Core) HoldHazards(ctx context.Context) error {
	projects, problems := cycle.Projects(ctx, c.Pool)
	for _, listed := range projects {
		problems = errors.Join(problems, c.Lessons.HoldHazards(ctx, c.Pool.Project(listed.Name)))
	}
	return problems
}

func (c *Core) purgeCaches() {
	c.Embedder.Purge()
	c.Runs.Purge()
	c.Advice.Purge()
	c.Rules.Purge()
	c.spellings.Purge()
}

// Rest gives memory back while nothing is asked of the process, until the context ends.
func (c *Core) Rest(ctx context.Context) {
	idle := c.Settings.Idle.UnloadAfter
	for idle > 0 && throttle.Sleep(ctx, idle/4) == nil {
		if err := c.Embedder.Rest(idle); err != nil {
			slog.Warn("could not unload the model", "error", err)
		}

		if c.Advice.IdleFor() > idle {
			c.purgeCaches()
			debug.FreeOSMemory()
		}
	}
}
