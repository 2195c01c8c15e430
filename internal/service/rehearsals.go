package service

import (
	"context"
	"errors"
	"path"
	"time"

	"github.com/google/uuid"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/planning"
	"github.com/nightlearn/nightlearn/internal/project/access"
	"github.com/nightlearn/nightlearn/internal/rehearsal"
)

// permitLife is how long a permit lasts if its work never ends it.
const permitLife = 12 * time.Hour

// Rehearse starts a rehearsal, goes on with an unfinished one of the same subject, or returns the one that is running.
func (p *Project) Rehearse(ctx context.Context, r wire.RehearsalRequest) (wire.Rehearsal, error) {
	capture.CleanIDs(&r.PatternID, &r.File)
	subject, err := p.nameSubject(ctx, &r)
	if err != nil {
		return wire.Rehearsal{}, err
	}
	if err := p.endOrphanedRehearsals(ctx); err != nil {
		return wire.Rehearsal{}, err
	}

	id, opened, err := rehearsal.Open(ctx, p.db, uuid.Must(uuid.NewV7()).String(), r, subject)
	if err != nil {
		return wire.Rehearsal{}, err
	}
	if opened {
		// If this fails, the rehearsal is soon found to have no workflow.
		if err := p.starter.Rehearse(ctx, p.db.Name, id); err != nil {
			return wire.Rehearsal{}, err
		}
	}
	return rehearsal.Load(ctx, p.db, id)
}

// nameSubject checks what a request names, spells it as it is stored, and returns its description.
func (p *Project) nameSubject(ctx context.Context, r *wire.RehearsalRequest) (string, error) {
	if (r.PatternID == "") == (r.File == "") {
		return "", model.Errorf(model.ErrInvalid, "give either a lesson's id or a file")
	}
	if r.File != "" {
		r.File = path.Clean(r.File)
		return r.File, rehearsal.CheckFileName(r.File)
	}

	pattern, err := p.Pattern(ctx, r.PatternID)
	r.PatternID = pattern.ID
	return pattern.Description, err
}

// Rehearsal returns a rehearsal with its pairs.
func (p *Project) Rehearsal(ctx context.Context, id string) (wire.Rehearsal, error) {
	if err := p.endOrphanedRehearsals(ctx); err != nil {
		return wire.Rehearsal{}, err
	}
	return rehearsal.Load(ctx, p.db, id)
}

// Rehearsals lists the rehearsals of one pattern or, given "", all of them.
func (p *Project) Rehearsals(ctx context.Context, w Window, patternID string) (wire.Page[wire.Rehearsal], error) {
	if err := p.endOrphanedRehearsals(ctx); err != nil {
		return wire.Page[wire.Rehearsal]{}, err
	}
	return rehearsal.List(ctx, p.db, w, capture.CleanID(patternID))
}

// CancelRehearsal stops a rehearsal and its agents.
func (p *Project) CancelRehearsal(ctx context.Context, id string) (wire.Rehearsal, error) {
	listed, err := p.Rehearsal(ctx, id)
	if err != nil {
		return listed, err
	}
	if listed.Status != wire.RehearsalRunning {
		return listed, model.Errorf(model.ErrConflict, "rehearsal %s is not running: it is %s", id, listed.Status)
	}
	return listed, p.starter.CancelRehearsal(ctx, id)
}

// FindScenarios has the worker make scenarios from the project's history, and waits for them.
func (p *Project) FindScenarios(ctx context.Context) (wire.ScenarioYield, error) {
	permit := access.SearchPermit(p.db.Name)
	if err := access.Grant(ctx, p.store, permit, permitLife); err != nil {
		return wire.ScenarioYield{}, err
	}

	found, err := p.starter.FindScenarios(ctx, p.db.Name)
	if err := errors.Join(err, access.Grant(ctx, p.store, permit, 0)); err != nil {
		return wire.ScenarioYield{}, err
	}
	stored, err := rehearsal.Scenarios(ctx, p.db, found.Recipe)

	yield := wire.ScenarioYield{Commits: found.Commits, Tried: len(found.Tried), Kept: len(found.Kept), Scenarios: []wire.Scenario{}}
	for _, commit := range found.Tried {
		if scenario, isStored := stored[commit]; isStored {
			yield.Scenarios = append(yield.Scenarios, scenario)
		}
	}
	return yield, err
}

// stopRunner stops the rehearsals, and pauses the pursuits that work in a copy. All of them can be resumed.
func (p *Project) stopRunner(ctx context.Context, reason string) (stopped int, err error) {
	rehearsals, errRehearsals := rehearsal.RunningRehearsals(ctx, p.db, 0)
	pursuits, errPursuits := planning.PursuitsInCopies(ctx, p.db)
	err = errors.Join(errRehearsals, errPursuits)

	// Work that has just ended by itself is not found.
	count := func(errCancel error) {
		if errCancel == nil {
			stopped++
		} else if !errors.Is(errCancel, model.ErrNotFound) {
			err = errors.Join(err, errCancel)
		}
	}

	for _, id := range rehearsals {
		count(p.starter.CancelRehearsal(ctx, id))
	}
	for _, id := range pursuits {
		count(p.interruptPursuit(ctx, id, reason))
	}
	return stopped, err
}

// endOrphanedRehearsals marks as stopped the rehearsals whose workflow is gone, so that they can be resumed.
func (p *Project) endOrphanedRehearsals(ctx context.Context) error {
	ids, err := rehearsal.RunningRehearsals(ctx, p.db, orphanAge)
	if err != nil {
		return err
	}

	brief, cancel := context.WithTimeout(ctx, askLimit)
	defer cancel()

	for _, id := range ids {
		running, errAsk := p.starter.Rehearsing(brief, id)
		if gone := errAsk == nil && !running; !gone {
			continue
		}
		if _, err := rehearsal.End(ctx, p.db, id, wire.RehearsalStopped, orphaned); err != nil {
			return err
		}
	}

	return nil
}
