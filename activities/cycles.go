package activities

import (
	"context"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/dream"
	"github.com/nightlearn/nightlearn/internal/monitor"
)

// Cycles are the activities of SleepCycle, Night and WeeklyReport.
type Cycles struct {
	Worker  *cycle.Worker
	Dreams  *dream.Service
	Monitor *monitor.Service
}

// BeginCycle lists the cycle, and fixes which runs it covers.
func (a *Cycles) BeginCycle(ctx context.Context, c cycle.Request) (cycle.Opening, error) {
	return a.Worker.BeginCycle(ctx, c, execution(ctx).RunID)
}

// N1Capture takes in new runs.
func (a *Cycles) N1Capture(ctx context.Context, c cycle.Request) (wire.Phase, error) {
	return a.Worker.N1Capture(ctx, c)
}

// N2Process looks for lessons.
func (a *Cycles) N2Process(ctx context.Context, c cycle.Request) (wire.Phase, error) {
	return a.Worker.N2Process(ctx, c)
}

// N3Consolidate weighs trials, and admits and retires lessons.
func (a *Cycles) N3Consolidate(ctx context.Context, c cycle.Request) (wire.Phase, error) {
	return a.Worker.N3Consolidate(ctx, c)
}

// REMDream dreams up hypotheses, and tests them.
func (a *Cycles) REMDream(ctx context.Context, c cycle.Request) (wire.Phase, error) {
	return a.Dreams.REMDream(ctx, c)
}

// EndCycle records how the cycle ended.
func (a *Cycles) EndCycle(ctx context.Context, c cycle.Request, end cycle.Ending) error {
	return a.Worker.EndCycle(ctx, c, end)
}

// ClaimNight says whether a firing of the nightly schedule goes ahead.
func (a *Cycles) ClaimNight(ctx context.Context, scheduled time.Time) (cycle.NightClaim, error) {
	return a.Worker.ClaimNight(ctx, scheduled, execution(ctx).ID)
}

// DueProjects lists the next projects that have work for a cycle.
func (a *Cycles) DueProjects(ctx context.Context, r cycle.DueRequest) ([]string, error) {
	return a.Worker.DueProjects(ctx, r)
}

// StoreReports stores each project's weekly report.
func (a *Cycles) StoreReports(ctx context.Context) (stored int, err error) {
	return a.Monitor.StoreReports(ctx)
}
