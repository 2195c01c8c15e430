// Package reader finds the standing preferences in what people typed. A language model proposes, history checks, and the person decides.
package reader

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run"
	"github.com/nightlearn/nightlearn/internal/run/typed"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/lesson/lifecycle"
	"github.com/nightlearn/nightlearn/internal/project/table"
	"github.com/nightlearn/nightlearn/internal/sys/llm"
)

// Tables says how export, forget, reset and the sweep treat this package's rows.
var Tables = table.Set{{Name: "readings", Forgotten: table.Never, Expires: table.Expiry{After: table.MetricDays, Since: "at"}}}

// Service is safe for concurrent use.
type Service struct {
	Settings *config.Config
	Pool     *db.Pool
	Lessons  *lesson.Service
}

// Keep is this package's part of N1.
func Keep(batch []cycle.Derived) cycle.Saving {
	turns := db.Column(batch, func(d cycle.Derived) *typed.Turn { return typed.Of(d.Record, d.Trail) })
	return func(ctx context.Context, tx *db.Project) error { return run.SaveTyped(ctx, tx, turns) }
}

// Read is this package's part of N3. It puts one question at a time, and each is a checkpoint, so a wake loses at most that one.
func (s *Service) Read(ctx context.Context, cp *cycle.Checkpoint, m cycle.Material) (err error) {
	ledger := lifecycle.Preferences{Ledger: m.Ledger}
	switch {
	case !s.Settings.LanguageModel.CanRead():
		err = offerLikeliest(ctx, cp.Project, ledger)
	case m.Trigger != wire.Idle:
		cp.Again, err = s.askOnce(ctx, cp, ledger)
	}

	if err == nil && !cp.Again {
		handOver(ledger)
		candidates := model.Filter(ledger.Lessons, func(l *model.Lesson) bool { return l.Status == wire.Candidate })
		cp.Counts["preferencesServed"], cp.Counts["preferencesHeld"] = ledger.Settle()
		cp.Counts["preferencesNew"] = len(model.Filter(candidates, func(l *model.Lesson) bool { return l.Status != wire.Candidate }))
	}
	return err
}

// askOnce reports whether there may be more to ask. The model's failure, such as a rate limit, ends the reading until the next night.
func (s *Service) askOnce(ctx context.Context, cp *cycle.Checkpoint, ledger lifecycle.Preferences) (isMore bool, err error) {
	timeLeft := min(s.Settings.LanguageModel.MaxDuration-time.Duration(cp.Counts["readingMs"])*time.Millisecond, cycle.TimeLeft(ctx)/4)
	if timeLeft <= 0 || cp.Counts["modelFailed"] > 0 {
		return false, nil
	}

	chat, err := cycle.NewReadingChat(s.Settings, s.Pool)
	if err != nil {
		return false, err
	}
	chat.ReplyTokens = replyTokens

	began := time.Now()
	limited, cancel := context.WithTimeout(ctx, timeLeft)
	defer cancel()

	a := &asking{cp: cp, ledger: ledger, chat: chat, minSupport: s.Settings.Learning.MinSupport}
	isMore, err = a.readMessages(limited)
	if err == nil && !isMore && cp.Counts["messagesRead"] > 0 {
		err = a.proposeFixes(limited)
	}

	// The tokens are noted even if the checkpoint is lost.
	cp.Counts["readingMs"] += int(time.Since(began).Milliseconds())
	if cp.Counts["tokens"] += chat.Tokens; chat.Tokens > 0 {
		if err := saveReading(context.WithoutCancel(ctx), s.Pool.Project(cp.Name), chat.Tokens, a.messages, a.errorIDs); err != nil {
			return false, err
		}
	}

	switch {
	case errors.Is(err, llm.ErrBudget):
		cp.Counts["outOfTokens"] = 1
	case errors.Is(err, errModel) && ctx.Err() == nil:
		slog.Warn("the reader stops until the next night", "error", err)
		cp.Counts["modelFailed"] = 1
	default:
		return isMore, errors.Join(err, ctx.Err())
	}
	return false, nil
}

var errModel = errors.New("the language model failed")

// asking is one checkpoint's questions.
type asking struct {
	cp         *cycle.Checkpoint
	ledger     lifecycle.Preferences
	chat       *llm.Client
	minSupport int

	// messages and errorIDs are what the model has answered about.
	messages int
	errorIDs []string
}
