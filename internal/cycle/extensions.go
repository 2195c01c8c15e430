package cycle

import (
	"context"
	"math/rand/v2"

	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/lesson/lifecycle"
	"github.com/nightlearn/nightlearn/internal/model"
)

// Extensions are the places where other features join in a cycle. They add themselves when the process starts.
type Extensions struct {
	// OnDigest runs in N1, in the transaction that takes some runs in.
	OnDigest []func(ctx context.Context, tx *db.Project, runs []*model.Run) error
	// BeforeReplay runs in N2, and may mark which runs are surprising. It gets Runs.
	BeforeReplay []Extension
	// AfterReplay runs in N2. It gets Runs, Replayed and Random.
	AfterReplay []Extension
	// AfterMining runs at the end of N2. It gets Runs, Topics and Ledger.
	AfterMining []Extension
	// AfterAdmitting runs in N3. It gets the Ledger.
	AfterAdmitting []Extension

	// OnNight runs once a night, before any project's cycle.
	OnNight []func(ctx context.Context, pool *db.Pool) error
	// NightlyProjects name the projects that have work at night even without new runs.
	NightlyProjects []func() []string
	// GoalsOf returns the goals that a project's nightly cycle pursues after its phases.
	GoalsOf func(project string) []string
}

// Extension is another feature's part of a checkpoint.
type Extension func(ctx context.Context, cp *Checkpoint, m Material) error

// Material is what a phase has at hand when it calls an extension.
type Material struct {
	// Runs are the new runs, with the history behind them. Replayed are those picked for replay.
	Runs, Replayed []*model.Run
	Topics         []model.Topic
	Ledger         *lifecycle.Ledger
	// Random is seeded by the project's progress, so that a retry draws the same.
	Random *rand.Rand
}

func extend(ctx context.Context, cp *Checkpoint, extensions []Extension, m Material) error {
	for _, extension := range extensions {
		if err := extension(ctx, cp, m); err != nil {
			return err
		}
	}
	return nil
}
