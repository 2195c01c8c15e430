// Package scan reads transcripts with no server, and stores nothing. It uses the same code as a cycle.
package scan

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/internal/door/render"
	"github.com/nightlearn/nightlearn/internal/lesson/lifecycle"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/cost/price"
	"github.com/nightlearn/nightlearn/internal/cost/usage"
	"github.com/nightlearn/nightlearn/internal/ingest/redact"
	"github.com/nightlearn/nightlearn/internal/lesson/check"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/recovery"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/rule"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/reader/likely"
	"github.com/nightlearn/nightlearn/internal/rules"
	"github.com/nightlearn/nightlearn/internal/rules/derive"
	"github.com/nightlearn/nightlearn/internal/run/mining"
	"github.com/nightlearn/nightlearn/internal/run/trail"
	"github.com/nightlearn/nightlearn/internal/run/typed"
)

// Job is one scan.
type Job struct {
	Settings *config.Config
	// Rules are the repository's instruction files.
	Rules []wire.RuleImport
	// Belongs, if set, says whether a folder is the repository's. RootOf returns the top of the working tree around one, or "".
	Belongs func(dir string) bool
	RootOf  func(dir string) string
	// Progress is called after each file.
	Progress func(done, all int)

	// added has the checks that look at what edits add.
	added []*check.Check
}

// Result is what a scan found.
type Result struct {
	Files int        `json:"files"`
	From  time.Time  `json:"from,omitzero"`
	To    time.Time  `json:"to,omitzero"`
	Costs wire.Costs `json:"costs"`

	// Rules counts those of the instruction files, and Checked has the ones that a program can check, the most broken first.
	Rules   int               `json:"rules"`
	Checked []wire.RuleReport `json:"checked"`
	// Repeated has what the user said in several conversations, and Mistakes what went wrong in several and has a fix.
	Repeated []Repeated `json:"repeated"`
	Mistakes []Mistake  `json:"mistakes"`
	// Problems name what could not be read.
	Problems []string `json:"problems"`
}

// Repeated is a sentence that sounds like a rule.
type Repeated struct {
	Text          string `json:"text"`
	Conversations int    `json:"conversations"`
}

// Mistake is a lesson that a cycle would serve.
type Mistake struct {
	Description string `json:"description"`
	// Conversations hit its error. Of the latest calls that failed, it would have stopped Stoppable.
	Conversations int `json:"conversations"`
	Stoppable     int `json:"stoppable"`
}

// Scan reads the transcripts under some paths.
func (job *Job) Scan(ctx context.Context, paths []string) (result Result, err error) {
	prices, err := price.New(job.Settings.Monitor.Prices)
	if err != nil {
		return result, err
	}
	for _, r := range job.checkedRules(derive.Habits{}) {
		job.added = append(job.added, model.Filter(r.checks, func(c *check.Check) bool { return check.NeedAddedLines(c) })...)
	}

	r := &reading{Job: job, turns: map[string]*reduced{}}
	if result.Files, err = r.readAll(ctx, paths); err != nil {
		return result, err
	}
	result.Problems = model.NotNil(model.Set(r.problems...))

	turns := slices.SortedFunc(maps.Values(r.turns), func(a, b *reduced) int {
		return cmp.Or(a.run.Time.Compare(b.run.Time), cmp.Compare(a.run.ID, b.run.ID))
	})
	if len(turns) > 0 {
		result.From, result.To = turns[0].run.Time, turns[len(turns)-1].run.Time
	}

	var files []wire.InstructionFile
	for _, file := range job.Rules {
		result.Rules += len(file.Rules)
		files = append(files, wire.InstructionFile{Path: file.Path, Sections: file.Sections})
	}

	result.Costs = usage.Costs(each(turns, func(t *reduced) *usage.Usage { return t.usage }), prices, rules.TokensAtStart(files))
	result.Checked = job.backtest(trail.Conversations(each(turns, func(t *reduced) *trail.Trail { return t.trail })))
	result.Repeated = repeated(each(turns, func(t *reduced) *typed.Turn { return t.typed }))
	result.Mistakes, err = job.mistakes(ctx, each(turns, func(t *reduced) *model.Run { return t.run }))
	return result, err
}

func each[T any](turns []*reduced, part func(*reduced) T) []T {
	parts := make([]T, len(turns))
	for i, t := range turns {
		parts[i] = part(t)
	}
	return parts
}

// slim keeps only the added lines that a rule forbids, since source code would otherwise fill the memory.
func (job *Job) slim(t *trail.Trail) {
	for i := range t.Deeds {
		var kept strings.Builder
		for line := range strings.Lines(t.Deeds[i].Added) {
			if slices.ContainsFunc(job.added, func(c *check.Check) bool { return c.ForbidsLine(strings.TrimRight(line, "\r\n")) }) {
				kept.WriteString(line)
			}
		}
		t.Deeds[i].Added = kept.String()
	}
}

type checkedRule struct {
	wire.Pattern
	checks []*check.Check
}

func (job *Job) checkedRules(habits derive.Habits) (checked []checkedRule) {
	for _, file := range job.Rules {
		for _, text := range file.Rules {
			r := checkedRule{Pattern: wire.Pattern{Description: text.Text, Checks: derive.FromWords(text.Text, text.Scope, habits), Enforcement: wire.Counted}}
			r.File = &wire.RuleFile{Path: file.Path, Line: text.Line, Section: text.Section, RuleFacts: text.RuleFacts}

			// Only checks that compile are derived.
			if r.checks, _ = check.CompileAll(r.Checks); len(r.checks) > 0 {
				checked = append(checked, r)
			}
		}
	}
	return checked
}

func (job *Job) backtest(conversations []trail.Conversation) []wire.RuleReport {
	reports := []wire.RuleReport{}
	for _, r := range job.checkedRules(derive.HabitsOf(conversations)) {
		result := check.Backtest(r.checks, conversations, r.File.WrittenAt)
		for i := range result.Examples {
			result.Examples[i].What = redact.Text(result.Examples[i].What)
		}
		reports = append(reports, wire.RuleReport{Pattern: r.Pattern, Verdict: wire.Undecided, Tokens: model.Tokens(rule.OwnWords(r.Description)), Backtest: &result})
	}

	slices.SortStableFunc(reports, render.ByBreaches)
	return reports
}

func repeated(turns []*typed.Turn) []Repeated {
	all := []Repeated{}
	for _, c := range likely.Find(turns) {
		if len(c.Said) > 1 && c.SoundsLikeARule {
			all = append(all, Repeated{redact.Text(c.Text), len(c.Said)})
		}
	}
	slices.SortStableFunc(all, func(a, b Repeated) int { return b.Conversations - a.Conversations })
	return all
}

// mistakes looks at as many of the latest runs as a cycle would.
func (job *Job) mistakes(ctx context.Context, runs []*model.Run) ([]Mistake, error) {
	learning := job.Settings.Learning
	lessons, err := recovery.Served(ctx, mining.NewHistory(runs[max(0, len(runs)-learning.HistoryRuns):]).Conversations(), learning.MinSupport)

	all := []Mistake{}
	for _, l := range model.Filter(lifecycle.WithoutHazards(lessons), func(l *model.Lesson) bool { return len(l.Actions) > 0 && !l.When.OnRequest }) {
		all = append(all, Mistake{redact.Text(l.Description), l.Evidence.Backtest.Occasions, l.Evidence.Backtest.FailedCalls})
	}
	slices.SortStableFunc(all, func(a, b Mistake) int { return b.Conversations - a.Conversations })
	return all, err
}
