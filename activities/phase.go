package activities

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/throttle"
)

// endCheckEvery bounds how long a phase works on after a wake.
const endCheckEvery = 100 * time.Millisecond

// phase is one attempt at one phase of a cycle.
type phase struct {
	*Activities
	cycle     Cycle
	project   *db.Project
	summarize func(counts map[string]int) string
	// report is what has been committed.
	report wire.Phase
}

// checkpoint is a part of a phase. It reads and computes with no lock and no transaction, and queues its writes.
// Those commit together with its counts and progress, or not at all.
type checkpoint struct {
	// Project only reads.
	*db.Project
	*db.Progress
	basis  db.Basis
	counts map[string]int
	stage  cycle.Stage
	// last marks the phase as completed.
	last   bool
	writes []func(tx *db.Project) error
}

// write queues work for the commit, which holds the project's lock. It must be short.
func (cp *checkpoint) write(work func(tx *db.Project) error) {
	cp.writes = append(cp.writes, work)
}

// errOvertaken means that a checkpoint computed from a state that no longer holds, and must be done again.
var errOvertaken = errors.New("the project changed during the work")

// runPhase repeats work until it has committed a last checkpoint. A phase that is still running when its time is nearly up
// is reported as such, and the workflow calls it again. One that an earlier attempt completed is only reported.
func (a *Activities) runPhase(ctx context.Context, c Cycle, name wire.PhaseName,
	summarize func(map[string]int) string, work func(*phase, context.Context) error,
) (wire.Phase, error) {
	defer heartbeat(ctx)()

	if c.Trigger == wire.Idle {
		ctx = throttle.Limit(ctx, a.Settings.Idle.CPUShare)
	}

	p := &phase{Activities: a, cycle: c, project: a.Store.Project(c.Project), summarize: summarize}

	working, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go p.watchForEnd(working, stop)

	report, err := interruptible(working, func() (wire.Phase, error) {
		err := p.repeat(working, name, work)
		return p.report, err
	})

	// The workflow has gone on, and nobody reads this result.
	if errors.Is(context.Cause(working), errCycleEnded) {
		return wire.Phase{Name: name, Status: wire.Woken}, nil
	}
	return report, classify(ctx, err)
}

var errCycleEnded = errors.New("the cycle has ended")

// watchForEnd stops the work when the database shows the cycle as ended. Temporal could say so only in reply to a heartbeat.
func (p *phase) watchForEnd(ctx context.Context, stop context.CancelCauseFunc) {
	for throttle.Sleep(ctx, endCheckEvery) == nil {
		// A query that is cancelled costs its connection. One that fails is asked again, and the work reports the outage.
		brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), HeartbeatEvery)
		cycle, err := cycle.Load(brief, p.project, p.cycle.ID)
		cancel()

		if err == nil && cycle.Status != wire.Running {
			stop(errCycleEnded)
		}
	}
}

func (p *phase) repeat(ctx context.Context, name wire.PhaseName, work func(*phase, context.Context) error) (err error) {
	if err := cycle.BeginPhase(ctx, p.project, p.cycle.ID, name); err != nil {
		return err
	}
	p.report, _, err = cycle.LoadPhase(ctx, p.project, p.cycle.ID, name)
	if err != nil {
		return err
	}

	handBack := time.Now().Add(time.Until(activity.GetInfo(ctx).Deadline) / 2)
	for p.report.Status == wire.Running && time.Now().Before(handBack) {
		if err := throttle.Breathe(ctx); err != nil {
			return err
		}
		if err := work(p, ctx); err != nil && !errors.Is(err, errOvertaken) {
			return err
		}
	}

	if p.report.Status != wire.Running && p.report.Status != wire.Completed {
		return model.Errorf(model.ErrConflict, "the cycle has already ended as %s", p.report.Status)
	}
	return nil
}

// interruptible returns as soon as the context ends, even if work is in a loop that has yet to notice.
// Such work can store nothing any more. A panic becomes an error.
func interruptible[T any](ctx context.Context, work func() (T, error)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)

	go func() {
		var o outcome
		defer func() {
			if cause := recover(); cause != nil {
				activity.GetLogger(ctx).Error("a phase panicked", "stack", string(debug.Stack()))
				o.err = fmt.Errorf("internal error: %v", cause)
			}
			done <- o
		}()
		o.value, o.err = work()
	}()

	select {
	case o := <-done:
		return o.value, o.err
	case <-ctx.Done():
		var none T
		return none, ctx.Err()
	}
}

// commit computes a checkpoint, and then stores it under the project's lock.
func (p *phase) commit(ctx context.Context, compute func(*checkpoint) error) error {
	basis, err := p.project.Basis(ctx)
	if err != nil {
		return err
	}
	before, stage, err := cycle.LoadPhase(ctx, p.project, p.cycle.ID, p.report.Name)
	if err != nil {
		return err
	}

	p.report = before
	if before.Status != wire.Running {
		return nil
	}

	cp := &checkpoint{Project: p.project.ReadOnly(), Progress: new(basis.Progress), basis: basis, counts: maps.Clone(before.Counts), stage: stage}
	if err := compute(cp); err != nil {
		return err
	}

	after := before
	err = p.project.Locked(ctx, func(tx *db.Project, progress *db.Progress) error {
		if err := p.checkUnchanged(ctx, tx, cp.basis, stage); err != nil {
			return err
		}

		for _, write := range cp.writes {
			if err := write(tx); err != nil {
				return err
			}
		}

		*progress = *cp.Progress
		after.Counts = cp.counts
		after.Summary = p.summarize(cp.counts)
		if cp.last {
			after.Status = wire.Completed
		}
		return cycle.SavePhase(ctx, tx, p.cycle.ID, after, cp.stage)
	})
	if err != nil {
		return err
	}

	p.report = after
	return nil
}

// checkUnchanged returns errOvertaken if runs or lessons were deleted since the checkpoint began, if the cycle has ended,
// or if an attempt that Temporal had given up on has committed. Edits of lessons do not count: the ledger takes them in.
func (p *phase) checkUnchanged(ctx context.Context, tx *db.Project, basis db.Basis, stage cycle.Stage) error {
	now, err := tx.Basis(ctx)
	if err != nil {
		return err
	}
	report, stageNow, err := cycle.LoadPhase(ctx, tx, p.cycle.ID, p.report.Name)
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
