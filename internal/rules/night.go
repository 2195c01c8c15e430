package rules

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/nightlearn/nightlearn/internal/db"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/lesson/check"
	"github.com/nightlearn/nightlearn/internal/lesson/lifecycle"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/rules/derive"
	"github.com/nightlearn/nightlearn/internal/run"
	"github.com/nightlearn/nightlearn/internal/run/trail"
	"github.com/nightlearn/nightlearn/internal/sys/llm"
)

// maxOpenProposals is how many of history's proposals wait for a person at once.
const maxOpenProposals = 3

// Derive is this package's part of N3. It gives rules their checks, and proposes the rules that history suggests.
func (s *Service) Derive(ctx context.Context, cp *cycle.Checkpoint, m cycle.Material) error {
	conversations, err := run.Conversations(ctx, cp.Project, habitRuns, false)
	if err != nil {
		return err
	}
	habits := derive.HabitsOf(conversations)

	hadChecks := countChecked(m.Ledger)
	for _, l := range m.Ledger.Lessons {
		deriveFromWords(m.Ledger, l, habits)
	}
	if err := s.deriveWithModel(ctx, cp, m.Ledger, habits); err != nil {
		return fmt.Errorf("derive checks with the language model: %w", err)
	}

	cp.Counts["checked"] = max(0, countChecked(m.Ledger)-hadChecks)
	cp.Counts["proposed"] = propose(m.Ledger, conversations, habits)
	return nil
}

func countChecked(ledger *lifecycle.Ledger) int {
	return len(model.Filter(ledger.Lessons, func(l *model.Lesson) bool { return len(l.Checks) > 0 }))
}

// deriveWithModel asks about each wording once. The model's failure is not the cycle's, and the next cycle asks again.
func (s *Service) deriveWithModel(ctx context.Context, cp *cycle.Checkpoint, ledger *lifecycle.Ledger, habits derive.Habits) error {
	unread := model.Filter(ledger.Lessons, func(l *model.Lesson) bool {
		return lifecycle.MayDerive(l) && !l.Traits().IsWish && l.ReadByModel != model.Hash(l.Description)
	})
	if !s.Settings.LanguageModel.CanRead() || len(unread) == 0 {
		return nil
	}

	chat, err := cycle.NewReadingChat(s.Settings, s.Pool)
	if err != nil {
		return err
	}
	chat.ReplyTokens = derive.ReplyTokens

	limited, cancel := context.WithTimeout(ctx, min(s.Settings.LanguageModel.MaxDuration, cycle.TimeLeft(ctx)/4))
	defer cancel()

	for batch := range slices.Chunk(unread, derive.RulesPerQuestion) {
		if err = deriveBatch(limited, chat, lifecycle.Checks{Ledger: ledger}, batch, habits); err != nil {
			break
		}
	}

	cp.Counts["tokens"] += chat.Tokens
	switch {
	case errors.Is(err, llm.ErrBudget):
		cp.Counts["outOfTokens"] = 1
	case err != nil && ctx.Err() == nil:
		slog.Warn("the language model failed; rules keep the checks of their plain words", "error", err)
		cp.Counts["modelFailed"] = 1
	}
	return ctx.Err()
}

func deriveBatch(ctx context.Context, chat *llm.Client, ledger lifecycle.Checks, batch []*model.Lesson, habits derive.Habits) error {
	texts := make([]string, len(batch))
	for i, l := range batch {
		texts[i] = l.Description
	}

	checks, err := derive.FromModel(ctx, chat.Ask, texts, habits)
	if err != nil {
		return err
	}

	for i, l := range batch {
		if ledger.NoteReadByModel(l); len(checks[i]) > 0 {
			ledger.Derive(l, checks[i], wire.ChecksFromModel)
		}
	}
	return nil
}

func propose(ledger *lifecycle.Ledger, conversations []trail.Conversation, habits derive.Habits) (proposed int) {
	open := len(model.Filter(ledger.Lessons, func(l *model.Lesson) bool { return l.ChecksFrom == wire.ChecksFromHistory && l.Status == wire.Held }))
	if open >= maxOpenProposals {
		return 0
	}

	for _, p := range derive.FromHistory(conversations, habits) {
		isSaid := slices.ContainsFunc(ledger.Lessons, func(l *model.Lesson) bool { return !lifecycle.WasDeleted(l) && asksTheSame(l.Checks, p.Check.Require) })
		if open+proposed < maxOpenProposals && !isSaid && (lifecycle.Checks{Ledger: ledger}).Propose(p.Description, p.Check, p.RunIDs, p.Reason) {
			proposed++
		}
	}
	return proposed
}

// asksTheSame reports whether one of some checks asks for the same command or edit, by any deadline.
func asksTheSame(checks []wire.Check, wanted *wire.Require) bool {
	command, _ := check.Literal(wanted.Command)
	return slices.ContainsFunc(checks, func(c wire.Check) bool {
		compiled, err := check.Compile(c, "")
		if err != nil || c.Require == nil {
			return false
		}
		if command != "" {
			return compiled.EffectOf(&trail.Deed{Kind: trail.Command, Spellings: []string{command}}) == check.Meets
		}
		return slices.Equal(c.Require.Edit, wanted.Edit) && check.InPaths(c.Require.Paths, wanted.Paths[0])
	})
}

// Keep is this package's part of N1.
func Keep(batch []cycle.Derived) cycle.Saving {
	trails := db.Column(batch, func(d cycle.Derived) *trail.Trail { return d.Trail })
	return func(ctx context.Context, tx *db.Project) error { return run.SaveTrails(ctx, tx, trails) }
}
