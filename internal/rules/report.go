package rules

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/rule"
	"github.com/nightlearn/nightlearn/internal/lesson/lifecycle"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
)

// Report says what is known of each rule, in the order of their files.
func (s *Service) Report(ctx context.Context, p *db.Project) ([]wire.RuleReport, error) {
	all, err := s.Monitor.Lessons(ctx, p)
	if err != nil {
		return nil, err
	}

	lessons := model.Filter(all, isReported)
	slices.SortStableFunc(lessons, func(a, b *model.Lesson) int {
		x, y := cmp.Or(a.File, &wire.RuleFile{}), cmp.Or(b.File, &wire.RuleFile{})
		return cmp.Or(cmp.Compare(x.Path, y.Path), x.Line-y.Line)
	})

	records, err := s.recordsOf(ctx, p, model.Filter(lessons, func(l *model.Lesson) bool { return len(l.Checks) > 0 && !isStoodInFor(l, lessons) }))
	if err != nil {
		return nil, err
	}

	repeats := repeatsAmong(lessons)
	reports := make([]wire.RuleReport, len(lessons))
	for i, l := range lessons {
		reports[i] = wire.RuleReport{Pattern: l.Public(), Verdict: cmp.Or(l.Trial.Verdict, wire.Undecided), Tokens: l.Tokens(), Repeats: repeats[l]}
		if l.File != nil && len(l.File.Gone) > 0 {
			reports[i].Stale = "The repository has no `" + strings.Join(l.File.Gone, "`, and no `") + "`."
		}
		if r, isChecked := records[l.ID]; isChecked {
			r.describe(&reports[i], l)
		}
	}
	return reports, nil
}

// isReported holds for the rules that stand, for those that a trial retired, and for any that is still in its file.
func isReported(l *model.Lesson) bool {
	isInItsFile := l.File != nil && !l.File.Moved && !lifecycle.WasDeleted(l)
	return (l.Traits().IsWritten || len(l.Checks) > 0 && l.Status != wire.Candidate) && (l.Status != wire.Retired || l.Verdict == model.ByTrial || isInItsFile)
}

// isStoodInFor reports whether the team's checks for a rule are enforced in place of those that were derived here.
func isStoodInFor(l *model.Lesson, all []*model.Lesson) bool {
	return !l.IsEnforced() && slices.ContainsFunc(all, func(other *model.Lesson) bool { return other.IsEnforced() && other.Description == l.Description })
}

func (r record) describe(report *wire.RuleReport, l *model.Lesson) {
	report.Backtest = &r.backtest
	if broken := len(r.backtest.BrokenIn); broken > 0 {
		report.Ignored = fmt.Sprintf("It was broken in %d of the %s in which it came up.", broken, model.Count(r.backtest.Occasions, "conversation"))
	}

	if l.IsEnforced() {
		report.Caught = &wire.Caught{}
		r.addTo(report.Caught, time.Time{})
	}
}

// repeatsAmong returns, for each rule of a file that says what an earlier one does for the same files, that one's id.
func repeatsAmong(lessons []*model.Lesson) map[*model.Lesson]string {
	// Shorter rules, such as "Run the tests", may rightly stand under several headings.
	const fewestWords = 4

	repeats, first := map[*model.Lesson]string{}, map[string]string{}
	for _, l := range model.Filter(lessons, func(l *model.Lesson) bool { return l.File != nil }) {
		own := rule.OwnWords(l.Description)
		words := model.Set(feature.Words(own)...)
		gist := fmt.Sprint(words, rule.Spans(own), rule.Forbids(own), l.File.Scope)

		if id, isSaid := first[gist]; isSaid && len(words) >= fewestWords {
			repeats[l] = id
		} else {
			first[gist] = l.ID
		}
	}
	return repeats
}

// TokensAtStart returns the size of the largest instruction file at the repository's top, which every conversation loads.
func TokensAtStart(files []wire.InstructionFile) int {
	largest := 0
	for _, file := range files {
		tokens := 0
		for _, section := range file.Sections {
			tokens += section.Tokens
		}

		if !strings.Contains(strings.TrimPrefix(file.Path, ".claude/"), "/") {
			largest = max(largest, tokens)
		}
	}
	return largest
}
