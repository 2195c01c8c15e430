package monitor

import (
	"cmp"
	"context"
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/rule"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/mining"
)

// ruleRuns is how many of the latest runs of each task type show whether a rule is ignored or stale.
const ruleRuns = 500

// Rules reports on the rules that stand, and on those that a trial retired, in the order of their files.
func (s *Service) Rules(ctx context.Context, p *db.Project) ([]wire.RuleReport, error) {
	lessons, err := s.Lessons(ctx, p)
	lessons = model.Filter(lessons, func(l *model.Lesson) bool {
		return l.Traits().IsWritten && (l.Status != wire.Retired || l.Verdict == model.ByTrial)
	})
	if err != nil || len(lessons) == 0 {
		return []wire.RuleReport{}, err
	}

	slices.SortStableFunc(lessons, func(a, b *model.Lesson) int {
		x := cmp.Or(a.File, &wire.RuleFile{})
		y := cmp.Or(b.File, &wire.RuleFile{})
		return cmp.Or(cmp.Compare(x.Path, y.Path), x.Line-y.Line)
	})

	uses, err := s.ruleUses(ctx, p, lessons)
	if err != nil {
		return nil, err
	}

	var reports []wire.RuleReport
	for _, l := range lessons {
		use := uses[l.Description]
		reports = append(reports, wire.RuleReport{
			Pattern: l.Public(), Verdict: cmp.Or(l.Trial.Verdict, wire.Undecided), Tokens: l.Tokens(), Ignored: use.Ignored, Stale: use.Stale,
		})
	}
	return reports, nil
}

// usesEdition changes with the runs, and with the words of the rules.
type usesEdition struct {
	runs  db.RunsEdition
	rules string
}

func (s *Service) ruleUses(ctx context.Context, p *db.Project, rules []*model.Lesson) (map[string]rule.Use, error) {
	edition, err := p.Edition(ctx, feature.Version)
	if err != nil {
		return nil, err
	}

	var texts []string
	for _, l := range rules {
		texts = append(texts, l.Description)
	}

	return s.uses.get(ctx, p.Name, usesEdition{edition.Runs, model.Hash(texts...)},
		func(ctx context.Context, _ memoEntry[usesEdition, map[string]rule.Use]) (map[string]rule.Use, error) {
			runs, err := run.History(ctx, p, edition.Runs.Digested, edition.Runs.Digested, ruleRuns)
			return rule.Uses(texts, mining.NewHistory(runs).Conversations()), err
		})
}
