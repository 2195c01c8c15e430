package cycle

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
)

// Checkpoint is a part of a phase. It reads and computes with no lock and no transaction, and queues its writes.
// Those commit together with its counts and progress, or not at all.
type Checkpoint struct {
	// Project only reads.
	*db.Project
	*db.Progress
	basis db.Basis
	// Counts are the phase's figures, from which its summary is made.
	Counts map[string]int
	stage  Stage
	// Last marks the phase as completed.
	Last bool
	// Again has an extension of N3 called once more, in a new checkpoint.
	Again  bool
	writes []func(tx *db.Project) error
}

// Write queues work for the commit, which holds the project's lock. It must be short.
func (cp *Checkpoint) Write(work func(tx *db.Project) error) {
	cp.writes = append(cp.writes, work)
}

// errOvertaken means that a checkpoint computed from a state that no longer holds, and must be done again.
var errOvertaken = errors.New("the project changed during the work")

// Commit computes a checkpoint, and then stores it under the project's lock.
func (p *Phase) Commit(ctx context.Context, compute func(*Checkpoint) error) error {
	basis, err := p.Project.Basis(ctx)
	if err != nil {
		return err
	}
	before, stage, err := loadPhase(ctx, p.Project, p.Cycle.ID, p.report.Name)
	if err != nil {
		return err
	}

	p.report = before
	if before.Status != wire.Running {
		return nil
	}

	cp := &Checkpoint{Project: p.Project.ReadOnly(), Progress: new(basis.Progress), basis: basis, Counts: maps.Clone(before.Counts), stage: stage}
	if err := compute(cp); err != nil {
		return err
	}

	after := before
	err = p.Project.Locked(ctx, func(tx *db.Project, progress *db.Progress) error {
		if err := p.checkUnchanged(ctx, tx, cp.basis, stage); err != nil {
			return err
		}

		for _, write := range cp.writes {
			if err := write(tx); err != nil {
				return fmt.Errorf("store the results: %w", err)
			}
		}

		*progress = *cp.Progress
		after.Counts = cp.Counts
		after.Summary = p.summarize(cp.Counts)
		if cp.Last {
			after.Status = wire.Completed
		}
		return savePhase(ctx, tx, p.Cycle.ID, after, cp.stage)
	})
	if err != nil {
		return err
	}

	p.report = after
	return nil
}

// checkUnchanged returns errOvertaken if runs or lessons were deleted since the checkpoint began, if the cycle has ended,
// or if an attempt that Temporal had given up on has committed. Edits of lessons do not count: the ledger takes them in.
func (p *Phase) checkUnchanged(ctx context.Context, tx *db.Project, basis db.Basis, stage Stage) error {
	now, err := tx.Basis(ctx)
	if err != nil {
		return err
	}
	report, stageNow, err := loadPhase(ctx, tx, p.Cycle.ID, p.report.Name)
	if err != nil {
		return err
	}

	sameProject := now.Progress == basis.Progress && now.Deletions == basis.Deletions
	samePhase := report.Status == wire.Running && stageNow == stage && maps.Equal(report.Counts, p.report.Counts)
	if !sameProject || !samePhase {
		return errOvertaken
	}
	return nil
}
