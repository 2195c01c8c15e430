package lesson

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/nightlearn/nightlearn/internal/run/mining"

	"github.com/nightlearn/nightlearn/internal/lesson/check"
	"github.com/nightlearn/nightlearn/internal/lesson/lifecycle"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/tombstone"
)

// Import adds another tool's advice as candidates.
func (s *Service) Import(ctx context.Context, p *db.Project, patterns []wire.ImportedPattern) (wire.Receipt, error) {
	receipt := wire.Receipt{Rejected: []wire.Rejection{}}
	forgotten, err := tombstone.Load(ctx, p)
	if err != nil {
		return receipt, err
	}

	err = s.Edit(ctx, p, func(e Editing) error {
		for i, imported := range patterns {
			encoded, err := capture.Encode(imported)
			if err != nil {
				return err
			}
			if forgotten.HasText(encoded) {
				receipt.Skipped++
				continue
			}

			l, err := Draft(imported.NewPattern)
			if err == nil {
				err = e.Import(l, imported.SourceID)
			}

			switch {
			case err == nil:
				receipt.Accepted++
			case errors.Is(err, model.ErrConflict):
				receipt.Duplicates++
			default:
				receipt.Rejected = append(receipt.Rejected, wire.Rejection{Line: i + 1, Error: err.Error()})
			}
		}
		return nil
	})
	return receipt, err
}

// Add puts a person's advice on trial.
func (s *Service) Add(ctx context.Context, p *db.Project, n wire.NewPattern) (wire.Pattern, error) {
	if err := tombstone.Refuse(ctx, p, textsOf(n)...); err != nil {
		return wire.Pattern{}, err
	}
	if err := s.Spellings.RespellScope(ctx, p, n); err != nil {
		return wire.Pattern{}, err
	}
	l, err := Draft(n)
	if err != nil {
		return wire.Pattern{}, err
	}

	l.Pinned = n.Pinned
	l.Approved = n.Pinned
	err = s.Edit(ctx, p, func(e Editing) error { return e.Write(l) })
	return l.Public(), err
}

// Amend changes the parts of a lesson that an edit names.
func (s *Service) Amend(ctx context.Context, p *db.Project, id string, edit wire.PatternEdit) (wire.Pattern, error) {
	forgotten, err := tombstone.LoadTextsAndTasks(ctx, p)
	if err != nil {
		return wire.Pattern{}, err
	}

	return s.editOne(ctx, p, id, func(e Editing, l *model.Lesson) error {
		description := l.Description
		if isOutdatedBy(l, edit) {
			description = ""
		}

		wanted := wire.NewPattern{
			Description: *cmp.Or(edit.Description, &description), Error: *cmp.Or(edit.Error, new("")),
			Actions: *cmp.Or(edit.Actions, &l.Actions), Avoid: *cmp.Or(edit.Avoid, &l.Avoid),
			AgentTypes: *cmp.Or(edit.AgentTypes, &l.AgentTypes), TaskTypes: *cmp.Or(edit.TaskTypes, &l.TaskTypes),
			Checks: *cmp.Or(edit.Checks, &l.Checks),
		}
		if forgotten.HasTextIn(append(textsOf(wanted), edit.Reason)...) {
			return tombstone.ErrHoldsForgotten
		}

		edited, err := Draft(wanted)
		if err != nil {
			return err
		}

		edited.Kind = l.Kind
		if edit.Error == nil {
			edited.When = l.When
		}

		hasSameAdvice := edited.Key() == l.Key() && cmp.Or(edited.Description, l.Description) == l.Description
		isDone := hasSameAdvice && slices.Equal(check.Texts(edited.Checks), check.Texts(l.Checks))
		if isRepeat, err := checkVersion(l, edit.IfVersion, isDone); isRepeat || err != nil {
			return err
		}

		if hasSameAdvice && edit.Checks != nil {
			return lifecycle.Checks{Ledger: e.Ledger}.Write(l, edited.Checks, capture.Clean(edit.Reason))
		}
		return e.Edit(l, edited, e.Night, capture.Clean(edit.Reason))
	})
}

// isOutdatedBy reports whether a lesson's description would mislead after an edit, so that it must be worded anew.
// Words that a person chose outlast a change of the error or the scope, which the other descriptions spell out.
func isOutdatedBy(l *model.Lesson, edit wire.PatternEdit) bool {
	isPersons := l.IsFreeText() || l.Source == wire.FromPerson && l.Description != mining.Advice(l)
	changesPlace := edit.Error != nil || (edit.TaskTypes != nil || edit.AgentTypes != nil) && len(l.Mentions()) > 0
	return edit.Actions != nil || edit.Avoid != nil || changesPlace && !isPersons
}

// Feedback counts an opinion of a lesson.
func (s *Service) Feedback(ctx context.Context, p *db.Project, id string, f wire.Feedback) (wire.Pattern, error) {
	if (f.AgentID == "") == (f.Person == "") {
		return wire.Pattern{}, model.Errorf(model.ErrInvalid, "feedback needs either agentId or person")
	}
	capture.CleanIDs(&f.AgentID, &f.Person, &f.TaskID)
	f.Comment = capture.Clean(f.Comment)
	if err := tombstone.Refuse(ctx, p, f.AgentID, f.Person, f.TaskID, f.Comment); err != nil {
		return wire.Pattern{}, err
	}

	return s.editOne(ctx, p, id, func(e Editing, l *model.Lesson) error {
		votes, err := vote(ctx, e.Tx, id, f)
		e.Count(l, votes)
		return err
	})
}

// MoveRule puts a rule of a file on trial.
func (s *Service) MoveRule(ctx context.Context, p *db.Project, id string) (wire.Pattern, error) {
	return s.editOne(ctx, p, id, func(e Editing, l *model.Lesson) error { return e.MoveRule(l, e.Night) })
}

// Enforce says what the hooks do about a lesson's checks.
func (s *Service) Enforce(ctx context.Context, p *db.Project, id string, r wire.EnforceRequest) (wire.Pattern, error) {
	wanted := cmp.Or(r.Enforcement, wire.Enforced)
	return s.editOne(ctx, p, id, func(e Editing, l *model.Lesson) error {
		if isRepeat, err := checkVersion(l, r.IfVersion, l.Enforcement == wanted); isRepeat || err != nil {
			return err
		}
		return lifecycle.Checks{Ledger: e.Ledger}.Enforce(l, wanted)
	})
}
