package service

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/planning"
	"github.com/nightlearn/nightlearn/internal/planning/goap"
	"github.com/nightlearn/nightlearn/internal/planning/library"
)

// scrub cleans every text in a request, in place.
func scrub[T any](request *T) error {
	var object map[string]any
	text, err := json.Marshal(request)
	if err := errors.Join(err, json.Unmarshal(text, &object)); err != nil {
		return err
	}
	text, err = json.Marshal(capture.CleanObject(object))
	*request = *new(T)
	return errors.Join(err, json.Unmarshal(text, request))
}

// Library returns the actions and goals that the project can use.
func (p *Project) Library(ctx context.Context) (wire.Library, error) {
	return library.Load(ctx, p.db)
}

// ExtendLibrary adds the actions and goals whose names are free.
func (p *Project) ExtendLibrary(ctx context.Context, given wire.Library) (wire.Receipt, error) {
	receipt := wire.Receipt{Rejected: []wire.Rejection{}}
	stored, err := p.Library(ctx)
	if err := errors.Join(err, scrub(&given)); err != nil {
		return receipt, err
	}

	var fresh wire.Library
	// Each is checked together with the library, since a fact that is text in one action and a number in another would spoil every plan.
	fits := func(line int, taken bool, problem wire.Problem) bool {
		if taken {
			receipt.Duplicates++
			return false
		}

		problem.Actions = slices.Concat(stored.Actions, fresh.Actions, problem.Actions)
		_, err := goap.Compile(problem)
		if err != nil {
			receipt.Rejected = append(receipt.Rejected, wire.Rejection{Line: line + 1, Error: err.Error()})
		}
		return err == nil
	}

	for i, a := range given.Actions {
		taken := slices.ContainsFunc(slices.Concat(stored.Actions, fresh.Actions), func(known wire.Action) bool { return known.ID == a.ID })
		a.Record = nil
		if fits(i, taken, wire.Problem{Actions: []wire.Action{a}}) {
			fresh.Actions = append(fresh.Actions, a)
		}
	}

	for i, g := range given.Goals {
		if fits(i, slices.ContainsFunc(stored.Goals, func(known wire.Goal) bool { return known.Name == g.Name }), wire.Problem{Goal: g.Conditions}) {
			fresh.Goals = append(fresh.Goals, g)
		}
	}
	receipt.Accepted, err = planning.SaveLibrary(ctx, p.db, fresh, false)
	return receipt, err
}

// Plan solves a problem, with the library's actions unless it has its own.
func (p *Project) Plan(ctx context.Context, problem wire.Problem) (wire.Plan, error) {
	stored, err := p.Library(ctx)
	if err := errors.Join(err, scrub(&problem)); err != nil {
		return wire.Plan{}, err
	}
	if problem.Goal, err = library.Conditions(stored, problem.GoalName, problem.Goal); err != nil {
		return wire.Plan{}, err
	}
	if problem.Actions == nil {
		problem.Actions = stored.Actions
	}

	task, err := goap.Compile(problem)
	if err != nil {
		return wire.Plan{}, err
	}
	return library.Solve(ctx, p.db, task)
}

// Pursue starts on a goal. A name is looked up by the worker, whose own file may define it.
func (p *Project) Pursue(ctx context.Context, r wire.PursuitRequest) (wire.Pursuit, error) {
	_, err := goap.Compile(wire.Problem{Goal: r.Goal})
	if (r.GoalName == "") == (len(r.Goal) == 0) {
		err = model.Errorf(model.ErrInvalid, "give either a goal's conditions or its name")
	}
	if err := errors.Join(err, scrub(&r)); err != nil {
		return wire.Pursuit{}, err
	}

	id := uuid.Must(uuid.NewV7()).String()
	if err := planning.InsertPursuit(ctx, p.db, id, r); err != nil {
		return wire.Pursuit{}, err
	}
	if err := p.starter.Pursue(ctx, p.db.Name, id, r); err != nil {
		return wire.Pursuit{}, errors.Join(err, planning.SetPursuitStatus(ctx, p.db, id, "failed", "it could not be started"))
	}
	return planning.LoadPursuit(ctx, p.db, id)
}

