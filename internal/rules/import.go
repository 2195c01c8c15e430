package rules

import (
	"context"
	"errors"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/lesson/lifecycle"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/tombstone"
	"github.com/nightlearn/nightlearn/internal/rules/derive"
	"github.com/nightlearn/nightlearn/internal/run"
)

// importRuns is few, since a hook waits for an import. The next cycle derives the checks again from more.
const importRuns = 500

// Import makes each rule of a file a lesson, follows the file's edits, and derives the checks that its words plainly state.
func (s *Service) Import(ctx context.Context, p *db.Project, file wire.RuleImport) (result wire.RulesImported, err error) {
	forgotten, errForgotten := tombstone.LoadTextsAndTasks(ctx, p)
	conversations, errRuns := run.Conversations(ctx, p, importRuns, false)
	if err := errors.Join(errForgotten, errRuns); err != nil {
		return result, err
	}

	inFile := len(file.Rules)
	if err := clean(&file, forgotten); err != nil {
		return result, err
	}

	habits := derive.HabitsOf(conversations)
	err = s.Lessons.Edit(ctx, p, func(e lesson.Editing) error {
		result = e.ImportRules(file, e.Night)
		for i, pattern := range result.Patterns {
			l, err := e.Find(pattern.ID)
			if err != nil {
				return err
			}
			if len(l.Checks) == 0 {
				deriveFromWords(e.Ledger, l, habits)
			}
			result.Patterns[i] = l.Public()
		}

		stored := wire.InstructionFile{Path: file.Path, InRepository: file.InRepository, Digest: file.Digest, Sections: model.NotNil(file.Sections)}
		return saveFile(ctx, e.Tx, stored, file.Links)
	})
	result.Forgotten = inFile - len(file.Rules)
	return result, err
}

// clean takes secrets and forgotten texts out. A rule with a forgotten text stays in its file, where the agent reads it, and is not stored.
func clean(file *wire.RuleImport, forgotten tombstone.Set) error {
	capture.CleanAll(&file.Path, &file.Digest)
	file.Links = capture.CleanList(file.Links)
	switch {
	case file.Path == "":
		return model.Errorf(model.ErrInvalid, "path: the file's name is required")
	case forgotten.HasTextIn(file.Path):
		return tombstone.ErrHoldsForgotten
	}

	for i := range file.Rules {
		r := &file.Rules[i]
		capture.CleanAll(&r.Text, &r.Section, &r.Markdown)
		r.Scope, r.Gone = capture.CleanList(r.Scope), capture.CleanList(r.Gone)
	}
	for i := range file.Sections {
		capture.CleanAll(&file.Sections[i].Heading)
	}

	file.Rules = model.Filter(file.Rules, func(r wire.RuleText) bool { return !forgotten.HasTextIn(r.Text, r.Section, r.Markdown) })
	file.Sections = model.Filter(file.Sections, func(s wire.RuleSection) bool { return !forgotten.HasTextIn(s.Heading) })
	return nil
}

// deriveFromWords gives a rule the checks that its words spell out. Those of a language model are the better ones, and stay.
func deriveFromWords(ledger *lifecycle.Ledger, l *model.Lesson, habits derive.Habits) {
	if !lifecycle.MayDerive(l) || l.Traits().IsWish || l.ChecksFrom == wire.ChecksFromModel {
		return
	}

	var scope []string
	if l.File != nil {
		scope = l.File.Scope
	}
	lifecycle.Checks{Ledger: ledger}.Derive(l, derive.FromWords(l.Description, scope, habits), wire.ChecksFromWords)
}
