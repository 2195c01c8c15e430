package service

import (
	"cmp"
	"context"
	"slices"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/learn/kinds/rule"
	"github.com/nightlearn/nightlearn/internal/model"
)

// ruleRuns is how many of the latest runs of each task type show whether a rule is ignored or stale.
const ruleRuns = 500

// ImportRules makes each rule of a file a pattern, and follows the file's edits.
func (p *Project) ImportRules(ctx context.Context, file client.RuleImport) (result client.RulesImported, err error) {
	if file.Path = capture.Clean(file.Path); file.Path == "" {
		return result, model.Errorf(model.ErrInvalid, "path: the file's name is required")
	}
	for i := range file.Rules {
		r := &file.Rules[i]
		capture.CleanAll(&r.Text, &r.Section, &r.Markdown)
	}

	err = p.edit(ctx, func(e editing) error {
		result = e.ImportRules(file, e.progress.Nights)
		return nil
	})
	return result, err
}

// MoveRule puts a rule of a file on trial.
func (p *Project) MoveRule(ctx context.Context, id string) (model.Pattern, error) {
	return p.editOne(ctx, id, func(e editing, l *model.Lesson) error { return e.MoveRule(l, e.progress.Nights) })
}

// Rules reports on the rules that stand, and on those that a trial retired, in the order of their files.
func (p *Project) Rules(ctx context.Context) (client.Page[client.RuleReport], error) {
	lessons, err := p.monitor.Lessons(ctx, p.db)
	if err != nil {
		return client.Page[client.RuleReport]{}, err
	}
	lessons = model.Filter(lessons, func(l *model.Lesson) bool {
		return l.Kind == model.Rule && (l.Status != client.Retired || l.Verdict == model.ByTrial)
	})
	slices.SortStableFunc(lessons, func(a, b *model.Lesson) int {
		x, y := cmp.Or(a.File, &client.RuleFile{}), cmp.Or(b.File, &client.RuleFile{})
		return cmp.Or(cmp.Compare(x.Path, y.Path), x.Line-y.Line)
	})

	if len(lessons) == 0 {
		return whole([]client.RuleReport{}, nil)
	}

	conversations, err := p.latestConversations(ctx, ruleRuns)
	if err != nil {
		return client.Page[client.RuleReport]{}, err
	}

	var reports []client.RuleReport
	for _, l := range lessons {
		report := client.RuleReport{Pattern: l.Public(), Verdict: cmp.Or(l.Trial.Verdict, client.Undecided), Tokens: l.Tokens()}
		report.Ignored, report.Stale = rule.Use(l.Description, conversations)
		reports = append(reports, report)
	}
	return whole(reports, nil)
}