// Pursuit returns a pursuit.
func (p *Project) Pursuit(ctx context.Context, id string) (wire.Pursuit, error) {
	if err := p.endOrphanedPursuits(ctx); err != nil {
		return wire.Pursuit{}, err
	}
	return planning.LoadPursuit(ctx, p.db, id)
}

// Pursuits lists pursuits.
func (p *Project) Pursuits(ctx context.Context, w Window) (wire.Page[wire.Pursuit], error) {
	if err := p.endOrphanedPursuits(ctx); err != nil {
		return wire.Page[wire.Pursuit]{}, err
	}
	return planning.ListPursuits(ctx, p.db, w)
}

// Branches lists the branches that pursuits have left for review.
func (p *Project) Branches(ctx context.Context, w Window) (wire.Page[wire.Branch], error) {
	return planning.Branches(ctx, p.db, w)
}

// Steer pauses, resumes, steps or cancels a pursuit.
func (p *Project) Steer(ctx context.Context, id string, control wire.Control) (wire.Pursuit, error) {
	pursuit, err := p.Pursuit(ctx, id)
	if err != nil {
		return pursuit, err
	} else if pursuit.Ended() {
		return pursuit, model.Errorf(model.ErrConflict, "pursuit %s has ended as %s", id, pursuit.Status)
	}
	if err := p.starter.Steer(ctx, id, control); err != nil {
		return pursuit, err
	}

	if status, changes := map[wire.Control]string{wire.Pause: "paused", wire.Resume: "running"}[control]; changes {
		if err := planning.SetPursuitStatus(ctx, p.db, id, status, ""); err != nil {
			return pursuit, err
		}
	}
	return planning.LoadPursuit(ctx, p.db, id)
}

// interruptPursuit leaves a pursuit that was paused already with the reason that it had.
func (p *Project) interruptPursuit(ctx context.Context, id, reason string) error {
	pursuit, err := planning.LoadPursuit(ctx, p.db, id)
	if err != nil {
		return err
	}

	if err := p.starter.Interrupt(ctx, id); err != nil || pursuit.Status == "paused" {
		return err
	}
	return planning.SetPursuitStatus(ctx, p.db, id, "paused", reason)
}

// ClaimStep leases a waiting step to an agent.
func (p *Project) ClaimStep(ctx context.Context, c wire.Claim) (wire.Page[wire.PlanStep], error) {
	capture.CleanIDs(&c.AgentID, &c.AgentType)
	return whole(planning.ClaimStep(ctx, p.db, c, cmp.Or(time.Duration(c.Seconds)*time.Second, p.settings.Plans.Lease)))
}

// RenewLease gives the agent that holds a step more time.
func (p *Project) RenewLease(ctx context.Context, r wire.Renewal) (wire.PlanStep, error) {
	capture.CleanIDs(&r.StepID, &r.Lease)
	renewed, err := planning.RenewLease(ctx, p.db, r, cmp.Or(time.Duration(r.Seconds)*time.Second, p.settings.Plans.Lease))
	if err != nil {
		return wire.PlanStep{}, err
	}
	if len(renewed) == 0 {
		return wire.PlanStep{}, model.Errorf(model.ErrConflict, "step %q has ended, or this is not its lease", r.StepID)
	}
	return renewed[0], nil
}

// ReportStep ends a claimed step.
func (p *Project) ReportStep(ctx context.Context, r wire.Report) (wire.PlanStep, error) {
	capture.CleanIDs(&r.StepID, &r.Lease)
	r.Output = capture.Clean(r.Output)
	r.Output = transcript.Clip(r.Output)
	reported, err := planning.ReportStep(ctx, p.db, r)
	if err != nil {
		return wire.PlanStep{}, err
	} else if len(reported) == 0 {
		return wire.PlanStep{}, model.Errorf(model.ErrConflict, "step %q has ended, or this is not its lease", r.StepID)
	}

	if err := p.starter.Reported(ctx, reported[0].WorkflowID); err != nil {
		slog.Warn("the report is stored, and its plan will find it at its next look", "error", err)
	}
	return reported[0].Step, nil
}
