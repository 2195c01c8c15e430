package service

import (
	"context"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/tombstone"
)

// ImportRules makes each rule of a file a pattern, and follows the file's edits.
func (p *Project) ImportRules(ctx context.Context, file wire.RuleImport) (result wire.RulesImported, err error) {
	file.Path = capture.Clean(file.Path)
	if file.Path == "" {
		return result, model.Errorf(model.ErrInvalid, "path: the file's name is required")
	}
	for i := range file.Rules {
		r := &file.Rules[i]
		capture.CleanAll(&r.Text, &r.Section, &r.Markdown)
	}

	// A rule with a forgotten text stays in its file, where the agent reads it, and is not stored.
	forgotten, err := tombstone.LoadTextsAndTasks(ctx, p.db)
	if err != nil {
		return result, err
	}
	if forgotten.HasTextIn(file.Path) {
		return result, errHoldsForgotten
	}
	inFile := len(file.Rules)
	file.Rules = model.Filter(file.Rules, func(r wire.RuleText) bool { return !forgotten.HasTextIn(r.Text, r.Section, r.Markdown) })

	err = p.edit(ctx, func(e editing) error {
		result = e.ImportRules(file, e.progress.Nights)
		return nil
	})
	result.Forgotten = inFile - len(file.Rules)
	return result, err
}

// MoveRule puts a rule of a file on trial.
func (p *Project) MoveRule(ctx context.Context, id string) (model.Pattern, error) {
	return p.editOne(ctx, id, func(e editing, l *model.Lesson) error { return e.MoveRule(l, e.progress.Nights) })
}

// Rules reports on the rules that stand, and on those that a trial retired, in the order of their files.
func (p *Project) Rules(ctx context.Context) (wire.Page[wire.RuleReport], error) {
	return whole(p.monitor.Rules(ctx, p.db))
}
