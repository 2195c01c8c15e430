package planning

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/model"
)

// Claim leases a waiting step to an agent.
func (s *Service) Claim(ctx context.Context, p *db.Project, c wire.Claim) (wire.Page[wire.PlanStep], error) {
	capture.CleanIDs(&c.AgentID, &c.AgentType)
	return db.Whole(claimStep(ctx, p, c, cmp.Or(time.Duration(c.Seconds)*time.Second, s.Settings.Plans.Lease)))
}

// Renew gives the agent that holds a step more time.
func (s *Service) Renew(ctx context.Context, p *db.Project, r wire.Renewal) (wire.PlanStep, error) {
	capture.CleanIDs(&r.StepID, &r.Lease)
	renewed, err := renewLease(ctx, p, r, cmp.Or(time.Duration(r.Seconds)*time.Second, s.Settings.Plans.Lease))
	if err != nil {
		return wire.PlanStep{}, err
	}
	if len(renewed) == 0 {
		return wire.PlanStep{}, model.Errorf(model.ErrConflict, "step %q has ended, or this is not its lease", r.StepID)
	}
	return renewed[0], nil
}

// Report ends a claimed step.
func (s *Service) Report(ctx context.Context, p *db.Project, r wire.Report) (wire.PlanStep, error) {
	capture.CleanIDs(&r.StepID, &r.Lease)
	r.Output = capture.Clean(r.Output)
	r.Output = transcript.Abridge(r.Output)
	reported, err := reportStep(ctx, p, r)
	if err != nil {
		return wire.PlanStep{}, err
	} else if len(reported) == 0 {
		return wire.PlanStep{}, model.Errorf(model.ErrConflict, "step %q has ended, or this is not its lease", r.StepID)
	}

	if err := s.Workflows.Reported(ctx, reported[0].WorkflowID); err != nil {
		slog.Warn("the report is stored, and its plan will find it at its next look", "error", err)
	}
	return reported[0].Step, nil
}
