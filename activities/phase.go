package activities

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/store"
	"github.com/nightlearn/nightlearn/internal/sys/throttle"
)

// phase is one attempt at one phase of a cycle.
type phase struct {
	*Activities
	cycle     Cycle
	project   *store.Project
	summarize func(counts map[string]int) string
	// report is what has been committed.
	report client.Phase
}

// step is a part of a phase. It commits together with its counts, or not at all.
type step struct {
	*store.Project
	*store.Progress
	counts map[string]int
	// last marks the phase as completed.
	last bool
}

// runPhase repeats work until it has committed a last step. A phase that is still running when its time is nearly up
// is reported as such, and the workflow calls it again. One that an earlier attempt completed is only reported.
func (a *Activities) runPhase(ctx context.Context, c Cycle, name client.PhaseName,
	summarize func(map[string]int) string, work func(*phase, context.Context) error,
) (report client.Phase, err error) {
	defer heartbeat(ctx)()
	defer func() {
		if cause := recover(); cause != nil {
			activity.GetLogger(ctx).Error("a phase panicked", "stack", string(debug.Stack()))
			err = fmt.Errorf("internal error: %v", cause)
		}
		err = classify(ctx, err)
	}()
	if c.Trigger == client.Idle {
		ctx = throttle.Limit(ctx, a.Settings.Idle.CPUShare)
	}
	p := &phase{Activities: a, cycle: c, project: a.Store.Project(c.Project), summarize: summarize}
	if err := p.project.BeginPhase(ctx, c.ID, name); err != nil {
		return report, err
	}
	p.report, err = p.project.Phase(ctx, c.ID, name)
	handBack := time.Now().Add(time.Until(activity.GetInfo(ctx).Deadline) / 2)
	for err == nil && p.report.Status == client.Running && time.Now().Before(handBack) {
		if err = throttle.Breathe(ctx); err == nil {
			err = work(p, ctx)
		}
	}
	if err == nil && p.report.Status != client.Running && p.report.Status != client.Completed {
		err = model.Errorf(model.ErrConflict, "the cycle has already ended as %s", p.report.Status)
	}
	return p.report, err
}

// commit runs a step under the project's lock. An attempt that Temporal has given up on may still be at work,
// so the phase's state is read again there.
func (p *phase) commit(ctx context.Context, work func(*step) error) error {
	var report client.Phase
	err := p.project.Locked(ctx, func(tx *store.Project, progress *store.Progress) (err error) {
		if report, err = tx.Phase(ctx, p.cycle.ID, p.report.Name); err != nil || report.Status != client.Running {
			return err
		}
		s := &step{Project: tx, Progress: progress, counts: report.Counts}
		if err := work(s); err != nil {
			return err
		}
		if report.Summary = p.summarize(report.Counts); s.last {
			report.Status = client.Completed
		}
		return tx.SavePhase(ctx, p.cycle.ID, report)
	})
	if err == nil {
		p.report = report
	}
	return err
}
