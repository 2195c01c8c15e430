package lesson

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/internal/lesson/check"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/lesson/lifecycle"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run"
	"github.com/nightlearn/nightlearn/internal/run/feature"
)

func textsOf(n wire.NewPattern) []string {
	return slices.Concat([]string{n.Description, n.Error}, n.Actions, n.Avoid, n.AgentTypes, n.TaskTypes, check.Texts(n.Checks))
}

// HoldHazards holds the served lessons that are dangerous, and that no person has approved.
func (s *Service) HoldHazards(ctx context.Context, p *db.Project) error {
	served, err := All(ctx, p, wire.Trial, wire.Proven)
	if err != nil || !slices.ContainsFunc(served, lifecycle.AwaitsApproval) {
		return err
	}

	return s.Edit(ctx, p, func(e Editing) error {
		e.HoldHazards()
		return nil
	})
}

// Service changes lessons. It is safe for concurrent use.
type Service struct {
	Settings  *config.Config
	Spellings *run.Spellings
}

// OpenLedger reads all of a project's lessons into a ledger, which applies the rules of their lifecycle.
func (s *Service) OpenLedger(ctx context.Context, p *db.Project) (*lifecycle.Ledger, error) {
	lessons, err := All(ctx, p)
	return lifecycle.Open(lessons, s.Settings, time.Now()), err
}

// Editing is a project's lessons, locked for a change.
type Editing struct {
	*lifecycle.Ledger
	Tx *db.Project
	// Night is how many times the project has been mined so far.
	Night int
}

// Edit lets change work on the project's lessons under its lock, and stores what it changed.
func (s *Service) Edit(ctx context.Context, p *db.Project, change func(Editing) error) error {
	return p.Locked(ctx, func(tx *db.Project, progress *db.Progress) error {
		ledger, err := s.OpenLedger(ctx, tx)
		if err != nil {
			return err
		}

		if err := change(Editing{ledger, tx, progress.Nights}); err != nil {
			return err
		}
		return Save(ctx, tx, ledger.Changed(), ledger.Versions)
	})
}

func (s *Service) editOne(ctx context.Context, p *db.Project, id string, change func(Editing, *model.Lesson) error) (pattern wire.Pattern, err error) {
	err = s.Edit(ctx, p, func(e Editing) error {
		l, err := e.Find(id)
		if err == nil {
			err = change(e, l)
			pattern = l.Public()
		}
		return err
	})
	return pattern, err
}

// Draft cleans advice that comes from outside.
func Draft(n wire.NewPattern) (*model.Lesson, error) {
	l := &model.Lesson{Pattern: wire.Pattern{
		Description: capture.Clean(n.Description), Actions: capture.CleanList(n.Actions), Avoid: capture.CleanList(n.Avoid),
		AgentTypes: capture.CleanList(n.AgentTypes), TaskTypes: capture.CleanList(n.TaskTypes),
	}}

	if _, err := check.CompileAll(n.Checks); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(check.Texts(n.Checks), func(text string) bool { return capture.Clean(text) != strings.TrimSpace(text) }) {
		return nil, model.Errorf(model.ErrInvalid, "checks: a pattern seems to hold a secret, which is never stored; match its shape instead")
	}
	if l.Checks = n.Checks; l.Description == "" && len(l.Mentions()) == 0 {
		l.Description = check.DescribeAll(n.Checks)
	}

	if signature := feature.Signature(capture.Clean(n.Error)); signature != "" {
		l.When.Errors = []string{signature}
	} else if n.Error != "" {
		return nil, model.Errorf(model.ErrInvalid, "error: it has no line that tells this error from others")
	}
	return l, nil
}
