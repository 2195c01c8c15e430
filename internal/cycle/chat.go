package cycle

import (
	"context"
	"time"

	"github.com/nightlearn/nightlearn/internal/agent/agents"

	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/sys/calendar"
	"github.com/nightlearn/nightlearn/internal/sys/llm"
)

// NewChat returns a client of the language model that spends from today's budget.
func NewChat(settings *config.Config, pool *db.Pool) (*llm.Client, error) {
	nights, err := calendar.New(settings.Schedule)
	if err != nil {
		return nil, err
	}

	date := nights.Date(time.Now())
	return llm.New(settings.LanguageModel, func(ctx context.Context, tokens int) error {
		granted, err := SpendTokens(ctx, pool, date, tokens, settings.LanguageModel.NightlyTokens)
		if err == nil && !granted {
			return llm.ErrBudget
		}
		return err
	}), nil
}

// agentOverhead allows for the instructions that a coding agent puts before each question.
const agentOverhead = 8000

// NewReadingChat also asks the user's own coding agent, if they have let it read their rules and their history.
func NewReadingChat(settings *config.Config, pool *db.Pool) (*llm.Client, error) {
	chat, err := NewChat(settings, pool)
	if reader := agents.Named(settings.LanguageModel.Agent); reader != nil && err == nil {
		chat.Overhead = agentOverhead
		chat.AskFirst(func(ctx context.Context, prompt string) (string, int, error) {
			return reader.Preset.Ask(ctx, prompt, settings.LanguageModel.MaxDuration)
		})
	}
	return chat, err
}
