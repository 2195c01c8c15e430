package serving

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/lesson/conduct"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
)

const listedConversations = 50

// Conversations lists the latest that asked for advice.
func Conversations(ctx context.Context, p *db.Project) (wire.Page[wire.Conversation], error) {
	return db.Whole(loadConversations(ctx, p, listedConversations))
}

// ConversationAdvice says what the agent was told in a conversation, what was withheld, and what it followed.
func ConversationAdvice(ctx context.Context, p *db.Project, id string) (wire.ConversationAdvice, error) {
	id, err := conversationNamed(ctx, p, id)
	if err != nil {
		return wire.ConversationAdvice{}, err
	}

	recalls, err := dealtIn(ctx, p, id)
	if err != nil {
		return wire.ConversationAdvice{}, err
	}

	turns, err := turnsOf(ctx, p, id)
	if err != nil {
		return wire.ConversationAdvice{}, err
	}
	if len(recalls)+len(turns) == 0 {
		return wire.ConversationAdvice{}, model.Errorf(model.ErrNotFound, "project %s has no conversation %q", p.Name, id)
	}

	advice := wire.ConversationAdvice{ID: id, Turns: len(turns)}
	var all model.Record
	for _, turn := range turns {
		advice.AgentType = cmp.Or(advice.AgentType, turn.run.Agent)
		advice.Task = cmp.Or(advice.Task, turn.run.Text)
		all.Context.PatternsUsed = append(all.Context.PatternsUsed, turn.advised...)
	}

	gathered := gatherAdvice(&all, recalls)
	advice.Control = gathered.Control
	advice.Items = gathered.Items
	return advice, judgeConduct(ctx, p, advice.Items, turns)
}

// conversationNamed completes the start of an id.
func conversationNamed(ctx context.Context, p *db.Project, start string) (string, error) {
	ids, err := conversationsFrom(ctx, p, start)
	switch {
	case err != nil || len(ids) == 0 || ids[0] == start:
		return start, err
	case len(ids) > 1:
		return "", model.Errorf(model.ErrInvalid, "%q is the start of both %s and %s", start, ids[0], ids[1])
	default:
		return ids[0], nil
	}
}

type conversationTurn struct {
	run     *model.Run
	ended   time.Time
	advised []string
}

func turnsOf(ctx context.Context, p *db.Project, conversation string) ([]conversationTurn, error) {
	bodies, err := loadTurnBodies(ctx, p, conversation)
	if err != nil {
		return nil, err
	}

	var turns []conversationTurn
	for _, body := range bodies {
		record, err := capture.Read(body)
		if err != nil {
			return nil, fmt.Errorf("read a turn of conversation %q: %w", conversation, err)
		}

		turn := conversationTurn{run: feature.Derive(&record), advised: record.Context.PatternsUsed}
		if lasted := record.Execution.Duration; lasted != nil {
			turn.ended = record.Timestamp.Add(time.Duration(*lasted) * time.Millisecond)
		}
		turns = append(turns, turn)
	}

	return turns, nil
}

// judgeConduct finds out whether each lesson was followed. Only the turns that were still going on when it was told, or came later, count.
func judgeConduct(ctx context.Context, p *db.Project, items []wire.Told, turns []conversationTurn) error {
	var ids []string
	var times []time.Time
	for _, told := range items {
		ids = append(ids, told.PatternID)
		times = append(times, cmp.Or(told.At, time.Now()))
	}

	lessons, err := lessonsAsOf(ctx, p, ids, times)
	if err != nil {
		return err
	}

	for i := range items {
		told := &items[i]
		l := lessons[told.PatternID]
		if l == nil {
			continue
		}
		told.Pattern = new(l.Public())

		var since model.Run
		for _, turn := range turns {
			if turn.ended.IsZero() || !turn.ended.Before(told.At) {
				since.Steps = append(since.Steps, turn.run.Steps...)
				since.Actions = model.Set(slices.Concat(since.Actions, turn.run.Actions)...)
			}
		}

		if len(since.Steps)+len(since.Actions) > 0 {
			told.Followed = conduct.Followed(&since, l, told.Moment)
			told.ErrorStep, told.ActionStep = conduct.Locate(&since, l)
		}
	}

	return nil
}
