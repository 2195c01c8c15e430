package lesson

import (
	"context"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/tombstone"
)

// ImportRules makes each rule of a file a lesson, and follows the file's edits.
func (s *Service) ImportRules(ctx context.Context, p *db.Project, file wire.RuleImport) (result wire.RulesImported, err error) {
	file.Path = capture.Clean(file.Path)
	if file.Path == "" {
		return result, model.Errorf(model.ErrInvalid, "path: the file's name is required")
	}
	for i := range file.Rules {
		r := &file.Rules[i]
		capture.CleanAll(&r.Text, &r.Section, &r.Markdown)
	}

	// A rule with a forgotten text stays in its file, where the agent reads it, and is not stored.
	forgotten, err := tombstone.LoadTextsAndTasks(ctx, p)
	if err != nil {
		return result, err
	}
	if forgotten.HasTextIn(file.Path) {
		return result, tombstone.ErrHoldsForgotten
	}
	inFile := len(file.Rules)
	file.Rules = model.Filter(file.Rules, func(r wire.RuleText) bool { return !forgotten.HasTextIn(r.Text, r.Section, r.Markdown) })

	err = s.Edit(ctx, p, func(e Editing) error {
		result = e.ImportRules(file, e.Night)
		return nil
	})
	result.Forgotten = inFile - len(file.Rules)
	return result, err
}

// MoveRule puts a rule of a file on trial.
func (s *Service) MoveRule(ctx context.Context, p *db.Project, id string) (wire.Pattern, error) {
	return s.editOne(ctx, p, id, func(e Editing, l *model.Lesson) error { return e.MoveRule(l, e.Night) })
}
