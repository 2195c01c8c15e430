package lifecycle

import (
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/rule"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
)

const (
	// minLikeness is the share of their words that two versions of one rule have in common.
	minLikeness = 0.5
	// MaxRuleBytes is the longest rule that recall serves.
	MaxRuleBytes = 2000

	inFile = "its agents read it in their own file, so it cannot be withheld and is not served"
)

func errInFile(l *model.Lesson) error {
	return model.Errorf(model.ErrConflict, "lesson %s follows %s, where agents read it by themselves; `nightlearn rules trial` moves it out", l.ID, l.File.Path)
}

// ImportRules makes the lessons of a file what the file now says. An edited rule keeps its id, and its trial starts again after the given cycle.
func (g *Ledger) ImportRules(file wire.RuleImport, cycle int) wire.RulesImported {
	var result wire.RulesImported
	unmatched := model.Filter(g.Lessons, func(l *model.Lesson) bool {
		return l.File != nil && (l.File.Path == file.Path || slices.Contains(file.Links, l.File.Path))
	})
	take := func(at int) *model.Lesson {
		l := unmatched[at]
		unmatched = slices.Delete(unmatched, at, at+1)
		return l
	}

	// Rules that stand as they were are matched first, so that none is taken for an edit of another.
	rules := distinctRules(file.Rules)
	lessons := make([]*model.Lesson, len(rules))
	for i, r := range rules {
		if at := slices.IndexFunc(unmatched, func(l *model.Lesson) bool { return isSameRule(l, r) }); at >= 0 {
			lessons[i] = take(at)
			result.Unchanged++
			keepInFile(g, lessons[i], file.Path, r)
		}
	}

	moved := model.Filter(unmatched, func(l *model.Lesson) bool { return l.File.Moved && slices.Contains(file.Moved, l.ID) })
	unmatched = model.Filter(unmatched, func(l *model.Lesson) bool { return !slices.Contains(moved, l) && !WasDeleted(l) })

	for i, r := range rules {
		if lessons[i] != nil {
			continue
		}
		if at := likest(unmatched, r); at >= 0 {
			lessons[i] = take(at)
			result.Edited++
			followEdit(g, lessons[i], file.Path, r, cycle)
		} else {
			lessons[i] = addRule(g, file.Path, r)
			result.New++
		}
	}

	for _, l := range unmatched {
		l.File = fileOf(file.Path, wire.RuleText{Line: l.File.Line, Section: l.File.Section, Markdown: l.File.Markdown})
		g.retire(l, model.ByFile, "it is no longer a rule of "+file.Path)
		result.Removed++
	}

	result.Patterns = model.Public(append(lessons, moved...))
	return result
}

func distinctRules(rules []wire.RuleText) []wire.RuleText {
	seen := map[string]bool{}
	return model.Filter(rules, func(r wire.RuleText) bool {
		isFirst := !seen[r.Text]
		seen[r.Text] = true
		return isFirst
	})
}

// isSameRule holds although the headings further above a rule have changed, as long as its own has not.
func isSameRule(l *model.Lesson, r wire.RuleText) bool {
	return l.Description == r.Text || l.File.Section == r.Section && rule.OwnWords(l.Description) == rule.OwnWords(r.Text)
}

// WasDeleted reports whether a lesson has left the file that it came from.
func WasDeleted(l *model.Lesson) bool { return l.Status == wire.Retired && l.Verdict == model.ByFile }

// likest returns the place of the lesson that a rule is most likely an edit of, or -1.
func likest(lessons []*model.Lesson, r wire.RuleText) int {
	if at := slices.IndexFunc(lessons, func(l *model.Lesson) bool { return r.Markdown != "" && l.File.Markdown == r.Markdown }); at >= 0 {
		return at
	}

	words := feature.Words(rule.OwnWords(r.Text))
	best := -1
	bestLikeness := minLikeness
	for i, l := range lessons {
		own := feature.Words(rule.OwnWords(l.Description))
		shared := len(own) - len(model.Without(own, words...))
		if likeness := float64(shared) / float64(max(1, len(own), len(words))); likeness >= bestLikeness {
			best, bestLikeness = i, likeness
		}
	}

	return best
}

func fileOf(path string, r wire.RuleText) *wire.RuleFile {
	return &wire.RuleFile{Path: path, Line: r.Line, Section: r.Section, Markdown: r.Markdown, RuleFacts: r.RuleFacts}
}

func addRule(g *Ledger, path string, r wire.RuleText) *model.Lesson {
	l := &model.Lesson{Kind: rule.Name, Prior: personPrior, Verdict: model.ByFile}
	l.Type = wire.Rule
	l.Source = wire.FromPerson
	l.Evidence.Metric = wire.Tokens
	l.Description = r.Text
	l.File = fileOf(path, r)

	// A rule that has since been edited may still have the id of this text.
	l.ID = model.Hash("rule", path, r.Text)
	for g.byID[l.ID] != nil {
		l.ID = model.Hash(l.ID)
	}

	g.add(l, wire.Candidate, inFile)
	return l
}

// keepInFile notes where a rule stands. One that is back in its file keeps what its trial has shown.
func keepInFile(g *Ledger, l *model.Lesson, path string, r wire.RuleText) {
	isBack := l.File.Moved || WasDeleted(l)
	isReworded := l.Description != r.Text
	followRewording(g, l, r.Text)
	l.File = fileOf(path, r)
	l.Description = r.Text

	switch {
	case isBack:
		l.Verdict = model.ByFile
		l.Pinned = false
		g.revise(l, wire.Candidate, "back in "+path+"; "+inFile)
	case isReworded:
		g.revise(l, l.Status, "named with its headings in "+path+"; "+inFile)
	default:
		g.touch(l)
	}
}

func followEdit(g *Ledger, l *model.Lesson, path string, r wire.RuleText, cycle int) {
	g.restart(l, cycle)
	followRewording(g, l, r.Text)
	l.Description = r.Text
	l.File = fileOf(path, r)
	l.Verdict = model.ByFile
	l.Pinned = false
	g.revise(l, wire.Candidate, "edited in "+path+"; "+inFile)
}

// MoveRule puts a rule of a file on trial. One whose trial was decided before gets a new one, after the given cycle.
func (g *Ledger) MoveRule(l *model.Lesson, cycle int) error {
	switch {
	case l.File == nil || WasDeleted(l):
		return model.Errorf(model.ErrConflict, "lesson %s is not a rule in a file", l.ID)
	case l.File.Moved:
		return model.Errorf(model.ErrConflict, "lesson %s is out of %s already", l.ID, l.File.Path)
	case l.IsEnforced():
		return model.Errorf(model.ErrConflict, "lesson %s is enforced, so no task may go without it; it stays in %s", l.ID, l.File.Path)
	case forbidsDanger(l):
		return model.Errorf(model.ErrConflict, "lesson %s forbids something dangerous, so no task may go without it; it stays in %s", l.ID, l.File.Path)
	case len(l.Description) > MaxRuleBytes:
		return model.Errorf(model.ErrConflict, "lesson %s has %d bytes, and recall serves at most %d; split it in %s", l.ID, len(l.Description), MaxRuleBytes, l.File.Path)
	}

	if l.Trial.Verdict != "" {
		g.restart(l, cycle)
	}

	moved := *l.File
	moved.Moved = true
	l.File = &moved
	l.Verdict = ""
	l.Approved = true
	return g.serve(l, "moved out of "+moved.Path+", and on trial: some tasks go without it")
}
